"""One scan from start to end: its scores table, its report and its summary."""

import math
from collections.abc import Callable, Generator
from contextlib import ExitStack, closing
from importlib import import_module
from typing import TYPE_CHECKING

from arenawatch.behaviour.detector import Outcome
from arenawatch.behaviour.paper import PaperModel
from arenawatch.core.errors import EndedEarlyError, InputError
from arenawatch.core.outputs import replacing
from arenawatch.model.schema import Model
from arenawatch.observations import Activity, Frame, Tracks
from arenawatch.scanning.job import Job, Report, Summary, step_of
from arenawatch.scanning.recording import check_recording, scan_source, with_tracker
from arenawatch.sources.footage import Footage
from arenawatch.sources.opening import open_source

if TYPE_CHECKING:
    from arenawatch.vision.front_end import Observation


def run_job(
    model: Model | PaperModel, job: Job, summary: Summary, progress: Callable[[float], None] = lambda _: None
) -> Generator[Outcome, None, None]:
    """Yield outcomes as they come, fill in `summary`, and write the files at the end, even an early one.

    `progress` is told the share done.
    """
    given = job.source
    source = (
        given if isinstance(given, Tracks | Activity) else open_source(given, fps=job.fps, start=job.start)
    )
    check_recording(source)
    if job.tracker and not isinstance(source, Tracks | Activity):
        model = with_tracker(model, source, job.tracker, job.boxes)
    report = _report(model, source, job) if job.report else None
    length_s, step_s = source.duration_s or math.inf, step_of(model, source)

    def on_frame(frame: Frame, observation: "Observation") -> None:
        progress(frame.time_s / length_s)
        if report:
            report.see(frame, observation)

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


def _report(model: Model | PaperModel, source: Tracks | Activity | Footage, job: Job) -> Report:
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
