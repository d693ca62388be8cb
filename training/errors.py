"""Why a model was not trained."""

import re

from scoring.errors import GeroscoreError


class RecipeError(GeroscoreError):
    """The recipe, or its fit to the table, is wrong. The message names the key or column."""


class CalibrationError(GeroscoreError):
    """The data cannot support the model, or the fit failed."""


def declare_key(name: str) -> str:
    """As it must be typed in a recipe: TOML needs quotes around a name such as `q1._walking`."""
    return f"declare.{name}" if re.fullmatch(r"[\w-]+", name, re.ASCII) else f'declare."{name}"'
