"""One scan from start to end: its scores table, its report and its summary."""

import math
from collections import Counter
from collections.abc import Callable, Generator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol

from arenawatch.detection.model import Model
from arenawatch.detection.paper import PaperModel
from arenawatch.errors import EndedEarlyError, InputError
from arenawatch.events import Kind
from arenawatch.observations import Frame, Tracks
from arenawatch.outputs import replacing
from arenawatch.pipeline import Outcome
from arenawatch.scanning import check_recording, scan_source, with_tracker
from arenawatch.sources.footage import Footage
from arenawatch.sources.opening import open_source
from arenawatch.tracking.look import Box
from arenawatch.wording import counted, duration

if TYPE_CHECKING:
    from arenawatch.tracking.vision import Sight

GAP_STEPS = 3  # scores further apart than this many ticks have unjudged time between them


@dataclass(frozen=True)
class Job:
    """`name` is what to call the source in messages. Without a `tracker`, the model's own is used."""

    source: str | Path | Tracks
    name: str
    camera: str = "camera"
    scores: Path | None = None
    report: Path | None = None
    fps: float | None = None
    false_alarms_per_day: float | None = None
    tracker: Literal["fast", "csrt"] | None = None
    boxes: tuple[Box, ...] = ()


@dataclass
class Summary:
    """How much of a recording was judged, and what was found. `damage` is set if it ended early."""

    start_s: float = math.inf
    end_s: float = -math.inf
    judged_s: float = 0.0
    incidents: Counter[Kind] = field(default_factory=Counter)
    damage: EndedEarlyError | None = None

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
        percent = math.floor(100 * self.verdict_share)
        return f"{self.found} in {duration(self.duration_s)}, with a verdict {percent}% of the time."


class Report(Protocol):
    def see(self, frame: Frame, sight: "Sight") -> None: ...
    def add(self, outcome: Outcome) -> None: ...
    def write(self, path: Path, summary: Summary) -> None: ...


def step_of(model: Model | PaperModel) -> float:
    return model.step_s if isinstance(model, PaperModel) else model.tick_s


def run_job(
    model: Model | PaperModel, job: Job, summary: Summary, progress: Callable[[float], None] = lambda _: None
) -> Generator[Outcome, None, None]:
    """Yield outcomes as they come, fill in `summary`, and write the files at the end, even an early one.

    `progress` is told the share done.
    """
    source = job.source if isinstance(job.source, Tracks) else open_source(job.source, fps=job.fps)
    check_recording(source)
    if job.tracker and not isinstance(source, Tracks):
        model = with_tracker(model, source, job.tracker, job.boxes)
    report = _report(model, source, job) if job.report else None
    length_s, step_s = source.duration_s or math.inf, step_of(model)

    def on_frame(frame: Frame, sight: "Sight") -> None:
        progress(frame.time_s / length_s)
        if report:
            report.see(frame, sight)

    outcomes = scan_source(
        model,
        source,
        camera=job.camera,
        false_alarms_per_day=job.false_alarms_per_day,
        on_frame=on_frame,
        whole_frames=bool(report),
    )
    with ExitStack() as stack:
        stack.enter_context(closing(outcomes))
        table = None
        if job.scores:
            table = stack.enter_context(stack.enter_context(replacing(job.scores)).open("wb"))
            table.write(b"time_s,score\n")
        try:
            for outcome in outcomes:
                summary.add(outcome, step_s)
                progress(summary.duration_s / length_s)
                if table:
                    table.write(_score_rows(outcome))
                if report:
                    report.add(outcome)
                yield outcome
        except EndedEarlyError as error:
            summary.damage = error
    if report and job.report:
        report.write(job.report, summary)


def _report(model: Model | PaperModel, source: Tracks | Footage, job: Job) -> Report:
    try:  # by name, because the monitor runs without the trainer
        module = import_module("arenawatch_trainer.reports.scan")
    except ModuleNotFoundError as error:
        raise InputError(
            f"Reports need {error.name}, which this installation lacks; install Arenawatch in full."
        ) from None
    report: Report = module.ScanReport(model, source, job)
    return report


def _score_rows(outcome: Outcome) -> bytes:
    pairs = zip(outcome.times_s, outcome.scores, strict=True)
    return b"".join(b"%.3f,%.4f\n" % pair for pair in pairs).replace(b"nan", b"")
