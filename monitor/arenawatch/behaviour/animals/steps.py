"""Tracks or an activity table, cut into steps of some seconds, with a speed for each id."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arenawatch.behaviour.animals.model import Rules
from arenawatch.core.arrays import Bools, Floats, Ints
from arenawatch.observations import Activity, Tracks

Label = tuple[int, str]  # an arena, and the source's own id
Points = NDArray[np.complex128]  # x + iy, or NaN
LEAST_MOVES = 2  # between ticks, for a speed


@dataclass(frozen=True, slots=True)
class Step:
    """The ids that were seen in `width_s` of footage."""

    end_s: float
    width_s: float
    labels: list[Label]
    speeds: Floats  # NaN if it was seen too briefly
    distinct: Bools  # surely not another of these animals under a new id
    paths: Points | None = None  # (samples, ids)
    glimpses: dict[Label, complex] = field(
        default_factory=dict
    )  # each id's last place, if some were left out


class Stepper:
    """Steps lie on a grid of the source's time, so they do not depend on how the input is cut up."""

    def __init__(self, tick_s: float, rules: Rules) -> None:
        self._tick_s, self._rules = tick_s, rules
        self._step_s = tick_s * rules.ticks_per_step
        self._index = -math.inf  # of the step that is being filled
        self._frames: list[Tracks] = []
        self._bins: list[tuple[float, Floats]] = []
        self._columns: list[Label] = []
        self._listed: Bools = np.empty(0, bool)

    def push(self, block: Tracks | Activity) -> Iterator[Step]:
        return self._of_tracks(block) if isinstance(block, Tracks) else self._of_activity(block)

    def _of_tracks(self, tracks: Tracks) -> Iterator[Step]:
        if not len(tracks):
            return
        if tracks.times_s[-1] // self._step_s == self._index:
            self._frames.append(tracks)
            return
        indices = tracks.times_s // self._step_s
        starts = np.flatnonzero(np.diff(indices, prepend=np.nan)).tolist()
        for start, stop in zip(starts, [*starts[1:], len(tracks)], strict=True):
            if indices[start] != self._index and self._frames:
                frames, self._frames = self._frames, []
                yield self._measured(frames[0] if len(frames) == 1 else Tracks.joined(frames))
            self._index = float(indices[start])
            self._frames.append(tracks.cut(start, stop))

    def _measured(self, tracks: Tracks) -> Step:
        rules = self._rules
        samples = rules.ticks_per_step * rules.samples_per_tick
        due = np.minimum(((tracks.times_s / self._step_s - self._index) * samples + 1e-6), samples - 1)
        due = due.astype(np.int64)
        sample = np.repeat(due, tracks.counts)
        ids, first, column = np.unique(tracks.ids, return_index=True, return_inverse=True)
        paths = np.full((samples, len(ids)), np.nan, complex)
        paths[sample, column] = tracks.xy[:, 0] + 1j * tracks.xy[:, 1]
        filmed = np.bincount(due, minlength=samples) > 0
        arenas = np.zeros(len(ids), np.int64) if tracks.arenas is None else tracks.arenas[first]
        kept = _one_id_each(np.isfinite(paths[filmed]), arenas, rules.present_quantile)
        names = [tracks.legend.ids[i] if tracks.legend.ids else str(i) for i in ids.tolist()]
        labels = list(zip(arenas.tolist(), names, strict=True))
        glimpses = {}
        if len(kept) < len(ids):
            glimpses = dict(zip(labels, first_points(paths[::-1]).tolist(), strict=True))
            labels, paths = [labels[i] for i in kept.tolist()], paths[:, kept]

        ticks = _mean(paths.reshape(rules.ticks_per_step, rules.samples_per_tick, len(kept)), axis=1)
        speeds = _mean(np.abs(np.diff(ticks, axis=0)), least=LEAST_MOVES) / self._tick_s
        seen_ticks = filmed.reshape(rules.ticks_per_step, -1).any(axis=1).sum()
        if filmed.sum() > 1.5 * seen_ticks:  # in slower footage real paths look like noise too
            strides = _mean(np.abs(np.diff(paths[filmed], axis=0)) ** 2)
            speeds[_mean(np.abs(paths - _mean(paths)) ** 2) < rules.jitter_ratio * strides] = 0
        end_s, width_s = (self._index + 1) * self._step_s, float(seen_ticks * self._tick_s)
        return Step(end_s, width_s, labels, speeds, np.ones(len(kept), bool), paths, glimpses)

    def _of_activity(self, table: Activity) -> Iterator[Step]:
        if not table.legend.ids:
            return
        columns = list(zip(table.arenas.tolist(), table.legend.ids, strict=True))
        if columns != self._columns:
            listed = {label for label, was in zip(self._columns, self._listed, strict=True) if was}
            self._columns, self._bins = columns, []
            self._listed = np.array([not listed or label in listed for label in columns])
        speeds = table.amounts / table.widths_s[:, None]
        for start_s, width_s, row in zip(
            table.times_s.tolist(), table.widths_s.tolist(), speeds, strict=True
        ):
            self._bins.append((width_s, row))
            if (start_s + width_s + 1e-6) // self._step_s > (start_s + 1e-6) // self._step_s:
                yield self._binned(start_s + width_s)

    def _binned(self, end_s: float) -> Step:
        widths_s, rows = zip(*self._bins, strict=True)
        speeds = rows[0] if len(rows) == 1 else _mean(np.array(rows))
        listed, before = np.isfinite(speeds), self._listed
        self._bins, self._listed = [], listed
        if listed.all():
            return Step(end_s, sum(widths_s), self._columns, speeds, before)
        labels = [self._columns[i] for i in np.flatnonzero(listed).tolist()]
        return Step(end_s, sum(widths_s), labels, speeds[listed], before[listed])


def first_points(paths: Points) -> Points:
    points: Points = paths[np.isfinite(paths).argmax(axis=0), np.arange(paths.shape[1])]
    return points


def _mean(values: NDArray[Any], axis: int = 0, least: int = 1) -> NDArray[Any]:
    """Average what is not NaN. Unlike np.nanmean it is quick on small arrays, and silent on empty ones."""
    known = np.isfinite(values)
    counts = known.sum(axis)
    means: NDArray[Any] = np.where(known, values, 0).sum(axis) * (
        1 / np.where(counts < least, np.nan, counts)
    )
    return means


def _one_id_each(seen: Bools, arenas: NDArray[np.integer], quantile: float) -> Ints:
    """Keep, in each arena, as many ids as were present at once: those that were seen the most.

    An id is present from its first sighting to its last. So gaps lose no animal, and new ids add none.
    """
    present = np.logical_or.accumulate(seen) & np.logical_or.accumulate(seen[::-1])[::-1]
    order = np.lexsort((-seen.sum(axis=0), arenas))
    if not len(order):
        return order
    _, starts, arena = np.unique(arenas[order], return_index=True, return_inverse=True)
    counts = np.sort(np.add.reduceat(present[:, order], starts, axis=1, dtype=np.int64), axis=0)
    at_once = counts[round(quantile * (len(counts) - 1))]
    return np.sort(order[np.arange(len(order)) - starts[arena] < at_once[arena]])
