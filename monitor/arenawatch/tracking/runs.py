"""Which cells of a sparse mask are connected.

The work goes by the runs of cells along rows, so an empty floor costs nothing and the masks of many frames
can be labelled in one call. OpenCV's labelling visits every cell.
"""

import numpy as np

from arenawatch.arrays import Ints


def label_runs(keys: Ints, x: Ints, columns: int) -> tuple[Ints, Ints]:
    """Return where each run starts among the cells, and its label, counted from 1 in order of appearance.

    `keys` are the cells' rising indices into a picture with this many `columns`, and `x` their columns.
    """
    opens = x == 0
    opens[1:] |= keys[1:] - keys[:-1] != 1
    opens[:1] = True
    starts = opens.nonzero()[0]
    ends = np.concatenate([starts[1:], [len(keys)]])[: len(starts)] - 1
    first, last, runs = keys[starts], keys[ends], np.arange(len(starts))
    left, right = first - (x[starts] > 0), last + (x[ends] < columns - 1)  # corners touch too
    above = last.searchsorted(left - columns)
    touched = first.searchsorted(right - columns, "right") - above
    root = _roots(np.where(touched > 0, above, runs))
    # Each run now hangs from the first that it touches above. Where it touches more, they are neighbours.
    forks = (touched > 1).nonzero()[0]
    extra = touched[forks] - 1
    pairs = np.arange(extra.sum()) + (above[forks] - extra.cumsum() + extra).repeat(extra)
    while len(pairs := pairs[root[pairs] != root[pairs + 1]]):
        one, other = root[pairs], root[pairs + 1]
        np.minimum.at(root, np.maximum(one, other), np.minimum(one, other))
        root = _roots(root)
    return starts, (root == runs).cumsum()[root]


def _roots(parent: Ints) -> Ints:
    while np.count_nonzero((further := parent[parent]) != parent):
        parent = further[further]
    return parent
