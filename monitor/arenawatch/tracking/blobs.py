"""Connected patches of foreground, and their moments.

A point is the complex number x + iy, which halves the NumPy calls that a frame needs. A shape is two
moments about its centre: `spread`, the mean of |z|², and `stretch`, the mean of z², whose size is the
elongation and whose angle is twice the heading.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, starmap

import numpy as np

from arenawatch.arrays import Floats, Ints, Picture
from arenawatch.observations import Frame
from arenawatch.tracking.foreground import Foreground, greys
from arenawatch.tracking.runs import Runs, ranges

CELL_SPREAD = 1 / 6  # of one square cell; it keeps a line of cells from having no width
FULL_WEIGHT = 0.5  # thresholds past the threshold; a ramp up to here gives centres finer than a cell


@dataclass(slots=True)
class Blobs:
    """Blob `i` has the label `i + 1` and owns the `sizes[i]` cells from `starts[i]` on."""

    view: Frame
    threshold: float
    bounds: Ints  # rising indices into the picture at which the label changes
    labels: Ints  # before each of them, and after the last
    cells: np.ndarray
    weights: Floats
    excess: Picture  # of each cell, in grey levels past the threshold
    starts: Ints
    sizes: Ints
    shade: Floats  # the grey level of the part that stands out most
    area: Floats
    centre: np.ndarray
    spread: Floats
    stretch: np.ndarray

    def __len__(self) -> int:
        return len(self.area)

    def at(self, points: np.ndarray) -> Ints:
        """Return the label under each point, or 0."""
        return self.labels[self.bounds.searchsorted(self._nearest(points), "right")]

    def grey_at(self, points: np.ndarray) -> Floats:
        view = self.view
        return np.asarray(greys(view.black, view.white)[view.luma.take(self._nearest(points))], np.float64)

    def _nearest(self, points: np.ndarray) -> Ints:
        xy = (points.view(np.float64) + 0.5).astype(np.int64)
        return np.ravel_multi_index((xy[1::2], xy[::2]), self.view.luma.shape, "clip")

    def rows(self, blob: int) -> slice:
        start = self.starts[blob]
        return slice(start, start + self.sizes[blob])

    @property
    def flat(self) -> Ints:
        """The cells, as indices into the picture."""
        return self._nearest(self.cells)

    @property
    def length(self) -> Floats:
        """The long axis of the ellipse that has the same moments."""
        return np.asarray(np.sqrt(8 * (self.spread + np.abs(self.stretch))))

    @property
    def width(self) -> Floats:
        return np.asarray(np.sqrt(8 * (self.spread - np.abs(self.stretch))))

    @property
    def peak(self) -> Floats:
        return np.maximum.reduceat(self.excess, self.starts).astype(np.float64)


def find_blobs(found: Sequence[Foreground], gap: int) -> list[Blobs]:
    """Return the blobs in each of some pictures of one size and range. Many cost little more than one.

    Parts are joined across twice `gap` cells.
    """
    if not found:
        return []
    view, dark = found[0].view, found[0].limit.dark
    rows, columns = view.shape
    counts, stride = np.array([len(each.flat) for each in found]), (rows + 1) * columns
    tops = np.arange(len(found) + 1) * stride
    keys = np.concatenate([each.flat for each in found]) + tops[:-1].repeat(counts)
    spaced = np.concatenate([[-2], keys + keys // columns, [-2]])  # so that a run ends with its row
    breaks = (spaced[1:] - spaced[:-1] != 1).nonzero()[0]
    runs = Runs(keys[breaks[:-1]], keys[breaks[1:] - 1], rows, columns)
    reach = runs.widened(gap) if gap else runs
    labels = reach.labels()
    owners = labels[reach.last.searchsorted(runs.first)] if gap else labels
    run_edges = reach.first.searchsorted(tops)
    blob_edges = np.concatenate([[0], np.maximum.accumulate(labels)])[run_edges]

    # NumPy sorts up to 16 bits by radix.
    order = owners.astype(np.min_scalar_type(blob_edges[-1])).argsort(kind="stable")
    lengths = breaks[1:] - breaks[:-1]
    sizes = np.bincount(owners, lengths, 1).astype(np.int64)
    starts, sizes, lengths = sizes.cumsum(), sizes[1:], lengths[order]
    cell_edges, starts, chosen = starts[blob_edges], starts[:-1], ranges(breaks[order], lengths)
    y, x = np.divmod(runs.first[order] % stride, columns)
    cells = np.empty(len(keys), np.complex128)
    cells.real, cells.imag = chosen + (x - breaks[order]).repeat(lengths), y.repeat(lengths)
    grey = greys(view.black, view.white).take(np.concatenate([each.luma for each in found]).take(chosen))
    edge = np.concatenate([each.edge for each in found]).take(chosen)
    excess = edge - grey if dark else grey - edge
    ramps = np.array([1 / (FULL_WEIGHT * each.limit.threshold) for each in found])
    weights = np.minimum(excess * ramps.repeat(counts), 1)
    shade = (np.minimum if dark else np.maximum).reduceat(grey, starts).astype(np.float64)
    area, centre, spread, stretch = moments(cells, weights, starts)

    # Each picture counts its indices, labels and cells from its own start.
    picture = reach.first // stride
    bounds, between = np.empty(2 * len(labels), np.int64), np.zeros(2 * len(labels) + 1, np.int64)
    bounds[::2], bounds[1::2] = reach.first - tops[picture], reach.last - (tops - 1)[picture]
    between[1::2] = labels - blob_edges[picture]
    starts -= cell_edges[:-1].repeat(blob_edges[1:] - blob_edges[:-1])
    spans = (starmap(slice, pairwise(edges.tolist())) for edges in (2 * run_edges, cell_edges, blob_edges))
    return [
        Blobs(
            *(each.view, each.limit.threshold, bounds[r], between[r.start : r.stop + 1]),
            *(cells[c], weights[c], excess[c]),
            *(starts[b], sizes[b], shade[b], area[b], centre[b], spread[b], stretch[b]),
        )
        for each, r, c, b in zip(found, *spans, strict=True)
    ]


def moments(
    cells: np.ndarray, weights: Floats, starts: Ints
) -> tuple[Floats, np.ndarray, Floats, np.ndarray]:
    """Return the area, centre, spread and stretch of each run of cells."""
    weighted = cells * weights
    area = np.add.reduceat(weights, starts)
    centre = np.add.reduceat(weighted, starts) / area
    spread = (np.add.reduceat(weighted * cells.conj(), starts) / area - centre * centre.conj()).real
    stretch = np.add.reduceat(weighted * cells, starts) / area - centre * centre
    return area, centre, spread + CELL_SPREAD, stretch
