"""The compiled loop that restores faded pixels."""

import numpy as np

from glandwise import Bytes
from glandwise.compiled import kernel


@kernel
def look_up_colours(rgb: Bytes, choices: Bytes, tables: Bytes) -> Bytes:
    """Each pixel through the table that is chosen for it, which has a row for each channel."""
    result = np.empty(rgb.shape, np.uint8)
    for y in range(rgb.shape[0]):
        for x in range(rgb.shape[1]):
            for channel in range(3):
                result[y, x, channel] = tables[choices[y, x], channel, rgb[y, x, channel]]
    return result
