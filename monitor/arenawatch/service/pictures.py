"""Views of what a camera saw, which cost nothing until they are drawn."""

import math
from dataclasses import dataclass, replace
from typing import cast

import cv2
import numpy as np

from arenawatch.arrays import Floats, Picture
from arenawatch.detection.model import Model
from arenawatch.observations import Frame, Positions, Tracks
from arenawatch.sources.footage import Footage
from arenawatch.tracking.drawing import Trails, draw
from arenawatch.tracking.look import Look

# Smooth enough to judge motion by, at a third of the cost of every frame.
VIEWS_PER_S = 10
VIEW_GAP_S = 0.95 / VIEWS_PER_S  # a little short, so that jitter does not put a view off by a frame
MAX_SIDE_PX = 1024
JPEG_QUALITY = 75
# Tracks have no picture, so they are drawn on a plain one.
CANVAS_PX, CANVAS_MARGIN_PX, CANVAS_GREY = np.array([720, 480]), 24, 36


@dataclass(frozen=True, slots=True)
class View:
    time_s: float
    picture: Picture | bytes  # grey pixels, or the same as JPEG
    trail: tuple[Positions, ...]
    look: Look | None
    scale: float = 1.0  # from the positions to the picture

    def packed(self) -> "View":
        small = self._shrunk()
        return replace(small, picture=_jpeg(small._pixels()))

    def drawn(self, caption: str = "") -> Picture:
        small = self._shrunk()
        trail = [replace(positions, xy=positions.xy * small.scale) for positions in self.trail]
        return draw(small._pixels(), trail, self.look, caption=caption)

    def jpeg(self, caption: str = "") -> bytes:
        return _jpeg(cv2.cvtColor(self.drawn(caption), cv2.COLOR_RGB2BGR))

    def _pixels(self) -> Picture:
        if isinstance(self.picture, bytes):
            return cast(Picture, cv2.imdecode(np.frombuffer(self.picture, np.uint8), cv2.IMREAD_GRAYSCALE))
        return self.picture

    def _shrunk(self) -> "View":
        if isinstance(self.picture, bytes) or max(self.picture.shape) <= MAX_SIDE_PX:
            return self
        scale = 1 / math.ceil(max(self.picture.shape) / MAX_SIDE_PX)  # whole factors are several times faster
        small = cv2.resize(self.picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        return replace(self, picture=cast(Picture, small), scale=self.scale * scale)


class Painter:
    """Keeps the latest view of a source."""

    def __init__(self, model: Model, source: Footage | Tracks) -> None:
        self._looks = model.looks
        self._trails = Trails()
        self._latest: View | None = None
        self._canvas = np.full(CANVAS_PX[::-1], CANVAS_GREY, np.uint8)
        self._centre: Floats = np.zeros(2)
        self._zoom = 1.0
        if isinstance(source, Tracks) and len(source.xy):
            low, high = source.xy.min(axis=0), source.xy.max(axis=0)
            self._centre = (low + high) / 2
            self._zoom = 1 / (float(((high - low) / (CANVAS_PX - 2 * CANVAS_MARGIN_PX)).max()) or 1.0)

    def restart(self) -> None:
        """Draw no trail across a cut."""
        self._trails = Trails()

    def wants(self, time_s: float) -> bool:
        return self._latest is None or time_s - self._latest.time_s > VIEW_GAP_S

    def show(self, item: Frame | Positions, positions: Positions | None, look: int | None) -> View:
        if isinstance(item, Positions):
            placed = replace(item, xy=(item.xy - self._centre) * self._zoom + CANVAS_PX / 2)
            self._latest = View(item.time_s, self._canvas, tuple(self._trails.add(placed)), None)
        else:
            trail = () if positions is None else tuple(self._trails.add(positions))
            self._latest = View(item.time_s, item.pixels, trail, None if look is None else self._looks[look])
        return self._latest

    def latest_jpeg(self) -> bytes | None:
        view = self._latest
        return view.jpeg() if view else None


def _jpeg(pixels: np.ndarray) -> bytes:
    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()
