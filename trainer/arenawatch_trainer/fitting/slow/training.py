"""From references to a slow model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import median_abs_deviation

from arenawatch.behaviour.equation import Equation
from arenawatch.behaviour.measures import Bins, measure_activity, measure_tracks
from arenawatch.behaviour.slow.latent import ACTIVITY, PACE, Series, encode, grown
from arenawatch.behaviour.slow.model import FORECASTS, GroupModel, Normal, Rules, SlowModel
from arenawatch.behaviour.slow.reasons import reference_notes
from arenawatch.behaviour.slow.scorer import budget_for_each
from arenawatch.core.arrays import Floats, Ints
from arenawatch.core.durations import DAY_S
from arenawatch.core.wording import duration
from arenawatch.observations import Activity, Tracks
from arenawatch_trainer.fitting.slow.limits import Setting, fit_normal
from arenawatch_trainer.fitting.slow.profile import (
    fit_profile,
    growth_per_day,
    held_out_bounds,
    shows_rhythm,
)

STEPS_S = 60.0 * np.array([1, 2, 3, 5, 10, 15, 20, 30, 60, 120, 240, 360, 720, 1440])  # each divides a day
SMALLEST_CHANGE = 0.02  # nobody would act on less
ONE_ANIMAL = 2.0  # average animals do as much as a lively one, whose death is not this model's alarm,
MOST_FLOOR = 0.25  # unless the group is tiny


@dataclass(frozen=True)
class SlowFit:
    model: SlowModel | None  # None if the references hold less than a step of movement
    notes: tuple[str, ...]  # what users should be told


def fit_slow(
    references: Sequence[Tracks | Activity], false_alarms_per_day: float = 0.3, arenas: int = 1
) -> SlowFit:
    """Fit to normal footage or tables. `false_alarms_per_day` is this model's share, over all `arenas`."""
    step_s = _step_s(references)
    measured = [(number, bins) for number, source in enumerate(references) for bins in _bins(source, step_s)]
    distance, tracked_s = (sum(b.sums[name].sum() for _, b in measured) for name in ("distance", "tracked_s"))
    nothing = SlowFit(None, ("The reference shows too little movement to watch for slow changes.",))
    if distance <= 0:
        return nothing
    usual_speed, groups = float(distance / tracked_s), []
    for columns in sorted({1, arenas}):
        parts = [
            (number, encode(bins, usual_speed, columns, references[number])) for number, bins in measured
        ]
        series, sources = _joined(parts, step_s)
        if np.isnan(series.latents).all():
            return nothing
        budget = budget_for_each(false_alarms_per_day, columns, arenas > 1)
        groups.append(_fit_group(series, sources, step_s, usual_speed, budget))
    notes = reference_notes(groups[0], dated=bool(np.isfinite(series.local_s).any()))
    if np.ptp(series.row_s[series.row_s > 0].tolist() or [0]) > step_s / 2:
        notes.append(f"The table's bins are uneven; they are shared out over steps of {duration(step_s)}.")
    return SlowFit(SlowModel(groups[0], groups[1] if arenas > 1 else None), tuple(notes))


def _fit_group(series: Series, sources: Ints, step_s: float, usual_speed: float, budget: float) -> GroupModel:
    rules, latents, seen = Rules(), series.latents, np.isfinite(series.latents[..., ACTIVITY])
    objects = float(np.median(series.objects[seen]))
    if latents.shape[1] == 1 and np.isnan(latents[..., PACE]).all():
        objects = np.inf  # a table of means does not say how many there are
    one = min(ONE_ANIMAL / objects, MOST_FLOOR)
    floors = np.maximum([one, one, 0], SMALLEST_CHANGE)
    if objects < 1.5 or np.isfinite(latents[..., PACE]).sum() < seen.sum() / 2:
        latents, floors = latents[..., :1], np.array([SMALLEST_CHANGE])  # a lone animal, or a group's mean
    elif latents.shape[1] > 1:
        # When the room calms, the quietest arena's animals are the first to count as resting: no news.
        latents, floors = latents[..., :1], floors[:1]
    masked = np.ma.masked_invalid(latents)
    mean = masked.mean(axis=(0, 1)).filled(0)[None]
    offsets = (masked.mean(axis=0) - mean).filled(0)
    latents, bounds = latents - offsets, np.tile(mean, (3, len(latents), 1))
    setting = Setting(
        step_s, budget, objects, float(median_abs_deviation(offsets[:, ACTIVITY], scale="normal")), rules
    )
    steady = fit_normal(_shape(mean, np.ones(1), rules), latents, bounds, setting)
    daily = _fit_daily(latents, series.local_s, sources, setting)
    reference_s = float(seen.any(axis=1).sum() * step_s)
    return GroupModel(step_s, usual_speed, reference_s, budget, offsets, floors, steady, daily, rules)


def _step_s(references: Sequence[Tracks | Activity]) -> float:
    """Choose a step no shorter than most of a table's rows, or than the time between a few frames."""
    widths_s = [
        np.quantile(source.widths_s, 0.8)
        if isinstance(source, Activity)
        else 2 * np.median(np.diff(source.times_s))
        for source in references
        if len(source.times_s) > 1
    ]
    return float(STEPS_S[STEPS_S[:-1].searchsorted(0.9 * max(widths_s, default=0))])


def _bins(source: Tracks | Activity, step_s: float) -> list[Bins]:
    if isinstance(source, Tracks):
        return list(measure_tracks([source], step_s))
    return [measure_activity(source, step_s)] if len(source.times_s) else []


def _joined(parts: list[tuple[int, Series]], step_s: float) -> tuple[Series, Ints]:
    """Put the steps end to end, with one of NaN at each break. Also return each one's reference."""
    sources = np.concatenate([np.full(len(part.times_s), number) for number, part in parts])
    columns = {name: np.concatenate([vars(part)[name] for _, part in parts]) for name in vars(parts[0][1])}
    breaks = 1 + np.flatnonzero((np.diff(sources) != 0) | (np.diff(columns["times_s"]) > 1.5 * step_s))
    series = Series(**{name: np.insert(values, breaks, np.nan, axis=0) for name, values in columns.items()})
    return series, np.insert(sources, breaks, 0)


def _fit_daily(latents: Floats, local_s: Floats, sources: Ints, setting: Setting) -> Normal | None:
    size, rules = round(DAY_S / setting.step_s), setting.rules
    rows = np.isfinite(local_s) & np.isfinite(latents[..., ACTIVITY]).any(axis=1)
    if not rows.any():
        return None
    slots = _shape(np.zeros((size, 1)), np.ones(size), rules).slots(local_s)
    dates = ((local_s[rows] - local_s[rows].min()) // DAY_S).astype(np.int64)
    days = np.unique(dates * (sources.max() + 1) + sources[rows], return_inverse=True)[1]
    if not shows_rhythm(slots[rows], days, size):
        return None
    # The profile is of the animals as they were when the reference ended.
    rise = np.minimum(growth_per_day(latents[rows], slots[rows], local_s[rows]), rules.growth_per_day)
    left_s = local_s[rows].max() - local_s[rows]
    final = latents[rows] + grown(
        latents[rows], np.minimum(rise * left_s[:, None, None] / DAY_S, rules.most_growth)
    )
    profile, known = fit_profile(final, slots[rows], size)
    latents, bounds = np.full_like(latents, np.nan), np.full((3, len(latents), latents.shape[2]), np.nan)
    latents[rows], bounds[:, rows] = (
        final,
        held_out_bounds(final, slots[rows], days, size, rules.timer_slack_s),
    )
    return fit_normal(_shape(profile, known, rules), latents, bounds, setting)


def _shape(profile: Floats, known: np.ndarray, rules: Rules) -> Normal:
    """Return a `Normal` with this profile, and blanks for all that `fit_normal` learns."""
    size = profile.shape[1]
    still = Equation(np.eye(size, dtype=np.int64), np.zeros((size, size)))
    limits = np.ones((FORECASTS, len(rules.windows_s), size, 2))
    return Normal(
        profile, known.astype(np.int64), still, np.zeros(size), (0.0, 0.0), np.ones(1), limits, np.ones(1)
    )
