"""Finding the walls that mirror the animals, so that what lies beyond them can be left out.

A body and its image lie at the same distance from the wall, at mirrored headings. Any two bodies suggest
such a wall. It is believed if other pairs suggest it too, and nothing unpaired is ever seen beyond it.
"""

from collections.abc import Sequence

import numpy as np

from arenawatch.core.arrays import Bools, Picture
from arenawatch.vision.scene.model import PART, Body
from arenawatch.vision.scene.pictures import resized
from arenawatch.vision.segmentation.blobs import Blobs

MOST_BODIES = 60  # in a picture; among more, chance pairs are everywhere
FURTHEST = 8.0  # body lengths between a body and its image
TURN = 0.45  # radians of doubled heading by which an image may be off
BEND = 0.04  # a wall is drawn back by this share of the distance along it, since its direction is not exact
ON_WALL = 0.2  # body lengths within which two pairs agree about a wall
# The cosine of the angle within which they agree: looser within this many body lengths, for a round dish.
PARALLEL, ALIGNED, CLOSE = 0.998, 0.95, 3.0
LEAST_PAIRS, LEAST_SPAN = 5, 1.5  # on one wall, and over how many body lengths: two that rest prove nothing
LEAST_DEPTH = 0.5  # body lengths by which their distances from it differ; sleepers in a plate are in rows
MOST_IMAGES = 0.65  # of all that is seen
PAIRED = 0.8  # of what is seen beyond a wall
CHART_SIDE = 480  # cells; the walls are drawn no finer


def reflections(found: Sequence[Blobs], body: Body, shape: tuple[int, ...]) -> Picture:
    """Return a mask of what lies beyond mirroring walls, given the blobs of many pictures."""
    mask, (centres, images, middles, normals) = np.zeros(shape, np.uint8), _pairs(found, body)
    walls = []
    for middle, normal in zip(middles, normals, strict=True):
        beyond = _beyond(centres, middle, normal, body.length / 2)
        if np.count_nonzero(beyond) > len(centres) / 2:
            continue
        # A chord of a round wall is square to the mean of the normals at its ends.
        chords = (middles - middle) * (normals + normal).conj() / 2
        least = np.where(np.abs(chords) < CLOSE * body.length, ALIGNED, PARALLEL)
        agreed = ((normals * normal.conj()).real > least) & (
            np.abs(chords.real) < ON_WALL * body.length + BEND * np.abs(chords.imag)
        )
        if np.count_nonzero(agreed) < LEAST_PAIRS or np.ptp(chords.imag[agreed]) < LEAST_SPAN * body.length:
            continue
        if np.ptp(np.abs(centres[images[agreed]] - middles[agreed])) < LEAST_DEPTH * body.length:
            continue
        normal = np.exp(1j * np.angle(normals[agreed].sum()))
        walls.append((middle, normal, beyond, images[agreed]))
    while walls:  # beyond one wall lie images of the next, in the corners; so the walls vouch for each other
        paired = np.zeros(len(centres), np.bool_)
        paired[np.concatenate([wall[3] for wall in walls])] = True
        sound = [wall for wall in walls if wall[2].any() and paired[wall[2]].mean() >= PAIRED]
        if len(sound) == len(walls):
            if np.any([wall[2] for wall in walls], axis=0).mean() > MOST_IMAGES:
                break
            step = max(1.0, max(shape) / CHART_SIDE)
            y, x = ((np.arange(round(size / step)) + 0.5) * step - 0.5 for size in shape)
            outside = np.any([_beyond(x + 1j * y[:, None], *wall[:2], 0) for wall in walls], axis=0)
            return (resized(outside * np.uint8(255), shape) > 127) * np.uint8(255)
        walls = sound
    return mask


def _beyond(points: np.ndarray, middle: complex, normal: complex, margin: float) -> Bools:
    seen = (points - middle) * normal.conjugate()
    return np.asarray(seen.real > margin + BEND * np.abs(seen.imag))


def _pairs(found: Sequence[Blobs], body: Body) -> list[np.ndarray]:
    """Return all bodies' centres, and for each pair its image's index among them, midpoint and direction."""
    parts, start = (
        [(np.empty(0, complex), np.empty(0, np.int64), np.empty(0, complex), np.empty(0, complex))],
        0,
    )
    for blobs in found:
        rows, columns = blobs.shape
        x, y = blobs.centre.real, blobs.centre.imag
        in_view = np.min([x, y, columns - 1 - x, rows - 1 - y], axis=0, initial=np.inf) > body.length / 2
        whole = (blobs.area >= PART * body.area) & in_view
        if np.count_nonzero(whole) > MOST_BODIES:
            continue
        centre, shape, peak = blobs.centre[whole], (blobs.stretch / blobs.spread)[whole], blobs.peak[whole]
        way = centre - centre[:, None]
        normal = np.exp(1j * np.angle(way))
        mirrored = np.abs(shape - shape[:, None].conj() * normal**4) < TURN * np.abs(shape).clip(0.5)
        near = (np.abs(way) > body.length) & (np.abs(way) < FURTHEST * body.length)
        real, image = (near & mirrored & (peak < 1.1 * peak[:, None])).nonzero()
        parts.append((centre, image + start, (centre[real] + centre[image]) / 2, normal[real, image]))
        start += len(centre)
    return [np.concatenate(column) for column in zip(*parts, strict=True)]
