"""The pieces of a reference as one series of group states, split into folds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy.ndimage import gaussian_filter

from arenawatch.behaviour.fast.features import FEATURES
from arenawatch.behaviour.fast.group.state import PLACE_CELLS, Scales, group_features, mover_sums, velocities
from arenawatch.behaviour.fast.group.ticks import Ticker
from arenawatch.behaviour.fast.settings import Settings
from arenawatch.core.arrays import Bools, Floats, Ints
from arenawatch.core.errors import InputError
from arenawatch.observations import Tracks
from arenawatch_trainer.data.references import Piece

TICK_S = 0.2  # long enough for a step to outgrow the tracker's jitter, short enough to see a fish kick
FOLDS = 4
WARM_UP_S = 2.0  # the encoder, and the features with a memory, need this before a forecast can start
# A poor tracker's jumps fill the top percent of the changes of velocity, so a sharp change is judged by the
# bulk too. What is common, such as the hops of a water flea, is never taken for a jump.
SHARP_BULKS = 2.2
SAMPLE_ROWS = 2_000_000  # positions from which the scales are learnt, at most
STRETCHES, LEAST_STRETCH_FRAMES = 50, 100  # of a piece that is sampled; a velocity needs unbroken frames
NEVER_VISITED = 0.03  # of the usual density; bounds the rarity of a place


@dataclass(frozen=True)
class Series:
    """One row a tick. Runs are joined by unseen ticks, of `piece` -1, that no forecast reaches across."""

    settings: Settings
    features: Floats
    seen: Floats
    counts: Floats
    times_s: Floats
    local_s: Floats
    piece: Ints
    fold: Ints
    arena: Ints
    arenas: int

    @property
    def tick_s(self) -> float:
        return self.settings.tick_s

    @cached_property
    def usual_seen(self) -> Floats:
        """For each arena, how many objects are followed when tracking goes well."""
        own = (self.seen[(self.seen > 0) & (self.arena == arena)] for arena in range(self.arenas))
        return np.array([np.quantile(seen, 0.9) if len(seen) else 1.0 for seen in own])

    @property
    def coverage(self) -> Floats:
        return np.minimum(self.seen / self.usual_seen[self.arena], 1)

    def without(self, ticks: Bools) -> "Series":
        return replace(self, seen=np.where(ticks, 0, self.seen), piece=np.where(ticks, -1, self.piece))


def choose_settings(pieces: Sequence[Piece], features: Sequence[str] = tuple(FEATURES)) -> Settings:
    pieces = [piece for piece in pieces if len(piece.tracks) >= 10] or pieces  # a scrap shows no frame rate
    periods = [float(np.median(np.diff(piece.tracks.times_s))) for piece in pieces]
    tick_s = round(max(TICK_S, *periods), 3)
    if tick_s > 1.5 * max(TICK_S, min(periods)):
        slow, fast = (pieces[periods.index(period)].name for period in (max(periods), min(periods)))
        raise InputError(
            f"{slow} has only {1 / max(periods):.2g} frames a second and would blunt what {fast} teaches; "
            "train on references of one frame rate."
        )
    return Settings(tick_s, tuple(features))


def learn_scales(pieces: Sequence[Piece], settings: Settings) -> Scales:
    """Learn the usual speed and extent. The map of places is left blank."""
    share = SAMPLE_ROWS / max(sum(len(piece.tracks.ids) for piece in pieces), 1)
    with np.errstate(invalid="ignore", divide="ignore"):
        stretches = (stretch for piece in pieces for stretch in _stretches(piece.tracks, share))
        blocks = [
            velocities(t.samples[:, -len(t.times_s) - 2 :, 0], settings.tick_s)
            for part in stretches
            for t in Ticker(settings).push(part)
        ]
    speeds = np.concatenate([np.empty(0), *(np.abs(block).ravel() for block in blocks)])
    speeds = speeds[np.isfinite(speeds)]
    names = ", ".join(dict.fromkeys(piece.name for piece in pieces))
    if not len(speeds):
        raise InputError(
            f"No object in {names} is followed from frame to frame; check the ids, or the tracking."
        )
    top_speed = float(np.quantile(speeds, 0.995))
    speed = float(np.minimum(speeds, top_speed).mean())
    points = _points([piece.tracks for piece in pieces])
    if speed <= 1e-7 * np.abs(points).max():
        raise InputError(f"Nothing moves in {names}; train on footage in which the objects move as usual.")
    deviation = np.maximum(points.std(axis=0), 0.1 * points.std(axis=0).max())  # a lane has hardly any width
    (x, y), (dx, dy) = points.mean(axis=0).tolist(), deviation.tolist()
    sums = np.hstack([mover_sums(block[1:] / speed, block[:-1] / speed) for block in blocks])
    movers, *totals = sums.sum(axis=1)
    changes = np.concatenate([np.abs(np.diff(block, axis=0)).ravel() for block in blocks])
    bulk, common, rare = np.quantile(np.append(changes[changes > 0], speed), [0.75, 0.93, 0.99]).tolist()
    sharp_change = max(min(rare, SHARP_BULKS * bulk), common, speed / 2)
    cruising, effort = (float(total / (movers + 1e-9)) for total in totals)
    return Scales(
        speed, top_speed, sharp_change, (cruising, effort), (x, y), (dx, dy), np.zeros(PLACE_CELLS**2)
    )


def bounds_of(pieces: Sequence[Piece]) -> tuple[float, float, float, float]:
    points = _points([piece.tracks for piece in pieces])
    (left, top), (right, bottom) = np.quantile(points, [0.001, 0.999], axis=0).tolist()
    return left, top, right, bottom


def measure(pieces: Sequence[Piece], settings: Settings, arenas: int = 1) -> tuple[Series, Scales]:
    """Run the monitor's own code over the pieces. A fold's places are rated by the map of the other folds."""
    scales, parts = learn_scales(pieces, settings), list(_parts(pieces, settings))
    visits = np.zeros((FOLDS, PLACE_CELLS**2))
    for fold in range(FOLDS):
        points = _points([part for _, f, _, part in parts if f == fold]).view(np.complex128).ravel()
        visits[fold] = np.bincount(scales.cells(points), minlength=PLACE_CELLS**2)
    without = [replace(scales, rarity=_rarity(visits.sum(axis=0) - own)) for own in visits]

    blocks, joint = [], settings.ticks(settings.blind_s) + 1
    ticker = Ticker(settings)
    for index, fold, begins, part in parts:
        if begins:
            ticker = Ticker(settings)
            blocks.append(
                np.tile(
                    [
                        *[np.nan] * len(settings.features),
                        0,
                        0,
                        part.times_s[0],
                        np.nan,
                        -1,
                        fold,
                        pieces[index].arena,
                    ],
                    (joint, 1),
                )
            )
        for ticks in ticker.push(part):
            features, seen = group_features(ticks, without[fold], settings)
            labels = np.tile([index, fold, pieces[index].arena], (len(seen), 1))
            blocks.append(
                np.column_stack([features[:, 0], seen, ticks.counts, ticks.times_s, ticks.local_s, labels])
            )
    table = np.concatenate(blocks)
    (seen, counts, times_s, local_s), (piece, folds, arena) = (
        table[:, -7:-3].T,
        table[:, -3:].T.astype(np.int64),
    )
    series = Series(settings, table[:, :-7], seen, counts, times_s, local_s, piece, folds, arena, arenas)
    return series, replace(scales, rarity=_rarity(visits.sum(axis=0)))


def _parts(pieces: Sequence[Piece], settings: Settings) -> Iterator[tuple[int, int, bool, Tracks]]:
    """Cut at gaps and between folds; yield the piece, the fold, whether a run begins, and the frames."""
    runs = [(i, run) for i, piece in enumerate(pieces) for run in _unbroken(piece.tracks, settings)]
    tick_s = settings.tick_s
    fold_s, before_s = sum(run.duration_s + tick_s for _, run in runs) / FOLDS, 0.0
    for index, run in runs:
        folds = ((before_s + run.times_s - run.times_s[0]) // fold_s).astype(int)
        for start, stop in pairwise([0, *(np.flatnonzero(np.diff(folds)) + 1).tolist(), len(run)]):
            yield index, int(folds[start]), start == 0, run.cut(start, stop)
        before_s += run.duration_s + tick_s


def _unbroken(tracks: Tracks, settings: Settings) -> list[Tracks]:
    """Split frames where too many are missing to forecast across."""
    gaps = (
        np.flatnonzero(np.diff(tracks.times_s) > settings.stretched(settings.blind_s) + settings.tick_s / 2)
        + 1
    )
    return [tracks.cut(start, stop) for start, stop in pairwise(sorted({0, *gaps.tolist(), len(tracks)}))]


def _stretches(tracks: Tracks, share: float) -> list[Tracks]:
    """Sample about that share of the frames, evenly."""
    if share >= 1:
        return [tracks]
    length = max(LEAST_STRETCH_FRAMES, round(share * len(tracks) / STRETCHES))
    return [tracks.cut(start, start + length) for start in range(0, len(tracks), round(length / share))]


def _points(parts: Sequence[Tracks]) -> Floats:
    rows = sum(len(part.xy) for part in parts)
    rng = np.random.default_rng(0)
    chosen = [
        part.xy if rows <= SAMPLE_ROWS else rng.choice(part.xy, SAMPLE_ROWS * len(part.xy) // rows)
        for part in parts
    ]
    return np.ascontiguousarray(np.concatenate([np.empty((0, 2)), *chosen], dtype=np.float64))


def _rarity(visits: Floats) -> Floats:
    # The root keeps one resting animal from making every other place rare.
    density = gaussian_filter(np.sqrt(visits).reshape(PLACE_CELLS, -1), 0.6).ravel() + 1e-9
    rarity: Floats = -np.log(density / np.average(density, weights=density) + NEVER_VISITED)
    return rarity
