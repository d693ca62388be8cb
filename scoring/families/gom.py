"""Grade of Membership (Andreotti et al. 2009).

A person's grades are the mixture of pure types under which their answers are most likely.
Missing answers are left out of the likelihood.
"""

from functools import cached_property

import numpy as np
from pydantic import Field

from scoring.cohort import Cohort
from scoring.families.grades import best_grades
from scoring.families.profiles import Profiles, dominant
from scoring.scores import Note, Scores
from scoring.types import Bools

_NOT_UNIQUE = "These answers fit more than one set of grades equally well. {}"
_SEVERE = "Severe answers: {}. A grade is a share of answers, not a severity."
_NO_CLASS = "No class is given, because the healthiest type's name would hide the severe answers."


class Parameters(Profiles):
    """`severe` lists, by item, the levels that the healthiest type's label must not hide."""

    severe: dict[str, tuple[str, ...]] = Field(default_factory=dict)

    @cached_property
    def severe_slots(self) -> dict[int, tuple[str, str]]:
        return {
            slot: (item.name, level)
            for slot, (item, level) in enumerate(self.slot_answers)
            if level and level in self.severe.get(item.name, ())
        }

    @cached_property
    def is_severe(self) -> Bools:
        return np.array([slot in self.severe_slots for slot in range(len(self.slot_answers))])


def score(parameters: Parameters, cohort: Cohort) -> Scores:
    responses = parameters.read(cohort)
    grades = best_grades(parameters.chances, responses.slots)
    severe = parameters.is_severe[responses.slots]
    has_severe = np.any(severe, axis=1)
    types = dominant(grades.values)
    unlabelled = has_severe & (types == 0)

    def severe_answers(row: int) -> dict[str, str]:
        return dict(filter(None, map(parameters.severe_slots.get, responses.slots[row].tolist())))

    def word_severe(row: int) -> str:
        return _SEVERE.format(", ".join([f"{n} ({a})" for n, a in severe_answers(row).items()]))

    def word_not_unique(row: int) -> str:
        complete = responses.answers[row].min() >= 0
        return _NOT_UNIQUE.format("Use fewer types." if complete else "Send the missing answers.")

    return Scores(
        memberships=grades.values,
        class_index=np.where(unlabelled, -1, types),
        withheld=[
            *responses.withheld,
            Note(~grades.unique, word_not_unique, responses.answers < 0),
        ],
        warnings=[
            # Also beside a withheld result, where they are all that the reader gets.
            Note(has_severe, word_severe, (responses.answers + 1) * severe),
            Note(unlabelled & grades.unique & responses.scorable, _NO_CLASS),
            *responses.warnings,
        ],
        details=lambda row: {"severe_answers": severe_answers(row)},
    )
