"""Activity over hours and days, beside what the slow model takes to be usual."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from arenawatch.behaviour.slow.scorer import SlowScorer
from arenawatch.core.arrays import Floats
from arenawatch.core.durations import DAY_S
from arenawatch.model.schema import Model
from arenawatch.observations import Activity, Tracks
from arenawatch_trainer.reports.charts import Chart, Part, Timeline
from arenawatch_trainer.reports.wall_clock import WallClock

WHOLE = -1  # the column of all the animals together, which follows the arenas'
POINTS, SMALL_POINTS = 300, 120  # in a chart; each is a mean, so that days are not a blur of single minutes
LEAST_STEPS = 3  # fewer make no chart


def scale_of(model: Model) -> tuple[str, float]:
    """Return what to call activity, and the factor from the source's amount a second."""
    if model.regimes or model.unit:
        return f"Mean speed, {model.unit or 'units'}/s", model.per_unit
    return "Mean activity a minute", 60.0


class ActivityLog:
    """Follows one source with the model's own slow scorer, and keeps each step's activity."""

    def __init__(self, model: Model) -> None:
        arenas = len(model.arenas.names) or 1
        self._scorer = SlowScorer(model.slow, model.false_alarms_per_day, arenas) if model.slow else None
        self._times_s = [np.empty(0)]
        self._values = [np.empty((0, arenas + (arenas > 1), 2), np.float32)]

    def push(self, block: Tracks | Activity) -> None:
        if not self._scorer or not len(block):
            return
        for course in filter(None, (self._scorer.course for _ in self._scorer.push(block))):
            self._times_s.append(course.times_s)
            self._values.append(np.stack([course.observed, course.expected], axis=2, dtype=np.float32))

    @property
    def steps(self) -> tuple[Floats, Floats]:
        """Each step's end, and (steps, columns, 2) the observed and the usual activity."""
        return np.concatenate(self._times_s), np.concatenate(self._values)


@dataclass(frozen=True)
class History:
    """The steps of the recordings on one timeline, in the units that are shown."""

    title: str
    timeline: Timeline
    step_s: float
    parts: np.ndarray
    times_s: Floats  # each step's middle
    values: Floats  # (steps, columns, 2) observed and usual

    @classmethod
    def of(cls, model: Model, timeline: Timeline, logs: Sequence[ActivityLog]) -> "History | None":
        """`logs` has one for each part of the timeline. Return None if there is too little to draw."""
        times_s, values = zip(*(log.steps for log in logs), strict=True)
        parts = np.repeat(np.arange(len(logs)), [len(each) for each in times_s])
        if not model.slow or len(parts) < LEAST_STEPS:
            return None
        (title, factor), step_s = scale_of(model), model.slow.whole.step_s
        middles_s = np.concatenate(times_s) - step_s / 2
        return cls(title, timeline, step_s, parts, middles_s, factor * np.concatenate(values))

    def means(self, column: int) -> Floats:
        """Return the mean of the observed and of the usual activity, NaN if nothing was seen."""
        seen = self.values[np.isfinite(self.values[:, column, 0]), column]
        return seen.mean(axis=0, dtype=float) if len(seen) else np.full(2, np.nan)

    def chart(self, column: int = WHOLE, points: int = POINTS, within: Part | None = None) -> Chart:
        """Chart all the time, or only what lies `within` a stretch of the one recording."""
        timeline = Timeline([within]) if within else self.timeline
        rows = slice(*self.times_s.searchsorted([within.start_s, within.end_s])) if within else slice(None)
        places = timeline.place(self.times_s[rows], self.parts[rows])
        return paired(self.title, timeline, places, self.values[rows, column], self.step_s, points)

    def day_chart(self, model: Model) -> Chart:
        """Draw each day of the reference over the model's daily profile."""
        assert model.slow
        slots_s, usual = model.slow.whole.day()
        timeline = Timeline([Part("", 0, DAY_S, WallClock([0], [0]))], dates=False)
        usual, days = usual * scale_of(model)[1], []
        for index, part in enumerate(self.timeline.parts):
            rows = np.flatnonzero((self.parts == index) & bool(part.wall))
            dates, hours_s = np.divmod(part.wall.local_s(self.times_s[rows]), DAY_S)
            days += [
                averaged(timeline.place(hours_s[own]), self.values[rows[own], WHOLE, 0], SMALL_POINTS)
                for own in (dates == date for date in np.unique(dates))
            ]
        chart = Chart.from_zero(f"{self.title}, by time of day", timeline, usual, *(day for _, day in days))
        for places, day in days:
            chart.line("day", places, day, max(self.step_s, DAY_S / SMALL_POINTS))
        chart.line("profile", timeline.place(slots_s + self.step_s / 2), usual, self.step_s)
        return chart


def paired(
    title: str, timeline: Timeline, places: Floats, values: Floats, step_s: float, points: int
) -> Chart:
    """Chart `values` (steps, 2): what was observed, and what it is to be compared with."""
    observed, expected = (averaged(places, column, points) for column in values.T)
    chart = Chart.from_zero(title, timeline, observed[1], expected[1])
    for style, line in (("expected", expected), ("observed", observed)):
        chart.line(style, *line, max(step_s, timeline.total_s / points))
    return chart


def averaged(places: Floats, values: Floats, points: int) -> tuple[Floats, Floats]:
    """Return the mean place and value within each of `points` equal parts of the axis that has any."""
    known = np.isfinite(values)
    cells = np.unique((places[known] * points / 100).astype(int), return_inverse=True)[1]
    x, y = (np.bincount(cells, each[known]) / np.bincount(cells) for each in (places, values))
    return x, y


def animal_chart(table: Activity, columns: Sequence[int], within: Part) -> Chart:
    """Chart some animals of a table against all the others."""
    rows, timeline = table.between(within.start_s, within.end_s), Timeline([within])
    rates, own = 60 * rows.amounts / rows.widths_s[:, None], np.isin(np.arange(len(table.arenas)), columns)
    means = [np.ma.masked_invalid(rates[:, each]).mean(axis=1).filled(np.nan) for each in (own, ~own)]
    places, step_s = timeline.place(rows.times_s + rows.widths_s / 2), float(np.median(table.widths_s))
    return paired("Activity a minute", timeline, places, np.transpose(means), step_s, SMALL_POINTS)
