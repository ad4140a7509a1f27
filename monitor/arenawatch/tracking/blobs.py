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
from arenawatch.tracking.pictures import grown
from arenawatch.tracking.runs import label_runs

CELL_SPREAD = 1 / 6  # of one square cell; it keeps a line of cells from having no width
FULL_WEIGHT = 0.5  # thresholds past the threshold; a ramp up to here gives centres finer than a cell


@dataclass(slots=True)
class Foreground:
    """The cells of a picture that are past their limit, which lies about `threshold` from the background."""

    picture: Picture
    dark: bool  # whether they are darker than the background
    threshold: float
    size: int
    flat: Ints  # these cells and the ones that join them across gaps, as rising indices into the picture
    grey: Picture
    limit: Picture


@dataclass(slots=True)
class Blobs:
    """Blob `i` has the label `i + 1` and owns the `sizes[i]` cells from `starts[i]` on."""

    foreground: Foreground
    bounds: Ints  # rising indices into the picture at which the label changes
    labels: Ints  # before each of them, and after the last
    flat: Ints  # the cells, as indices into the picture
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
        return self.foreground.picture.take(self._nearest(points)).astype(np.float64)

    def _nearest(self, points: np.ndarray) -> Ints:
        xy = (points.view(np.float64) + 0.5).astype(np.int64)
        return np.ravel_multi_index((xy[1::2], xy[::2]), self.foreground.picture.shape, "clip")

    def rows(self, blob: int) -> slice:
        start = self.starts[blob]
        return slice(start, start + self.sizes[blob])

    @property
    def threshold(self) -> float:
        return self.foreground.threshold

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


def find_foreground(picture: Picture, limit: Picture, dark: bool, threshold: float, gap: int) -> Foreground:
    mask = picture < limit if dark else picture > limit
    flat = (grown(mask, gap).view(np.bool_) if gap else mask).ravel().nonzero()[0]
    size = int(np.count_nonzero(mask)) if gap else len(flat)
    return Foreground(picture, dark, threshold, size, flat, picture.take(flat), limit.take(flat))


def find_blobs(found: Sequence[Foreground]) -> list[Blobs]:
    """Return the blobs of each of some pictures of one size. Many cost little more than one."""
    if not found:
        return []
    (rows, columns), dark = found[0].picture.shape, found[0].dark
    flat, grey, limit = (
        np.concatenate([getattr(each, name) for each in found]) for name in ("flat", "grey", "limit")
    )
    counts = np.array([len(each.flat) for each in found])
    y = flat // columns
    x = flat - y * columns
    # The pictures lie below each other, with an empty row between them.
    tops = np.arange(len(found)) * ((rows + 1) * columns)
    run_starts, run_labels = label_runs(flat + tops.repeat(counts), x, columns)
    lengths = np.diff(run_starts, append=len(flat))
    run_edges = run_starts.searchsorted(np.concatenate([[0], counts.cumsum()]))
    blob_edges = np.concatenate([[0], np.maximum.accumulate(run_labels)])[run_edges]
    bounds, labels = flat[run_starts].repeat(2), np.zeros(2 * len(lengths) + 1, np.int64)
    bounds[1::2] += lengths
    labels[1::2] = run_labels - blob_edges[:-1].repeat(run_edges[1:] - run_edges[:-1])

    # The cells that only bridge a gap get the owner 0. NumPy sorts up to 16 bits by radix.
    owners = run_labels.astype(np.min_scalar_type(blob_edges[-1])).repeat(lengths)
    owners *= grey < limit if dark else grey > limit
    sizes = np.bincount(owners, minlength=1)
    order, sizes = owners.argsort(kind="stable")[sizes[0] :], sizes[1:]
    starts = np.concatenate([[0], sizes.cumsum()])
    cell_edges, starts = starts[blob_edges], starts[:-1]
    flat, grey, limit, cells = flat[order], grey[order], limit[order], np.empty(len(order), np.complex128)
    cells.real, cells.imag = x[order], y[order]
    excess = limit - grey if dark else grey - limit
    gains = np.array([1 / (FULL_WEIGHT * each.threshold) for each in found])
    weights = np.minimum(excess * gains.repeat(cell_edges[1:] - cell_edges[:-1]), 1)
    shade = (np.minimum if dark else np.maximum).reduceat(grey, starts).astype(np.float64)
    area, centre, spread, stretch = moments(cells, weights, starts)
    starts -= cell_edges[:-1].repeat(blob_edges[1:] - blob_edges[:-1])

    spans = (starmap(slice, pairwise(edges.tolist())) for edges in (2 * run_edges, cell_edges, blob_edges))
    return [
        Blobs(
            *(each, bounds[r], labels[r.start : r.stop + 1], flat[c], cells[c], weights[c], excess[c]),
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
