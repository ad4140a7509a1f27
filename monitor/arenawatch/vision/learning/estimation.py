"""Estimating a scene for one shade of object, without its clutter and its reflections."""

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from arenawatch.core.arrays import Picture
from arenawatch.vision.learning.clutter import CORE, sort_clutter
from arenawatch.vision.learning.reflections import reflections
from arenawatch.vision.learning.sampling import UNCOVERED, SceneEstimate, blobs_in
from arenawatch.vision.learning.sizes import count_bodies
from arenawatch.vision.scene.levels import BLACK, quantile, ranked
from arenawatch.vision.segmentation.foreground import EVEN_THRESHOLD, Limit, evened

FAINT_IMAGE = 0.6  # of the threshold: a reflection this faint passes it now and then


def estimate_without_scenery(
    estimate: Callable[[Picture], SceneEstimate | None], roi: Picture, restless: Picture
) -> SceneEstimate | None:
    """`estimate` takes the region to learn from. The result's own region is where objects count."""
    faint, elsewhere = np.zeros_like(roi), roi & ~restless
    found = estimate(elsewhere) if elsewhere.any() else None
    if restless.any():
        if found:
            bare = replace(found, background=_uncovered(found, restless))
            faint, thin = sort_clutter(_evened(bare), restless, elsewhere, found.body)
            roi = roi & ~thin
        if not np.array_equal(roi & ~faint, elsewhere):
            found = estimate(roi & ~faint)
    if found is None:
        return None
    limit = Limit(np.uint8(FAINT_IMAGE * EVEN_THRESHOLD) | ~found.roi, False, EVEN_THRESHOLD)
    mirrored = reflections(
        [blobs_in(each, limit, found.body.gap) for each in _evened(found)], found.body, roi.shape
    )
    if mirrored.any() and (found.roi & ~mirrored).any() and (within := estimate(found.roi & ~mirrored)):
        found, roi = within, roi & ~mirrored
    if not faint.any():
        return found
    clutter = np.where(faint, np.uint8(np.clip(100 * CORE * found.body.peak, 101, 255)), np.uint8(100))
    background, doubtful = _uncovered(found, faint), found.doubtful | faint
    found = replace(found, roi=roi, clutter=clutter, background=background, doubtful=doubtful)
    limit = Limit((clutter * (EVEN_THRESHOLD / 100)).astype(np.uint8) | ~roi, False, EVEN_THRESHOLD)
    counts = [count_bodies(blobs_in(each, limit, found.body.gap), found.body) for each in _evened(found)]
    return replace(found, count=max(1, round(quantile(np.array(counts), 0.5))))


def _uncovered(found: SceneEstimate, where: Picture) -> Picture:
    """Return the background, with the floor that shows now and then `where` leaves sway before it."""
    if found.thresholds is not None:
        return found.background
    floor = ranked(found.stack, UNCOVERED if found.body.dark else 1 - UNCOVERED)
    return np.where(where > 0, floor, found.background)


def _evened(found: SceneEstimate) -> Picture:
    """Return how far each cell of each picture stands out, on the scale of `EVEN_THRESHOLD`."""
    empty, body = found.background, found.body
    if found.thresholds is not None:
        thresholds, differences = (
            found.thresholds * np.float32(1),
            (cv2.absdiff(p, empty) for p in found.stack),
        )
    elif body.dark:
        thresholds = (empty + np.float32(BLACK)) * np.float32(body.threshold / (found.level + BLACK))
        differences = (cv2.subtract(empty, picture) for picture in found.stack)
    else:
        thresholds = np.full(empty.shape, body.threshold, np.float32)
        differences = (cv2.subtract(picture, empty) for picture in found.stack)
    scales = EVEN_THRESHOLD / thresholds
    return np.stack([evened(np.asarray(each, np.uint8), scales) for each in differences])
