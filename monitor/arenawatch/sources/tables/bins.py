"""The bins of an activity table, from the times at which its rows start."""

import numpy as np
import pandas as pd

from arenawatch.core.arrays import Floats, Ints

RUN, END_RUN = 12, 3  # so many long steps in a row are bins of another width; fewer will do at either end
LONG = 1.5  # times the usual width: the step passes over a missing row, or it is a wide bin
WIDEST = 10  # times the usual width; a longer step is always a gap
LEAST_WIDE = 6  # long steps, before their amounts can show that they are bins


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
    # The usual width at a step is the greatest that a whole run of steps around it keeps up.
    padded = pd.Series(np.append(steps_s[:-1], [np.nan] * (RUN - 1)))
    kept_up = padded.rolling(RUN, min(END_RUN, len(times_s) - 1)).min()
    usual_s = kept_up.rolling(RUN, 1).max().to_numpy()[RUN - 1 :]
    usual_s = np.append(usual_s, usual_s[-1])
    stretch = steps_s / usual_s
    gaps = stretch > LONG
    # Long steps are wide bins if they hold more than their neighbours, in proportion.
    long = np.flatnonzero(gaps & (stretch <= WIDEST))
    if len(long) >= LEAST_WIDE:
        rates = pd.Series(np.where(gaps, np.nan, levels / steps_s)).ffill().to_numpy()[long]
        as_gaps, as_bins = np.nansum(rates * usual_s[long]), np.nansum(rates * steps_s[long])
        gaps[long] = np.nansum(levels[long]) ** 2 <= as_gaps * as_bins
    return np.where(gaps, usual_s, steps_s)
