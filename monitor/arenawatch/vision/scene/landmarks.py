"""Edges of the empty scene, which stay where they are whatever the animals do."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from arenawatch.core.arrays import Floats, Ints, Picture
from arenawatch.vision.scene.levels import BLACK, quantile

TOO_FEW = 24  # with fewer, the scene is featureless and only the objects can show a fault
CLEAR_RISE = 14  # grey levels; an edge that rises by less may be a pattern of compression
HOLDS = 0.45  # a landmark holds while it has this share of its learnt contrast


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
        return quantile(self._contrasts, 0.5) < CLEAR_RISE

    def strongest(self, count: int) -> Ints:
        """Return the ends of this many, or of all."""
        return self.ends[:, np.sort(np.argsort(-self._contrasts, kind="stable")[:count])]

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
        return self.contrasts_in(view, shift) > HOLDS

    def contrasts_in(self, view: Picture, shift: complex) -> Floats:
        """Return the share of its learnt contrast that each has."""
        return self._rise(view, shift) / self._learnt_rise

    @property
    def _contrasts(self) -> Ints:
        first, second = self.view.take(self.ends).astype(np.int64)
        return np.asarray(np.abs(first - second))

    @cached_property
    def _learnt_rise(self) -> Floats:
        return self._rise(self.view)

    def _rise(self, view: Picture, shift: complex = 0j) -> Floats:
        offset = round(shift.imag) * view.shape[1] + round(shift.real)
        first, second = view.take(self.ends + offset, mode="clip") + BLACK
        return np.asarray(np.log(first / second))
