"""Saying why, in the user's terms."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from arenawatch.behaviour.causes import CAUSES
from arenawatch.behaviour.fast.channels import NAMES
from arenawatch.behaviour.fast.comparison import Comparison
from arenawatch.behaviour.fast.features import FEATURES, Figure, Quantity, Units
from arenawatch.behaviour.scorer import Explanation
from arenawatch.core.arrays import Floats

MOST_CAUSES, ALSO_SCORE = 3, 0.85  # a reason also names the causes that are this near to alerting
SHOWN_WINDOW = 2  # of the windows, the one that a live display follows: steady, yet prompt
BAND_DEVIATIONS = 2.0  # holds about 95% of normal values


@dataclass(frozen=True)
class _Finding:
    """What one cause rests on: a feature that was off for `span` ticks, in natural units and in words."""

    feature: str
    observed: float
    expected: float
    span: int
    clause: str
    extra: dict[str, float] = field(default_factory=dict)


def figures_at(comparison: Comparison, tick: int, arena: int, units: Units) -> dict[str, Figure]:
    """Return every feature that can be measured at this tick, in natural units."""
    regime = comparison.regime
    expected = comparison.centres[arena] + comparison.residuals.forecasts[tick, arena, SHOWN_WINDOW]
    band = BAND_DEVIATIONS * regime.held_out.window_errors[SHOWN_WINDOW]
    observed = comparison.recent_mean(tick, arena, regime.settings.windows[SHOWN_WINDOW])
    figures = {}
    for name, i in regime.settings.index.items():
        if np.isfinite(observed[i]):
            stored = observed[i], expected[i], expected[i] - band[i], expected[i] + band[i]
            unit, factor = units.of(FEATURES[name])
            a, b, c, d = (factor * regime.natural(name, value) for value in stored)
            figures[name] = Figure(a, b, c, d, FEATURES[name].label, unit)
    return figures


def explain(
    comparison: Comparison,
    tick: int,
    arena: int,
    lead: int,
    channels: Floats,
    scores: Floats,
    time_s: float,
    units: Units,
) -> Explanation:
    """Describe the cause `lead` and the next strongest, given the scores of the `channels` and the causes."""
    regime, still_at = comparison.regime, comparison.regime.settings.index["still"]
    # Any sudden change rings the resonators a little, so a rhythm is named only if it leads.
    others = [
        int(c) for c in np.argsort(-scores) if c != lead and scores[c] >= ALSO_SCORE and NAMES[c] != "rhythm"
    ]
    causes = [lead, *others][:MOST_CAUSES]
    findings = [_finding(comparison, channels, tick, arena, cause, units) for cause in causes]
    objects = round(comparison.until(comparison.counts.present, tick, arena)[-1])
    share_still = comparison.recent_mean(tick, arena, 3)[still_at]
    still = round(objects * share_still) if np.isfinite(share_still) else None

    clauses = [finding.clause for finding in findings]
    usually_still = objects * comparison.centres[arena, still_at]
    if still and still > usually_still + 1 and any(NAMES[c] in ("slower", "stopped") for c in causes):
        clauses = [finding.clause for finding in findings if finding.feature != "still"]
        clauses.append(f"{still} of {objects} still")
    fields: list[dict[str, Any]] = [
        {
            "cause": NAMES[cause],
            "score": round(float(scores[cause]), 3),
            "figure": finding.feature,
            "observed": float(f"{finding.observed:.4g}"),
            "expected": float(f"{finding.expected:.4g}"),
            "over_s": round(finding.span * regime.settings.tick_s, 3),
            **finding.extra,
        }
        for cause, finding in zip(causes, findings, strict=True)
    ]
    why = Explanation(
        f"{CAUSES[NAMES[lead]].phrase}: {'; '.join(dict.fromkeys(clauses))}.",
        time_s - fields[0]["over_s"],
        {"leading_cause": NAMES[lead], "findings": fields, "objects": objects, "still": still},
    )
    return with_repeats(why, bool(comparison.residuals.standstills[tick, :, 0].all()))


def with_repeats(why: Explanation, repeats: bool) -> Explanation:
    """Add, once, whether nothing changes at all."""
    if why.details.get("picture_repeats"):
        return why
    note = " Nothing changes: either they are quite motionless, or the camera has frozen." * repeats
    return replace(why, reason=why.reason + note, details=why.details | {"picture_repeats": repeats})


def _finding(
    comparison: Comparison, scores: Floats, tick: int, arena: int, cause: int, units: Units
) -> _Finding:
    """Describe a cause by the highest of its plain channels."""
    regime, residuals = comparison.regime, comparison.residuals
    calibration, settings = regime.calibration, regime.settings
    own = calibration.causes == cause
    best = int(np.argmax(np.where(own & calibration.plain, scores, -1)))
    channel, window = regime.channels[best], calibration.windows[best]
    if channel.signal == "count":
        return _count_finding(comparison, tick, arena, fewer=NAMES[cause] == "fewer")

    name, feature = channel.feature, settings.index[channel.feature]
    forecast = residuals.forecasts[tick, arena, window, feature]
    deviations = comparison.until(residuals.deviations, tick, arena)[:, feature]
    weights = comparison.until(residuals.weights, tick, arena)[:, feature]
    sign = np.sign(residuals.values[tick, arena, window, feature])
    # The change cannot be much older than the window that noticed it.
    strongest = calibration.windows[np.argmax(np.where(own, scores, -1))]
    oldest = 2 * settings.windows[min(strongest, settings.lasting - 1)] + 2
    span = _span_of_change(sign * (deviations - weights * forecast)[-oldest:])
    unit, factor = units.of(FEATURES[name])
    observed = factor * regime.natural(name, comparison.recent_mean(tick, arena, span)[feature])
    expected = factor * regime.natural(name, comparison.centres[arena, feature] + forecast)
    if channel.signal == "rhythm":
        period_s = round(float(settings.periods[channel.index] * settings.tick_s), 1)
        clause = f"speed swings every {period_s:g} s"
        return _Finding(name, observed, expected, len(deviations) // 2, clause, {"period_s": period_s})
    if channel.signal == "standstill":
        span = int(residuals.standstills[tick, arena, channel.index])
        return _Finding(
            name, observed, expected, span, f"nothing has moved for {span * settings.tick_s:.0f} s"
        )
    clause = _clause(FEATURES[name], observed, expected, regime.usual_counts[arena])
    if FEATURES[name].told_as == "ratio" and unit and units.name not in ("", "px"):
        clause += f" ({_short(observed)} {unit})"
    return _Finding(name, observed, expected, span, clause)


def _count_finding(comparison: Comparison, tick: int, arena: int, *, fewer: bool) -> _Finding:
    settings, usual = comparison.regime.settings, float(comparison.regime.usual_counts[arena])
    present = comparison.until(comparison.counts.present, tick, arena)
    span = _span_of_change(usual - present if fewer else present - usual)
    observed = float(np.median(present[-min(span, settings.ticks(settings.brief_s / 2)) :]))
    if fewer:  # it took so long to be missed
        span += settings.ticks(settings.present_s)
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


def _span_of_change(excess: Floats) -> int:
    """Return how many ticks ago a step up most likely began."""
    return int(np.argmax(np.cumsum(excess[::-1]) / np.sqrt(np.arange(1, len(excess) + 1)))) + 1
