"""What one scan is to do, and the summary of what it found."""

import math
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol

from arenawatch.behaviour.detector import Outcome
from arenawatch.behaviour.paper import PaperModel
from arenawatch.core.dates import Start
from arenawatch.core.errors import EndedEarlyError
from arenawatch.core.wording import counted, duration
from arenawatch.events import Kind
from arenawatch.model.schema import Model
from arenawatch.observations import Activity, Frame, Tracks
from arenawatch.vision.scene.model import Box

if TYPE_CHECKING:
    from arenawatch.vision.front_end import Observation

GAP_STEPS = 3  # scores further apart than this many ticks have unjudged time between them


@dataclass(frozen=True)
class Job:
    """`name` is what to call the source in messages. Without a `tracker`, the model's own is used."""

    source: str | Path | Tracks | Activity
    name: str
    camera: str = "camera"
    scores: Path | None = None
    report: Path | None = None
    fps: float | None = None
    false_alarms_per_day: float | None = None
    tracker: Literal["fast", "csrt"] | None = None
    boxes: tuple[Box, ...] = ()
    start: Start = None


def step_of(model: Model | PaperModel, source: object) -> float:
    """Return the time from one score of this source to the next."""
    binned = isinstance(source, Activity)
    return model.slow.whole.step_s if binned and isinstance(model, Model) and model.slow else model.tick_s


@dataclass
class Summary:
    """How much of a recording was judged, and what was found. `damage` is set if it ended early."""

    start_s: float = math.inf
    end_s: float = -math.inf
    judged_s: float = 0.0
    incidents: Counter[Kind] = field(default_factory=Counter)
    damage: EndedEarlyError | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def duration_s(self) -> float:
        return max(self.end_s - self.start_s, 0.0)

    @property
    def verdict_share(self) -> float:
        return min(self.judged_s / self.duration_s, 1.0) if self.duration_s else 0.0

    def add(self, outcome: Outcome, step_s: float) -> None:
        for time_s, score in zip(outcome.times_s, outcome.scores, strict=True):
            if score == score:
                elapsed_s = time_s - self.end_s
                self.judged_s += elapsed_s if elapsed_s < GAP_STEPS * step_s else step_s
            self.end_s = time_s
        self.notes += outcome.notes
        self.start_s = min([self.start_s, *outcome.times_s[:1]])
        self.incidents.update(event.kind for event in outcome.events if event.state == "firing")

    @property
    def found(self) -> str:
        kinds = [counted(count, f"{kind} incident") for kind, count in sorted(self.incidents.items())]
        return " and ".join(kinds) or "no incident"

    def __str__(self) -> str:
        if not self.judged_s:
            cameras = f"; {self.found}" if self.incidents else ""
            return f"no verdict in {duration(self.duration_s)}, so behaviour was not checked{cameras}."
        percent, notes = math.floor(100 * self.verdict_share), "".join(f" {note}" for note in self.notes)
        return f"{self.found} in {duration(self.duration_s)}, with a verdict {percent}% of the time.{notes}"


class Report(Protocol):
    def see(self, frame: Frame, observation: "Observation") -> None: ...
    def add(self, outcome: Outcome) -> None: ...
    def write(self, path: Path, summary: Summary) -> None: ...
