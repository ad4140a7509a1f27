"""`arenawatch monitor` on recordings."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from itertools import pairwise

import av
import pytest
import zmq

from arenawatch_trainer.simulation.scene import Scene
from tests.commands import ARENAWATCH, events_of, refusal, run
from tests.service.running import PATIENCE_S, write_config

FREE_PORTS = ["--http", "0", "--zmq", "tcp://127.0.0.1:0"]


def verdicts(events):
    of_the_run = ("monitor", "time", "incident", "durable")
    return [{key: value for key, value in event.items() if key not in of_the_run} for event in events]


@pytest.mark.parametrize("fixture", ["scene", "tracks_scene"])
def test_it_gives_the_events_that_scan_gives_without_the_trainers_libraries(request, fixture):
    scene = request.getfixturevalue(fixture)
    watched = [scene.disturbed, "--model", scene.model]
    done = run(
        "monitor", *watched, "--speed", "inf", *FREE_PORTS, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    )
    events = events_of(done)
    assert (events[0]["state"], events[-1]["state"]) == ("firing", "resolved")
    assert verdicts(events) == verdicts(events_of(run("scan", *watched)))
    assert (
        "arenawatch.pipeline" in done.stderr and "torch" not in done.stderr and "pysindy" not in done.stderr
    )


def test_the_main_process_does_without_numpy():
    script = (
        "import sys, arenawatch.service.run, arenawatch.service.web.server; print('numpy' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


def test_a_bare_socket_gets_the_last_event_of_a_file_that_is_played_at_its_pace(monitor, scene, frozen):
    started_at = time.monotonic()
    running = monitor(frozen, "--model", scene.model, "--name", "tank 1", "--speed", 5)
    with zmq.Context.instance().socket(zmq.SUB) as bare:
        bare.linger, bare.rcvtimeo = 0, PATIENCE_S * 1000
        bare.subscribe("alert/tank 1/")
        bare.connect(running.zmq)
        running.wait()
        assert time.monotonic() - started_at > 39 / 5
        while (event := json.loads(bare.recv_multipart()[1]))["state"] != "resolved":
            pass
    assert event == running.events()[-1] and event["cause"] == "source_ended"


def test_a_loop_keeps_its_clock_rising_and_the_metrics_count(monitor, tracks_scene):
    running = monitor(tracks_scene.disturbed, "--model", tracks_scene.model, "--loop", "--speed", "inf")
    running.until(lambda: len(running.events(state="firing")) >= 2)
    assert running.metric("incidents_total", camera="camera", kind="behaviour") >= 2
    assert running.metric("incidents_total", kind="camera") == running.metric("frames_dropped_total") == 0
    running.stop(signal.SIGINT)
    assert all(a["source_s"] <= b["source_s"] for a, b in pairwise(running.events()))


def test_an_incident_keeps_a_snapshot_and_a_clip_from_before_its_onset(monitor, scene):
    running = monitor(scene.disturbed, "--model", scene.model, "--loop", "--speed", 8)
    event = running.event(state="firing")
    running.until(lambda: running.json("/api/incidents")[-1]["clip"])
    incident = running.json("/api/incidents")[-1]
    assert running.get("/" + incident["snapshot"]).body.startswith(b"\xff\xd8")
    with av.open(running.state / incident["clip"]) as clip:
        assert clip.duration / av.time_base > event["source_s"] - event["onset_s"] + 6
    running.until(lambda: running.metric("evidence_bytes"))  # so the cap knows these files for its own


def test_an_open_incident_survives_a_restart_and_ends_with_its_model(monitor, scene, tracks_scene, frozen):
    first = monitor(frozen, "--model", scene.model, "--loop", "--speed", 2)
    fired = first.event(state="firing")
    first.stop()
    assert not first.events(state="resolved")
    assert (first.state / "evidence" / f"{fired['incident']}.mp4").exists()

    second = monitor(frozen, "--model", scene.model, "--loop", "--speed", 4)
    second.until(lambda: second.json("/api/status")["cameras"][0]["source_s"] > fired["source_s"] + 12)
    assert [event["incident"] for event in second.json("/api/status")["cameras"][0]["open"]] == [
        fired["incident"]
    ]
    second.kill()
    assert not second.events(kind="behaviour", state="firing")

    third = monitor(tracks_scene.normal, "--model", tracks_scene.model)
    ended = third.event()
    third.until(lambda: "has replaced" in third.log)
    assert (ended["incident"], ended["monitor"], ended["cause"]) == (
        fired["incident"],
        fired["monitor"],
        "model_changed",
    )
    assert ended["seq"] > fired["seq"] and ended["source_s"] >= fired["source_s"]


def test_the_incident_of_a_camera_that_was_removed_is_closed(monitor, scene, frozen):
    first = monitor(frozen, "--model", scene.model, "--loop", "--speed", 4, "--name", "old")
    fired = first.event(state="firing")
    first.kill()
    ended = monitor(scene.normal, "--model", scene.model, "--name", "new").event()
    assert (ended["incident"], ended["cause"]) == (fired["incident"], "source_ended")


def test_a_damaged_recording_exits_3(scene, tmp_path):
    whole = scene.disturbed.read_bytes()
    (tmp_path / "cut.mp4").write_bytes(whole[: len(whole) // 3])
    done = run("monitor", tmp_path / "cut.mp4", "--model", scene.model, "--speed", "inf", *FREE_PORTS, code=3)
    assert "cut.mp4" in done.stderr.splitlines()[-1]
    assert events_of(done)[-1]["cause"] == "source_ended"


def test_bad_sources_and_models_are_refused(scene, tracks_scene, tmp_path):
    (tmp_path / "damaged.model").write_bytes(scene.model.read_bytes()[:999])
    Scene(duration_s=1, size=(240, 240)).write(tmp_path / "square.mp4")
    for source, model, cause in [
        (tmp_path / "absent.mp4", scene.model, "absent.mp4"),
        (scene.normal, tmp_path / "damaged.model", "damaged"),
        (scene.normal, tracks_scene.model, "trained on tracks"),
        (tmp_path / "square.mp4", scene.model, "240×240"),
    ]:
        (line,) = run("monitor", source, "--model", model, *FREE_PORTS, code=2).stderr.splitlines()
        assert cause in line
        assert cause in refusal("monitor", source, "--model", model, "--check")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--http", "{port}"], "in use"),
        (["--zmq", "tcp://127.0.0.1:{port}"], "in use"),
        (["--zmq", "tcp://*:0"], "--plain-zmq"),
        (["--name", "a/b"], "no /"),
        (["--speed", "0"], "above 0"),
        (["--state-dir", __file__], "Cannot keep state"),
        (["--keys", "absent"], "arenawatch keys"),
    ],
)
def test_bad_settings_get_one_line(arguments, cause):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        arguments = [each.format(port=taken.getsockname()[1]) for each in arguments]
        (line,) = run(
            "monitor", "a.mp4", "--model", "a.model", *FREE_PORTS, *arguments, code=2
        ).stderr.splitlines()
    assert cause in line


def test_check_reads_a_config_and_starts_nothing(scene, tmp_path):
    cameras = {
        "usb": {"source": 0, "model": scene.model},
        "file": {"source": scene.normal, "model": scene.model},
    }
    assert "valid" in run("monitor", "--config", write_config(tmp_path, cameras), "--check").stdout
    assert [path.name for path in tmp_path.iterdir()] == ["cameras.toml"]


def test_alerts_prints_from_a_seq_or_a_time_and_stops_cleanly(monitor, tracks_scene):
    running = monitor(tracks_scene.disturbed, "--model", tracks_scene.model, "--loop", "--speed", 20)
    second = running.event(seq=2)
    for since, seq in [("1", 2), ("1h", 1), (second["time"], 2), (f"{second['monitor']}:1", 2)]:
        command = [*ARENAWATCH, "alerts", running.zmq, "--since", since]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as alerts:
            line = alerts.stdout.readline()
            alerts.terminate()
            alerts.communicate()
        assert (json.loads(line), alerts.returncode) == (running.event(seq=seq), 0)
    assert "--since" in refusal("alerts", "--since", "lately")
