"""Measuring camera shake, as from a pump, which would otherwise pass for the objects' motion.

A small shift changes each cell on an edge of the scene by its slope times the shift. Fitting that to the
change since the last frame ignores all that is slow, such as the light and animals at rest. It reads under
a thousand cells; phase correlation of the whole view takes over 50 times as long.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from arenawatch.core.arrays import Floats, Ints, Picture
from arenawatch.observations import Frame
from arenawatch.vision.scene.levels import BLACK
from arenawatch.vision.scene.model import SceneModel

LANDMARKS = 120  # more would cost more than finding the objects
ACROSS = np.arange(-3, 4)  # the cells that are read across each landmark
BLUR_CELLS = 2.0  # cells are weighted by the slope of a blurred scene, so the fit holds for larger shifts
REGIONS = 4  # a side of the picture; a true shift shows whichever region is left out
LEAST_CELLS = 0.08  # a smaller shift is within the tracker's own jitter
SURE = 4.0  # standard errors; noise, and animals that cross the edges, stay below it
SHAKING_S = 2.0  # while two shifts in this time are sure, the doubtful ones count too
SETTLE_S = 5.0  # a shift that lasts is let through over this time, so that errors cannot add up
# A knock is beyond the fit. It shows as the edges losing or regaining this share of their contrast at once.
KNOCK = 0.4
KNOCK_CELLS = 1.5  # or as the picture creeping this far between two checks
KNOCK_S, KNOCKS_APART_S = 0.5, 5.0  # how long one lasts; more frequent ones are steady shaking


class _Reading(NamedTuple):
    levels: np.ndarray
    place: complex  # its change is the shift
    check: complex  # the same by another fit
    contrast: float
    light: float


class Stabiliser:
    def __init__(self, scene: SceneModel) -> None:
        empty, (rows, columns) = scene.background, scene.landmarks.view.shape
        y, x = np.divmod(scene.landmarks.strongest(LANDMARKS), columns)
        first, second = (x + 0.5 + 1j * (y + 0.5)) * (empty.shape[1] / columns)
        self._points = ((first + second)[:, None] / 2 + np.sign(first - second)[:, None] * ACROSS).ravel()
        self._shape, self._offset, self._time_s, self._knocked_s = empty.shape, 0j, 0.0, -math.inf
        self._sure_s = -math.inf, -math.inf  # the times of the last two sure shifts
        self._crept, self._cells = 0j, self._cells_at(0j)
        self._last: _Reading | None = None

        effects = self._effects(empty)
        weights = self._effects(cv2.GaussianBlur(empty.astype(np.float32), (0, 0), BLUR_CELLS))
        regions = (y[0] * REGIONS // rows * REGIONS + x[0] * REGIONS // columns).repeat(len(ACROSS))
        fit, (level, ones) = _fit(effects, weights), effects[2:]
        without = [_fit(effects, weights * (regions != region)) for region in range(REGIONS**2)]
        # A jackknife: how much the fit changes without each region gives its standard error.
        self._errors = np.concatenate(without - fit)
        # Bands of light that roll over the picture give each landmark its own gain, which this fit ignores.
        check = _fit(effects, np.vstack([_blind_to(level, weights[:2]), weights[2:]]))
        self._profiles = _blind_to(ones, level[None])
        self._weights = np.vstack([fit, check, self._profiles, ones], dtype=np.float32)

    def aim(self, crept: complex) -> None:
        """Follow the edges when the whole picture has crept by this many cells."""
        if abs(crept - self._crept) > KNOCK_CELLS:
            self._knock()
        if crept != self._crept:
            self._crept, self._cells, self._last = crept, self._cells_at(crept), None

    def offset(self, view: Frame) -> complex | None:
        """Return by how many cells this view is shaken from its usual place, or None just after a knock."""
        levels, time_s = view.luma.take(self._cells).astype(np.float32), view.time_s
        x, y, check_x, check_y, edges, total = self._weights.dot(levels).tolist()
        light = max(total - (view.black - BLACK) * len(levels), 1)
        now = _Reading(levels, complex(x, y), complex(check_x, check_y), edges / light, light)
        self._offset *= math.exp(-abs(time_s - self._time_s) / SETTLE_S)
        last, self._last, self._time_s = self._last, now, time_s
        if last:
            if _jumps(now.contrast, last.contrast) and _jumps(self._typical(now), self._typical(last)):
                self._knock()
            if sure := self._is_sure(now, last):
                self._sure_s = self._sure_s[1], time_s
            if sure or abs(time_s - self._sure_s[0]) < SHAKING_S:
                self._offset += (now.place - last.place) * 255 / (view.white - view.black)
        return None if 0 <= time_s - self._knocked_s < KNOCK_S else self._offset

    def _knock(self) -> None:
        if self._time_s - self._knocked_s > KNOCKS_APART_S:
            self._knocked_s = self._time_s

    def _typical(self, reading: _Reading) -> float:
        """The contrast of the median landmark, which a few animals on the edges do not sway."""
        edges = (self._profiles * reading.levels).reshape(-1, len(ACROSS)).sum(axis=1)
        return float(np.median(edges)) / reading.light

    def _is_sure(self, now: _Reading, last: _Reading) -> bool:
        shift = abs(now.place - last.place)
        if shift < LEAST_CELLS or abs(now.check - last.check) < shift / 2:
            return False
        return shift > SURE * math.hypot(*self._errors.dot(now.levels - last.levels).tolist())

    def _cells_at(self, shift: complex) -> Ints:
        points = self._points + shift
        y, x = points.imag.astype(int), points.real.astype(int)
        return np.asarray(np.ravel_multi_index((y, x), self._shape, "clip"))

    def _effects(self, empty: Picture | np.ndarray) -> Floats:
        """Return (4, cells): what a shift to the right, one downward, a gain and an offset do to each."""
        level, right, left, below, above = (1.0 * empty.take(self._cells_at(z)) for z in (0, 1, -1, 1j, -1j))
        return np.array([(left - right) / 2, (above - below) / 2, level, np.ones_like(level)], np.float64)


def _jumps(one: float, other: float) -> bool:
    return abs(one - other) > KNOCK * max(abs(one), abs(other))


def _fit(effects: Floats, weights: Floats) -> np.ndarray:
    """Return the two rows that turn the cells' changes into the shift's x and y."""
    return np.asarray(np.linalg.pinv(weights @ effects.T)[:2] @ weights, np.float32)


def _blind_to(pattern: Floats, weights: Floats) -> Floats:
    """Change rows of weights so that no multiple of `pattern` within one landmark adds to their sums."""
    own = pattern.reshape(-1, len(ACROSS))
    rows = weights.reshape(len(weights), *own.shape)
    shares = (rows * own).sum(axis=2, keepdims=True) / np.maximum((own * own).sum(axis=1, keepdims=True), 1)
    return np.asarray(rows - shares * own).reshape(weights.shape)
