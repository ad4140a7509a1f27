"""Scenery that never keeps still, such as plants or a stream of bubbles.

Animals too may keep one place busy, but then what moves there is like what moves elsewhere.
"""

from itertools import pairwise

import cv2
import numpy as np

from arenawatch.core.arrays import Picture
from arenawatch.vision.health.motion import moving_cells
from arenawatch.vision.learning.sampling import blobs_in
from arenawatch.vision.scene.model import Body
from arenawatch.vision.scene.pictures import disc, grown, resized
from arenawatch.vision.segmentation.foreground import EVEN_THRESHOLD, Limit

SIDE = 480  # cells along the picture in which motion is looked for
NEAR = 0.02  # of the picture's length: motion this near counts for a cell
OFTEN, SOMETIMES = 0.7, 0.4  # shares of the time: for the heart of a restless place, and for its fringe
LEAST_LENGTH = 0.15  # of the picture's; a smaller place may be one fidgeting animal
MOST_AREA = 0.3  # of the region
CORE = 0.8  # of a body's contrast: the threshold among clutter
UNLIKE = 0.45  # clutter passes a test less than this share as often as the bodies elsewhere do
LEAST_COVER = 0.005  # of a place, on average; less is too little to judge by
LEAST_BODIES, NEARLY_ALWAYS = 1.2, 0.1  # the area that clutter covers, in all but this share of the pictures
SHORTEST = 4.0  # body lengths that it spans
LONGEST = 2.5  # body lengths; a longer blob is no pair of bodies


def restless_places(stack: Picture, roi: Picture) -> Picture:
    """Return a mask of the large places that change between most of the pictures."""
    step = max(1.0, max(roi.shape) / SIDE)
    shape = tuple(max(1, round(size / step)) for size in roi.shape)
    busy, radius = np.zeros(shape, np.uint8), round(NEAR * max(shape))
    for before, after in pairwise(resized(picture, shape) for picture in stack):
        busy += grown(moving_cells(before, after, np.zeros_like(before)) > 0, radius)
    busy &= resized(roi, shape)
    _, labels, sizes, _ = cv2.connectedComponentsWithStats((busy > SOMETIMES * len(stack)).view(np.uint8))
    chosen = np.bincount(labels[busy > OFTEN * len(stack)], minlength=len(sizes)) > 0
    chosen &= sizes[:, 2:4].max(axis=1) > LEAST_LENGTH * max(shape)
    chosen &= sizes[:, 4] * step**2 < MOST_AREA * np.count_nonzero(roi)
    return chosen.take(np.asarray(labels, np.int32)) * np.uint8(255)


def sort_clutter(
    evened: Picture, restless: Picture, elsewhere: Picture, body: Body
) -> tuple[Picture, Picture]:
    """Return masks of the clutter that is fainter than a body, and of that which is only thinner.

    The `evened` pictures show how far each cell stands out.
    """
    tallies, brush = np.zeros((4, *restless.shape), np.uint8), disc(0.35 * body.width)
    limit = Limit(np.full_like(restless, EVEN_THRESHOLD), False, EVEN_THRESHOLD)
    for picture in evened[::2]:
        passed, blobs = (picture > EVEN_THRESHOLD).view(np.uint8), blobs_in(picture, limit, 0)
        solid = cv2.morphologyEx(passed, cv2.MORPH_OPEN, brush)
        shapely = solid.copy()
        shapely.put(blobs.flat[(blobs.length > LONGEST * body.length).repeat(blobs.sizes)], 0)
        tallies += np.array([passed, picture > CORE * body.peak * EVEN_THRESHOLD, solid, shapely], np.uint8)
    radius = round(NEAR * max(restless.shape))
    usual = tallies[:, elsewhere > 0].sum(axis=1)
    seen, *passes = (cv2.blur(each * np.float32(1), (2 * radius + 1,) * 2) for each in tallies)
    fainter, thinner, misshapen = (
        each * usual[0] < UNLIKE * share * seen - 1e-3 for each, share in zip(passes, usual[1:], strict=True)
    )
    busy = (restless > 0) & (seen > LEAST_COVER * len(evened[::2]))
    # One animal that keeps to a dark rim looks faint and thin too, but it is only one.
    odd = grown(busy & (thinner | fainter & misshapen), radius)
    count, numbered, sizes, _ = cv2.connectedComponentsWithStats(odd)
    labels, long = np.asarray(numbered, np.int32), sizes[:, 2:4].max(axis=1) > SHORTEST * body.length
    areas = [np.bincount(labels[each > EVEN_THRESHOLD], minlength=count) for each in evened[::2]]
    busy &= (long & (np.quantile(areas, NEARLY_ALWAYS, axis=0) > LEAST_BODIES * body.area))[labels]
    faint = grown(busy & fainter & misshapen, radius) * restless
    return faint, (busy & thinner) * restless & ~faint
