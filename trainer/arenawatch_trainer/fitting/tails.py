"""Calibration: each channel's scale from its own held-out tail, and how far that scale can be trusted."""

from dataclasses import dataclass

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft
from scipy.ndimage import uniform_filter1d
from scipy.special import ndtri

from arenawatch.arrays import Floats
from arenawatch.detection.calibration import Calibration
from arenawatch.detection.census import SMALL_S, Census
from arenawatch.detection.dynamics import window_ticks
from arenawatch.detection.figures import CAUSES, COUNT, FIGURES, INDEX
from arenawatch.detection.residuals import LASTING, RHYTHM_MEMORY_S
from arenawatch.detection.ticks import ticks_in
from arenawatch_trainer.fitting.chain import Unseen
from arenawatch_trainer.fitting.channels import FLOORS, MAIN, SIGNS, WARM_UP_S, Sign
from arenawatch_trainer.fitting.series import Series

TAIL = 0.02  # the share of the residuals whose mean sets the scale
TAIL_MEAN = 2.421  # that mean for the standard normal distribution
TAIL_PRIOR = 2.0  # a tail is believed to be light only after more independent looks at it than this
FREEDOM = 2.0
RHYTHM_WEIGHT = 1.0
# A count's least scale, so that one object lost from up to 25, or a twenty-fifth of more, is an alert.
COUNT_FLOOR, COUNT_FLOOR_SHARE = 0.14, 0.0056
CAUSE = {name: i for i, name in enumerate(CAUSES)}


@dataclass(frozen=True)
class _Channel:
    cause: int
    figure: int
    window: int
    age: int
    scale: float
    freedom: float
    weight: float
    rate_hz: float


def calibrate(series: Series, unseen: Unseen, ages: np.ndarray) -> Calibration:
    """Calibrate on the ticks whose `ages` show a whole window of normal footage behind them."""
    mixtures = [_mixture(sign, w, series.tick_s, unseen, ages) for sign in SIGNS for w in sign.windows]
    channels = [*(c for _, c in mixtures), *_rhythms(series.tick_s, unseen, ages), *_counts(series)]
    columns = [
        np.array(column) for column in zip(*(vars(channel).values() for channel in channels), strict=True)
    ]
    return Calibration(np.stack([weights.ravel() for weights, _ in mixtures], axis=1), *columns)


def present_counts(series: Series) -> Floats:
    counts = series.counts[series.piece >= 0]
    return Census(0, series.tick_s).push(counts).present[-len(counts) :]


def usual_count(series: Series) -> float:
    return float(np.median(present_counts(series)))


def _mixture(
    sign: Sign, window: int, tick_s: float, unseen: Unseen, ages: np.ndarray
) -> tuple[Floats, _Channel]:
    span = window_ticks(tick_s)[min(window, LASTING - 1)]
    age, warm_up = span + ticks_in(WARM_UP_S, tick_s), ticks_in(WARM_UP_S, tick_s)
    columns = [INDEX[name] for name in (sign.figure, *sign.given)]
    mixture = np.ones(len(columns))
    if sign.given:  # long windows are too few to regress on, so they borrow from the middle one
        source = min(window, 2)
        rows = unseen.values[:, source, columns][ages >= window_ticks(tick_s)[source] + warm_up].astype(
            np.float64
        )
        moments = rows.T @ rows / max(len(rows), 1) + np.diag(FLOORS[columns] ** 2)
        mixture[1:] = -np.linalg.solve(moments[1:, 1:] + 0.05 * np.diag(np.diag(moments)[1:]), moments[1:, 0])
    mixture *= sign.direction
    values = unseen.values[:, window, columns][ages >= age] @ mixture
    looks, rate = _independent_looks(values, span)
    scale = np.hypot(_tail_scale(values, looks), np.linalg.norm(mixture * FLOORS[columns]))
    weights = np.zeros((LASTING + 1, len(FIGURES)))
    weights[window, columns] = mixture
    freedom = FREEDOM * looks
    return weights, _Channel(
        CAUSE[sign.cause], columns[0], window, age, scale, freedom, sign.weight, rate / tick_s
    )


def _independent_looks(values: Floats, span: int) -> tuple[float, float]:
    """Return how many independent samples a variance rests on, and the upward crossings per tick."""
    if len(values) < 6 or not values.any():
        return 0.1, 1 / (4 * span)
    size = next_fast_len(len(values) * 4 // 3 + 1)
    correlation = irfft(np.abs(rfft(values, size)) ** 2, size)[1 : len(values) // 3] / (values @ values)
    ticks = 1 + 2 * (np.maximum(np.minimum.accumulate(correlation), 0) ** 2).sum()
    return len(values) / max(ticks, span / 2), float(np.sqrt(2 * (1 - correlation[0])) / (2 * np.pi))


def _tail_scale(values: Floats, looks: float) -> float:
    """Return the deviation of the normal distribution that covers both the upper tail and the largest value."""
    if not len(values):
        return 1.0
    whole, start = float(np.sqrt(np.mean(values**2))), int((1 - TAIL) * len(values))
    tail = float(np.partition(values, start)[start:].mean()) / TAIL_MEAN
    belief = looks * TAIL / (looks * TAIL + TAIL_PRIOR)
    return max(tail, belief * tail + (1 - belief) * whole, float(values.max() / -ndtri(0.25 / (looks + 2))))


def _rhythms(tick_s: float, unseen: Unseen, ages: np.ndarray) -> list[_Channel]:
    """The amplitude of noise at one period follows Rayleigh's law, which has the form of Rice's formula."""
    memory, age = ticks_in(RHYTHM_MEMORY_S, tick_s), ticks_in(2 * WARM_UP_S, tick_s)
    amplitudes = unseen.rhythms[ages >= age]
    looks = max(len(amplitudes) / (memory / 2), 0.1)
    filled = 1 - np.exp(-2 * np.minimum(ages[ages >= age], 2 * memory) / memory)
    power = uniform_filter1d((amplitudes**2).sum(axis=0) / max(filled.sum(), 1), 3, mode="nearest")
    peaks = amplitudes.max(axis=0, initial=0) / np.sqrt(2 * np.log(4 * (looks + 2)))
    floor = FLOORS[INDEX["surge"]] * np.sqrt(memory / 4)
    scales = np.hypot(np.maximum(np.sqrt(power / 2), peaks), floor)
    rate_hz = 2 / (memory * tick_s)
    return [
        _Channel(CAUSE["rhythm"], INDEX["surge"], 0, age, scale, 2 * FREEDOM * looks, RHYTHM_WEIGHT, rate_hz)
        for scale in scales
    ]


def _counts(series: Series) -> list[_Channel]:
    """A count that never moved has no tail, so its scale also rests on how much it flickered."""
    usual, counts = usual_count(series), series.counts[series.piece >= 0]
    changes = np.nan_to_num(Census(usual, series.tick_s).push(counts).changes)
    floor = max(COUNT_FLOOR, COUNT_FLOOR_SHARE * usual)
    flicker = present_counts(series) - usual
    channels = []
    for cause, direction in (("fewer", -1), ("more", 1)):
        lasting = _tail_scale(direction * changes, len(changes) / ticks_in(SMALL_S, series.tick_s))
        scale = float(np.hypot(floor, max(lasting, 0.5 * np.sqrt(np.mean(flicker**2)))))
        channels.append(_Channel(CAUSE[cause], COUNT, LASTING, 0, scale, 1000.0, MAIN, 1 / SMALL_S))
    return channels
