"""The slow model alone, at its share of the default budget, beside two charts that a lab might keep.

Usage: ARENAWATCH_DATA=... python -m tests.benchmarks.slow [--aside]
With --aside it runs on the recordings that were set aside while the defaults were chosen.
"""

import os
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from arenawatch.behaviour.measures import Measures, measure_tracks
from arenawatch.observations import Tracks
from arenawatch_trainer.fitting.slow.training import fit_slow
from arenawatch_trainer.simulation.scene import Scene
from tests.benchmarks.tables import heading, row
from tests.slow_cases import (
    DAY,
    HOUR,
    LIGHTS_FAIL_S,
    days,
    halves,
    read_activity,
    read_paths,
    rows,
    scan,
    scorer_of,
)

TRIALS = 8


def fitted(*references):
    return fit_slow(references).model


def paced(times, paths, pace):
    """Play paths at `pace`, by choosing among real frames, so that nothing is smoothed or scaled."""
    played = np.cumsum(pace) - pace[0]
    return Tracks.from_paths(times[: len(pace)], paths[np.rint(played).astype(int)])


def calm_halves(data, names):
    heading("Second half of", "Incidents", "Highest score")
    for name in names:
        first, second = halves(*read_paths(next(data.glob(f"tracks/{name}.csv*"))))
        result = scan(fitted(first), second)
        row(name, len(result.incidents), np.nanmax(result.scores))


def seasonal_chart_min(table, scale):
    """A half-hour mean against that time of day's, with its limit at the next two calm days' highest."""
    means = scale(pd.Series(np.nanmean(table.amounts, axis=1)).rolling(30, min_periods=1).mean().to_numpy())
    minutes = (table.times_s % DAY // 60).astype(int)
    training = table.times_s < 2 * DAY
    errors = np.abs(means - pd.Series(means[training]).groupby(minutes[training]).mean().to_numpy()[minutes])
    limit = errors[~training & (table.times_s < LIGHTS_FAIL_S)].max()
    alarms_s = table.times_s[(table.times_s >= LIGHTS_FAIL_S) & (errors > limit)] + 60
    return (min(alarms_s, default=np.inf) - LIGHTS_FAIL_S) / 60


def lights(data, names):
    charts = "Seasonal chart", "The same, of logs"
    heading("Flies", "False incidents", "Calm in alert", "Minutes", *charts, "Incidents", "Open after")
    for name in names:
        table = read_activity(data / f"activity/flies32_{name}.csv.gz")
        training = table.times_s < 2 * DAY
        result = scan(fitted(rows(table, training)), rows(table, ~training))
        false = sum(opened <= LIGHTS_FAIL_S for opened, *_ in result.incidents)
        delay_s = result.delay_s(LIGHTS_FAIL_S)
        calm, after = result.share(end_s=LIGHTS_FAIL_S), result.share(LIGHTS_FAIL_S + min(delay_s, DAY) - 1)
        rivals = (seasonal_chart_min(table, scale) for scale in (np.asarray, np.log))
        row(name, false, calm, delay_s / 60, *rivals, len(result.incidents) - false, after)


def flies_day(data, starts_h, parity):
    times, paths = read_paths(data / "tracks/flies10_23h.csv.gz")
    tracks = Tracks.from_paths(times, paths)
    heading("Flies' 30 minutes from hour", "Incidents in the rest", "In alert")
    for start_h in starts_h:
        end_s = (start_h + 0.5) * HOUR
        result = scan(fitted(tracks.between(start_h * HOUR, end_s)), tracks.between(end_s, np.inf))
        row(start_h, len(result.incidents), result.share())

    hours = [tracks.between(hour * HOUR, (hour + 1) * HOUR) for hour in range(24)]
    model, others = fitted(*hours[parity::2]), hours[1 - parity :: 2]
    results = [scan(model, hour) for hour in others]
    speeds = [np.nanmean(Measures.joined(b.per_arena() for b in measure_tracks([h])).speed) for h in others]
    caught = {"fast2": [], "third_stop": []}
    for hour in (hour for hour, speed in zip(others, speeds, strict=True) if speed > np.median(speeds)):
        start = int(times.searchsorted(hour.times_s[0]))
        for onset in (1800, 3600):  # frames
            frames = np.arange(onset + 1920)
            own_times, own, onset_s = times[start:], paths[start:], times[start + onset]
            stopped = own[frames].copy()
            chosen = np.random.default_rng(start + onset).permutation(10)[:3]
            stopped[onset:, chosen] = stopped[onset, chosen]
            fast = paced(own_times, own, np.where(frames < onset, 1, 2))
            for name, changed in zip(
                caught, (fast, Tracks.from_paths(own_times[frames], stopped)), strict=True
            ):
                caught[name].append(scan(model, changed).delay_s(onset_s) <= 900)
    heading(
        "Trained on hours", "Incidents in the others", "In alert", *(f"{name} in 15 min" for name in caught)
    )
    incidents, share = sum(len(r.incidents) for r in results), np.mean([r.share() for r in results])
    row(("even", "odd")[parity], incidents, share, *(f"{sum(c)} of {len(c)}" for c in caught.values()))


def five_minute_chart_min(tracks):
    """Minutes from 75 until a 5-minute mean is 4 SD from the first hour's. Earlier alarms are forgiven."""
    means = (
        pd.Series(Measures.joined(b.per_arena() for b in measure_tracks([tracks])).speed).rolling(5).mean()
    )
    outside = (means - means[:60].mean()).abs() > 4 * means[:60].std()
    return min(np.flatnonzero(outside[75:]) + 1, default=np.inf)


def ramps(seeds):
    heading(
        "Ramp, hours", "Median minutes", "5-minute mean, 4 SD", "Sooner", "One incident", "Onset error, min"
    )
    scenes = [Scene("swarm", 5 * HOUR, objects=24, fps=5, seed=seed).paths() for seed in seeds]
    for hours in (1, 3):
        trials = []
        for times, paths in scenes:
            since = (times[times < (1.5 + hours) * HOUR] - 1.25 * HOUR) / (hours * HOUR)
            played = np.cumsum(1 - 0.3 * np.clip(since, 0, 1)) - 1
            before, share = played.astype(int), (played % 1)[:, None, None]
            moved = paths[before] * (1 - share) + paths[before + 1] * share
            jitter = np.random.default_rng(0).normal(0, 0.3, moved.shape)  # added last, so it is not slowed
            tracks = Tracks.from_paths(times[: len(moved)], moved + jitter)
            result = scan(fitted(tracks.between(0, HOUR)), tracks.between(HOUR, np.inf))
            onset_s = result.incidents[0][2].onset_s if result.incidents else np.nan
            ours = result.delay_s(1.25 * HOUR) / 60
            trials.append(
                (ours, five_minute_chart_min(tracks), len(result.incidents) == 1, onset_s / 60 - 75)
            )
        ours, chart, single, errors = np.transpose(trials)
        counts = (f"{int(np.sum(won))} of {len(trials)}" for won in (ours < chart, single))
        row(hours, np.median(ours), np.median(chart), *counts, np.median(errors))


def slowed_larvae(data, names):
    heading("Larvae, slowed by a third after 15 min", "In alert from 7 min on", "Left alone")
    for name in names:
        times, paths = read_paths(data / f"tracks/{name}.csv")
        onset = int(times.searchsorted(900))
        tracks = Tracks.from_paths(times, paths)
        slowed = paced(times, paths, np.where(np.arange(len(times)) < onset, 1, 2 / 3))
        model = fitted(tracks.between(0, 900))
        row(name, *(scan(model, t.between(900, np.inf)).share(900 + 419) for t in (slowed, tracks)))


def treatments(data):
    heading(
        "Treatment, as one group",
        "In alert from 7 min on",
        "Incidents",
        "As a plate: in alert",
        "Dishes named",
    )
    for path in sorted(data.glob("treatments/*.csv.gz")):
        plate = as_plate(*read_paths(path))
        before, after, dishes = plate.between(0, 900), plate.between(900, np.inf), int(plate.ids.max()) + 1
        result, model = scan(fitted(before), after), fit_slow([before], arenas=dishes).model
        apart = scan(model, after, arena=dishes).share(900 + 419), np.isfinite(named(model, after)[:-1]).sum()
        row(path.name.split(".")[0], result.share(900 + 419), len(result.incidents), *apart)


def as_plate(times, paths):
    tracks = Tracks.from_paths(times, paths)
    return replace(tracks, arenas=tracks.ids.astype(np.int16))


def named(model, tracks):
    """Return the time at which each column first alerts."""
    scorer = scorer_of(model)
    times_s, scores = map(
        np.concatenate, zip(*((v.times_s, v.scores) for v in scorer.push(tracks)), strict=True)
    )
    return np.where(scores >= 1, times_s[:, None], np.inf).min(axis=0)


def shuffled_wells(paths, frames, rng):
    """Make 24 long paths from real ones, by joining random half-minutes of one animal's steps."""
    steps = np.nan_to_num(np.diff(paths, axis=0))
    rows = (rng.integers(0, len(steps) - 150, (frames // 150, 1, 24)) + np.arange(150)[:, None]).reshape(
        -1, 24
    )
    return steps[rows, np.arange(24) % paths.shape[1]].cumsum(axis=0)


def wells(data, seeds):
    heading(
        "4 of 24 wells slow", "Median minutes", "Never named", "Others named", "The plate's 5-minute mean"
    )
    times, ants = np.arange(45_000) / 5, read_paths(data / "tracks/ants20.csv")[1][::6]
    fish = read_paths(data / "tracks/zebrafish5.csv")[1][::6]
    sources = {
        "simulated": lambda seed: Scene("swarm", 5 * HOUR, objects=24, fps=5, seed=seed).paths()[1],
        "fish": lambda seed: shuffled_wells(fish, 45_150, np.random.default_rng(seed)),
        "ants": lambda seed: shuffled_wells(ants, 45_150, np.random.default_rng(seed)),
    }
    for name, source in sources.items():
        delays, others, charts = [], 0, []
        for seed in seeds:
            steps = np.diff(source(seed)[:45_001], axis=0)
            steps[:, :4] *= 1 - 0.3 * np.clip(times / HOUR - 1.25, 0, 1)[:, None, None]
            plate = as_plate(
                times, steps.cumsum(axis=0) + np.random.default_rng(0).normal(0, 0.1, steps.shape)
            )
            first_s = named(fit_slow([plate.between(0, HOUR)], arenas=24).model, plate.between(HOUR, np.inf))
            delays += list(first_s[:4] / 60 - 75)
            others += int(np.isfinite(first_s[4:24]).sum())
            charts.append(five_minute_chart_min(replace(plate, arenas=None)))
        row(name, np.median(delays), f"{np.isinf(delays).sum()} of {len(delays)}", others, np.median(charts))


def cost():
    heading("A week of 100 animals", "CPU seconds")
    week, started = days(7, seed=0, animals=100), time.process_time()
    model = fitted(week)
    row("train", (trained := time.process_time()) - started)
    list(scorer_of(model).push(week))
    row("scan", time.process_time() - trained)


def main():
    data = Path(os.environ["ARENAWATCH_DATA"])
    if "--aside" in sys.argv:
        calm_halves(
            data, ["robotfish_3", "robotfish_5", "robotfish_6", "zebrafish6_b", "larvae_r5", "larvae_r6"]
        )
        lights(data, "c")
        flies_day(data, (0.5, 1, 3, 4), parity=1)
        ramps(range(100, 100 + TRIALS))
        slowed_larvae(data, ["larvae_r5", "larvae_r6"])
        wells(data, range(100, 104))
        treatments(data)
    else:
        fish = ["zebrafish6_a", "zebrafish6_c", "robotfish_1", "robotfish_2", "robotfish_4", "zebrafish5"]
        calm_halves(data, [*fish, "ants20", "larvae_r1", "larvae_r4"])
        lights(data, "ab")
        flies_day(data, (2,), parity=0)
        ramps(range(TRIALS))
        slowed_larvae(data, ["larvae_r1", "larvae_r4"])
        wells(data, range(4))
        cost()


if __name__ == "__main__":
    main()
