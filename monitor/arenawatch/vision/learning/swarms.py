"""Telling when no single bodies can be followed, and setting a scene up to be watched by its motion alone."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from arenawatch.core.arrays import Picture
from arenawatch.observations import Frame
from arenawatch.vision.health.motion import difference
from arenawatch.vision.learning.sampling import SceneEstimate, noise_of
from arenawatch.vision.scene.levels import MIN_THRESHOLD, quantile, ranked
from arenawatch.vision.scene.model import PART, Body, SceneModel
from arenawatch.vision.scene.pictures import grown
from arenawatch.vision.segmentation.background import BackgroundSubtractor
from arenawatch.vision.segmentation.blobs import find_blobs
from arenawatch.vision.tracking.flow import LEAST_POINTS, POINTS, WINDOW, carried, sown

Pairs = Sequence[tuple[Frame, Frame]]  # of successive frames
STEP_CELLS = 0.3  # the least step of a point that moves
ALONG = 0.7  # of its step: how far a point may stray from its blob's own, as limbs and tails do
MATCHED = 0.75  # of a patch's change: less is left once true motion is allowed for, but not of noise
CHURN = 1.5  # times the change between two frames
ENOUGH = 30  # moving points to judge by
PLAIN_CHANGE = 3 * MIN_THRESHOLD  # grey levels


def carried_share(scene: SceneModel, pairs: Pairs) -> float:
    """The share of moving points that go where their blob goes. In a heap, each animal goes its own way."""
    background, rng, along = BackgroundSubtractor(scene), np.random.default_rng(0), []
    for pair in pairs:
        found = [background.refit(pair[0], 0j, None), background.foreground(pair[1])]
        first, second = find_blobs(found, scene.body.gap)
        if len(first) and len(second):
            start = rng.choice(first.cells, POINTS)
            end, sure = carried(pair[0].pixels, pair[1].pixels, start)
            labels, step = second.at(end), end - start
            own = second.centre[labels - 1] - first.centre[first.at(start) - 1]
            moving = sure & (labels > 0) & (np.abs(step) > STEP_CELLS)
            along += (np.abs(step - own) < ALONG * np.abs(step))[moving].tolist()
    return float(np.mean(along)) if len(along) >= ENOUGH else 1.0


def flow_speed(pairs: Pairs, roi: Picture, *, proven: bool) -> float | None:
    """Return the speed, in cells a second, of the fastest tenth of what moves, or None if nothing does.

    Unless it is `proven` that something moves, each point has to show that it does not follow noise.
    """
    rng, speeds, tried = np.random.default_rng(0), list[float](), 0
    for first, second in pairs:
        before, after = first.pixels, second.pixels
        start = sown(difference(before, after) & roi, PLAIN_CHANGE, rng)[:POINTS]
        end, sure = carried(before, after, start)
        tried += len(start)
        for here, there in zip(start[sure], end[sure], strict=True):
            patch, stayed, moved = (
                cv2.getRectSubPix(picture, WINDOW, (point.real, point.imag))
                for picture, point in ((before, here), (after, here), (after, there))
            )
            if proven or cv2.norm(patch, moved, cv2.NORM_L1) < MATCHED * cv2.norm(patch, stayed, cv2.NORM_L1):
                speeds.append(abs(there - here) / (second.time_s - first.time_s))
    return quantile(np.array(speeds), 0.9) if len(speeds) >= max(ENOUGH, tried / 5) else None


def churns(stack: Picture, pairs: Pairs) -> bool:
    """Whether most of the picture changes over time, and far more than from frame to frame as noise does."""
    slow = quantile(difference(stack[0], stack[-1]), 0.5)
    return bool(pairs) and slow > max(
        PLAIN_CHANGE, CHURN * quantile(difference(*(f.pixels for f in pairs[0])), 0.5)
    )


def estimate_swarm(stack: Picture, roi: Picture) -> SceneEstimate:
    """The "body" is the patch by which a point is followed."""
    median, side = ranked(stack, 0.5), float(min(*WINDOW, *roi.shape))
    level, noise = quantile(median[roi > 0], 0.5), noise_of(stack, median, roi)
    threshold = max(PLAIN_CHANGE, quantile(difference(stack[0], median)[roi > 0], 0.999) / 4)
    body = Body(True, threshold, 2, side**2, side, side, PART * side**2, 0, 0)
    covered = ranked(np.stack([difference(picture, median) for picture in stack[::2]]), 0.8) > PLAIN_CHANGE
    return SceneEstimate(stack, roi, median, grown(covered, 3) * np.uint8(255), level, noise, body, POINTS)


def by_motion(scene: SceneModel, speed: float) -> SceneModel:
    arenas = len(scene.layout.names)
    counts = (max(LEAST_POINTS, POINTS // max(arenas, 1)),) * arenas
    layout = replace(scene.layout, counts=counts)
    return replace(
        scene, motion_only=True, layout=layout, count=sum(counts) or POINTS, speed=speed, least_contrast=1
    )
