"""Filling in a `Status` from what the scorers last said."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from arenawatch.behaviour.detector import Detector
from arenawatch.behaviour.fast.features import FEATURES, Figure, Units
from arenawatch.behaviour.fast.reasons import figures_at
from arenawatch.behaviour.fast.scorer import FastVerdicts
from arenawatch.behaviour.slow.judge import Course
from arenawatch.behaviour.status import ArenaStatus, State, Status
from arenawatch.core.arrays import Floats
from arenawatch.events import arenas_named


def with_figures(status: Status, verdicts: FastVerdicts, tick_s: float, units: Units) -> Status:
    """Add the group's figures and its latent, each beside its forecast."""
    tick, ahead = len(verdicts.scores) - 1, max(1, round(1 / tick_s))
    nearest = verdicts.nearest(tick)
    latents = nearest.residuals.latents[:, 0]
    return replace(
        status,
        coverage=float(nearest.residuals.weights[-2 * ahead :, :, 0].mean()),
        figures=figures_at(nearest, tick, 0, units),
        latent=tuple(latents[-1].tolist()),
        latent_forecast=tuple(nearest.regime.dynamics.ahead(ahead)(latents[-1 - ahead]).tolist()),
    )


def with_scales_and_arenas(
    status: Status, detector: Detector, course: Course | None, names: Sequence[str], units: Units
) -> Status:
    if status.score is None:  # whatever the slower scorers last said is old news
        return replace(status, arenas=dict.fromkeys(names, ArenaStatus(status.state)))
    unit, factor = units.of(FEATURES["speed"])
    speeds = np.full((4, len(names) + 1), np.nan)
    if course:
        speeds = factor * course.bands[:, -1]
    observed, expected, low, high = speeds[:, -1].tolist()
    return replace(
        status,
        scores=_by_scale(detector),
        activity=None if math.isnan(observed) else Figure(observed, expected, low, high, "activity", unit),
        arenas=_by_arena(detector, names, speeds) if names else {},
    )


def _by_scale(detector: Detector) -> dict[str, float]:
    scores: dict[str, float] = {}
    for judge, latest in zip(detector.judges, detector.latest, strict=True):
        if latest and not math.isnan(score := float(np.fmax.reduce(latest[0].scores[latest[1]]))):
            scores[judge.scorer.scale] = max(score, scores.get(judge.scorer.scale, score))
    return scores


def _by_arena(detector: Detector, names: Sequence[str], speeds: Floats) -> dict[str, ArenaStatus]:
    scores, seen, waiting = np.full(len(names), np.nan), np.zeros(len(names), bool), False
    for judge, latest in zip(detector.judges, detector.latest, strict=True):
        if judge.columns[0] is not None and latest:
            own = latest[0].scores[latest[1], : len(names)]
            scores = np.fmax(scores, own)
            # That no single animal stands out does not show that there is any.
            seen |= np.isfinite(own) & (not latest[0].only_subjects)
        waiting |= not latest
    named = {arena for event in detector.open_events for arena in arenas_named(event)}
    unjudged: State = "warming_up" if waiting else "cannot_see"
    columns = np.where(seen | (scores >= 1), scores, np.nan), *speeds[:2, : len(names)]
    arenas = {}
    for name, *values in zip(names, *(column.tolist() for column in columns), strict=True):
        score, activity, expected = (None if math.isnan(value) else value for value in values)
        alert = name in named or values[0] >= 1
        state = "alert" if alert else unjudged if score is None else "normal"
        arenas[name] = ArenaStatus(state, score, activity, expected)
    return arenas
