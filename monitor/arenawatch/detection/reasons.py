"""Saying why, in the user's terms."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from arenawatch.arrays import Floats
from arenawatch.detection.census import BRIEF_S, PRESENT_S
from arenawatch.detection.dynamics import window_ticks
from arenawatch.detection.figures import CAUSES, COUNT, FIGURES, INDEX, NAMES, Figure, Quantity
from arenawatch.detection.residuals import LASTING, periods_in_ticks
from arenawatch.detection.scoring import Comparison, Verdicts
from arenawatch.detection.ticks import ticks_in

MOST_CAUSES, ALSO_SCORE = 3, 0.85  # a reason also names the causes that are this near to alerting
SHOWN_WINDOW = 2  # of the windows, the one that a live display follows: steady, yet prompt
BAND_DEVIATIONS = 2.0  # holds about 95% of normal values


@dataclass(frozen=True)
class Explanation:
    reason: str
    onset_s: float
    details: dict[str, Any]


@dataclass(frozen=True)
class _Finding:
    """What one cause rests on: a figure that has been off for `span` ticks, in natural units and in words."""

    figure: str
    observed: float
    expected: float
    span: int
    clause: str
    extra: dict[str, float] = field(default_factory=dict)


def figures_at(comparison: Comparison, tick: int, length_unit: str) -> dict[str, Figure]:
    """Return every figure that can be measured at this tick, in natural units."""
    regime, residuals = comparison.regime, comparison.residuals
    expected = regime.dynamics.centre + residuals.forecasts[tick, SHOWN_WINDOW]
    band = BAND_DEVIATIONS * regime.held_out.window_errors[SHOWN_WINDOW]
    observed = _recent_mean(comparison, tick, window_ticks(regime.dynamics.tick_s)[SHOWN_WINDOW])
    units = {"": "", "speed": f"{length_unit}/s", "acceleration": f"{length_unit}/s²"}
    figures = {}
    for i, (name, quantity) in enumerate(FIGURES.items()):
        if np.isfinite(observed[i]):
            stored = observed[i], expected[i], expected[i] - band[i], expected[i] + band[i]
            a, b, c, d = (regime.scales.natural(quantity, float(v), regime.dynamics.tick_s) for v in stored)
            figures[name] = Figure(a, b, c, d, quantity.label, units.get(quantity.unit, length_unit))
    return figures


def explain(verdicts: Verdicts, tick: int, lead: int, *, repeated: bool = False) -> Explanation:
    """Describe the cause `lead` and the next strongest. `repeated`: the picture has not been changing."""
    comparison, scores = verdicts.nearest(tick), verdicts.causes[tick]
    # Any sudden change rings the resonators a little, so a rhythm is named only if it leads.
    others = [
        int(c) for c in np.argsort(-scores) if c != lead and scores[c] >= ALSO_SCORE and NAMES[c] != "rhythm"
    ]
    causes = [lead, *others][:MOST_CAUSES]
    findings = [_finding(comparison, verdicts.channels[tick], tick, cause) for cause in causes]
    objects = round(_until(comparison.headcount.present, comparison, tick)[-1])
    share_still = _recent_mean(comparison, tick, 3)[INDEX["still"]]
    still = round(objects * share_still) if np.isfinite(share_still) else None

    clauses = [finding.clause for finding in findings]
    usually_still = objects * comparison.regime.dynamics.centre[INDEX["still"]]
    if still and still > usually_still + 1 and any(NAMES[c] in ("slower", "stopped") for c in causes):
        clauses = [finding.clause for finding in findings if finding.figure != "still"]
        clauses.append(f"{still} of {objects} still")
    reason = f"{CAUSES[NAMES[lead]].phrase}: {'; '.join(dict.fromkeys(clauses))}."
    repeated = repeated or bool(comparison.residuals.standstills[tick])
    if repeated:
        reason += " Nothing changes: either they are quite motionless, or the camera has frozen."
    fields: list[dict[str, Any]] = [
        {
            "cause": NAMES[cause],
            "score": round(float(scores[cause]), 3),
            "figure": finding.figure,
            "observed": float(f"{finding.observed:.4g}"),
            "expected": float(f"{finding.expected:.4g}"),
            "over_s": round(finding.span * comparison.regime.dynamics.tick_s, 3),
            **finding.extra,
        }
        for cause, finding in zip(causes, findings, strict=True)
    ]
    details = {"leading_cause": NAMES[lead], "findings": fields, "objects": objects, "still": still}
    onset_s = verdicts.times_s[tick] - fields[0]["over_s"]
    return Explanation(reason, float(onset_s), details | {"picture_repeats": repeated})


def _finding(comparison: Comparison, channels: Floats, tick: int, cause: int) -> _Finding:
    """Describe a cause by the highest of its plain `channels`."""
    regime, residuals = comparison.regime, comparison.residuals
    calibration, tick_s = regime.calibration, regime.dynamics.tick_s
    own = calibration.causes == cause
    channel = int(np.argmax(np.where(own & calibration.plain, channels, -1)))
    figure, window = int(calibration.figures[channel]), calibration.windows[channel]
    if figure == COUNT:
        return _count_finding(comparison, tick, fewer=NAMES[cause] == "fewer")

    name, quantity = list(FIGURES.items())[figure]
    forecast = residuals.forecasts[tick, window, figure]
    deviations = _until(residuals.deviations, comparison, tick)[:, figure]
    weights = _until(residuals.weights, comparison, tick)[:, figure]
    sign = np.sign(residuals.values[tick, window, figure])
    # The change cannot be much older than the window that noticed it.
    strongest = calibration.windows[np.argmax(np.where(own, channels, -1))]
    oldest = 2 * window_ticks(tick_s)[min(strongest, LASTING - 1)] + 2
    span = _span_of_change(sign * (deviations - weights * forecast)[-oldest:])
    stored = _recent_mean(comparison, tick, span)[figure], regime.dynamics.centre[figure] + forecast
    observed, expected = (regime.scales.natural(quantity, float(value), tick_s) for value in stored)
    if channel in calibration.rhythm_channels:
        period = periods_in_ticks(tick_s)[calibration.rhythm_channels.index(channel)]
        period_s = round(float(period * tick_s), 1)
        clause = f"speed swings every {period_s:g} s"
        return _Finding(name, observed, expected, len(deviations) // 2, clause, {"period_s": period_s})
    if channel == calibration.standstill_channel:
        span = int(residuals.standstills[tick])
        return _Finding(name, observed, expected, span, f"nothing has moved for {span * tick_s:.0f} s")
    return _Finding(name, observed, expected, span, _clause(quantity, observed, expected, regime.usual_count))


def _count_finding(comparison: Comparison, tick: int, *, fewer: bool) -> _Finding:
    present, usual = _until(comparison.headcount.present, comparison, tick), comparison.regime.usual_count
    span = _span_of_change(usual - present if fewer else present - usual)
    observed = float(
        np.median(present[-min(span, ticks_in(BRIEF_S / 2, comparison.regime.dynamics.tick_s)) :])
    )
    if fewer:  # it took so long to be missed
        span += ticks_in(PRESENT_S, comparison.regime.dynamics.tick_s)
    return _Finding("count", observed, usual, span, f"{observed:.0f} in view, usually {usual:.0f}")


def _clause(quantity: Quantity, observed: float, expected: float, usual_count: float) -> str:
    if quantity.told_as == "seldom":
        return "they are where the reference seldom or never shows them"
    if quantity.told_as == "share":
        return f"{observed:.0%} {quantity.label.removeprefix('share ')}, expected {max(expected, 0):.0%}"
    if quantity.told_as == "ratio" and expected > 0:
        # One or two objects have no "slowest third".
        label = quantity.label if usual_count >= 3 else quantity.label.split(" of the ")[0]
        return f"{label} {_short(abs(round(observed / expected, 2)))}× expected"
    return f"{quantity.label} {_short(observed)}, expected {_short(expected)}"


def _short(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 10 else f"{value:.2g}"


def _until(history: Floats, comparison: Comparison, tick: int) -> Floats:
    """Cut the stretch of a history that ends at this tick."""
    return history[tick + 1 : len(history) - len(comparison.coverage) + tick + 1]


def _recent_mean(comparison: Comparison, tick: int, span: int) -> Floats:
    residuals = comparison.residuals
    total, weight = (
        _until(h, comparison, tick)[-span:].sum(axis=0) for h in (residuals.deviations, residuals.weights)
    )
    mean: Floats = comparison.regime.dynamics.centre + total / np.where(weight > 0, weight, np.nan)
    return mean


def _span_of_change(excess: Floats) -> int:
    """Return how many ticks ago a step up most likely began."""
    return int(np.argmax(np.cumsum(excess[::-1]) / np.sqrt(np.arange(1, len(excess) + 1)))) + 1
