"""Where along one axis a wall can be, going by the animals: none is seen on it, and none gets past it."""

import numpy as np

from arenawatch.core.arrays import Floats, Ints

PHASES = 48  # bins in one pitch
STRAY = 0.015  # share of the sightings that may lie anywhere: reflections, or someone who passes
WALL_PHASES, CROSSED = 2, 0.3  # with this share of the usual sightings in its emptiest bins, it is no wall
DIP = 0.7  # the same, in the emptiest bin of a plain wall
GAPS = 4  # tried at each pitch
LEAK = 0.1  # covariance of counts over their mean; a false wall through the middle of each arena gives 0.25
MIRRORED = 0.75  # a correlation of two cells' counts that is no chance

Arc = tuple[float, float]  # the centre of one cell's animals, and how far they reach from it


def filled_shares(places: Floats, pitches: Floats) -> Floats:
    """Return the share of each pitch that is outside the widest gap."""
    return np.asarray(1 - _gaps(_folded(places, pitches)).max(axis=1) / PHASES)


def between_gaps(places: Floats, pitch: float, strength: Floats | None = None) -> list[Arc]:
    """Return an arc for each of the widest gaps: rim walkers leave one inside an arena too.

    With the edges' `strength` at each pixel, only gaps that hold a wall count.
    """
    counts = _folded(places, np.array([pitch]))
    gaps, most_crossing, arcs = _gaps(counts)[0], CROSSED * WALL_PHASES * counts.mean(), []
    walls = np.ones(PHASES) if strength is None else _walls(places, pitch, strength)
    for _ in range(GAPS):
        before, width = gaps.argmax(), gaps.max()
        phases = (before + 1 + np.arange(max(width, WALL_PHASES))) % PHASES
        if width < 0 or np.convolve(counts[0, phases], np.ones(WALL_PHASES), "valid").min() > most_crossing:
            break
        if walls[phases].max() > 0.5:
            arcs.append(_arc(before + 1 + width / 2, width, pitch))
        gaps.put(before + np.arange(-width - 3, width + 4), -1, "wrap")
    return arcs


def between_walls(places: Floats, pitch: float, strength: Floats) -> list[Arc]:
    """Animals that hug both sides of a thin wall leave it no gap, only a dip."""
    counts, walls = _folded(places, np.array([pitch]))[0], _walls(places, pitch, strength)
    wall = int((np.roll(walls, 2) + walls + np.roll(walls, -2)).argmax())
    dips = counts.take(wall + np.arange(-1, 2), mode="wrap").min() < DIP * counts.mean()
    return [_arc(wall + 0.5, 2 * WALL_PHASES, pitch)] if dips else []


def leaks(cells: Ints, moments: Ints) -> bool:
    """Whether cells gain animals when others lose some. Behind true walls, counts vary independently."""
    counts = np.zeros((moments.max() + 1, np.ptp(cells) + 1))
    np.add.at(counts, (moments, cells - cells.min()), 1)
    change, totals = counts - counts.mean(axis=0), counts.sum(axis=0)
    scatter = np.square(change).sum(axis=0)
    traded, pairs = -(change[:, 1:] * change[:, :-1]).sum(axis=0), (totals[1:] + totals[:-1]) / 2
    one_wall = (traded > LEAK * pairs) & (traded > MIRRORED * np.sqrt(scatter[1:] * scatter[:-1]))
    # Where cells are far too small, animals pass through many between two pictures.
    far_traded = scatter.sum() - np.square(change.sum(axis=1)).sum()
    return bool(one_wall.any() or traded.sum() > LEAK * pairs.sum() or far_traded > 3 * LEAK * totals.sum())


def _arc(gap_phase: float, gap_width: float, pitch: float) -> Arc:
    return float((gap_phase / PHASES + 0.5) * pitch), float((1 - gap_width / PHASES) * pitch / 2)


def _walls(places: Floats, pitch: float, strength: Floats) -> Floats:
    """Return the edges' strength at each phase, from 0 to 1."""
    cells = np.arange(places.min() // pitch, places.max() // pitch + 1)[:, None]
    pixels = (cells + (np.arange(PHASES) + 0.5) / PHASES) * pitch
    mean = np.interp(pixels, np.arange(len(strength)), strength).mean(axis=0)
    return np.asarray((mean - mean.min()) / (np.ptp(mean) + 1e-9))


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
