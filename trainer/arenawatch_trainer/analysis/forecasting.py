"""A default model's forecast of the group's figures, from any moment of a recording."""

from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from arenawatch.behaviour.fast.features import FEATURES
from arenawatch.behaviour.fast.reasons import BAND_DEVIATIONS
from arenawatch.behaviour.fast.regime import Regime
from arenawatch.behaviour.fast.scorer import FastScorer, FastVerdicts
from arenawatch.core.arrays import Floats
from arenawatch.core.errors import InputError
from arenawatch.model.matching import check_units
from arenawatch.model.schema import Model
from arenawatch.observations import Tracks
from arenawatch_trainer.exports.plotting import OBSERVED, SOLVED, panels

FAR_HORIZONS = 4  # times the longest measured horizon; by then a deviation is taken to have faded
SHARES = ("still", "polarisation")  # features that lie between 0 and 1
CONTEXT_S = 120.0  # before the start; the encoder has forgotten anything older
MAX_TICKS = 50_000
MAIN_FEATURES = (
    "speed",
    "still",
    "acceleration",
    "spread",
    "neighbour",
    "polarisation",
    "centre_x",
    "centre_y",
)


@dataclass(frozen=True)
class GroupForecast:
    """The arrays are (ticks, figures), in the positions' units and seconds.

    `decoded` is the equation's solution alone. `observed` is NaN where unknown.
    """

    features: tuple[str, ...]
    start_s: float
    times_s: Floats
    expected: Floats
    low: Floats
    high: Floats
    observed: Floats
    decoded: Floats

    @property
    def share_inside(self) -> float | None:
        """The share of the observed values that lie in the band."""
        known = np.isfinite(self.observed)
        inside = (self.low <= self.observed) & (self.observed <= self.high)
        return float(inside[known].mean()) if known.any() else None

    def table(self) -> dict[str, ArrayLike]:
        keys = {
            "time_s": self.times_s.repeat(len(self.features)),
            "figure": np.tile(self.features, len(self.times_s)),
        }
        values = {
            "forecast": self.expected,
            "low": self.low,
            "high": self.high,
            "observed": self.observed,
            "decoded": self.decoded,
        }
        return {**keys, **{name: column.ravel() for name, column in values.items()}}


def forecast_group(model: Model, tracks: Tracks, from_s: float, duration_s: float) -> GroupForecast:
    """Forecast from the frames up to `from_s`. Later frames only fill in `observed`."""
    ticks = max(1, round(min(duration_s / model.tick_s, 2 * MAX_TICKS)))
    if ticks > MAX_TICKS:
        raise InputError(f"A forecast can reach {MAX_TICKS * model.tick_s:.0f} s ahead at most; shorten it.")
    check_units(model, tracks)
    scorer, after_s = (
        FastScorer(model.regimes, model.false_alarms_per_day),
        float(np.nextafter(from_s, np.inf)),
    )
    before = list(scorer.push(tracks.between(from_s - CONTEXT_S, after_s)))
    latest = before[-1] if before else None
    if latest is None or not latest.measuring or from_s - latest.times_s[-1] > 2 * model.tick_s:
        raise InputError(
            f"No motion could be measured just before {from_s:g} s; choose a moment after the objects have "
            "been in view for a second or two."
        )
    comparison, start_s = latest.nearest(len(latest.times_s) - 1), float(latest.times_s[-1])
    regime, dynamics = comparison.regime, comparison.regime.dynamics
    latents = [comparison.residuals.latents[-1, 0]]
    for _ in range(ticks):
        latents.append(dynamics.equation.advance(latents[-1], model.tick_s, model.tick_s / 2))
    present, *later = comparison.centres[0] + dynamics.decoder(np.array(latents))
    ahead_s = model.tick_s * np.arange(1, ticks + 1, dtype=np.float64)
    kept, errors = _memory_and_errors(regime, ahead_s)
    # A few latents cannot hold every figure. What they miss now is carried along, and fades.
    expected = np.array(later) + kept * np.nan_to_num(_features(latest, regime)[-1] - present)
    band = BAND_DEVIATIONS * errors

    observed = np.full((ticks, len(present)), np.nan)
    for verdicts in scorer.push(tracks.between(after_s, start_s + ahead_s[-1] + model.tick_s / 2)):
        rows = np.round((verdicts.times_s - start_s) / model.tick_s).astype(int) - 1
        observed[rows.clip(0, ticks - 1)] = _features(verdicts, regime)
    stored = expected, expected - band, expected + band, observed, np.array(later)
    return GroupForecast(
        regime.settings.features, start_s, start_s + ahead_s, *(_natural(regime, values) for values in stored)
    )


def _memory_and_errors(regime: Regime, ahead_s: Floats) -> tuple[Floats, Floats]:
    """Return, for each tick and figure, how much of a deviation lasts until then, and the forecast's error.

    Both come from the held-out errors. Well past the last horizon nothing lasts, and the error is the mean's.
    """
    held_out, spread = regime.held_out, regime.dynamics.spread
    knots_s = np.append(held_out.horizons_s, FAR_HORIZONS * held_out.horizons_s[-1])
    measured = held_out.mean_errors > 0  # a short reference has no examples of the long horizons
    far = np.maximum(spread, np.maximum(held_out.errors, held_out.mean_errors).max(axis=0))
    ratio = held_out.no_change_errors / np.where(measured, held_out.mean_errors, 1)
    kept = np.where(measured, np.clip(1 - ratio**2 / 2, 0, 1), 0.0)  # the figure's autocorrelation
    # The equation and the carried miss draw on the same memory, so their gains do not multiply.
    errors = np.where(measured, np.minimum(held_out.errors, held_out.mean_errors * np.sqrt(1 - kept**2)), far)
    kept, errors = (
        np.stack([np.interp(ahead_s, knots_s, column) for column in np.vstack(rows).T], axis=1)
        for rows in ((kept, np.zeros_like(far)), (errors, far))
    )
    return kept, errors


def _features(verdicts: FastVerdicts, regime: Regime) -> Floats:
    own = next(one for one in verdicts.comparisons if one.regime is regime)
    residuals = own.residuals
    rows = slice(-len(verdicts.times_s), None), 0
    weights = np.where(residuals.weights[rows] > 0, residuals.weights[rows], np.nan)
    return own.centres + residuals.deviations[rows] / weights


def _natural(regime: Regime, stored: Floats) -> Floats:
    natural = np.full_like(stored, np.nan)
    for tick, column in np.argwhere(np.isfinite(stored)):
        name = regime.settings.features[column]
        value = regime.natural(name, stored[tick, column])
        natural[tick, column] = min(max(value, 0), 1) if name in SHARES else value
    return natural


def band_figure(found: GroupForecast, length_unit: str) -> Figure:
    figure, axes = panels(len(MAIN_FEATURES), f"Forecast from {found.start_s:.1f} s")
    for axis, name in zip(axes, MAIN_FEATURES, strict=True):
        i, quantity = found.features.index(name), FEATURES[name]
        axis.fill_between(
            found.times_s, found.low[:, i], found.high[:, i], color=SOLVED, alpha=0.15, label="95% band"
        )
        axis.plot(found.times_s, found.expected[:, i], "--", color=SOLVED, label="forecast")
        if found.share_inside is not None:
            axis.plot(found.times_s, found.observed[:, i], color=OBSERVED, linewidth=1, label="observed")
        per = {"speed": "/s", "acceleration": "/s²"}.get(quantity.unit, "")
        axis.set(title=quantity.label, xlabel="time (s)", ylabel=quantity.unit and length_unit + per)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure
