"""The contract of a tracker. `ellipses` is the default one, and `csrt` that of the published method."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from arenawatch.core.arrays import Ints, Picture
from arenawatch.observations import Frame
from arenawatch.vision.scene.model import SceneModel
from arenawatch.vision.segmentation.blobs import Blobs


class Tracked(NamedTuple):
    """The bodies that were measured in one frame."""

    ids: Ints
    centres: np.ndarray  # x + iy, in cells
    stalled: bool = False  # the frame seems only to repeat the last
    arenas: NDArray[np.int16] | None = None  # if the scene has any


class Tracker(Protocol):
    def restart(self, scene: SceneModel) -> None:
        """Find the bodies afresh in the next frame, under this scene."""

    def aim(self, crept: complex) -> None:
        """Move the arenas when the whole picture has crept by this many cells."""

    def follow(self, frame: Frame, blobs: Blobs) -> Tracked:
        """Take the next frame and its blobs."""

    def occupied(self, time_s: float) -> Picture | None:
        """Return a mask of the cells that must not become background, or None if that is unknown."""
