"""How far the picture trembles, as when a pump shakes the camera. It would pass for the objects' motion.

A small shift changes each cell on an edge of the scene by its slope times the shift. Fitting that to the
change since the last frame ignores all that is slow, such as the light and animals at rest.
"""

import math

import cv2
import numpy as np

from arenawatch.arrays import Floats, Ints, Picture
from arenawatch.observations import Frame
from arenawatch.tracking.look import Look

LANDMARKS = 120  # more would cost more than finding the objects
ACROSS = np.arange(-3, 4)  # the cells that are read across each landmark
BLUR_CELLS = 2.0  # cells are weighted by the slope of a blurred scene, so the fit holds for larger shifts
REGIONS = 4  # a side of the picture; a true shift shows whichever region is left out
LEAST_CELLS = 0.08  # a smaller shift is within the tracker's own jitter
SURE = 4.0  # standard errors; noise, and animals that cross the edges, stay below it
SHAKING_S = 2.0  # while two shifts in this time are sure, the doubtful ones count too
SETTLE_S = 5.0  # a shift that lasts is let through over this time, so that errors cannot add up


class Tremor:
    def __init__(self, look: Look) -> None:
        scene, (rows, columns) = look.background, look.landmarks.view.shape
        y, x = np.divmod(look.landmarks.strongest(LANDMARKS), columns)
        first, second = (x + 0.5 + 1j * (y + 0.5)) * (scene.shape[1] / columns)
        self._points = ((first + second)[:, None] / 2 + np.sign(first - second)[:, None] * ACROSS).ravel()
        self._shape, self._offset, self._time_s = scene.shape, 0j, 0.0
        self._sure_s = -math.inf, -math.inf  # the times of the last two sure shifts
        self.aim(0j)
        effects = self._effects(scene)
        weights = self._effects(cv2.GaussianBlur(scene.astype(np.float32), (0, 0), BLUR_CELLS))
        regions = (y[0] * REGIONS // rows * REGIONS + x[0] * REGIONS // columns).repeat(len(ACROSS))
        self._fit = _fit(effects, weights)
        without = [_fit(effects, weights * (regions != region)) for region in range(REGIONS**2)]
        self._doubts = np.concatenate(without - self._fit)

    def aim(self, crept: complex) -> None:
        """Follow the edges when the whole picture has crept by this many cells."""
        self._cells = self._cells_at(crept)
        self._last: np.ndarray | None = None

    def offset(self, view: Frame) -> complex:
        """Return by how many cells this view is shaken from its usual place."""
        levels, last = view.luma.take(self._cells).astype(np.float32), self._last
        self._offset *= math.exp(-abs(view.time_s - self._time_s) / SETTLE_S)
        self._last, self._time_s = levels, view.time_s
        if last is not None:
            shift = complex(*self._fit.dot(change := levels - last).tolist())
            if sure := abs(shift) > LEAST_CELLS and abs(shift) > SURE * math.hypot(
                *self._doubts.dot(change).tolist()
            ):
                self._sure_s = self._sure_s[1], view.time_s
            if sure or abs(view.time_s - self._sure_s[0]) < SHAKING_S:
                self._offset += shift * 255 / (view.white - view.black)
        return self._offset

    def _cells_at(self, shift: complex) -> Ints:
        points = self._points + shift
        y, x = points.imag.astype(int), points.real.astype(int)
        return np.asarray(np.ravel_multi_index((y, x), self._shape, "clip"))

    def _effects(self, scene: Picture | np.ndarray) -> Floats:
        """Return (4, cells): what a shift to the right, one downward, a gain and an offset do to each."""
        level, right, left, below, above = (1.0 * scene.take(self._cells_at(z)) for z in (0, 1, -1, 1j, -1j))
        return np.array([(left - right) / 2, (above - below) / 2, level, np.ones_like(level)], np.float64)


def _fit(effects: Floats, weights: Floats) -> np.ndarray:
    """Return the two rows that turn the cells' changes into the shift's x and y."""
    return np.asarray(np.linalg.pinv(weights @ effects.T)[:2] @ weights, np.float32)
