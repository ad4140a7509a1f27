"""The day's profile, and what the other days of the reference would expect of each."""

import numpy as np
from scipy.ndimage import median_filter

from arenawatch.behaviour.slow.model import HOUR_S, envelope
from arenawatch.core.arrays import Bools, Floats, Ints
from arenawatch.core.durations import DAY_S

SMOOTHING_S = 1500.0  # of a running median, which keeps dawn and dusk sharp
BRIEF = 4.0  # standard deviations; a peak too brief for the median, such as a meal, is kept if this plain
BRIDGED_S = 1800.0  # a time of day this near to one that was seen counts as seen
LEAST_TWICE = 0.85  # of the times of day that were seen must have been seen on two days,
LEAST_KNOWN_S = 8 * HOUR_S  # and must come to this much; a camera may be blind all night


def shows_rhythm(slots: Ints, days: Ints, size: int) -> bool:
    """Say whether steps at these `slots` of the day, which has `size`, are enough to learn the day from."""
    counts = np.bincount(np.unique(days * size + slots) % size, minlength=size)
    twice = int((counts > 1).sum())
    return twice >= LEAST_TWICE * (counts > 0).sum() and twice * DAY_S / size >= LEAST_KNOWN_S


def fit_profile(latents: Floats, slots: Ints, size: int) -> tuple[Floats, Bools]:
    """Return the profile (slots, latents) of `latents` (steps, arenas, latents), and where it is known."""
    seen, day = np.isfinite(latents), np.arange(size)
    columns, known = [], np.zeros(size, bool)
    for values, counts in zip(np.nansum(latents, axis=1).T, seen.sum(axis=1).T, strict=True):
        weights = np.bincount(slots, counts, size)
        filled = np.flatnonzero(weights)
        known[filled] = True
        means = np.bincount(slots, values, size)[filled] / weights[filled]
        raw = np.interp(day, filled, means, period=size) if len(filled) else np.zeros(size)
        smooth, sharp = (
            median_filter(raw, int(width_s * size / DAY_S) | 1, mode="wrap") for width_s in (SMOOTHING_S, 180)
        )
        noise = 1.48 * np.quantile(np.abs(raw - smooth)[known], 0.5)
        columns.append(np.where(np.abs(sharp - smooth) > BRIEF * noise, sharp, smooth))
    return np.column_stack(columns), envelope(known.astype(float), BRIDGED_S)[1] > 0


def held_out_bounds(latents: Floats, slots: Ints, days: Ints, size: int, slack_s: float) -> Floats:
    """Return the usual, least and most (3, steps, latents) by the other days; NaN where they saw nothing."""
    bounds = np.full((3, len(latents), latents.shape[2]), np.nan)
    for day in np.unique(days):
        profile, known = fit_profile(latents[days != day], slots[days != day], size)
        rows = (days == day) & known[slots]
        bounds[:, rows] = np.stack([profile, *envelope(profile, slack_s)])[:, slots[rows]]
    return bounds


def growth_per_day(latents: Floats, slots: Ints, local_s: Floats) -> Floats:
    """Return each latent's rise from day to day at the same time of day, or 0 if it falls."""

    def centred(values: Floats) -> Floats:
        return values - (np.bincount(slots, values) / np.maximum(np.bincount(slots), 1))[slots]

    days = centred((local_s - local_s.min()) / DAY_S)
    means = np.nan_to_num(np.ma.masked_invalid(latents).mean(axis=1).filled(np.nan))
    # A prior as strong as two days halves their difference, which is as likely to be chance as growth.
    spread = days @ days + 0.5 * len(np.unique(slots))
    return np.maximum([centred(column) @ days / spread for column in means.T], 0)
