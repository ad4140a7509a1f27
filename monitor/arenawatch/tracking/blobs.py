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
    flat: Ints  # the cells, as indices into the picture
    labels: np.ndarray  # (rows, columns)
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
        return self.labels.take(self._nearest(points)).astype(np.int64)

    def grey_at(self, points: np.ndarray) -> Floats:
        return self.picture.take(self._nearest(points)).astype(np.float64)

    def _nearest(self, points: np.ndarray) -> Ints:
        xy = (points + (0.5 + 0.5j)).view(np.float64).astype(np.intp)
        return np.ravel_multi_index((xy[1::2], xy[::2]), self.labels.shape, mode="clip")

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
    excess = cv2.subtract(limit, picture) if dark else cv2.subtract(picture, limit)
    flat = (excess > 0).ravel().nonzero()[0]
    kind = cv2.CV_16U if len(flat) < 2**14 else cv2.CV_32S
    count, labels = cv2.connectedComponents(grown(excess, gap) if gap else excess, ltype=kind)
    owners = labels.take(flat)
    flat = flat[owners.argsort(kind="stable")]
    sizes = np.bincount(owners, minlength=count)[1:]
    starts = sizes.cumsum() - sizes
    values = excess.take(flat)
    weights = np.minimum(values * (1 / (FULL_WEIGHT * threshold)), 1)
    cells = np.empty(len(flat), np.complex128)
    cells.imag, cells.real = np.divmod(flat, excess.shape[1])
    return Blobs(
        picture,
        dark,
        threshold,
        flat,
        labels,
        cells,
        weights,
        values,
        starts,
        sizes,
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
