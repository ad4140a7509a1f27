"""`arenawatch scan`"""

import os
import signal
import sys
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

from arenawatch.cli.shared_options import overwrite_option, start_option
from arenawatch.cli.tracking_options import boxes_for
from arenawatch.core.errors import InputError

if TYPE_CHECKING:
    from arenawatch.behaviour.paper import PaperModel
    from arenawatch.events import Event
    from arenawatch.model.schema import Model
    from arenawatch.scanning.job import Job, Summary

SCORES_SUFFIX, REPORT_SUFFIX = ".scores.csv", ".html"


@click.command("scan")
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@click.option("--model", "-m", metavar="FILE", required=True, help="The model from `arenawatch train`.")
@click.option("--scores", metavar="FILE", help="Write the score over time to this CSV.")
@click.option("--report", metavar="FILE", help="Write an HTML page with the score and each incident.")
@click.option("--name", help="The camera's name in events.  [default: camera]")
@click.option("--false-alarms-per-day", type=float, help="Override the model's false-alarm budget.")
@click.option("--fps", type=float, help="Override the source's own clock.")
@start_option()
@click.option("--tracker", type=click.Choice(["fast", "csrt"]), help="Override the model's tracker.")
@click.option(
    "--boxes", type=Path, metavar="FILE", help="For csrt: the first boxes, one X,Y,WIDTH,HEIGHT a line."
)
@overwrite_option
def command(
    sources: tuple[str, ...],
    model: str,
    scores: str | None,
    report: str | None,
    name: str | None,
    false_alarms_per_day: float | None,
    fps: float | None,
    start: str | None,
    tracker: Literal["fast", "csrt"] | None,
    boxes: Path | None,
    overwrite: bool,
) -> None:
    """Check recordings at full speed, and print their events.

    SOURCE is a video, a folder of images or a track file. Several are scanned side by side: each is a
    camera named after its file, and --scores and --report then name a folder.
    """
    from arenawatch.behaviour.scorer import check_budget
    from arenawatch.core.names import cameras_for, check_camera_name, printable
    from arenawatch.core.output_kinds import SCAN_REPORT, SCORES
    from arenawatch.core.outputs import check_outputs
    from arenawatch.model.schema import load_any_model
    from arenawatch.scanning.job import Job
    from arenawatch.sources.footage import check_fps

    if len(sources) > 1 and (name is not None or boxes):
        raise InputError(f"{'--boxes' if boxes else '--name'} is for one source; scan each on its own.")
    cameras = (
        cameras_for(sources) if len(sources) > 1 else [check_camera_name("camera" if name is None else name)]
    )
    check_fps(fps)
    if false_alarms_per_day is not None:
        check_budget(false_alarms_per_day)
    loaded = load_any_model(Path(model))
    tracker = tracker or (loaded.scenes[0].tracker if boxes and loaded.scenes else None)
    first_boxes = boxes_for(tracker, boxes)

    wishes = cameras if name else cameras_for(sources)
    tables = _outputs(scores, sources, wishes, SCORES_SUFFIX)
    pages = _outputs(report, sources, wishes, REPORT_SUFFIX)
    outputs = [(table, SCORES) for table in tables] + [(page, SCAN_REPORT) for page in pages]
    check_outputs(outputs, [*sources, model, boxes], overwrite=overwrite)
    jobs = [
        Job(
            source,
            printable(source),
            camera,
            table,
            page,
            fps,
            false_alarms_per_day,
            tracker,
            first_boxes,
            start,
        )
        for source, camera, table, page in zip(sources, cameras, tables, pages, strict=True)
    ]
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that no half-written file is left
    with closing(_Console(has_files=bool(scores or report))) as console:
        if len(jobs) == 1:
            _scan_one(loaded, jobs[0], console)
        else:
            _scan_several(loaded, jobs, console)


def _outputs(given: str | None, sources: Sequence[str], wishes: list[str], suffix: str) -> list[Path | None]:
    """Return a file for each source: the one given, or one of its own in the folder given."""
    from arenawatch.core.output_names import claim_stems

    if given is None:
        return [None] * len(sources)
    place = Path(given)
    if len(sources) == 1 and not given.endswith(("/", os.sep)) and not os.path.isdir(given):  # noqa: PTH112
        return [place]
    if place.suffix.lower() in (".csv", ".html") and not place.is_dir():
        raise InputError(f"Each source needs a file of its own; name a folder in place of {given}.")
    stems = claim_stems(place, sources, wishes, (SCORES_SUFFIX, REPORT_SUFFIX))
    return [place / f"{stem}{suffix}" for stem in stems]


def _scan_one(model: "Model | PaperModel", job: "Job", console: "_Console") -> None:
    from arenawatch.scanning.job import Summary
    from arenawatch.scanning.run import run_job

    summary = Summary()
    with closing(run_job(model, job, summary, console.progress)) as outcomes:
        for outcome in outcomes:
            console.events(outcome.events)
    console.say(_closing_line(job, summary))
    if summary.damage:
        raise summary.damage


def _scan_several(model: "Model | PaperModel", jobs: list["Job"], console: "_Console") -> None:
    from arenawatch.scanning.pool import run_jobs

    codes = set()
    with closing(run_jobs(model, jobs, console.progress)) as results:
        for result in results:
            console.events(result.events)
            if not result.error:
                console.say(_closing_line(result.job, result.summary))
            if error := result.error or result.summary.damage:
                codes.add(2 if isinstance(error, InputError) else 1 if result.error else 3)
                named = result.job.name in str(error)
                console.say(f"Error: {error}" if named else f"Error: {result.job.name}: {error}")
    if codes:
        sys.exit(min(codes))


def _closing_line(job: "Job", summary: "Summary") -> str:
    written = job.report or job.scores
    return f"{job.name}: {summary}" + (f" See {written}." if written else "")


class _Console:
    """Events on stdout, and progress and remarks on stderr."""

    def __init__(self, has_files: bool) -> None:
        from arenawatch.scanning.recording import Stamper

        self._has_files, self._stamped = has_files, Stamper()
        self._shows_progress = sys.stderr is not None and sys.stderr.isatty()
        self._bar: Any = None

    def progress(self, share: float) -> None:
        if self._shows_progress and self._bar is None:
            from tqdm import tqdm

            layout = "Scanning {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
            self._bar = tqdm(total=1, leave=False, bar_format=layout, miniters=0)
        if self._bar is not None:
            self._bar.update(max(min(share, 1) - self._bar.n, 0))

    def events(self, events: Iterable["Event"]) -> None:
        from arenawatch.cli.printing import print_event

        for event in events if sys.stdout else ():
            self._clear()
            try:
                print_event(self._stamped(event))
            except BrokenPipeError:  # the reader has had enough, as `head` does; files are still wanted
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
                if not self._has_files:
                    sys.exit(0)

    def say(self, line: str) -> None:
        self._clear()
        click.echo(line, err=True)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()

    def _clear(self) -> None:
        if self._bar is not None:
            self._bar.clear()
