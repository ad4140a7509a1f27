import json

import numpy as np
import pytest

from arenawatch.core.errors import InputError
from arenawatch.sources.opening import open_source
from arenawatch_trainer.simulation.scene import Episode, Scene
from tests.commands import refusal, run


def test_disturbances_act_when_they_should(tmp_path):
    out = tmp_path / "swarm.CSV"
    run("simulate", out, "--duration", 40, "--disturb", "fast2@25", "--disturb", "freeze@10-15")
    paths = open_source(out).to_paths()
    steps = np.linalg.norm(np.diff(paths, axis=0), axis=2).mean(axis=1)
    normal, frozen, again, fast = (part.mean() for part in np.split(steps, [300, 450, 750]))
    assert np.array([frozen, again, fast]) / normal == pytest.approx([0, 1, 2], abs=0.3)
    assert np.allclose(paths[:300], Scene(duration_s=10).paths()[1], atol=0.01)
    truth = json.loads((tmp_path / "swarm.CSV.truth.json").read_text())
    assert truth["disturbances"][1] == {"name": "freeze", "start_s": 10, "end_s": 15, "arenas": []}


def test_a_video_shows_its_truth(tmp_path):
    out = tmp_path / "balls.mp4"
    run("simulate", out, "--system", "balls", "--duration", 1, "--objects", 5, "--fps", 25, "--bright")
    frames, truth = list(open_source(out).frames()), open_source(tmp_path / "balls.mp4.truth.csv")
    assert [frame.time_s for frame in frames] == pytest.approx(truth.times_s)
    for frame, positions in zip(frames, truth, strict=True):
        x, y = positions.xy.round().astype(int).T
        assert frame.pixels[y, x].min() > 180 > 60 > frame.pixels.mean()


@pytest.mark.parametrize("text", ["freeze", "freeze@9-3", "freeze@a-b", "dance@1-2", "@1", "freeze@-4"])
def test_a_disturbance_that_makes_no_sense_is_refused(text):
    with pytest.raises(InputError):
        Episode.parse(text)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"duration_s": 1e9}, "positions"),
        ({"duration_s": 0.01}, "2 frames"),
        ({"size": (20000, 20000)}, "limit"),
        ({"body_px": 400}, "no room"),
        ({"system": "balls", "objects": 2000}, "no room"),
        ({"disturbances": (Episode("freeze", 60),)}, "earlier"),
    ],
)
def test_an_impossible_scene_is_refused(tmp_path, settings, cause):
    with pytest.raises(InputError, match=cause):
        Scene(**settings).write(tmp_path / "out.csv")
    assert not list(tmp_path.iterdir())


def test_an_unknown_suffix_is_refused(tmp_path):
    assert ".csv or .mp4" in refusal("simulate", tmp_path / "out.txt")
