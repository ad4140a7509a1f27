"""Connected patches of foreground, and their moments.

A point is the complex number x + iy, which halves the NumPy calls that a frame needs. A shape is two
moments about its centre: `spread`, the mean of |z|², and `stretch`, the mean of z², whose size is the
elongation and whose angle is twice the heading.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from arenawatch.arrays import Floats, Ints, Picture
from arenawatch.tracking.pictures import grown

CELL_SPREAD = 1 / 6  # of one square cell; it keeps a line of cells from having no width
FULL_WEIGHT = 0.5  # thresholds past the threshold; a ramp up to here gives centres finer than a cell


@dataclass(slots=True)
class Blobs:
    """Blob `i` has the label `i + 1` and owns the `sizes[i]` cells from `starts[i]` on."""

    picture: Picture
    dark: bool  # whether they are darker than the background
    threshold: float
    labels: np.ndarray
    lines: Ints  # the row of `labels` for each row of the picture
    flat: Ints  # the cells, as indices into the picture
    cells: np.ndarray
    weights: Floats
    excess: Picture  # of each cell, in grey levels past the threshold
    starts: Ints
    sizes: Ints
    area: Floats
    centre: np.ndarray
    spread: Floats
    stretch: np.ndarray

    def __len__(self) -> int:
        return len(self.area)

    def at(self, points: np.ndarray) -> Ints:
        """Return the label under each point, or 0."""
        y, x = self._nearest(points)
        return np.asarray(self.labels[self.lines[y], x], np.int64)

    def grey_at(self, points: np.ndarray) -> Floats:
        return np.asarray(self.picture[self._nearest(points)], np.float64)

    def _nearest(self, points: np.ndarray) -> tuple[Ints, Ints]:
        rows, columns = self.picture.shape
        xy = np.maximum(points.view(np.float64) + 0.5, 0).astype(np.int64)
        return np.minimum(xy[1::2], rows - 1), np.minimum(xy[::2], columns - 1)

    def rows(self, blob: int) -> slice:
        start = self.starts[blob]
        return slice(start, start + self.sizes[blob])

    @property
    def length(self) -> Floats:
        """The long axis of the ellipse that has the same moments."""
        return np.asarray(np.sqrt(8 * (self.spread + np.abs(self.stretch))))

    @property
    def width(self) -> Floats:
        return np.asarray(np.sqrt(8 * (self.spread - np.abs(self.stretch))))

    @property
    def shade(self) -> Floats:
        """The grey level of the part that stands out most."""
        extreme = np.minimum if self.dark else np.maximum
        return extreme.reduceat(self.picture.take(self.flat), self.starts).astype(np.float64)

    @property
    def peak(self) -> Floats:
        return np.maximum.reduceat(self.excess, self.starts).astype(np.float64)


def find_blobs(picture: Picture, limit: Picture, dark: bool, threshold: float, gap: int) -> Blobs:
    """Label the cells that are past their `limit`, which lies about `threshold` from the background."""
    mask = picture < limit if dark else picture > limit
    flat = mask.ravel().nonzero()[0]
    y, x = np.divmod(flat, picture.shape[1])
    # Labelling costs the same for every cell, so runs of empty rows are cut out first.
    kept = (
        np.convolve(np.bincount(y, minlength=len(mask)), np.ones(2 * gap + 3, np.int64))[gap + 1 : -gap - 1]
        > 0
    )
    kept[0] = True
    lines, packed = kept.cumsum() - 1, mask[kept].view(np.uint8)
    kind = cv2.CV_16U if len(flat) < 2**14 else cv2.CV_32S  # NumPy sorts 16 bits by radix
    count, labels = cv2.connectedComponents(grown(packed, gap) if gap else packed, ltype=kind)
    owners = labels[lines[y], x]
    order, sizes = owners.argsort(kind="stable"), np.bincount(owners, minlength=count)[1:]
    starts, flat, cells = sizes.cumsum() - sizes, flat[order], np.empty(len(flat), np.complex128)
    cells.real, cells.imag = x[order], y[order]
    grey, edge = picture.take(flat), limit.take(flat)
    excess = edge - grey if dark else grey - edge
    weights = np.minimum(excess * (1 / (FULL_WEIGHT * threshold)), 1)
    return Blobs(
        *(picture, dark, threshold, labels, lines, flat, cells, weights, excess, starts, sizes),
        *moments(cells, weights, starts),
    )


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
