"""The cells of a picture that stand out from the background."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from arenawatch.core.arrays import Ints, Picture
from arenawatch.core.grey import stretch
from arenawatch.observations import Frame


@dataclass(frozen=True, slots=True)
class Foreground:
    view: Frame
    limit: "Limit"
    flat: Ints  # the cells, as rising indices into the picture
    luma: Picture  # of each cell
    edge: Picture  # its limit


class Limit:
    """For each cell, the grey level past which it is foreground: about `threshold` from the background."""

    def __init__(self, levels: Picture, dark: bool, threshold: float) -> None:
        self.dark, self.threshold = dark, threshold
        # Converting the limit to a source's own levels saves stretching each of its pictures.
        self._levels = {(0.0, 255.0): levels}

    def passed_in(self, view: Frame) -> Foreground:
        grey, span = self._levels[0, 255], (view.black, view.white)
        if span not in self._levels:
            self._levels[span] = np.asarray(cv2.LUT(grey, _unstretching(*span, self.dark)), np.uint8)
        mask = view.luma < self._levels[span] if self.dark else view.luma > self._levels[span]
        flat = mask.ravel().nonzero()[0]
        return Foreground(view, self, flat, view.luma.take(flat), grey.take(flat))


@cache
def greys(black: float, white: float) -> Picture:
    """Return the grey level of each of a source's 256 levels."""
    return stretch(np.arange(256, dtype=np.uint8)[None], black, white).ravel()


@cache
def _unstretching(black: float, white: float, dark: bool) -> Picture:
    """Return for each limit in grey the source's level that the same pixels pass."""
    table, limits = greys(black, white), np.arange(256)
    return (table.searchsorted(limits) if dark else table.searchsorted(limits, "right") - 1).astype(np.uint8)
