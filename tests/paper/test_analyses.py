import json
import os
import re

import cv2
import numpy as np
import pandas as pd
import pytest

from arenawatch.behaviour.paper import PaperScorer
from arenawatch.core.errors import InputError
from arenawatch.model import archive
from arenawatch.observations import Tracks
from arenawatch.sources.opening import open_source
from arenawatch.sources.tables.tracks_csv import write_tracks
from arenawatch_trainer.paper.diffusion import densities, displacement
from arenawatch_trainer.paper.settings import PaperSettings
from arenawatch_trainer.paper.training import train_paper
from arenawatch_trainer.simulation.scene import Scene


def miss_px(path, truth):
    return np.linalg.norm(open_source(path).to_paths() - truth, axis=2).mean()


def test_a_disturbed_clip_is_repaired(clip, invoke, tmp_path):
    source, out, paths = tmp_path / "frozen.csv", tmp_path / "out.csv", clip.paths.copy()
    paths[80:200] = paths[80]
    write_tracks(source, Tracks.from_paths(clip.times_s, paths))
    assert "repaired 0 of 250" in invoke("paper", "repair", clip.path, clip.source)
    printed = invoke("paper", "repair", clip.path, source, "-o", out)
    assert 100 < int(re.search(r"repaired (\d+) of 250", printed)[1]) < 200
    assert miss_px(out, clip.paths[:250]) < np.linalg.norm(paths - clip.paths, axis=2)[:250].mean() / 5


def test_an_under_trained_reconstruction_is_repaired(clip, invoke, tmp_path):
    unformed = train_paper([clip.tracks.cut(0, 500)], PaperSettings(epochs=10, start="random"))
    archive.save(tmp_path / "unformed", "paper", unformed)
    printed = invoke("paper", "repair", clip.path, clip.source, "--decoder", tmp_path / "unformed")
    before, after = map(float, re.findall(r"against the source (\S+)", printed))
    assert before == pytest.approx(unformed.reconstruction_mse, rel=0.02) and after < before / 5


@pytest.mark.parametrize("change", ["--pace=0", "--pace=-1", "--shift=0.5", "--noise=0.5"])
def test_a_simulated_anomaly_begins_when_asked_and_is_detected(clip, invoke, tmp_path, change):
    invoke("paper", "anomaly", clip.path, "--from", 4, "--to", 6, change, "-o", tmp_path / "out.csv")
    scores = PaperScorer(clip.model).score(open_source(tmp_path / "out.csv"))
    assert scores[:120].max() < 1 < np.median(scores[150:180])


def test_a_forecast_follows_the_clip_and_survives_running_off(clip, invoke, tmp_path):
    out = tmp_path / "out.csv"
    for source in ([], [clip.source]):
        invoke("forecast", clip.path, *source, "--from", 2, "--for", 4, "-o", out)
        assert miss_px(out, clip.paths[60:181]) < 6
    printed = invoke("forecast", clip.path, "--from", 8.5, "--for", 60, "-o", out, "-o", tmp_path / "out.svg")
    assert "outside what the decoder was trained on" in printed and "infinity" in printed
    assert open_source(out).counts[[0, -1]].tolist() == [8, 0]


def test_inspect_calls_the_latent_a_clock(clip, invoke):
    assert "a clock" in invoke("inspect", clip.path)
    (report,) = json.loads(invoke("inspect", clip.path, "--format", "json"))["equations"]
    assert report["terms"][0]["agreeing_folds"] == 5 and report["skill"][-1]["against_no_change"] > 0.7


def test_brownian_motion_diffuses():
    times_s = np.arange(400) / 10
    paths = np.random.default_rng(0).normal(0, 2, (400, 500, 2)).cumsum(axis=0)
    found = displacement(Tracks.from_paths(times_s, paths))
    assert found.exponent == pytest.approx(1, abs=0.03)
    assert found.by_lag == pytest.approx(80 * found.lags_s, rel=0.1)
    assert found.relation_to(-found.from_start) == pytest.approx([1, 1, 1], abs=0.01)
    assert abs(found.relation_to(times_s + np.sin(5 * times_s))[2]) < 0.2
    maps = densities(Tracks.from_paths(times_s, paths), [0, 10, 39])
    assert maps.maps.sum(axis=(1, 2)) * np.diff(maps.x)[0] ** 2 == pytest.approx(1)
    assert (np.diff(maps.areas) > 0).all()


def test_objects_that_come_and_go_are_not_taken_for_one_another():
    times_s, paths = np.arange(120.0), np.full((120, 3, 2), np.nan)
    for visitor in range(3):
        paths[40 * visitor : 40 * visitor + 40, visitor] = np.arange(40)[:, None] * (3, 4)
    found = displacement(Tracks.from_paths(times_s, paths))
    assert found.by_lag == pytest.approx(25 * found.lags_s**2)
    assert (
        found.from_start[:40] == pytest.approx(25 * times_s[:40] ** 2)
        and np.isnan(found.from_start[40:]).all()
    )


def test_tables_hold_what_the_figures_show(clip, invoke, tmp_path):
    out = tmp_path / "out.csv"
    invoke("paper", "density", clip.source, "--at", 10, "-o", out)
    table = pd.read_csv(out)
    assert np.average(table[["x", "y"]], 0, table.density) == pytest.approx(
        clip.paths[300].mean(axis=0), abs=5
    )
    invoke("paper", "displacement", clip.source, "--model", clip.path, "--to", 8, "-o", out, "--overwrite")
    expected = ((clip.paths[239] - clip.paths[0]) ** 2).sum(axis=1).mean()
    assert pd.read_csv(out).msd_px2.iloc[-1] == pytest.approx(expected, rel=1e-3)
    odd = tmp_path / os.fsdecode(b"$\\nothing{$\xe9.model")
    odd.write_bytes(clip.path.read_bytes())
    invoke("paper", "latents", clip.path, odd, "--overwrite", "-o", out, "-o", tmp_path / "out.png")
    assert pd.read_csv(out).model.value_counts().tolist() == [250, 250]


def test_bad_input_names_its_cause(clip, invoke, tmp_path):
    centimetres, few, video = tmp_path / "cm.csv", tmp_path / "few.csv", tmp_path / "video.mp4"
    write_tracks(centimetres, Tracks.from_paths(clip.times_s, clip.paths / 40))
    write_tracks(few, Tracks.from_paths(clip.times_s, clip.paths[:, :2]))
    Scene(duration_s=0.2).write(video)
    for arguments, cause in (
        (["paper", "repair", clip.path, centimetres], "other units"),
        (["paper", "repair", clip.path, few], "knows 8 objects"),
        (["paper", "repair", clip.path, video], "trained on tracks"),
        (["paper", "repair", clip.path, clip.source, "-o", clip.source], "overwrite"),
        (["paper", "repair", clip.path, clip.source, "--from", 100], "chosen times"),
        (["paper", "anomaly", clip.path], "Nothing would change"),
        (["paper", "anomaly", clip.path, "--shift", 1, "--from", 100], "inside it"),
        (["paper", "density", clip.source, "--at", 100], "outside the recording"),
        (["paper", "density", clip.source, "-o", tmp_path / "out.doc"], ".png"),
        (["paper", "latents", clip.source], "not a model"),
        (["paper", "reproduce", tmp_path], "ants20.csv"),
        (["forecast", clip.path, "--from", 1e9], "infinity"),
        (["forecast", clip.path, "--from", -5], "begins at 0"),
        (["forecast", clip.path, "--for", 1e300], "limit"),
    ):
        with pytest.raises(InputError, match=cause):
            invoke(*arguments)


def test_one_command_runs_the_four_systems(invoke, tmp_path):
    for seed, name in enumerate(["ants20", "termites8", "zebrafish5"]):
        Scene(duration_s=7, objects=6, seed=seed).write(tmp_path / f"{name}.csv")
    out = tmp_path / "out"
    assert "| balls5 |" in invoke("paper", "reproduce", tmp_path, "-o", out, "--frames", 100, "--epochs", 80)
    again = ["paper", "reproduce", tmp_path, "-o", out, "--frames", 100]
    with pytest.raises(InputError, match=r"balls5\.mp4 already exists"):
        invoke(*again)
    (out / "balls5.mp4").unlink()
    (out / "balls5_anomaly.png").write_text("mine")  # the last to be checked: all others are known as ours
    with pytest.raises(InputError, match=r"balls5_anomaly\.png already exists"):
        invoke(*again)
    results = json.loads((out / "results.json").read_text())
    assert results["balls5"]["CSRT: share of positions on their own ball"] > 0.95
    for name, measures in results.items():
        assert measures["Reconstruction MSE, short"] < 5e-3
        assert measures["MSE after repair, frozen"] < measures["MSE before repair, frozen"]
        for figure in ("paths", "latent", "forecast", "density", "repair_under-trained"):
            assert cv2.imread(str(out / f"{name}_{figure}.png")).std() > 10
