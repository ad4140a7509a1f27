"""All scorers together on long real recordings and on arenas: python -m tests.benchmarks.weeks PART."""

import os
import time
from dataclasses import replace
from pathlib import Path

import click
import numpy as np

from arenawatch.model.matching import matched
from arenawatch.observations import Legend, Tracks
from arenawatch.pipeline import Pipeline
from arenawatch.sources.opening import open_source
from arenawatch_trainer.data.references import Piece
from arenawatch_trainer.evaluation.trials import catch_rates
from arenawatch_trainer.simulation.disturbances import DISTURBANCES, Paths
from arenawatch_trainer.training import fit_model
from tests.benchmarks.detection_cases import SET_ASIDE, halves, recording
from tests.benchmarks.tables import heading, row

FISH = ["zebrafish6_c", *(f"robotfish_{number}" for number in range(1, 7))]
HOUR_S = 3600
COLUMNS = "Incidents", "Fast, slow, single", "In alert"


@click.group()
def main():
    pass


def incidents(model, parts):
    """Return the number of behaviour incidents, the same by scale, and the share of the time in alert."""
    scales, alert_s = [], 0.0
    for part in parts:
        pipeline, open_now, since_s = Pipeline(model), set(), 0.0
        events = pipeline.push_tracks(matched(model, part)).events + pipeline.finish()
        for event in (event for event in events if event.kind == "behaviour"):
            scales += [event.details["scale"]] * (event.state == "firing")
            alert_s, since_s = alert_s + (event.source_s - since_s) * bool(open_now), event.source_s
            open_now = (
                open_now - {event.incident} if event.state == "resolved" else open_now | {event.incident}
            )
    by_scale = ", ".join(str(scales.count(scale)) for scale in ("fast", "slow", "animal"))
    return len(scales), by_scale, f"{alert_s / sum(part.duration_s for part in parts):.1%}"


@main.command()
def fish():
    """Trained on the first half of each recording, and run on the second."""
    heading("Recording", "Set aside", *COLUMNS, "freeze caught")
    for name in FISH:
        train, test = halves(name)
        model = fit_model([train]).model
        (rate,) = catch_rates(model, [test], 8, {"freeze": DISTURBANCES["freeze"]})
        row(name, name in SET_ASIDE, *incidents(model, [test.tracks]), f"{rate.caught} of {rate.trials}")


@main.command()
def flies():
    """A day of ten flies. The defaults were chosen on the reference from hour 2."""
    heading("Trained on", *COLUMNS)
    tracks = recording("flies10_23h")
    for hour in (2, 1, 5):
        start_s, end_s = hour * HOUR_S, (hour + 0.5) * HOUR_S
        model = fit_model([Piece("flies", tracks.between(start_s, end_s))]).model
        row(f"30 minutes from hour {hour}", *incidents(model, [tracks.between(end_s, np.inf)]))
    hours = [tracks.between(hour * HOUR_S, (hour + 1) * HOUR_S) for hour in range(24)]
    row("Even hours", *incidents(fit_model([Piece("flies", each) for each in hours[::2]]).model, hours[1::2]))


@main.command()
def treatments():
    """Each file as a plate, trained on the 15 minutes before the drop. None was used for tuning."""
    heading("Recording", "In alert from 7 minutes after the drop", "Incidents after the drop")
    for path in sorted(Path(os.environ["ARENAWATCH_DATA"], "treatments").glob("*.csv.gz")):
        tracks = open_source(path)
        model = fit_model([Piece(path.name, tracks.between(0, 899))]).model
        pipeline, states, fired = Pipeline(model), [], 0
        for start_s in range(901, int(tracks.times_s[-1]), 10):
            events = pipeline.push_tracks(tracks.between(start_s, start_s + 10)).events
            fired += sum(event.state == "firing" for event in events)
            states += [pipeline.verdict[0] == "alert"] * (start_s >= 1320)
        row(path.name.partition(".")[0], f"{np.mean(states):.0%}", fired)


def side_by_side(arenas):
    """Join each arena's times and paths into the tracks of one picture."""
    frames = min(len(times_s) for times_s, _ in arenas)
    paths = np.hstack([paths[:frames] + np.array([2000 * i, 0]) for i, (_, paths) in enumerate(arenas)])
    owners = np.repeat(np.arange(len(arenas), dtype=np.int16), [paths.shape[1] for _, paths in arenas])
    tracks = Tracks.from_paths(arenas[0][0][:frames], paths)
    return replace(
        tracks, arenas=owners[tracks.ids], legend=Legend(arenas=tuple(map(str, range(len(arenas)))))
    )


def paths_of(piece):
    return piece.tracks.times_s - piece.tracks.times_s[0], piece.tracks.to_paths()


def rack():
    """Return six tanks of real fish to train on, and the same to test on."""
    return zip(*([paths_of(half) for half in halves(name)] for name in FISH[1:]), strict=True)


def plate():
    """The same for 96 wells, each with one real ant's path, mirrored or played backwards."""
    mirrors = np.array([[[1, 0], [0, 1]], [[0, 1], [1, 0]], [[-1, 0], [0, 1]]])
    return (
        [(times_s, paths[:: (1, -1)[i // 20 % 2], i % 20, None] @ mirrors[i // 40]) for i in range(96)]
        for times_s, paths in map(paths_of, halves("ants20"))
    )


def delay_s(model, tracks, onset_s, arena=None):
    """Return the time until an event names the arena, or until any, within two minutes."""
    for event in Pipeline(model).push_tracks(tracks.between(0, onset_s + 120)).events:
        named = arena is None or (not event.details.get("whole") and arena in event.details.get("arenas", ()))
        if named and event.source_s > onset_s and event.kind == "behaviour" and event.state != "resolved":
            return round(event.source_s - onset_s, 1)
    return "-"


def cpu_s(model, tracks):
    start_s = time.process_time()
    Pipeline(model).push_tracks(tracks)
    return time.process_time() - start_s


@main.command()
def arenas():
    """One arena stops or slows: seconds until it is named, beside a model of that arena alone."""
    heading("Picture", "Arena", "freeze", "Alone", "slow0.4", "Alone")
    for label, (train, test), onset_s in [("6 tanks", rack(), 200), ("96 wells", plate(), 50)]:
        model = fit_model([Piece(label, side_by_side(train))]).model
        for arena in range(6):
            alone, delays = fit_model([Piece(label, Tracks.from_paths(*train[arena]))]).model, []
            for name in ("freeze", "slow0.4"):
                changed = test[arena][0], Paths(*test[arena]).disturbed(DISTURBANCES[name], onset_s)
                picture = side_by_side([changed if i == arena else each for i, each in enumerate(test)])
                delays += [delay_s(model, picture, onset_s, str(arena))]
                delays += [delay_s(alone, Tracks.from_paths(*changed), onset_s)]
            row(label, arena, *delays)
        calm = side_by_side(test)
        as_one = replace(calm, arenas=None, legend=Legend())
        one = fit_model([Piece(label, as_one)]).model
        cost = cpu_s(model, calm) / cpu_s(one, as_one)
        print(
            f"{label}: {incidents(model, [calm])[0]} incidents when calm; {cost:.1f} times one arena's CPU."
        )


if __name__ == "__main__":
    main()
