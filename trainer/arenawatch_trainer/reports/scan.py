"""The scan report: the score over time, and each incident with its picture and reason."""

from array import array
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from arenawatch.behaviour.detector import Outcome
from arenawatch.behaviour.paper import PaperModel
from arenawatch.events import Event
from arenawatch.model.schema import Model
from arenawatch.observations import Frame, Tracks
from arenawatch.scanning.job import Job, Summary
from arenawatch.sources.footage import Footage
from arenawatch.vision.drawing import Trails
from arenawatch.vision.views import Canvas, View
from arenawatch_trainer.data.snapshots import Snapshot, view_of
from arenawatch_trainer.reports.charts import Chart, Part, Timeline
from arenawatch_trainer.reports.page import write_page

if TYPE_CHECKING:
    from arenawatch.vision.front_end import Observation

MOMENT_EVERY_S = 0.5
# So that the page opens at once whatever was found: incidents with a picture, and incidents in all.
MOST_PICTURED, MOST_LISTED = 100, 5000
MOST_UPDATES = 5  # shown of one incident
MARK_GAP = 5.0  # percent of the chart's width that an incident's number needs on a phone
WELL_SEEN = 0.8  # with a verdict for less of the time, finding nothing says little
WARM_UP_S = 5.0  # at the start of every recording, and no fault of it


@dataclass
class Incident:
    number: int
    events: list[Event]
    snapshot: Snapshot | None
    peak: float | None = None

    @property
    def first(self) -> Event:
        return self.events[0]

    @property
    def last(self) -> Event:
        return self.events[-1]


class ScanReport:
    """Follows a scan, and keeps of its frames only those since the last outcome."""

    def __init__(self, model: Model | PaperModel, source: Tracks | Footage, job: Job) -> None:
        self._model, self._job = model, job
        self._canvas = Canvas(source) if isinstance(source, Tracks) else None
        self._trails = Trails()
        self._moments: list[View] = []
        self._times_s, self._scores = array("d"), array("d")
        self._incidents: dict[str, Incident] = {}

    def see(self, frame: Frame, observation: "Observation") -> None:
        if len(self._incidents) < MOST_PICTURED:
            trail = self._trails.add(observation.positions)
            if not self._moments or frame.time_s - self._moments[-1].time_s >= MOMENT_EVERY_S:
                self._moments.append(view_of(frame, trail, self._model.scenes, observation.scene))

    def add(self, outcome: Outcome) -> None:
        self._times_s.extend(outcome.times_s)
        self._scores.extend(outcome.scores)
        for event in outcome.events:
            if event.state == "firing":
                number = len(self._incidents) + 1
                snapshot = self._snapshot(event.source_s) if number <= MOST_PICTURED else None
                self._incidents[event.incident] = Incident(number, [], snapshot)
            self._incidents[event.incident].events.append(event)
        del self._moments[:-1]

    def write(self, path: Path, summary: Summary) -> None:
        times_s, scores = np.array(self._times_s), np.array(self._scores)
        incidents = list(self._incidents.values())
        for incident in incidents:
            start, stop = times_s.searchsorted(
                [incident.first.source_s - 1e-3, incident.last.source_s + 1e-3]
            )
            if incident.first.kind == "behaviour":
                incident.peak = float(np.nanmax(scores[start:stop], initial=incident.first.score or 0))
        seen_well = summary.judged_s > max(0, WELL_SEEN * (summary.duration_s - WARM_UP_S))
        healthy = seen_well and not summary.incidents and not summary.damage
        write_page(
            path,
            "scan.html",
            job=self._job,
            summary=summary,
            state="alert" if summary.incidents["behaviour"] else "normal" if healthy else "cannot_see",
            seen_well=seen_well,
            model=self._model if isinstance(self._model, Model) else None,
            peak=float(np.nanmax(scores, initial=0)),
            chart=self._chart(times_s, scores, incidents),
            pictured=incidents[:MOST_PICTURED],
            listed=incidents[MOST_PICTURED:MOST_LISTED],
            unlisted=len(incidents[MOST_LISTED:]),
            most_updates=MOST_UPDATES,
        )

    def _snapshot(self, time_s: float) -> Snapshot:
        if self._canvas:
            return Snapshot.of(self._job.name, self._canvas.at(time_s))
        moment = next((each for each in self._moments if each.time_s >= time_s - 1e-3), self._moments[-1])
        return Snapshot.of(self._job.name, moment)

    def _chart(self, times_s: np.ndarray, scores: np.ndarray, incidents: list[Incident]) -> Chart:
        start_s, end_s = (times_s[0], times_s[-1]) if len(times_s) else (0, 0)
        timeline = Timeline([Part(self._job.name, start_s, end_s)])
        chart = Chart.of_scores(
            "Anomaly score", timeline, timeline.place(times_s), scores, self._model.tick_s
        )
        for kind in ("behaviour", "camera"):
            spans_s = [(i.first.onset_s, i.last.source_s) for i in incidents if i.first.kind == kind]
            chart.shade(kind, timeline.place(np.array(spans_s)))
        for incident in incidents[:MOST_PICTURED]:
            x = float(timeline.place(incident.first.source_s))
            if not chart.marks or x - chart.marks[-1][0] >= MARK_GAP:
                chart.marks.append((x, incident.number))
        return chart
