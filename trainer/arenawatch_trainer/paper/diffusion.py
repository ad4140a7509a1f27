"""Section 4.1 of the paper: do the objects spread out, and does the latent measure that?"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter

from arenawatch.arrays import Floats
from arenawatch.errors import InputError
from arenawatch.observations import Tracks

CELLS = 160  # along the longer side of a map
KERNEL_REACH = 3  # bandwidths of margin, so that no map loses mass over its edge
LAGS = 40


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
    low, high = (
        tracks.xy.min(axis=0) - KERNEL_REACH * bandwidth,
        tracks.xy.max(axis=0) + KERNEL_REACH * bandwidth,
    )
    cell = (high - low).max() / CELLS
    x, y = (np.arange(low[axis], high[axis] + cell, cell) for axis in range(2))
    counts = np.stack([np.histogram2d(xy[:, 1], xy[:, 0], (y, x))[0] / len(xy) for xy in points])
    maps = gaussian_filter(counts, bandwidth / cell, axes=(1, 2)) / cell**2
    return Densities(np.array(times_s), points, maps, x, y)


@dataclass(frozen=True)
class Displacement:
    """Mean squared displacement in square pixels: from the first frame, and by lag from every frame."""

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

    def relation_to(self, latent: Floats) -> tuple[float, float, float]:
        """Return the latent's correlation with MSD, with time, and with MSD once both lose their trend.

        Any two quantities that grow with time correlate; only the third says that one measures the other.
        """
        elapsed = self.times_s - self.times_s[0]
        rest = [v - np.polyval(np.polyfit(elapsed, v, 1), elapsed) for v in (latent, self.from_start)]
        sign = -1 if correlation(latent, elapsed) < 0 else 1  # a latent's sign is arbitrary
        pairs = (latent, self.from_start), (latent, elapsed), rest
        with_msd, with_time, beyond_time = (sign * correlation(*pair) for pair in pairs)
        return with_msd, with_time, beyond_time


def displacement(times_s: Floats, paths: Floats) -> Displacement:
    """`paths` (frames, objects, 2) have no gaps, but an object may be absent throughout."""
    paths = paths[:, np.isfinite(paths).all(axis=(0, 2))]
    lags = np.unique(np.geomspace(1, max(1, len(paths) // 4), LAGS).round().astype(int))
    return Displacement(
        times_s,
        ((paths - paths[0]) ** 2).sum(axis=2).mean(axis=1),
        np.array([(times_s[lag:] - times_s[:-lag]).mean() for lag in lags]),
        np.array([((paths[lag:] - paths[:-lag]) ** 2).sum(axis=2).mean() for lag in lags]),
    )


def correlation(a: Floats, b: Floats) -> float:
    """Pearson's, over the places where both are finite; 0 if either does not vary there."""
    both = np.isfinite(a) & np.isfinite(b)
    if both.sum() < 2 or not (np.ptp(a[both]) and np.ptp(b[both])):
        return 0.0
    return float(np.corrcoef(a[both], b[both])[0, 1])
