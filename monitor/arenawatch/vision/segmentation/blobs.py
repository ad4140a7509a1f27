"""Connected patches of foreground, and their moments.

Points are complex numbers because that halves the NumPy calls that a frame needs. A shape is two
moments about its centre: `spread`, the mean of |z|², and `stretch`, the mean of z², whose size is the
elongation and whose angle is twice the heading.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, starmap

import numpy as np

from arenawatch.core.arrays import Floats, Ints, Picture
from arenawatch.vision.segmentation.foreground import Foreground, greys
from arenawatch.vision.segmentation.runs import Runs, ranges

CELL_SPREAD = 1 / 6  # of one square cell; it keeps a line of cells from having no width
FULL_WEIGHT = 0.5  # thresholds past the threshold; a ramp up to here gives centres finer than a cell


@dataclass(slots=True)
class Blobs:
    """Blob `i` has the label `i + 1` and owns the `sizes[i]` cells from `starts[i]` on."""

    shape: tuple[int, ...]  # of the picture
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

    def _nearest(self, points: np.ndarray) -> Ints:
        xy = (points.view(np.float64) + 0.5).astype(np.int64)
        return np.ravel_multi_index((xy[1::2], xy[::2]), self.shape, "clip")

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

    Parts are joined across twice `gap` cells. The pictures are stacked as `Runs` describes, measured as one,
    and parted again at the `edges`: where each one's runs, blobs and cells start, and the last one's end.
    """
    if not found:
        return []
    rows, columns = found[0].view.shape
    counts = np.array([len(each.flat) for each in found])
    tops = np.arange(len(found) + 1) * ((rows + 1) * columns)
    stacked = np.concatenate([each.flat for each in found]) + tops[:-1].repeat(counts)
    runs, breaks = Runs.of(stacked, rows, columns)

    reach = runs.widened(gap) if gap else runs
    labels = reach.labels()
    run_edges = reach.first.searchsorted(tops)
    blob_edges = np.concatenate([[0], np.maximum.accumulate(labels)])[run_edges]
    bounds, between = _label_steps(reach, labels, tops, blob_edges)

    owners = labels[reach.last.searchsorted(runs.first)] if gap else labels
    order, cells, sizes = _cells_by_blob(runs, breaks, owners, blob_edges[-1])
    ends = sizes.cumsum()
    starts, sizes, cell_edges = ends[:-1], sizes[1:], ends[blob_edges]
    excess, weights, shade = _contrasts(found, counts, order, starts)
    area, centre, spread, stretch = _moments(cells, weights, starts)

    starts -= cell_edges[:-1].repeat(blob_edges[1:] - blob_edges[:-1])
    spans = (starmap(slice, pairwise(edges.tolist())) for edges in (2 * run_edges, cell_edges, blob_edges))
    return [
        Blobs(
            *(each.view.shape, each.limit.threshold, bounds[r], between[r.start : r.stop + 1]),
            *(cells[c], weights[c], excess[c]),
            *(starts[b], sizes[b], shade[b], area[b], centre[b], spread[b], stretch[b]),
        )
        for each, r, c, b in zip(found, *spans, strict=True)
    ]


def _label_steps(runs: Runs, labels: Ints, tops: Ints, blob_edges: Ints) -> tuple[Ints, Ints]:
    """Return the `bounds` and `labels` of `Blobs`, two to a run. Each picture counts from its own start."""
    picture = runs.first // runs.stride
    bounds, between = np.empty(2 * len(labels), np.int64), np.zeros(2 * len(labels) + 1, np.int64)
    bounds[::2], bounds[1::2] = runs.first - tops[picture], runs.last - (tops - 1)[picture]
    between[1::2] = labels - blob_edges[picture]
    return bounds, between


def _cells_by_blob(runs: Runs, breaks: Ints, labels: Ints, count: int) -> tuple[Ints, np.ndarray, Ints]:
    """Return the order that groups the cells by label, their points in it, and each label's size from 0."""
    by_label = labels.astype(np.min_scalar_type(count)).argsort(kind="stable")  # a radix sort up to 16 bits
    lengths = breaks[1:] - breaks[:-1]
    sizes = np.bincount(labels, lengths, 1).astype(np.int64)
    starts, lengths = breaks[by_label], lengths[by_label]
    order = ranges(starts, lengths)
    y, x = np.divmod(runs.first[by_label] % runs.stride, runs.columns)
    cells = np.empty(len(order), np.complex128)
    cells.real, cells.imag = order + (x - starts).repeat(lengths), y.repeat(lengths)
    return order, cells, sizes


def _contrasts(
    found: Sequence[Foreground], counts: Ints, order: Ints, starts: Ints
) -> tuple[Picture, Floats, Floats]:
    """Return the excess and the weight of each cell, taken in this `order`, and the shade of each blob."""
    view, dark = found[0].view, found[0].limit.dark
    grey = greys(view.black, view.white).take(np.concatenate([each.luma for each in found]).take(order))
    edge = np.concatenate([each.edge for each in found]).take(order)
    excess = edge - grey if dark else grey - edge
    ramps = np.array([1 / (FULL_WEIGHT * each.limit.threshold) for each in found])
    weights = np.minimum(excess * ramps.repeat(counts), 1)
    return excess, weights, (np.minimum if dark else np.maximum).reduceat(grey, starts).astype(np.float64)


def _moments(
    cells: np.ndarray, weights: Floats, starts: Ints
) -> tuple[Floats, np.ndarray, Floats, np.ndarray]:
    """Return the area, centre, spread and stretch of each blob."""
    weighted = cells * weights
    area = np.add.reduceat(weights, starts)
    centre = np.add.reduceat(weighted, starts) / area
    spread = (np.add.reduceat(weighted * cells.conj(), starts) / area - centre * centre.conj()).real
    stretch = np.add.reduceat(weighted * cells, starts) / area - centre * centre
    return area, centre, spread + CELL_SPREAD, stretch
