"""Choosing a scene's landmarks among its edges."""

import numpy as np

from arenawatch.core.arrays import Ints, Picture
from arenawatch.vision.scene.landmarks import CLEAR_RISE, TOO_FEW, Landmarks
from arenawatch.vision.scene.levels import quantile
from arenawatch.vision.scene.pictures import grown, resized

GRID = 24  # the strongest edge of each of 24×24 tiles may be a landmark
ENOUGH = 100  # with this many landmarks, no coarser view is tried
MAX_SIDE = 400  # cells; finer edges would shake with the camera, and vanish at a lower resolution
# The least rise of an edge, in grey levels, by how much the view is reduced. Compression leaves a pattern of
# its own, which another encoder would not repeat, and which averaging removes.
MIN_RISE = {1: CLEAR_RISE, 2: 9, 4: 6, 8: 4}
RELIABLE = 0.8  # share of the reference's pictures in which it must hold


def find_landmarks(background: Picture, usable: Picture, stack: Picture) -> Landmarks:
    """Choose edges among the `usable` cells that hold throughout `stack`. Faint ones show when averaged."""
    step = max(1.0, max(background.shape) / MAX_SIDE)
    best = Landmarks(background[:1, :1], np.empty((2, 0), np.int64))
    for coarser, min_rise in MIN_RISE.items():
        shape = tuple(max(3, round(size / step / coarser)) for size in background.shape)
        view = resized(background, shape)
        trial = Landmarks(view, _edges(view, grown(resized(usable, shape) < 255, 1) == 0, min_rise))
        held = np.mean([trial.holding(resized(picture, shape)) for picture in stack[::2]], axis=0)
        found = Landmarks(view, trial.ends[:, held >= RELIABLE])
        if len(found) >= max(TOO_FEW, 1.5 * len(best)):
            best = found
        if len(best) >= ENOUGH:
            break
    return best


def _edges(view: Picture, usable: np.ndarray, min_rise: int) -> Ints:
    scene = view.astype(np.int16)
    rows, columns = scene.shape
    across, down = np.zeros_like(scene), np.zeros_like(scene)
    across[:, 1:-1], down[1:-1] = np.abs(scene[:, 2:] - scene[:, :-2]), np.abs(scene[2:] - scene[:-2])
    high, wide = -(-rows // GRID), -(-columns // GRID)
    strength = np.zeros((GRID * high, GRID * wide), np.int16)
    strength[:rows, :columns] = np.maximum(across, down) * usable
    tiles = strength.reshape(GRID, high, GRID, wide).swapaxes(1, 2).reshape(GRID * GRID, -1)
    best = tiles.max(axis=1)
    strong = np.flatnonzero(best >= max(min_rise, 0.2 * quantile(best, 0.9)))
    place = tiles.argmax(axis=1)[strong]
    y, x = strong // GRID * high + place // wide, strong % GRID * wide + place % wide
    step = np.where(across[y, x] >= down[y, x], 1, columns)
    return np.asarray(y * columns + x + np.stack([step, -step]), np.int64)
