"""Measures by the bin, for each arena and each animal. They need no model."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from arenawatch.behaviour.steps import Stepper, Steps
from arenawatch.core.arrays import Floats, Ints
from arenawatch.observations import Activity, Tracks

# What is added up over each animal's steps in a bin.
SUMS = ("samples", "seen_s", "tracked_s", "distance", "moving_s", "turns", "turned", "x", "y", "spread")


@dataclass(frozen=True)
class Measures:
    """One row for each bin and arena, or each bin and animal, in rising time. NaN is "not known".

    Lengths are in the source's unit. An arena's row describes its average animal.
    """

    time_s: Floats  # the bin's start
    width_s: Floats  # less than a whole bin at the ends of a source
    local_s: Floats
    arena: Ints
    id: Ints  # −1 in an arena's row; from an activity table, the animal's column
    objects: Floats  # animals present, whether or not every frame shows them
    coverage: Floats  # the share of their time in a whole bin for which they were seen
    activity: Floats  # the distance covered, with gaps filled at the speed seen
    speed: Floats  # a second
    moving_share: Floats  # of the time
    moving_speed: Floats  # while moving
    turn_deg: Floats  # the mean change of heading from one step to the next, while moving
    x: Floats  # the mean position
    y: Floats
    spread: Floats  # the mean distance from the middle of the group

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        rows = list(parts)
        return cls(*(np.concatenate([getattr(part, field.name) for part in rows]) for field in fields(cls)))


@dataclass(frozen=True)
class Bins:
    """Finished bins, and the `SUMS` of each animal that was seen in each. Unfilmed bins are left out."""

    bin_s: float
    times_s: Floats  # (bins,)
    widths_s: Floats
    local_s: Floats
    filmed_s: Floats
    ready_s: Floats  # when each is known to have ended, however the source is cut into blocks
    bins: Ints  # (rows,) from here on; an index into the above
    ids: Ints
    arenas: Ints
    present_s: Floats  # from the animal's first sighting in the bin to its last
    sums: dict[str, Floats]

    def per_animal(self) -> Measures:
        return self._measures(self.bins, self.arenas, self.ids, np.ones(len(self.ids)), self.sums)

    def per_arena(self, arenas: int = 1) -> Measures:
        """Give each of `arenas` a row in each bin, even when it is empty."""
        cells, size = self.bins * arenas + self.arenas, len(self.times_s) * arenas
        sums = {
            name: np.bincount(cells, values, size).astype(np.float64) for name, values in self.sums.items()
        }
        present = np.bincount(cells, np.minimum(self.present_s / self.filmed_s[self.bins], 1), size)
        objects = np.maximum(np.rint(present), present > 0)
        bins, arena = np.divmod(np.arange(size), arenas)
        return self._measures(bins, arena, np.full(size, -1), objects, sums)

    def _measures(
        self, bins: Ints, arenas: Ints, ids: Ints, objects: Floats, sums: dict[str, Floats]
    ) -> Measures:
        def mean(name: str, over: str) -> Floats:
            return np.where(sums[over] > 0, sums[name], np.nan) / np.maximum(sums[over], 1e-12)

        speed = np.maximum(mean("distance", "tracked_s"), 0)
        return Measures(
            *(self.times_s[bins], self.widths_s[bins], self.local_s[bins], arenas, ids, objects),
            coverage=np.minimum(sums["seen_s"] / (np.maximum(objects, 1) * self.bin_s), 1),
            activity=speed * self.widths_s[bins],
            speed=speed,
            moving_share=mean("moving_s", "tracked_s"),
            moving_speed=np.maximum(mean("distance", "moving_s"), 0),
            turn_deg=np.degrees(mean("turned", "turns")),
            x=mean("x", "samples"),
            y=mean("y", "samples"),
            spread=mean("spread", "samples"),
        )


class Measurer:
    """Takes frames in any grouping, and yields each bin a few seconds after its end.

    Bins start at multiples of `bin_s` in the source's time.
    """

    def __init__(self, bin_s: float = 60.0) -> None:
        self._bin_s = bin_s
        self._stepper = Stepper()
        self._start_s, self._end_s = np.inf, -np.inf
        # The open bin so far. Each table has its keys, then two columns that keep their least, then sums.
        self._clock: Floats = np.empty((0, 4))
        self._animals: Floats = np.empty((0, 5 + len(SUMS)))

    def push(self, tracks: Tracks) -> Iterator[Bins]:
        for steps in self._stepper.push(tracks):
            self._add(steps)
            yield from self._close(self._clock[-1, 0])

    def finish(self) -> Iterator[Bins]:
        """Yield what is left, which ends with a partial bin."""
        for steps in self._stepper.finish():
            self._add(steps)
        yield from self._close(np.inf)

    def _add(self, steps: Steps) -> None:
        times_s, widths_s, samples = steps.sample_times_s, steps.sample_widths_s, steps.samples
        self._start_s, self._end_s = min(self._start_s, times_s[0]), times_s[-1] + widths_s[-1]
        bins = np.floor(times_s / self._bin_s + 1e-9)
        clock = np.column_stack([bins, steps.sample_local_s - times_s, steps.sample_ready_s, widths_s])
        self._clock = _merged(np.concatenate([self._clock, clock]), keys=1)

        groups = np.unique(steps.arenas * len(bins) + samples, return_inverse=True)[1]
        x, y = steps.points.real, steps.points.imag
        middles = (np.bincount(groups, x) + 1j * np.bincount(groups, y)) / np.bincount(groups)
        sums = {
            "samples": np.ones(len(samples)),
            "seen_s": steps.seen * widths_s[samples],
            "tracked_s": steps.durations_s,
            "distance": steps.lengths,
            "moving_s": steps.durations_s * steps.moving,
            "turns": np.isfinite(steps.turns),
            "turned": np.nan_to_num(steps.turns),
            "x": x,
            "y": y,
            "spread": np.abs(steps.points - middles[groups]),
        }
        keys, span = (
            (bins[samples], steps.arenas, steps.ids),
            (times_s[samples], -(times_s + widths_s)[samples]),
        )
        animals = np.column_stack([*keys, *span, *(sums[name] for name in SUMS)])
        self._animals = _merged(np.concatenate([self._animals, animals]), keys=3)

    def _close(self, before: float) -> Iterator[Bins]:
        clock, self._clock = np.split(self._clock, [self._clock[:, 0].searchsorted(before)])
        animals, self._animals = np.split(self._animals, [self._animals[:, 0].searchsorted(before)])
        if len(clock):
            starts_s = clock[:, 0] * self._bin_s
            widths_s = np.minimum(starts_s + self._bin_s, self._end_s) - np.maximum(starts_s, self._start_s)
            # A bin is known to have ended when the first sample of the next is ready.
            ready_s = np.concatenate([clock[1:, 2], self._clock[:, 2], [self._end_s]])[: len(clock)]
            yield Bins(
                *(self._bin_s, starts_s, widths_s, starts_s + clock[:, 1], clock[:, 3]),
                ready_s=ready_s,
                bins=clock[:, 0].searchsorted(animals[:, 0]),
                arenas=animals[:, 1].astype(np.int64),
                ids=animals[:, 2].astype(np.int64),
                present_s=-animals[:, 4] - animals[:, 3],
                sums=dict(zip(SUMS, animals[:, 5:].T, strict=True)),
            )


def measure_tracks(blocks: Iterable[Tracks], bin_s: float = 60.0) -> Iterator[Bins]:
    """Measure a whole source."""
    measurer = Measurer(bin_s)
    for block in blocks:
        yield from measurer.push(block)
    yield from measurer.finish()


def measure_activity(table: Activity, bin_s: float = 60.0) -> Bins:
    """Gather a whole activity table into bins. A row that is longer than a bin is shared out evenly.

    A table cannot say where animals were, nor for how much of a row they moved, so those measures are NaN.
    """
    rows, bins, shares_s = shared_out(table.times_s, table.widths_s, bin_s)
    bins, firsts = np.unique(bins, return_index=True)
    rates = (table.amounts / table.widths_s[:, None])[rows]
    seen_s = np.add.reduceat(np.isfinite(rates) * shares_s[:, None], firsts)
    distance = np.add.reduceat(np.nan_to_num(rates) * shares_s[:, None], firsts)
    cells = np.nonzero(seen_s)
    sums = dict.fromkeys(SUMS, np.full(len(cells[0]), np.nan))
    sums |= {"seen_s": seen_s[cells], "tracked_s": seen_s[cells], "distance": distance[cells]}
    starts_s, filmed_s = bins.astype(np.float64) * bin_s, np.add.reduceat(shares_s, firsts)
    first_s, end_s = table.times_s[:1], (table.times_s + table.widths_s)[-1:]
    return Bins(
        bin_s,
        starts_s,
        widths_s=np.minimum(starts_s + bin_s, end_s) - np.maximum(starts_s, first_s),
        local_s=starts_s + (table.local_s - table.times_s)[rows[firsts]],
        filmed_s=filmed_s,
        ready_s=starts_s + bin_s,
        bins=cells[0],
        ids=cells[1],
        arenas=table.arenas[cells[1]],
        present_s=filmed_s[cells[0]],
        sums=sums,
    )


def shared_out(times_s: Floats, widths_s: Floats, bin_s: float) -> tuple[Ints, Ints, Floats]:
    """Cut rows where bins meet. Return each piece's row, bin and length."""
    first = np.floor(times_s / bin_s + 1e-6).astype(np.int64)
    counts = np.maximum(np.ceil((times_s + widths_s) / bin_s - 1e-6).astype(np.int64) - first, 1)
    rows = np.repeat(np.arange(len(counts)), counts)
    bins = first[rows] + np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]
    ends_s = np.minimum((times_s + widths_s)[rows], (bins + 1) * bin_s)
    return rows, bins, ends_s - np.maximum(times_s[rows], bins * bin_s)


def _merged(table: Floats, keys: int) -> Floats:
    """Sort by the first `keys` columns and merge equals: the least of the next two, the sum of the rest."""
    table = table[np.lexsort(table[:, :keys].T[::-1])]
    firsts = np.flatnonzero(np.diff(table[:, :keys], axis=0, prepend=np.nan).any(axis=1))
    least, sums = np.split(table, [keys + 2], axis=1)
    return np.column_stack([np.fmin.reduceat(least, firsts), np.add.reduceat(sums, firsts)])
