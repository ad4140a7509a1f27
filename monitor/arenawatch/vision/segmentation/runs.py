"""Which cells of a sparse mask are connected.

The work goes by the runs of cells along rows, so an empty floor costs nothing and the masks of many frames
can be labelled in one call. OpenCV's `connectedComponents` visits every cell, and takes five to eight times
as long on a second of footage.
"""

from typing import NamedTuple

import numpy as np

from arenawatch.core.arrays import Ints


class Runs(NamedTuple):
    """The first and the last cell of each run, as rising indices into a stack of pictures.

    An empty row lies below each picture of the stack, so that no two touch.
    """

    first: Ints
    last: Ints
    rows: int
    columns: int

    @classmethod
    def of(cls, cells: Ints, rows: int, columns: int) -> tuple["Runs", Ints]:
        """Return the runs among rising `cells`, and where in `cells` each starts and the last one ends."""
        spaced = np.concatenate([[-2], cells + cells // columns, [-2]])  # so that a run ends with its row
        breaks = (spaced[1:] - spaced[:-1] != 1).nonzero()[0]
        return cls(cells[breaks[:-1]], cells[breaks[1:] - 1], rows, columns), breaks

    @property
    def stride(self) -> int:
        """The number of indices from one picture to the next."""
        return (self.rows + 1) * self.columns

    def widened(self, gap: int) -> "Runs":
        """Dilate by a square."""
        line, left = np.divmod(self.first, self.columns)
        right, shifts = self.last - self.first + left, np.arange(-gap, gap + 1)[:, None]
        row = line % (self.rows + 1)
        moved = (line + np.minimum(np.maximum(shifts, -row), self.rows - 1 - row)) * self.columns
        first = (moved + np.maximum(left - gap, 0)).ravel()
        last = (moved + np.minimum(right + gap, self.columns - 1)).ravel()
        first.sort(kind="stable")
        last.sort(kind="stable")
        apart = first[1:] > last[:-1] + (first[1:] % self.columns > 0)
        return self._replace(
            first=np.append(first[:1], first[1:][apart]), last=np.append(last[:-1][apart], last[-1:])
        )

    def labels(self) -> Ints:
        """Number the connected patches from 1, in order of appearance. Corners connect too."""
        first, last, _, columns = self
        left = first % columns
        above = last.searchsorted(first - (left > 0) - columns)
        touched = first.searchsorted(last + (last - first + left < columns - 1) - columns, "right") - above
        own = np.arange(len(first))
        root = _roots(np.where(touched > 0, above, own))
        # Each run now hangs from the first that it touches above. If it touches more, they follow that one.
        forks = (touched > 1).nonzero()[0]
        pairs = ranges(above[forks], touched[forks] - 1)
        while len(pairs := pairs[root[pairs] != root[pairs + 1]]):
            one, other = root[pairs], root[pairs + 1]
            np.minimum.at(root, np.maximum(one, other), np.minimum(one, other))
            root = _roots(root)
        return np.cumsum(root == own, dtype=np.int64)[root]


def ranges(starts: Ints, lengths: Ints, step: int = 1) -> Ints:
    """Put the ranges of these starts and lengths end to end."""
    offsets: Ints = (starts + (lengths - lengths.cumsum()) * step).repeat(lengths)
    return offsets + np.arange(0, len(offsets) * step, step)


def _roots(parent: Ints) -> Ints:
    while np.count_nonzero((further := parent[parent]) != parent):
        parent = further[further]
    return parent
