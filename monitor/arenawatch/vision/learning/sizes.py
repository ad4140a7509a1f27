"""What a typical body is like, judged from the blobs of many pictures."""

from itertools import compress

import numpy as np

from arenawatch.core.arrays import Floats, Ints
from arenawatch.core.limits import MAX_OBJECTS
from arenawatch.vision.scene.levels import quantile
from arenawatch.vision.scene.model import PART, Body
from arenawatch.vision.segmentation.blobs import Blobs

LOOKALIKE = 1.45  # factor within which a blob's measures match a body's
MIN_SIGHTINGS = 3  # pictures with a clear blob; fewer could be a flash or a fault of compression
APART_SHARE = 0.15  # of the pictures: fewer that hold many blobs could show a hand or a flash
MAX_LONERS = 200  # small blobs examined in a picture


def typical_body(found: list[Blobs], dark: bool, gap: int, length: float | None) -> Body | None:
    """Return None if there are too few blobs. A given `length` says which of them are single bodies."""
    threshold = found[0].threshold
    if sum(bool((blobs.area >= 1).any()) for blobs in found) < min(MIN_SIGHTINGS, len(found)):
        return None
    areas, lengths, widths, peaks = (
        np.concatenate([getattr(blobs, name) for blobs in found])
        for name in ("area", "length", "width", "peak")
    )
    if length:
        misfit = np.abs(np.log(lengths / length))
        whole = misfit <= max(np.log(LOOKALIKE), misfit.min())
    else:
        # The median over pictures ignores a hand or a flash in a few of them.
        whole = areas >= PART * quantile(np.array([_bulk(blobs.area) for blobs in found if len(blobs)]), 0.5)
    area = quantile(areas[whole], 0.5)
    single = whole & (areas <= LOOKALIKE * area) & (areas >= area / LOOKALIKE)
    length = length or quantile(lengths[single], 0.5)
    width = min(length, quantile(widths[single], 0.5))
    peak = 1 + quantile(peaks[single], 0.5) / threshold
    # Clumps make the larger half of the areas, so only the smaller half shows how bodies vary.
    variety = float(np.log(area / quantile(areas[whole], 0.16)))
    return Body(
        dark, threshold, peak, area, length, width, _smallest(found, area, length, peak), variety, gap
    )


def unhuddled(found: list[Blobs]) -> list[Blobs]:
    """Leave out the pictures in which the group lies in a heap, if enough others show it apart."""
    areas = [
        blobs.area[blobs.area >= PART * _bulk(blobs.area)] if len(blobs) else blobs.area for blobs in found
    ]
    counts, totals = np.array([len(each) for each in areas]), np.array([each.sum() for each in areas])
    apart = counts >= quantile(counts, 1 - APART_SHARE) / 2
    # Bodies that come apart show more of themselves; one that falls into pieces does not.
    if apart.mean() > 0.5 or quantile(totals[apart], 0.5) < 1.2 * quantile(totals[~apart], 0.5):
        return found
    return list(compress(found, apart))


def count_bodies(blobs: Blobs, body: Body) -> int:
    bodies = np.floor(blobs.area[blobs.area >= PART * body.area] / body.area + 1 - body.another)
    return int(np.maximum(bodies, 1).sum()) + len(_loners(blobs, body.area, body.length, body.smallest_area))


def _bulk(areas: Floats) -> float:
    """A median area, with weights between counting every speck and being ruled by one large thing."""
    ordered = np.sort(areas)
    total = (ordered**0.7).cumsum()
    return float(ordered[total.searchsorted(total[-1] / 2)])


def _loners(blobs: Blobs, area: float, length: float, smallest: float) -> Ints:
    """Return the small blobs that are too far from any large one to be a part of it."""
    large = blobs.area >= PART * area
    small = (~large & (blobs.area >= smallest)).nonzero()[0][:MAX_LONERS]
    apart = np.abs(blobs.centre[small, None] - blobs.centre[large][:MAX_OBJECTS]) > 1.5 * length
    return np.asarray(small[apart.all(axis=1)])


def _smallest(found: list[Blobs], area: float, length: float, peak: float) -> float:
    """Small blobs are objects too if most pictures have a clear one, and not always in one place."""
    largest = []
    for blobs in found:
        loners = _loners(blobs, area, length, 2)
        still = np.mean([other.at(blobs.centre[loners]) > 0 for other in found], axis=0) > 0.5
        clear = blobs.peak[loners] > 0.2 * peak * blobs.threshold
        largest.append(blobs.area[loners[clear & ~still]].max(initial=0))
    return quantile(np.array(largest), 0.3) / 2 or PART * area
