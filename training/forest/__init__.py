"""Train a forest that predicts health bands from social and lifestyle factors.

Imports wait, so that a fold's process loads scikit-learn, and not the exporter and the plots too.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from training.calibration import Calibration, Progress
    from training.forest.recipe import Recipe


def recipe_type(keys: Mapping[str, Any]) -> type["Recipe"]:
    from training.forest.recipe import Recipe

    return Recipe


def calibrate(recipe: "Recipe", progress: "Progress") -> "Calibration":
    from training.forest import trainer

    return trainer.calibrate(recipe, progress)
