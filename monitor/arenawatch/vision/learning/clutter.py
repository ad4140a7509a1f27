"""Scenery that never keeps still, such as plants or a stream of bubbles.

Animals too may keep one place busy, but then what moves there is like what moves elsewhere.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from arenawatch.core.arrays import Picture
from arenawatch.vision.health.motion import moving_cells
from arenawatch.vision.scene.model import Body
from arenawatch.vision.scene.pictures import disc, grown, resized
from arenawatch.vision.segmentation.foreground import EVEN_THRESHOLD

SIDE = 480  # cells along the picture in which motion is looked for
NEAR = 0.02  # of the picture's length: motion this near counts for a cell
OFTEN, SOMETIMES = 0.6, 0.3  # shares of the time: for the heart of a restless place, and for its fringe
LEAST_LENGTH = 0.15  # of the picture's; a smaller place may be one fidgeting animal
MOST_AREA = 0.3  # of the region
CORE = 0.8  # of a body's contrast: the threshold among clutter
UNLIKE = 0.5  # clutter passes a test less than this share as often as the bodies elsewhere do


def restless_places(pairs: Sequence[tuple[Picture, Picture]], roi: Picture) -> list[Picture]:
    """Return a mask of each large place in which something moves in most `pairs` of successive frames."""
    step = max(1.0, max(roi.shape) / SIDE)
    shape = tuple(max(1, round(size / step)) for size in roi.shape)
    busy, radius = np.zeros(shape, np.uint8), round(NEAR * max(shape))
    for pair in pairs:
        before, after = (resized(picture, shape) for picture in pair)
        busy += grown(moving_cells(before, after, before * 0) > 0, radius)
    busy &= resized(roi, shape)
    _, labels, sizes, _ = cv2.connectedComponentsWithStats((busy > SOMETIMES * len(pairs)).view(np.uint8))
    places = [
        (resized((labels == label) * np.uint8(255), roi.shape) > 0) * np.uint8(255)
        for label in np.unique(labels[busy > OFTEN * len(pairs)])
        if sizes[label, 2:4].max() > LEAST_LENGTH * max(shape)
    ]
    return [place for place in places if np.count_nonzero(place) < MOST_AREA * np.count_nonzero(roi)]


def sort_clutter(
    places: Sequence[Picture], evened: Picture, elsewhere: Picture, body: Body
) -> tuple[Picture, Picture]:
    """Return masks of the places whose clutter is fainter than a body, and of those where it is only thinner.

    The `evened` pictures show how far each cell stands out.
    """
    passed = evened > EVEN_THRESHOLD
    brush = disc(0.35 * body.width)
    solid = np.array([cv2.morphologyEx(each.view(np.uint8), cv2.MORPH_OPEN, brush) for each in passed])
    tallies = np.array(
        [each.sum(axis=0) for each in (evened > CORE * body.peak * EVEN_THRESHOLD, solid, passed)]
    )
    usual = tallies[:, elsewhere > 0].sum(axis=1)
    faint, thin = np.zeros_like(elsewhere), np.zeros_like(elsewhere)
    for place in places:
        own = tallies[:, place > 0].sum(axis=1)
        fainter, thinner = own[:2] / max(own[2], 1) < UNLIKE * usual[:2] / max(usual[2], 1)
        if fainter or thinner:
            (faint if fainter else thin)[place > 0] = 255
    return faint, thin
