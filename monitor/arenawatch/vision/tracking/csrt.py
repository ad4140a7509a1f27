"""The published tracker: boxes found in the first frame, then one OpenCV CSRT for each."""

from typing import Any

import cv2
import numpy as np

from arenawatch.observations import Frame
from arenawatch.vision.scene.model import Box, SceneModel
from arenawatch.vision.scene.pictures import thumbnail
from arenawatch.vision.segmentation.blobs import Blobs
from arenawatch.vision.tracking.ellipses import EllipseTracker
from arenawatch.vision.tracking.tracker import Tracked

SAME_FRAME = 10  # grey levels by which two thumbnails of one frame may differ after compression
MIN_BOX_PX = 8  # CSRT fails on smaller boxes


class CsrtTracker:
    def __init__(self, scene: SceneModel) -> None:
        self.restart(scene)

    def restart(self, scene: SceneModel) -> None:
        self._scene, self._trackers = scene, list[Any]()

    def aim(self, crept: complex) -> None:
        """It knows no arenas."""

    def occupied(self, time_s: float) -> None:
        """Blobs matter in the first frame only, so the background need not be kept up."""

    def follow(self, frame: Frame, blobs: Blobs) -> Tracked:
        """Return the boxes that CSRT still holds."""
        scene = self._scene
        picture = cv2.cvtColor(frame.pixels, cv2.COLOR_GRAY2BGR)
        if self._trackers:
            results = [tracker.update(picture) for tracker in self._trackers]
        else:
            results = [(True, _inside(box, picture.shape)) for box in _first_boxes(frame, blobs, scene)]
            for _, box in results:
                self._trackers.append(cv2.TrackerCSRT.create())
                self._trackers[-1].init(picture, box)
        ids = np.flatnonzero([found for found, _ in results])
        boxes = np.array([results[i][1] for i in ids], np.float64).reshape(-1, 4)
        x, y = ((boxes[:, :2] + boxes[:, 2:] / 2) * scene.background.shape[::-1] / frame.shape[::-1]).T
        return Tracked(ids, x + 1j * y - (0.5 + 0.5j))


def _first_boxes(frame: Frame, blobs: Blobs, scene: SceneModel) -> list[Box]:
    """Given boxes describe one frame; any other footage starts from the bodies found in it."""
    width, view = frame.shape[1], thumbnail(frame.pixels)
    if scene.boxes_view is not None and np.abs(view - scene.boxes_view.astype(int)).max() <= SAME_FRAME:
        scale = width / scene.width
        return [(x * scale, y * scale, wide * scale, high * scale) for x, y, wide, high in scene.boxes]
    centres = EllipseTracker(scene).follow(frame, blobs).centres
    scale = width / scene.background.shape[1]
    side = scene.body.length * scale
    corners = (centres + (0.5 + 0.5j)) * scale - side * (0.5 + 0.5j)
    return [(corner.real, corner.imag, side, side) for corner in corners]


def _inside(box: Box, shape: tuple[int, ...]) -> tuple[int, ...]:
    limits = np.array(shape[1::-1])
    size = np.clip(box[2:], MIN_BOX_PX, limits - 1)
    corner = np.clip(np.add(box[:2], (box[2:] - size) / 2), 0, limits - size)
    return tuple(round(value) for value in (*corner, *size))
