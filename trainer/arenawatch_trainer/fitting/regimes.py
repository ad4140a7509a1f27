"""Which pieces of a reference show the same way of being normal."""

from collections.abc import Sequence
from itertools import combinations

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


def group_pieces(pieces: Sequence[Piece], tick_s: float) -> list[list[Piece]]:
    """Keep looks apart, and references that differ clearly. What is too short joins its nearest."""
    keys = list(dict.fromkeys((piece.name, piece.look) for piece in pieces))
    if len(keys) == 1:
        return [list(pieces)]
    series, _ = measure(pieces, tick_s)
    key_of = np.array([keys.index((piece.name, piece.look)) for piece in pieces] + [-1])[series.piece]
    figures = series.figures[:, TELLING]
    figures = np.where(
        np.isfinite(figures), figures, np.nanmean(np.vstack([figures, np.zeros(len(TELLING))]), axis=0)
    )
    smooth = [
        uniform_filter1d(figures[(key_of == key) & (series.seen > 0)], ticks_in(SMOOTHING_S, tick_s), axis=0)
        for key in range(len(keys))
    ]
    groups = [[key] for key in range(len(keys))]

    def members(group: list[int]) -> list[Piece]:
        return [piece for piece in pieces if keys.index((piece.name, piece.look)) in group]

    def cost(pair: tuple[list[int], list[int]]) -> tuple[bool, float]:
        """Whether the two may stay apart, and how far apart they are."""
        distance = _distance(*(np.concatenate([smooth[key] for key in group]) for group in pair))
        distance += 1e6 * ({keys[key][1] for key in pair[0]} != {keys[key][1] for key in pair[1]})
        return distance > 1 and min(total_s(members(group)) for group in pair) >= MIN_REFERENCE_S, distance

    while len(groups) > 1:
        first, second = min(combinations(groups, 2), key=cost)
        if cost((first, second))[0] and len(groups) <= MOST_REGIMES:
            break
        first += second
        groups.remove(second)
    return [members(group) for group in groups]


def _distance(first: Floats, second: Floats) -> float:
    if not len(first) or not len(second):
        return 0.0
    deviation = np.sqrt((first.var(axis=0) + second.var(axis=0)) / 2)
    apart = np.maximum(APART_DEVIATIONS * deviation, APART_FLOORS * FLOORS[TELLING])
    return float((np.abs(first.mean(axis=0) - second.mean(axis=0)) / apart).max())
