"""Saying why, in the user's terms."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from arenawatch.arrays import Floats
from arenawatch.detection.census import PRESENT_S
from arenawatch.detection.dynamics import window_ticks
from arenawatch.detection.figures import CAUSES, COUNT, FIGURES, INDEX, NAMES, Figure
from arenawatch.detection.residuals import LASTING, PERIODS, periods_in_ticks
from arenawatch.detection.scoring import Comparison, Verdicts
from arenawatch.detection.ticks import ticks_in

MOST_CAUSES, ALSO_SCORE = 3, 0.85
SHOWN_WINDOW = 2  # of the windows, the one that a live display follows: steady, yet prompt
BAND_DEVIATIONS = 2.0


@dataclass(frozen=True)
class Explanation:
    reason: str
    onset_s: float
    details: dict[str, Any]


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
    findings = [_finding(verdicts, comparison, tick, cause) for cause in [lead, *others][:MOST_CAUSES]]
    objects = round(_until(comparison.headcount.present, comparison, tick)[-1])
    share_still = _recent_mean(comparison, tick, 3)[INDEX["still"]]
    still = round(objects * share_still) if np.isfinite(share_still) else None

    clauses = [finding.pop("clause") for finding in findings]
    usually_still = objects * comparison.regime.dynamics.centre[INDEX["still"]]
    if (
        still
        and still > usually_still + 1
        and {finding["cause"] for finding in findings} & {"slower", "stopped"}
    ):
        clauses = [c for c, f in zip(clauses, findings, strict=True) if f["figure"] != "still"]
        clauses.append(f"{still} of {objects} still")
    reason = f"{CAUSES[NAMES[lead]].phrase}: {'; '.join(dict.fromkeys(clauses))}."
    repeated = repeated or bool(comparison.residuals.standstills[tick])
    if repeated:
        reason += " Nothing changes: either they are quite motionless, or the camera has frozen."
    details = {"leading_cause": NAMES[lead], "findings": findings, "objects": objects, "still": still}
    onset_s = verdicts.times_s[tick] - findings[0]["over_s"]
    return Explanation(reason, float(onset_s), details | {"picture_repeats": repeated})


def _finding(verdicts: Verdicts, comparison: Comparison, tick: int, cause: int) -> dict[str, Any]:
    regime, tick_s = comparison.regime, comparison.regime.dynamics.tick_s
    calibration = regime.calibration
    channel = int(
        np.argmax(np.where(calibration.plain & (calibration.causes == cause), verdicts.channels[tick], -1))
    )
    figure, mixtures = int(calibration.figures[channel]), calibration.projection.shape[1]
    extra: dict[str, float] = {}
    if figure == COUNT:
        present = _until(comparison.headcount.present, comparison, tick)
        span = _span_of_change((present - regime.usual_count) * (1 if NAMES[cause] == "more" else -1))
        name, observed, expected = "count", float(np.median(present[-span:])), regime.usual_count
        clause = f"{observed:.0f} in view, usually {expected:.0f}"
        span += ticks_in(PRESENT_S, tick_s) * (NAMES[cause] == "fewer")  # it took so long to be missed
    else:
        name, quantity = list(FIGURES.items())[figure]
        window = calibration.windows[channel]
        forecast = comparison.residuals.forecasts[tick, window, figure]
        deviations = _until(comparison.residuals.deviations, comparison, tick)[:, figure]
        weights = _until(comparison.residuals.weights, comparison, tick)[:, figure]
        sign = np.sign(comparison.residuals.values[tick, window, figure])
        # The change cannot be much older than the window that noticed it.
        strongest = calibration.windows[
            np.argmax(np.where(calibration.causes == cause, verdicts.channels[tick], -1))
        ]
        oldest = 2 * window_ticks(tick_s)[min(strongest, LASTING - 1)] + 2
        span = _span_of_change(sign * (deviations - weights * forecast)[-oldest:])
        stored = _recent_mean(comparison, tick, span)[figure], regime.dynamics.centre[figure] + forecast
        observed, expected = (regime.scales.natural(quantity, float(value), tick_s) for value in stored)
        if mixtures <= channel < mixtures + PERIODS:
            span = len(deviations) // 2
            extra["period_s"] = round(float(periods_in_ticks(tick_s)[channel - mixtures] * tick_s), 1)
            clause = f"speed swings every {extra['period_s']:g} s"
        elif channel == mixtures + PERIODS:
            span = int(comparison.residuals.standstills[tick])
            clause = f"nothing has moved for {span * tick_s:.0f} s"
        elif name == "rarity":
            clause = "they are where the reference seldom or never shows them"
        elif name == "still":
            clause = f"{observed:.0%} still, expected {max(expected, 0):.0%}"
        elif (quantity.pad or name in ("unevenness", "turning", "outward")) and expected > 0:
            label = quantity.label if regime.usual_count >= 3 else quantity.label.split(" of the ")[0]
            clause = f"{label} {_short(abs(round(observed / expected, 2)))}× expected"
        else:
            clause = f"{quantity.label} {_short(observed)}, expected {_short(expected)}"
    return {
        "cause": NAMES[cause],
        "score": round(float(verdicts.causes[tick, cause]), 3),
        "figure": name,
        "observed": float(f"{observed:.4g}"),
        "expected": float(f"{expected:.4g}"),
        "over_s": round(span * tick_s, 3),
        "clause": clause,
    } | extra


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
