import numpy as np
import pytest

from glandwise_plugins import strips


@pytest.mark.parametrize("margin", [0, 1, 15, 60])
def test_strips_hold_each_pixel_once_and_skip_most_glass(monkeypatch, margin):
    monkeypatch.setattr(strips, "ROWS", 16)
    rows, columns = np.indices((101, 600))
    mask = (abs(columns - rows) < 20) | (abs(columns + rows - 590) < 20)
    covered, inner = np.zeros(mask.shape, int), np.zeros(mask.shape, bool)
    inner[margin : 101 - margin, margin : 600 - margin] = True
    for top, bottom, left, right in strips.find_strips(mask, margin):
        covered[top:bottom, left:right] += 1
    assert (covered[mask & inner] == 1).all() and not covered[~inner].any()
    assert covered.sum() < 1.6 * mask.sum()
