"""The hour that dates without a zone show twice, when summer time ends."""

import numpy as np

from arenawatch.core.arrays import Bools, Floats

HOUR_S = 3600
NIGHT_HOURS = (23, 0, 1, 2, 3)  # every country repeats one of these
LEAST_HOURS_APART = 100 * 24
LEAST_SHARE = 0.3  # of the hour's rows come a second time: a half, less what is missing


def repeated_hours(times_s: Floats, again: Bools) -> Floats:
    """Return when each repeated hour starts, if those explain all the rows whose time has come `again`."""
    hours, counts = np.unique(times_s[again] // HOUR_S, return_counts=True)
    starts_s: Floats = hours * HOUR_S
    explained = (
        np.isin(hours % 24, NIGHT_HOURS).all()
        and (np.diff(hours) > LEAST_HOURS_APART).all()
        and all(
            times_s.min() < start_s
            and start_s + HOUR_S <= times_s.max()
            and count >= LEAST_SHARE * np.count_nonzero(times_s // HOUR_S == hour)
            for hour, start_s, count in zip(hours, starts_s, counts, strict=True)
        )
    )
    return starts_s if explained else starts_s[:0]


def unfolded(times_s: Floats, again: Bools, starts_s: Floats) -> Floats:
    """Return times that go on rising where the clock was put back."""
    return times_s + HOUR_S * (np.searchsorted(starts_s + HOUR_S, times_s, "right") + again)
