"""How many animals each arena holds."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from arenawatch.observations import Frame
from arenawatch.vision.scene.model import PART, SceneModel
from arenawatch.vision.scene.pictures import reduced
from arenawatch.vision.segmentation.background import BackgroundSubtractor
from arenawatch.vision.segmentation.blobs import find_blobs
from arenawatch.vision.tracking.walls import Walls


def counted(scene: SceneModel, frames: Sequence[Frame]) -> SceneModel:
    """Return the scene with its layout's counts, going by frames from all over the recording."""
    if not scene.layout.names:
        return scene
    segmenter, walls, body, counts = BackgroundSubtractor(scene), Walls(scene), scene.body, []
    for frame in frames:
        [blobs] = find_blobs([segmenter.refit(reduced(frame, scene.roi.shape), 0j, None)], body.gap)
        arenas = walls.arenas_of(blobs)[1:]
        whole = (arenas >= 0) & (blobs.area >= PART * body.area)
        bodies = np.maximum(np.floor(blobs.area / body.area + 1 - body.another), 1)
        counts.append(np.bincount(arenas[whole], bodies[whole], len(scene.layout.names)))
    usual = np.quantile(counts, 0.5, axis=0, method="higher").astype(int)
    return replace(scene, layout=replace(scene.layout, counts=tuple(usual.tolist())))


def sharing_layout(scenes: Sequence[SceneModel]) -> list[SceneModel]:
    """Give all scenes one layout. An arena holds the most that any light showed in it."""
    counts = tuple(map(max, zip(*(scene.layout.counts for scene in scenes), strict=True)))
    return [replace(scene, layout=replace(scenes[0].layout, counts=counts)) for scene in scenes]
