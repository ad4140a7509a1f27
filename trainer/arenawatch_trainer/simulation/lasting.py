"""Lasting changes of pace, applied to some or all of the animals in tracks or in an activity table."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from arenawatch.core.arrays import Floats, Ints
from arenawatch.observations import Activity, Tracks
from arenawatch_trainer.simulation.disturbances import Disturbance, Paths

Pace = Callable[[Floats], Floats | float]  # from the seconds since the onset to a factor on speed
LEAST_FRAMES = 5  # a shorter track has no pace to speak of


def paced_tracks(tracks: Tracks, animals: Ints, onset_s: float, pace: Pace) -> Tracks:
    """Each of these ids follows its own path at the new pace, with the jitter and gaps that it had.

    They are taken one at a time, so that hours of a plate, or of ever new ids, need little memory.
    """
    xy, frames = tracks.xy.copy(), np.repeat(np.arange(len(tracks)), tracks.counts)
    chosen = np.flatnonzero(np.isin(tracks.ids, animals) & (tracks.times_s[frames] >= onset_s))
    chosen = chosen[np.argsort(tracks.ids[chosen], kind="stable")]
    for rows in np.split(chosen, np.flatnonzero(np.diff(tracks.ids[chosen])) + 1):
        if len(rows) >= LEAST_FRAMES:
            own = frames[rows] - frames[rows[0]]
            since_s = tracks.times_s[frames[rows[0]] : frames[rows[-1]] + 1] - onset_s
            path = np.full((len(since_s), 1, 2), np.nan)
            path[own, 0] = xy[rows]
            xy[rows] = Paths(since_s, path).disturbed(Disturbance("paced", pace=pace), 0)[own, 0]
    return replace(tracks, xy=xy)


def paced_table(table: Activity, animals: Ints, onset_s: float, pace: Pace, seed: int = 0) -> Activity:
    """Counts are thinned or added to at random, as scaled ones would give themselves away."""
    rng, cells = np.random.default_rng(seed), (np.flatnonzero(table.times_s >= onset_s)[:, None], animals)
    since_s = (table.times_s + table.widths_s / 2 - onset_s)[cells[0]]
    factors, amounts = pace(since_s) + np.zeros_like(since_s), table.amounts.copy()
    counts = np.nan_to_num(amounts[cells])
    if (counts == counts.round()).all():
        kept = rng.binomial(counts.astype(np.int64), np.minimum(factors, 1))
        amounts[cells] = 0 * amounts[cells] + kept + rng.poisson(counts * np.maximum(factors - 1, 0))
    else:
        amounts[cells] *= factors
    return replace(table, amounts=amounts)


def one_added_to_table(table: Activity, animal: int, onset_s: float) -> Activity:
    """A newcomer to this animal's arena does what it did, in the opposite order."""
    newcomer = np.where(table.times_s >= onset_s, table.amounts[::-1, animal], np.nan)
    return replace(
        table,
        amounts=np.c_[table.amounts, newcomer],
        arenas=np.append(table.arenas, table.arenas[animal]),
        legend=replace(table.legend, ids=(*table.legend.ids, "newcomer")),
    )
