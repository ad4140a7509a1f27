"""Small operations on grey pictures."""

from typing import cast

import cv2
import numpy as np

from arenawatch.arrays import Ints, Picture
from arenawatch.observations import Frame

ASPECT_TOLERANCE = 0.02  # scalers round sizes: 854×480 and 1920×1088 are both 16:9
BLACK = 8.0  # added before grey levels are divided, so that noise in the dark is no change of light
THUMBNAIL = (48, 48)

# OpenCV's threads cost more than they save on pictures this small, and each camera has its own process.
cv2.setNumThreads(0)


def same_aspect(width: int, height: int, other_width: int, other_height: int) -> bool:
    return abs(width * other_height / (height * other_width) - 1) <= ASPECT_TOLERANCE


def resized(picture: Picture, shape: tuple[int, ...]) -> Picture:
    """Return a copy of the given (rows, columns). Halving is by far OpenCV's fastest way to average."""
    rows, columns = shape
    while picture.shape[1] > 2 * columns + 1 and picture.shape[0] > 1:
        picture = cast(Picture, cv2.resize(picture, (picture.shape[1] // 2, picture.shape[0] // 2)))
    return cast(Picture, cv2.resize(picture, (columns, rows)))


def reduced(frame: Frame, shape: tuple[int, ...]) -> Frame:
    """Return a frame of 8 bits with the given (rows, columns). 8 bits of luma are left unstretched."""
    small = Frame(frame.index, frame.time_s, resized(frame.luma, shape), frame.black, frame.white)
    return small if small.luma.dtype == np.uint8 else Frame(frame.index, frame.time_s, small.pixels)


def thumbnail(picture: Picture) -> Picture:
    return resized(picture, THUMBNAIL)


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


def probes(roi: Picture, count: int) -> Ints:
    """Return the flat indices of cells spread at random over a region, the same ones each time."""
    inside = np.flatnonzero(roi)
    return np.sort(inside[np.random.default_rng(0).integers(len(inside), size=count)])


def grown(picture: np.ndarray, radius: int) -> Picture:
    """Dilate by a square."""
    return cast(Picture, cv2.dilate(picture.view(np.uint8), np.ones((2 * radius + 1,) * 2, np.uint8)))


def rise(picture: Picture, step: int) -> float:
    """The greatest difference between cells `step` apart, across and down added."""
    if min(picture.shape) <= step:
        return 1.0
    pairs = ((picture[step:], picture[:-step]), (picture[:, step:], picture[:, :-step]))
    return max(1.0, sum(cv2.norm(first, second, cv2.NORM_INF) for first, second in pairs))


def sharpness(picture: Picture) -> float:
    """How much of the strongest edges' rise happens within two cells: 1 if crisp, 0.25 if blurred."""
    return rise(picture, 2) / rise(picture, 8)
