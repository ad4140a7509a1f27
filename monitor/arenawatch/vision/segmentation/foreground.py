"""The cells of a picture that stand out from the background."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from arenawatch.core.arrays import Ints, Picture
from arenawatch.core.grey import stretch
from arenawatch.observations import Frame

EVEN_THRESHOLD = 32  # what each cell's own threshold is scaled to: fine steps, and room for 8 times as much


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


class EitherWay(Limit):
    """Passes the cells that are further than their own `margins` from what is `expected`, darker or brighter.

    The foreground is that of an evened picture, in which the floor is black and all margins are the same.
    """

    def __init__(self, expected: Picture, margins: np.ndarray, roi: Picture) -> None:
        super().__init__(np.uint8(EVEN_THRESHOLD) | ~roi, False, EVEN_THRESHOLD)
        self._expected, self._scales = expected, np.float32(EVEN_THRESHOLD) / margins

    def passed_in(self, view: Frame) -> Foreground:
        even = evened(np.asarray(cv2.absdiff(view.pixels, self._expected), np.uint8), self._scales)
        return super().passed_in(Frame(view.index, view.time_s, even))


def evened(differences: Picture, scales: np.ndarray) -> Picture:
    return np.asarray(cv2.multiply(differences, scales, dtype=cv2.CV_8U), np.uint8)


@cache
def greys(black: float, white: float) -> Picture:
    """Return the grey level of each of a source's 256 levels."""
    return stretch(np.arange(256, dtype=np.uint8)[None], black, white).ravel()


@cache
def _unstretching(black: float, white: float, dark: bool) -> Picture:
    """Return for each limit in grey the source's level that the same pixels pass."""
    table, limits = greys(black, white), np.arange(256)
    return (table.searchsorted(limits) if dark else table.searchsorted(limits, "right") - 1).astype(np.uint8)
