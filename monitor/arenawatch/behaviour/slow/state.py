"""All that the slow scorer carries from one step to the next. It survives a restart."""

from dataclasses import dataclass
from typing import Self

import msgspec
import numpy as np

from arenawatch.behaviour.slow.latent import Series
from arenawatch.behaviour.slow.model import FORECASTS, HOUR_S, GroupModel, Rules
from arenawatch.core.arrays import Bools, Floats
from arenawatch.core.durations import DAY_S

# How late the lights may be on the local clock. A timer may or may not follow summer time, and a table's
# dates may or may not show it, so all three are tried at once.
CLOCKS_S = np.array([0, -HOUR_S, HOUR_S])
GROWTH_MEMORY_S = 3 * DAY_S
FOLLOWING = 6.0  # a day: the fastest growth then lags by under 2%


@dataclass
class State:
    """Times are ages, because a source's own clock may start again at a restart."""

    last: Floats  # (2,) the latest step's source time and local time
    recent: Floats  # (arenas, clocks, forecasts, latents)
    trust: Floats  # (arenas, 1, forecasts, 1)
    means: Floats  # (arenas, clocks, forecasts, windows, latents)
    ages_s: Floats  # the same: since each mean was last small
    sudden_s: Floats  # (arenas, clocks, forecasts, 1, latents): for how long steps have been sudden
    standing: Floats  # the same: the mean over hours
    misfit: Floats  # (arenas, clocks) over the last day
    refuted_s: Floats  # the same: for how long yet a clock is ruled out
    growth: Floats  # (arenas, latents)
    peak_growth: Floats
    growth_rate: Floats  # a day, lately
    shown: Floats  # the same: the last few minutes' departure, for the reason
    steps_seen: Floats  # (arenas,) from here on
    sign: Floats  # of the open alert: −1 slower, 1 faster, 0 none
    channel: Floats  # which of the means opened it
    age_s: Floats  # since its change began
    open_s: Floats  # it counts down again after the alert, so that one that keeps returning is kept longer
    calm_s: Floats
    depth: Floats
    alert_s: Floats  # since this alert opened
    further: Floats  # the size of a second change during it, in limits; negative for slower
    further_s: Floats  # for how long that has lasted
    unrest: Floats  # the usual size of a jump during the alert
    followed: Floats  # (1 + clocks, arenas) the activity lately, and its departure by each clock

    @classmethod
    def fresh(cls, model: GroupModel, clock_count: int) -> Self:
        arenas, latents = model.offsets.shape
        clocks = (arenas, clock_count)
        means = (*clocks, FORECASTS, len(model.rules.windows_s), latents)
        shapes = [(*clocks, FORECASTS, latents), (arenas, 1, FORECASTS, 1), means, means]
        shapes += [(*clocks, FORECASTS, 1, latents)] * 2 + [clocks] * 2
        shapes += [model.offsets.shape] * 4 + [(arenas,)] * 11 + [(1 + clock_count, arenas)]
        return cls(np.full(2, np.nan), *map(np.zeros, shapes))

    def packed(self) -> bytes:
        return msgspec.msgpack.encode({name: array.tobytes() for name, array in vars(self).items()})

    def unpacked(self, memory: bytes) -> Self:
        """Return the state in `memory`, or this one if that is damaged or of another shape."""
        try:
            stored = msgspec.msgpack.decode(memory, type=dict[str, bytes])
            arrays = {
                name: np.frombuffer(stored[name]).reshape(a.shape).copy() for name, a in vars(self).items()
            }
        except (msgspec.DecodeError, KeyError, ValueError):
            return self
        state = type(self)(**arrays)
        state.last[0] = np.nan
        sound = all((np.abs(array) < 1e12).all() for name, array in arrays.items() if name != "last")
        return state if sound and np.isin(state.channel, np.arange(state.means[0, 0].size)).all() else self

    def gaps_s(self, series: Series, step_s: float) -> Floats:
        """Return the time that went unseen before each step: by the source's clock, or else the wall's."""
        clocks = np.column_stack([series.times_s, series.local_s])
        source_s, wall_s = np.diff(clocks, axis=0, prepend=self.last[None]).T - step_s
        self.last = clocks[-1]
        gaps_s: Floats = np.fmax(np.where(np.isnan(source_s), wall_s, source_s), 0)
        return gaps_s

    def skip(self, gap_s: float, rules: Rules) -> None:
        """Let evidence fade over a gap. An open alert stays until calm has been seen."""
        if gap_s > 1:
            fading = np.exp(-gap_s / np.array(rules.windows_s))[:, None]
            self.means *= np.where(self.sign[:, None, None, None, None], 1, fading)
            self.recent *= np.exp(-gap_s / rules.memory_s)
            self.trust *= np.exp(-gap_s / rules.memory_s)
            self.ages_s = (self.ages_s + gap_s) * (fading > rules.onset)
            self.age_s += gap_s
            self.further_s += gap_s * (self.further != 0)
            self.refuted_s -= gap_s
            self.open_s = np.where(self.sign, self.open_s, np.maximum(self.open_s - gap_s, 0))

    def end(self, ended: Bools, timed: bool) -> None:
        """Forget a change that is over, so that the longer means cannot raise it again.

        With a rhythm the alert has waited for all of them, and they may already hold the next change.
        """
        self.means[ended & (not timed)] = 0
        for array in (self.depth, self.calm_s, self.refuted_s):
            array[ended] = 0

    def grow(self, departure: Floats, step_s: float, rules: Rules) -> None:
        """Follow a rise, slowly and only so far. A decline is never followed.

        During an alert that they are faster, animals may go on growing as they were, or it would never end.
        """
        rise = np.minimum(np.maximum(FOLLOWING * departure, -rules.growth_per_day), rules.growth_per_day)
        sign = self.sign[:, None]
        self.growth_rate += (rise - self.growth_rate) * (sign == 0) * min(step_s / GROWTH_MEMORY_S, 1)
        rise = np.where(sign == 0, rise, np.minimum(rise, np.maximum(2 * self.growth_rate, 0)) * (sign > 0))
        least = np.maximum(self.peak_growth - rules.growth_slack, 0)
        self.growth = np.minimum(np.maximum(self.growth + rise * (step_s / DAY_S), least), rules.most_growth)
        self.peak_growth = np.maximum(self.peak_growth, self.growth)
