"""Trying a scene model on the pictures that it was learnt from."""

from itertools import pairwise

import numpy as np

from arenawatch.core.arrays import Picture
from arenawatch.observations import Frame
from arenawatch.vision.health.motion import explained, moving_cells
from arenawatch.vision.scene.levels import quantile
from arenawatch.vision.scene.model import SceneModel
from arenawatch.vision.segmentation.background import BackgroundSubtractor
from arenawatch.vision.segmentation.blobs import find_blobs

PICTURES = 8


def explained_share(scene: SceneModel, stack: Picture) -> float:
    """The share of what moves between pictures that lies by a body, in the median pair of them.

    A "body" that fills the same large part of both pictures is scenery, and counts against it.
    """
    background, masks, shares = BackgroundSubtractor(scene), [], list[float]()
    pictures = stack[:: max(1, len(stack) // PICTURES)]
    for picture in pictures:
        [blobs] = find_blobs([background.refit(Frame(0, 0, picture), 0j, None)], scene.body.gap)
        masks.append(np.zeros_like(picture))
        masks[-1].put(blobs.flat[(blobs.area >= scene.body.smallest_area).repeat(blobs.sizes)], 255)
    for (before, after), (first, second) in zip(pairwise(pictures), pairwise(masks), strict=True):
        moving = moving_cells(before, after, scene.background) & scene.roi
        near, moved = explained(moving, first | second, scene.body.length)
        by_chance = np.count_nonzero(first & second) / np.count_nonzero(scene.roi)
        shares += [near / moved * float(1 - by_chance)] if moved else []
    return quantile(np.array(shares or [1.0]), 0.5)


def fast_speed(scene: SceneModel, pairs: list[tuple[Frame, Frame]]) -> float:
    """The speed, in cells a second, that a tenth of the objects exceed, going by nearest neighbours."""
    background, speeds = BackgroundSubtractor(scene), [np.zeros(1)]
    for pair in pairs:
        found = find_blobs(
            [background.refit(pair[0], 0j, None), background.foreground(pair[1])], scene.body.gap
        )
        before, after = (blobs.centre[blobs.area >= scene.body.smallest_area] for blobs in found)
        if len(after):
            steps = np.abs(before[:200, None] - after).min(axis=1)
            speeds.append(steps / (pair[1].time_s - pair[0].time_s))
    return quantile(np.concatenate(speeds), 0.9)
