"""The state of the whole group at each tick. It does not depend on the objects' order or number.

Points are complex numbers, x + iy. Arrays are (ticks, arenas, objects), and NaN stands for "not seen".
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from arenawatch.behaviour.fast.features import FINE_PAD, LENGTH_PAD, SPEED_PAD
from arenawatch.behaviour.fast.group.ticks import Ticks
from arenawatch.behaviour.fast.settings import Settings
from arenawatch.core.arrays import Floats, Ints, require

Points = NDArray[np.complex128]

PLACE_CELLS, PLACE_SPAN = 48, 6.0  # the map of places: cells a side, and its side in reference sizes
NEIGHBOUR_PROBES = 48  # objects whose nearest neighbour is looked up, which keeps the work linear


@dataclass(frozen=True)
class Scales:
    """What the reference says is usual, in the units of its positions."""

    speed: float
    top_speed: float
    sharp_change: float  # of velocity, from one tick to the next
    mover: tuple[float, float]  # the stored speed and acceleration of an object while it moves
    centre: tuple[float, float]
    deviation: tuple[float, float]
    rarity: Floats  # for each cell of the map, how seldom it was visited

    def __post_init__(self) -> None:
        require(
            all(1e-12 < v < 1e12 for v in (self.speed, self.top_speed, self.sharp_change, *self.deviation))
        )
        require(self.rarity.shape == (PLACE_CELLS**2,))

    @cached_property
    def size(self) -> float:
        return float(np.hypot(*self.deviation))

    def cells(self, points: Points) -> Ints:
        unit = np.nan_to_num(points - complex(*self.centre)) / (self.size * PLACE_SPAN) + (0.5 + 0.5j)
        x, y = (np.clip(v * PLACE_CELLS, 0, PLACE_CELLS - 1).astype(np.int64) for v in (unit.real, unit.imag))
        cells: Ints = x * PLACE_CELLS + y
        return cells


def velocities(samples: Floats, tick_s: float) -> Points:
    """Return the velocity into each tick from the third on, bridging one missed tick."""
    points, times = samples[0] + 1j * samples[1], samples[2]
    near = times[2:] - times[1:-1] >= 0.45 * tick_s  # over a shorter step, jitter would pass for speed
    elapsed = times[2:] - np.where(near, times[1:-1], times[:-2])
    # Over a longer one, as when frames were dropped, turns would hide speed.
    per_second = np.where(elapsed < np.where(near, 1.75, 2.5) * tick_s, 1 / elapsed, np.nan)
    # When all vanish just after a tick, their last steps repeat the ones before, and would look steady.
    per_second[np.isfinite(times[1:-1]) & ~near.any(axis=-1, keepdims=True)] = np.nan
    steps: Points = (points[2:] - np.where(near, points[1:-1], points[:-2])) * per_second
    return steps


def group_features(ticks: Ticks, scales: Scales, settings: Settings) -> tuple[Floats, Floats]:
    """Return the features (new ticks, arenas, features), and how many objects' motion each tick rests on.

    The state lags by one tick, because a step is believed only once the next one is known.
    """
    size = len(ticks.times_s)
    with np.errstate(invalid="ignore", divide="ignore"):
        steps = velocities(ticks.samples, settings.tick_s)
        jumps = _jumps(steps, settings.jump * scales.sharp_change)
        limited = np.minimum(settings.sprint * scales.top_speed / np.abs(steps[1:-1]), 1) / scales.speed
        velocity = steps[1:-1] * np.where(jumps, np.nan, limited)
        x, y = ticks.samples[:2, -size - 1 : -1]
        features = _motion(velocity, size, scales, settings)
        if not features.keys() >= set(settings.features):
            features |= _arrangement(x + 1j * y, velocity[-size:], scales)
    seen = np.isfinite((velocity[-size:] + velocity[-size - 1 : -1]).real).sum(axis=-1, dtype=np.float64)
    return np.stack([features[name] for name in settings.features], axis=-1), seen


def mover_sums(velocity: Points, before: Points) -> tuple[Floats, Floats, Floats]:
    """Return how many objects move at each tick, and the sums of their stored speeds and accelerations."""
    speed = np.abs(velocity)
    kept = np.minimum(speed, np.abs(before)) ** 2
    known = kept == kept
    moving = np.where(known, kept / (kept + 0.5) + 0.01, 0)
    logs = np.log(speed + SPEED_PAD), np.log(np.abs(velocity - before) + SPEED_PAD / 2)
    speeds, changes = (np.where(known, moving * values, 0).sum(axis=-1) for values in logs)
    return moving.sum(axis=-1), speeds, changes


def _jumps(steps: Points, sharp_change: float) -> NDArray[np.bool_]:
    """Mark each inner step that resembles neither of its neighbours: a swap, or a stray point."""
    known = np.where(np.isnan(steps.real), 0, steps)
    allowed, change = np.abs(known) + sharp_change, np.abs(known[1:] - known[:-1])
    jumps: NDArray[np.bool_] = (change[:-1] > allowed[:-2]) & (change[1:] > allowed[2:])
    # When much of the group jumps at once, so have those whose jump was too short to tell.
    count = jumps.sum(axis=-1)
    jumps[(count > 2) & (3 * count > np.isfinite(steps[1:-1].real).sum(axis=-1))] = True
    return jumps


def _motion(history: Points, size: int, scales: Scales, settings: Settings) -> dict[str, Floats]:
    speeds = np.abs(history[-size - 2 :])
    logs = np.log(speeds + SPEED_PAD)
    velocity, before, speed, speed_before = history[-size:], history[-size - 1 : -1], speeds[2:], speeds[1:-1]
    earlier = np.where(np.isnan(logs[:-2] + logs[1:-1]), logs[1:-1], logs[:-2])  # never from before a jump
    slowest, fastest = _outer_thirds(logs[2:])
    both_move = speed * speed_before / (speed * speed_before + SPEED_PAD)  # a resting object has no heading
    # An imaginary usual mover joins the real ones, so that a lone mover's whim cannot pass for the group's.
    movers, *totals = mover_sums(velocity, before)
    cruising, effort = (
        (total + usual) / (movers + 1) for total, usual in zip(totals, scales.mover, strict=True)
    )
    unseen = np.where(movers > 0, 0, np.nan)
    drift = _mean(velocity * (1 / np.sqrt(1 + (speed / 2) ** 2)))  # one sprinter is not a drift
    net_speed, progress = _net_speeds(
        history, size, [settings.ticks(settings.still_s), settings.ticks(settings.progress_s)]
    )
    company = np.where(np.isfinite(speed).sum(axis=-1) > 1, 0, np.nan)
    return {
        "speed": np.log(_mean(speed) + SPEED_PAD),
        "cruising_speed": cruising + unseen,
        "effort": effort + unseen,
        "slow_speed": slowest,
        "fast_speed": fastest,
        "relative_speed": np.log(_mean(np.abs(velocity - _mean(velocity)[..., None])) + SPEED_PAD) + company,
        "acceleration": np.log(_mean(np.abs(velocity - before)) + SPEED_PAD / 2),
        "surge": _mean(np.tanh(logs[2:] - earlier)),
        "unevenness": _mean(np.abs(speed - speed_before) / (speed + speed_before + 3 * SPEED_PAD)),
        "turning": _mean(both_move * np.abs(np.angle(velocity * before.conj()))) / (_mean(both_move) + 0.05),
        "still": _mean(1 / (1 + (net_speed / settings.still_speed) ** 2)),
        "progress": _outer_thirds(np.log(progress + FINE_PAD))[0],
        "drift_x": drift.real,
        "drift_y": drift.imag,
    }


def _arrangement(points: Points, velocity: Points, scales: Scales) -> dict[str, Floats]:
    seen = np.isfinite(points.real)
    company = np.where(seen.sum(axis=-1) > 1, 0, np.nan)
    centred = points - complex(*scales.centre)
    centre = _mean(centred)
    arms = (centred - centre[..., None]) * (1 / scales.size)
    reach = np.abs(arms)
    heading = velocity * (1 / (np.abs(velocity) + 2 * SPEED_PAD))
    about_centre = _mean(heading * arms.conj() * (1 / (reach + 0.05)))
    return {
        "polarisation": np.abs(_mean(heading)),
        "rotation": about_centre.imag + company,
        "inflow": -about_centre.real + company,
        "spread": np.log(_mean(reach) + LENGTH_PAD) + company,
        "neighbour": _outer_thirds(np.log(_nearest(arms) + FINE_PAD))[0],
        "centre_x": centre.real / scales.deviation[0],
        "centre_y": centre.imag / scales.deviation[1],
        "outward": _mean(np.abs(centred)) / scales.size,
        "rarity": _mean(np.where(seen, scales.rarity[scales.cells(points)], np.nan)),
    }


def _mean(values: NDArray[np.inexact]) -> np.ndarray:
    known = values == values
    mean: np.ndarray = np.where(known, values, 0).sum(axis=-1) * (1 / known.sum(axis=-1))
    return mean


def _outer_thirds(values: Floats) -> tuple[Floats, Floats]:
    """Return the means of the lowest and the highest third of each row."""
    ordered = np.sort(values, axis=-1)
    known = ordered == ordered
    ordered, count, rank = (
        np.where(known, ordered, 0),
        known.sum(axis=-1)[..., None],
        np.arange(values.shape[-1]),
    )
    shares = np.clip(count / 3 - rank, 0, 1), np.clip(rank + 1 - count * 2 / 3, 0, 1)
    low, high = ((ordered * share).sum(axis=-1) * 3 / count[..., 0] for share in shares)
    return low, high


def _net_speeds(history: Points, size: int, spans: list[int]) -> list[Floats]:
    """Return the length of each object's mean velocity over each span, where enough of it was seen."""
    known = np.isfinite(history.real)
    sums, counts = np.cumsum(np.where(known, history, 0), axis=0), np.cumsum(known, axis=0)
    speeds = []
    for span in spans:
        then = slice(-size - span, -span)
        count = counts[-size:] - counts[then]
        speeds.append(np.where(count >= 0.6 * span, np.abs(sums[-size:] - sums[then]) / count, np.nan))
    return speeds


def _nearest(groups: Points) -> Floats:
    """Return the distance to the nearest neighbour, for objects spread evenly from left to right."""
    points = groups.reshape(math.prod(groups.shape[:-1]), groups.shape[-1])
    count = np.isfinite(points.real).sum(axis=-1)[:, None]
    ordered = np.sort(points, axis=-1)[:, : count.max()]
    x, y, rows = ordered.real.copy(), ordered.imag.copy(), np.arange(len(points))
    probes = (
        np.arange(min(NEIGHBOUR_PROBES, x.shape[1])) * np.maximum(count, NEIGHBOUR_PROBES) // NEIGHBOUR_PROBES
    )
    nearest = np.empty(probes.shape)
    batch = max(1, 20_000 // max(x.size, 1))  # probes at a time: all for one tick, one for a long block
    for start in range(0, probes.shape[1], batch):
        own = probes[:, start : start + batch]
        dx, dy = (v[:, None, :] - v[rows[:, None], own][..., None] for v in (x, y))
        squares = dx * dx + dy * dy
        squares[rows[:, None], np.arange(own.shape[1]), own] = np.nan
        nearest[:, start : start + batch] = np.fmin.reduce(squares, axis=2)
    return np.sqrt(nearest).reshape(*groups.shape[:-1], probes.shape[1])
