"""How the features of this particular group would move together if its pace changed.

Replaying stretches of the reference shows it. Residuals are then matched against these patterns, which finds
a change too small to stand out in any one feature.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from arenawatch.behaviour.fast.forecast.residuals import weighted
from arenawatch.behaviour.fast.group.jitter import ADDED, JitterMeter, JitterResponse
from arenawatch.behaviour.fast.group.state import Scales, group_features
from arenawatch.behaviour.fast.group.ticks import Ticker
from arenawatch.behaviour.fast.settings import Settings
from arenawatch.core.arrays import Floats
from arenawatch.observations import Tracks
from arenawatch_trainer.data.references import Piece
from arenawatch_trainer.simulation.disturbances import Disturbance, Paths


class Replay(NamedTuple):
    """The shares are of a stretch's duration, chosen so that the two replays cover the same ground."""

    change: Disturbance
    usual_share: float = 1.0
    share: float = 1.0


# A replay parts the motion from its own jitter, which alters the features a little. So each is compared with
# a replay at the usual pace.
USUAL = Disturbance("out of step with its jitter", delay_frames=-7.5)
REPLAYS = {
    "faster": Replay(replace(USUAL, pace=lambda _: 1.6), share=1 / 1.6),
    "slower": Replay(replace(USUAL, pace=lambda _: 0.6), usual_share=0.6),
    "steadier": Replay(replace(USUAL, jitter=0.5)),
    "noisier": Replay(replace(USUAL, jitter=1.5)),
    "original": Replay(Disturbance("as recorded")),
}
NUISANCES = ("steadier", "noisier", "original")  # changes in the tracker's noise, which are not behaviour
STRETCHES, STRETCH_S = 24, 20.0
JITTER_STRETCHES, USUAL_JITTER = 10, 0.99  # the stretches that get more of it, and the quantile that is usual
MAX_CELLS = 4_000_000  # frames × ids replayed in all, which bounds the time


def learn_patterns(
    pieces: Sequence[Piece], scales: Scales, settings: Settings
) -> tuple[dict[str, Floats], JitterResponse | None]:
    """Return, for each replay, the mean change in every feature; and what added jitter does to them."""
    span_s = settings.stretched(STRETCH_S)
    starts = [
        (piece.tracks, start_s)
        for piece in pieces
        for start_s in np.arange(piece.tracks.times_s[0], piece.tracks.times_s[-1] - span_s / 8, span_s)
    ]
    changes: dict[str, list[Floats]] = {name: [np.zeros(len(settings.features))] for name in REPLAYS}
    cells, jitters, shifts = 0, [np.empty(0)], [np.zeros((len(ADDED), len(settings.features)))]
    for seed, index in enumerate(np.random.default_rng(0).permutation(len(starts))[:STRETCHES]):
        tracks, from_s = starts[index]
        part = tracks.between(from_s, from_s + span_s)
        size = len(part) * len(np.unique(part.ids))
        if len(part) < 8 or not 0 < size <= MAX_CELLS - cells:
            continue
        cells += size
        paths, start_s = Paths(part.times_s, part.to_paths()), part.times_s[0]
        meter = JitterMeter(scales.speed, settings)
        jitters += [each[each == each] for each in map(meter.push, Ticker(settings).push(part))]
        if len(shifts) <= JITTER_STRETCHES:
            noise = np.random.default_rng(seed).normal(0, scales.speed * settings.tick_s, part.xy.shape)
            means = np.array(
                [_mean_features(replace(part, xy=part.xy + a * noise), scales, settings) for a in ADDED]
            )
            shifts.append(means - means[0])
        usual = Tracks.from_paths(part.times_s, paths.disturbed(USUAL, start_s))
        for name, replay in REPLAYS.items():
            before = usual.between(start_s, start_s + replay.usual_share * part.duration_s)
            after = Tracks.from_paths(part.times_s, paths.disturbed(replay.change, start_s, seed=seed))
            after = after.between(start_s, start_s + replay.share * part.duration_s)
            changes[name].append(
                _mean_features(after, scales, settings) - _mean_features(before, scales, settings)
            )
    patterns, measured = (
        {name: np.nanmean(rows, axis=0) for name, rows in changes.items()},
        np.concatenate(jitters),
    )
    if not len(measured):
        return patterns, None
    known = np.maximum(np.isfinite(shifts[1:]).sum(axis=0), 1)
    return patterns, JitterResponse(
        float(np.quantile(measured, USUAL_JITTER)), np.nansum(shifts, axis=0) / known
    )


def _mean_features(tracks: Tracks, scales: Scales, settings: Settings) -> Floats:
    total, weight = np.zeros((2, len(settings.features)))
    for ticks in Ticker(settings).push(tracks):
        values, weights = weighted(*group_features(ticks, scales, settings), np.zeros(len(settings.features)))
        total, weight = total + values.sum(axis=(0, 1)), weight + weights.sum(axis=(0, 1))
    mean: Floats = total / np.where(weight > 0, weight, np.nan)
    return mean
