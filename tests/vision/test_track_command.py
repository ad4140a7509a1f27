import signal
import subprocess
from itertools import pairwise

import av
import numpy as np
import pytest

from arenawatch.core.errors import InputError
from arenawatch.model import archive
from arenawatch.sources.opening import open_source
from arenawatch.vision.boxes import read_boxes
from arenawatch.vision.following import follow
from arenawatch.vision.learning.scenes import learn_scenes
from arenawatch.vision.scene.model import Overrides, SceneModel
from arenawatch_trainer.simulation.rendering import render, write_video
from tests.commands import ARENAWATCH, refusal, run
from tests.rtsp import RtspCamera, needs_rtsp
from tests.vision.clips import BODY, FPS, SIZE, Clip, counts, drawn, faults, followers, rests, walks, watch

PATHS = walks(6, objects=3)


def film(path, paths):
    write_video(path, render(np.arange(len(paths)) / FPS, paths, size=SIZE, body_px=BODY), FPS)
    return path


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return film(tmp_path_factory.mktemp("track") / "three.mp4", PATHS)


def errors_px(tracks, truth):
    """For each true position, the distance to the track that is usually nearest to it."""
    found = open_source(tracks).to_paths()
    order = np.nanmedian(np.linalg.norm(truth[:, :, None] - found[:, None], axis=3), axis=0).argmin(axis=1)
    assert found.shape == truth.shape
    return np.linalg.norm(found[:, order] - truth, axis=2)


def test_track_writes_the_table_and_an_overlay(video, tmp_path):
    done = run("track", video, "-o", tmp_path / "t.csv", "--overlay", tmp_path / "o.mp4")
    assert "3 dark objects" in done.stderr and not done.stdout
    assert (tmp_path / "t.csv").read_text().startswith("frame,time_s,id,x,y\n0,0.0")
    assert np.nanquantile(errors_px(tmp_path / "t.csv", PATHS), 0.95) < 1
    with av.open(tmp_path / "o.mp4") as overlay:
        codec = overlay.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt) == ("h264", "yuv420p")
        pictures = [frame.to_ndarray(format="rgb24") for frame in overlay.decode(video=0)]
    coloured = np.argwhere(np.ptp(pictures[-1], axis=2) > 60)[:, ::-1]
    assert len(pictures) == len(PATHS)
    assert (np.linalg.norm(coloured[:, None] - PATHS[-1], axis=2).min(axis=0) < BODY).all()


def test_csrt_starts_from_a_file_of_boxes(tmp_path):
    paths = PATHS[:30]
    x, y = paths[0, 1] - 10
    (tmp_path / "boxes.csv").write_text(f"x,y,width,height\n{x:.1f},{y:.1f},20,20\n")
    options = ["--tracker", "csrt", "--boxes", tmp_path / "boxes.csv"]
    run("track", film(tmp_path / "v.mp4", paths), "-o", tmp_path / "t.csv", *options)
    assert np.median(errors_px(tmp_path / "t.csv", paths[:, 1:2])) < BODY / 3


def test_csrt_finds_its_own_boxes_in_footage_that_the_given_ones_do_not_describe(tmp_path):
    known = learn_scenes([drawn(PATHS)], Overrides(tracker="csrt", boxes=((5, 5, 20, 20),)))
    archive.save(tmp_path / "look", "look", known[0])
    known = [archive.load(tmp_path / "look", {"look": SceneModel})]
    later = walks(0.7, seed=2, objects=3)
    assert (followers(watch(drawn(later), known), later) >= 0).mean() > 0.9


@pytest.mark.parametrize(
    "text", ["1.5,2,30,40", "\ufeffX;Y;W;H\r\n\r\n1,5;2;30;40\r\n", "(1.5, 2, 30, 40)", "1.5\t2 30 40"]
)
def test_boxes_as_people_save_them(text, tmp_path):
    (tmp_path / "boxes").write_text(text, encoding="utf-8")
    assert read_boxes(tmp_path / "boxes") == ((1.5, 2, 30, 40),)


@pytest.mark.parametrize("text", ["", "1,2,3", "1,2,0,4", "1,2,3,nan", "1,2,3,4\n" * 2001])
def test_bad_boxes_are_refused(text, tmp_path):
    (tmp_path / "boxes").write_text(text)
    with pytest.raises(InputError):
        read_boxes(tmp_path / "boxes")


def test_bad_input_leaves_the_output_alone(video, tmp_path):
    output, table = tmp_path / "t.csv", tmp_path / "in.csv"
    output.write_text("frame,time_s,id,x,y\n0,0.000000,,,\n")
    table.write_text("frame,time_s,id,x,y\n0,0,0,1,1\n1,0.1,0,2,1\n")
    assert "Nothing moves" in refusal("track", film(tmp_path / "still.mp4", rests(5)), "-o", output)
    assert "already holds tracks" in refusal("track", table, "-o", output)
    assert "overwrite" in refusal("track", video, "-o", output, "--overlay", video)
    assert "--body-px is nan" in refusal("track", video, "-o", output, "--body-px", "nan")
    assert "--tracker csrt" in refusal("track", video, "-o", output, "--boxes", table)
    assert output.read_text() == "frame,time_s,id,x,y\n0,0.000000,,,\n"


def test_a_damaged_recording_keeps_its_tracks_and_overlay(tmp_path):
    whole = film(tmp_path / "whole.mp4", walks(12, objects=3)).read_bytes()
    (tmp_path / "cut.mp4").write_bytes(whole[: len(whole) * 2 // 3])
    run("track", tmp_path / "cut.mp4", "-o", tmp_path / "t.csv", "--overlay", tmp_path / "o.mp4", code=3)
    assert len(open_source(tmp_path / "t.csv")) == len(list(open_source(tmp_path / "o.mp4").frames())) > 60


@needs_rtsp
def test_a_camera_is_tracked_until_it_is_interrupted(video, tmp_path):
    with RtspCamera(video, tmp_path) as camera:
        command = [
            *ARENAWATCH,
            "track",
            camera.url,
            "-o",
            tmp_path / "t.csv",
            "--overlay",
            tmp_path / "o.mp4",
        ]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            assert "3 dark objects" in process.stderr.readline()
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 0
    assert open_source(tmp_path / "t.csv").counts[0] == 3 and (tmp_path / "o.mp4").exists()


def test_a_stop_while_the_scene_is_learnt_leaves_one_frame(video, tmp_path):
    footage = open_source(video)
    [seen] = follow(footage, learn_scenes([footage]), tmp_path / "o.mp4", stop=lambda: True)
    assert len(seen.ids) == 3 and len(list(open_source(tmp_path / "o.mp4").frames())) == 1


def test_the_eight_fish(data, tmp_path):
    run("track", data / "video/zebrafish8_b.avi", "-o", tmp_path / "t.csv")
    truth = open_source(data / "tracks/zebrafish8_b.csv").to_paths()
    assert (errors_px(tmp_path / "t.csv", truth) < 28).mean() > 0.9


@pytest.mark.parametrize(("take", "onset_s"), [(1, 17.4), (2, 19.1), (3, 24.1)])
def test_running_shows_in_a_take_that_was_not_learnt(data, take, onset_s):
    takes = {n: open_source(data / f"video/crowd_take{n}.mp4") for n in (1, 2, 3)}
    clip = Clip(list(takes.pop(take).frames()))
    sights = watch(clip, learn_scenes(list(takes.values())))
    assert not any(faults(sights)) and np.median(counts(sights)) >= 9
    places = [dict(zip(s.positions.ids, s.positions.xy @ (1, 1j), strict=True)) for s in sights]
    steps = [np.median([abs(b[i] - a[i]) for i in a.keys() & b.keys()] or 0) for a, b in pairwise(places)]
    speed, onset = np.convolve(steps, np.ones(10))[: len(steps)], round(onset_s * 25)
    assert speed[onset : onset + 30].max() > 1.4 * speed[: onset - 12].max()
