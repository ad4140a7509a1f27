"""The latest view of a source, for the page and for evidence."""

from arenawatch.events import Event, arenas_named
from arenawatch.model.schema import Model
from arenawatch.observations import Frame, Positions, Tracks
from arenawatch.service.workers.feeds import Source
from arenawatch.vision.drawing import Trails
from arenawatch.vision.views import Canvas, View

# Smooth enough to judge motion by, at a third of the cost of every frame.
VIEWS_PER_S = 10
VIEW_GAP_S = 0.95 / VIEWS_PER_S  # a little short, so that jitter does not put a view off by a frame


class Painter:
    def __init__(self, model: Model, source: Source) -> None:
        self._scenes = model.scenes
        self._trails = Trails()
        self._latest: View | None = None
        self._zoom = 1.0  # from the pixels of the reference, which events use, to those of the source
        self._canvas = Canvas(source) if isinstance(source, Tracks) else None

    def restart(self) -> None:
        """Draw no trail across a cut."""
        self._trails = Trails()

    def wants(self, time_s: float) -> bool:
        return self._latest is None or time_s - self._latest.time_s > VIEW_GAP_S

    def show(self, item: Frame | Positions, positions: Positions | None, scene: int | None) -> View:
        if isinstance(item, Positions):
            assert self._canvas
            self._latest = self._canvas.view(self._trails.add(self._canvas.placed(item)))
        else:
            self._zoom = item.shape[1] / self._scenes[0].width
            trail = () if positions is None else tuple(self._trails.add(positions))
            self._latest = View(
                item.time_s, item.pixels, trail, None if scene is None else self._scenes[scene]
            )
        return self._latest

    def marked(self, view: View, event: Event) -> View:
        """Point out the arenas and animals that an event names."""
        arenas, places = arenas_named(event), event.details.get("positions", [])
        if self._canvas and len(arenas) > 1:
            places = []  # each arena may have its own coordinates, and an event does not say whose
        return view.marked(arenas, [[(v + 0.5) * self._zoom - 0.5 for v in xy] for xy in places])

    def latest_jpeg(self, arena: str | None) -> bytes | None:
        view = self._latest
        return view.marked([] if arena is None else [arena], []).jpeg() if view else None
