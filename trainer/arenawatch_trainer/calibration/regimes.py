"""Fitting and calibrating each regime of the fast scorer, and what training found out on the way."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Never

import numpy as np
from scipy.ndimage import find_objects, label
from tqdm import tqdm

from arenawatch.behaviour.fast.group.ticks import ONE_ARENA
from arenawatch.behaviour.fast.regime import Regime
from arenawatch.behaviour.fast.scorer import Routine
from arenawatch.behaviour.fast.settings import Settings
from arenawatch.core.arrays import Floats
from arenawatch.core.errors import InputError
from arenawatch_trainer.calibration.matched_filters import learn_patterns
from arenawatch_trainer.calibration.outliers import held_out_z_scores, outlier_ticks, scored_ticks
from arenawatch_trainer.calibration.signs import PACE
from arenawatch_trainer.calibration.tails import calibrate, own_scales, usual_counts, with_drift
from arenawatch_trainer.data.exclusions import Exclusion
from arenawatch_trainer.data.references import MIN_REFERENCE_S, Piece, total_s
from arenawatch_trainer.fitting.chain import fit_chain
from arenawatch_trainer.fitting.levels import detrended
from arenawatch_trainer.fitting.regimes import group_pieces
from arenawatch_trainer.fitting.series import FOLDS, Series, bounds_of, choose_settings, measure

LEAST_SEEN_S = MIN_REFERENCE_S / 2  # of measured motion, whatever the length of the footage
MOST_ROUTINE = 0.75  # if abrupt changes are usual for more of the day, the other hours are too few to go by


@dataclass(frozen=True)
class Findings:
    """What training saw of one regime. `scores` has a row for each tick of `series`, and is held out."""

    pieces: Sequence[Piece]
    series: Series
    scores: Floats
    odd: list[Exclusion]  # left out of the model


@dataclass(frozen=True)
class Task:
    """What is the same for all regimes. `routine` and `doubt` are what the slower scorers have learnt."""

    scenes: int
    budget: float
    seed: int
    routine: Routine | None
    doubt: float


def fit_regimes(
    pieces: Sequence[Piece], task: Task, origins: Floats = ONE_ARENA
) -> tuple[list[Regime], list[Findings]]:
    # One animal in a well has no arrangement, and where it heads says little.
    lone = len(origins) > 1 and np.median([np.median(piece.tracks.counts) for piece in pieces]) <= 1
    settings = choose_settings(pieces, (*PACE, "surge")) if lone else choose_settings(pieces)
    groups = group_pieces(pieces, settings)
    # A scene that tracking learnt but no piece shows, as when it was excluded, goes with the first regime.
    unused = set(range(task.scenes)) - {piece.scene for piece in pieces}
    regimes, findings = [], []
    with tqdm(
        desc="Training", total=len(groups) * (FOLDS + 1), leave=False, unit="fit", disable=None
    ) as progress:
        for group in groups:
            regime, found = _fit_regime(group, settings, task, origins, progress)
            own = sorted({piece.scene for piece in group} | unused) if task.scenes else []
            regimes.append(replace(regime, scenes=tuple(own)))
            findings.append(found)
            unused = set()
    return regimes, findings


def _fit_regime(
    pieces: Sequence[Piece],
    settings: Settings,
    task: Task,
    origins: Floats,
    progress: "tqdm[Never]",
) -> tuple[Regime, Findings]:
    whole, scales = measure(pieces, settings, len(origins))
    names, tick_s = tuple(dict.fromkeys(piece.name for piece in pieces)), settings.tick_s
    if (seen := int((whole.seen > 0).sum())) < settings.ticks(LEAST_SEEN_S):
        raise InputError(
            f"Motion can be measured for only {seen * tick_s:.0f} s of {', '.join(names)}; training needs "
            f"{settings.stretched(LEAST_SEEN_S):.0f} s, so record longer, or check the tracking."
        )
    patterns, jitter = learn_patterns(pieces, scales, settings)
    eventful = task.routine(whole.local_s) if task.routine else np.zeros(len(whole.seen), bool)
    eventful &= eventful.mean() < MOST_ROUTINE
    odd = np.zeros_like(eventful)
    while True:  # once more, if a few seconds turn out not to be normal
        series, levels, wanders = detrended(whole.without(odd))
        dynamics, out_of_fold, held_out = fit_chain(series, task.seed, progress.update)
        ordinary = replace(out_of_fold, ages=out_of_fold.ages * ~eventful)
        calibration = calibrate(series, ordinary, patterns, task.doubt)
        if len(scored_ticks(calibration, ordinary)) < settings.ticks(LEAST_SEEN_S / 2):
            raise InputError(
                f"The pieces of {', '.join(names)} are too short to forecast in; give pieces of 5 s or more."
            )
        if odd.any() or not (odd := outlier_ticks(series, ordinary, patterns, calibration)).any():
            break
        progress.total = (progress.total or 0) + FOLDS + 1
        del out_of_fold, ordinary
    blind = find_objects(label((whole.seen == 0) & (whole.piece >= 0))[0])
    regime = Regime(
        references=names,
        scenes=(),
        duration_s=total_s(pieces) - float(odd.sum()) * tick_s,
        usual_counts=usual_counts(series),
        usual_seen=series.usual_seen,
        origins=origins,
        levels=levels,
        own_scales=own_scales(calibration, ordinary, series),
        longest_blind_s=max((rows.stop - rows.start for (rows,) in blind), default=0) * tick_s,
        bounds=bounds_of(pieces),
        scales=scales,
        dynamics=dynamics,
        channels=with_drift(calibration, out_of_fold, eventful, wanders),
        held_out=held_out,
        jitter=jitter,
    )
    scores = held_out_z_scores(calibration, ordinary) / calibration.threshold(task.budget)
    episodes = [
        Exclusion(pieces[whole.piece[rows.start]].name, *whole.times_s[[rows.start, rows.stop - 1]].tolist())
        for (rows,) in find_objects(label(odd & (whole.piece >= 0))[0])
    ]
    return regime, Findings(pieces, whole, scores, episodes)
