"""Each animal's path, sampled five times a second, as steps whose lengths leave out jitter and jumps.

It needs no model: the jitter is estimated afresh for each animal every few seconds. A step that stands clear
of the jitter counts in full. A shorter one counts only for its part along the way that the animal is going,
which jitter adds to as often as it takes away. Points are complex numbers, x + iy.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from arenawatch.core.arrays import Bools, Floats, Ints
from arenawatch.observations import Tracks

Points = NDArray[np.complex128]

SAMPLE_S = 0.2
CHUNK = 40  # samples that share an estimate of the jitter; enough for a median, and only 8 s of delay
CONTEXT = 12  # samples on either side that may bear on a step
CHORDS = (1, 3, CONTEXT - 1)  # samples on either side over which the way ahead is sought
CLEAR = 4.5  # standard deviations; jitter alone goes this far once in 25,000 steps
LONGEST_STEP = 2.5  # usual intervals; over a longer gap turns would hide distance
JUMP = 3.0  # times both the neighbouring steps' speed and the top speed so far
TOP_SHARE = 0.9  # of moving steps are under the top speed; swaps are far rarer than the rest
SPEED_CLASSES = 2.0 ** np.arange(-24, 24, 0.25)  # wide enough for any unit of length
MAX_ROWS = 200_000  # worked on at once, which bounds memory


@dataclass(frozen=True)
class Steps:
    """One row for each animal and sample, with the step from there to its next sample.

    A step across a gap or a jump has a duration and a length of 0. Short lengths may be negative.
    """

    sample_times_s: Floats  # (samples,), including those in which nobody was seen
    sample_local_s: Floats
    sample_widths_s: Floats  # the time that each stands for
    sample_ready_s: Floats  # the time of the frame with which each can be yielded, at the earliest
    samples: Ints  # (rows,) from here on
    ids: Ints
    arenas: Ints
    points: Points
    seen: Floats  # the share of the sample's frames that show the animal
    durations_s: Floats
    lengths: Floats
    moving: Bools
    turns: Floats  # radians from the step before; NaN unless both stand clear of the jitter


class Stepper:
    """Takes frames in any grouping, and yields the same steps a few seconds later."""

    def __init__(self) -> None:
        self._waiting: list[Tracks] = []
        self._done = 0  # how many of the waiting samples are context only
        self._count, self._cell = 0, np.nan
        self._speeds = np.zeros(len(SPEED_CLASSES) + 1)

    def push(self, tracks: Tracks) -> Iterator[Steps]:
        stride = max(1, MAX_ROWS * len(tracks) // max(len(tracks.ids), 1))
        for start in range(0, len(tracks), stride):
            part = tracks.cut(start, min(start + stride, len(tracks)))
            cells = _cells(part.times_s)
            self._count += int(np.count_nonzero(cells[1:] != cells[:-1]) + (cells[0] != self._cell))
            self._cell = cells[-1]
            self._waiting.append(part)
            if (ready := (self._count - 1 - self._done - CONTEXT) // CHUNK * CHUNK) > 0:
                yield self._take(ready)

    def finish(self) -> Iterator[Steps]:
        if self._count > self._done:
            yield self._take(self._count - self._done)

    def _take(self, count: int) -> Steps:
        tracks, start, stop = Tracks.joined(self._waiting), self._done, self._done + count
        _, firsts, sample_of = np.unique(_cells(tracks.times_s), return_index=True, return_inverse=True)
        self._done = min(CONTEXT, stop)
        self._waiting = [tracks.cut(int(firsts[stop - self._done]), len(tracks))]
        self._count = len(firsts) - stop + self._done

        # Each animal's first sighting in each sample, in the order of its path.
        frames, pitch = np.repeat(np.arange(len(tracks)), tracks.counts), len(firsts) + CONTEXT + CHUNK
        keys = tracks.ids.astype(np.int64) * pitch + sample_of[frames]
        keys, rows, sightings = np.unique(keys, return_index=True, return_counts=True)
        own = np.flatnonzero((keys % pitch >= start) & (keys % pitch < stop))
        samples, ids = keys[own] % pitch - start, keys[own] // pitch
        points = tracks.xy[rows, 0].astype(np.float64) + 1j * tracks.xy[rows, 1]
        path = _Path(points, tracks.times_s[frames[rows]], keys, own)

        intervals_s = np.append(np.diff(tracks.times_s[firsts]), np.nan)[start:stop]
        usual_s = np.nan_to_num(_medians(intervals_s, *np.divmod(np.arange(count), CHUNK)), nan=SAMPLE_S)
        tracklets = np.unique(ids * pitch + samples // CHUNK, return_inverse=True)[1]
        with np.errstate(invalid="ignore", divide="ignore"):
            noise = path.step_noise(tracklets, samples % CHUNK)
            durations_s = path.at(1)[1] - path.at(0)[1]
            valid = (durations_s > 0) & (durations_s <= LONGEST_STEP * usual_s[samples])
            clear = np.abs(path.step(0)) > CLEAR * np.sqrt(noise)
            valid &= ~self._jumps(path, valid & clear, samples // CHUNK)
            # Medians miss a position that only flickers now and then.
            flicker = np.bincount(tracklets, np.where(valid, path.undone(), 0)) / np.bincount(tracklets)
            lengths, moving, turns = path.lengths(np.maximum(noise, flicker[tracklets]))
        last_needed = np.minimum((np.arange(count) // CHUNK + 1) * CHUNK + start + CONTEXT, len(firsts) - 1)
        return Steps(
            tracks.times_s[firsts[start:stop]],
            np.full(count, np.nan) if tracks.local_s is None else tracks.local_s[firsts[start:stop]],
            np.where(intervals_s <= LONGEST_STEP * usual_s, intervals_s, usual_s),
            tracks.times_s[firsts[last_needed]],
            samples,
            ids,
            np.zeros_like(ids) if tracks.arenas is None else tracks.arenas[rows[own]].astype(np.int64),
            points[own],
            sightings[own] / np.bincount(sample_of)[samples + start],
            np.where(valid, durations_s, 0),
            np.where(valid, lengths, 0),
            valid & moving,
            np.where(valid, turns, np.nan),
        )

    def _jumps(self, path: "_Path", clear: Bools, chunks: Ints) -> Bools:
        """Mark swaps and stray points. A hop from rest is as sudden, but no faster than others have been."""
        speeds, size = path.speed(0), len(self._speeds)
        cells = chunks[clear] * size + SPEED_CLASSES.searchsorted(speeds[clear])
        counts = np.bincount(cells, minlength=(chunks.max(initial=0) + 1) * size).reshape(-1, size)
        counts = self._speeds + counts.cumsum(axis=0)
        self._speeds, below = counts[-1], counts.cumsum(axis=1)
        top = SPEED_CLASSES[(below[:, :-2] < TOP_SHARE * below[:, -1:]).sum(axis=1)]
        # A stray point makes two long steps, so one fast neighbour is no excuse.
        alike = sum(JUMP * path.speed(shift) > speeds for shift in (-2, -1, 1, 2))
        jumps: Bools = clear & (speeds > JUMP * top[chunks]) & (np.asarray(alike) < 2)
        return jumps


class _Path:
    """Sightings sorted by `keys`, which rise by one a sample and leap between animals."""

    def __init__(self, points: Points, times_s: Floats, keys: Ints, own: Ints) -> None:
        self._points, self._times_s, self._own = points, times_s, own
        self._first = keys.searchsorted(keys[own] - CONTEXT)
        self._last = keys.searchsorted(keys[own] + CONTEXT, "right") - 1
        self._shifted: dict[int, tuple[Points, Floats]] = {}

    def at(self, shift: int) -> tuple[Points, Floats]:
        """Return the sighting `shift` later than each of the `own`, or the nearest to it that there is."""
        if shift not in self._shifted:
            rows = np.clip(self._own + shift, self._first, self._last)
            self._shifted[shift] = self._points[rows], self._times_s[rows]
        return self._shifted[shift]

    def step(self, shift: int) -> Points:
        return self.at(shift + 1)[0] - self.at(shift)[0]

    def speed(self, shift: int) -> Floats:
        return np.abs(self.step(shift)) / (self.at(shift + 1)[1] - self.at(shift)[1])

    def step_noise(self, tracklets: Ints, places: Ints) -> Floats:
        """Return the variance that jitter gives a step along one axis, which is twice a position's."""
        # Jitter bends a path one way and then the other, whereas an animal keeps turning the same way.
        bend, next_bend = self._bend(0), self._bend(1)
        against, along = (
            _medians(np.abs(both) ** 2, tracklets, places) for both in (bend - next_bend, bend + next_bend)
        )
        # Hops bend it both ways too, but between them are steps shorter than such jitter would allow.
        steps = np.where(self.at(1)[1] > self.at(0)[1], np.abs(self.step(0)) ** 2, np.nan)
        most = np.nan_to_num(_medians(steps, tracklets, places))
        noise: Floats = np.minimum(np.fmax(against - along, 0) / (4 * np.log(2)), most / np.log(2))
        return noise

    def undone(self) -> Floats:
        """Return the squared length of each step that goes back to where the one before began, or else 0."""
        length = np.abs(self.step(0))
        return np.where(np.abs(self.step(0) + self.step(-1)) < length / 3, length**2, 0)

    def _bend(self, shift: int) -> Points:
        """Return how far a sighting lies from where steady motion between its neighbours would put it."""
        before_s, now_s, after_s = (self.at(shift + i)[1] for i in (-1, 0, 1))
        share = np.where((before_s < now_s) & (now_s < after_s), now_s - before_s, np.nan) / (
            after_s - before_s
        )
        bend: Points = self.step(shift - 1) * (1 - share) - self.step(shift) * share
        return bend

    def lengths(self, noise: Floats) -> tuple[Floats, Bools, Floats]:
        """Return each step's length, whether the animal is on the move, and how far it turned."""
        step, before, limit = self.step(0), self.step(-1), CLEAR * np.sqrt(noise)
        moving = np.abs(step) > limit
        turns = np.where(moving & (np.abs(before) > limit), np.abs(np.angle(step * before.conj())), np.nan)
        lengths, found = np.where(moving, np.sqrt(np.abs(step) ** 2 - noise), 0), moving
        for reach in CHORDS:
            chord = self.at(1 + reach)[0] - self.at(-reach)[0]
            going = ~found & (np.abs(chord) > limit)
            lengths, found = (
                np.where(going, (step * chord.conj()).real / np.abs(chord), lengths),
                found | going,
            )
            if reach == CHORDS[0]:  # a longer chord would count the rests beside a walk
                moving = found & (step != 0)
        return lengths, moving, turns


def _cells(times_s: Floats) -> Floats:
    cells: Floats = np.floor(times_s / SAMPLE_S + 0.02)  # a frame that is due must not be rounded to early
    return cells


def _medians(values: Floats, groups: Ints, places: Ints) -> Floats:
    """Give each value the median of its group, in which it has one of `CHUNK` places. NaN is left out."""
    table = np.full((groups.max(initial=0) + 1, CHUNK), np.nan)
    table[groups, places] = values
    table.sort(axis=1)
    medians: Floats = table[np.arange(len(table)), np.maximum(np.isfinite(table).sum(axis=1) - 1, 0) // 2]
    return medians[groups]
