"""Held-out scores of the reference itself, and the few seconds of it that the rest says are not normal."""

from copy import copy
from dataclasses import replace

import numpy as np
from scipy.ndimage import find_objects, label, maximum_filter1d

from arenawatch.behaviour.fast.channels import Calibration
from arenawatch.core.arrays import Bools, Floats, Ints, run_lengths
from arenawatch_trainer.calibration.signs import SHORT
from arenawatch_trainer.calibration.tails import calibrate, channel_values
from arenawatch_trainer.fitting.chain import BLOCK_TICKS, OutOfFold, blocks_of
from arenawatch_trainer.fitting.series import Series

SUSPECT = 5.0  # robust standard deviations
ODD_SCORE = 1.3  # at one false alarm a day, with every suspect left out of the calibration
MARGIN_S = 2.0  # left out before and after an odd tick
LEAST_S = 40.0  # in less footage, ordinary moments look odd for want of others like them
MEDIAN_DEVIATIONS = 1.5  # a normal distribution's standard deviation over its median absolute value
FEW, FEW_PER_HOUR, LARGEST_SHARE = 3, 1, 0.2  # what happens more than this is part of normal life


def held_out_z_scores(calibration: Calibration, out_of_fold: OutOfFold) -> Floats:
    """Return each tick's highest z-score of a forecast or a rhythm; NaN where none has a whole window."""
    highest, ages, forecast = [], out_of_fold.ages, np.isin(calibration.signals, ("residual", "rhythm"))
    for rows in blocks_of(0, len(ages)):
        z_scores = calibration.z_scores(channel_values(calibration, out_of_fold, rows) / calibration.scales)
        known = (ages[rows, None] >= calibration.ages) & forecast
        highest.append(np.fmax.reduce(np.where(known, z_scores, np.nan), axis=1))
    return np.concatenate(highest)


def scored_ticks(calibration: Calibration, out_of_fold: OutOfFold) -> Ints:
    """Return the ticks at which some forecast has a whole window behind it."""
    return np.flatnonzero(out_of_fold.ages >= calibration.ages[calibration.ages > 0].min())


def outlier_ticks(
    series: Series, out_of_fold: OutOfFold, patterns: dict[str, Floats], calibration: Calibration
) -> Bools:
    """Mark the episodes that would raise a clear alert had they not been in the reference."""
    enough = np.count_nonzero(series.seen) >= series.settings.ticks(LEAST_S)
    suspects = _suspects(series, out_of_fold, calibration) if enough else []
    odd = np.zeros(len(out_of_fold.ages), bool)
    while suspects:
        odd[:] = False
        for rows in suspects:
            odd[rows] = True
        since = run_lengths(~odd, len(odd))
        rest = calibrate(series, replace(out_of_fold, ages=np.minimum(out_of_fold.ages, since)), patterns)
        scores = np.nan_to_num(held_out_z_scores(rest, out_of_fold)) / rest.threshold(1.0)
        confirmed = [rows for rows in suspects if scores[rows].max() >= ODD_SCORE]
        if confirmed == suspects:
            return odd
        suspects = confirmed
    return np.zeros_like(odd)


def _suspects(series: Series, out_of_fold: OutOfFold, calibration: Calibration) -> list[slice]:
    """Find the strongest episodes by scales that they cannot have inflated: medians, over short windows."""
    warm = scored_ticks(calibration, out_of_fold)
    values = channel_values(calibration, out_of_fold, warm[:: 1 + len(warm) // BLOCK_TICKS])
    scales, typical = calibration.scales, MEDIAN_DEVIATIONS * np.median(np.abs(values), axis=0)
    robust = copy(calibration)
    robust.scales = np.where(calibration.signals == "residual", np.clip(typical, scales / 4, scales), scales)
    robust.freedom = np.full(len(scales), 1e6)
    robust.weights = np.where(np.isin(calibration.windows, SHORT), calibration.weights, 1e-9)
    z_scores = np.nan_to_num(held_out_z_scores(robust, out_of_fold))
    near = maximum_filter1d(z_scores, 2 * series.settings.ticks(MARGIN_S) + 1) > SUSPECT
    episodes = sorted(
        (rows for (rows,) in find_objects(label(near)[0])), key=lambda rows: -z_scores[rows].max()
    )
    most = FEW + int(FEW_PER_HOUR * len(near) * series.tick_s / 3600)
    lengths = np.cumsum([rows.stop - rows.start for rows in episodes[:most]])
    return episodes[: int((lengths <= LARGEST_SHARE * len(near)).sum())]
