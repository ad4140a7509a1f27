"""Charts over time, laid out for templates/parts.html. Their size does not grow with the recording.

Places are percentages, so that a chart fits any screen while its text keeps its size.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from arenawatch.core.arrays import Floats
from arenawatch.core.durations import DAY_S
from arenawatch.core.wording import clock
from arenawatch_trainer.reports.wall_clock import WallClock, written

COLUMNS = 600
TIME_LABELS, VALUE_LABELS = 6, 4  # at most, which a phone has room for
TIME_STEPS_S = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200)
NAMED_SHARE = 0.06  # of the width; a narrower part has no room for a name
LEAST_TOP, HIGHEST_TOP = 1.25, 5.0  # of a score's axis, so that the threshold always shows clearly


@dataclass(frozen=True)
class Part:
    """One recording's stretch of the time axis, on its own clock."""

    name: str
    start_s: float
    end_s: float
    wall: WallClock = field(default_factory=WallClock)


class Timeline:
    """Recordings laid end to end. Without `dates`, midnight is labelled as a time like any other."""

    def __init__(self, parts: Sequence[Part], *, dates: bool = True) -> None:
        self.parts, self._dates = parts, dates
        lengths_s = np.array([max(part.end_s - part.start_s, 1e-3) for part in parts])
        self.total_s = float(lengths_s.sum())
        self._origins_s = np.cumsum(lengths_s) - lengths_s - [part.start_s for part in parts]

    def place(self, times_s: Floats | float, part: np.ndarray | int = 0) -> Floats:
        placed: Floats = np.clip(100 * (times_s + self._origins_s[part]) / self.total_s, 0, 100)
        return placed

    @property
    def labels(self) -> list[tuple[float, str]]:
        least_s = self.total_s / TIME_LABELS
        step_s = next((s for s in TIME_STEPS_S if s >= least_s), DAY_S * math.ceil(least_s / DAY_S))
        labels: list[tuple[float, str]] = []
        for index, part in enumerate(self.parts):
            start_s, end_s = part.wall.local_s(np.array([part.start_s, part.end_s]))
            for number in range(math.ceil(start_s / step_s - 0.01), int(end_s // step_s) + 1):
                x = float(self.place(part.wall.time_s(number * step_s), index))
                if labels and x - labels[-1][0] < 80 / TIME_LABELS:
                    labels.pop()  # the next recording's first label matters more than this one's last
                labels.append(
                    (x, self._label(number * step_s, step_s) if part.wall else clock(number * step_s))
                )
        return labels

    def _label(self, local_s: float, step_s: float) -> str:
        if self._dates and not local_s % DAY_S:
            return written(local_s, "%-d %b")
        return written(local_s, "%H:%M:%S" if step_s < 60 else "%H:%M")

    @property
    def names(self) -> list[tuple[float, float, str]]:
        """The left edge, the width and the name of each part, if there are several."""
        edges = [(self.place(np.array([p.start_s, p.end_s]), i), p.name) for i, p in enumerate(self.parts)]
        wide = [
            (left, right - left, name) for (left, right), name in edges if right - left > 100 * NAMED_SHARE
        ]
        return wide if len(edges) > 1 else []


@dataclass
class Chart:
    """`shapes` holds a CSS class and an SVG path for each thing drawn, in a box of 100 by 100."""

    title: str
    timeline: Timeline
    low: float
    high: float
    shapes: list[tuple[str, str]] = field(default_factory=list)
    marks: list[tuple[float, int]] = field(default_factory=list)  # the places of numbered incidents
    clipped: bool = False

    @classmethod
    def around(cls, title: str, timeline: Timeline, *values: Floats) -> "Chart":
        known = np.concatenate([each[np.isfinite(each)] for each in values])
        low, high = (float(known.min()), float(known.max())) if len(known) else (0.0, 1.0)
        margin = 0.08 * (high - low) or 0.5
        return cls(title, timeline, low - margin if low else 0.0, high + margin)

    @classmethod
    def from_zero(cls, title: str, timeline: Timeline, *values: Floats) -> "Chart":
        return cls.around(title, timeline, np.zeros(1), *values)

    @classmethod
    def of_scores(
        cls, title: str, timeline: Timeline, places: Floats, scores: Floats, step_s: float
    ) -> "Chart":
        peak = float(np.nanmax(scores, initial=0))
        chart = cls(
            title, timeline, 0, min(max(1.08 * peak, LEAST_TOP), HIGHEST_TOP), clipped=peak > HIGHEST_TOP
        )
        judged = np.concatenate([[0], places[np.isfinite(scores)], [100]])
        gaps = np.flatnonzero(np.diff(judged) > _reach(timeline, step_s))
        chart.shade("unjudged", zip(judged[gaps], judged[gaps + 1], strict=True))
        chart.line("observed", places, scores, step_s)
        chart.level("threshold", 1)
        return chart

    @property
    def levels(self) -> list[tuple[float, str]]:
        least = (self.high - self.low) / VALUE_LABELS
        step = next(s for m in (1, 2, 5, 10) if (s := m * 10.0 ** math.floor(math.log10(least))) >= least)
        numbers = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        return [(float(self._y(n * step)), f"{n * step:.4g}".replace("-", "−")) for n in numbers]

    def level(self, style: str, value: float) -> None:
        self.shapes.append((style, f"M0 {self._y(value):.1f}H100"))

    def line(self, style: str, places: Floats, values: Floats, step_s: float) -> None:
        """Draw values about `step_s` apart. A column keeps its extremes, so no spike is lost."""
        known = np.flatnonzero(np.isfinite(values))
        known = known[np.argsort(places[known], kind="stable")]
        if not len(known):
            return
        x, y = places[known], self._y(values[known])
        starts = np.flatnonzero(np.diff((x * COLUMNS / 100).astype(int), prepend=-1))
        broken = np.diff(x, prepend=-np.inf)[starts] > _reach(self.timeline, step_s)
        tops, bottoms = np.minimum.reduceat(y, starts), np.maximum.reduceat(y, starts)
        steps = [
            f"{'M' if jump else 'L'}{at:.2f} {first:.1f}"
            + (f"V{second:.1f}" if jump or first != second else "")
            for jump, at, first, second in zip(
                broken,
                x[starts],
                *np.where(y[starts] > (tops + bottoms) / 2, [bottoms, tops], [tops, bottoms]),
                strict=True,
            )
        ]
        self.shapes.append((style, "".join(steps)))

    def band(self, places: Floats, lows: Floats, highs: Floats) -> None:
        known = np.isfinite(lows + highs)
        x, y = np.r_[places[known], places[known][::-1]], self._y(np.r_[lows[known], highs[known][::-1]])
        if known.any():
            self.shapes.append(
                ("band", f"M{' '.join(f'{a:.2f} {b:.1f}' for a, b in zip(x, y, strict=True))}Z")
            )

    def shade(self, style: str, spans: Iterable[tuple[float, float] | Floats]) -> None:
        """Shade between pairs of places, behind all else."""
        covered = np.zeros(COLUMNS + 2, int)
        for left, right in spans:
            first = min(int(left * COLUMNS / 100), COLUMNS - 1)
            covered[first + 1 : max(first + 1, round(right * COLUMNS / 100)) + 1] = 1
        edges = np.flatnonzero(np.diff(covered)).reshape(-1, 2) * 100 / COLUMNS
        if len(edges):
            self.shapes.insert(0, (style, "".join(f"M{a:.2f} 0H{b:.2f}V100H{a:.2f}Z" for a, b in edges)))

    def _y(self, values: Floats | float) -> Floats:
        y: Floats = np.clip(100 * (self.high - np.asarray(values)) / (self.high - self.low), 0, 100)
        return y


def _reach(timeline: Timeline, step_s: float) -> float:
    """How far apart two points may be and still be joined."""
    return 100 * max(3 * step_s / timeline.total_s, 1 / COLUMNS)
