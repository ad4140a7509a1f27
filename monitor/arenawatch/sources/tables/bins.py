"""The bins of an activity table, from the times at which its rows start."""

import numpy as np
import pandas as pd

from arenawatch.core.arrays import Floats, Ints

NEIGHBOURS = 5  # steps on either side, whose median is the usual width there
LONG = 1.5  # times the usual width: the step passes over a missing row, or it is a wide bin
WIDEST = 10  # times the usual width; a longer step is always a gap
LEAST_WIDE = 10  # long steps, before their amounts can show that they are bins


def on_shared_times(times_s: Floats, animals: Ints) -> Floats:
    """Move rows onto one grid if each animal has times of its own, as when they are read one by one."""
    order = np.lexsort((times_s, animals))
    own_s = np.diff(times_s[order])[np.diff(animals[order]) == 0]
    own_s, shared_s = own_s[own_s > 0], np.diff(np.unique(times_s))
    if not len(own_s) or np.quantile(own_s, 0.25) < LONG * np.quantile(shared_s, 0.25):
        return times_s
    width_s, first_s = np.median(own_s), times_s.min()
    # A row may be a little early for its bin, or most of a bin late.
    shared: Floats = first_s + np.floor((times_s - first_s) / width_s + 0.1) * width_s
    return shared


def widths_of(times_s: Floats, levels: Floats) -> Floats:
    """A bin lasts until the next begins, unless that leaves a gap. `levels` is each bin's mean amount."""
    steps_s = np.append(np.diff(times_s), np.inf)
    steps = pd.Series(steps_s[:-1])
    before_s = np.append(np.nan, steps.rolling(NEIGHBOURS, 1).quantile(0.5, "lower"))
    after_s = np.append(steps[::-1].rolling(NEIGHBOURS, 1).quantile(0.5, "lower")[::-1], [np.nan] * 2)[1:]
    usual_s = np.where(np.isnan(before_s), after_s, before_s)
    # One step alone, at either end, may itself be a gap.
    before_s[:2], after_s[-2:] = np.nan, np.nan
    usual_s[1] = np.fmin(usual_s[1], after_s[1])
    stretch = steps_s / np.fmax(usual_s, after_s)
    gaps = stretch > LONG
    gaps[-1] = True
    # Long steps are wide bins if they hold more than their neighbours, in proportion.
    long = np.flatnonzero(gaps & (stretch <= WIDEST))
    if len(long) >= LEAST_WIDE:
        rates = pd.Series(np.where(gaps, np.nan, levels / steps_s)).ffill().to_numpy()[long]
        as_gaps, as_bins = np.nansum(rates * usual_s[long]), np.nansum(rates * steps_s[long])
        gaps[long] = np.nansum(levels[long]) ** 2 <= as_gaps * as_bins
    return np.where(gaps, usual_s, steps_s)
