"""The videos of the tracking benchmark, each with its true paths. They are drawn once and cached."""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from arenawatch.sources.opening import open_source
from arenawatch_trainer.simulation import scene
from arenawatch_trainer.simulation.rendering import render, write_video

CACHE = Path(tempfile.gettempdir()) / "arenawatch-benchmarks" / "tracking"
FPS = 30
ANT_STARTS_S = (0, 57, 113, 170, 226)  # five stretches of two minutes that cover the recording


@dataclass(frozen=True)
class Scene:
    name: str
    video: Path
    truth: Path
    body_px: float
    # The peers' detector, set for this video: the adaptive threshold's block and offset, and the least area.
    detector: tuple[int, int, float]


def data(name):
    return Path(os.environ["ARENAWATCH_DATA"]) / name


def drawn(name, make_paths, size, body_px=18, seed=0, **look):
    stem = CACHE / "".join(filter(str.isalnum, name))
    video, truth = stem.with_suffix(".mp4"), stem.with_suffix(".npy")
    if not truth.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        paths = make_paths()
        frames = render(np.arange(len(paths)) / FPS, paths, size=size, body_px=body_px, seed=seed, **look)
        write_video(video, frames, FPS, overwrite=True)
        np.save(truth, paths)
    return Scene(name, video, truth, body_px, (2 * round(1.1 * body_px) + 1, 70, body_px**2 / 22))


def ants(start_s):
    def paths():
        return open_source(data("tracks/ants20.csv")).to_paths()[start_s * FPS :][: 120 * FPS]

    return drawn(f"ants20, {start_s} to {start_s + 120} s", paths, (720, 480), seed=start_s)


def real_paths(name, body_px):
    """The first minute of a table, fitted into the picture, with its gaps bridged."""

    def paths():
        found = open_source(data(f"tracks/{name}.csv")).to_paths()[: 60 * FPS]
        for column in found.reshape(len(found), -1).T:
            seen = np.flatnonzero(np.isfinite(column))
            column[:] = np.interp(np.arange(len(column)), seen, column[seen])
        found -= found.min(axis=(0, 1))
        return found * ((680, 440) / found.max(axis=(0, 1))).min() + 20

    return drawn(name, paths, (720, 480), body_px)


def simulated(objects, size, seconds, body_px=18):
    def paths():
        return scene.Scene("swarm", seconds, objects, FPS, size, body_px, seed=objects).paths()[1]

    return drawn(f"{objects} simulated, {size[0]}×{size[1]}, {seconds} s", paths, size, body_px)


def fish():
    CACHE.mkdir(parents=True, exist_ok=True)
    np.save(CACHE / "fish.npy", open_source(data("tracks/zebrafish8_b.csv")).to_paths())
    return Scene("zebrafish8_b.avi", data("video/zebrafish8_b.avi"), CACHE / "fish.npy", 57, (91, 35, 80))
