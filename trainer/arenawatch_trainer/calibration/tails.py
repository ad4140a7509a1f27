"""Calibration: each channel's scale from its own held-out tail, and how far that scale can be trusted."""

from dataclasses import replace

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from arenawatch.behaviour.fast.channels import Calibration, Channel, signals
from arenawatch.behaviour.fast.forecast.residuals import standstills
from arenawatch.behaviour.fast.group.counts import CountMonitor
from arenawatch.behaviour.fast.settings import Settings
from arenawatch.core.arrays import Bools, Floats, Ints
from arenawatch_trainer.calibration.matched_filters import NUISANCES
from arenawatch_trainer.calibration.signs import MAIN, SIGNS, WINDOW_WEIGHTS, Sign
from arenawatch_trainer.fitting.chain import OutOfFold, blocks_of
from arenawatch_trainer.fitting.floors import FLOOR, floors_of
from arenawatch_trainer.fitting.series import WARM_UP_S, Series

TAIL = 0.02  # the share of the residuals whose mean sets the scale
TAIL_MEAN = 2.421  # that mean for the standard normal distribution
TAIL_PRIOR = 2.0  # a tail is believed to be light only after more independent samples of it than this
FREEDOM = 4.0  # for each independent sample; the scale is already the largest of three estimates
NUISANCE = 0.15  # the variance of the tracker's noise level, in squares of the changes that were replayed
# However long the reference, the mean of a few objects has a heavier tail than the normal distribution.
LEAST_FREEDOM, FREEDOM_PER_OBJECT = 55.0, 5.0
NORMAL_FREEDOM = 1000.0  # as good as the normal distribution, for a scale that is mostly a set limit
SHRINKAGE = 0.03  # of a covariance toward its diagonal
FITTED_WEIGHTS = 1.5  # in effect, after floors and shrinkage
MATCHED_FLOOR = 0.5  # a pattern rests on many features at once, so each needs less of a floor
COVARIANCE_WINDOW = 3  # longer windows are too few to estimate a covariance, so they borrow this one's
CORRELATION_TICKS = 100_000  # enough to measure how long a channel remembers
# One object lost from up to 25, or a twenty-fifth of more, scores so much at the usual budget.
COUNT_SCORE, COUNT_SHARE, USUAL_BUDGET = 1.15, 1 / 25, 0.5
OWN_PRIOR_S, LEAST_OWN = 120.0, 0.25  # what all arenas show counts as so long of one's own; the least factor
ROUTINE_DEVIATIONS = 3.0  # that the largest dawn or meal counts for; few of them are seen, and they vary
STANDSTILL_S = 15.0  # a standstill alerts after this, or twice the reference's longest
REST_S, LEAST_GROUP = 8.0, 3  # and a rest after this, in a group of so many that never all rested as long
SLEEPERS = 1.5  # with more doubt than this about their rests, they may well all sleep at some other hour
LOST_MARGIN, MOST_LOST = 4.0, 0.7  # a tracker may lose so many times its usual share for a while, up to this


def calibrate(
    series: Series, out_of_fold: OutOfFold, patterns: dict[str, Floats], doubt: float = 1.0
) -> Calibration:
    """Calibrate each channel on the ticks whose age shows a whole window of footage behind them.

    Trackers lose animals that sleep, so `doubt` about how long they do widens the margin on the count.
    """
    settings = series.settings
    channels = [
        _channel(
            sign, window, settings, out_of_fold, *_mixture(sign, window, settings, out_of_fold, patterns)
        )
        for sign in SIGNS
        if set(sign.features) <= set(settings.features)
        for window in sign.windows
    ]
    channels += _rhythms(settings, out_of_fold)
    most = LEAST_FREEDOM + FREEDOM_PER_OBJECT * float(np.median(series.usual_seen))
    channels = [replace(channel, freedom=min(channel.freedom, most)) for channel in channels]
    threshold = Calibration(channels, settings).threshold(USUAL_BUDGET / series.arenas)
    return Calibration(
        (*channels, *_standstills(series, threshold, doubt), *_counts(series, threshold, doubt)), settings
    )


def channel_values(calibration: Calibration, out_of_fold: OutOfFold, rows: slice | Ints) -> Floats:
    none = np.zeros((len(out_of_fold.ages[rows]), 2))
    return calibration.values(signals(out_of_fold.values[rows], out_of_fold.rhythms[rows], none, none[:, 0]))


def with_drift(
    calibration: Calibration, out_of_fold: OutOfFold, routine: Bools, wanders: Floats
) -> tuple[Channel, ...]:
    """Add how far the slow state wandered, and scales that cover what happened at the `routine` ticks."""
    rows, highest = np.flatnonzero(routine), np.zeros(len(calibration.channels))
    for block in blocks_of(0, len(rows)):
        ready = out_of_fold.ages[rows[block], None] >= calibration.ages
        highest = np.maximum(
            highest, (channel_values(calibration, out_of_fold, rows[block]) * ready).max(axis=0)
        )
    spreads = np.sqrt(np.mean((wanders @ calibration.response) ** 2, axis=0))
    return tuple(
        replace(channel, wander=wander, routine_scale=peak / ROUTINE_DEVIATIONS)
        for channel, wander, peak in zip(
            calibration.channels, spreads.tolist(), highest.tolist(), strict=True
        )
    )


def own_scales(calibration: Calibration, out_of_fold: OutOfFold, series: Series) -> Floats:
    """Return (arenas, channels): factors on the shared scales, for arenas that are steadier or wilder.

    An arena's own residuals are believed the more, the longer it was seen.
    """
    rows = np.flatnonzero(out_of_fold.ages >= calibration.ages.max())
    if series.arenas == 1 or not len(rows):
        return np.ones((series.arenas, len(calibration.channels)))
    swings = calibration.rates_hz * series.tick_s

    def tails(own: Ints) -> Floats:
        values = channel_values(calibration, out_of_fold, own).T
        return np.array([_tail_scale(v, 0, len(own) * rate) for v, rate in zip(values, swings, strict=True)])

    shared = tails(rows)
    margins = np.maximum(calibration.scales**2 - shared**2, (LEAST_OWN * calibration.scales) ** 2)
    factors = []
    for arena in range(series.arenas):
        own = rows[series.arena[rows] == arena]
        belief = len(own) / (len(own) + series.settings.ticks(OWN_PRIOR_S))
        factors.append(((tails(own) ** 2 + margins) / (shared**2 + margins)) ** (belief / 2))
    return np.array(factors)


def usual_counts(series: Series) -> Floats:
    span = series.settings.ticks(series.settings.present_s / 2)
    own = (series.counts[(series.piece >= 0) & (series.arena == arena)] for arena in range(series.arenas))
    return np.array([np.round(np.median(maximum_filter1d(each, span))) if len(each) else 0.0 for each in own])


def _span_and_age(window: int, settings: Settings) -> tuple[int, int]:
    span = settings.windows[min(window, settings.lasting - 1)]
    return span, span + settings.ticks(WARM_UP_S)


def _rows(out_of_fold: OutOfFold, window: int, columns: list[int], settings: Settings) -> Floats:
    _, age = _span_and_age(window, settings)
    return out_of_fold.values[:, window, columns][out_of_fold.ages >= age].astype(np.float64)


def _mixture(
    sign: Sign, window: int, settings: Settings, out_of_fold: OutOfFold, patterns: dict[str, Floats]
) -> tuple[list[int], Floats]:
    """Return the features that a sign rests on, and their weights."""
    columns = [settings.index[name] for name in sign.features]
    rows = _rows(out_of_fold, min(window, COVARIANCE_WINDOW), columns, settings)
    moments = rows.T @ rows / max(len(rows), 1) + np.diag(_floors(sign) ** 2)
    if sign.matched:
        nuisances = np.array([patterns[name][columns] for name in NUISANCES])
        moments += NUISANCE * nuisances.T @ nuisances
        mixture = np.linalg.solve(
            moments + SHRINKAGE * np.diag(np.diag(moments)), patterns[sign.cause][columns] + 1e-9
        )
    else:
        mixture = np.array([sign.direction, *(sign.together or ())[1:]]) / np.sqrt(np.diag(moments))
    return columns, mixture / np.linalg.norm(mixture)


def _floors(sign: Sign) -> Floats:
    return floors_of(sign.features) * (MATCHED_FLOOR if sign.matched else 1)


def _channel(
    sign: Sign, window: int, settings: Settings, out_of_fold: OutOfFold, columns: list[int], mixture: Floats
) -> Channel:
    span, age = _span_and_age(window, settings)
    values = _rows(out_of_fold, window, columns, settings) @ mixture
    samples, rate = _effective_size(values, span)
    scale = np.hypot(
        _tail_scale(values, samples, rate * len(values)), np.linalg.norm(mixture * _floors(sign))
    )
    if sign.matched:  # its weights were chosen on these very residuals, which flatters them
        scale *= 1 + FITTED_WEIGHTS / (len(values) / max(span, 10) + 1)
    weight = sign.weight * WINDOW_WEIGHTS[window]
    weights = {settings.features[column]: float(w) for column, w in zip(columns, mixture, strict=True)}
    spread = float(scale), FREEDOM * samples, weight, rate / settings.tick_s
    return Channel("residual", window, weights, sign.feature, sign.cause, age, *spread)


def _effective_size(values: Floats, span: int) -> tuple[float, float]:
    """Return how many independent samples a variance rests on, and the upward crossings per tick."""
    if len(values) < 6 or not values.any():
        return 0.1, 1 / (4 * span)
    sample = values[:CORRELATION_TICKS]
    size = next_fast_len(len(sample) * 4 // 3 + 1)
    products = irfft(np.abs(rfft(sample, size)) ** 2, size)
    correlation = products[1 : len(sample) // 3] / (sample @ sample + 1e-30)
    ticks = 1 + 2 * (np.maximum(np.minimum.accumulate(correlation), 0) ** 2).sum()
    return float(len(values) / max(ticks, span / 2)), float(np.sqrt(2 * (1 - correlation[0])) / (2 * np.pi))


def _tail_scale(values: Floats, samples: float, swings: float) -> float:
    """Return the deviation of the normal distribution that covers the upper tail and the largest value."""
    if not len(values):
        return 1.0
    whole, start = float(np.sqrt(np.mean(values**2))), int((1 - TAIL) * len(values))
    tail = float(np.partition(values, start)[start:].mean()) / TAIL_MEAN
    belief = samples * TAIL / (samples * TAIL + TAIL_PRIOR)
    return max(tail, belief * tail + (1 - belief) * whole, float(values.max()) / _highest(swings))


def _highest(swings: float) -> float:
    """Return how many deviations the highest of so many swings reaches as often as not."""
    return float(np.sqrt(2 * np.log(2 * (swings + 1))))


def _rhythms(settings: Settings, out_of_fold: OutOfFold) -> list[Channel]:
    """The amplitude of noise at one period follows Rayleigh's law, which has the form of Rice's formula."""
    memory, age = settings.ticks(settings.rhythm_memory_s), settings.ticks(2 * WARM_UP_S)
    amplitudes, ages = out_of_fold.rhythms[out_of_fold.ages >= age], out_of_fold.ages[out_of_fold.ages >= age]
    samples = max(len(amplitudes) / (memory / 2), 0.1)
    filled = 1 - np.exp(-2 * np.minimum(ages, 2 * memory) / memory)
    power = uniform_filter1d((amplitudes**2).sum(axis=0) / max(filled.sum(), 1), 3, mode="nearest")
    peaks = amplitudes.max(axis=0, initial=0) / _highest(2 * samples + 3)
    scales = np.hypot(np.maximum(np.sqrt(power / 2), peaks), FLOOR["surge"] * np.sqrt(memory / 4))
    spread = 2 * FREEDOM * samples, MAIN, 2 / (memory * settings.tick_s)
    return [
        Channel("rhythm", period, {"surge": 1.0}, "surge", "rhythm", age, scale, *spread)
        for period, scale in enumerate(scales.tolist())
    ]


def _standstills(series: Series, threshold: float, doubt: float) -> list[Channel]:
    """Where some often rest, no feature can stand out enough when all do, so halts are also timed."""
    settings, age = series.settings, _span_and_age(0, series.settings)[1]
    features = np.where((series.piece >= 0)[:, None], series.features, np.nan)
    frozen, resting = standstills(features, settings).max(axis=0).tolist()
    limits = [max(settings.ticks(STANDSTILL_S), 2 * frozen)]
    if (
        np.median(usual_counts(series)) >= LEAST_GROUP
        and resting < settings.ticks(REST_S)
        and doubt < SLEEPERS
    ):
        limits.append(max(settings.ticks(REST_S), 2 * resting))
    return [
        Channel(
            "standstill",
            i,
            {"speed": 1.0},
            "speed",
            "stopped",
            age,
            limit / threshold,
            NORMAL_FREEDOM,
            MAIN,
            1e-6,
        )
        for i, limit in enumerate(limits)
    ]


def _counts(series: Series, threshold: float, doubt: float) -> list[Channel]:
    """A count that never moved has no tail, so its scale also rests on how much it flickered."""
    usual, small_s, found = usual_counts(series), series.settings.small_s, []
    for arena in np.unique(series.arena[series.piece >= 0]).tolist():
        counts = series.counts[(series.piece >= 0) & (series.arena == arena), None]
        own = CountMonitor(usual[arena, None], series.settings).push(counts)
        found.append(
            np.hstack([usual[arena] - counts, own.changes, own.present[-len(counts) :] - usual[arena]])
        )
    lacking, changes, excess = np.concatenate(found).T
    samples = len(changes) / series.settings.ticks(small_s)
    # In a plate, a lone animal that is missing is left to the scorer of single animals, which waits longer.
    least = 2 if series.arenas > 1 and np.median(usual) <= 1 else 1
    least, flicker = doubt * max(least, COUNT_SHARE * usual.max()), 0.5 * np.sqrt(np.mean(excess**2))
    lost = min(LOST_MARGIN * float(lacking.mean()), MOST_LOST * usual.max())
    scales = [
        float(
            np.hypot(
                floor / (COUNT_SCORE * threshold), max(_tail_scale(way * changes, samples, samples), flicker)
            )
        )
        for way, floor in ((-1, max(least, lost)), (1, least))
    ]
    return [
        Channel("count", 0, {"count": way}, "count", cause, 0, scale, NORMAL_FREEDOM, MAIN, 1 / small_s)
        for way, cause, scale in zip((-1.0, 1.0), ("fewer", "more"), scales, strict=True)
    ]
