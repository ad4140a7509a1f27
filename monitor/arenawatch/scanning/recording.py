"""A whole recording through the pipeline, at full speed."""

import uuid
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

from arenawatch.behaviour.detector import Outcome
from arenawatch.behaviour.paper import PaperModel
from arenawatch.core.errors import EndedEarlyError, InputError
from arenawatch.events import Event
from arenawatch.model.matching import matched
from arenawatch.model.schema import Model
from arenawatch.observations import Activity, Frame, Tracks
from arenawatch.pipeline import Pipeline, front_end_for, in_reference_pixels
from arenawatch.sources.footage import Footage
from arenawatch.vision.scene.model import Box, SceneModel

if TYPE_CHECKING:
    from arenawatch.vision.front_end import Observation

# Scoring many ticks in one call costs little more than scoring one.
TABLE_FRAMES, VIDEO_FRAMES = 20_000, 300


class Stamper:
    """Stamps the events of a run that has no journal."""

    def __init__(self) -> None:
        self._run, self._seq = uuid.uuid4().hex, 0

    def __call__(self, event: Event) -> Event:
        self._seq += 1
        return event.stamped(self._run, self._seq)


def with_tracker(
    model: Model | PaperModel, footage: Footage, tracker: Literal["fast", "csrt"], boxes: Sequence[Box] = ()
) -> Model | PaperModel:
    """Return the model with another tracker. `boxes` are in pixels of the first frame of `footage`."""
    scenes = [replace(scene, tracker=tracker) for scene in model.scenes]
    if boxes:
        from arenawatch.vision.scene.pictures import thumbnail

        with closing(footage.frames()) as frames:
            pixels = next(frames).pixels
        for i, scene in enumerate(scenes):
            k = scene.width / pixels.shape[1]
            scaled = tuple((k * x, k * y, k * width, k * height) for x, y, width, height in boxes)
            scenes[i] = replace(scene, boxes=scaled, boxes_view=thumbnail(pixels))
    return replace(model, scenes=tuple(scenes))


def check_recording(source: Tracks | Activity | Footage) -> None:
    if not isinstance(source, Tracks | Activity) and source.live:
        raise InputError(
            f"{source.name} is a camera, which never ends; watch it with `arenawatch monitor`, or save some "
            "of it with `arenawatch record`."
        )


def observations_of(
    footage: Footage, scenes: Sequence[SceneModel], whole: bool
) -> Generator[tuple[Frame, "Observation"], None, None]:
    """Track a recording, as `FrontEnd.see_all` does. The positions are in pixels of the reference."""
    front_end = front_end_for(scenes)
    with closing(footage.frames()) as frames:
        for frame, observation in front_end.see_all(frames, whole):
            yield frame, in_reference_pixels(observation, scenes)


def scan_source(
    model: Model | PaperModel,
    source: Tracks | Activity | Footage,
    *,
    camera: str = "camera",
    false_alarms_per_day: float | None = None,
    on_frame: Callable[[Frame, "Observation"], None] | None = None,
    whole_frames: bool = False,
) -> Generator[Outcome, None, None]:
    """Yield scores and events as they come. Open incidents are closed at the end, even an early one."""
    check_recording(source)
    binned = isinstance(source, Activity)
    pipeline = Pipeline(model, camera=camera, false_alarms_per_day=false_alarms_per_day, binned=binned)
    if isinstance(source, Tracks | Activity):
        source = matched(model, source)  # type: ignore[type-var]  # mypy will not try both in turn
        for start in range(0, len(source), TABLE_FRAMES):
            yield pipeline.push_tracks(source.cut(start, start + TABLE_FRAMES))
        yield Outcome(events=pipeline.finish(), notes=pipeline.notes)
        return
    observations, damage = [], None
    try:
        with closing(observations_of(source, model.scenes, whole_frames)) as seen:
            for frame, observation in seen:
                observations.append(observation)
                if on_frame:
                    on_frame(frame, observation)
                if len(observations) == VIDEO_FRAMES:
                    yield pipeline.push_observations(observations)
                    observations = []
    except EndedEarlyError as error:
        damage = error
    if observations:
        yield pipeline.push_observations(observations)
    yield Outcome(events=pipeline.finish(), notes=pipeline.notes)
    if damage:
        raise damage
