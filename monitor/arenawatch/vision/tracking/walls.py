"""Which arena each blob is in, and how many animals to expect there. A picture without arenas is one."""

import numpy as np

from arenawatch.core.arrays import Ints
from arenawatch.vision.scene.layout import OUTSIDE
from arenawatch.vision.scene.model import SceneModel
from arenawatch.vision.segmentation.blobs import Blobs


class Walls:
    def __init__(self, scene: SceneModel) -> None:
        layout = scene.layout
        self.closed = bool(layout.names)  # no animal can leave, or come in
        self.shift = 0j  # cells by which the picture has crept
        self.usual = np.array(layout.counts or [scene.count])
        # A second thing that moves in the arena of a single animal is its reflection or its shadow. An arena
        # that seemed empty, as it does when its animal sleeps, is taken to be stocked like the others.
        stocked = np.where(self.usual, self.usual, np.median(self.usual[self.usual > 0].tolist() or [1]))
        self.solitary = (stocked <= 1) & self.closed
        self.most = np.where(self.solitary, 1, scene.max_objects)
        self._chart = layout.chart(scene.roi.shape, 1 / scene.cell_px) if self.closed else None

    def at(self, points: np.ndarray) -> Ints:
        """Return the arena at each point, or OUTSIDE."""
        if self._chart is None:
            return np.zeros(len(points), np.int64)
        xy = ((points - self.shift).view(np.float64) + 0.5).astype(np.int64)
        cells = np.ravel_multi_index((xy[1::2], xy[::2]), self._chart.shape, "clip")
        return np.asarray(self._chart.take(cells), np.int64)

    def arenas_of(self, blobs: Blobs) -> Ints:
        """Return the arena of each label."""
        return np.concatenate([[OUTSIDE], self.at(blobs.centre)])

    def tally(self, arenas: Ints) -> Ints:
        return np.bincount(arenas, minlength=len(self.usual))
