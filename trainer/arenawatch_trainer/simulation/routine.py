"""How active simulated animals are over days: lights, meals, moods, growth, slow ramps and deaths."""

import math
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from arenawatch.core.arrays import Floats
from arenawatch.core.dates import local_s_of
from arenawatch.core.durations import DAY_S, duration_s, span_s
from arenawatch.core.errors import InputError

NIGHT_PACE, TWILIGHT_S = 0.25, 300.0  # animals take some minutes to follow the lights
MEAL_GAIN, MEAL_S = 1.2, 1200.0  # the extra pace when food falls, which fades to nothing in this time
MOOD_SPREAD, MOOD_S = 0.04, 1800.0  # real groups drift by some percent from one half hour to the next
MOST_PACE = 10.0  # of a ramp, and of growth in all


def time_of_day_s(text: str) -> float:
    if not (match := re.fullmatch(r"\s*([01]?\d|2[0-3]):([0-5]\d)\s*", text)):
        raise InputError(f"{text!r} is not a time of day; write it like 09:00.")
    return 3600.0 * int(match[1]) + 60 * int(match[2])


@dataclass(frozen=True)
class Ramp:
    """The pace goes evenly to `factor` times itself, and stays there."""

    factor: float
    start_s: float
    end_s: float

    @classmethod
    def parse(cls, text: str) -> Self:
        factor, _, span = text.partition("@")
        if re.fullmatch(r"\d*\.?\d+", factor.strip()) and float(factor) <= MOST_PACE and span:
            start_s, end_s = span_s(span, f"--ramp {text}")
            if math.isfinite(end_s - start_s):
                return cls(float(factor), start_s, end_s)
        raise InputError(f"--ramp {text} needs a factor up to {MOST_PACE:g} and two times, like 0.7@2d-2d3h.")


@dataclass(frozen=True)
class Death:
    id: int
    time_s: float

    @classmethod
    def parse(cls, text: str) -> Self:
        animal, _, time = text.partition("@")
        if not re.fullmatch(r"\d{1,9}", animal.strip()) or (time_s := duration_s(time)) is None:
            raise InputError(f"--death {text} needs an id and a time, like 3@1d6h.")
        return cls(int(animal), time_s)


@dataclass(frozen=True)
class Routine:
    """`lights_s` (on, off) and `meals_s` are times of day. Other times count from the `start`."""

    start: str = "2027-03-01T00:00"
    lights_s: tuple[float, float] | None = None
    meals_s: tuple[float, ...] = ()
    growth_per_day: float = 0.0
    ramps: tuple[Ramp, ...] = ()
    deaths: tuple[Death, ...] = ()

    @cached_property
    def start_s(self) -> float:
        return local_s_of(self.start)

    def check(self, length_s: float, objects: int) -> None:
        starts_s = [*(ramp.start_s for ramp in self.ramps), *(death.time_s for death in self.deaths)]
        if max(starts_s, default=0) >= length_s:
            raise InputError("A ramp or a death comes after the end; make it earlier, or raise --duration.")
        if any(death.id >= objects for death in self.deaths):
            raise InputError(f"--death names an animal that is not there; the ids are 0 to {objects - 1}.")
        if self.lights_s and self.lights_s[0] == self.lights_s[1]:
            raise InputError("--lights go on and off at the same time; write them like 08:00-20:00.")

    def pace(self, times_s: Floats, seed: int) -> Floats:
        """Return the factor on every living animal's speed."""
        knots = np.arange(int(times_s[-1] / MOOD_S) + 2)
        moods = np.random.default_rng([seed, 2]).normal(0, MOOD_SPREAD, len(knots))
        growth = np.minimum(math.log1p(self.growth_per_day) * times_s / DAY_S, math.log(MOST_PACE))
        pace: Floats = np.exp(np.interp(times_s / MOOD_S, knots, moods) + growth)
        if self.lights_s:
            on_s, off_s = self.lights_s
            since_s, lit_s = (self.start_s + times_s - on_s) % DAY_S, (off_s - on_s) % DAY_S
            awake = np.clip(np.minimum(since_s, lit_s + TWILIGHT_S - since_s) / TWILIGHT_S, 0, 1)
            pace *= NIGHT_PACE + (1 - NIGHT_PACE) * awake
        for meal_s in self.meals_s:
            pace *= 1 + MEAL_GAIN * np.maximum(1 - (self.start_s + times_s - meal_s) % DAY_S / MEAL_S, 0)
        for ramp in self.ramps:
            pace *= np.interp(times_s, [ramp.start_s, ramp.end_s], [1, ramp.factor])
        return np.minimum(pace, MOST_PACE)

    def ends_s(self, objects: int) -> Floats:
        """Return when each animal dies."""
        ends_s = np.full(objects, np.inf)
        for death in self.deaths:
            ends_s[death.id] = min(ends_s[death.id], death.time_s)
        return ends_s
