"""Frames at any rate, resampled to the model's fixed tick."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from arenawatch.arrays import Bools, Floats, Ints
from arenawatch.observations import Tracks

MAX_CELLS = 200_000  # ticks × ids in one block, which bounds memory however often ids change
SLOWEST_TICK_S = 0.4


def ticks_in(seconds: float, tick_s: float) -> int:
    """Count the ticks in a span. For time-lapse footage every span stretches with the tick."""
    return max(1, round(seconds / min(tick_s, SLOWEST_TICK_S)))


def run_lengths(holds: Bools, before: int = 0, counted: Bools | None = None) -> Ints:
    """Count, at each tick, for how many (`counted`) ticks something has held, given how many it had `before`."""
    tick = np.arange(1, len(holds) + 1) if counted is None else np.cumsum(counted)
    lengths: Ints = tick - np.maximum.accumulate(np.where(holds, -before, tick))
    return lengths


@dataclass(frozen=True)
class Ticks:
    """Consecutive ticks. `samples` is (3, ticks, ids): x, y and the time of each object's latest sighting.

    The first ticks were delivered before and are context only. `times_s` and `counts` cover the rest.
    """

    samples: Floats
    times_s: Floats
    counts: Floats


class Ticker:
    """Closes a tick on the first frame that is due. Sightings keep their true times: none is interpolated."""

    def __init__(self, tick_s: float, past: int) -> None:
        self._tick_s = tick_s
        self._due_s = -np.inf
        self._waiting: list[Tracks] = []
        self._ids: Ints = np.empty(0, np.int64)
        self._past: Floats = np.empty((3, past, 0))

    def push(self, tracks: Tracks) -> Iterator[Ticks]:
        """Take the next frames, any number of them: the ticks do not depend on how frames are grouped."""
        if not len(tracks) or tracks.times_s[-1] < self._due_s:
            self._waiting.append(tracks)
            return
        tracks = Tracks.joined([*self._waiting, tracks]) if self._waiting else tracks
        ends, times = [0], tracks.times_s
        while (frame := int(times.searchsorted(self._due_s))) < len(times):
            ends.append(frame + 1)
            # Keep to the beat while frames allow, so that ticks average `tick_s` at any frame rate.
            beat_s = self._due_s if self._due_s > -np.inf else float(times[frame]) - 0.05 * self._tick_s
            self._due_s = max(beat_s + self._tick_s, float(times[frame]) + 0.6 * self._tick_s)
        self._waiting = [tracks.cut(ends[-1], len(tracks))] if ends[-1] < len(tracks) else []
        yield from self._blocks(tracks, np.array(ends))

    def _blocks(self, tracks: Tracks, ends: Ints) -> Iterator[Ticks]:
        part, size = tracks.cut(int(ends[0]), int(ends[-1])), len(ends) - 1
        ids = None if size > 1 and len(part.ids) > 4 * MAX_CELLS else np.union1d(self._ids, part.ids)
        if ids is None or (size > 1 and size * len(ids) > MAX_CELLS):
            yield from self._blocks(tracks, ends[: size // 2 + 1])
            yield from self._blocks(tracks, ends[size // 2 :])
            return
        past, counts, ends = self._past.shape[1], part.counts, ends - ends[0]
        frames = np.repeat(np.arange(len(part)), counts)
        ticks = np.repeat(np.arange(size), np.diff(part.offsets[ends]))
        latest = np.full(size * len(ids), -1)
        np.maximum.at(latest, ticks * len(ids) + ids.searchsorted(part.ids), np.arange(len(frames)))
        cells = np.flatnonzero(latest >= 0)
        rows = latest[cells]

        samples = np.full((3, past + size, len(ids)), np.nan)
        samples[:, :past, ids.searchsorted(self._ids)] = self._past
        samples.reshape(3, -1)[:, past * len(ids) + cells] = [*part.xy[rows].T, part.times_s[frames[rows]]]
        alive = np.isfinite(samples[0, size:]).any(axis=0)
        self._ids, self._past = ids[alive], samples[:, size:, alive]
        yield Ticks(samples, part.times_s[ends[1:] - 1], counts[ends[1:] - 1].astype(np.float64))
