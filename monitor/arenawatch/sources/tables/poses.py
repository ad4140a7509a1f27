"""The centre of a body, from the parts that a pose tracker found."""

from collections.abc import Sequence

import numpy as np

from arenawatch.core.arrays import Bools, Floats

CENTRE_NAMES = ("centroid", "centre", "center", "bodycentre", "bodycenter")


def central_parts(names: Sequence[str]) -> list[int]:
    """Return the places of the parts to average: the one named as the centre, or else all."""
    plain = ["".join(filter(str.isalpha, name.lower())) for name in names]
    return [i for i, name in enumerate(plain) if name in CENTRE_NAMES][:1] or list(range(len(names)))


def body_centres(points: Floats) -> Floats:
    """Average one animal's `points` (frames, parts, 2), in which NaN is an unseen part, to (frames, 2).

    A plain mean would leap whenever a part such as the tail is lost, and a leap reads as speed. So each
    seen part votes for where the centre lay from it when the whole body was last seen.
    """
    if points.shape[1] == 1:
        return points[:, 0]
    seen: Bools = np.isfinite(points[..., 0]) & np.isfinite(points[..., 1])
    whole = np.flatnonzero(seen[:, seen.any(axis=0)].all(axis=1) & seen.any(axis=1))
    with np.errstate(all="ignore"):  # no part seen is 0 / 0, a gap
        centres = _mean(points, seen)
        if not len(whole):
            return centres
        last = whole[(np.searchsorted(whole, np.arange(len(points)), "right") - 1).clip(0)]
        steady: Floats = _mean(points - points[last], seen) + centres[last]
        return steady


def _mean(points: Floats, seen: Bools) -> Floats:
    mean: Floats = np.where(seen[..., None], points, 0).sum(axis=1) / seen.sum(axis=1)[:, None]
    return mean
