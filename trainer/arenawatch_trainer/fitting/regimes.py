"""Which pieces of a reference show the same way of being normal."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, count

import numpy as np
from scipy.ndimage import uniform_filter1d

from arenawatch.arrays import Floats
from arenawatch.detection.figures import INDEX
from arenawatch.detection.ticks import ticks_in
from arenawatch_trainer.fitting.channels import FLOORS
from arenawatch_trainer.fitting.series import measure
from arenawatch_trainer.references import MIN_REFERENCE_S, Piece, total_s

# Two references are apart when a figure's means differ by more than this many of its own standard deviations
# and of its floors. Pooled, they would make everything in between and well beyond them look normal.
APART_DEVIATIONS, APART_FLOORS = 3.0, 14.0
TELLING = [INDEX[name] for name in ("speed", "acceleration", "still", "spread", "neighbour")]
SMOOTHING_S = 3.0
MOST_REGIMES = 8  # each is scored at every tick
OTHER_LOOK = 1e6  # a distance beyond any between figures, so that looks are the last to be pooled


@dataclass(frozen=True)
class _Group:
    """Some of the pieces, by their numbers, and the sums of their telling figures over `ticks`."""

    members: list[int]
    looks: set[int]
    duration_s: float
    ticks: int
    sums: Floats
    squares: Floats

    def __add__(self, other: "_Group") -> "_Group":
        return _Group(
            sorted(self.members + other.members),
            self.looks | other.looks,
            self.duration_s + other.duration_s,
            self.ticks + other.ticks,
            self.sums + other.sums,
            self.squares + other.squares,
        )


def group_pieces(pieces: Sequence[Piece], tick_s: float) -> list[list[Piece]]:
    """Keep looks apart, and references that differ clearly. What is too short joins its nearest."""
    numbers: dict[tuple[str, int], list[int]] = {}
    for number, piece in enumerate(pieces):
        numbers.setdefault((piece.name, piece.look), []).append(number)
    if len(numbers) == 1:
        return [list(pieces)]
    series, _ = measure(pieces, tick_s)
    figures = series.figures[:, TELLING]
    usual = np.nanmean(np.vstack([figures, np.zeros(len(TELLING))]), axis=0)
    figures, groups = np.where(np.isfinite(figures), figures, usual), []
    for (_, look), members in numbers.items():
        own = figures[np.isin(series.piece, members) & (series.seen > 0)]
        smooth = uniform_filter1d(own, ticks_in(SMOOTHING_S, tick_s), axis=0)
        duration_s = total_s([pieces[number] for number in members])
        groups.append(
            _Group(members, {look}, duration_s, len(own), smooth.sum(axis=0), (smooth**2).sum(axis=0))
        )
    return [[pieces[number] for number in group.members] for group in _pooled(groups)]


def _pooled(singles: list[_Group]) -> list[_Group]:
    """Join the nearest two again and again. Each pair is rated once, as there may be hundreds."""
    groups, names = dict(enumerate(singles)), count(len(singles))
    pairs = [(*_rated(groups[a], groups[b]), a, b) for a, b in combinations(groups, 2)]
    heapq.heapify(pairs)
    while len(groups) > 1:
        apart, _, a, b = heapq.heappop(pairs)
        if a not in groups or b not in groups:
            continue
        if apart and len(groups) <= MOST_REGIMES:
            break
        joined, name = groups.pop(a) + groups.pop(b), next(names)
        for other, group in groups.items():
            heapq.heappush(pairs, (*_rated(group, joined), other, name))
        groups[name] = joined
    return sorted(groups.values(), key=lambda group: group.members)


def _rated(first: _Group, second: _Group) -> tuple[bool, float]:
    """Return whether the two may stay apart, and how far apart they are."""
    distance = OTHER_LOOK * (first.looks != second.looks)
    if first.ticks and second.ticks:
        means = first.sums / first.ticks, second.sums / second.ticks
        variances = (
            first.squares / first.ticks - means[0] ** 2 + second.squares / second.ticks - means[1] ** 2
        )
        deviation = np.sqrt(np.maximum(variances, 0) / 2)
        apart = np.maximum(APART_DEVIATIONS * deviation, APART_FLOORS * FLOORS[TELLING])
        distance += float((np.abs(means[0] - means[1]) / apart).max())
    return distance > 1 and min(first.duration_s, second.duration_s) >= MIN_REFERENCE_S, distance
