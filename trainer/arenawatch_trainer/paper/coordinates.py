"""From tracks to the table that the paper starts from: a column for each object, and no gaps."""

import numpy as np
from scipy.signal import savgol_filter

from arenawatch.behaviour.paper import Columns
from arenawatch.core.arrays import Floats, Ints
from arenawatch.core.errors import InputError
from arenawatch.observations import Tracks

MAX_POSITIONS = 10_000_000  # frames × objects: four hours of 20 objects at 30 frames a second
REGULAR_SHARE = 0.25  # an id seen in this share of the frames is an object, however many others are missing


def main_ids(tracks: Tracks) -> Ints:
    """Return one id for each object that is usually there: the first to appear, the steadiest first."""
    if not len(tracks.ids):
        raise InputError("No object was seen; check the source with `arenawatch track --overlay`.")
    ids, first_rows, sightings = np.unique(tracks.ids, return_index=True, return_counts=True)
    counts = tracks.counts[tracks.counts > 0]
    regular = sightings >= REGULAR_SHARE * len(counts)
    objects = min(max(round(float(np.median(counts))), int(regular.sum())), int(counts.max()))
    candidates = np.flatnonzero(regular) if regular.sum() == objects else np.arange(len(ids))
    first_frames = np.searchsorted(tracks.offsets, first_rows[candidates], side="right")
    order = np.lexsort((-sightings[candidates], first_frames))
    return np.sort(ids[candidates[order[:objects]]]).astype(np.int64)


def seen_paths(tracks: Tracks, ids: Ints) -> Floats:
    """Return (frames, objects, 2), with NaN in the gaps."""
    if len(tracks) * len(ids) > MAX_POSITIONS:
        raise InputError(
            f"{len(tracks)} frames of {len(ids)} objects are over the published method's limit of "
            f"{MAX_POSITIONS:,} positions; use a shorter part."
        )
    return Columns(ids).arrange(tracks)[0]


def filled(times_s: Floats, paths: Floats) -> Floats:
    """Bridge gaps with straight lines. An object that was never seen stays NaN."""
    columns = paths.reshape(len(paths), -1).copy()
    for column in columns.T:
        seen = np.isfinite(column)
        if seen.any():
            column[:] = np.interp(times_s, times_s[seen], column[seen])
    return columns.reshape(paths.shape)


def smoothed(values: Floats, window: int, order: int) -> Floats:
    """Savitzky–Golay along time, with the window made odd and no longer than the data."""
    window = min(window | 1, (len(values) - 1) | 1)
    return savgol_filter(values, window, order, axis=0) if window > order + 1 else values
