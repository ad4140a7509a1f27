"""Small pictures of what the tracker saw, with the tracks drawn on them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, cast

import cv2
import numpy as np

from arenawatch.arrays import Picture
from arenawatch.observations import Frame, Positions, Tracks
from arenawatch.tracking.drawing import TRAIL_S, Trails, draw
from arenawatch.tracking.look import Look

if TYPE_CHECKING:
    from arenawatch.tracking.vision import Sight

SIDE_PX, JPEG_QUALITY = 720, 72
KEPT = 6  # a sampler holds from this many snapshots to twice as many, however long the video
# Tracks have no picture, so they are drawn on a plain one.
CANVAS_PX, CANVAS_FILL, CANVAS_GREY = np.array([600, 400]), 0.9, 36
SAMPLE_ROWS = 100_000  # positions that are enough to find the arena's extent


@dataclass(frozen=True)
class Snapshot:
    name: str
    time_s: float
    objects: int
    jpeg: bytes


@dataclass(frozen=True)
class Moment:
    """A reduced frame that is not drawn yet. Its trail is in pixels of the reference, `width` wide."""

    pixels: Picture
    trail: tuple[Positions, ...]
    width: int
    look: Look | None

    @classmethod
    def of(cls, frame: Frame, trail: Sequence[Positions], looks: Sequence[Look], look: int) -> "Moment":
        scale = min(1.0, SIDE_PX / max(frame.shape))
        size = [max(1, round(side * scale)) for side in frame.shape[::-1]]
        step = max(1, int(0.5 / scale))  # skipping pixels first is several times faster for large frames
        pixels = cv2.resize(frame.pixels[::step, ::step], size, interpolation=cv2.INTER_AREA)
        return cls(cast(Picture, pixels), tuple(trail), looks[0].width, looks[look])

    @property
    def time_s(self) -> float:
        return self.trail[-1].time_s

    @property
    def objects(self) -> int:
        return len(self.trail[-1].ids)

    def snapshot(self, name: str) -> Snapshot:
        scale = self.pixels.shape[1] / self.width
        trail = [replace(seen, xy=(seen.xy + 0.5) * scale - 0.5) for seen in self.trail]
        picture = cv2.cvtColor(draw(self.pixels, trail, self.look), cv2.COLOR_RGB2BGR)
        jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()
        return Snapshot(name, self.time_s, self.objects, jpeg)


class Sampler:
    """Keeps evenly spaced snapshots of a video, and its fullest frame, where ghosts show."""

    def __init__(self, name: str, looks: Sequence[Look]) -> None:
        self._name, self._looks, self._trails = name, looks, Trails()
        self._even: list[Snapshot] = []
        self._fullest: Moment | None = None
        self._due_s = self._gap_s = TRAIL_S

    def see(self, frame: Frame, sight: "Sight") -> None:
        trail = self._trails.add(sight.positions)
        most = self._fullest.objects if self._fullest else 0
        if len(sight.positions.ids) > most and frame.time_s >= TRAIL_S:
            self._fullest = Moment.of(frame, trail, self._looks, sight.look)
        if frame.time_s >= self._due_s:
            self._even.append(Moment.of(frame, trail, self._looks, sight.look).snapshot(self._name))
            self._due_s = frame.time_s + self._gap_s
            if len(self._even) == 2 * KEPT:
                self._even, self._gap_s = self._even[::2], 2 * self._gap_s

    @property
    def snapshots(self) -> list[Snapshot]:
        most = max((snapshot.objects for snapshot in self._even), default=0)
        fullest = self._fullest
        extra = [fullest.snapshot(self._name)] if fullest and fullest.objects > most else []
        return sorted([*self._even, *extra], key=lambda snapshot: snapshot.time_s)


class Canvas:
    """Draws moments of a table of tracks, all to one scale."""

    def __init__(self, tracks: Tracks) -> None:
        self._tracks = tracks
        points = tracks.xy[:: len(tracks.xy) // SAMPLE_ROWS | 1] if len(tracks.xy) else np.zeros((1, 2))
        low, high = np.quantile(points, [0.001, 0.999], axis=0)
        self._centre = (low + high) / 2
        self._zoom = CANVAS_FILL / (float(((high - low) / CANVAS_PX).max()) or 1.0)

    def moment(self, time_s: float) -> Moment:
        start, stop = np.searchsorted(self._tracks.times_s, [time_s - TRAIL_S, time_s + 1e-3]).tolist()
        stop = max(stop, 1)
        trail = tuple(
            replace(seen, xy=np.clip((seen.xy - self._centre) * self._zoom + CANVAS_PX / 2, -1e4, 1e4))
            for seen in self._tracks.cut(min(start, stop - 1), stop)
        )
        return Moment(np.full(CANVAS_PX[::-1], CANVAS_GREY, np.uint8), trail, int(CANVAS_PX[0]), None)
