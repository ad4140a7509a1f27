"""Lasting changes in how many objects there are."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from arenawatch.behaviour.fast.settings import Settings
from arenawatch.core.arrays import Floats, Ints, run_lengths


@dataclass(frozen=True)
class Counts:
    """Both are (ticks, arenas). `present` begins with `small_s` of earlier ticks."""

    changes: Floats  # against the usual count; 0 until enough has been seen
    present: Floats

    def cut(self, rows: slice) -> "Counts":
        changes, past = self.changes[rows], len(self.present) - len(self.changes)
        return Counts(changes, self.present[rows.start : rows.start + past + len(changes)])


class CountMonitor:
    def __init__(self, usual: Floats, settings: Settings) -> None:
        self._usual, arenas = usual, len(usual)
        self._brief = settings.ticks(settings.brief_s) | 1
        self._counts: Floats = np.zeros((settings.ticks(settings.present_s), arenas))
        self.present: Floats = np.full((settings.ticks(settings.small_s), arenas), usual)
        self._ages: Ints = np.zeros(arenas, np.int64)

    def push(self, counts: Floats, *, empty_is_unseen: bool = False) -> Counts:
        size, past = len(counts), len(self.present)
        counts = np.concatenate([self._counts, counts])
        latest = sliding_window_view(counts[1:], len(self._counts), axis=0).max(axis=-1)
        credible = np.maximum(counts[-size:], self._usual)  # an extra one counts only while it is seen
        unseen = np.broadcast_to((latest.sum(axis=1, keepdims=True) == 0) & empty_is_unseen, latest.shape)
        present = np.concatenate([self.present, np.where(unseen, self._usual, np.minimum(latest, credible))])
        ages = run_lengths(~unseen, self._ages)
        self._counts, self.present, self._ages = counts[size:], present[size:], ages[-1]

        change = present - self._usual
        median = np.sort(sliding_window_view(change, self._brief, axis=0)[-size:])[..., self._brief // 2]
        sums = np.cumsum(change, axis=0)
        # Animals that touch at the start are undercounted until they part, so a lack gets the full time.
        spans = np.where(median < 0, past, np.clip(ages, 1, past))
        before = np.take_along_axis(sums, np.arange(past, past + size)[:, None] - spans, axis=0)
        agreed = np.clip((sums[past:] - before) / spans, np.minimum(median, 0), np.maximum(median, 0))
        return Counts(agreed * (ages > self._brief // 2), present)
