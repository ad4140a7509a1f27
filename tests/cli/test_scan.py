import os
import re
import shutil
import signal
import subprocess
import time

import pandas as pd
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from arenawatch.core.names import cameras_for, check_camera_name
from arenawatch.model.schema import load_model
from arenawatch.scanning.recording import scan_source, with_tracker
from arenawatch.sources.opening import open_source
from tests.commands import ARENAWATCH, events_of, run


def test_a_freeze_is_one_incident_and_nothing_heavy_is_imported(scene, tmp_path):
    options = ["-m", scene.model, "--scores", tmp_path / "s.csv", "--name", "tank 1"]
    done = run("scan", scene.disturbed, *options, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    first, *_, last = events = events_of(done)
    assert scene.onset_s < first["source_s"] < scene.onset_s + 3 and last["cause"] == "recovered"
    assert {(e["camera"], e["incident"]) for e in events} == {("tank 1", first["incident"])}
    assert re.search(
        r"1 behaviour incident in 45 s, with a verdict 9\d% of the time\. See \S+s.csv\.\n$", done.stderr
    )
    heavy = "torch|pysindy|matplotlib|jinja2|pandas|scipy|zmq|flask|arenawatch_trainer"
    assert not re.findall(rf"\|\s+({heavy})\n", done.stderr)
    assert (tmp_path / "s.csv").read_text().startswith("time_s,score\n0.000,\n")
    scores = pd.read_csv(tmp_path / "s.csv")
    assert scores.time_s[scores.score >= 1].min() == first["source_s"]


def test_a_table_is_scanned_without_the_libraries_for_video(tracks_scene):
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    done = run("scan", tracks_scene.disturbed, "-m", tracks_scene.model, env=environment)
    assert events_of(done) and not re.findall(r"\|\s+(natsort|av|cv2|scipy|tqdm)\n", done.stderr)


def test_a_terminal_shows_progress_and_readable_events(on_terminal, tracks_scene):
    shown = on_terminal("scan", tracks_scene.disturbed, "-m", tracks_scene.model)
    assert "Scanning" in shown and "behaviour firing" in shown and "{" not in shown


def test_another_resolution_and_frame_rate_just_work(scene, files):
    first = events_of(run("scan", files / "larger.mp4", "-m", scene.model))[0]
    assert first["kind"] == "behaviour" and scene.onset_s < first["source_s"] < scene.onset_s + 3


def test_time_without_frames_has_no_verdict(tracks_scene, files, tmp_path):
    table = pd.read_csv(tracks_scene.reference)
    table[~table.time_s.between(30, 90)].to_csv(tmp_path / "gap.csv", index=False)
    done = run("scan", tmp_path / "gap.csv", "-m", tracks_scene.model)
    assert re.search(r"with a verdict 4\d% of the time", done.stderr)


def test_a_damaged_recording_keeps_its_outputs(scene, files, tmp_path):
    outputs = ["--scores", tmp_path / "s.csv", "--report", tmp_path / "r.html"]
    done = run("scan", files / "cut.mkv", "-m", scene.model, *outputs, code=3)
    assert (
        "ended early" in done.stderr.splitlines()[-1] and "ended early" in (tmp_path / "r.html").read_text()
    )
    assert events_of(done)[-1]["cause"] == "source_ended"
    assert pd.read_csv(tmp_path / "s.csv").time_s.max() > scene.onset_s


def test_several_sources_match_single_scans_and_a_bad_one_spoils_none(scene, files, tmp_path):
    sources = [scene.disturbed, files / "square.mp4", files / "cut.mkv", scene.normal]
    out = tmp_path / "out"
    done = run("scan", *sources, "-m", scene.model, "--scores", out, "--report", out, code=2)
    events, alone = (
        events_of(done),
        run("scan", sources[0], "-m", scene.model, "--scores", f"{tmp_path}/one/"),
    )
    assert [e["reason"] for e in events if e["camera"] == "disturbed"] == [
        e["reason"] for e in events_of(alone)
    ]
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    assert list(dict.fromkeys(event["camera"] for event in events)) == ["disturbed", "cut"]
    assert re.search(r"Error: \S+square.mp4: .*aspect ratio", done.stderr) and "ended early" in done.stderr
    kept = {f"{name}.{kind}" for name in ("disturbed", "cut", "normal") for kind in ("scores.csv", "html")}
    assert {path.name for path in out.iterdir()} == {*kept, ".sources"}
    assert (out / "disturbed.scores.csv").read_text() == (tmp_path / "one/disturbed.scores.csv").read_text()


def started(scene, folder):
    """Start a scan of two videos, and return it once it is writing."""
    arguments = ["scan", scene.reference, scene.disturbed, "-m", scene.model, "--scores", folder]
    process = psutil.Popen(
        [*ARENAWATCH, *map(str, arguments)], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    while not any(path.suffix == ".csv" for path in folder.iterdir()) or not process.children():
        assert process.poll() is None
        time.sleep(0.01)
    return process


def test_a_killed_worker_loses_no_result(scene, tmp_path):
    process = started(scene, tmp_path)
    [child for child in process.children(recursive=True) if not child.children()][-1].kill()
    stdout, stderr = process.communicate()
    assert process.returncode == 0 and b'"firing"' in stdout and stderr.count(b"with a verdict") == 2


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_scan_leaves_no_worker_and_no_half_file(scene, tmp_path, number):
    process = started(scene, tmp_path)
    workers = process.children(recursive=True)
    process.send_signal(number)
    assert b"Traceback" not in process.communicate()[1] and process.returncode == 1
    assert not psutil.wait_procs(workers, 10)[1]
    assert {path.name for path in tmp_path.iterdir()} <= {"disturbed.scores.csv", ".sources"}


@pytest.mark.parametrize("redirection", ["| true", ">&-"])
def test_a_closed_stdout_is_quiet_and_the_files_are_still_written(tracks_scene, tmp_path, redirection):
    arguments = ["scan", tracks_scene.disturbed, "-m", tracks_scene.model, "--scores", tmp_path / "s.csv"]
    shell = ["bash", "-o", "pipefail", "-c", f'"$@" {redirection}', "-", *ARENAWATCH, *map(str, arguments)]
    done = subprocess.run(shell, capture_output=True, text=True)
    assert done.returncode == 0 and len(done.stderr.splitlines()) == 1
    assert pd.read_csv(tmp_path / "s.csv").time_s.max() > 44


def test_csrt_follows_the_boxes_that_it_is_given(scene, files, tmp_path):
    (boxes := tmp_path / "boxes.txt").write_text("10,10,14,14\n50,50,14,14\n")
    options = ["--tracker", "csrt", "--boxes", boxes]
    shutil.copy(files / "brief.mp4", video := tmp_path / os.fsdecode(b"caf\xe9.mp4"))
    done = run("scan", video, "-m", scene.model, *options)
    assert "no verdict in 0 s, so behaviour was not checked" in done.stderr

    footage, seen = open_source(files / "larger.mp4"), []
    model = with_tracker(load_model(scene.model), footage, "csrt", [(150, 90, 30, 30)])
    list(scan_source(model, footage, on_frame=lambda _, sight: seen.append(sight.positions.xy)))
    assert seen[0].tolist() == [pytest.approx([110, 70], abs=1)]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("absent.mp4 -m MODEL", "does not exist"),
        ("empty.mp4 -m MODEL", "is empty"),
        ("loop.mp4 -m MODEL", "loop.mp4"),
        ("text.mp4 -m MODEL", "not a video"),
        ("square.mp4 -m MODEL", "aspect ratio"),
        ("VIDEO -m TRACKS_MODEL", "trained on tracks"),
        ("cm.csv -m TRACKS_MODEL", "units"),
        ("rtsp://me:secret@127.0.0.1:9/ -m MODEL", r"^Error: rtsp://127.*arenawatch monitor"),
        ("VIDEO -m absent.model", "no model file"),
        ("VIDEO -m cut.model", "damaged"),
        ("VIDEO -m MODEL --name a/b", "cannot name a camera"),
        ("VIDEO -m MODEL --false-alarms-per-day nan", "must be between"),
        ("VIDEO -m MODEL --boxes text.mp4", "--tracker csrt"),
        ("VIDEO -m MODEL --report MODEL", "overwrite"),
        ("VIDEO -m MODEL --report kept.txt", "overwrite"),
        ("VIDEO -m MODEL --report still.mp4", "not a scan report.*--overwrite"),
        ("VIDEO -m MODEL --report no/r.html", "does not exist"),
        ("VIDEO still.mp4 -m MODEL", "cannot be a folder"),
        ("VIDEO still.mp4 -m MODEL --name a", "for one source"),
    ],
)
def test_bad_input_gets_one_line_and_damages_nothing(refused, files, line, message):
    (files / "kept.txt").write_text("time_s,score\n0.000,\n")
    assert re.search(message, refused(f"scan {line} --scores kept.txt"))
    assert (files / "kept.txt").read_text() == "time_s,score\n0.000,\n"


def test_files_of_one_name_are_told_apart():
    assert cameras_for(["a.mp4", "x/b.mp4"]) == ["a", "b"]
    assert cameras_for(["mon/tank.mp4", "tue/tank.mp4"]) == ["mon-tank", "tue-tank"]
    assert cameras_for(["a.mp4", "a.csv", "A.avi"]) == ["a", "a-2", "A-3"]


@given(st.lists(st.binary(max_size=300).map(os.fsdecode), max_size=5))
def test_any_files_give_valid_and_distinct_camera_names(sources):
    assert len({check_camera_name(name).casefold() for name in cameras_for(sources * 2)}) == 2 * len(sources)
