"""What carries over when a worker or the whole monitor starts again, and what is said about the gap."""

import os
import shutil
import signal
import sys
import time
from contextlib import closing
from datetime import datetime

import pytest
from msgspec.structs import replace

from arenawatch.model.schema import load_model
from arenawatch.service.storage.journal import Journal
from arenawatch.service.workers import supervisor
from tests.rtsp import RtspCamera, free_port, needs_rtsp
from tests.service.running import wait_until
from tests.service.samples import idle_site, journalled, locked
from tests.stored.stored import FOLDER, footage

TRACKS_MODEL, VIDEO_MODEL = FOLDER / "tracks.model", FOLDER / "video.model"
# A worker whose pipeline remembers how often it has started, and the last frame's local time.
COUNTING_WORKER = """
from arenawatch.service.workers import worker

class Pipeline(worker.Pipeline):
    def __init__(self, *model, memory, **settings):
        super().__init__(*model, **settings)
        self.starts, self.local_s = int((memory or b"0").split()[0]) + 1, None

    def push_frame(self, frame):
        self.local_s = frame.local_s
        return super().push_frame(frame)

    def remember(self):
        return f"{self.starts} {self.local_s} ".encode() + bytes(200_000)

worker.Pipeline = Pipeline
worker.REMEMBER_EVERY_S = 0.5
worker.main()
"""


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    footage().write(folder / "calm.csv")
    footage(duration_s=10).write(folder / "calm.mp4")
    footage("freeze", 4, 60, 60).write(folder / "frozen.csv")
    return folder


def absent_camera():
    return f"rtsp://127.0.0.1:{free_port()}/"


def turn_clock_back(state, seconds):
    """Make it look as if the monitor had ended so much earlier."""
    with closing(Journal(state)) as journal:
        memory = journal.cameras["camera"]
        memory.clock = replace(memory.clock, read_at=memory.clock.read_at - seconds)
        journal.save()


@pytest.mark.parametrize(("end", "why"), [("stop", "was stopped"), ("kill", "without warning")])
def test_downtime_is_an_incident_and_passes_on_the_source_clock(monitor, end, why):
    watched = [absent_camera(), "--model", VIDEO_MODEL]
    first = monitor(*watched)
    lost = first.event(kind="camera", state="firing")
    ended_at = time.time()
    getattr(first, end)()
    turn_clock_back(first.state, 3600)
    failed = monitor(absent_camera(), "--model", "absent.model")
    failed.wait(code=2)
    second = monitor(*watched)
    over = second.event(state="resolved")
    began, until = (datetime.fromisoformat(over["details"][key]).timestamp() for key in ("from", "until"))
    assert began == pytest.approx(ended_at - 3600, abs=6) and ended_at < until < time.time()
    assert over["source_s"] - over["onset_s"] == pytest.approx(until - began, abs=0.01)
    assert not failed.events() and why in second.event(state="firing")["reason"]
    assert [each["incident"] for each in second.json("/api/incidents")] == [
        lost["incident"],
        over["incident"],
    ]
    assert second.json("/api/status")["cameras"][0]["source_s"] >= over["source_s"] > lost["source_s"] + 3600


def test_a_worker_that_hangs_while_starting_is_an_incident_within_half_a_minute(tmp_path, monkeypatch):
    monkeypatch.setattr(supervisor, "WORKER", [sys.executable, "-c", "import time; time.sleep(600)"])
    with idle_site(tmp_path, absent_camera(), VIDEO_MODEL) as site:
        (running,) = site.supervisors.values()
        running.start()
        wait_until(lambda: running._running)
        monkeypatch.undo()
        running.tick(30)
        (event,) = site.hub.recent()
        assert (event.kind, running.watch.reading.state) == (
            "camera",
            "cannot_see",
        ) and "hung" in event.reason
        wait_until(lambda: running.watch.has_reported)


def test_a_new_worker_keeps_the_model_and_the_emergency(monitor, clips, tmp_path):
    model = shutil.copy(TRACKS_MODEL, tmp_path / "tank.model")
    running = monitor(clips / "frozen.csv", "--model", model, "--loop", "--speed", 3)
    running.event(state="firing")
    shutil.copy(VIDEO_MODEL, model)
    running.workers[0].kill()
    running.event(kind="camera")
    running.until_judging()
    assert running.metric("model_info", model=load_model(TRACKS_MODEL).identity) == 1
    assert not running.events(cause="model_changed")


def test_an_incident_that_was_not_durable_resolves_after_a_restart(monitor, clips):
    first = monitor(clips / "frozen.csv", "--model", TRACKS_MODEL, "--loop", "--speed", 2)
    first.until_more_frames(1)
    with locked(first.state):
        fired = first.event(state="firing")
        first.kill()
    second = monitor(clips / "calm.csv", "--model", TRACKS_MODEL, "--speed", "inf")
    second.wait()
    assert not fired["durable"] and second.events(incident=fired["incident"], cause="recovered")


def test_a_state_folder_that_is_deleted_is_made_again(monitor, clips):
    running = monitor(clips / "calm.csv", "--model", TRACKS_MODEL, "--loop")
    running.until_more_frames(1)
    running.state.rename(running.state.with_name("trash"))
    running.until(lambda: (running.state / "journal.sqlite").exists())
    running.workers[0].kill()
    assert running.event(kind="camera")["durable"] and journalled(running.state)


def test_ctrl_c_at_a_terminal_leaves_the_workers_time_to_save(monitor, clips):
    running = monitor(clips / "frozen.csv", "--model", TRACKS_MODEL, "--speed", 2, start_new_session=True)
    fired = running.event(state="firing")
    os.killpg(running.process.pid, signal.SIGINT)
    running.wait()
    assert (running.state / "evidence" / f"{fired['incident']}.mp4").exists()


def remembered(folder, source, model, crash=False, **settings):
    """Run the counting worker for a moment, and return the starts and the local time that were stored."""
    with idle_site(folder, source, model, **settings) as site:
        (running,) = site.supervisors.values()
        running.start()
        wait_until(lambda: running.watch.counts.frames > (30 if crash else 0))
        if crash:
            running.kill()
            wait_until(lambda: running.watch.restarts)
            frames = running.watch.counts.frames
            wait_until(lambda: running.watch.counts.frames > frames)
    with closing(Journal(folder)) as journal:
        starts, local_s, _ = journal.recall("tank").data.split()
    return int(starts), local_s.decode()


@pytest.fixture
def counting(monkeypatch):
    monkeypatch.setattr(supervisor, "WORKER", [sys.executable, "-c", COUNTING_WORKER])


def test_what_a_pipeline_remembers_reaches_the_next_with_the_same_model(counting, clips, tmp_path):
    assert remembered(tmp_path, clips / "calm.csv", TRACKS_MODEL, loop=True, crash=True)[0] == 2
    assert remembered(tmp_path, clips / "calm.csv", TRACKS_MODEL, loop=True)[0] == 3
    assert remembered(tmp_path, clips / "calm.mp4", VIDEO_MODEL, loop=True) == (1, "nan")


@needs_rtsp
def test_a_cameras_frames_have_the_local_time(counting, clips, tmp_path, monkeypatch):
    monkeypatch.setenv("TZ", "EAST-9")
    with RtspCamera(clips / "calm.mp4", tmp_path) as camera:
        began_at = time.time()
        _, local_s = remembered(tmp_path, camera.url, VIDEO_MODEL)
    assert began_at < float(local_s) - 9 * 3600 < time.time()
