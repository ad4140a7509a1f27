"""Views of what a camera saw, for the page, clips and reports. They cost nothing until they are drawn."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

import cv2
import numpy as np

from arenawatch.core.arrays import Picture
from arenawatch.observations import Positions, Tracks
from arenawatch.vision.drawing import TRAIL_S, draw
from arenawatch.vision.scene.model import SceneModel

MAX_SIDE_PX = 1024
JPEG_QUALITY = 75
CANVAS_PX, CANVAS_FILL, CANVAS_GREY = np.array([720, 480]), 0.9, 36
SAMPLE_ROWS = 100_000  # positions that are enough to find the arena's extent


@dataclass(frozen=True, slots=True)
class View:
    time_s: float
    picture: Picture | bytes  # grey pixels, or the same as JPEG
    trail: tuple[Positions, ...]
    scene: SceneModel | None
    scale: float = 1.0  # from the positions to the picture
    arenas: tuple[str, ...] = ()  # those to point out
    points: tuple[tuple[float, ...], ...] = ()  # and the places, in the source's coordinates

    @property
    def objects(self) -> int:
        return len(self.trail[-1].ids) if self.trail else 0

    def marked(self, arenas: Sequence[str], points: Sequence[Sequence[float]]) -> "View":
        """Return a view that highlights these arenas, rings these places, and has a close-up of them."""
        return replace(self, arenas=tuple(arenas), points=tuple(map(tuple, points)))

    def shrunk(self, max_side_px: int = MAX_SIDE_PX) -> "View":
        if isinstance(self.picture, bytes) or max(self.picture.shape) <= max_side_px:
            return self
        scale = 1 / math.ceil(max(self.picture.shape) / max_side_px)  # whole factors are several times faster
        small = cv2.resize(self.picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        return replace(self, picture=cast(Picture, small), scale=self.scale * scale)

    def packed(self) -> "View":
        small = self.shrunk()
        return replace(small, picture=_jpeg(small._pixels()))

    def drawn(self, caption: str = "") -> Picture:
        small = self.shrunk()
        trail = [replace(seen, xy=(seen.xy + 0.5) * small.scale - 0.5) for seen in self.trail]
        return draw(small._pixels(), trail, self.scene, caption=caption)

    def jpeg(self, caption: str = "") -> bytes:
        return _jpeg(cv2.cvtColor(self.drawn(caption), cv2.COLOR_RGB2BGR))

    def _pixels(self) -> Picture:
        if isinstance(self.picture, bytes):
            return cast(Picture, cv2.imdecode(np.frombuffer(self.picture, np.uint8), cv2.IMREAD_GRAYSCALE))
        return self.picture


class Canvas:
    """Tracks have no picture, so they are drawn on a plain one, all to one scale."""

    def __init__(self, tracks: Tracks) -> None:
        self._tracks, self._pixels = tracks, np.full(CANVAS_PX[::-1], CANVAS_GREY, np.uint8)
        points = tracks.xy[:: len(tracks.xy) // SAMPLE_ROWS | 1] if len(tracks.xy) else np.zeros((1, 2))
        low, high = np.quantile(points, [0.001, 0.999], axis=0)
        self._centre = (low + high) / 2
        self._zoom = CANVAS_FILL / (float(((high - low) / CANVAS_PX).max()) or 1.0)

    def placed(self, seen: Positions) -> Positions:
        return replace(seen, xy=np.clip((seen.xy - self._centre) * self._zoom + CANVAS_PX / 2, -1e4, 1e4))

    def view(self, placed: Sequence[Positions]) -> View:
        return View(placed[-1].time_s, self._pixels, tuple(placed), None)

    def at(self, time_s: float) -> View:
        start, stop = np.searchsorted(self._tracks.times_s, [time_s - TRAIL_S, time_s + 1e-3]).tolist()
        stop = max(stop, 1)
        return self.view([self.placed(seen) for seen in self._tracks.cut(min(start, stop - 1), stop)])


def _jpeg(pixels: np.ndarray) -> bytes:
    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()
