"""The one pipeline behind `scan`, `monitor` and the API: frames or positions in, scores and events out."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING, Literal

import numpy as np

from arenawatch.detection.figures import Figure
from arenawatch.detection.incidents import BehaviourIncidents, BlindTime, CameraIncidents
from arenawatch.detection.model import Model
from arenawatch.detection.reasons import Explanation, explain, figures_at
from arenawatch.detection.scoring import Scorer, Verdicts
from arenawatch.detection.ticks import ticks_in
from arenawatch.detection.units import check_units
from arenawatch.errors import InputError
from arenawatch.events import Event
from arenawatch.observations import Frame, Positions, Tracks
from arenawatch.tracking.look import Look

if TYPE_CHECKING:
    from arenawatch.tracking.vision import Sight, Vision

FAULT_S = 2.0  # a shorter fault, such as a passing hand, withholds the verdict without an incident
BLIND_S = 12.0  # without a verdict, or twice the longest that the reference went without one
REPEATS_S = 0.25  # longer than a change of frame rate repeats a picture
NO_MOTION = "No motion can be measured: nothing is being tracked, or too many frames are missing."

State = Literal["normal", "alert", "warming_up", "cannot_see"]


@dataclass(frozen=True)
class Status:
    """The latest verdict. `score` is None while there is none."""

    time_s: float
    state: State
    score: float | None = None
    objects: int = 0
    coverage: float = 0.0
    look: int = 0
    positions: Positions | None = None
    figures: dict[str, Figure] = field(default_factory=dict)
    latent: tuple[float, ...] = ()
    latent_forecast: tuple[float, ...] = ()


@dataclass
class Outcome:
    """The scores (NaN for no verdict) and the events that some frames gave."""

    times_s: list[float] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)

    def extend(self, later: "Outcome") -> None:
        self.times_s += later.times_s
        self.scores += later.scores
        self.events += later.events


class Pipeline:
    """Uses past frames and the source's clock only, so one frame at a time gives the same as thousands."""

    def __init__(
        self,
        model: Model,
        *,
        camera: str = "camera",
        false_alarms_per_day: float | None = None,
        open_incidents: Sequence[Event] = (),
        memory: bytes = b"",
    ) -> None:
        self.muted = False
        self._model = model
        self._vision: Vision | None = None
        self._scorer = Scorer(model, false_alarms_per_day)
        carried = {event.kind: event for event in open_incidents}
        self._behaviour = BehaviourIncidents(camera, carried.get("behaviour"))
        self._camera = CameraIncidents(camera, carried.get("camera"))
        longest_s = max(regime.longest_blind_s for regime in model.regimes)
        limit_s = max(ticks_in(BLIND_S, model.tick_s) * model.tick_s, 2 * longest_s)
        self._blind = BlindTime(limit_s, model.tick_s)
        self._time_s = self._changed_s = self._scored_s = -math.inf
        self._first_s = self._restarted_s = math.inf
        self._fault_since_s: float | None = None
        self._verdicts: Verdicts | None = None
        self._positions: Positions | None = None
        self._look = 0

    def push_frame(self, frame: Frame) -> list[Event]:
        return self.push_sights([self.see(frame)]).events

    def push_positions(self, positions: Positions) -> list[Event]:
        return self.push_tracks(Tracks.from_positions([positions])).events

    def push_tracks(self, tracks: Tracks, look: int | None = None) -> Outcome:
        """Take many frames of positions at once. Unless their `look` is known, every regime applies."""
        outcome = Outcome()
        if len(tracks):
            self._positions = next(iter(tracks.cut(len(tracks) - 1, len(tracks))))
        self._judge(tracks, look, None, outcome)
        return outcome

    def see(self, frame: Frame) -> "Sight":
        """Track one frame. Its positions come back in the model's pixels, ready for `push_sights`."""
        self._vision = self._vision or vision_for(self._model.looks)
        sight = self._vision.see(frame)
        self._positions, self._look = sight.positions, sight.look
        return in_reference_pixels(sight, self._model.looks)

    def push_sights(self, sights: Iterable["Sight"]) -> Outcome:
        outcome = Outcome()
        for (faulty, look), group in stretches(sights):
            run = list(group)
            if faulty:
                outcome.events += [event for sight in run for event in self._withhold(sight, outcome)]
            else:
                changes = [self._changed_s, *(sight.positions.time_s for sight in run if not sight.repeated)]
                self._changed_s = changes[-1]
                self._judge(Tracks.from_positions(sight.positions for sight in run), look, changes, outcome)
        return outcome

    def check_tracks(self, tracks: Tracks) -> None:
        """Refuse a table that is in clearly different units from the reference."""
        check_units(self._model, tracks)

    def lose_sight(self, time_s: float, reason: str) -> list[Event]:
        """Report that no frames are coming."""
        self.restart()
        self._fault_since_s = time_s if self._fault_since_s is None else self._fault_since_s
        self._time_s, self._positions = max(self._time_s, time_s), None
        return self._lost(time_s, "no_frames", reason, time_s)

    def restart(self) -> None:
        """Forget how the objects were moving, at a cut in the footage."""
        if self._vision:
            self._vision.restart()
        self._scorer.interrupt()
        self._forget()

    def remember(self) -> bytes:
        """Return what must survive a restart, to be given back as `memory`. Today's scorer needs nothing."""
        return b""

    def finish(self, time_s: float | None = None) -> list[Event]:
        """Resolve what is still open, because the source has ended."""
        time_s = self._time_s if time_s is None else time_s
        return self._behaviour.finish(time_s) + self._camera.finish(time_s)

    @property
    def verdict(self) -> tuple[State, float | None]:
        """The state and the score of `status`, at a small part of its cost."""
        verdicts = self._verdicts
        if verdicts is None or math.isnan(score := float(verdicts.scores[-1])):
            blind = verdicts is not None and verdicts.blind[-1] and self._time_s - self._restarted_s > FAULT_S
            lost = blind or self._fault_since_s is not None or self._blind.too_long
            return "cannot_see" if lost else "warming_up", None
        return "alert" if self._behaviour.open or score >= 1 else "normal", score

    @property
    def status(self) -> Status:
        verdicts, positions = self._verdicts, self._positions
        objects = len(positions.ids) if positions else 0
        status = Status(max(self._time_s, 0), *self.verdict, objects, look=self._look, positions=positions)
        if verdicts is None or status.score is None:
            return status
        tick, tick_s = len(verdicts.scores) - 1, self._model.tick_s
        nearest, ahead = verdicts.nearest(tick), max(1, round(1 / tick_s))
        latents = nearest.residuals.latents
        return replace(
            status,
            coverage=float(nearest.residuals.weights[-2 * ahead :, 0].mean()),
            figures=figures_at(nearest, tick, "px" if self._model.looks else "units"),
            latent=tuple(latents[-1].tolist()),
            latent_forecast=tuple(nearest.regime.dynamics.ahead(ahead)(latents[-1 - ahead]).tolist()),
        )

    def _forget(self) -> None:
        self._verdicts, self._restarted_s = None, math.inf

    def _lost(self, time_s: float, code: str, reason: str, onset_s: float) -> list[Event]:
        self._camera.interrupt()
        self._blind.clear()
        return [] if self.muted else self._camera.lost(time_s, code, reason, onset_s)

    def _withhold(self, sight: "Sight", outcome: Outcome) -> list[Event]:
        assert sight.fault
        self._time_s = time_s = sight.positions.time_s
        self._forget()
        if self._fault_since_s is None:
            self._fault_since_s = time_s
        if time_s - self._scored_s >= 0.99 * self._model.tick_s:
            self._scored_s = time_s
            outcome.times_s.append(time_s)
            outcome.scores.append(math.nan)
        self._camera.interrupt()
        if time_s - self._fault_since_s < FAULT_S:
            return []
        return self._lost(time_s, sight.fault.code, sight.fault.reason, self._fault_since_s)

    def _judge(
        self, tracks: Tracks, look: int | None, changes_s: list[float] | None, outcome: Outcome
    ) -> None:
        """`changes_s` holds the times at which the picture changed, if there is a picture."""
        if not len(tracks):
            return
        start_s = float(tracks.times_s[0])
        self._first_s, self._restarted_s = min(self._first_s, start_s), min(self._restarted_s, start_s)
        self._time_s, self._fault_since_s = float(tracks.times_s[-1]), None
        for verdicts in self._scorer.push(tracks, look):
            self._verdicts, self._scored_s = verdicts, float(verdicts.times_s[-1])
            outcome.times_s += verdicts.times_s.tolist()
            outcome.scores += verdicts.scores.tolist()
            outcome.events += self._alarm(verdicts, changes_s)

    def _alarm(self, verdicts: Verdicts, changes_s: list[float] | None) -> Iterator[Event]:
        # Under a good picture an empty arena is seen perfectly well, and is a matter for the count.
        blind = np.isnan(verdicts.scores) & (verdicts.counts > 0 if changes_s else True)
        for tick, (time_s, causes) in enumerate(
            zip(verdicts.times_s.tolist(), verdicts.causes.tolist(), strict=True)
        ):
            self._blind.add(time_s, not blind[tick])
            if self._blind.too_long and not self.muted:
                self._camera.interrupt()
                if not self._camera.open:
                    yield from self._camera.lost(time_s, "no_motion_measured", NO_MOTION, self._blind.since_s)
            if blind[tick]:
                continue
            yield from self._camera.seen(time_s)
            if self._behaviour.open or max(causes) >= 1:
                why = None if self.muted else partial(self._explain, verdicts, tick, changes_s)
                yield from self._behaviour.step(
                    time_s, causes, bool(verdicts.settled[tick]), why, verdicts.holds[tick].tolist()
                )

    def _explain(
        self, verdicts: Verdicts, tick: int, changes_s: list[float] | None, lead: int
    ) -> Explanation:
        time_s = verdicts.times_s[tick]
        repeated = bool(
            changes_s and time_s - changes_s[np.searchsorted(changes_s, time_s, "right") - 1] >= REPEATS_S
        )
        why = explain(verdicts, tick, lead, repeated=repeated)
        return replace(why, onset_s=max(why.onset_s, self._first_s))


def stretches(sights: Iterable["Sight"]) -> Iterator[tuple[tuple[bool, int], Iterator["Sight"]]]:
    """Group sights by whether they have a fault and by their look. Misleading ones are left out."""
    fresh = (sight for sight in sights if not sight.misleading)
    return groupby(fresh, lambda sight: (sight.fault is not None, sight.look))


def no_video() -> InputError:
    return InputError(
        "This model was trained on tracks and cannot watch video; give it tracks, or train on video."
    )


def vision_for(looks: Sequence[Look]) -> "Vision":
    if not looks:
        raise no_video()
    from arenawatch.tracking.vision import Vision  # OpenCV is not loaded for tracks

    return Vision(looks)


def in_reference_pixels(sight: "Sight", looks: Sequence[Look]) -> "Sight":
    if sight.width == (width := looks[0].width):
        return sight
    xy = (sight.positions.xy + 0.5) * (width / sight.width) - 0.5
    return replace(sight, positions=replace(sight.positions, xy=xy), width=width)
