"""Whether the camera still shows the scene that was learnt.

The evidence is landmarks: edges of the empty scene, which stay where they are whatever the animals do.
Counting those that hold is nearly free; the costlier search for a cause runs only when many fail.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from arenawatch.arrays import Picture
from arenawatch.tracking.background import noise_floor
from arenawatch.tracking.look import Look
from arenawatch.tracking.pictures import BLACK, quantile, resized, sharpness

GRID = 24  # the strongest edge of each of 24×24 tiles may be a landmark
MIN_LANDMARKS = 24  # with fewer, the scene is featureless and only the objects can show a fault
HOLDS = 0.45  # a landmark holds while it has this share of its learnt contrast
DOUBT, FAULT = 0.8, 0.55  # shares of landmarks holding: below the first we look closer
BUMP = 0.01  # of the picture's longer side; a smaller shift is followed
DARK = 0.1  # of the learnt light; switched lamps stay above it
COVERED = 0.25  # share of the region that is that dark, or washed out, when the lens is partly covered
BLURRED = 0.55  # of the learnt sharpness
SEARCH_CELLS = 400  # the longer side of the picture in which a shift is looked for

REASONS = {
    "dark": "The picture is too dark to see the objects; check the lights and the lens.",
    "glare": "The picture is washed out; check the lights and the camera's exposure.",
    "covered": "Something covers the camera's view; check the lens.",
    "defocused": "The picture is blurred; check the focus, and the lens for mist or dirt.",
    "bumped": "The camera or the arena has moved; put it back, or train again for the new view.",
    "wrong_scene": "The picture is not the scene that the model learnt; check the camera and where it points.",
    "frozen": "The picture has frozen: even its noise has stopped; restart the camera.",
    "crowded": "The picture is full of far more specks than there are objects; check for noise, spray or dirt.",
}


@dataclass(frozen=True, slots=True)
class Fault:
    """Why the camera cannot be trusted."""

    code: str
    reason: str

    @classmethod
    def of(cls, code: str) -> "Fault":
        return cls(code, REASONS[code])


class Health:
    def __init__(self, look: Look) -> None:
        self._look = look
        self.shift = 0j  # of the picture against the learnt background, in cells
        self._cleared = 1.0  # the share of landmarks that held when a closer look last found nothing
        self._ends, self._rise = _landmarks(look)
        self._inside = np.flatnonzero(look.roi)[:: max(1, np.count_nonzero(look.roi) // 1000) | 1]
        self._learnt = look.background.take(self._inside) + BLACK

    def check(self, picture: Picture, enlarged: bool) -> str | None:
        """Return a fault's code. An `enlarged` picture has fewer pixels than cells, so it must look soft."""
        look = self._look
        seen = picture.take(self._inside)
        gains = (seen + BLACK) / self._learnt
        light = quantile(gains, 0.5)
        floor = noise_floor(look.noise)
        # Too dark: a body that blocked all the light would hardly stand out from the noise.
        lit = self._learnt > BLACK + 4 * floor
        dark = lit & (seen < np.maximum(DARK * self._learnt, floor))
        if np.count_nonzero(dark) > max(0.8 * np.count_nonzero(lit), 0.1 * len(seen)):
            return "dark"
        if np.count_nonzero(dark) > COVERED * len(seen):
            return "covered"
        darkest, brightest, _, _ = cv2.minMaxLoc(picture)
        if brightest - darkest < min(2 * floor, look.body.threshold):
            return "dark" if brightest < 40 else "glare" if darkest > 230 else "covered"
        if len(self._rise) < MIN_LANDMARKS:
            return self._featureless(picture, light, enlarged)
        held = self.held(picture, self.shift)
        if held >= min(DOUBT, self._cleared - 0.1):
            self._cleared = max(self._cleared, held)
            return None
        code = self._diagnose(picture, held, enlarged)
        if code and quantile(seen, 0.5) >= 250 > look.level:
            return "glare"
        self._cleared = 1.0 if code else self.held(picture, self.shift)
        return code

    def held(self, picture: Picture, shift: complex = 0j) -> float:
        """Return the share of landmarks that are in place, under whatever light falls on each."""
        if len(self._rise) < MIN_LANDMARKS:
            return 1.0
        offset = round(shift.imag) * picture.shape[1] + round(shift.real)
        first, second = picture.take(self._ends + offset, mode="clip") + BLACK
        return float(np.count_nonzero(np.log(first / second) / self._rise > HOLDS) / len(self._rise))

    def _diagnose(self, picture: Picture, held: float, enlarged: bool) -> str | None:
        step = max(1.0, max(picture.shape) / SEARCH_CELLS)
        shape = (round(picture.shape[0] / step), round(picture.shape[1] / step))
        learnt, seen = (_detail(resized(each, shape)) for each in (self._look.background, picture))
        window = cv2.createHanningWindow(shape[::-1], cv2.CV_32F) ** 0.25
        shift = complex(*cv2.phaseCorrelate(learnt * window, seen * window)[0]) * step
        if (moved := self.held(picture, shift)) > max(held + 0.1, FAULT):
            if abs(shift) > max(2, BUMP * max(picture.shape)):
                return "bumped"
            self.shift, held = shift, moved
        if held >= FAULT:
            return None
        if sharpness(picture) < 0.8 * self._look.sharpness or enlarged:
            blurs = (cv2.GaussianBlur(learnt, (0, 0), sigma) for sigma in (1, 2, 4, 8))
            if max(_correlation(blurred, seen) for blurred in blurs) > 0.4:
                return None if enlarged else "defocused"
        flat = quantile(np.abs(seen), 0.95) < 0.3 * quantile(np.abs(learnt), 0.95)
        return "covered" if flat or held > 0.3 else "wrong_scene"

    def _featureless(self, picture: Picture, light: float, enlarged: bool) -> str | None:
        look = self._look
        if not enlarged and sharpness(picture) < BLURRED * look.sharpness:
            return "defocused"
        edges = cv2.absdiff(picture[:, 4:], picture[:, :-4]) > look.body.threshold * max(light, 1)
        usual = look.count * look.body.area * 4 / picture.size
        return "wrong_scene" if edges.mean() > 0.05 + 4 * usual else None


def _landmarks(look: Look) -> tuple[np.ndarray, np.ndarray]:
    """Return the flat indices (2, n) of the cells on both sides of each landmark, and their log ratios."""
    scene = look.background.astype(np.int16)
    rows, columns = scene.shape
    across, down = np.zeros_like(scene), np.zeros_like(scene)
    across[:, 1:-1], down[1:-1] = np.abs(scene[:, 2:] - scene[:, :-2]), np.abs(scene[2:] - scene[:-2])
    high, wide = -(-rows // GRID), -(-columns // GRID)
    strength = np.zeros((GRID * high, GRID * wide), np.int16)
    near = cv2.dilate(look.roi, np.ones((2 * high + 1, 2 * wide + 1), np.uint8)) > 0
    strength[:rows, :columns] = np.maximum(across, down) * near
    tiles = strength.reshape(GRID, high, GRID, wide).swapaxes(1, 2).reshape(GRID * GRID, -1)
    best = tiles.max(axis=1)
    strong = np.flatnonzero(best >= max(6, 4 * look.noise, 0.25 * quantile(best, 0.95)))
    place = tiles.argmax(axis=1)[strong]
    y, x = strong // GRID * high + place // wide, strong % GRID * wide + place % wide
    step = np.where(across[y, x] >= down[y, x], 1, columns)
    ends = y * columns + x + np.stack([step, -step])
    first, second = scene.take(ends) + BLACK
    return ends, np.log(first / second)


def _detail(picture: Picture) -> np.ndarray:
    """Keep the edges and drop the lighting."""
    level = np.log(picture + np.float32(4 * BLACK))
    return np.asarray(cv2.GaussianBlur(level, (0, 0), 1) - cv2.blur(level, (21, 21)))


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    return float((first * second).sum() / (cv2.norm(first) * cv2.norm(second) + 1e-9))
