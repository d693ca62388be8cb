"""What a family's scorer returns: arrays for the cohort, and text made only when asked for."""

from collections.abc import Callable, Sequence
from itertools import compress
from typing import Any, NamedTuple

from scoring.types import Bools, Floats, Ints

Z_95 = 1.959964  # standard errors to each end of a 95% interval


class Note(NamedTuple):
    """A sentence about some rows.

    Text that varies is a function of the row, and `varies_with` holds what it depends on, with
    one entry or one row of entries for each person. A table then words each distinct case once.
    """

    rows: Bools
    text: str | Callable[[int], str]
    varies_with: Ints | Bools | None = None

    def word(self, row: int) -> str:
        return self.text if isinstance(self.text, str) else self.text(row)


def note_naming(rows: Bools, template: str, flags: Bools, names: Sequence[str]) -> Note:
    """A note whose `{}` lists the names that a person's row of `flags` marks."""

    def word(row: int) -> str:
        return template.format(", ".join(compress(names, flags[row].tolist())))

    return Note(rows, word, flags)


class Scores(NamedTuple):
    """Arrays have a row for each person. Entries of a withheld row are never shown."""

    value: Floats | None = None
    lower: Floats | None = None
    upper: Floats | None = None
    class_index: Ints | None = None  # into the model's classes; -1 gives no class
    memberships: Floats | None = None  # (people, classes)
    withheld: Sequence[Note] = ()  # the first that applies is the row's message
    warnings: Sequence[Note] = ()
    details: Callable[[int], dict[str, Any]] | None = None  # plain JSON values, for scored rows
    missing: Callable[[int], list[str]] | None = None  # by default, every input without a value
