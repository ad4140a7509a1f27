"""Footage, models and tables for the benchmarks of the service."""

import subprocess
import tempfile
from pathlib import Path

from arenawatch_trainer.simulation.scene import Scene
from tests.commands import ARENAWATCH, run

CACHE = Path(tempfile.gettempdir()) / "arenawatch-benchmarks" / "service"


def simulated(name, **scene):
    """Return a cached simulation; by default 20 objects at 720×480 and 30 frames a second."""
    CACHE.mkdir(parents=True, exist_ok=True)
    if not (CACHE / name).exists():
        Scene(**scene).write(CACHE / name)
    return CACHE / name


def model_of(reference):
    """Return a cached model, trained again whenever this release cannot read it."""
    model = reference.with_name(f"{reference.name}.model")
    if subprocess.run(
        [*ARENAWATCH, "monitor", reference, "-m", model, "--check"], capture_output=True
    ).returncode:
        run("train", reference, "-o", model, "--no-report")
    return model


def standard_video():
    """Return a model and a normal video that outlasts a measurement."""
    reference = simulated("reference.mp4", duration_s=120, seed=1)
    return model_of(reference), simulated("normal.mp4", duration_s=90, seed=2)


def cpu_s(processes):
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def print_table(header, rows):
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)
