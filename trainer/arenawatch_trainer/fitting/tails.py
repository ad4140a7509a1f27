"""Calibration: each channel's scale from its own held-out tail, and how far that scale can be trusted."""

from typing import NamedTuple

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from arenawatch.arrays import Floats
from arenawatch.detection.calibration import Calibration
from arenawatch.detection.census import PRESENT_S, SMALL_S, Census
from arenawatch.detection.dynamics import window_ticks
from arenawatch.detection.figures import CAUSES, COUNT, FIGURES, INDEX
from arenawatch.detection.residuals import LASTING, RHYTHM_MEMORY_S, motionless
from arenawatch.detection.ticks import run_lengths, ticks_in
from arenawatch_trainer.fitting.chain import Unseen
from arenawatch_trainer.fitting.channels import FLOORS, MAIN, PACE, SIGNS, WARM_UP_S, WINDOW_WEIGHTS, Sign
from arenawatch_trainer.fitting.profiles import NUISANCES
from arenawatch_trainer.fitting.series import Series

TAIL = 0.02  # the share of the residuals whose mean sets the scale
TAIL_MEAN = 2.421  # that mean for the standard normal distribution
TAIL_PRIOR = 2.0  # a tail is believed to be light only after more independent looks at it than this
FREEDOM = 4.0  # for each independent look; the scale is already the largest of three estimates
NUISANCE = 0.15  # the variance of the tracker's noise level, in squares of the changes that were replayed
# However long the reference, the mean of a few objects has a heavier tail than the normal distribution.
LEAST_FREEDOM, FREEDOM_PER_OBJECT = 55.0, 5.0
NORMAL_FREEDOM = 1000.0  # as good as the normal distribution, for a scale that is mostly a set limit
SHRINKAGE = 0.03  # of a covariance toward its diagonal
FITTED_WEIGHTS = 1.5  # in effect, after floors and shrinkage
MATCHED_FLOOR = 0.5  # a profile rests on many figures at once, so each needs less of a floor
COVARIANCE_WINDOW = 3  # longer windows are too few to estimate a covariance, so they borrow this one's
CORRELATION_TICKS = 100_000  # enough to measure how long a channel remembers
# A count's least scale, so that one object lost from up to 25, or a twenty-fifth of more, is an alert.
COUNT_FLOOR, COUNT_FLOOR_SHARE = 0.14, 0.0056
STANDSTILL_S, USUAL_THRESHOLD = 15.0, 5.5  # a standstill alerts after this, or twice the reference's longest
CAUSE = {name: i for i, name in enumerate(CAUSES)}


class _Channel(NamedTuple):
    cause: int
    figure: int
    window: int
    age: int
    scale: float
    freedom: float
    weight: float
    rate_hz: float


def calibrate(series: Series, unseen: Unseen, profiles: dict[str, Floats]) -> Calibration:
    """Calibrate each channel on the ticks whose age shows a whole window of footage behind them."""
    mixtures, channels = [], []
    for sign in SIGNS:
        for window in sign.windows:
            columns, mixture = _mixture(sign, window, series.tick_s, unseen, profiles)
            channels.append(_channel(sign, window, series.tick_s, unseen, columns, mixture))
            mixtures.append(np.zeros((LASTING + 1, len(FIGURES))))
            mixtures[-1][window, columns] = mixture
    channels += _rhythms(series.tick_s, unseen)
    most = LEAST_FREEDOM + FREEDOM_PER_OBJECT * series.usual_seen
    channels = [channel._replace(freedom=min(channel.freedom, most)) for channel in channels]
    channels += [_standstill(series), *_counts(series)]
    return Calibration(
        np.reshape(mixtures, (len(mixtures), -1)).T, *map(np.array, zip(*channels, strict=True))
    )


def usual_count(series: Series) -> float:
    counts = maximum_filter1d(series.counts[series.piece >= 0], ticks_in(PRESENT_S / 2, series.tick_s))
    return float(np.round(np.median(counts)))


def _span_and_age(window: int, tick_s: float) -> tuple[int, int]:
    span = window_ticks(tick_s)[min(window, LASTING - 1)]
    return span, span + ticks_in(WARM_UP_S, tick_s)


def _rows(unseen: Unseen, window: int, columns: list[int], tick_s: float) -> Floats:
    _, age = _span_and_age(window, tick_s)
    return unseen.values[:, window, columns][unseen.ages >= age].astype(np.float64)


def _mixture(
    sign: Sign, window: int, tick_s: float, unseen: Unseen, profiles: dict[str, Floats]
) -> tuple[list[int], Floats]:
    """Return the figures that a sign rests on, and their weights."""
    names = PACE if sign.matched else [sign.figure, sign.together[0]] if sign.together else [sign.figure]
    columns = [INDEX[name] for name in names]
    rows = _rows(unseen, min(window, COVARIANCE_WINDOW), columns, tick_s)
    moments = rows.T @ rows / max(len(rows), 1) + np.diag(_floors(sign, columns) ** 2)
    if sign.matched:
        nuisances = np.array([profiles[name][columns] for name in NUISANCES])
        moments += NUISANCE * nuisances.T @ nuisances
        mixture = np.linalg.solve(
            moments + SHRINKAGE * np.diag(np.diag(moments)), profiles[sign.cause][columns] + 1e-9
        )
    else:
        mixture = np.array([sign.direction, *(sign.together or ())[1:]]) / np.sqrt(np.diag(moments))
    return columns, mixture / np.linalg.norm(mixture)


def _floors(sign: Sign, columns: list[int]) -> Floats:
    floors: Floats = FLOORS[columns] * (MATCHED_FLOOR if sign.matched else 1)
    return floors


def _channel(
    sign: Sign, window: int, tick_s: float, unseen: Unseen, columns: list[int], mixture: Floats
) -> _Channel:
    span, age = _span_and_age(window, tick_s)
    values = _rows(unseen, window, columns, tick_s) @ mixture
    looks, rate = _independent_looks(values, span)
    scale = np.hypot(
        _tail_scale(values, looks, rate * len(values)), np.linalg.norm(mixture * _floors(sign, columns))
    )
    if sign.matched:  # its weights were chosen on these very residuals, which flatters them
        scale *= 1 + FITTED_WEIGHTS / (len(values) / max(span, 10) + 1)
    weight = sign.weight * WINDOW_WEIGHTS[window]
    return _Channel(
        CAUSE[sign.cause], INDEX[sign.figure], window, age, scale, FREEDOM * looks, weight, rate / tick_s
    )


def _independent_looks(values: Floats, span: int) -> tuple[float, float]:
    """Return how many independent samples a variance rests on, and the upward crossings per tick."""
    if len(values) < 6 or not values.any():
        return 0.1, 1 / (4 * span)
    sample = values[:CORRELATION_TICKS]
    size = next_fast_len(len(sample) * 4 // 3 + 1)
    products = irfft(np.abs(rfft(sample, size)) ** 2, size)
    correlation = products[1 : len(sample) // 3] / (sample @ sample + 1e-30)
    ticks = 1 + 2 * (np.maximum(np.minimum.accumulate(correlation), 0) ** 2).sum()
    return len(values) / max(ticks, span / 2), float(np.sqrt(2 * (1 - correlation[0])) / (2 * np.pi))


def _tail_scale(values: Floats, looks: float, swings: float) -> float:
    """Return the deviation of the normal distribution that covers the upper tail and the largest value."""
    if not len(values):
        return 1.0
    whole, start = float(np.sqrt(np.mean(values**2))), int((1 - TAIL) * len(values))
    tail = float(np.partition(values, start)[start:].mean()) / TAIL_MEAN
    belief = looks * TAIL / (looks * TAIL + TAIL_PRIOR)
    return max(tail, belief * tail + (1 - belief) * whole, float(values.max()) / _highest(swings))


def _highest(swings: float) -> float:
    """Return how many deviations the highest of so many swings reaches as often as not."""
    return float(np.sqrt(2 * np.log(2 * (swings + 1))))


def _rhythms(tick_s: float, unseen: Unseen) -> list[_Channel]:
    """The amplitude of noise at one period follows Rayleigh's law, which has the form of Rice's formula."""
    memory, age = ticks_in(RHYTHM_MEMORY_S, tick_s), ticks_in(2 * WARM_UP_S, tick_s)
    amplitudes, ages = unseen.rhythms[unseen.ages >= age], unseen.ages[unseen.ages >= age]
    looks = max(len(amplitudes) / (memory / 2), 0.1)
    filled = 1 - np.exp(-2 * np.minimum(ages, 2 * memory) / memory)
    power = uniform_filter1d((amplitudes**2).sum(axis=0) / max(filled.sum(), 1), 3, mode="nearest")
    peaks = amplitudes.max(axis=0, initial=0) / _highest(2 * looks + 3)
    scales = np.hypot(np.maximum(np.sqrt(power / 2), peaks), FLOORS[INDEX["surge"]] * np.sqrt(memory / 4))
    rate_hz, surge = 2 / (memory * tick_s), INDEX["surge"]
    return [
        _Channel(CAUSE["rhythm"], surge, 0, age, scale, 2 * FREEDOM * looks, MAIN, rate_hz)
        for scale in scales
    ]


def _standstill(series: Series) -> _Channel:
    """Where long rests are normal no figure tells of a frozen camera, so a standstill is also timed."""
    longest = int(run_lengths(motionless(series.figures) & (series.piece >= 0)).max())
    limit = max(ticks_in(STANDSTILL_S, series.tick_s), 2 * longest)
    age = _span_and_age(0, series.tick_s)[1]
    return _Channel(
        CAUSE["stopped"], INDEX["speed"], LASTING, age, limit / USUAL_THRESHOLD, NORMAL_FREEDOM, MAIN, 1e-6
    )


def _counts(series: Series) -> list[_Channel]:
    """A count that never moved has no tail, so its scale also rests on how much it flickered."""
    usual, counts = usual_count(series), series.counts[series.piece >= 0]
    headcount = Census(usual, series.tick_s).push(counts)
    changes = np.nan_to_num(headcount.changes)
    looks = len(changes) / ticks_in(SMALL_S, series.tick_s)
    floor = max(COUNT_FLOOR, COUNT_FLOOR_SHARE * usual)
    flicker = 0.5 * np.sqrt(np.mean((headcount.present[-len(counts) :] - usual) ** 2))
    scales = [
        float(np.hypot(floor, max(_tail_scale(way * changes, looks, looks), flicker))) for way in (-1, 1)
    ]
    return [
        _Channel(CAUSE[cause], COUNT, LASTING, 0, scale, NORMAL_FREEDOM, MAIN, 1 / SMALL_S)
        for cause, scale in zip(("fewer", "more"), scales, strict=True)
    ]
