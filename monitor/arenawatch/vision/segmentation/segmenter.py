"""The contract of a segmenter. `background` is the default one."""

from typing import Protocol

from arenawatch.core.arrays import Picture
from arenawatch.observations import Frame
from arenawatch.vision.segmentation.foreground import Foreground


class Segmenter(Protocol):
    """Tells objects from the scene in the views of one scene. `find_blobs` then groups their cells."""

    @property
    def faded(self) -> bool:
        """Whether the objects have lost much of their contrast."""

    def allow_for(self, noise: float, caption: Picture | None) -> None:
        """From the next `refit`, ignore this much noise, in grey levels, and all in the caption's cells."""

    def segment(self, view: Frame) -> Foreground | None:
        """Return the foreground cheaply, or None to have the camera checked and `refit` called."""

    def refit(self, view: Frame, shift: complex, occupied: Picture | None) -> Foreground:
        """Adapt to a healthy view, which lies `shift` cells from the learnt one, and return its foreground.

        Only what is not `occupied` by bodies may become background; None means that it is unknown.
        """
