"""Loops that Numba compiles at their first call, and keeps for later runs."""

from collections.abc import Callable
from typing import TypeVar, cast

from numba import njit

Loop = TypeVar("Loop", bound=Callable[..., None])


def kernel(*, fastmath: bool = False) -> Callable[[Loop], Loop]:
    """Callers pass in every array: one made inside a loop takes longer to compile than the rest."""

    def compiled(loop: Loop) -> Loop:
        try:
            return cast(Loop, njit(loop, nogil=True, fastmath=fastmath, cache=True))
        except RuntimeError:  # neither the package's folder nor the user's cache can be written
            return cast(Loop, njit(loop, nogil=True, fastmath=fastmath))

    return compiled
