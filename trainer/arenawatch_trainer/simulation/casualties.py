"""What befalls a single animal, applied to real or simulated recordings.

The tracker's jitter and gaps stay as the recording has them, so that neither gives the answer away.
Each function on tracks takes the animal's id, which it needs to keep for the whole recording.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from arenawatch.core.arrays import Bools, Floats, Ints
from arenawatch.observations import Activity, Tracks
from arenawatch_trainer.simulation.disturbances import Disturbance, Paths

SLOWED = 0.3  # of its own pace
DRIFT_SHARE, DRIFT_TURN_S = 0.01, 60.0  # a body circles at this share of its living speed
NUDGE_S, NUDGE_EVERY_S = 0.25, 60.0  # and now and then is pushed as far as it used to go in this time
LEAST_JITTER = 0.005  # of a second's travel, for footage too slow to show its own


def one_dies(tracks: Tracks, animal: int, onset_s: float, seed: int = 0) -> Tracks:
    """It stops where it is. The body drifts a little and is nudged."""
    rng, paths = np.random.default_rng(seed), _paths(tracks, animal)
    dead = tracks.times_s >= onset_s
    since_s, motion = tracks.times_s[dead] - onset_s, paths.motion[:, 0]
    speed = np.linalg.norm(np.diff(motion, axis=0), axis=1).mean() / paths.step_s
    moves = DRIFT_SHARE * speed * paths.step_s * np.exp(1j * since_s / DRIFT_TURN_S)
    nudged = rng.random(len(since_s)) < paths.step_s / NUDGE_EVERY_S
    moves += nudged * NUDGE_S * speed * np.exp(2j * np.pi * rng.random(len(since_s)))
    jitter = paths.jitter[dead, 0] + rng.normal(0, LEAST_JITTER * speed, (len(since_s), 2))
    path = motion.copy()
    path[dead] = motion[dead][:1] + np.cumsum(np.c_[moves.real, moves.imag], axis=0) + jitter
    return _moved(tracks, animal, onset_s, path)


def one_slows(tracks: Tracks, animal: int, onset_s: float, seed: int = 0) -> Tracks:
    """It follows its own path at under a third of the pace."""
    slowed = _paths(tracks, animal).disturbed(
        Disturbance("slowed", pace=lambda _: SLOWED), onset_s, seed=seed
    )
    return _moved(tracks, animal, onset_s, slowed[:, 0])


def one_removed(tracks: Tracks, animal: int, onset_s: float, seed: int = 0) -> Tracks:
    """It is never seen again."""
    return tracks.of_rows(np.flatnonzero(~_after(tracks, animal, onset_s)))


def one_added(tracks: Tracks, animal: int, onset_s: float, seed: int = 0) -> Tracks:
    """A newcomer, with the next free id, does what this animal did at another time."""
    rows = np.sort(np.r_[np.arange(len(tracks.ids)), np.flatnonzero(_after(tracks, animal, onset_s))])
    added, copies, newcomer = (
        tracks.of_rows(rows),
        np.diff(rows, prepend=-1) == 0,
        int(tracks.ids.max()) + 1,
    )
    added = replace(added, ids=np.where(copies, newcomer, added.ids).astype(np.int32))
    if names := tracks.legend.ids:
        added = replace(added, legend=replace(tracks.legend, ids=(*names[:newcomer], "newcomer")))
    paths = _paths(tracks, animal)
    shift = round(np.random.default_rng(seed).uniform(0.25, 0.75) * len(tracks))
    return _moved(added, newcomer, onset_s, np.roll(paths.motion + paths.jitter, shift, axis=0)[:, 0])


def one_dies_in_table(table: Activity, animal: int, onset_s: float) -> Activity:
    """The animal in this column shows no more activity. Its rows go on."""
    amounts = table.amounts.copy()
    amounts[table.times_s >= onset_s, animal] *= 0
    return replace(table, amounts=amounts)


# Each with the cause that an alert should lead with.
CASUALTIES: dict[str, tuple[Callable[[Tracks, int, float, int], Tracks], str]] = {
    "one_dies": (one_dies, "stopped"),
    "one_slows": (one_slows, "slower"),
    "one_removed": (one_removed, "fewer"),
    "one_added": (one_added, "more"),
}


def _frames(tracks: Tracks) -> Ints:
    return np.repeat(np.arange(len(tracks)), tracks.counts)


def _after(tracks: Tracks, animal: int, onset_s: float) -> Bools:
    rows: Bools = (tracks.ids == animal) & (tracks.times_s[_frames(tracks)] >= onset_s)
    return rows


def _paths(tracks: Tracks, animal: int) -> Paths:
    path, rows = np.full((len(tracks), 1, 2), np.nan), tracks.ids == animal
    path[_frames(tracks)[rows], 0] = tracks.xy[rows]
    paths = Paths(tracks.times_s, path)
    paths.jitter = np.nan_to_num(paths.jitter)
    return paths


def _moved(tracks: Tracks, animal: int, onset_s: float, path: Floats) -> Tracks:
    """Put the animal on this path, in the frames in which it was seen."""
    xy, rows = tracks.xy.copy(), _after(tracks, animal, onset_s)
    xy[rows] = path[_frames(tracks)[rows]]
    return replace(tracks, xy=xy).of_rows(np.flatnonzero(np.isfinite(xy[:, 0])))
