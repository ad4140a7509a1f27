"""Scenes in which no one shade or threshold holds: a sunlit patch, gravel, bodies of dark and bright parts.

Each cell is judged by how far it is from its own background, either way, against what objects and noise
amount to in that part of the picture and on a floor of that grey.
"""

from dataclasses import replace

import cv2
import numpy as np

from arenawatch.core.arrays import Picture
from arenawatch.vision.health.motion import difference
from arenawatch.vision.learning.sampling import (
    OUTLINE,
    SLEEPER_CORE,
    SceneEstimate,
    Stack,
    blobs_in,
    close_by,
    lookalikes,
    noise_of,
)
from arenawatch.vision.scene.levels import MIN_THRESHOLD, NOISE_MARGIN, quantile, ranked
from arenawatch.vision.scene.model import Body
from arenawatch.vision.scene.pictures import NEXT_CELLS, grown, relief
from arenawatch.vision.segmentation.foreground import EVEN_THRESHOLD, Limit, evened

PLACES, GREYS = 12, 16  # steps along each side of the picture, and from black to white
SPREAD = 1.0  # steps over which a cell learns from its neighbours
PRIOR = 0.002  # the weight of the whole picture's mean, which holds where nothing was seen
GHOST = 1.5  # a patch with this many times the edges in the background is an object that rested there


def estimate_patchwork(stack: Picture, roi: Picture, length: float | None) -> SceneEstimate | None:
    """Return None if nothing moves."""
    median = ranked(stack, 0.5)
    differences = np.stack([difference(picture, median) for picture in stack])
    noise = _local_mean(ranked(differences, 0.5) / 0.675, roi > 0, median)
    floors = np.maximum(NOISE_MARGIN * noise, 2 * MIN_THRESHOLD)
    strongest = grown(differences.max(axis=0), 1)
    changed = (strongest > 1.5 * floors) & (roi > 0)
    if not changed.any():
        return None
    contrasts = _local_mean(strongest, changed * (strongest / floors), median)
    thresholds = np.maximum(OUTLINE * contrasts, floors).clip(1, 255).astype(np.uint8)
    background = _without_ghosts(stack, median, thresholds | ~roi)
    scales = np.float32(EVEN_THRESHOLD) / thresholds
    blank, level = np.zeros_like(median), quantile(median[changed], 0.5)

    def against(empty: Picture) -> Stack:
        pictures = np.stack([evened(difference(picture, empty), scales) for picture in stack])
        return Stack(pictures, blank, blank, blank, roi, False, level, 0)

    even = against(background)
    gap = even.gap(EVEN_THRESHOLD)
    if body := even.body(EVEN_THRESHOLD, gap, length):
        core = even.body(SLEEPER_CORE * body.peak * EVEN_THRESHOLD, gap, None)
        background = _without_sleepers(background, scales * (roi > 0), core or body)
        even = against(background)
    if not (body := even.body(EVEN_THRESHOLD, gap, length)):
        return None
    return replace(
        even.result(body, noise_of(stack, median, roi)),
        stack=stack,
        background=background,
        doubtful=grown(background != median, round(body.length)) * np.uint8(255),
        body=replace(body, threshold=quantile(thresholds[changed], 0.5)),
        thresholds=thresholds,
    )


def _local_mean(values: np.ndarray, weights: np.ndarray, floor: Picture) -> np.ndarray:
    """Return for each cell the weighted mean over those nearby that have a floor of much the same grey."""
    y, x = (np.arange(size) * PLACES // size for size in floor.shape)
    bins = (y[:, None] * PLACES + x) * GREYS + floor // (256 // GREYS)
    places, greys = (
        np.exp(-0.5 * (np.subtract.outer(np.arange(steps), np.arange(steps)) / SPREAD) ** 2)
        for steps in (PLACES, GREYS)
    )
    total, weight = (
        np.einsum(
            "ay,bx,cg,yxg->abc",
            *(places, places, greys),
            np.bincount(bins.ravel(), each.ravel(), PLACES**2 * GREYS).reshape(PLACES, PLACES, GREYS),
            optimize=True,
        )
        for each in (values * weights, weights * 1.0)
    )
    prior = PRIOR * weight.max()
    return np.asarray(((total + prior * total.sum() / weight.sum()) / (weight + prior)).take(bins))


def _without_sleepers(background: Picture, scales: np.ndarray, body: Body) -> Picture:
    """Paint over the spots of either shade that look just like a body."""
    mask, limit = (
        np.zeros_like(background),
        Limit(np.full_like(background, min(body.threshold, 255)), False, body.threshold),
    )
    for picture in (background, ~background):
        spots = blobs_in(evened(picture - close_by(picture, body), scales), limit, body.gap)
        mask.put(spots.flat[lookalikes(spots, body).repeat(spots.sizes)], 1)
    return np.asarray(cv2.inpaint(background, grown(mask, 2), 2, cv2.INPAINT_TELEA), np.uint8)


def _without_ghosts(stack: Picture, median: Picture, thresholds: Picture) -> Picture:
    """Where a picture differs from the background and has the plainer outline, it shows the floor."""
    background, limit = median.copy(), Limit(thresholds, False, EVEN_THRESHOLD)
    for picture in stack:
        patches = blobs_in(difference(picture, background), limit, 0)
        if not len(patches):
            continue
        mask, flat = np.zeros_like(median), patches.flat
        mask.put(flat, 1)
        outline = cv2.erode(mask, NEXT_CELLS).take(flat) == 0
        edges = np.array([relief(picture).take(flat), relief(background).take(flat)], np.float64)
        own, other = np.add.reduceat(edges * outline, patches.starts, axis=1)
        mask.put(flat, (other > GHOST * own).repeat(patches.sizes))
        np.copyto(background, picture, where=grown(mask, 1) > 0)
    return background
