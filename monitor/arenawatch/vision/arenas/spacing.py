"""The spacing of an upright grid along one axis.

Pitches are proposed by the walls, which repeat, and by the sightings, which leave gaps. One is possible
only if no animal crosses its walls.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from arenawatch.core.arrays import Floats, Ints
from arenawatch.vision.arenas.evidence import Evidence

LEAST_PITCH_PX = 12
PHASES = 48  # bins in one pitch
STRAY = 0.015  # share of the sightings that may lie anywhere: reflections, or someone who passes
REPEATS, PLAINLY = 0.3, 0.5  # correlations at which the edges may repeat, and surely do
AS_WELL = 0.8  # of the best correlation
AROUND = 0.15  # of the animals' span: this much to each side holds the outer walls
WALL_PHASES, CROSSED = 2, 0.3  # with this share of the usual sightings in its emptiest bins, it is no wall
DIP = 0.7  # the same, in the emptiest bin of a plain wall
LEAK = 0.1  # covariance of counts over their mean; a false wall through the middle of each arena gives 0.25
MIRRORED = 0.75  # a correlation of two cells' counts that is no chance
SURE = 10.0  # log likelihood ratio; among the thousands of spacings tried, chance stays below it
STRIP_PX = 8
MOST_PLACES = 1500
PROPOSALS, GAPS = 8, 4  # pitches tried of each kind, and gaps tried at each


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
    for pitches in (walls[:PROPOSALS], _gap_pitches(places, span, least, SURE / 2 if most else SURE)):
        for pitch in pitches:
            agreement = float(match[min(round(pitch), len(match) - 1)])
            spacings = (
                Spacing(origin, pitch, reach, True, agreement)
                for origin, reach in _arcs(places, pitch, strength, agreement > PLAINLY)
            )
            if spacing := next((each for each in spacings if not _leaks(evidence, axis, each)), None):
                scores[spacing] = _score(places, spacing)
        # Plain walls settle it: slow animals leave gaps that mean nothing.
        if (best := max(scores, key=scores.__getitem__)).agreement > PLAINLY:
            break
    return best if best.repeats else _beside_empty_lines(single, edges)


def _beside_empty_lines(single: Spacing, edges: np.ndarray) -> Spacing:
    """All animals are in one line of arenas, but the walls may show further lines."""
    match = _self_match(edges)
    lags = [lag for lag in _peaks(match, PLAINLY) if lag > max(2 * single.reach, LEAST_PITCH_PX)]
    lags = [lag for lag in lags if match[lag] > AS_WELL * match[lags].max()]
    return Spacing(single.origin, lags[0], single.reach, True, float(match[lags[0]])) if lags else single


def _score(places: Floats, spacing: Spacing) -> float:
    """Favour edges that agree, and animals parted into many cells, with wide gaps and few empty cells."""
    cells, counts = np.unique(spacing.cells(places), return_counts=True)
    agreement = spacing.agreement
    shares, filled = counts / len(places), 2 * spacing.reach / spacing.pitch
    if shares.max() > 1 - 2 * STRAY:
        return -np.inf
    parting = -shares @ np.log(shares) - np.log((np.ptp(cells) + 1) / len(cells)) / 3
    # Chance proposes fine pitches too, so parting counts only as far as the walls or the gaps are beyond it.
    belief = np.clip(max(agreement / REPEATS, len(places) * (-np.log(filled) - 2 * STRAY) / SURE) - 1, 0, 1)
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
    filled = 1 - _gaps(_folded(places, span / cells)).max(axis=1) / PHASES
    gains = np.log(cells / np.ceil(cells) / filled)
    peaks = sorted(_peaks(gains, sure / len(places) + 2 * STRAY), key=lambda peak: -gains[peak])
    return list(span / cells[peaks[:PROPOSALS]])


def _folded(places: Floats, pitches: Floats) -> Ints:
    """Count the places at each phase of each pitch."""
    phases = (places / pitches[:, None] * PHASES).astype(np.int64) % PHASES
    phases += PHASES * np.arange(len(pitches))[:, None]
    return np.bincount(phases.ravel(), minlength=PHASES * len(pitches)).reshape(-1, PHASES)


def _gaps(counts: Ints) -> Ints:
    """Return how many bins after each hold no more than strays."""
    total = np.tile(counts, 2).cumsum(axis=1)
    after = np.lib.stride_tricks.sliding_window_view(total, PHASES, axis=1)[:, :PHASES]
    return np.asarray((after - after[..., :1] <= STRAY * counts[0].sum()).sum(axis=2) - 1)


def _arcs(places: Floats, pitch: float, strength: Floats, walled: bool) -> list[tuple[float, float]]:
    """Return the origin and reach that each of the widest gaps gives. Rim walkers leave one inside an arena.

    Gaps that hold a wall come first, going by the edges' `strength` at each pixel.
    """
    counts = _folded(places, np.array([pitch]))
    gaps, most_crossing, arcs, walls = _gaps(counts)[0], CROSSED * WALL_PHASES * counts.mean(), [], []
    lines = np.arange(places[0] // pitch, places[-1] // pitch + 1)[:, None]
    at_phase = np.interp(
        (lines + (np.arange(PHASES) + 0.5) / PHASES) * pitch, np.arange(len(strength)), strength
    ).mean(axis=0)
    for _ in range(GAPS):
        before, width = gaps.argmax(), gaps.max()
        phases = (before + 1 + np.arange(max(width, WALL_PHASES))) % PHASES
        if width < 0 or np.convolve(counts[0, phases], np.ones(WALL_PHASES), "valid").min() > most_crossing:
            break
        arcs.append((((before + 1 + width / 2) / PHASES + 0.5) * pitch, (1 - width / PHASES) * pitch / 2))
        walls.append(at_phase[phases].max() - at_phase.min() > np.ptp(at_phase) / 2)
        gaps.put(before + np.arange(-width - 3, width + 4), -1, "wrap")
    # Animals that hug both sides of a thin wall leave it no more than a dip.
    wall = (np.roll(at_phase, 2) + at_phase + np.roll(at_phase, -2)).argmax()
    if walled and counts[0].take(wall + np.arange(-1, 2), mode="wrap").min() < DIP * counts.mean():
        arcs.append((((wall + 0.5) / PHASES + 0.5) * pitch, (0.5 - WALL_PHASES / PHASES) * pitch))
        walls.append(True)
    return [arcs[i] for i in np.argsort(np.logical_not(walls), kind="stable")]


def _leaks(evidence: Evidence, axis: int, spacing: Spacing) -> bool:
    """Whether cells gain animals when others lose some. Behind true walls, counts vary independently."""
    cells = spacing.cells(evidence.sightings[:, axis])
    counts = np.zeros((evidence.moments.max() + 1, np.ptp(cells) + 1))
    np.add.at(counts, (evidence.moments, cells - cells.min()), 1)
    change, totals = counts - counts.mean(axis=0), counts.sum(axis=0)
    scatter = np.square(change).sum(axis=0)
    traded, pairs = -(change[:, 1:] * change[:, :-1]).sum(axis=0), (totals[1:] + totals[:-1]) / 2
    one_wall = (traded > LEAK * pairs) & (traded > MIRRORED * np.sqrt(scatter[1:] * scatter[:-1]))
    # Where cells are far too small, animals pass through many between two pictures.
    far_traded = scatter.sum() - np.square(change.sum(axis=1)).sum()
    return bool(one_wall.any() or traded.sum() > LEAK * pairs.sum() or far_traded > 3 * LEAK * totals.sum())
