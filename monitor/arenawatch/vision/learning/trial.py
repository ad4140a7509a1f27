"""Trying a scene model on the pictures that it was learnt from."""

from dataclasses import dataclass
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
FIXED_COST = 0.4  # of the merit, if the bodies never move; animals do sleep


@dataclass(frozen=True)
class Trial:
    scene: SceneModel
    explained: float  # the share of what moves between two pictures that lies by a body
    fixed: float  # the share of the bodies' area that is the same in both

    @property
    def merit(self) -> float:
        """With the wrong shade, the "bodies" are the patches of floor beside which the animals move."""
        return self.explained * (1 - FIXED_COST * self.fixed**2)


def tried(scene: SceneModel, stack: Picture) -> Trial:
    """Judge by the median pair of pictures, which ignores a hand or a flash."""
    background, masks, shares = BackgroundSubtractor(scene), [], list[tuple[float, float]]()
    pictures = stack[:: max(1, len(stack) // PICTURES)]
    for picture in pictures:
        [blobs] = find_blobs([background.refit(Frame(0, 0, picture), 0j, None)], scene.body.gap)
        masks.append(np.zeros_like(picture))
        masks[-1].put(blobs.flat[(blobs.area >= scene.body.smallest_area).repeat(blobs.sizes)], 255)
    for (before, after), (first, second) in zip(pairwise(pictures), pairwise(masks), strict=True):
        near, moved = explained(moving_cells(before, after, scene.background), first | second, scene)
        fixed, area, room = (int(np.count_nonzero(each)) for each in (first & second, first, scene.roi))
        if moved:  # a "body" that fills much of the picture explains its motion by chance
            shares.append((near / moved * (1 - fixed / room), fixed / max(area, 1)))
    return Trial(scene, *np.median(shares or [(1, 0)], axis=0).tolist())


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
