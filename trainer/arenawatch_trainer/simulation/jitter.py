"""Telling a tracker's jitter from motion, so that a disturbance changes only the motion."""

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.signal import savgol_filter

from arenawatch.core.arrays import Floats

SMOOTHING_S = 0.25  # what changes faster than this is taken for the tracker's jitter
REST_FRAMES = 9  # enough to tell noise around one place from a path
REST_SHARE = 0.01  # of the paths' extent; a wider scatter is an animal that crosses its arena between frames


def motion_of(paths: Floats, step_s: float) -> Floats:
    """Return `paths` (frames, objects, 2), which have no gaps, without their jitter."""
    window, known = min(round(SMOOTHING_S / step_s) | 1, (len(paths) - 1) | 1), np.nan_to_num(paths)
    if window > 3:
        smooth: Floats = savgol_filter(known, window, 2, axis=0)
        return smooth

    def mean(values: Floats) -> Floats:
        return uniform_filter1d(values, REST_FRAMES, axis=0, mode="nearest")

    # At a few frames a second, jitter shows only while an animal rests. Then its places scatter by less
    # than its steps, which a path's never do.
    centres = mean(known)
    scatter = (mean(known**2) - centres**2).sum(axis=2)
    steps = mean((np.diff(known, axis=0, prepend=known[:1]) ** 2).sum(axis=2))
    extent = np.ptp(known, axis=(0, 1)).max()
    return np.where((scatter < np.minimum(steps, (REST_SHARE * extent) ** 2))[..., None], centres, paths)
