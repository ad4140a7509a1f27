"""Small pictures of what the tracker saw, with the tracks drawn on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from arenawatch.observations import Frame, Positions
from arenawatch.vision.drawing import TRAIL_S, Trails
from arenawatch.vision.scene.model import SceneModel
from arenawatch.vision.views import View

if TYPE_CHECKING:
    from arenawatch.vision.front_end import Observation

SIDE_PX = 800
KEPT = 6  # a sampler holds from this many snapshots to twice as many, however long the video


@dataclass(frozen=True)
class Snapshot:
    name: str
    time_s: float
    objects: int
    jpeg: bytes

    @classmethod
    def of(cls, name: str, view: View) -> "Snapshot":
        return cls(name, view.time_s, view.objects, view.jpeg())


def view_of(frame: Frame, trail: Sequence[Positions], scenes: Sequence[SceneModel], scene: int) -> View:
    """Return a small view. The trail is in pixels of the reference."""
    scale = frame.shape[1] / scenes[0].width
    return View(frame.time_s, frame.pixels, tuple(trail), scenes[scene], scale).shrunk(SIDE_PX)


class Sampler:
    """Keeps evenly spaced snapshots of a video, and its fullest frame, where ghosts show."""

    def __init__(self, name: str, scenes: Sequence[SceneModel]) -> None:
        self._name, self._scenes, self._trails = name, scenes, Trails()
        self._even: list[Snapshot] = []
        self._fullest: View | None = None
        self._due_s = self._gap_s = TRAIL_S

    def see(self, frame: Frame, observation: "Observation") -> None:
        trail = self._trails.add(observation.positions)
        most = self._fullest.objects if self._fullest else 0
        if len(observation.positions.ids) > most and frame.time_s >= TRAIL_S:
            self._fullest = view_of(frame, trail, self._scenes, observation.scene)
        if frame.time_s >= self._due_s:
            self._even.append(Snapshot.of(self._name, view_of(frame, trail, self._scenes, observation.scene)))
            self._due_s = frame.time_s + self._gap_s
            if len(self._even) == 2 * KEPT:
                self._even, self._gap_s = self._even[::2], 2 * self._gap_s

    @property
    def snapshots(self) -> list[Snapshot]:
        most = max((snapshot.objects for snapshot in self._even), default=0)
        fullest = self._fullest
        extra = [Snapshot.of(self._name, fullest)] if fullest and fullest.objects > most else []
        return sorted([*self._even, *extra], key=lambda snapshot: snapshot.time_s)
