"""The slow latent: three numbers that say how active an arena is in one step.

All come from each animal's activity alone, so tracks and an activity table of the same animals agree.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from arenawatch.behaviour.measures import Bins, Measurer, measure_activity
from arenawatch.core.arrays import Floats
from arenawatch.observations import Activity, Tracks

LATENTS = ("activity", "active_share", "pace")  # the first and last are logarithms, in usual speeds
ACTIVITY, ACTIVE_SHARE, PACE = range(3)
PAD = 0.15  # usual speeds; keeps the logarithm of a sleeping group from swinging with one twitch
ACTIVE = 0.2  # usual speeds; an animal above this is up and about
LEAST_FILMED = 0.5  # of a step, for it to be judged
COARSE = 1.5  # steps; in a longer row every animal moves at some time, so only the mean compares


@dataclass(frozen=True)
class Series:
    """Consecutive steps. NaN is "not seen"."""

    times_s: Floats  # (steps,) each one's start
    ready_s: Floats  # when it can be judged: for tracks, some seconds after its end
    local_s: Floats
    row_s: Floats  # the length of the table's row that it came from; 0 for tracks
    latents: Floats  # (steps, arenas, latents)
    objects: Floats  # (steps, arenas)


def encode(bins: Bins, usual_speed: float, arenas: int, source: Tracks | Activity) -> Series:
    """Encode bins of one step each, which were measured from `source`. One arena means all together."""
    weights = np.where((bins.arenas < arenas) | (arenas == 1), bins.sums["tracked_s"], 0)
    speeds = np.maximum(bins.sums["distance"], 0) / np.maximum(weights, 1e-9) / usual_speed
    cells, size = bins.bins * arenas + np.minimum(bins.arenas, arenas - 1), len(bins.times_s) * arenas
    tracked_s, distance, active_s, active_distance = (
        np.bincount(cells, weights * values, size).reshape(-1, arenas)
        for values in (1.0, speeds, speeds > ACTIVE, speeds * (speeds > ACTIVE))
    )
    seen_s = np.where(tracked_s >= LEAST_FILMED * bins.bin_s, tracked_s, np.nan)
    # The pace of those that are active, which the resting and the dead do not lower. An imaginary usual
    # animal joins them, so that a lone mover's whim cannot pass for the group's.
    pace = (active_distance + bins.bin_s) / (active_s + bins.bin_s) + 0 * seen_s
    latents = np.stack([np.log(distance / seen_s + PAD), active_s / seen_s, np.log(pace)], axis=2)
    latents[bins.filmed_s < LEAST_FILMED * bins.bin_s] = np.nan
    row_s = np.zeros(len(bins.times_s))
    if isinstance(source, Activity):
        row_s = source.widths_s[source.times_s.searchsorted(bins.times_s + bins.bin_s * 0.999) - 1]
        latents[(row_s > COARSE * bins.bin_s) | (not source.legend.ids), :, ACTIVE_SHARE:] = np.nan
    return Series(
        bins.times_s, bins.ready_s, bins.local_s, row_s, latents, tracked_s / bins.filmed_s[:, None]
    )


def grown(latents: Floats, growth: Floats) -> Floats:
    """Return how far `growth` moves `latents`. It multiplies the activity, but not its pad."""
    moves = growth + np.zeros_like(latents)
    unpadded = np.maximum(1 - PAD * np.exp(-latents[..., ACTIVITY]), 0)
    moves[..., ACTIVITY] = np.log1p(np.expm1(growth[..., ACTIVITY]) * unpadded)
    return moves


class Encoder:
    """Takes a source in blocks of any length, and yields each step once it has ended.

    It yields a `Series` for each of `views`, which give a usual speed and a number of arenas.
    """

    def __init__(self, step_s: float, views: Sequence[tuple[float, int]]) -> None:
        self._step_s, self._views = step_s, views
        self._measurer = Measurer(step_s)
        self._unfinished: Activity | None = None  # the rows that reach into the open step
        self._done_s = -np.inf

    def push(self, block: Tracks | Activity) -> Iterator[list[Series]]:
        if isinstance(block, Tracks):
            for bins in self._measurer.push(block):
                yield [encode(bins, *view, block) for view in self._views]
        elif len(block):
            yield from self._push_table(block)

    def _push_table(self, table: Activity) -> Iterator[list[Series]]:
        if (held := self._unfinished) and held.amounts.shape[1] == table.amounts.shape[1]:
            columns = ("times_s", "widths_s", "local_s", "amounts")
            joined: dict[str, Any] = {
                c: np.concatenate([getattr(held, c), getattr(table, c)]) for c in columns
            }
            table = replace(table, **joined)
        bins, ends_s = measure_activity(table, self._step_s), table.times_s + table.widths_s
        open_s = np.floor(ends_s[-1] / self._step_s + 1e-6) * self._step_s
        new = (bins.times_s >= self._done_s) & (bins.times_s < open_s)
        self._unfinished, self._done_s = (
            table.cut(int(ends_s.searchsorted(open_s, "right")), len(table)),
            open_s,
        )
        if new.any():
            views = (vars(encode(bins, *view, table)) for view in self._views)
            yield [Series(**{name: values[new] for name, values in view.items()}) for view in views]
