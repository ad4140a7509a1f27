"""The inputs of the speed benchmark, and its stopwatch."""

import os
import subprocess
import time
from functools import cache
from itertools import count
from types import SimpleNamespace

import av
import numpy as np

from arenawatch.observations import Positions
from arenawatch.sources.opening import open_source
from arenawatch.sources.tables.tracks_csv import write_tracks
from arenawatch_trainer.simulation.scene import Scene
from tests.benchmarks import tracking_scenes as scenes
from tests.benchmarks.tables import row
from tests.benchmarks.tracking_scenes import CACHE, FPS
from tests.commands import ARENAWATCH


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


def sorted_by_id(path):
    """The same rows with one object after another, as many trackers export them."""
    copy = path.with_stem(f"{path.stem}byid")
    if not copy.exists():
        with copy.open("wb") as file:
            command = ["sort", "--stable", "-t,", "-k3,3n", path]  # the header sorts as id 0, and stays first
            subprocess.run(command, stdout=file, check=True, env=os.environ | {"LC_ALL": "C"})
    return copy


@cache
def model_of(reference):
    path = CACHE / f"{reference.stem}.model"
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
        real=[scenes.data(f"video/{name}.mp4") for name in ("ant1", "mouse1", "spiders2", "crowd_take3")],
        minute=scenes.simulated(20, (720, 480), 60).video,
        ten_minutes=scenes.simulated(20, (720, 480), 600).video,
        tables={
            (n, s): table(n, s) for n, s in [(20, 360), (20, 3600), (200, 360), (2000, 360), (20, 86400)]
        },
    )
