"""Finding each body in a blob that holds several."""

import numpy as np

from arenawatch.core.arrays import Floats, Ints
from arenawatch.vision.scene.model import Body
from arenawatch.vision.segmentation.blobs import Blobs
from arenawatch.vision.segmentation.runs import ranges

OUTLINE = 4.0  # the squared Mahalanobis distance of a filled ellipse's edge
SOFTNESS = 1.0  # of that edge, in the same measure; bodies are not quite ellipses
MAX_PAIRS = 200_000  # of a cell and a body; above it cells are skipped, which bounds a huddle's cost
MAX_ROUNDS, SETTLED = 8, 0.014  # fitting stops once no centre moves by this share of its body's width


def fit_bodies(
    blobs: Blobs, owner: Ints, centre: np.ndarray, spread: Floats, stretch: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Move and turn ellipses of fixed shape until they cover their blobs; return centres and stretches.

    Each cell counts for a body by the chance that the body covers it, given that one does. Unlike a
    partition, that lets bodies overlap, so two that cross pass through each other and do not bounce.
    """
    sizes = blobs.sizes[owner]
    skip = 1 + int(sizes.sum()) // MAX_PAIRS
    sizes = (sizes + (skip - 1)) // skip
    starts, rows = sizes.cumsum() - sizes, ranges(blobs.starts[owner], sizes, skip)
    cells, weights = blobs.cells[rows], blobs.weights[rows]
    # A cell's chances are added up at its place among those of one body of its blob, no matter which.
    places = np.empty(len(blobs), np.int64)
    places[owner] = starts
    shared = ranges(places[owner], sizes)
    elongation = np.abs(stretch)
    scale = 2 / SOFTNESS / (spread * spread - elongation * elongation)
    round_part = (spread * scale).repeat(sizes)
    settled = SETTLED * np.sqrt(8 * (spread - elongation))
    for _ in range(MAX_ROUNDS):
        offset = cells - centre.repeat(sizes)
        square = offset * offset
        distance = round_part * np.abs(square) - (square * (stretch.conj() * scale).repeat(sizes)).real
        # The tail is heavy, so that a cell far from every body still draws the nearest.
        odds = np.square(np.square(OUTLINE / SOFTNESS / (distance + 0.5)))
        uncovered = np.expm1(-np.bincount(shared, np.log1p(odds)))[shared]
        share = weights * odds / ((-1 - odds) * uncovered)
        area = np.add.reduceat(share, starts)
        shift = np.add.reduceat(share * offset, starts) / area
        heading = np.add.reduceat(share * square, starts) / area - shift * shift + 1e-9
        centre, stretch = centre + shift, heading * (elongation / np.abs(heading))
        if not np.count_nonzero(np.abs(shift) > settled):
            break
    return centre, stretch


def place_bodies(
    blobs: Blobs, owner: Ints, counts: Ints, body: Body
) -> tuple[np.ndarray, Floats, np.ndarray]:
    """Fit `counts` typical bodies to each blob, with no earlier frame; return centres, spreads, stretches."""
    centre = np.concatenate([_seeds(blobs, blob, count) for blob, count in zip(owner, counts, strict=True)])
    spread = np.full(len(centre), (body.length**2 + body.width**2) / 16)
    # Nearly round bodies find their places and headings, and then take their true shape.
    centre, heading = fit_bodies(blobs, owner.repeat(counts), centre, spread / 2, spread * (1e-3 + 0j))
    stretch = heading / np.abs(heading) * (body.length**2 - body.width**2) / 16
    centre, stretch = fit_bodies(blobs, owner.repeat(counts), centre, spread, stretch)
    return centre, spread, stretch


def _seeds(blobs: Blobs, blob: int, count: int) -> np.ndarray:
    """Return cells of the blob that are each far from the others."""
    cells = blobs.cells[blobs.rows(blob)]
    distance = np.abs(cells - blobs.centre[blob])
    seeds = np.empty(count, np.complex128)
    for i in range(count):
        seeds[i] = cells[distance.argmax()]
        distance = np.minimum(distance if i else np.inf, np.abs(cells - seeds[i]))
    return seeds
