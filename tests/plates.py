"""A small plate as an activity table, and a rack of tanks as tracks, with names of a user's own."""

import numpy as np
import pandas as pd

from tests.swarms import swarm

WELLS = [f"{row}{column}" for row in "ABC" for column in range(1, 5)]
SIX_WELLS = [f"{row}{column}" for row in "AB" for column in (1, 2, 3)]
SLOWED, BEREAVED, DEAD = "B2", "C4", "=fly <b>"
DEATH_MINUTES = 120
TANKS = ["tank 1", "tank <i>2</i>", "tank 3", "tank 4"]


def plate(hours, seed, trouble_h=np.inf, start="2031-05-01T08:00"):
    """Four flies in each well, livelier by day. From `trouble_h` on one well is slow; then a fly dies."""
    minutes = np.arange(round(hours * 60))
    times = pd.Timestamp(start) + pd.to_timedelta(minutes, "min")
    rates = np.tile(30 - 15 * np.cos(2 * np.pi * (times.hour + times.minute / 60).to_numpy() / 24), (48, 1)).T
    wells, flies = np.repeat(WELLS, 4), np.tile(["ann", "bob", "cy", DEAD], len(WELLS))
    rates[np.ix_(minutes >= 60 * trouble_h, wells == SLOWED)] *= 0.4
    rates[np.ix_(minutes >= 60 * trouble_h + DEATH_MINUTES, (wells == BEREAVED) & (flies == DEAD))] = 0
    columns = {"arena": np.tile(wells, len(times)), "id": np.tile(flies, len(times))}
    counts = np.random.default_rng(seed).poisson(rates).ravel()
    return pd.DataFrame({"time": times.repeat(len(wells)), **columns, "activity": counts})


def rack(duration_s, seed, frozen_s=np.inf, dead_s=np.inf):
    """Five fish in each tank, in its own millimetres. The second tank freezes; a fish in the third dies."""
    tables = []
    for number, tank in enumerate(TANKS):
        times_s, paths = swarm(duration_s, 10 * seed + number, fps=2, objects=5)
        for since_s, fish in [(frozen_s, slice(None))] * (number == 1) + [(dead_s, 2)] * (number == 2):
            if since_s < duration_s:
                paths[times_s >= since_s, fish] = paths[times_s.searchsorted(since_s), fish]
        names = np.tile([f"fish {letter}" for letter in "abcde"], len(times_s))
        x, y = paths.reshape(-1, 2).round(2).T
        tables.append(
            pd.DataFrame({"time_s": times_s.repeat(5), "tank": tank, "id": names, "x_mm": x, "y_mm": y})
        )
    return pd.concat(tables).sort_values("time_s", kind="stable")


def plate_table(minutes, seed, wells=SIX_WELLS):
    """Return counts for four animals in each well."""
    times = pd.date_range("2027-03-01 09:00", periods=minutes, freq="min")
    table = pd.MultiIndex.from_product([times, wells, range(4)], names=["time", "arena", "id"]).to_frame(
        False
    )
    return table.assign(activity=np.random.default_rng(seed).poisson(40, len(table)))
