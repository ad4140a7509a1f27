import cv2
import numpy as np
import pandas as pd
import pytest

import arenawatch
from arenawatch_trainer.simulation.plates import Plate
from arenawatch_trainer.simulation.scene import Episode, Scene
from tests.commands import refusal, run


@pytest.mark.parametrize("shape", ["well", "tube", "tank"])
def test_animals_stay_in_their_arenas_and_only_the_chosen_ones_are_disturbed(shape):
    plate, episodes = (
        Plate(2, 3, shape, ("A2",), 5),
        (Episode.parse("freeze@10@b1, B3"), Episode.parse("side@5@A3")),
    )
    scene = Scene(
        "swarm", 20, 2, 10, body_px=plate.fitting_body_px((720, 480), 2), disturbances=episodes, plate=plate
    )
    times_s, paths = scene.paths()
    for path, outline in zip(paths.swapaxes(0, 1), plate.outlines(scene.size)[scene.arenas], strict=True):
        assert min(cv2.pointPolygonTest(np.float32(outline), place, True) for place in path.tolist()) > 0
    walked = np.linalg.norm(np.diff(paths[times_s > 10], axis=0), axis=2).sum(axis=0) / scene.body_px
    assert {plate.names[arena] for arena in scene.arenas[walked < 1]} == {"B1", "B3"}


def test_a_simulated_plate_is_tracked_into_the_arenas_of_its_truth(tmp_path):
    video, table = tmp_path / "p.mp4", tmp_path / "t.csv"
    run(
        "simulate",
        video,
        "--arenas",
        "2x3",
        "--empty",
        "b3",
        "--size",
        "360x240",
        "--duration",
        "8",
        "--fps",
        "15",
    )
    run("track", video, "-o", table, "--arenas", "2x3")
    truth = pd.read_csv(f"{video}.truth.csv")
    for found in (pd.read_csv(table), arenawatch.track(video, arenas="auto")):
        assert list(found) == list(truth) == ["frame", "time_s", "id", "x", "y", "arena"]
        both = truth.merge(found, on=["frame", "arena"])
        assert len(both) > 0.98 * len(truth) and np.hypot(both.x_x - both.x_y, both.y_x - both.y_y).max() < 2


def test_an_unknown_arena_is_refused(tmp_path):
    assert "no arena 'C9'" in refusal(
        "simulate", tmp_path / "p.csv", "--arenas", "2x3", "--disturb", "freeze@5@C9"
    )
