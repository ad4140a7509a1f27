"""An incident as the scan report shows it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from arenawatch.core.arrays import Floats
from arenawatch.events import Event
from arenawatch.observations import Activity
from arenawatch_trainer.data.snapshots import Snapshot
from arenawatch_trainer.reports.activity import SMALL_POINTS, WHOLE, History, animal_chart
from arenawatch_trainer.reports.charts import Chart, Part

LABELS = {"slow": "Slow change", "animal": "Single animal"}
CONTEXT_STEPS = 30  # the least that a chart shows on each side of an incident


@dataclass
class Incident:
    number: int
    events: list[Event]
    snapshot: Snapshot | None
    peak: float | None = None
    alone: bool = True  # if others were open too, `peak` is only the highest score in its events
    chart: Chart | None = None
    chart_keys: tuple[str, str] = ("observed", "usual")

    @property
    def first(self) -> Event:
        return self.events[0]

    @property
    def last(self) -> Event:
        return self.events[-1]

    @property
    def label(self) -> str:
        return LABELS.get(self.first.details.get("scale", ""), self.first.kind.capitalize())

    @property
    def arenas(self) -> list[str]:
        return list(dict.fromkeys(name for event in self.events for name in arenas_of(event)))

    def add_chart(self, history: History, names: Sequence[str], table: Activity | None) -> None:
        """Show the activity around a slow change. A table has no picture, so there any incident gets this."""
        first, whole = self.first, history.timeline.parts[0]
        margin_s = max((self.last.source_s - first.onset_s) / 2, CONTEXT_STEPS * history.step_s)
        start_s, end_s = first.onset_s - margin_s, self.last.source_s + margin_s
        within = Part("", max(start_s, whole.start_s), min(end_s, whole.end_s), whole.wall)
        homes, ids = [names.index(name) for name in arenas_of(first)], first.details.get("ids", [])
        if table and ids:
            own = np.isin(table.legend.ids, ids) & (np.isin(table.arenas, homes) | (not homes))
            self.chart = animal_chart(table, np.flatnonzero(own).tolist(), within)
            self.chart_keys = f"animal {', '.join(ids)}", "the others"
        elif table or first.details.get("scale") == "slow":
            self.chart = history.chart(homes[0] if homes else WHOLE, SMALL_POINTS, within)
            self.chart_keys = names[homes[0]] if homes else "observed", "usual"
        if self.chart:
            span_s = np.array([[first.onset_s, self.last.source_s]])
            self.chart.shade(first.kind, self.chart.timeline.place(span_s))


def add_peaks(incidents: Sequence[Incident], times_s: Floats, scores: Floats, most: int) -> None:
    """The scores are the highest of all evidence, so they are an incident's own only while it is alone."""
    spans_s = np.array([(each.first.source_s - 1e-3, each.last.source_s + 1e-3) for each in incidents])
    for incident, (start_s, end_s) in zip(incidents[:most], spans_s, strict=False):
        if incident.first.kind == "behaviour":
            incident.alone = np.count_nonzero((spans_s[:, 0] <= end_s) & (spans_s[:, 1] >= start_s)) == 1
            own = scores[slice(*times_s.searchsorted([start_s, end_s]))] if incident.alone else scores[:0]
            incident.peak = float(np.nanmax(own, initial=max(event.score or 0 for event in incident.events)))


def arenas_of(event: Event) -> list[str]:
    """Return the arenas that an event singles out."""
    return [] if event.details.get("whole") else list(event.details.get("arenas", []))
