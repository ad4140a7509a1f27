"""Straightening a grid that is turned or seen at a slant.

Its columns meet in one far point, and so do its rows. Seen from that point, walls and the gaps between
the animals line up, so each point is searched for as the one that gives the sharpest profile.
"""

from collections.abc import Callable

import cv2
import numpy as np

from arenawatch.core.arrays import Floats, Ints
from arenawatch.vision.arenas.evidence import Evidence, projected

# Lengths here are in halves of the picture's longer side, from its centre.
MOST_TURN, TURN_STEP = 0.28, 0.02  # slopes, to 16 degrees; at 18 the wells of a plate line up anew
MOST_SLANT, SLANT_STEP = 0.2, 0.04  # the share by which a width changes along one unit of length
PEAKS = 3
REFINEMENTS = 4  # each halves the steps
COARSE_BINS, FINE_BINS = 100, 250  # in one unit
COARSE_POINTS, FINE_POINTS = 5000, 25_000
AROUND = 0.25  # of the sightings' extent: edges further out are more likely the bench's than the grid's

Sharpness = Callable[[Floats, bool], Floats]  # of each (turn, slant), judged coarsely or finely


def straightened(evidence: Evidence, by_walls: bool) -> tuple[Evidence, Floats]:
    """Return the evidence with its grid upright, and the homography back to the picture."""
    size = np.array(evidence.still.shape[::-1])
    unit = size.max() / 2
    centred = np.array([[1, 0, -size[0] / 2], [0, 1, -size[1] / 2], [0, 0, unit]])
    cues = _walls(evidence, centred) if by_walls else _gaps(projected(evidence.places, centred))
    (turn_x, slant_x), (turn_y, slant_y) = map(_sharpest, cues)
    # These are the two far points; the homography sends them to the ends of the axes.
    homography = np.linalg.inv([[1, turn_x, 0], [turn_y, 1, 0], [-slant_y, -slant_x, 1]]) @ centred
    corners = projected(np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * size, homography) * unit
    low, high = np.maximum(corners.min(axis=0), -1.5 * unit), np.minimum(corners.max(axis=0), 1.5 * unit)
    homography = np.array([[unit, 0, -low[0]], [0, unit, -low[1]], [0, 0, 1]]) @ homography
    width, height = np.ceil(high - low).astype(int).tolist()
    return evidence.warped(homography, (width, height)), np.linalg.inv(homography)


def _sharpest(sharpness: Sharpness) -> Floats:
    """Refine the best few peaks of a coarse search, and the guess that the grid is straight already."""
    steps = np.array([TURN_STEP, SLANT_STEP])
    reach = np.rint([MOST_TURN, MOST_SLANT] / steps).astype(int)
    trials = _around(reach) * steps
    coarse = sharpness(trials, False).reshape(2 * reach + 1)
    peaks = np.where(coarse == cv2.dilate(coarse, np.ones((3, 3), np.uint8)), coarse, -np.inf)
    starts = [np.zeros(2), *trials[np.argsort(-peaks, axis=None)[:PEAKS]]]
    for refinement in range(REFINEMENTS):
        steps = steps / 2
        nearby = _around(np.array([1, 1] if refinement else [2, 2])) * steps
        trials = np.concatenate([start + nearby for start in starts])
        starts = [trials[sharpness(trials, True).argmax()]]
    return starts[0]


def _around(reach: Ints) -> Ints:
    return np.asarray(np.indices((2 * reach + 1).tolist()).reshape(2, -1).T - reach)


def _profiles(points: Floats, weights: Floats | None, trials: Floats, bins: float) -> Floats:
    """Add up the points along the lines of each trial. Each point is shared between two bins."""
    x, y = points.T.astype(np.float32)
    weights, length, profiles = np.ones(len(x)) if weights is None else weights, int(4 * bins) + 2, []
    for turn, slant in trials.tolist():
        place = ((x - turn * y) / (1 + slant * y) + 2) * bins
        before = place.astype(np.int64)
        after = np.bincount(before, weights * (place - before), length)
        profiles.append(np.bincount(before, weights, length) - after + np.roll(after, 1))
    return np.array(profiles)


def _walls(evidence: Evidence, centred: Floats) -> list[Sharpness]:
    low, high = np.quantile(evidence.places, [0.01, 0.99], axis=0)
    margin = AROUND * (high - low).max()
    (left, top), (right, bottom) = np.maximum(low - margin, 0).astype(int), (high + margin).astype(int) + 2
    edges = evidence.edges[top:bottom:2, left:right:2]

    def cue(axis: int) -> Sharpness:
        slopes = edges[..., axis].ravel()
        strongest = np.argsort(-np.abs(slopes))[:FINE_POINTS]
        y, x = np.divmod(strongest, edges.shape[1])
        # Scattered within their pixels, or the picture's own rows and columns would line up best.
        scatter = np.random.default_rng(0).uniform(-1, 1, (len(x), 2))
        points = projected(2 * np.column_stack([x + left / 2, y + top / 2]) + scatter, centred)
        points, weights = points[:, [axis, 1 - axis]], slopes[strongest].astype(np.float64)

        def sharpness(trials: Floats, fine: bool) -> Floats:
            if fine:
                return np.asarray(np.square(_profiles(points, weights, trials, FINE_BINS)).sum(axis=1))
            # The two sides of a thin wall would cancel in a coarse bin, so signs are dropped.
            some = slice(None, None, 1 + len(points) // COARSE_POINTS)
            profiles = _profiles(points[some], np.square(weights[some]), trials, COARSE_BINS)
            return np.asarray(np.square(np.diff(profiles)).sum(axis=1))

        return sharpness

    return [cue(0), cue(1)]


def _gaps(sightings: Floats) -> list[Sharpness]:
    bins = np.clip(len(sightings) / 12, 15, COARSE_BINS)  # so that an empty bin is seldom chance

    def cue(points: Floats) -> Sharpness:
        return lambda trials, _fine: -np.sqrt(np.abs(_profiles(points, None, trials, bins))).sum(axis=1)

    return [cue(sightings), cue(sightings[:, ::-1])]
