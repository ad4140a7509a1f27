"""A whole recording through the pipeline, at full speed."""

import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from arenawatch import archive
from arenawatch.detection.incidents import NAMES, BehaviourIncidents
from arenawatch.detection.model import METHOD, Model
from arenawatch.detection.paper import PaperModel, PaperScorer
from arenawatch.detection.reasons import Explanation
from arenawatch.errors import EndedEarlyError, InputError
from arenawatch.events import Event
from arenawatch.observations import Frame, Tracks
from arenawatch.outputs import replacing
from arenawatch.pipeline import Outcome, Pipeline, in_reference_pixels, no_video
from arenawatch.sources.footage import Footage

if TYPE_CHECKING:
    from arenawatch.tracking.vision import Sight, Vision

# Scoring many ticks in one call costs little more than scoring one.
TABLE_FRAMES, VIDEO_FRAMES = 20_000, 300


class PaperPipeline:
    """The published method behind the pipeline's interface, for comparison."""

    def __init__(self, model: PaperModel, camera: str) -> None:
        self._model, self._scorer, self._incidents = model, PaperScorer(model), BehaviourIncidents(camera)
        self._vision: Vision | None = None
        self._time_s = 0.0

    def see(self, frame: Frame) -> "Sight":
        if not self._model.looks:
            raise no_video()
        if self._vision is None:
            from arenawatch.tracking.vision import Vision

            self._vision = Vision(self._model.looks)
        return in_reference_pixels(self._vision.see(frame), frame.pixels.shape[1], self._model.looks[0].width)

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


def with_tracker(model: Model | PaperModel, **settings: object) -> Model | PaperModel:
    """Return the model with some of its tracker's settings changed."""
    return replace(model, looks=tuple(replace(look, **settings) for look in model.looks))  # type: ignore[arg-type]


def scan_source(
    model: Model | PaperModel,
    source: Tracks | Footage,
    *,
    camera: str = "camera",
    false_alarms_per_day: float | None = None,
) -> Iterator[Outcome]:
    """Yield scores and events as they come. Open incidents are closed at the end, even an early one."""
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
    if source.live:
        raise InputError(f"{source.name} is a camera, which never ends; watch it with `arenawatch monitor`.")
    sights, damage = [], None
    try:
        with closing(source.frames()) as frames:
            for frame in frames:
                sights.append(pipeline.see(frame))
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


@contextmanager
def scores_table(path: Path) -> Iterator[TextIO]:
    """Open the scores CSV, which takes the place of `path` at the end, even an early one."""
    damage = None
    with replacing(path) as scratch, scratch.open("w", encoding="ascii", newline="") as table:
        table.write("time_s,score\n")
        try:
            yield table
        except EndedEarlyError as error:
            damage = error
    if damage:
        raise damage


def score_rows(outcome: Outcome) -> str:
    pairs = zip(outcome.times_s, outcome.scores, strict=True)
    return "".join(f"{time_s:.3f},{score:.4f}\n" for time_s, score in pairs).replace("nan", "")
