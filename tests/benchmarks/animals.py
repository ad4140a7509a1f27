"""Single animals: deaths named, false alarms and cost. Run `python -m tests.benchmarks.animals`."""

import os
import sys
import time
from functools import cache
from pathlib import Path

import numpy as np

from arenawatch.behaviour.animals.scorer import AnimalScorer
from arenawatch.observations import Tracks
from arenawatch.sources.opening import open_source
from arenawatch_trainer.fitting.animals import fit_animals
from arenawatch_trainer.simulation.casualties import CASUALTIES
from tests.benchmarks.tables import heading, row
from tests.casualties import DAY_S, DEATHS_H, cases, renewed, swapped, table

HOUR_S = 3600
GROUPS = {
    "tuning": {
        "fish": ["zebrafish6_a", "zebrafish6_c", "robotfish_1", "robotfish_2", "robotfish_4"],
        "others": ["zebrafish5", "ants20", "larvae_r1", "larvae_r4"],
        "tables": ["flies32_a", "flies32_b", "zebrafish73"],
        "hours": [2],
        "parity": 0,
    },
    "aside": {
        "fish": ["zebrafish6_b", "robotfish_3", "robotfish_5", "robotfish_6"],
        "others": ["termites8", "larvae_r5", "larvae_r6"],
        "tables": ["flies32_c"],
        "hours": [0, 4, 6, 8, 10, 12, 14, 16, 18],
        "parity": 1,
    },
}
TRACKERS = {"as recorded": lambda tracks: tracks, "swapped every 17 s": swapped, "new every 15 s": renewed}


@cache
def read(name):
    return open_source(next(Path(os.environ["ARENAWATCH_DATA"]).glob(f"*/{name}.csv*")))


@cache
def halves(name, tracker="as recorded"):
    tracks = read(name)
    middle_s = tracks.times_s[len(tracks) // 2]
    return fit_animals([TRACKERS[tracker](tracks.between(0, middle_s))]), tracks.between(middle_s, np.inf)


def calm(group):
    heading("Second half of", "Rest limit, s", "Slower than", *(f"Incidents, ids {t}" for t in TRACKERS))
    for name in group["fish"] + group["others"]:
        model, tracks = halves(name)
        counts = [len(cases(halves(name, t)[0], mix(tracks))) for t, mix in TRACKERS.items()]
        row(name, round(model.rest_limit_s), float(np.exp(-model.slowness_limit)), *counts)


def casualties(group, kinds=CASUALTIES):
    heading(
        "Each fish in turn", "Ids", "Trials", "In 5 min", "In 10", "Stays", "Right id", "Others", "Median, s"
    )
    for kind, (befall, cause) in kinds.items():
        for tracker, mix in TRACKERS.items():
            delays_s, stays, right, others = [], 0, 0, 0
            for name in group["fish"]:
                model, tracks = halves(name, tracker)
                for seed, animal in enumerate(np.unique(tracks.ids)):
                    onset_s = tracks.times_s[0] + 33 + 47 * seed
                    changed = befall(tracks, animal, onset_s, seed)
                    found = cases(model, mix(changed))
                    hits = [case for case in found if case.cause == cause and case.start_s > onset_s][:1]
                    delays_s.append(hits[0].start_s - onset_s if hits else np.inf)
                    truth = tracks.ids.max() + 1 if cause == "more" else animal
                    truth = changed.legend.ids[truth] if changed.legend.ids else str(truth)
                    stays += sum(case.end_s == np.inf for case in hits)
                    right += sum(case.ids == [truth] for case in hits)
                    others += len(found) - len(hits)
            soon = [int((np.array(delays_s) <= most_s).sum()) for most_s in (300, 600)]
            right = right if tracker == "as recorded" else ""
            row(kind, tracker, len(delays_s), *soon, stays, right, others, f"{np.median(delays_s):.0f}")


def flies(group):
    heading("flies10_23h, trained on", "Rest limit, s", "Incidents afterwards", "Causes")
    tracks = read("flies10_23h")
    hours = [tracks.between(hour * HOUR_S, (hour + 1) * HOUR_S) for hour in range(24)]
    for hour in group["hours"]:
        start_s, end_s = hour * HOUR_S, (hour + 0.5) * HOUR_S
        model = fit_animals([tracks.between(start_s, end_s)])
        found = cases(model, tracks.between(end_s, np.inf))
        row(f"hour {hour} to {hour + 0.5}", round(model.rest_limit_s), len(found), _causes(found))
    model, unseen = fit_animals(hours[group["parity"] :: 2]), hours[1 - group["parity"] :: 2]
    found = cases(model, *unseen)
    row(("even hours", "odd hours")[group["parity"]], round(model.rest_limit_s), len(found), _causes(found))


def _causes(found):
    return ", ".join(sorted({case.cause for case in found}))


def tables(group):
    heading(
        "Trained on two days of", "Rest limit, h", "Hours to name each death", "Other alerts: id, cause, hour"
    )
    for name in group["tables"]:
        days, deaths_h = read(name), DEATHS_H.get(name, {})
        model = fit_animals([days.between(0, 2 * DAY_S)])
        found = cases(model, days.between(2 * DAY_S, np.inf))
        final = {c.ids[0]: c for c in found if c.ids[0] in deaths_h and c.end_s == np.inf}
        delays = [
            f"{i}: {final[i].start_s / HOUR_S - h:.1f}" if i in final else f"{i}: never"
            for i, h in deaths_h.items()
        ]
        others = [f"{c.ids[0]} {c.cause} {c.start_s / HOUR_S:.0f}" for c in found if c not in final.values()]
        row(name, model.rest_limit_s / HOUR_S, ", ".join(delays), ", ".join(others))


def cost(_group):
    heading("Job", "CPU time")
    rng, bins = np.random.default_rng(0), 7 * 24 * 60
    amounts = rng.poisson(3, (bins, 100)) * (rng.random((bins, 100)) < 0.4) * 1.0
    week = table(amounts)
    model = _timed("Train on a week of 100 animals' activity, s", lambda: fit_animals([week]))
    _timed("Scan it, s", lambda: sum(1 for _ in AnimalScorer(model).push(week)))
    paths = rng.normal(0, 2, (30 * HOUR_S, 20, 2)).cumsum(axis=0)
    hour = Tracks.from_paths(np.arange(len(paths)) / 30, paths)
    model = fit_animals([hour.between(0, 600)])
    _timed("Scan a day of 20 animals at 30 fps, s", lambda: list(AnimalScorer(model).push(hour)), 24)
    scorer, frames = AnimalScorer(model), [hour.cut(i, i + 1) for i in range(9000)]
    _timed("Push one frame, on average, µs", lambda: [list(scorer.push(f)) for f in frames], 1e6 / 9000)


def _timed(job, work, factor=1):
    start = time.process_time()
    result = work()
    row(job, (time.process_time() - start) * factor)
    return result


if __name__ == "__main__":
    for title in sys.argv[1:] or GROUPS:
        print(f"\n## Recordings: {title}")
        for part in calm, casualties, flies, tables:
            part(GROUPS[title])
    cost(None)
