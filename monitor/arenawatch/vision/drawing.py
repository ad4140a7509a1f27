"""Tracks, ids, trails, arenas and the region of interest, drawn on a frame."""

import colorsys
from collections import deque
from collections.abc import Sequence
from typing import cast

import cv2
import numpy as np

from arenawatch.core.arrays import Picture
from arenawatch.observations import Positions
from arenawatch.vision.scene.layout import FINE, Layout
from arenawatch.vision.scene.model import SceneModel
from arenawatch.vision.scene.pictures import grown

TRAIL_S = 1.5
REGION_COLOUR = (255, 214, 0)
MAX_LABELS = 150  # more ids than this would hide the picture


class Trails:
    """The positions of the last moments, to pass to `draw`."""

    def __init__(self) -> None:
        self.recent: deque[Positions] = deque()

    def add(self, positions: Positions) -> Sequence[Positions]:
        self.recent.append(positions)
        while not 0 <= positions.time_s - self.recent[0].time_s <= TRAIL_S:
            self.recent.popleft()
        return self.recent


def draw(
    pixels: Picture,
    recent: Sequence[Positions],
    scene: SceneModel | None = None,
    *,
    id_names: Sequence[str] = (),
    caption: str = "",
    max_width: int | None = None,
) -> Picture:
    """Return an RGB picture with the last of `recent` ringed and numbered, and the others as trails."""
    scale = min(1.0, (max_width or pixels.shape[1]) / pixels.shape[1])
    size = (round(pixels.shape[1] * scale), max(1, round(pixels.shape[0] * scale)))
    picture = cv2.cvtColor(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), cv2.COLOR_GRAY2RGB)
    line = max(1, round(max(size) / 900))
    radius = ring_px(scene, picture.shape)
    if scene and scene.layout.names:
        draw_layout(picture, scene.layout, size[0] / scene.width)
    elif scene and not scene.roi.all():
        inside = (cv2.resize(scene.roi, size) > 127).astype(np.uint8)
        picture[inside == 0] //= 2
        picture[grown(inside, line) > inside] = REGION_COLOUR
    if recent:
        # Beside an arena's name, the id of its only animal says nothing.
        seen = recent[-1]
        numbered = len(seen.ids) <= MAX_LABELS and (
            seen.arenas is None or len(set(seen.arenas)) < len(seen.ids)
        )
        ids = np.concatenate([positions.ids for positions in recent])
        points = (np.concatenate([positions.xy for positions in recent]) * scale * 2**FINE).astype(np.int32)
        for number in seen.ids.tolist():
            trail, colour = points[ids == number], _colour(number)
            cv2.polylines(picture, [trail], False, colour, line, cv2.LINE_AA, FINE)
            cv2.circle(picture, trail[-1].tolist(), round(radius * 2**FINE), colour, line, cv2.LINE_AA, FINE)
            if numbered:
                x, y = trail[-1] / 2**FINE + (0.8 * radius, -0.8 * radius)
                write(
                    picture, id_names[number] if id_names else str(number), (round(x), round(y)), colour, line
                )
    if caption:
        write(picture, caption, (8 * line, size[1] - 8 * line), (255, 255, 255), line)
    return cast(Picture, picture)


def ring_px(scene: SceneModel | None, shape: tuple[int, ...]) -> float:
    """The radius of the ring round a body, in a picture of this shape."""
    return max(4.0, 0.6 * scene.body_px * shape[1] / scene.width if scene else max(shape) / 70)


def draw_layout(picture: np.ndarray, layout: Layout, scale: float) -> None:
    """Draw outlines and names on an RGB picture that is `scale` times the size of the reference."""
    polygons, line = layout.polygons(scale), max(1, round(max(picture.shape) / 900))
    cv2.polylines(picture, polygons, True, REGION_COLOUR, line, cv2.LINE_AA, FINE)
    for name, polygon in zip(layout.names, polygons, strict=True):
        x, y = (polygon.min(axis=0) >> FINE).tolist()
        write(picture, name, (x + 2, y + 11 * line), REGION_COLOUR, line)


def _colour(number: int) -> tuple[int, ...]:
    """Steps of the golden ratio round the hues keep neighbouring ids apart."""
    return tuple(round(255 * part) for part in colorsys.hsv_to_rgb(number * 0.618034 % 1, 0.85, 1))


def write(picture: np.ndarray, text: str, at: tuple[int, int], colour: tuple[int, ...], line: int) -> None:
    for shift, ink in ((line, (0, 0, 0)), (0, colour)):
        place = (at[0] + shift, at[1] + shift)
        cv2.putText(picture, text, place, cv2.FONT_HERSHEY_SIMPLEX, 0.45 * line, ink, line, cv2.LINE_AA)
