"""The commands that take a whole recording, as functions."""

import logging
import os
import warnings
from array import array
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from arenawatch.api.arguments import (
    FileName,
    Source,
    Sources,
    length_of,
    model_of,
    named_sources,
    overrides_of,
    source_of,
)
from arenawatch.core.arrays import Floats
from arenawatch.core.dates import Start
from arenawatch.core.errors import EndedEarlyError, InputError
from arenawatch.core.names import check_camera_name, printable
from arenawatch.core.output_kinds import SCAN_REPORT
from arenawatch.core.outputs import check_outputs
from arenawatch.events import Event
from arenawatch.model.schema import Model
from arenawatch.observations import Activity, Positions, Tracks
from arenawatch.scanning.job import Job, Summary
from arenawatch.scanning.recording import Stamper, check_recording
from arenawatch.scanning.run import run_job
from arenawatch.sources.opening import open_source, with_positions
from arenawatch.vision.scene.model import Overrides

if TYPE_CHECKING:
    from pandas import DataFrame

PACKED_FRAMES = 2000  # at a time, so that hours of video cost only their positions


@dataclass(frozen=True)
class Scan:
    """What a scan found. `scores` has an entry for each of `times_s`: NaN where there is no verdict."""

    times_s: Floats
    scores: Floats
    events: list[Event]
    verdict_share: float  # of the recording's time, from 0 to 1
    complete: bool  # False if the recording is damaged and was read only in part


def track(
    video: FileName,
    *,
    fps: float | None = None,
    arenas: FileName | None = None,
    px_per_mm: float | None = None,
    overrides: Overrides | None = None,
) -> "DataFrame":
    """Track a video or a folder of images, and return the columns frame, time_s, id, x and y.

    With `arenas` ("auto", "ROWSxCOLUMNS" or a file of shapes), a last column names each row's arena.
    A frame in which nothing was seen is one row without id, x and y. A damaged recording gives the tracks
    so far, with a RuntimeWarning.
    """
    from arenawatch.vision.following import follow, own_scenes

    source, settings = source_of(video, fps), overrides_of(overrides, arenas=arenas, px_per_mm=px_per_mm)
    opened = source if isinstance(source, Tracks | Activity) else open_source(source, fps=fps)
    footage = with_positions(opened, "That")
    check_recording(footage)
    if isinstance(footage, Tracks):
        raise InputError("That already holds tracks; give it to train or scan, or track a video.")
    parts: list[Tracks] = []
    batch: list[Positions] = []
    scenes = own_scenes(footage, settings)
    with closing(follow(footage, scenes)) as frames:
        try:
            for positions in frames:
                batch.append(positions)
                if len(batch) == PACKED_FRAMES:
                    parts.append(Tracks.from_positions(batch))
                    batch.clear()
        except EndedEarlyError as error:
            warn_of(error)
    return _table(Tracks.joined([*parts, Tracks.from_positions(batch)]), scenes[0].layout.names)


def scan(
    source: Source,
    model: Model | FileName,
    *,
    camera: str = "camera",
    fps: float | None = None,
    start: Start = None,
    false_alarms_per_day: float | None = None,
    report: FileName | None = None,
    overwrite: bool = False,
) -> Scan:
    """Check a video, a folder of images, a track file or a DataFrame at full speed.

    `report` names an HTML page to write. A damaged recording gives what was read, with a RuntimeWarning.
    """
    opened, page = source_of(source, fps, start), None if report is None else Path(report)
    inputs = [name for name in (opened, model) if isinstance(name, str | os.PathLike)]
    check_outputs([(page, SCAN_REPORT)], inputs, overwrite=overwrite)
    name = "The table" if isinstance(opened, Tracks | Activity) else printable(opened)
    job = Job(opened, name, check_camera_name(camera), None, page, fps, false_alarms_per_day, start=start)
    summary, stamped, times_s, scores = Summary(), Stamper(), array("d"), array("d")
    events: list[Event] = []
    for outcome in run_job(model_of(model), job, summary):
        times_s.extend(outcome.times_s)
        scores.extend(outcome.scores)
        events += map(stamped, outcome.events)
    for note in summary.notes:
        logging.getLogger("arenawatch").warning("%s", note)
    if summary.damage:
        warn_of(summary.damage)
    return Scan(np.array(times_s), np.array(scores), events, summary.verdict_share, not summary.damage)


def measure(
    sources: Sources,
    *,
    bin: str | float = "1m",
    per: str = "arena",
    arenas: FileName | None = None,
    px_per_mm: float | None = None,
    fps: float | None = None,
    start: Start = None,
    overrides: Overrides | None = None,
) -> "DataFrame":
    """Return the table of `arenawatch measure`, for one source, a list, or a dict that names them.

    `bin` is seconds, or text such as "10m". A damaged recording gives what was read, with a RuntimeWarning.
    """
    import pandas as pd

    from arenawatch.scanning.measuring import Measuring, measure_source

    wanted = Measuring(
        length_of(bin, "bin"), per, overrides_of(overrides, arenas=arenas, px_per_mm=px_per_mm)
    )
    parts = []
    for name, given in named_sources(sources, fps, start).items():
        source = given if isinstance(given, Tracks | Activity) else open_source(given, fps=fps, start=start)
        try:
            for rows in measure_source(source, name, wanted):
                parts.append(rows)
        except EndedEarlyError as error:
            warn_of(error)
    if not parts:
        raise InputError(
            "Nothing could be measured; give at least one video, table or DataFrame that is whole."
        )
    return pd.concat(parts, ignore_index=True)


def warn_of(damage: EndedEarlyError) -> None:
    """Warn at the line that called the API."""
    warnings.warn(str(damage), RuntimeWarning, stacklevel=3)


def _table(tracks: Tracks, names: tuple[str, ...]) -> "DataFrame":
    import pandas as pd

    rows = np.maximum(tracks.counts, 1)
    seen = np.repeat(tracks.counts > 0, rows)
    ids, xy = np.zeros(len(seen), np.int64), np.full((len(seen), 2), np.nan)
    ids[seen], xy[seen] = tracks.ids, tracks.xy
    columns = {"frame": tracks.frames.repeat(rows), "time_s": tracks.times_s.repeat(rows)}
    table = pd.DataFrame(columns | {"id": pd.arrays.IntegerArray(ids, ~seen), "x": xy[:, 0], "y": xy[:, 1]})
    if names:
        codes = np.full(len(seen), -1)
        codes[seen] = [] if tracks.arenas is None else tracks.arenas
        table["arena"] = pd.Categorical.from_codes(codes, pd.Index(names))
    return table
