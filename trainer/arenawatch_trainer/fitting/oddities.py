"""Held-out scores of the reference itself, and the few seconds of it that the rest says are not normal."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import find_objects, label, maximum_filter1d

from arenawatch.arrays import Bools, Floats, Ints
from arenawatch.detection.calibration import TALLIES, Calibration
from arenawatch.detection.ticks import run_lengths, ticks_in
from arenawatch_trainer.fitting.chain import BLOCK_TICKS, Unseen, blocks_of
from arenawatch_trainer.fitting.channels import SHORT
from arenawatch_trainer.fitting.series import Series
from arenawatch_trainer.fitting.tails import calibrate

SUSPECT = 5.0  # robust standard deviations
ODD_SCORE = 1.3  # at one false alarm a day, with every suspect left out of the calibration
MARGIN_S = 2.0  # left out before and after an odd tick
LEAST_S = 40.0  # in less footage, ordinary moments look odd for want of others like them
MEDIAN_DEVIATIONS = 1.5  # a normal distribution's standard deviation over its median absolute value
FEW, FEW_PER_HOUR, LARGEST_SHARE = 3, 1, 0.2  # what happens more than this is part of normal life


def held_out_surprise(calibration: Calibration, unseen: Unseen) -> Floats:
    """Return each tick's highest surprise, the tallies' aside; NaN where no channel has a whole window."""
    highest, ages = [], unseen.ages
    for rows in blocks_of(0, len(ages)):
        mixtures = unseen.values[rows].reshape(len(ages[rows]), -1) @ calibration.projection
        values = np.column_stack([mixtures, unseen.rhythms[rows], np.zeros((len(mixtures), TALLIES))])
        known = ages[rows, None] >= calibration.ages
        known[:, -TALLIES:] = False
        highest.append(np.fmax.reduce(np.where(known, calibration.surprise(values), np.nan), axis=1))
    return np.concatenate(highest)


def scored_ticks(calibration: Calibration, unseen: Unseen) -> Ints:
    """Return the ticks at which some forecast has a whole window behind it."""
    return np.flatnonzero(unseen.ages >= calibration.ages[calibration.ages > 0].min())


def odd_ticks(series: Series, unseen: Unseen, profiles: dict[str, Floats], calibration: Calibration) -> Bools:
    """Mark the episodes that would raise a clear alert had they not been in the reference."""
    enough = np.count_nonzero(series.seen) >= ticks_in(LEAST_S, series.tick_s)
    suspects = _suspects(series, unseen, calibration) if enough else []
    odd = np.zeros(len(unseen.ages), bool)
    while suspects:
        odd[:] = False
        for rows in suspects:
            odd[rows] = True
        since = run_lengths(~odd, len(odd))
        rest = calibrate(series, replace(unseen, ages=np.minimum(unseen.ages, since)), profiles)
        scores = np.nan_to_num(held_out_surprise(rest, unseen)) / rest.threshold(1.0)
        confirmed = [rows for rows in suspects if scores[rows].max() >= ODD_SCORE]
        if confirmed == suspects:
            return odd
        suspects = confirmed
    return np.zeros_like(odd)


def _suspects(series: Series, unseen: Unseen, calibration: Calibration) -> list[slice]:
    """Find the strongest episodes by scales that they cannot have inflated: medians, over short windows."""
    mixtures, warm = calibration.projection.shape[1], scored_ticks(calibration, unseen)
    sample = unseen.values[warm[:: 1 + len(warm) // BLOCK_TICKS]]
    values = sample.reshape(len(sample), -1) @ calibration.projection
    typical = MEDIAN_DEVIATIONS * np.median(np.abs(values), axis=0)
    scales = calibration.scales.copy()
    scales[:mixtures] = np.clip(typical, scales[:mixtures] / 4, scales[:mixtures])
    robust = replace(
        calibration,
        scales=scales,
        freedom=np.full(len(scales), 1e6),
        weights=np.where(np.isin(calibration.windows, SHORT), calibration.weights, 1e-9),
    )
    surprise = np.nan_to_num(held_out_surprise(robust, unseen))
    near = maximum_filter1d(surprise, 2 * ticks_in(MARGIN_S, series.tick_s) + 1) > SUSPECT
    episodes = sorted(
        (rows for (rows,) in find_objects(label(near)[0])), key=lambda rows: -surprise[rows].max()
    )
    most = FEW + int(FEW_PER_HOUR * len(near) * series.tick_s / 3600)
    lengths = np.cumsum([rows.stop - rows.start for rows in episodes[:most]])
    return episodes[: int((lengths <= LARGEST_SHARE * len(near)).sum())]
