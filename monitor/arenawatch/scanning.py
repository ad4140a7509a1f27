"""A whole recording through the pipeline, at full speed."""

import math
import uuid
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from arenawatch import archive
from arenawatch.detection.figures import NAMES
from arenawatch.detection.incidents import BehaviourIncidents
from arenawatch.detection.model import METHOD, Model
from arenawatch.detection.paper import PaperModel, PaperScorer
from arenawatch.detection.reasons import Explanation
from arenawatch.errors import EndedEarlyError, InputError
from arenawatch.events import Event
from arenawatch.observations import Frame, Tracks
from arenawatch.pipeline import Outcome, Pipeline, in_reference_pixels, vision_for
from arenawatch.sources.footage import Footage
from arenawatch.tracking.look import Box, Look

if TYPE_CHECKING:
    from arenawatch.tracking.vision import Sight

# Scoring many ticks in one call costs little more than scoring one.
TABLE_FRAMES, VIDEO_FRAMES = 20_000, 300


class Stamper:
    """Stamps the events of a run that has no journal."""

    def __init__(self) -> None:
        self._run, self._seq = uuid.uuid4().hex, 0

    def __call__(self, event: Event) -> Event:
        self._seq += 1
        return event.stamped(self._run, self._seq)


class PaperPipeline:
    """The published method behind the pipeline's interface, for comparison."""

    def __init__(self, model: PaperModel, camera: str) -> None:
        self._model, self._scorer, self._incidents = model, PaperScorer(model), BehaviourIncidents(camera)
        self._time_s = 0.0

    def push_sights(self, sights: list["Sight"]) -> Outcome:
        return self.push_tracks(Tracks.from_positions(sight.positions for sight in sights))

    def push_tracks(self, tracks: Tracks) -> Outcome:
        outcome = Outcome(tracks.times_s.tolist(), self._scorer.score(tracks).tolist())
        for self._time_s, score in zip(outcome.times_s, outcome.scores, strict=True):
            if not math.isnan(score):
                scores = [score * (name == "place") for name in NAMES]
                outcome.events += self._incidents.step(self._time_s, scores, True, self._explain)
        return outcome

    def finish(self) -> list[Event]:
        return self._incidents.finish(self._time_s)

    def _explain(self, _lead: int) -> Explanation:
        return Explanation("The latent has left the solution of the equation.", self._time_s, {})


def load_any_model(path: Path) -> Model | PaperModel:
    types: dict[str, type[Model | PaperModel]] = {METHOD: Model, "paper": PaperModel}
    return archive.load(path, types)


def with_tracker(
    model: Model | PaperModel, footage: Footage, tracker: Literal["fast", "csrt"], boxes: Sequence[Box] = ()
) -> Model | PaperModel:
    """Return the model with another tracker. `boxes` are in pixels of the first frame of `footage`."""
    looks = [replace(look, tracker=tracker) for look in model.looks]
    if boxes:
        from arenawatch.tracking.pictures import thumbnail

        with closing(footage.frames()) as frames:
            pixels = next(frames).pixels
        for i, look in enumerate(looks):
            k = look.width / pixels.shape[1]
            scaled = tuple((k * x, k * y, k * width, k * height) for x, y, width, height in boxes)
            looks[i] = replace(look, boxes=scaled, boxes_view=thumbnail(pixels))
    return replace(model, looks=tuple(looks))


def check_recording(source: Tracks | Footage) -> None:
    if not isinstance(source, Tracks) and source.live:
        raise InputError(
            f"{source.name} is a camera, which never ends; watch it with `arenawatch monitor`, or save some "
            "of it with `arenawatch record`."
        )


def sights_of(
    footage: Footage, looks: Sequence[Look], whole: bool
) -> Generator[tuple[Frame, "Sight"], None, None]:
    """Track a recording, as `Vision.see_all` does. The positions are in pixels of the reference."""
    vision = vision_for(looks)
    with closing(footage.frames()) as frames:
        for frame, sight in vision.see_all(frames, whole):
            yield frame, in_reference_pixels(sight, looks)


def scan_source(
    model: Model | PaperModel,
    source: Tracks | Footage,
    *,
    camera: str = "camera",
    false_alarms_per_day: float | None = None,
    on_frame: Callable[[Frame, "Sight"], None] | None = None,
    whole_frames: bool = False,
) -> Generator[Outcome, None, None]:
    """Yield scores and events as they come. Open incidents are closed at the end, even an early one."""
    check_recording(source)
    pipeline: Pipeline | PaperPipeline
    if isinstance(model, PaperModel):
        pipeline = PaperPipeline(model, camera)
    else:
        pipeline = Pipeline(model, camera=camera, false_alarms_per_day=false_alarms_per_day)
    if isinstance(source, Tracks):
        if isinstance(pipeline, Pipeline):
            pipeline.check_tracks(source)
        for start in range(0, len(source), TABLE_FRAMES):
            yield pipeline.push_tracks(source.cut(start, start + TABLE_FRAMES))
        yield Outcome(events=pipeline.finish())
        return
    sights, damage = [], None
    try:
        with closing(sights_of(source, model.looks, whole_frames)) as seen:
            for frame, sight in seen:
                sights.append(sight)
                if on_frame:
                    on_frame(frame, sight)
                if len(sights) == VIDEO_FRAMES:
                    yield pipeline.push_sights(sights)
                    sights = []
    except EndedEarlyError as error:
        damage = error
    if sights:
        yield pipeline.push_sights(sights)
    yield Outcome(events=pipeline.finish())
    if damage:
        raise damage
