"""The slow equation, and the limits within which a calm group stays."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import beta, norm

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
BOUTS = 3.0  # a group's noise times this is about one animal's
MOOD_S = 1800.0  # one animal may rest or roam for about so long
MOST_DRIFT = 0.2  # so that even the shortest reference notices a halving
DAY_TO_DAY = np.array([0.03, 0.07, 0.03])  # for each latent: two days may be alike by chance,
CHANGE_OF_SHAPE = 0.2  # and real peaks widen or narrow over a week, by this share of a step's noise
UNPADDING = 1.5  # a pad of half the mean keeps small errors from ruling a logarithm, and flattens it so much
SLOPE_PRIOR = 0.1  # a variance of log activity; with less range than this, noise is taken to be constant
SHARED_STEPS = 20  # the other arenas count as this many steps toward one arena's noise
RARE = 0.003  # the share of the time that one false alarm a day spends beyond its limit
PEAK_MARGIN = 1.2  # over the furthest that the reference went
LEAST_IN_COMPANY = 0.75  # of its limit; an arena that shows less is too often a bystander
SEEN_IT_ALL = 1.5  # the most, for a long reference without a rhythm: its nights and days are no bell curve


@dataclass(frozen=True)
class Setting:
    step_s: float
    false_alarms_per_day: float  # for one arena
    objects: float  # in one arena
    spread: float  # the standard deviation of log activity from one arena to another
    rules: Rules


def fit_normal(shape: Normal, latents: Floats, bounds: Floats, setting: Setting) -> Normal:
    """Complete `shape`, which has the profile, by running the monitor's arithmetic over the reference.

    `latents` is (steps, arenas, latents), `bounds` is (3, steps, latents), and NaN marks a break.
    """
    departures, usual = departures_of(latents.swapaxes(0, 1), bounds, setting.rules)
    seen, usual, (arenas, steps, size) = np.isfinite(departures), np.nan_to_num(usual), departures.shape
    normal = replace(shape, equation=_equation(departures.swapaxes(0, 1), setting.step_s))
    evidence, rows = Evidence(normal, setting.rules, setting.step_s), seen[..., ACTIVITY]

    recent, trust = np.zeros((arenas, steps, FORECASTS, size)), np.zeros((arenas, steps, FORECASTS, 1))
    for i in range(steps - 1):
        errors = np.where(seen[:, i, None], departures[:, i, None] - recent[:, i], 0)
        ahead = evidence.forecast(recent[:, i], trust[:, i], errors)
        recent[:, i + 1], trust[:, i + 1] = (values * rows[:, i, None, None] for values in ahead)
    changes = (departures - recent[:, :, 1]) * np.sqrt(trust[:, :, 1])
    evidence.normal = _with_noise(normal, changes, (usual + recent[:, :, 1])[..., ACTIVITY])

    # Where the reference is in short pieces, the recent minutes were only partly trusted.
    trusted = np.array([1, max(trust[:, :, 1][rows].mean(), 0.5)])[:, None, None]
    surprises = np.nan_to_num(evidence.surprise(*evidence.errors(departures, usual, recent), trust)) / trusted
    means = np.zeros((arenas, steps + 1, FORECASTS, len(evidence.gains), size))
    for i in range(steps):
        means[:, i + 1] = means[:, i] + evidence.gains * (surprises[:, i] - means[:, i])
    each = rows.sum() / rows.any(axis=1).sum()
    limits = _limits(means[:, 1:][rows], surprises[rows], evidence, each, setting)
    return replace(evidence.normal, limits=limits, company=_company(means, limits, setting))


def _company(means: Floats, limits: Floats, setting: Setting) -> Floats:
    """Return how much of its limit each of 1, 2, ... arenas must reach, to be as rare as one at its limit.

    Real neighbours are not independent, so it is also more than so many ever showed together.
    """
    arenas, reach = len(means), setting.rules.reach(setting.false_alarms_per_day)
    counts = np.arange(1, arenas + 1)
    by_chance = norm.isf(beta.ppf(arenas * norm.sf(reach), counts, counts[::-1])) / reach
    ranked = np.sort(means, axis=0)
    seen = np.maximum(-ranked / limits[..., 0], ranked[::-1] / limits[..., 1]).reshape(arenas, -1).max(axis=1)
    shares: Floats = np.clip(np.maximum(by_chance, PEAK_MARGIN * seen), LEAST_IN_COMPANY, 1)
    return shares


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
    slopes[::2] = np.minimum(slopes[::2], 0)  # a logarithm's noise does not grow with activity, but by chance
    squares, counts = np.nansum(errors[..., ACTIVITY] ** 2, axis=1) + 1e-12, rows.sum(axis=1)
    typical = np.median(squares[counts > 0] / counts[counts > 0])
    scales = np.sqrt((squares / typical + SHARED_STEPS) / (counts + SHARED_STEPS))
    return replace(
        normal,
        noise_slopes=slopes,
        activity_range=(float(low), float(high)),
        noise_scales=scales,
        company=np.ones_like(scales),
    )


def _limits(means: Floats, surprises: Floats, evidence: Evidence, steps: float, setting: Setting) -> Floats:
    step_s, budget = setting.step_s, setting.false_alarms_per_day
    gains, daily = evidence.gains, len(evidence.normal.known) > 1
    reach, short = setting.rules.reach(budget), steps * step_s < LONG_REFERENCE_S
    noise = np.sqrt((surprises**2).mean(axis=0) + (UNSEEN_NOISE / steps) ** 2)
    if short:  # it had few recent minutes to depart from
        noise = noise.max(axis=0, keepdims=True)
    # A running mean has no less noise than if the steps were independent, whatever a short reference shows.
    variance = np.maximum((means**2).mean(axis=0), noise**2 * gains / (2 - gains)) + noise**2 / steps
    drift = np.zeros(1)
    if daily:
        drift = DAY_TO_DAY[: means.shape[-1]] + CHANGE_OF_SHAPE * noise
    elif short:
        hidden = noise * (UNSEEN_DRIFT_S / (steps * step_s)) ** 2
        # Animals whose own minutes differ much rest in bouts, which can last for hours.
        bouts = noise * noise[..., ACTIVITY, None] * (BOUTS if setting.objects > 1.5 else 1)
        drift = np.minimum(np.hypot(hidden, bouts), MOST_DRIFT)
        if setting.objects < 1.5:  # in a few minutes, what sets lone animals apart is as much mood as nature
            drift = np.hypot(drift, setting.spread * np.exp(-((steps * step_s / MOOD_S) ** 2)))
    rare = min(RARE * budget, 0.05)
    peaks = np.abs(np.moveaxis(np.quantile(means, [rare, 1 - rare], axis=0), 0, -1))
    limits: Floats = np.maximum((reach * np.sqrt(variance + drift**2))[..., None], PEAK_MARGIN * peaks)
    if not daily and not short:
        limits[0] = np.minimum(limits[0], SEEN_IT_ALL * peaks[0] + 1e-3)
    # The recent minutes soon absorb a change, so its longer means hold little but the reference's chance.
    limits[1, 2:] = limits[1, 1]
    return limits
