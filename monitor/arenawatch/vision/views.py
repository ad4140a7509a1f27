"""Views of what a camera saw, for the page, clips and reports. They cost nothing until they are drawn."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

import cv2
import numpy as np

from arenawatch.core.arrays import Floats, Picture
from arenawatch.observations import Positions, Tracks
from arenawatch.vision.canvas import CANVAS_PX, Placement, placement_of
from arenawatch.vision.drawing import TRAIL_S, draw, draw_layout, ring_px
from arenawatch.vision.marks import mark
from arenawatch.vision.scene.layout import Layout
from arenawatch.vision.scene.model import SceneModel

MAX_SIDE_PX = 1024
JPEG_QUALITY = 75
CANVAS_GREY = 36
MARK_RINGS, LEAST_MARK_PX = (
    2.2,
    14,
)  # a marked place is ringed more widely than a body, to be seen at a glance


@dataclass(frozen=True, slots=True)
class View:
    time_s: float
    picture: Picture | bytes  # grey pixels, or the same as JPEG
    trail: tuple[Positions, ...]
    scene: SceneModel | None
    scale: float = 1.0  # from the positions to the picture
    arenas: tuple[str, ...] = ()  # those to point out
    points: tuple[tuple[float, ...], ...] = ()  # and the places, in the source's coordinates
    placement: Placement | None = None  # of tracks that have no picture

    @property
    def objects(self) -> int:
        return len(self.trail[-1].ids) if self.trail else 0

    def marked(self, arenas: Sequence[str], points: Sequence[Sequence[float]]) -> "View":
        """Return a view that highlights these arenas, rings these places, and has a close-up of them.

        Where arenas have their own coordinates, each point lies in the arena given at its place, or the last.
        """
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
        id_names = self.placement.ids if self.placement else ()
        picture = draw(small._pixels(), trail, self.scene, id_names=id_names, caption=caption)
        if self.placement:
            draw_layout(picture, self.placement.layout, 1)
        if self.arenas or self.points:
            self._mark(picture, small.scale)
        return picture

    def jpeg(self, caption: str = "") -> bytes:
        return _jpeg(cv2.cvtColor(self.drawn(caption), cv2.COLOR_RGB2BGR))

    def _mark(self, picture: Picture, scale: float) -> None:
        layout = self.placement.layout if self.placement else self.scene.layout if self.scene else Layout()
        chosen = [layout.names.index(name) for name in self.arenas if name in layout.names]
        fit = picture.shape[1] / self.scene.width if self.scene else 1
        outlines = {layout.names[index]: np.array(layout.outlines[index]) * fit for index in chosen}
        points = np.array(self.points, np.float64).reshape(-1, 2)
        if self.placement:
            points = self.placement.place(points, np.take(chosen or [0], np.arange(len(points)), mode="clip"))
        points = points[np.isfinite(points).all(axis=1)] * scale
        # A close-up is cut from the sharpest picture there is. A canvas has only what was drawn on it.
        whole = picture.copy() if self.placement else cv2.cvtColor(self._pixels(), cv2.COLOR_GRAY2RGB)

        def enlarge(origin: Floats, zoom: float, size: tuple[int, int]) -> Picture:
            move = np.column_stack([np.eye(2) * picture.shape[1] / whole.shape[1], -origin]) * zoom
            return cast(Picture, cv2.warpAffine(whole, move, size, flags=cv2.INTER_CUBIC))

        if outlines or len(points):
            mark(
                picture,
                outlines,
                points,
                max(LEAST_MARK_PX, MARK_RINGS * ring_px(self.scene, picture.shape)),
                enlarge,
            )

    def _pixels(self) -> Picture:
        if isinstance(self.picture, bytes):
            return cast(Picture, cv2.imdecode(np.frombuffer(self.picture, np.uint8), cv2.IMREAD_GRAYSCALE))
        return self.picture


class Canvas:
    """Tracks have no picture, so they are drawn on a plain one, all to one scale."""

    def __init__(self, tracks: Tracks) -> None:
        self._tracks, self._pixels = tracks, np.full(CANVAS_PX[::-1], CANVAS_GREY, np.uint8)
        self._placement = placement_of(tracks)

    def placed(self, seen: Positions) -> Positions:
        return replace(seen, xy=self._placement.place(seen.xy, seen.arenas))

    def view(self, placed: Sequence[Positions]) -> View:
        return View(placed[-1].time_s, self._pixels, tuple(placed), None, placement=self._placement)

    def at(self, time_s: float) -> View:
        start, stop = np.searchsorted(self._tracks.times_s, [time_s - TRAIL_S, time_s + 1e-3]).tolist()
        stop = max(stop, 1)
        return self.view([self.placed(seen) for seen in self._tracks.cut(min(start, stop - 1), stop)])


def _jpeg(pixels: np.ndarray) -> bytes:
    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()
