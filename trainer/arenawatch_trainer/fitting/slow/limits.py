"""The slow equation, and the limits within which a calm group stays."""

from dataclasses import replace

import numpy as np

from arenawatch.behaviour.equation import Equation
from arenawatch.behaviour.slow.evidence import Evidence, departures_of
from arenawatch.behaviour.slow.latent import ACTIVITY
from arenawatch.behaviour.slow.model import FORECASTS, HOUR_S, Normal, Rules
from arenawatch.core.arrays import Floats
from arenawatch_trainer.fitting.sindy import COURSE_TICKS, fit_equation, mean_courses

SPARSITY = 0.3  # a term is dropped below this share of its latent's whole rate
COURSE_STEP_S = 300.0
LONG_REFERENCE_S = 6 * HOUR_S  # has seen for itself how its animals drift
UNSEEN_NOISE = 0.3  # over the number of steps: a few steps may agree by chance
UNSEEN_DRIFT_S = 800.0  # a reference this long hides a drift as large as one step's noise
BOUTS = 3.0  # times the noise squared: groups whose minutes differ much rest in bouts, which can last hours
MOST_DRIFT = 0.2  # so that even the shortest reference notices a halving
DAY_TO_DAY = np.array([0.03, 0.07, 0.03])  # for each latent: two days may be alike by chance,
CHANGE_OF_SHAPE = 0.2  # and real peaks widen or narrow over a week, by this share of a step's noise
UNPADDING = 1.5  # a pad of half the mean keeps small errors from ruling a logarithm, and flattens it so much
SLOPE_PRIOR = 0.1  # a variance of log activity; with less range than this, noise is taken to be constant
RARE = 0.003  # the share of the time that one false alarm a day spends beyond its limit
PEAK_MARGIN = 1.2  # over the furthest that the reference went
SEEN_IT_ALL = 1.5  # the most, for a long reference without a rhythm: its nights and days are no bell curve


def fit_normal(
    shape: Normal, latents: Floats, bounds: Floats, step_s: float, budget: float, rules: Rules
) -> Normal:
    """Complete `shape`, which has the profile, from the reference's `latents` (steps, arenas, latents).

    `bounds` is (3, steps, latents), NaN marks a break, and `budget` is false alarms a day for one arena.
    """
    departures, usual = (a.swapaxes(0, 1) for a in departures_of(latents.swapaxes(0, 1), bounds, rules))
    seen, usual = np.isfinite(departures), np.nan_to_num(usual)
    normal = replace(shape, equation=_equation(departures, step_s))
    evidence = Evidence(normal, rules, step_s)

    recent = np.zeros((len(departures) + 1, departures.shape[1], FORECASTS, departures.shape[2]))
    trust = np.zeros_like(recent[..., :1])
    for i, departure in enumerate(departures):
        errors = np.where(seen[i, :, None], departure[:, None] - recent[i], 0)
        recent[i + 1], trust[i + 1] = (
            a * seen[i, :, None, :1] for a in evidence.forecast(recent[i], trust[i], errors)
        )
    activity = (usual + recent[:-1, :, 1])[..., ACTIVITY]
    evidence.normal = normal = _with_noise(
        normal, (departures - recent[:-1, :, 1]) * np.sqrt(trust[:-1, :, 1]), activity
    )
    errors, noise = evidence.errors(departures, usual, recent[:-1])
    surprises = evidence.surprise(errors, noise, trust[:-1])
    means = np.zeros((len(departures) + 1, *errors.shape[1:3], len(rules.windows_s), errors.shape[3]))
    for i, surprise in enumerate(np.nan_to_num(surprises)):
        means[i + 1] = means[i] + evidence.gains * (surprise - means[i])
    rows = seen[..., ACTIVITY]
    steps = rows.sum() / rows.shape[1]
    # Where the reference is in short pieces, the recent minutes were only partly trusted.
    trusted = np.array([1, max(trust[:-1, :, 1][rows].mean(), 0.5)])[:, None, None]
    limits = _limits(
        means[1:][rows] / trusted, surprises[rows] / trusted, evidence, steps, step_s, budget, rules
    )
    return replace(normal, limits=limits)


def _equation(departures: Floats, step_s: float) -> Equation:
    """Fit by SINDy to the course of a few minutes' means: a single step's is mostly its own noise."""
    span, (_, arenas, size) = max(1, round(COURSE_STEP_S / step_s)), departures.shape
    ending = np.full((span * (COURSE_TICKS + 1) + -len(departures) % span, arenas, size), np.nan)
    means = np.concatenate([departures, ending]).reshape(-1, span, arenas, size).mean(axis=1)
    means = means.swapaxes(0, 1).reshape(-1, size)
    usable = np.isfinite(means).all(axis=1)
    if usable.sum() < 2 * COURSE_TICKS:  # too short to show how a mood fades, so nothing is carried far
        return Equation(np.eye(size, dtype=np.int64), -np.eye(size) * HOUR_S / (span * step_s))
    units = np.sqrt((means[usable] ** 2).mean(axis=0)) + 1e-3
    equation = fit_equation(mean_courses(means / units, usable), span * step_s / HOUR_S, SPARSITY)
    return replace(equation, coefficients=equation.coefficients * units[:, None] / units)


def _with_noise(normal: Normal, errors: Floats, activity: Floats) -> Normal:
    """Learn how the noise changes with activity. A reference that stayed at one level cannot say."""
    rows = np.isfinite(errors[..., ACTIVITY])
    sizes, activity = np.abs(np.nan_to_num(errors[rows])), activity[rows]
    logs, centred = np.log(sizes + 0.5 * sizes.mean(axis=0) + 1e-9), activity - activity.mean()
    low, high = np.quantile(activity, [0.02, 0.98])
    slopes = UNPADDING * centred @ logs / (centred @ centred + SLOPE_PRIOR * len(centred))
    return replace(normal, noise_slopes=slopes, activity_range=(float(low), float(high)))


def _limits(
    means: Floats,
    surprises: Floats,
    evidence: Evidence,
    steps: float,
    step_s: float,
    budget: float,
    rules: Rules,
) -> Floats:
    gains, daily = evidence.gains, len(evidence.normal.known) > 1
    reach, short = rules.reach(budget), steps * step_s < LONG_REFERENCE_S
    noise = np.sqrt(np.nan_to_num(surprises**2).mean(axis=0) + (UNSEEN_NOISE / steps) ** 2)
    if short:  # it had few recent minutes to depart from
        noise = noise.max(axis=0, keepdims=True)
    # A running mean has no less noise than if the steps were independent, whatever a short reference shows.
    variance = np.maximum((means**2).mean(axis=0), noise**2 * gains / (2 - gains)) + noise**2 / steps
    drift = np.zeros(1)
    if daily:
        drift = DAY_TO_DAY[: means.shape[-1]] + CHANGE_OF_SHAPE * noise
    elif short:
        hidden = noise * (UNSEEN_DRIFT_S / (steps * step_s)) ** 2
        drift = np.minimum(np.hypot(hidden, BOUTS * noise * noise[..., ACTIVITY, None]), MOST_DRIFT)
    rare = min(RARE * budget, 0.05)
    peaks = np.abs(np.moveaxis(np.quantile(means, [rare, 1 - rare], axis=0), 0, -1))
    limits: Floats = np.maximum((reach * np.sqrt(variance + drift**2))[..., None], PEAK_MARGIN * peaks)
    if not daily and not short:
        limits[0] = np.minimum(limits[0], SEEN_IT_ALL * peaks[0] + 1e-3)
    # The recent minutes soon absorb a change, so its longer means hold little but the reference's chance.
    limits[1, 2:] = limits[1, 1]
    return limits
