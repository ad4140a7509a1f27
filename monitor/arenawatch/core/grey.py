"""Any picture as 8-bit grey from 0 to 255, so that a scene looks the same however it was saved."""

from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from arenawatch.core.arrays import Picture

# Scientific cameras keep one of these depths in the low bits of 16-bit pixels.
SENSOR_BITS = (8, 10, 12, 14, 16)
# The number of pictures from which a recording's depth is judged.
DEPTH_SAMPLES = 16


def stretch(levels: NDArray[Any], black: float, white: float) -> Picture:
    """Map `black`…`white` onto 0…255. Pixels that need no change are not copied."""
    if levels.dtype == np.uint8 and (black, white) == (0, 255):
        return levels
    gain = 255 / (white - black)
    # Of OpenCV's scalings, this is the fastest that clips what is below black instead of mirroring it.
    return cast(Picture, cv2.addWeighted(levels, gain, levels, 0, -black * gain, dtype=cv2.CV_8U))


def white_level(brightest: float) -> float:
    """Return the full scale of the sensor that gave a deep recording whose brightest pixel is `brightest`."""
    if 0 < brightest <= 1:
        return 1.0
    return next((2.0**bits - 1 for bits in SENSOR_BITS if brightest < 2**bits), brightest)
