"""Frames at any rate, resampled to the model's fixed tick."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from arenawatch.behaviour.fast.settings import Settings
from arenawatch.core.arrays import Floats, Ints
from arenawatch.observations import Tracks

MAX_CELLS = 600_000  # frames × ids in one block, which bounds memory however often ids change
ONE_ARENA = np.zeros((1, 2))
FOURTH = np.array([1, -4, 6, -4, 1]) / np.sqrt(2 * 70)  # leaves little of a path, and all of its jitter
ID_BITS = 32  # an object's key is its arena and then its id, so that sorting puts each arena's together


@dataclass(frozen=True)
class Ticks:
    """Consecutive ticks. `samples` is (3, ticks, arenas, objects): x, y and the time of the latest sighting.

    The first ticks were delivered before and are context only. `times_s` and `counts` cover the rest.
    """

    samples: Floats
    times_s: Floats
    local_s: Floats
    counts: Floats  # (ticks, arenas)
    roughness: Floats  # (ticks, arenas, objects): a squared fourth difference, as the jitter's variance


class Ticker:
    """Closes a tick on the first frame that is due. Sightings keep their true times: none is interpolated."""

    def __init__(self, settings: Settings, origins: Floats = ONE_ARENA) -> None:
        """Positions are taken from `origins` (arenas, 2). With only one, the whole picture is one arena."""
        self._tick_s, self._origins, self._arenas = settings.tick_s, origins, len(origins)
        self._frames: Floats = np.empty((3, len(FOURTH) - 1, 0))  # the last ones, as the samples are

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
        if size == 1 or len(part.ids) <= MAX_CELLS:
            owners = part.ids.astype(np.uint32).astype(np.int64)
            owners += (
                0 if part.arenas is None or self._arenas == 1 else part.arenas.astype(np.int64) << ID_BITS
            )
            keys = np.union1d(self._keys, owners)
            if size == 1 or len(part) * len(keys) <= MAX_CELLS:
                yield self._sample(part, ends - ends[0], owners, keys)
                return
        yield from self._blocks(tracks, ends[: size // 2 + 1])
        yield from self._blocks(tracks, ends[size // 2 :])

    def _sample(self, part: Tracks, ends: Ints, owners: Ints, keys: Ints) -> Ticks:
        past, size, known = self._past.shape[1], len(ends) - 1, keys.searchsorted(self._keys)
        # Every frame, after the last few of the block before.
        rows, columns = np.repeat(np.arange(len(part)), part.counts), keys.searchsorted(owners)
        frames = np.full((3, (before := self._frames.shape[1]) + len(part), len(keys)), np.nan)
        frames[:, :before, known] = self._frames
        xy = part.xy - self._origins[owners >> ID_BITS] if self._arenas > 1 else part.xy
        frames.reshape(3, -1)[:, (before + rows) * len(keys) + columns] = [*xy.T, part.times_s[rows]]

        # An object that was not seen in a tick gets that tick's first frame, in which it is NaN.
        seen = np.where(np.isnan(frames[2, before:]), 0, np.arange(len(part))[:, None])
        latest = np.maximum(np.maximum.reduceat(seen, ends[:-1]), ends[:-1, None])
        samples = np.full((3, past + size, len(keys)), np.nan)
        samples[:, :past, known] = self._past
        samples[:, past:] = frames[:, before + latest, np.arange(len(keys))]
        alive = np.isfinite(samples[0, size:]).any(axis=0)
        self._keys, self._past, self._frames = (
            keys[alive],
            samples[:, size:, alive],
            frames[:, -before:, alive],
        )

        arenas, last = keys >> ID_BITS, ends[1:] - 1
        samples, times_s = self._by_arena(samples, arenas), part.times_s[last]
        return Ticks(
            samples,
            times_s,
            np.full(size, np.nan) if part.local_s is None else part.local_s[last],
            (samples[2, past:] == times_s[:, None, None]).sum(axis=2, dtype=float),
            self._by_arena(self._roughness(frames[:, last + np.arange(len(FOURTH))[:, None]])[None], arenas)[
                0
            ],
        )

    def _roughness(self, frames: Floats) -> Floats:
        """Take (3, 5, ticks, objects). Between slow or uneven frames, motion would pass for jitter."""
        x, y = np.einsum("f,afto->ato", FOURTH, frames[:2])
        steps_s = np.diff(frames[2], axis=0)
        longest_s = steps_s.max(axis=0)
        usable = (longest_s < 0.55 * self._tick_s) & (longest_s < 1.25 * steps_s.min(axis=0))
        return np.where(usable, x * x + y * y, np.nan)

    def _by_arena(self, samples: Floats, arenas: Ints) -> Floats:
        if self._arenas == 1:
            return samples[:, :, None]
        places = np.arange(len(arenas)) - arenas.searchsorted(arenas)
        spread = np.full((*samples.shape[:2], self._arenas, places.max(initial=0) + 1), np.nan)
        spread[:, :, arenas, places] = samples
        return spread
