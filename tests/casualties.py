"""Running the single-animal scorer alone, and trackers that mix up ids."""

from dataclasses import dataclass, replace

import numpy as np

from arenawatch.behaviour.animals.scorer import AnimalScorer
from arenawatch.behaviour.scorer import Explanation
from arenawatch.observations import Activity, Legend

DAY_S = 86_400
# Hours from the first row to the last beam crossing. The first row is at 08:00 on 1 July.
DEATHS_H = {
    "flies32_a": {"30": 130.78, "27": 160.48, "28": 189.87},
    "flies32_b": {"24": 115.55, "20": 152.43, "4": 155.07, "8": 186.5},
    "flies32_c": {"28": 45.85, "23": 144.35, "17": 162.57},
}


@dataclass
class Case:
    cause: str
    subject: str
    start_s: float
    told: Explanation
    end_s: float = np.inf

    @property
    def ids(self):
        return self.told.details["ids"]


def cases(model, *blocks, scorer=None):
    """Return each stretch for which an animal is in alert."""
    scorer, found, current = scorer or AnimalScorer(model), [], {}
    for verdicts in (verdicts for block in blocks for verdicts in scorer.push(block)):
        for step, time_s in enumerate(verdicts.times_s):
            subjects = verdicts.subjects(step)
            for key in current.keys() - subjects:
                current.pop(key).end_s = time_s
            for key in sorted(subjects.keys() - current):
                current[key] = Case(scorer.causes[key[1]], key[2], time_s, verdicts.explain(step, *key))
                found.append(current[key])
    return found


def swapped(tracks, every_s=17, seed=0):
    """Deal the ids out afresh so often."""
    periods = np.repeat(tracks.times_s // every_s, tracks.counts).astype(int)
    deals = np.random.default_rng(seed).random((periods.max() + 1, tracks.ids.max() + 1)).argsort(axis=1)
    return replace(tracks, ids=deals[periods, tracks.ids].astype(np.int32), legend=Legend())


def renewed(tracks, every_s=15):
    """Give each animal an id that was never used before, so often, each at its own moment."""
    count = tracks.ids.max() + 1
    periods = np.repeat(tracks.times_s, tracks.counts) / every_s + tracks.ids / count
    return replace(tracks, ids=(periods.astype(int) * count + tracks.ids).astype(np.int32), legend=Legend())


def by_the_minute(tracks):
    """Return each id's distance in each minute as a table, along its path at five samples a second."""
    times_s, paths = tracks.times_s, tracks.to_paths()
    starts_s = np.arange(times_s[0], times_s[-1] - 60, 60)
    amounts = np.full((len(starts_s), paths.shape[1]), np.nan)
    for column, path in enumerate(paths.transpose(1, 0, 2)):
        seen = np.flatnonzero(np.isfinite(path[:, 0]))
        seen = seen[np.unique(times_s[seen] // 0.2, return_index=True)[1]]
        strides = np.linalg.norm(np.diff(path[seen], axis=0), axis=1)
        rows, sums = (
            np.histogram(times_s[seen[1:]], [*starts_s, starts_s[-1] + 60], weights=w)[0]
            for w in (None, strides)
        )
        amounts[rows > 0, column] = sums[rows > 0]
    return table(amounts, starts_s)


def table(amounts, times_s=None):
    bins, animals = amounts.shape
    times_s = np.arange(bins) * 60.0 if times_s is None else times_s
    names = tuple(map(str, range(animals)))
    return Activity(
        times_s, np.full(bins, 60.0), np.full(bins, np.nan), amounts, np.zeros(animals, int), Legend(names)
    )
