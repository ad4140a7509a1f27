"""Small operations on grey pictures."""

from typing import cast

import cv2
import numpy as np

from arenawatch.core.arrays import Ints, Picture
from arenawatch.observations import Frame

ASPECT_TOLERANCE = 0.02  # scalers round sizes: 854×480 and 1920×1088 are both 16:9
THUMBNAIL = (48, 48)
NEXT_CELLS = np.ones((3, 3), np.uint8)
BLOCK = 8  # cells; sensor noise changes something in every block of this size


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
    index, time_s, local_s = frame.index, frame.time_s, frame.local_s
    small = Frame(index, time_s, resized(frame.luma, shape), frame.black, frame.white, local_s)
    return small if small.luma.dtype == np.uint8 else Frame(index, time_s, small.pixels, local_s=local_s)


def thumbnail(picture: Picture) -> Picture:
    return resized(picture, THUMBNAIL)


def surroundings(picture: Picture) -> Picture:
    """The median over about a sixth of the picture's length."""
    small = resized(picture, tuple(max(1, size * 96 // max(picture.shape)) for size in picture.shape))
    return resized(cast(Picture, cv2.medianBlur(small, 15)), picture.shape)


def probes(roi: np.ndarray, count: int) -> Ints:
    """Return the flat indices of cells spread at random over a region, the same ones each time."""
    inside = np.flatnonzero(roi)
    return np.sort(inside[np.random.default_rng(0).integers(len(inside), size=count)])


def grown(picture: np.ndarray, radius: int) -> Picture:
    """Dilate by a square."""
    return cast(Picture, cv2.dilate(picture.view(np.uint8), np.ones((2 * radius + 1,) * 2, np.uint8)))


def disc(radius: float) -> np.ndarray:
    """A round brush of at least 3 cells. The largest are capped, since their cost grows with their area."""
    return np.asarray(
        cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * min(max(round(radius), 1), 16) + 1,) * 2)
    )


def relief(picture: np.ndarray) -> np.ndarray:
    """The range of grey levels among each cell and its neighbours."""
    return np.asarray(cv2.morphologyEx(picture, cv2.MORPH_GRADIENT, NEXT_CELLS))


def rise(picture: Picture, step: int) -> float:
    """The greatest difference between cells `step` apart, across and down added."""
    if min(picture.shape) <= step:
        return 1.0
    pairs = ((picture[step:], picture[:-step]), (picture[:, step:], picture[:, :-step]))
    return max(1.0, sum(cv2.norm(first, second, cv2.NORM_INF) for first, second in pairs))


def sharpness(picture: Picture) -> float:
    """How much of the strongest edges' rise happens within two cells: 1 if crisp, 0.25 if blurred."""
    return rise(picture, 2) / rise(picture, 8)


def all_changed(first: Picture, second: Picture) -> bool:
    """Whether noise has changed every part of the picture. Video codecs copy the parts that are still."""
    rows, columns = (size // BLOCK for size in first.shape)
    changed = (first != second)[: rows * BLOCK, : columns * BLOCK].reshape(rows, BLOCK, columns * BLOCK)
    blocks = changed.any(axis=1).reshape(rows, columns, BLOCK).any(axis=2)
    return bool(blocks.size and blocks.mean() > 0.98)
