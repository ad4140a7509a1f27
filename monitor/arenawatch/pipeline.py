"""One camera, behind `scan`, `monitor` and the API: a front end, and its arenas scored together."""

import math
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np

from arenawatch.behaviour.detector import Detector, Outcome
from arenawatch.behaviour.fast.features import Units
from arenawatch.behaviour.fast.reasons import with_repeats
from arenawatch.behaviour.fast.scorer import FastScorer, FastVerdicts
from arenawatch.behaviour.incidents.incident import Rules
from arenawatch.behaviour.paper import PaperModel
from arenawatch.behaviour.scorer import Explanation, Verdicts
from arenawatch.behaviour.slow.judge import Course
from arenawatch.behaviour.slow.scorer import SlowScorer
from arenawatch.behaviour.status import State, Status
from arenawatch.behaviour.status_parts import with_figures, with_scales_and_arenas
from arenawatch.core.errors import InputError
from arenawatch.events import Event
from arenawatch.model.judges import judges_for
from arenawatch.model.schema import Model
from arenawatch.observations import Activity, Frame, Positions, Tracks
from arenawatch.vision.scene.model import SceneModel

if TYPE_CHECKING:
    from arenawatch.vision.front_end import FrontEnd, Observation

REPEATS_S = 0.25  # longer than a change of frame rate repeats a picture


class Pipeline:
    """Uses past frames and the source's clock only, so one frame at a time gives the same as thousands.

    Set `binned` for an activity table. `memory` is what an earlier pipeline of this model remembered.
    """

    def __init__(
        self,
        model: Model | PaperModel,
        *,
        camera: str = "camera",
        false_alarms_per_day: float | None = None,
        open_incidents: Sequence[Event] = (),
        memory: bytes = b"",
        binned: bool = False,
    ) -> None:
        self._model = model
        self._front_end: FrontEnd | None = None
        judges, blind_time = judges_for(model, false_alarms_per_day, binned)
        self._rules, self._arenas = (
            (model.rules, model.arenas.names) if isinstance(model, Model) else (Rules(), ())
        )
        self._detector = Detector(judges, self._rules, blind_time, camera, self._arenas, open_incidents)
        self._scorers = [judge.scorer for judge in judges]
        self._detector.recall(memory)
        self._time_s = self._scored_s = -math.inf
        self._first_s = self._restarted_s = math.inf
        self._changes_s: list[float] = []  # when the picture last changed, and when it did in these frames
        self._fault_since_s: float | None = None
        self._positions: Positions | Tracks | Activity | None = None
        self._scene, self._recalled = 0, bool(memory)

    def mute(self, camera: bool, arenas: Collection[str] = ()) -> None:
        """Open no incident for the whole `camera`, or for these `arenas`, until told otherwise."""
        self._detector.muted = {None, *self._arenas} if camera else set(arenas)

    def push_frame(self, frame: Frame) -> list[Event]:
        return self.push_observations([self.see(frame)]).events

    def push_tracks(self, tracks: Tracks | Activity) -> Outcome:
        """Take many frames, or rows of activity. Unless a `scene` is known, every regime applies."""
        self._positions = tracks if len(tracks) else self._positions
        return self._judge(tracks)

    def see(self, frame: Frame) -> "Observation":
        """Track one frame. Its positions come back in the model's pixels, ready for `push_observations`."""
        self._front_end = self._front_end or front_end_for(self._model.scenes)
        seen = self._front_end.see(frame)
        self._positions, self._scene = seen.positions, seen.scene
        return in_reference_pixels(seen, self._model.scenes)

    def push_observations(self, observations: Iterable["Observation"]) -> Outcome:
        outcome = Outcome()
        for (faulty, scene), group in stretches(observations):
            run = list(group)
            if faulty:
                for seen in run:
                    self._withhold(seen, outcome)
            else:
                changes_s = (seen.positions.time_s for seen in run if not seen.repeated)
                self._changes_s = [*(self._changes_s[-1:] or [-math.inf]), *changes_s]
                outcome.extend(self._judge(Tracks.from_positions((seen.positions for seen in run), scene)))
        return outcome

    def lose_sight(self, time_s: float, reason: str) -> list[Event]:
        """Report that no frames are coming."""
        self.restart()
        self._fault_since_s = time_s if self._fault_since_s is None else self._fault_since_s
        self._time_s, self._positions = max(self._time_s, time_s), None
        return self._detector.lose_sight(time_s, "no_frames", reason, time_s)

    def restart(self) -> None:
        """Forget where the objects were, at a cut in the footage."""
        if self._front_end:
            self._front_end.restart()
        for scorer in self._scorers:
            if isinstance(scorer, FastScorer):
                scorer.interrupt()
        self._detector.withhold()
        self._restarted_s = math.inf

    def remember(self) -> bytes:
        """Return what must survive a restart, to be given back as `memory`."""
        return self._detector.remember()

    @property
    def notes(self) -> list[str]:
        """What users should be told about how this source was judged."""
        return [note for scorer in self._scorers if isinstance(scorer, SlowScorer) for note in scorer.notes]

    def finish(self, time_s: float | None = None) -> list[Event]:
        """Resolve what is still open, because the source has ended."""
        return self._detector.finish(self._time_s if time_s is None else time_s)

    @property
    def verdict(self) -> tuple[State, float | None]:
        """The state and the score of `status`, at a small part of its cost."""
        detector, latest = self._detector, self._first_verdicts
        if not math.isnan(detector.score):
            return "alert" if detector.in_alert else "normal", detector.score
        idle = isinstance(latest, FastVerdicts) and not latest.measuring
        lost = idle and self._time_s - self._restarted_s > self._rules.fault_s
        lost = lost or self._fault_since_s is not None or detector.blind_time.too_long
        return "cannot_see" if lost else "warming_up", None

    @property
    def sighting(self) -> tuple[Positions | None, int]:
        """The latest positions and their scene, which is all that a picture needs of `status`."""
        positions = self._positions
        if isinstance(positions, Tracks):
            [positions] = positions.cut(len(positions) - 1, len(positions))
        return None if isinstance(positions, Activity) else positions, self._scene

    @property
    def course(self) -> Course | None:
        """The slow scorer's latest steps. It is the same object until there are more."""
        return next((scorer.course for scorer in self._scorers if isinstance(scorer, SlowScorer)), None)

    @property
    def status(self) -> Status:
        model, verdicts, (positions, scene) = self._model, self._first_verdicts, self.sighting
        objects = len(positions.ids) if positions else 0
        status = Status(max(self._time_s, 0), *self.verdict, objects, scene=scene, positions=positions)
        if isinstance(model, PaperModel):
            return status
        units = Units(model.unit, model.per_unit)
        if isinstance(self._positions, Activity):
            listed = np.isfinite(self._positions.amounts[-1])
            status = replace(status, objects=int(listed.sum()), coverage=float(listed.mean()))
        elif isinstance(verdicts, FastVerdicts) and status.score is not None:
            status = with_figures(status, verdicts, model.tick_s, units)
        return with_scales_and_arenas(status, self._detector, self.course, self._arenas, units)

    @property
    def _first_verdicts(self) -> Verdicts | None:
        latest = self._detector.latest[0]
        return latest[0] if latest else None

    def _withhold(self, seen: "Observation", outcome: Outcome) -> None:
        assert seen.fault
        self._time_s = time_s = seen.positions.time_s
        self._detector.withhold()
        self._detector.camera.interrupt()
        self._restarted_s = math.inf
        since_s = self._fault_since_s = time_s if self._fault_since_s is None else self._fault_since_s
        if time_s - self._scored_s >= 0.99 * self._model.tick_s:
            self._scored_s = time_s
            outcome.extend(Outcome([time_s], [math.nan]))
        if time_s - since_s >= self._rules.fault_s:
            outcome.events += self._detector.lose_sight(time_s, seen.fault.code, seen.fault.reason, since_s)

    def _judge(self, tracks: Tracks | Activity) -> Outcome:
        if not len(tracks):
            return Outcome()
        start_s = float(tracks.times_s[0])
        self._first_s, self._restarted_s = min(self._first_s, start_s), min(self._restarted_s, start_s)
        self._time_s, self._fault_since_s = float(tracks.times_s[-1]), None
        self._time_s += float(tracks.widths_s[-1]) if isinstance(tracks, Activity) else 0
        outcome = self._detector.push(tracks, self._amend)
        self._scored_s = outcome.times_s[-1] if outcome.times_s else self._scored_s
        return outcome

    def _amend(self, time_s: float, why: Explanation) -> Explanation:
        changes_s = self._changes_s
        if changes_s and time_s - changes_s[bisect_right(changes_s, time_s) - 1] >= REPEATS_S:
            why = with_repeats(why, True)
        return why if why.onset_s >= self._first_s or self._recalled else replace(why, onset_s=self._first_s)


def stretches(
    observations: Iterable["Observation"],
) -> Iterator[tuple[tuple[bool, int], Iterator["Observation"]]]:
    """Group observations by whether they have a fault and by their scene. Misleading ones are left out."""
    fresh = (seen for seen in observations if not seen.misleading)
    return groupby(fresh, lambda seen: (seen.fault is not None, seen.scene))


def no_video() -> InputError:
    return InputError(
        "This model was trained on tracks and cannot watch video; give it tracks, or train on video."
    )


def front_end_for(scenes: Sequence[SceneModel]) -> "FrontEnd":
    if not scenes:
        raise no_video()
    from arenawatch.vision.front_end import FrontEnd  # OpenCV is not loaded for tracks

    return FrontEnd(scenes)


def in_reference_pixels(seen: "Observation", scenes: Sequence[SceneModel]) -> "Observation":
    if seen.width == (width := scenes[0].width):
        return seen
    xy = (seen.positions.xy + 0.5) * (width / seen.width) - 0.5
    return replace(seen, positions=replace(seen.positions, xy=xy), width=width)
