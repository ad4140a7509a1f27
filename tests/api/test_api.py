import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import arenawatch
import arenawatch_trainer
from arenawatch import InputError, Overrides
from arenawatch.sources.opening import open_source
from tests.commands import events_of, run


def test_importing_loads_nothing_heavy():
    code = "import sys, arenawatch, arenawatch_trainer; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "cv2", "torch", "pandas", "av", "zmq"} & set(loaded)


def test_every_public_name_is_there():
    assert all(getattr(arenawatch, name).__doc__ and name in dir(arenawatch) for name in arenawatch.__all__)
    assert arenawatch.train is arenawatch_trainer.train
    assert not hasattr(arenawatch, "trian") and not hasattr(arenawatch_trainer, "trian")


def test_track_gives_the_table_that_the_command_writes(scene, tmp_path):
    run("track", scene.normal, "-o", tmp_path / "tracks.csv")
    table = arenawatch.track(scene.normal)
    pd.testing.assert_frame_equal(table, pd.read_csv(tmp_path / "tracks.csv"), check_dtype=False, atol=0.01)


def test_scan_gives_what_the_command_prints(tracks_scene):
    done = run("scan", tracks_scene.disturbed, "-m", tracks_scene.model, "--scores", "/dev/stderr")
    found = arenawatch.scan(pd.read_csv(tracks_scene.disturbed), arenawatch.load_model(tracks_scene.model))
    assert [(e.seq, e.source_s, e.reason) for e in found.events] == [
        (e["seq"], e["source_s"], e["reason"]) for e in events_of(done)
    ]
    written = pd.read_csv(io.StringIO(done.stderr.rsplit("\n", 2)[0]))
    np.testing.assert_allclose(found.scores, written.score, atol=1e-3)
    assert found.events and found.complete and 0.85 < found.verdict_share < 1


def test_a_dataframe_trains_the_very_model_that_the_command_did(tracks_scene, tmp_path):
    arenawatch.train({str(tracks_scene.reference): pd.read_csv(tracks_scene.reference)}, tmp_path / "model")
    assert (tmp_path / "model").read_bytes() == tracks_scene.model.read_bytes()


def test_a_damaged_recording_warns_and_gives_what_was_read(scene, tmp_path):
    damaged = tmp_path / "cut.mkv"
    with arenawatch.VideoWriter(damaged, 15, preset="ultrafast") as video:
        for frame in open_source(scene.normal).frames():
            video.write(frame.pixels)
    damaged.write_bytes(damaged.read_bytes()[: damaged.stat().st_size // 2])
    with pytest.warns(RuntimeWarning, match="ended early"):
        found = arenawatch.scan(damaged, scene.model)
    with pytest.warns(RuntimeWarning, match="ended early"):
        table = arenawatch.track(damaged)
    assert not found.complete and 10 < found.times_s[-1] <= table.time_s.max() < 30


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: arenawatch.train([]), "no reference"),
        (lambda s: arenawatch.train(None), "NoneType is not a source"),
        (lambda s: arenawatch.train(np.zeros((9, 2, 2))), "ndarray is not a source"),
        (lambda s: arenawatch.train(pd.DataFrame({"a": [1]})), "no columns for x and y"),
        (lambda s: arenawatch.train(s.reference, seed=-1), "seed"),
        (lambda s: arenawatch.train(s.reference, exclude=[(30, 45)]), "START-END"),
        (lambda s: arenawatch.train(s.reference, s.reference), "overwrite"),
        (lambda s: arenawatch.train([pd.read_csv(s.normal)], exclude="table 1@5-"), "at least 20 s"),
        (lambda s: arenawatch.track(s.normal), "already holds tracks"),
        (lambda s: arenawatch.track("a.mp4", overrides=Overrides(objects=0)), "objects is 0"),
        (lambda s: arenawatch.track("a.mp4", overrides=Overrides(roi=(1, 2, 3))), "roi is"),
        (lambda s: arenawatch.track("a.mp4", overrides={"objects": 3}), "not an Overrides"),
        (lambda s: arenawatch.scan(s.normal, None), "not a model"),
        (lambda s: arenawatch.scan(s.normal, s.model, camera="a/b"), "cannot name a camera"),
        (lambda s: arenawatch.scan(s.normal, s.model, report=s.model), "overwrite"),
        (lambda s: arenawatch.load_model(s.normal), "not a model"),
    ],
)
def test_bad_input(tracks_scene, call, message):
    with pytest.raises(InputError, match=message):
        call(tracks_scene)
