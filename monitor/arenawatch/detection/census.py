"""Lasting changes in how many objects there are."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from arenawatch.arrays import Floats
from arenawatch.detection.ticks import run_lengths, ticks_in

PRESENT_S = 4.0  # none is missing if all were seen at once in this time
BRIEF_S = 16.0  # a change must fill half of this, however large it is
SMALL_S = 40.0  # and a small change most of this


@dataclass(frozen=True)
class Headcount:
    """One row a tick. `present` begins with `SMALL_S` of earlier ticks."""

    changes: Floats  # against the usual count; NaN until enough has been seen
    present: Floats


class Census:
    def __init__(self, usual: float, tick_s: float) -> None:
        self._usual = usual
        self._brief = ticks_in(BRIEF_S, tick_s) | 1
        self._counts: Floats = np.zeros(ticks_in(PRESENT_S, tick_s))
        self._present: Floats = np.full(ticks_in(SMALL_S, tick_s), usual)
        self._age = 0

    def push(self, counts: Floats, *, empty_is_unseen: bool = False) -> Headcount:
        size, past = len(counts), len(self._present)
        counts = np.concatenate([self._counts, counts])
        latest = sliding_window_view(counts[1:], len(self._counts)).max(axis=1)
        credible = np.maximum(counts[-size:], self._usual)  # an extra one counts only while it is seen
        unseen = (latest == 0) & empty_is_unseen
        present = np.concatenate([self._present, np.where(unseen, self._usual, np.minimum(latest, credible))])
        ages = run_lengths(~unseen, self._age)
        self._counts, self._present, self._age = counts[size:], present[size:], int(ages[-1])

        change = present - self._usual
        median = np.sort(sliding_window_view(change, self._brief)[-size:], axis=1)[:, self._brief // 2]
        sums = np.cumsum(change)
        # Animals that touch at the start are undercounted until they part, so a lack gets the full time.
        spans = np.where(median < 0, past, np.clip(ages, 1, past))
        mean = (sums[past:] - sums[np.arange(past, past + size) - spans]) / spans
        agreed = np.clip(mean, np.minimum(median, 0), np.maximum(median, 0))
        return Headcount(np.where(ages > self._brief // 2, agreed, np.nan), present)
