"""The stored slow model: what is usual at each time of day, and how far from it a calm group strays."""

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np

from arenawatch.behaviour.equation import Equation
from arenawatch.behaviour.slow.latent import ACTIVITY, LATENTS, PAD
from arenawatch.core.arrays import Bools, Floats, Ints, require
from arenawatch.core.durations import DAY_S

HOUR_S = 3600.0
FORECASTS = 2  # from the time of day alone, and from the recent minutes as well
ROUTINE_S = 600.0  # a change within this time looks abrupt to the fast model


@dataclass(frozen=True)
class Rules:
    """The settings that decide verdicts. They are stored, so that new defaults change no model."""

    windows_s: tuple[float, ...] = (150.0, 420.0, 1500.0, 5400.0)  # of the running means that are judged
    memory_s: float = 1200.0  # the recent minutes
    timer_slack_s: float = 900.0  # a timer may be ten minutes off, and animals take a little longer
    cap: float = 1.7  # limits; a step counts for no more
    sudden: float = 1.5  # limits; a step this far from the last few minutes
    brief_cap: float = 0.9  # counts for just too little to alert
    brief_s: float = 120.0  # until that has lasted longer than this, for a brief change is the fast model's
    release: float = 0.45  # limits; an alert holds while the mean that opened it is above this,
    rhythm_release: float = 0.65  # or, given a rhythm, while any mean is above this
    onset: float = 0.25  # limits; a change began when the evidence was last below this
    standing_s: float = 6 * HOUR_S  # a small departure that has lasted so long is no part of a new change
    young_s: float = HOUR_S  # what follows an alert so soon is more of the same change
    further_change: float = 0.3  # of log activity; during an alert, a jump this large is a second emergency
    further_unrest: float = 5.0  # if it is also so many times the usual step of late,
    further_lasts_s: float = 300.0  # once it has lasted so long
    patience: float = 0.25  # an alert ends after calm for this share of its length,
    longest_wait_s: float = 5400.0  # or this long
    rhythm_patience: float = 0.5  # a broken rhythm agrees with the true one twice a day, so wait longer
    rhythm_wait_s: float = 13 * HOUR_S
    daily_event: float = 0.5  # of log activity; an abrupt change this large is a dawn, a dusk or a meal,
    missed_event_s: float = 24 * HOUR_S  # and an alert that it was missed waits as if it were this old
    with_the_room: float = 1.5  # an arena may go this much further than its neighbours, the same way
    effective_samples: float = 1500.0  # a day: independent chances of a false alarm, over all the means
    growth_per_day: float = 0.15  # of log activity: the fastest rise that is followed,
    most_growth: float = float(np.log(2))  # and the most in all
    growth_slack: float = 0.05  # how much of a rise may be taken back, as it may have been chance

    def __post_init__(self) -> None:
        require(self.windows_s and min(*self.windows_s, self.memory_s, self.cap, self.release) > 0)
        require(0 <= self.timer_slack_s < DAY_S and self.effective_samples > 0)

    def reach(self, false_alarms_per_day: float) -> float:
        """Return the standard deviations at which one arena's limits lie, given its budget."""
        return -NormalDist().inv_cdf(min(false_alarms_per_day / self.effective_samples, 0.01))


@dataclass(frozen=True)
class Normal:
    """The latents follow z' = f(z − profile(t)) + profile'(t), with the `equation` as f, in hours.

    Noise depends on how active the animals are, so departures are counted in units of `noise`.
    """

    profile: Floats  # (slots of the day, latents); one slot if there is no rhythm
    known: Ints  # (slots,) 1 where the reference saw that time of day
    equation: Equation
    noise_slopes: Floats  # (latents,) of log noise against log activity,
    activity_range: tuple[float, float]  # which is held to this range
    noise_scales: Floats  # (arenas,) some animals are steadier than others
    limits: Floats  # (forecasts, windows, latents, 2) below and above
    company: Floats  # (arenas,) the share of its limit that each must reach, when 1, 2, ... go the same way

    def __post_init__(self) -> None:
        size = self.equation.size
        require(self.known.ndim == 1 and len(self.known) and self.profile.shape == (len(self.known), size))
        require(self.noise_slopes.shape == (size,) and self.limits.ndim == 4 and (self.limits > 0).all())
        require(self.noise_scales.ndim == 1 and (self.noise_scales > 0).all())
        require(self.company.shape == self.noise_scales.shape and (self.company > 0).all())
        require(self.limits.shape[0] == FORECASTS and self.limits.shape[2:] == (size, 2))

    def slots(self, local_s: Floats) -> Ints:
        slots: Ints = (np.nan_to_num(local_s) % DAY_S * len(self.known) / DAY_S + 1e-6).astype(np.int64)
        return slots % len(self.known)

    def noise(self, activity: Floats) -> Floats:
        """Return (arenas, ..., latents) for a log `activity` (arenas, ..., 1)."""
        low, high = self.activity_range
        noise = np.exp(self.noise_slopes * np.minimum(np.maximum(activity, low), high))
        return (noise.T * self.noise_scales).T


def envelope(profile: Floats, slack_s: float) -> tuple[Floats, Floats]:
    """Return the least and the most of a day's profile within `slack_s` of each slot."""
    reach = min(int(np.ceil(slack_s * len(profile) / DAY_S - 1e-6)), len(profile))
    near = np.stack([np.roll(profile, shift, axis=0) for shift in range(-reach, reach + 1)])
    return near.min(axis=0), near.max(axis=0)


@dataclass(frozen=True)
class GroupModel:
    """What is normal for a group of animals, or for each of several like groups."""

    step_s: float
    usual_speed: float  # the reference's mean activity a second
    reference_s: float
    false_alarms_per_day: float  # for one arena, at the stored limits
    offsets: Floats  # (arenas, latents) from the profile that the arenas share
    floors: Floats  # (latents,) no smaller departure alerts, however steady the reference was
    steady: Normal  # without the time of day
    daily: Normal | None  # with it, if the reference showed each time of day twice
    rules: Rules

    def __post_init__(self) -> None:
        size = len(self.floors)
        require(
            self.step_s >= 1
            and min(self.usual_speed, self.false_alarms_per_day) > 0
            and size in (1, len(LATENTS))
        )
        require(self.offsets.ndim == 2 and len(self.offsets) and self.offsets.shape[1:] == self.floors.shape)
        for normal in (self.steady, self.daily or self.steady):
            require(normal.limits.shape[1:3] == (len(self.rules.windows_s), size))
            require(len(normal.noise_scales) == len(self.offsets))
        require(len(self.steady.known) == 1)

    def speed(self, activity: Floats) -> Floats:
        """Turn the activity latent back into the source's units a second."""
        return np.maximum(np.exp(activity) - PAD, 0) * self.usual_speed

    def day(self) -> tuple[Floats, Floats]:
        """Return times of day in seconds, and the usual speed at each; NaN where it was never seen."""
        normal = self.daily or self.steady
        speeds = np.where(normal.known, self.speed(normal.profile[:, ACTIVITY]), np.nan)
        return np.arange(len(speeds)) * DAY_S / len(speeds), speeds

    def lines(self) -> list[str]:
        """Write the equation, in hours, and what its letters stand for."""
        equation = (self.daily or self.steady).equation
        drive = "the daily profile" if self.daily else "the reference's mean"
        names = ", ".join(f"{z} is {name}" for z, name in zip(equation.names, LATENTS, strict=False))
        return [*equation.lines(), f"where {names}, each less {drive}, and time is in hours"]

    def routine(self, local_s: Floats) -> tuple[Floats, Floats]:
        """Return the largest abrupt fall and rise of log activity that are usual near each time, both ≥ 0."""
        if not self.daily:
            return np.zeros_like(local_s), np.zeros_like(local_s)
        # Without a time of day, any of the day's changes may be due.
        fall, rise = (
            np.where(np.isnan(local_s), change.max(), change[self.daily.slots(local_s)])
            for change in self._routine
        )
        return fall, rise

    @cached_property
    def _routine(self) -> list[Floats]:
        activity = (self.daily or self.steady).profile[:, ACTIVITY]
        change = np.roll(activity, -int(np.ceil(ROUTINE_S / self.step_s))) - activity
        return [envelope(np.maximum(c, 0), HOUR_S + self.rules.timer_slack_s)[1] for c in (-change, change)]


@dataclass(frozen=True)
class SlowModel:
    whole: GroupModel  # all the animals as one population
    arenas: GroupModel | None  # each arena beside its neighbours, if there are several

    def __post_init__(self) -> None:
        require(len(self.whole.offsets) == 1 and (self.arenas or self.whole).step_s == self.whole.step_s)

    def is_routine(self, local_s: Floats) -> Bools:
        """Whether the animals' activity usually changes abruptly at about these times of day."""
        routine: Bools = np.maximum(*self.whole.routine(local_s)) >= self.whole.rules.daily_event / 2
        return routine

    @property
    def groups(self) -> list[GroupModel]:
        """In the order of the verdicts' columns."""
        return [self.arenas, self.whole] if self.arenas else [self.whole]
