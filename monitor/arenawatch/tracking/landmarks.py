"""Edges of the empty scene, which stay where they are whatever the animals do."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from arenawatch.arrays import Floats, Ints, Picture
from arenawatch.tracking.pictures import BLACK, grown, quantile, resized

GRID = 24  # the strongest edge of each of 24×24 tiles may be a landmark
ENOUGH, TOO_FEW = 100, 24  # with too few, the scene is featureless and only the objects can show a fault
MAX_SIDE = 400  # cells; finer edges would tremble with the camera, and vanish at a lower resolution
# The least rise of an edge, in grey levels, by how much the view is reduced. Compression leaves a pattern of
# its own, which another encoder would not repeat, and which averaging removes.
MIN_RISE = {1: 14, 2: 9, 4: 6, 8: 4}
HOLDS = 0.45  # a landmark holds while it has this share of its learnt contrast
RELIABLE = 0.8  # share of the reference's pictures in which it must hold


@dataclass(frozen=True)
class Landmarks:
    view: Picture  # the empty scene, at the resolution at which its edges are clearest
    ends: Ints  # (2, n): flat indices into it, on both sides of each edge

    def __post_init__(self) -> None:
        ends, view = self.ends, self.view
        if view.dtype != np.uint8 or view.ndim != 2 or ends.dtype.kind != "i" or ends.shape[:-1] != (2,):
            raise ValueError("the landmarks have the wrong form")
        if not view.size or ((ends < 0) | (ends >= view.size)).any() or not self._learnt_rise.all():
            raise ValueError("a landmark is not an edge")

    def __len__(self) -> int:
        return int(self.ends.shape[1])

    @property
    def faint(self) -> bool:
        """Whether they are only the grain of a floor, much of which strong compression can erase."""
        first, second = self.view.take(self.ends).astype(np.int64)
        return quantile(np.abs(first - second), 0.5) < MIN_RISE[1]

    def side_is_blank(self, view: Picture, shift: complex) -> bool:
        """Whether a third of the picture has lost all its landmarks, and not to a highlight."""
        failed = ~self.holding(view, shift) & (view.take(self.ends[0]) < 250)
        for place, size in zip(np.divmod(self.ends[0], view.shape[1]), view.shape, strict=True):
            for side in (place < size / 3, place >= size * 2 / 3):
                if side.sum() >= TOO_FEW and failed[side].mean() > 0.95 and failed[~side].mean() < 0.6:
                    return True
        return False

    def holding(self, view: Picture, shift: complex = 0j) -> np.ndarray:
        """Return which landmarks are in place, under whatever light falls on each."""
        return self._rise(view, shift) / self._learnt_rise > HOLDS

    @cached_property
    def _learnt_rise(self) -> Floats:
        return self._rise(self.view)

    def _rise(self, view: Picture, shift: complex = 0j) -> Floats:
        offset = round(shift.imag) * view.shape[1] + round(shift.real)
        first, second = view.take(self.ends + offset, mode="clip") + BLACK
        return np.asarray(np.log(first / second))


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
