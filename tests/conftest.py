import os
import signal
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from tests.commands import run

# A shell starts a background job with Ctrl-C ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings."""
    folder = os.environ.get("ARENAWATCH_DATA")
    if not folder:
        pytest.skip("ARENAWATCH_DATA does not name the folder of real recordings")
    return Path(folder)


@pytest.fixture(scope="session")
def plate_scene(tmp_path_factory):
    """A plate's `model`, with a daily rhythm, and an activity table that is `disturbed` after an hour."""
    import arenawatch
    from tests.plates import plate

    folder = tmp_path_factory.mktemp("plate")
    scene = SimpleNamespace(model=folder / "plate.model", disturbed=folder / "disturbed.csv")
    arenawatch.train(plate(48, seed=1)).save(scene.model)
    plate(6, seed=2, trouble_h=1).to_csv(scene.disturbed, index=False)
    return scene


@pytest.fixture(scope="session")
def rack_scene(tmp_path_factory):
    """A rack's `model`, and `disturbed` tracks in which a fish dies and later a tank freezes."""
    import arenawatch
    from tests.plates import rack

    folder = tmp_path_factory.mktemp("rack")
    scene = SimpleNamespace(model=folder / "rack.model", disturbed=folder / "disturbed.csv")
    arenawatch.train(rack(300, seed=1)).save(scene.model)
    rack(330, seed=2, dead_s=5, frozen_s=310).to_csv(scene.disturbed, index=False)
    return scene


def _scene(folder, suffix, **shape):
    from arenawatch_trainer.simulation.scene import Episode, Scene

    paths = {name: folder / f"{name}{suffix}" for name in ("reference", "normal", "disturbed")}
    scene = SimpleNamespace(**paths, model=folder / "swarm.model", onset_s=6.0, end_s=12.0)
    freeze = (Episode("freeze", scene.onset_s, scene.end_s),)
    Scene(duration_s=120, seed=1, **shape).write(scene.reference)
    Scene(duration_s=40, seed=2, **shape).write(scene.normal)
    Scene(duration_s=45, seed=3, disturbances=freeze, **shape).write(scene.disturbed)
    run("train", scene.reference, "-o", scene.model)
    return scene


@pytest.fixture(scope="session")
def scene(tmp_path_factory):
    """A small swarm's `model` and `reference`, a `normal` video, and one `disturbed` from `onset_s` on."""
    return _scene(tmp_path_factory.mktemp("scene"), ".mp4", objects=12, fps=15, size=(360, 240), body_px=12)


@pytest.fixture(scope="session")
def tracks_scene(tmp_path_factory):
    """The same as `scene`, as track files."""
    return _scene(tmp_path_factory.mktemp("tracks"), ".csv", fps=15, jitter_px=0.2)


@pytest.fixture(scope="session")
def days_scene(tmp_path_factory):
    """A `model` of two days' activity with lights and a meal, and later `normal` and `troubled` hours."""
    folder = tmp_path_factory.mktemp("days")
    paths = {name: folder / f"{name}.csv" for name in ("reference", "normal", "troubled")}
    scene = SimpleNamespace(**paths, model=folder / "days.model")
    usual = ["--bin", "2m", "--objects", 12, "--lights", "08:00-20:00", "--feed", "09:00"]
    trouble = ["--start", "2027-03-05T06:00", "--death", "3@1d6h", "--ramp", "0.5@4h-5h"]
    run("simulate", scene.reference, *usual, "--duration", "2d")
    run("simulate", scene.normal, *usual, "--duration", "8h", "--seed", 1, "--start", "2027-03-04T10:00")
    run("simulate", scene.troubled, *usual, "--duration", "36h", "--seed", 2, *trouble)
    scene.printed = run("train", scene.reference, "-o", scene.model).stdout
    return scene
