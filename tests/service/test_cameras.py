"""`arenawatch monitor` on network cameras."""

import os
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise
from urllib.parse import quote

from arenawatch_trainer.simulation.scene import Scene
from tests.commands import refusal
from tests.rtsp import RtspCamera, needs_rtsp
from tests.service.chaos import run_chaos

pytestmark = needs_rtsp
PASSWORD = "s3cr@t&pa#ss"


def state(running):
    return running.json("/api/status")["cameras"][0]["state"]


def test_an_absent_and_then_flapping_camera_is_one_incident_and_keeps_its_password(monitor, scene, tmp_path):
    camera = RtspCamera(scene.reference, tmp_path, password=PASSWORD)
    url = camera.url.replace(quote(PASSWORD, safe=""), "${CAMERA_PASSWORD}")
    running = monitor(url, "--model", scene.model, env=os.environ | {"CAMERA_PASSWORD": PASSWORD})
    running.event(kind="camera", state="firing")
    with camera:
        running.until_more_frames(1)
        camera.stall()
        running.until(lambda: state(running) == "cannot_see")
        assert running.metric("anomaly_score") is None and running.get("/healthz").status == 200
        camera.restart()
        running.until_judging()
        assert running.metric("reconnects_total") >= 1
    running.until(lambda: running.metric("anomaly_score") is None)
    served = [
        running.get(path).body for path in ("/metrics", "/api/status", "/api/events", "/api/cameras/camera")
    ]
    command_lines = [" ".join(worker.cmdline()).encode() for worker in running.workers]
    running.stop()
    assert [event["state"] for event in running.events(kind="camera")] == ["firing"]
    stored = [path.read_bytes() for path in running.state.rglob("*") if path.is_file()]
    assert not any(b"s3cr" in each for each in [running.log.encode(), *served, *command_lines, *stored])


def test_a_camera_that_comes_back_changed(monitor, scene, tmp_path):
    larger, other, square = (tmp_path / f"{name}.mp4" for name in ("larger", "other", "square"))
    Scene(duration_s=25, objects=12, fps=15, size=(480, 320), body_px=16, seed=2).write(larger)
    Scene(duration_s=4, size=(240, 240)).write(square)
    test_card = [
        "-f",
        "lavfi",
        "-i",
        "testsrc=size=360x240:rate=15:duration=8",
        "-g",
        "15",
        "-pix_fmt",
        "yuv420p",
    ]
    subprocess.run(["ffmpeg", "-v", "error", *test_card, other], check=True)
    with RtspCamera(scene.normal, tmp_path) as camera:
        running = monitor(camera.url, "--model", scene.model)
        running.until_more_frames(1)
        camera.restart(square)
        running.until(lambda: "240×240" in running.log)
        assert "240×240" in refusal("monitor", camera.url, "--model", scene.model, "--http", 0, "--zmq", 0)
        camera.restart(other)
        running.event(kind="camera", state="updated")
        assert state(running) == "cannot_see"
        camera.restart(larger)
        running.until(lambda: state(running) == "normal")
    assert len(running.events(state="firing")) == 1 and running.metric("worker_restarts_total") == 0


def test_timestamps_that_wrap_and_reset_are_no_incident(monitor, scene):
    def piece(start_s, stamp_s):
        cut = ["-ss", start_s, "-t", 4, "-i", scene.normal, "-output_ts_offset", stamp_s]
        command = ["ffmpeg", "-v", "error", *cut, "-preset", "ultrafast", "-crf", 15, "-f", "mpegts", "-"]
        return subprocess.run(list(map(str, command)), capture_output=True, check=True).stdout

    stream = piece(0, 2**33 / 90_000 - 4) + piece(4, 0) + piece(8, 5000) + piece(12, 0)

    class Camera(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            size = len(stream) // 160 + 1
            for start in range(0, len(stream), size):
                self.wfile.write(stream[start : start + size])
                time.sleep(0.05)

    with ThreadingHTTPServer(("127.0.0.1", 0), Camera) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        running = monitor(f"http://127.0.0.1:{server.server_port}/arena.ts", "--model", scene.model)
        ended = running.event()
        history = running.json("/api/cameras/camera")["history"]
    assert ended["details"] == {"fault": "no_frames"}
    judged_s = [sample["source_s"] for sample in history if sample["score"] is not None]
    assert 15 < ended["source_s"] < 60
    assert judged_s and all(a <= b for a, b in pairwise(judged_s))


def test_subscribers_get_every_event_once_through_kills_and_stalls(scene, frozen, tmp_path):
    outcome = run_chaos(tmp_path, scene.model, frozen, kills=8, seed=1)
    assert outcome.faults == [] and len(outcome.journal) > 20
