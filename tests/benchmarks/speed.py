"""Every command and API call, timed beside decoding and trackpy: python -m tests.benchmarks.speed [PART]...

The inputs are drawn once, which takes some minutes and 2 GB, and are kept in the temporary folder.
"""

import os
import subprocess
import time
from functools import cache
from itertools import count
from types import SimpleNamespace

import av
import click
import numpy as np

import arenawatch
from arenawatch.observations import Positions
from arenawatch.sources.opening import open_source
from arenawatch.sources.tracks_csv import write_tracks
from arenawatch_trainer.simulation.scene import Scene
from tests.benchmarks import tracking_scenes as scenes
from tests.benchmarks.tables import heading, row
from tests.benchmarks.tracking import peer
from tests.benchmarks.tracking_scenes import CACHE, FPS
from tests.commands import ARENAWATCH

PEER_FRAMES = 1800


def timed(*arguments):
    """Run a command as a user would, start-up included."""
    start, quiet = time.perf_counter(), subprocess.DEVNULL
    users = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    command = ["time", "-f", "%U %S %M", *ARENAWATCH, *map(str, arguments)]
    done = subprocess.run(command, stdout=quiet, stderr=subprocess.PIPE, text=True, env=users)
    assert done.returncode == 0, done.stderr
    user_s, system_s, peak_kb = map(float, done.stderr.splitlines()[-1].split())
    return SimpleNamespace(
        wall_s=time.perf_counter() - start, cpu_s=user_s + system_s, peak_mb=peak_kb / 1024
    )


def cost(label, result, *more):
    row(label, f"{result.wall_s:.2f}", f"{result.cpu_s:.2f}", f"{result.peak_mb:.0f}", *more)


def ants(noise):
    def paths():
        real = open_source(scenes.data("tracks/ants20.csv")).to_paths()
        return np.concatenate([real, real[::-1]])[: 360 * FPS]

    return scenes.drawn(
        f"20 ants, 720×480, 6 minutes{'' if noise else ', no noise'}", paths, (720, 480), noise=noise
    )


def table(objects, seconds):
    path = CACHE / f"swarm{objects}x{seconds}.csv"
    if not path.exists():
        body_px, frame, ids = min(18, 18 * (50 / objects) ** 0.5), count(), np.arange(objects)
        chunks = Scene("swarm", seconds, objects, seed=seconds, body_px=body_px, jitter_px=0.3).chunks()
        write_tracks(
            path, (Positions(next(frame), t, ids, xy) for c in chunks for t, xy in zip(*c, strict=True))
        )
    return path


@cache
def model_of(reference):
    path = reference.with_suffix(".model")
    timed("train", reference, "-o", path, "--no-report")
    return path


def decoding(video):
    """Return the frames, and the CPU seconds that one thread needs to decode them and do nothing else."""
    start = time.process_time()
    with av.open(video) as container:
        container.streams.video[0].thread_count = 1
        return sum(1 for _ in container.decode(video=0)), time.process_time() - start


def inputs():
    return SimpleNamespace(
        videos=[
            ants(noise=2.0),
            ants(noise=0.0),
            scenes.simulated(20, (1920, 1080), 90, 48),
            scenes.simulated(20, (3840, 2160), 30, 96),
        ],
        minute=scenes.simulated(20, (720, 480), 60).video,
        ten_minutes=scenes.simulated(20, (720, 480), 600).video,
        tables={
            (n, s): table(n, s) for n, s in [(20, 360), (20, 3600), (200, 360), (2000, 360), (20, 86400)]
        },
    )


def video(given):
    heading("Frames per CPU second", "Decoding", "`scan`", "trackpy", "÷ decoding", "÷ trackpy", "Peak MB")
    for scene in given.videos:
        model = model_of(scene.video)
        frames, decoding_s = decoding(scene.video)
        scan, some = timed("scan", scene.video, "-m", model), min(PEER_FRAMES, round(frames / decoding_s))
        rates = frames / decoding_s, frames / scan.cpu_s
        other = some / peer(scene, "trackpy", [(2, 30)], frames=some, radius=0)[0]["cpu_s"]
        ratios = f"{rates[1] / rates[0]:.2f}", f"{rates[1] / other:.1f}"
        row(scene.name, *(f"{rate:.0f}" for rate in (*rates, other)), *ratios, f"{scan.peak_mb:.0f}")


def commands(given):
    heading("Command", "Wall s", "CPU s", "Peak MB", "× real time")
    cost("`--help`", timed("--help"), "")
    for (objects, seconds), path in given.tables.items():
        result = timed("scan", path, "-m", model_of(given.tables[objects, 360]))
        cost(
            f"`scan`, {objects} objects' tracks, {seconds / 60:g} min",
            result,
            f"{seconds / result.wall_s:.0f}",
        )
    hour, model = given.tables[20, 3600], model_of(given.tables[20, 360])
    copies = [CACHE / f"copy{i}.csv" for i in range(4)]
    for copy in copies:
        copy.unlink(missing_ok=True)
        copy.hardlink_to(hour)
    cost(
        "`scan`, 4 such files of 60 min",
        result := timed("scan", *copies, "-m", model),
        f"{14400 / result.wall_s:.0f}",
    )
    for minutes, path in ((1, given.minute), (10, given.ten_minutes)):
        for name, options in {
            "track": ("-o", CACHE / "out.csv"),
            "scan": ("-m", model_of(given.minute)),
        }.items():
            result = timed(name, path, *options)
            cost(f"`{name}`, 720×480, {minutes} min", result, f"{60 * minutes / result.wall_s:.0f}")
    cost("`evaluate`, 60 min of tracks", timed("evaluate", hour, "-m", model), "")
    cost("`inspect`", timed("inspect", model), "")
    cost(
        "`forecast`, after 60 min of tracks", timed("forecast", model, hour, "-o", CACHE / "forecast.csv"), ""
    )
    cost("`simulate`, 720×480, 1 min", timed("simulate", CACHE / "out.mp4"), "")
    cost("`demo`", timed("demo"), "")


def training(given):
    heading("`train`, with its report", "Wall s", "CPU s", "Peak MB")
    references = {"720×480, 1 min": given.minute, "720×480, 10 min": given.ten_minutes}
    references |= {f"{n} objects' tracks, {s / 60:g} min": path for (n, s), path in given.tables.items()}
    for label, path in references.items():
        cost(label, timed("train", path, "-o", CACHE / "out.model"))


def api(given):
    heading("Python API", "Frames per CPU second")
    frames, tracks = list(open_source(given.minute).frames()), open_source(given.tables[20, 360])
    model, positions = model_of(given.minute), list(tracks)
    watchers = arenawatch.Watcher(model), arenawatch.Watcher(model_of(given.tables[20, 360]))
    calls = {
        "`Watcher.push_frame`, 720×480": lambda: [watchers[0].push_frame(f.pixels, f.time_s) for f in frames],
        "`Watcher.push_positions`": lambda: [
            watchers[1].push_positions(p.xy, p.time_s, p.ids) for p in positions
        ],
        "`track`, 720×480": lambda: arenawatch.track(given.minute),
        "`scan`, 720×480": lambda: arenawatch.scan(given.minute, model),
        "`train`, 720×480": lambda: arenawatch.train(given.minute),
    }
    for label, call in calls.items():
        start = time.process_time()
        call()
        row(
            label, f"{len(positions if 'positions' in label else frames) / (time.process_time() - start):.0f}"
        )


PARTS = {part.__name__: part for part in (video, commands, training, api)}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
def main(parts):
    given = inputs()
    for name in parts or PARTS:
        PARTS[name](given)


if __name__ == "__main__":
    main()
