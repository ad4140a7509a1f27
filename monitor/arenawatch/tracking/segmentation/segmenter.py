"""The contract of a segmenter, and the one that subtracts the learnt background."""

import math
from typing import Protocol

from arenawatch.arrays import Picture
from arenawatch.observations import Frame
from arenawatch.tracking.look import Look
from arenawatch.tracking.segmentation.background import Background
from arenawatch.tracking.segmentation.foreground import Foreground

REFIT_S = 1.0  # between fits of the light, while the picture is steady
SUDDEN = 1.3  # a change of the gain or of the foreground's area by this factor calls for a fit at once


class Segmenter(Protocol):
    """Tells objects from the scene in the views of one look. `find_blobs` then groups their cells."""

    def segment(self, view: Frame) -> Foreground | None:
        """Return the foreground cheaply, or None to have the camera checked and `refit` called."""

    def refit(self, view: Frame, shift: complex, occupied: Picture | None) -> Foreground:
        """Adapt to a healthy view, which lies `shift` cells from the learnt one, and return its foreground.

        Only what is not `occupied` by bodies may become background; None means that it is unknown.
        """


class BackgroundSubtractor:
    def __init__(self, look: Look) -> None:
        self._background, self._body_area = Background(look), look.body.area
        self._fitted_s, self._fitted_area = -math.inf, 0

    def segment(self, view: Frame) -> Foreground | None:
        if abs(view.time_s - self._fitted_s) >= REFIT_S:
            return None
        gain, uneven = self._background.measure(view)
        if uneven or not 1 / SUDDEN < gain < SUDDEN:
            return None
        found = self._background.foreground(view, gain)
        growth = (len(found.flat) + self._body_area) / (self._fitted_area + self._body_area)
        return found if 1 / SUDDEN < growth < SUDDEN else None

    def refit(self, view: Frame, shift: complex, occupied: Picture | None) -> Foreground:
        if shift != self._background.shift:
            self._background.align(shift)
        self._background.relight(view.pixels, occupied, abs(view.time_s - self._fitted_s))
        found = self._background.foreground(view)
        self._fitted_s, self._fitted_area = view.time_s, len(found.flat)
        return found
