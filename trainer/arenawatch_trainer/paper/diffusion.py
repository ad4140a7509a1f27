"""Section 4.1 of the paper: do the objects spread out, and does the latent measure that?"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter

from arenawatch.core.arrays import Floats
from arenawatch.core.errors import InputError
from arenawatch.observations import Tracks
from arenawatch_trainer.paper.coordinates import main_ids

CELLS = 160  # along the longer side of a map
KERNEL_REACH = 3  # bandwidths of margin, so that no map loses mass over its edge
LAGS, MAX_PAIRS = 40, 1_000_000  # pairs of sightings for each lag; more would not change the mean


@dataclass(frozen=True)
class Densities:
    """`maps` (moments, y, x) each integrate to 1. `x` and `y` are the cells' edges, in pixels."""

    times_s: Floats
    points: list[Floats]
    maps: Floats
    x: Floats
    y: Floats

    @property
    def areas(self) -> Floats:
        """The area of an even spread with the same entropy as each map, in square pixels."""
        cell = (self.x[1] - self.x[0]) * (self.y[1] - self.y[0])
        areas: Floats = np.exp(-cell * (self.maps * np.log(self.maps + 1e-300)).sum(axis=(1, 2)))
        return areas

    def table(self) -> dict[str, Floats]:
        centres = [(edges[1:] + edges[:-1]) / 2 for edges in (self.y, self.x)]
        time_s, y, x = (grid.ravel() for grid in np.meshgrid(self.times_s, *centres, indexing="ij"))
        return {"time_s": time_s, "x": x, "y": y, "density": self.maps.ravel()}


def even_moments(tracks: Tracks, count: int) -> list[float]:
    return [float(time_s) for time_s in np.linspace(tracks.times_s[0], tracks.times_s[-1], count)]


def densities(tracks: Tracks, moments_s: Sequence[float], window_s: float = 0.0) -> Densities:
    """Estimate the density at each moment with a Gaussian kernel, pooling `window_s` around it.

    All maps share one bandwidth (Scott's rule), or a wider spread would also blur its own map more.
    """
    occupied = np.flatnonzero(tracks.counts)
    times_s, points = [], []
    for moment_s in moments_s:
        if not tracks.times_s[0] - 1 <= moment_s <= tracks.times_s[-1] + 1:
            raise InputError(
                f"{moment_s:g} s is outside the recording ({tracks.times_s[0]:g} to "
                f"{tracks.times_s[-1]:g} s); choose a time inside it."
            )
        time_s = tracks.times_s[occupied[np.abs(tracks.times_s[occupied] - moment_s).argmin()]]
        times_s.append(time_s)
        part = tracks.between(time_s - window_s / 2, np.nextafter(time_s + window_s / 2, np.inf))
        points.append(part.xy.astype(np.float64))
    spread = np.sqrt(tracks.xy.var(axis=0, dtype=np.float64).mean()) or 1.0
    bandwidth = spread * np.median(tracks.counts[occupied]) ** (-1 / 6)
    margin = KERNEL_REACH * bandwidth
    low, high = tracks.xy.min(axis=0) - margin, tracks.xy.max(axis=0) + margin
    cell = (high - low).max() / CELLS
    x, y = (np.arange(low[axis], high[axis] + cell, cell) for axis in range(2))
    counts = np.stack([np.histogram2d(xy[:, 1], xy[:, 0], (y, x))[0] / len(xy) for xy in points])
    maps = gaussian_filter(counts, bandwidth / cell, axes=(1, 2)) / cell**2
    return Densities(np.array(times_s), points, maps, x, y)


@dataclass(frozen=True)
class Displacement:
    """Mean squared displacement in square pixels: from the start, and by lag from every frame.

    `from_start` follows the objects that were there first, and is NaN once they have all gone.
    """

    times_s: Floats
    from_start: Floats
    lags_s: Floats
    by_lag: Floats

    @property
    def exponent(self) -> float:
        """Of MSD ∝ lag^exponent: 1 for diffusion, 2 for straight motion, 0 for confinement."""
        moved = self.by_lag > 0
        if moved.sum() < 2:
            return 0.0
        return float(np.polyfit(np.log(self.lags_s[moved]), np.log(self.by_lag[moved]), 1)[0])

    def table(self, latent: Floats | None) -> dict[str, Floats]:
        return {"time_s": self.times_s, "msd_px2": self.from_start} | (
            {} if latent is None else {"z": latent}
        )

    def relation_to(self, latent: Floats) -> tuple[float, float, float]:
        """Return the latent's correlation with MSD, with time, and with MSD once both lose their trend.

        Any two quantities that grow with time correlate; only the third says that one measures the other.
        """
        known = np.isfinite(self.from_start)
        elapsed, latent, msd = self.times_s[known] - self.times_s[0], latent[known], self.from_start[known]
        line = np.vander(elapsed, 2)
        rest = [values - line @ np.linalg.lstsq(line, values)[0] for values in (latent, msd)]
        sign = -1 if correlation(latent, elapsed) < 0 else 1  # a latent's sign is arbitrary
        pairs = (latent, msd), (latent, elapsed), rest
        with_msd, with_time, beyond_time = (sign * correlation(*pair) for pair in pairs)
        return with_msd, with_time, beyond_time


def displacement(tracks: Tracks) -> Displacement:
    """Only an object's own sightings count, so objects may come and go."""
    frames = np.repeat(np.arange(len(tracks)), tracks.counts)
    keys = tracks.ids.astype(np.int64) * 2 * len(tracks) + frames  # a lag never reaches the next id's keys
    order = keys.argsort()
    keys, frames, xy = keys[order], frames[order], tracks.xy[order].astype(np.float64)

    sums, counts = np.zeros((2, len(tracks)))
    for first in main_ids(tracks) * 2 * len(tracks):
        rows = slice(*keys.searchsorted([first, first + len(tracks)]))
        seen, alive = frames[rows], np.arange(frames[rows][0], frames[rows][-1] + 1)
        sums[alive] += np.interp(alive, seen, ((xy[rows] - xy[rows][0]) ** 2).sum(axis=1))
        counts[alive] += 1

    by_lag, starts = [], np.arange(0, len(keys), len(keys) // MAX_PAIRS + 1)
    for lag in np.unique(np.geomspace(1, max(1, len(tracks) // 4), LAGS).round().astype(int)):
        ends = keys.searchsorted(keys[starts] + lag).clip(max=len(keys) - 1)
        paired = keys[ends] == keys[starts] + lag
        if paired.any():
            a, b = starts[paired], ends[paired]
            lag_s = (tracks.times_s[frames[b]] - tracks.times_s[frames[a]]).mean()
            by_lag.append((lag_s, ((xy[b] - xy[a]) ** 2).sum(axis=1).mean()))
    lags_s, means = np.reshape(by_lag, (-1, 2)).T
    return Displacement(tracks.times_s, sums / np.where(counts, counts, np.nan), lags_s, means)


def correlation(a: Floats, b: Floats) -> float:
    """Pearson's, over the places where both are finite; 0 if either does not vary there."""
    both = np.isfinite(a) & np.isfinite(b)
    if both.sum() < 2 or not (np.ptp(a[both]) and np.ptp(b[both])):
        return 0.0
    return float(np.corrcoef(a[both], b[both])[0, 1])
