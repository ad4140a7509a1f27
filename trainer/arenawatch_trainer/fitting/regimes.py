"""Which pieces of a reference show the same way of being normal."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations, count

import numpy as np
from scipy.ndimage import uniform_filter1d

from arenawatch.behaviour.fast.settings import Settings
from arenawatch.core.arrays import Floats
from arenawatch_trainer.data.references import MIN_REFERENCE_S, Piece, total_s
from arenawatch_trainer.fitting.floors import floors_of
from arenawatch_trainer.fitting.series import measure

# Two references are apart when a feature's means differ by more than this many of its own standard deviations
# and of its floors. Pooled, they would make everything in between and well beyond them look normal.
APART_DEVIATIONS, APART_FLOORS = 3.0, 14.0
TELLING = ("speed", "acceleration", "still", "spread", "neighbour")
SMOOTHING_S = 3.0
MOST_REGIMES = 8  # each is scored at every tick
OTHER_SCENE = 1e6  # a distance beyond any between features, so that scenes are the last to be pooled


@dataclass(frozen=True)
class _Group:
    """Some of the pieces, by their numbers, and the sums of their telling features over `ticks`."""

    members: list[int]
    scenes: set[int]
    duration_s: float
    ticks: int
    sums: Floats
    squares: Floats

    def __add__(self, other: "_Group") -> "_Group":
        return _Group(
            sorted(self.members + other.members),
            self.scenes | other.scenes,
            self.duration_s + other.duration_s,
            self.ticks + other.ticks,
            self.sums + other.sums,
            self.squares + other.squares,
        )


def group_pieces(pieces: Sequence[Piece], settings: Settings) -> list[list[Piece]]:
    """Keep scenes apart, and references that differ clearly. What is too short joins its nearest."""
    numbers: dict[tuple[str, int], list[int]] = {}
    for number, piece in enumerate(pieces):
        numbers.setdefault((piece.name, piece.scene), []).append(number)
    if len(numbers) == 1:
        return [list(pieces)]
    series, _ = measure(pieces, replace(settings, features=(*TELLING, "surge")))
    features = series.features[:, :-1]
    usual = np.nanmean(np.vstack([features, np.zeros(len(TELLING))]), axis=0)
    features, groups = np.where(np.isfinite(features), features, usual), []
    for (_, scene), members in numbers.items():
        own = features[np.isin(series.piece, members) & (series.seen > 0)]
        smooth = uniform_filter1d(own, settings.ticks(SMOOTHING_S), axis=0)
        duration_s = total_s([pieces[number] for number in members])
        groups.append(
            _Group(members, {scene}, duration_s, len(own), smooth.sum(axis=0), (smooth**2).sum(axis=0))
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
    distance = OTHER_SCENE * (first.scenes != second.scenes)
    if first.ticks and second.ticks:
        means = first.sums / first.ticks, second.sums / second.ticks
        variances = (
            first.squares / first.ticks - means[0] ** 2 + second.squares / second.ticks - means[1] ** 2
        )
        deviation = np.sqrt(np.maximum(variances, 0) / 2)
        apart = np.maximum(APART_DEVIATIONS * deviation, APART_FLOORS * floors_of(TELLING))
        distance += float((np.abs(means[0] - means[1]) / apart).max())
    return distance > 1 and min(first.duration_s, second.duration_s) >= MIN_REFERENCE_S, distance
