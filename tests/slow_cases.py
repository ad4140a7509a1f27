"""Made-up days, real recordings and the story of a scan, for the slow model's tests and benchmark."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from arenawatch.behaviour.slow.scorer import SlowScorer
from arenawatch.observations import Activity, Legend, Tracks

HOUR, DAY = 3600, 86_400
MIDNIGHT = 20_878 * DAY  # 1 March 2027
LIGHTS_FAIL_S = 4 * DAY + 16 * 60  # in the real flies32 tables


def days(count, seed, *, first=0, late_s=0, meal_h=9, factor=lambda t: 1.0, animals=32, bin_s=60):
    """Return a table of animals with lights on from 08:00 to 20:00, a meal, and moods that come and go.

    `factor` scales activity by the seconds from the table's start; counts are drawn after that.
    """
    rng = np.random.default_rng(seed)
    times = np.arange(0, count * DAY, bin_s, dtype=float)
    hours = (times - (late_s(times) if callable(late_s) else late_s)) % DAY / HOUR
    rhythm = np.where((hours >= 8) & (hours < 20), 1, 0.25) * (
        1 + 1.2 * ((hours >= meal_h) & (hours < meal_h + 1 / 3))
    )
    knots = np.arange(0, count * DAY + HOUR, 1800)
    mood = np.interp(times, knots, rng.normal(0, 0.04, len(knots)))
    means = (20 * bin_s / 60 * rhythm * np.exp(mood))[:, None] * np.linspace(0.7, 1.3, animals)
    means = means * np.reshape(factor(times), (-1, 1)) * rng.gamma(8, 1 / 8, means.shape)
    names, local = tuple(map(str, range(animals))), MIDNIGHT + first * DAY + times
    amounts = rng.poisson(means).astype(float)
    return Activity(
        times, np.full(len(times), float(bin_s)), local, amounts, np.zeros(animals, int), Legend(names)
    )


def rows(table, chosen):
    columns = ("times_s", "widths_s", "local_s", "amounts")
    return replace(table, **{name: getattr(table, name)[chosen] for name in columns})


def read_activity(path):
    table = pd.read_csv(path, parse_dates=["time"]).pivot_table(index="time", columns="id", values="activity")
    local = table.index.to_numpy("datetime64[s]").astype(float)
    widths, names = np.full(len(local), np.median(np.diff(local))), tuple(map(str, table.columns))
    return Activity(
        local - local[0], widths, local, table.to_numpy(float), np.zeros(len(names), int), Legend(names)
    )


def read_paths(path):
    table = pd.read_csv(path).rename(columns={"x_mm": "x", "y_mm": "y"})
    (times, frames), (ids, columns) = (np.unique(table[c], return_inverse=True) for c in ("time_s", "id"))
    paths = np.full((len(times), len(ids), 2), np.nan)
    paths[frames, columns] = table[["x", "y"]]
    return times, paths


def halves(times, paths):
    tracks = Tracks.from_paths(times, paths)
    return tracks.cut(0, len(tracks) // 2), tracks.cut(len(tracks) // 2, len(tracks))


@dataclass
class Scan:
    times_s: np.ndarray
    scores: np.ndarray
    alert: np.ndarray
    incidents: list  # (when it opened, its cause, its explanation)

    def share(self, start_s=-np.inf, end_s=np.inf):
        return float(self.alert[(self.times_s > start_s) & (self.times_s <= end_s)].mean())

    def delay_s(self, onset_s):
        return min((opened - onset_s for opened, *_ in self.incidents if opened > onset_s), default=np.inf)


def scorer_of(model, false_alarms_per_day=0.3, **units):
    return SlowScorer(model, false_alarms_per_day, len(model.groups[0].offsets), **units)


def scan(model, *blocks, scorer=None, arena=0):
    """Open an incident when a cause reaches 1, and keep it while that cause's hold does."""
    scorer, steps, incidents, cause, subjects = scorer or scorer_of(model), [], [], None, {}
    for verdicts in (verdicts for block in blocks for verdicts in scorer.push(block)):
        for step, time_s in enumerate(verdicts.times_s):
            if cause is not None and verdicts.holds[step, arena, cause] < 1 and verdicts.settled[step, arena]:
                cause = None
            if cause is None and verdicts.scores[step, arena] >= 1:
                cause = int(verdicts.causes[step, arena].argmax())
                incidents.append((time_s, scorer.causes[cause], verdicts.explain(step, arena, cause, "")))
            before, subjects = subjects, verdicts.subjects(step)
            for _, way, subject in (key for key in subjects if key[0] == arena and key not in before):
                incidents.append((time_s, scorer.causes[way], verdicts.explain(step, arena, way, subject)))
            steps.append((time_s, verdicts.scores[step, arena], cause is not None))
    times_s, scores, alert = np.reshape(steps, (-1, 3)).T
    return Scan(times_s, scores, alert > 0, incidents)
