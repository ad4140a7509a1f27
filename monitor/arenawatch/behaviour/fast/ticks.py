"""Frames at any rate, resampled to the model's fixed tick."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from arenawatch.behaviour.fast.settings import Settings
from arenawatch.core.arrays import Floats, Ints
from arenawatch.observations import Tracks

MAX_CELLS = 200_000  # ticks × ids in one block, which bounds memory however often ids change
ID_BITS = 32  # an object's key is its arena and then its id, so that sorting puts each arena's together


@dataclass(frozen=True)
class Ticks:
    """Consecutive ticks. `samples` is (3, ticks, arenas, objects): x, y and the time of the latest sighting.

    The first ticks were delivered before and are context only. `times_s` and `counts` cover the rest.
    """

    samples: Floats
    times_s: Floats
    counts: Floats  # (ticks, arenas)


class Ticker:
    """Closes a tick on the first frame that is due. Sightings keep their true times: none is interpolated."""

    def __init__(self, settings: Settings, arenas: int = 1) -> None:
        self._tick_s, self._arenas = settings.tick_s, arenas
        self._due_s = -np.inf
        self._waiting: list[Tracks] = []
        self._keys: Ints = np.empty(0, np.int64)
        self._past: Floats = np.empty((3, settings.ticks(max(settings.still_s, settings.progress_s)) + 4, 0))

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
        if size == 1 or len(part.ids) <= 4 * MAX_CELLS:
            owners = part.ids.astype(np.uint32).astype(np.int64)
            owners += 0 if part.arenas is None else part.arenas.astype(np.int64) << ID_BITS
            keys = np.union1d(self._keys, owners)
            if size == 1 or size * len(keys) <= MAX_CELLS:
                yield self._sample(part, ends - ends[0], owners, keys)
                return
        yield from self._blocks(tracks, ends[: size // 2 + 1])
        yield from self._blocks(tracks, ends[size // 2 :])

    def _sample(self, part: Tracks, ends: Ints, owners: Ints, keys: Ints) -> Ticks:
        past, size = self._past.shape[1], len(ends) - 1
        frames = np.repeat(np.arange(len(part)), part.counts)
        ticks = np.repeat(np.arange(size), np.diff(part.offsets[ends]))
        latest = np.full(size * len(keys), -1)
        np.maximum.at(latest, ticks * len(keys) + keys.searchsorted(owners), np.arange(len(frames)))
        cells = np.flatnonzero(latest >= 0)
        rows = latest[cells]

        samples = np.full((3, past + size, len(keys)), np.nan)
        samples[:, :past, keys.searchsorted(self._keys)] = self._past
        samples.reshape(3, -1)[:, past * len(keys) + cells] = [*part.xy[rows].T, part.times_s[frames[rows]]]
        alive = np.isfinite(samples[0, size:]).any(axis=0)
        self._keys, self._past = keys[alive], samples[:, size:, alive]
        samples, times_s = self._by_arena(samples, keys >> ID_BITS), part.times_s[ends[1:] - 1]
        return Ticks(samples, times_s, (samples[2, past:] == times_s[:, None, None]).sum(axis=2, dtype=float))

    def _by_arena(self, samples: Floats, arenas: Ints) -> Floats:
        if self._arenas == 1:
            return samples[:, :, None]
        places = np.arange(len(arenas)) - arenas.searchsorted(arenas)
        spread = np.full((*samples.shape[:2], self._arenas, places.max(initial=0) + 1), np.nan)
        spread[:, :, arenas, places] = samples
        return spread
