"""Scorers and incidents joined: positions and camera faults in, scores and events out."""

import heapq
import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from arenawatch.behaviour.incidents.behaviour import BehaviourIncidents
from arenawatch.behaviour.incidents.camera import BlindTime, CameraIncident
from arenawatch.behaviour.incidents.incident import Rules
from arenawatch.behaviour.memory import pack, unpack
from arenawatch.behaviour.scorer import Explanation, Scorer, Verdicts
from arenawatch.events import Event
from arenawatch.observations import Activity, Tracks

NO_MOTION = "No motion can be measured: nothing is being tracked, or too many frames are missing."

Amend = Callable[[float, Explanation], Explanation]  # adds what the picture showed at that time


@dataclass
class Outcome:
    """The scores (NaN for no verdict) and the events that some frames gave."""

    times_s: list[float] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # on how the source was judged, for its user

    def extend(self, later: "Outcome") -> None:
        self.times_s += later.times_s
        self.scores += later.scores
        self.events += later.events
        self.notes += later.notes


@dataclass(frozen=True)
class Judge:
    """A scorer, and the arena that each column of its verdicts is about. None is the whole picture."""

    scorer: Scorer
    columns: Sequence[str | None]


class Detector:
    """The first judge sets the pace: there is a score at each of its steps, the highest of them all."""

    def __init__(
        self,
        judges: Sequence[Judge],
        rules: Rules,
        blind_time: BlindTime,
        camera: str,
        arenas: Sequence[str],
        open_events: Sequence[Event],
    ) -> None:
        self.muted: Collection[str | None] = ()  # arenas; None is the whole picture, and the camera itself
        self.latest: list[tuple[Verdicts, int] | None] = [None] * len(judges)  # and the row, of each judge
        self.score = math.nan
        self.judges, self.blind_time = judges, blind_time
        self._scores = [math.nan] * len(judges)
        self._behaviour = BehaviourIncidents(
            camera, rules, arenas, [event for event in open_events if event.kind == "behaviour"]
        )
        self.camera = CameraIncident(
            camera, rules, next((e for e in open_events if e.kind == "camera"), None)
        )

    @property
    def in_alert(self) -> bool:
        return bool(self._behaviour.open) or self.score >= 1

    @property
    def open_events(self) -> list[Event]:
        """The latest event of each open behaviour incident."""
        return [incident.open for incident in self._behaviour.open if incident.open]

    def push(self, block: Tracks | Activity, amend: Amend) -> Outcome:
        outcome = Outcome()
        steps = heapq.merge(*(self._steps(rank, block, amend) for rank in range(len(self.judges))))
        for time_s, rank, row, score, blind, verdicts in steps:
            self._scores[rank], self.latest[rank], judge = score, (verdicts, row), self.judges[rank]
            if rank == 0:
                # Where the first judge cannot see, the others' scores are old news.
                self.score = max([score, *(other for other in self._scores[1:] if other > score)])
                outcome.times_s.append(time_s)
                outcome.scores.append(self.score)
                outcome.events += self._watch_sight(time_s, blind)
            if score >= 1 or self._behaviour.open or verdicts.subjects(row):
                scale, causes = judge.scorer.scale, judge.scorer.causes
                outcome.events += self._behaviour.step(
                    scale, causes, judge.columns, verdicts, row, self.muted
                )
        return outcome

    def withhold(self) -> None:
        """Give no verdict until the next is made."""
        self.latest[0], self.score = None, math.nan

    def lose_sight(self, time_s: float, code: str, reason: str, onset_s: float) -> list[Event]:
        self.camera.interrupt()
        self.blind_time.clear()
        return [] if None in self.muted else self.camera.lost(time_s, code, reason, onset_s)

    def remember(self) -> bytes:
        return pack([self._behaviour.remember(), *(judge.scorer.remember() for judge in self.judges)])

    def recall(self, memory: bytes) -> None:
        parts = unpack(memory, list[bytes]) or []
        if len(parts) == 1 + len(self.judges):
            self._behaviour.recall(parts[0])
            for judge, part in zip(self.judges, parts[1:], strict=True):
                judge.scorer.recall(part)

    def finish(self, time_s: float) -> list[Event]:
        return self._behaviour.finish(time_s) + self.camera.finish(time_s)

    def _steps(
        self, rank: int, block: Tracks | Activity, amend: Amend
    ) -> Iterator[tuple[float, int, int, float, bool, Verdicts]]:
        for verdicts in self.judges[rank].scorer.push(block):
            amended = replace(verdicts, explain=partial(_explain, verdicts, amend))
            columns = verdicts.times_s, np.fmax.reduce(verdicts.scores, axis=1), verdicts.blind
            for row, (time_s, score, blind) in enumerate(zip(*(c.tolist() for c in columns), strict=True)):
                yield time_s, rank, row, score, blind, amended

    def _watch_sight(self, time_s: float, blind: bool) -> list[Event]:
        self.blind_time.add(time_s, not blind)
        if self.blind_time.too_long and None not in self.muted:
            self.camera.interrupt()
            if not self.camera.open:
                return self.camera.lost(time_s, "no_motion_measured", NO_MOTION, self.blind_time.since_s)
        return [] if blind else self.camera.seen(time_s)


def _explain(verdicts: Verdicts, amend: Amend, row: int, arena: int, cause: int, subject: str) -> Explanation:
    return amend(float(verdicts.times_s[row]), verdicts.explain(row, arena, cause, subject))
