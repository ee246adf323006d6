import numpy as np
import pytest

from glandwise_plugins.strips_kernels import find_strips


@pytest.mark.parametrize("margin", [0, 1, 15, 60])
def test_strips_hold_each_pixel_once_and_skip_most_glass(margin):
    rows, columns = np.indices((101, 600))
    mask = (abs(columns - rows) < 20) | (abs(columns + rows - 590) < 20)
    mask.flags.writeable = False
    covered, inner = np.zeros(mask.shape, int), np.zeros(mask.shape, bool)
    inner[margin : 101 - margin, margin : 600 - margin] = True
    for top, bottom, left, right in find_strips(mask, 16, margin):
        covered[top:bottom, left:right] += 1
    assert (covered[mask & inner] == 1).all() and not covered[~inner].any()
    assert covered.sum() < 1.6 * mask.sum()
