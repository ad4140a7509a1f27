"""Statistics of grey levels, in NumPy alone: loading a model needs them, and must not load OpenCV."""

import numpy as np

from arenawatch.core.arrays import Floats, Picture

BLACK = 8.0  # added before grey levels are divided, so that noise in the dark is no change of light
NOISE_MARGIN = 5.0  # standard deviations: noise passes it in one cell of three million
MIN_THRESHOLD = 4.0  # grey levels; compression alone makes smaller differences


def noise_floor(noise: float) -> float:
    return max(MIN_THRESHOLD, NOISE_MARGIN * noise)


def unlikeness(first: Picture, second: Picture) -> float:
    """How far apart two thumbnails are, as a log ratio of grey levels. Objects are too small to count."""
    return quantile(np.abs(np.log((first + BLACK) / (second + BLACK))), 0.7)


def quantile(values: np.ndarray, share: float) -> float:
    """The nearest-rank quantile, at a tenth of the overhead of NumPy's."""
    rank = min(int(share * values.size), values.size - 1)
    return float(np.partition(values, rank, axis=None)[rank])


def ranked(stack: Picture, share: float) -> Picture:
    """The quantile of each pixel over a stack of at most 255 pictures, found bit by bit without sorting."""
    rank = min(int(share * len(stack)), len(stack) - 1)
    result = np.zeros(stack.shape[1:], np.uint8)
    for bit in (128, 64, 32, 16, 8, 4, 2, 1):
        trial, below = result + np.uint8(bit), np.zeros_like(result)
        for picture in stack:
            below += (picture < trial).view(np.uint8)
        result += (below <= rank).view(np.uint8) * np.uint8(bit)
    return result


def middle_means(rows: np.ndarray) -> Floats:
    """The mean of each row's middle half, which ignores the animals but is finer than a grey level."""
    quarter = rows.shape[1] // 4
    return np.asarray(np.sort(rows)[:, quarter:-quarter].sum(axis=1) / (rows.shape[1] - 2 * quarter))
