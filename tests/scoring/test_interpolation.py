import numpy as np
import pytest

from scoring.interpolation import interpolate


@pytest.mark.parametrize("x", [-1, 0, 0.3, 1, 1.5, 2, 4, 7])
def test_agrees_with_numpy_inside_at_the_knots_and_beyond(x):
    xs, ys = (0, 1, 2, 4), (5, 3, 3, 11)
    assert interpolate(x, xs, ys) == pytest.approx(np.interp(x, xs, ys), abs=1e-12)
