"""The spacing of an upright grid along one axis.

Pitches are proposed by the walls, which repeat, and by the sightings, which leave gaps. One is possible
only if no animal crosses its walls.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from arenawatch.core.arrays import Floats, Ints
from arenawatch.vision.arenas.crossing import (
    PHASES,
    STRAY,
    Arc,
    between_gaps,
    between_walls,
    filled_shares,
    leaks,
)
from arenawatch.vision.arenas.evidence import Evidence

LEAST_PITCH_PX = 12
REPEATS, PLAINLY = 0.3, 0.5  # correlations at which the edges may repeat, and surely do
AS_WELL = 0.8  # of the best correlation
AROUND = 0.15  # of the animals' span: this much to each side holds the outer walls
SURE = 10.0  # log likelihood ratio; among the thousands of spacings tried, chance stays below it
STRIP_PX = 8
CHANCE_GAP = 0.06  # of a pitch: animals that dwell in places leave such a gap by chance
MOST_PLACES = 1500
PROPOSALS = 8  # pitches tried of each kind


@dataclass(frozen=True)
class Spacing:
    """Cell `i` is centred on `origin + i * pitch`, and its animals keep within `reach` of that."""

    origin: float
    pitch: float
    reach: float
    repeats: bool = True  # False if there is a single cell
    agreement: float = 0.0  # how well the edges match themselves at this pitch

    @property
    def by_walls(self) -> bool:
        return self.agreement > REPEATS

    def cells(self, places: Floats) -> Ints:
        return np.rint((places - self.origin) / self.pitch).astype(np.int64) * self.repeats


def find_spacing(evidence: Evidence, axis: int, most: int | None, by_walls: bool) -> Spacing:
    """Return the likeliest spacing that puts the animals in at `most` so many cells.

    Unless `by_walls`, the edges are ignored: sleepers and furniture can repeat by chance.
    """
    places = np.sort(evidence.places[:, axis])
    places = places[:: 1 + len(places) // MOST_PLACES]
    low, high = np.quantile(places, [STRAY / 2, 1 - STRAY / 2])
    single = Spacing((low + high) / 2, evidence.still.shape[1 - axis], (high - low) / 2, repeats=False)
    span, least = high - low, max(LEAST_PITCH_PX, (high - low) / most if most else 0)
    if most == 1:
        return single
    edges = _edges_among_animals(evidence, axis) * by_walls
    start = int(max(0, low - AROUND * span))
    match = _self_match(edges[:, start : int(high + AROUND * span) + 2])
    walls = [_refined(match, lag) for lag in _peaks(match, REPEATS) if least <= lag < span]
    strength, scores = np.abs(edges).mean(axis=0), {single: -1e9 if most else 0.0}
    plain = [pitch for pitch in walls if match[round(pitch)] > PLAINLY][:PROPOSALS]
    gaps = _gap_pitches(places, span, least, SURE / 2 if most else SURE)

    def best_with(pitches: list[float], arcs_at: Callable[[Floats, float], list[Arc]]) -> Spacing:
        for pitch in pitches:
            for origin, reach in arcs_at(places, pitch):
                spacing = Spacing(origin, pitch, reach, True, float(match[min(round(pitch), len(match) - 1)]))
                if not leaks(spacing.cells(evidence.sightings[:, axis]), evidence.moments):
                    scores[spacing] = _score(places, spacing)
                    break
        return max(scores, key=scores.__getitem__)

    best = best_with(plain, partial(between_gaps, strength=strength))
    # If only some walls left a clear gap, the true pitch is a half or a third of that one.
    finer = [pitch for pitch in plain if pitch < 0.6 * best.pitch or not best.repeats]
    best = best_with(finer, partial(between_walls, strength=strength))
    others = walls[:PROPOSALS] + gaps
    if best.agreement > PLAINLY:
        # Slow animals leave gaps that mean nothing. But unevenly placed tanks may match best 2 or 3 apart.
        others = [pitch for pitch in others if 1.7 < best.pitch / pitch < 3.4]
    best = best_with(others, between_gaps)
    return best if best.repeats else _beside_empty_lines(single, edges)


def _beside_empty_lines(single: Spacing, edges: np.ndarray) -> Spacing:
    """All animals are in one line of arenas, but the walls may show further lines."""
    match = _self_match(edges)
    lags = [lag for lag in _peaks(match, PLAINLY) if lag > max(2 * single.reach, LEAST_PITCH_PX)]
    lags = [lag for lag in lags if match[lag] > AS_WELL * match[lags].max()]
    return (
        Spacing(single.origin, float(lags[0]), single.reach, True, float(match[lags[0]])) if lags else single
    )


def _score(places: Floats, spacing: Spacing) -> float:
    """Favour edges that agree, and animals parted into many cells with wide gaps between."""
    cells, counts = np.unique(spacing.cells(places), return_counts=True)
    agreement = spacing.agreement
    shares, filled = counts / len(places), 2 * spacing.reach / spacing.pitch
    if shares.max() > 1 - 2 * STRAY:
        return -np.inf
    # The spaces between tubes can look just like tubes, but a few empty lines are only empty.
    spaces = len(cells) > 3 and np.gcd.reduce(np.diff(cells)) > 1
    parting = -shares @ np.log(shares) + np.log((np.ptp(cells) + 1) / len(cells)) * (-0.5 if spaces else 0.5)
    # Chance proposes fine pitches too, so parting counts only as far as the walls or the gaps are beyond it.
    belief = np.clip(max(agreement / REPEATS, len(places) * (-np.log(filled) - CHANCE_GAP) / SURE) - 1, 0, 1)
    return float(max(agreement, 0) + belief * parting - filled / 4)


def _edges_among_animals(evidence: Evidence, axis: int) -> np.ndarray:
    """Return the slopes along the axis, which then runs along the rows, in the band where the animals are."""
    edges = evidence.edges[..., axis]
    low, high = np.quantile(evidence.places[:, 1 - axis], [STRAY, 1 - STRAY])
    margin = AROUND / 3 * (high - low) + STRIP_PX
    return np.ascontiguousarray((edges.T if axis else edges)[int(max(0, low - margin)) : int(high + margin)])


def _self_match(edges: np.ndarray) -> Floats:
    """Return, for each shift along the rows, how well the edges match themselves."""
    matches = []
    # A faint wall shows best in the mean of all its length, and a round one in narrow strips.
    for count in (1, max(1, len(edges) // STRIP_PX)):
        strips = cv2.resize(edges, (edges.shape[1], count), interpolation=cv2.INTER_AREA)
        strips -= _blurred(strips, 12)  # the slope of the light
        limit = np.quantile(np.abs(strips), 0.96)  # or the plate's own edge would outweigh all its wells
        strips = strips.clip(-limit, limit)
        # A lens spaces walls a little unevenly. Only without its signs does a thin one outlast so much blur.
        strength = _blurred(np.abs(strips), 1 + edges.shape[1] / 250)
        strength -= strength.mean(axis=1, keepdims=True)
        matches.append((_correlation(_blurred(strips, 1.5)) + _correlation(strength)) / 2)
    return np.asarray(np.max(matches, axis=0))


def _correlation(strips: np.ndarray) -> Floats:
    power, length = np.square(strips, dtype=np.float64).sum(axis=0), strips.shape[1]
    head, tail = power.cumsum()[::-1], power[::-1].cumsum()[::-1]
    spectrum = np.square(np.abs(np.fft.rfft(strips, cv2.getOptimalDFTSize(length) * 2))).sum(axis=0)
    # An overlap that holds little of the picture's edges would agree by chance.
    return np.asarray(np.fft.irfft(spectrum)[:length] / np.maximum(np.sqrt(head * tail), head[0] / 3 + 1e-12))


def _blurred(strips: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(strips, (0, 1), sigma)


def _peaks(values: Floats, least: float) -> list[int]:
    inner = values[1:-1]
    return list(1 + np.flatnonzero((inner > np.maximum(values[:-2], least)) & (inner >= values[2:])))


def _refined(match: Floats, peak: int) -> float:
    """The peaks at its multiples give the pitch to a fraction of a pixel."""
    pitch, times = float(peak), 2
    while (near := round(times * pitch)) + 4 < 0.6 * len(match):
        pitch, times = (near - 3 + match[near - 3 : near + 4].argmax()) / times, times + 1
    return float(pitch)


def _gap_pitches(places: Floats, span: float, least: float, sure: float) -> list[float]:
    """Return the pitches at which the places leave more room empty than chance would."""
    cells = np.arange(1.02, span / least, 1 / PHASES)  # a step moves the furthest wall by one bin
    if len(cells) < 3:
        return []
    filled = filled_shares(places, span / cells)
    gains = np.log(cells / np.ceil(cells) / filled)
    peaks = sorted(_peaks(gains, sure / len(places) + 2 * STRAY), key=lambda peak: -gains[peak])
    return list(span / cells[peaks[:PROPOSALS]])
