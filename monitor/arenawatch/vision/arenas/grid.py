"""Finding a grid of like arenas."""

from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_uppercase

import cv2
import numpy as np

from arenawatch.core.arrays import Picture
from arenawatch.vision.arenas.shapes import outline_of
from arenawatch.vision.scene.layout import Layout


@dataclass(frozen=True)
class Grid:
    size: tuple[int, int]  # rows, columns
    layout: Layout
    plain: bool  # beyond doubt, so that it is worth a word to someone who did not ask


def find_grid(pictures: Sequence[Picture], roi: Picture, size: tuple[int, int] | None = None) -> Grid | None:
    if size is None:
        return None
    moved = cv2.medianBlur(np.ptp(pictures, axis=0), 5)
    x, y, wide, high = np.array(cv2.boundingRect((moved > moved.max() / 3).view(np.uint8)))
    corners, cell = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]), np.array([wide / size[1], high / size[0]])
    outlines = tuple(
        outline_of(np.add(corners, (c, r)) * cell + np.array([x, y])) for r, c in np.ndindex(size)
    )
    names = tuple(f"{ascii_uppercase[r]}{c + 1}" for r, c in np.ndindex(size))
    return Grid(size, Layout(names, ("",) * len(names), outlines, (0,) * len(names)), False)
