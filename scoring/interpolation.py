"""One value read off a piecewise linear curve."""

from bisect import bisect_right
from collections.abc import Sequence


def interpolate(x: float, xs: Sequence[float], ys: Sequence[float]) -> float:
    """As `np.interp`, which would first copy both sequences into arrays for each person."""
    above = bisect_right(xs, x)
    if above in (0, len(xs)):
        return ys[max(above - 1, 0)]
    share = (x - xs[above - 1]) / (xs[above] - xs[above - 1])
    return ys[above - 1] * (1 - share) + ys[above] * share
