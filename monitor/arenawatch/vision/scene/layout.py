"""Where a picture's arenas are, what they are called, and how large a pixel is."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from arenawatch.core.arrays import Floats, require
from arenawatch.core.limits import MAX_ARENAS, MAX_OBJECTS

Outline = tuple[tuple[float, float], ...]  # the corners of a polygon
OUTSIDE = -1  # in place of an arena's index
FINE = 4  # bits of sub-pixel precision in OpenCV's drawing
FURTHEST_PX = 1e6


@dataclass(frozen=True)
class Layout:
    """Each tuple has one entry for each arena. Without any, the picture is one arena.

    Lengths are in pixels of the reference.
    """

    names: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()  # such as a dose; "" for none
    outlines: tuple[Outline, ...] = ()
    counts: tuple[int, ...] = ()  # how many animals were seen in each: 0 if it seemed empty
    px_per_mm: float | None = None
    margin_px: float = 0.0  # animals count this far past an outline, because they climb its wall

    def __post_init__(self) -> None:
        columns = (set(self.names), self.groups, self.outlines, self.counts)
        require(all(len(column) == len(self.names) <= MAX_ARENAS for column in columns))
        require(all(len(outline) >= 3 and np.abs(outline).max() < FURTHEST_PX for outline in self.outlines))
        require(all(0 <= count <= MAX_OBJECTS for count in self.counts))
        require((self.px_per_mm is None or self.px_per_mm > 0) and 0 <= self.margin_px < FURTHEST_PX)

    @classmethod
    def of(cls, names: Sequence[str], outlines: Sequence[Outline]) -> Self:
        """Return a layout without groups, whose animals are not yet counted."""
        return cls(tuple(names), ("",) * len(names), tuple(outlines), (0,) * len(names))

    @property
    def centres(self) -> Floats:
        """(arenas, 2)"""
        return np.array([np.mean(outline, axis=0) for outline in self.outlines]).reshape(-1, 2)

    def polygons(self, scale: float) -> list[NDArray[np.int32]]:
        """Return the outlines for OpenCV, with `FINE` bits, in a picture `scale` times the reference."""
        corners = ((np.array(outline) + 0.5) * scale - 0.5 for outline in self.outlines)
        return [np.rint(points * 2**FINE).astype(np.int32) for points in corners]

    def chart(self, shape: tuple[int, ...], scale: float) -> NDArray[np.int16]:
        """Return the index of the nearest arena for each pixel of a picture `scale` times the reference.

        A pixel beyond the margin of all is `OUTSIDE`.
        """
        chart = np.full(shape, OUTSIDE, np.int16)
        for index, polygon in enumerate(self.polygons(scale)):
            cv2.fillPoly(chart, [polygon], index, cv2.LINE_8, FINE)
        if not self.margin_px or chart.max() == OUTSIDE:
            return chart
        distance, nearest = cv2.distanceTransformWithLabels(
            (chart == OUTSIDE).view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
        )
        owners = chart[chart != OUTSIDE]  # OpenCV numbers these pixels in the same order, from 1
        return np.where(distance <= self.margin_px * scale, owners[nearest - 1], np.int16(OUTSIDE))
