"""The scan report: the score over time, and each incident with its picture and reason."""

from array import array
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from arenawatch.behaviour.detector import Outcome
from arenawatch.behaviour.paper import PaperModel
from arenawatch.events import Event
from arenawatch.model.matching import matched
from arenawatch.model.schema import Model
from arenawatch.observations import Activity, Frame, Tracks
from arenawatch.pipeline import stretches
from arenawatch.scanning.job import Job, Summary, step_of
from arenawatch.sources.footage import Footage
from arenawatch.vision.drawing import Trails
from arenawatch.vision.views import Canvas, View
from arenawatch_trainer.data.snapshots import Snapshot, view_of
from arenawatch_trainer.reports.activity import ActivityLog, History
from arenawatch_trainer.reports.charts import Chart, Part, Timeline
from arenawatch_trainer.reports.incidents import Incident, add_peaks, arenas_of
from arenawatch_trainer.reports.page import write_page
from arenawatch_trainer.reports.plate import plate_of
from arenawatch_trainer.reports.wall_clock import WallClock

if TYPE_CHECKING:
    from arenawatch.vision.front_end import Observation

MOMENT_EVERY_S = 0.5
# So that the page opens at once whatever was found: incidents with a picture, and incidents in all.
MOST_PICTURED, MOST_LISTED = 100, 5000
MOST_UPDATES = 5  # shown of one incident
MARK_GAP = 8.0  # percent of the chart's width that an incident's number needs on a phone
WELL_SEEN = 0.8  # with a verdict for less of the time, finding nothing says little
WARM_UP_S = 5.0  # at the start of every recording, and no fault of it


class ScanReport:
    """Follows a scan, and keeps of its frames only those since the last outcome."""

    def __init__(self, model: Model | PaperModel, source: Tracks | Activity | Footage, job: Job) -> None:
        self._model, self._job, self._step_s = model, job, step_of(model, source)
        self._rows: Tracks | Activity | None = None
        if isinstance(source, Tracks | Activity):
            self._rows = matched(model, source)  # type: ignore[type-var]
        self._canvas = Canvas(self._rows) if isinstance(self._rows, Tracks) else None
        self._wall = WallClock.of(self._rows) if self._rows else WallClock()
        self._activity = ActivityLog(model) if isinstance(model, Model) else None
        self._seen: list[Observation] = []
        self._trails = Trails()
        self._moments: list[View] = []
        self._times_s, self._scores = array("d"), array("d")
        self._incidents: dict[str, Incident] = {}

    def see(self, frame: Frame, observation: "Observation") -> None:
        self._wall.note(frame.time_s, frame.local_s)
        self._seen.append(observation)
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
                snapshot = self._snapshot(event) if number <= MOST_PICTURED else None
                self._incidents[event.incident] = Incident(number, [], snapshot)
            self._incidents[event.incident].events.append(event)
        del self._moments[:-1]
        for (faulty, scene), run in stretches(self._seen):
            if self._activity and not faulty:
                self._activity.push(Tracks.from_positions((seen.positions for seen in run), scene))
        self._seen.clear()

    def write(self, path: Path, summary: Summary) -> None:
        times_s, scores = np.array(self._times_s), np.array(self._scores)
        incidents = list(self._incidents.values())
        add_peaks(incidents, times_s, scores, MOST_PICTURED)
        seen_well = summary.judged_s > max(0, WELL_SEEN * (summary.duration_s - WARM_UP_S))
        healthy = seen_well and not summary.incidents and not summary.damage
        start_s, end_s = (times_s[0], times_s[-1]) if len(times_s) else (0, 0)
        timeline = Timeline([Part(self._job.name, start_s, end_s, self._wall)])
        model = self._model if isinstance(self._model, Model) else None
        history, named = self._history(timeline, incidents[:MOST_PICTURED]), defaultdict(list)
        for incident in incidents[:MOST_LISTED]:
            for name in incident.arenas:
                named[name].append(incident.number)
        write_page(
            path,
            "scan.html",
            job=self._job,
            summary=summary,
            state="alert" if summary.incidents["behaviour"] else "normal" if healthy else "cannot_see",
            seen_well=seen_well,
            model=model,
            wall=self._wall,
            activity=_shaded(history.chart(), incidents) if history else None,
            plate=plate_of(model, history, named) if model else None,
            binned=isinstance(self._rows, Activity),
            peak=float(np.nanmax(scores, initial=0)),
            chart=self._chart(timeline, times_s, scores, incidents),
            pictured=incidents[:MOST_PICTURED],
            listed=incidents[MOST_PICTURED:MOST_LISTED],
            unlisted=len(incidents[MOST_LISTED:]),
            most_updates=MOST_UPDATES,
        )

    def _history(self, timeline: Timeline, incidents: list[Incident]) -> History | None:
        """Return the activity by the minute, and give the incidents their charts of it."""
        if not self._activity or not isinstance(self._model, Model):
            return None
        if self._rows:
            self._activity.push(self._rows)
        if history := History.of(self._model, timeline, [self._activity]):
            table = self._rows if isinstance(self._rows, Activity) else None
            for incident in incidents:
                incident.add_chart(history, self._model.arenas.names, table)
        return history

    def _snapshot(self, event: Event) -> Snapshot | None:
        marks = arenas_of(event), event.details.get("positions", [])
        if self._canvas:
            return Snapshot.of(self._job.name, self._canvas.at(event.source_s).marked(*marks))
        if not self._moments:
            return None
        # A slow step is judged some seconds after its end, which may lie before all the moments kept.
        moment = next((m for m in self._moments if m.time_s >= event.source_s - 1e-3), self._moments[-1])
        return Snapshot.of(self._job.name, moment.marked(*marks))

    def _chart(
        self, timeline: Timeline, times_s: np.ndarray, scores: np.ndarray, incidents: list[Incident]
    ) -> Chart:
        chart = Chart.of_scores("Anomaly score", timeline, timeline.place(times_s), scores, self._step_s)
        for incident in incidents[:MOST_PICTURED]:
            x = float(timeline.place(incident.first.source_s))
            if not chart.marks or x - chart.marks[-1][0] >= MARK_GAP:
                chart.marks.append((x, incident.number))
        return _shaded(chart, incidents)


def _shaded(chart: Chart, incidents: list[Incident]) -> Chart:
    for kind in ("behaviour", "camera"):
        spans_s = [(i.first.onset_s, i.last.source_s) for i in incidents if i.first.kind == kind]
        chart.shade(kind, chart.timeline.place(np.array(spans_s)))
    return chart
