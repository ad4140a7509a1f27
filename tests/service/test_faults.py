"""What goes wrong on a machine that runs for weeks."""

import os
import resource
import signal
import subprocess
import sys
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

import psutil
import pytest

from arenawatch.service.delivery.subscriber import Subscriber
from tests.commands import refusal, run
from tests.service.running import PATIENCE_S, PROBED, wait_until, write_config
from tests.service.samples import journalled

FAKETIME = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)


@pytest.fixture
def looping(scene):
    return [scene.normal, "--model", scene.model, "--loop"]


def test_a_worker_that_hangs_or_crashes_is_replaced_and_the_others_carry_on(monitor, scene, tmp_path):
    camera = {"source": scene.normal, "model": scene.model, "loop": True}
    running = monitor("--config", write_config(tmp_path, dict.fromkeys("abc", camera)))
    for name in "abc":
        running.until_more_frames(1, camera=name)
    hanging, crashing, healthy = running.workers
    hanging.suspend()
    crashing.kill()
    running.until(lambda: len(running.events(kind="camera", state="firing")) == 2)
    reasons = {event["camera"]: event["reason"] for event in running.events(kind="camera", state="firing")}
    assert sorted("hung" in reason for reason in reasons.values()) == [False, True]
    for name in "abc":
        running.until_more_frames(camera=name)
        assert running.metric("worker_restarts_total", camera=name) == (name in reasons)
        running.until(lambda name=name: running.get(f"/api/cameras/{name}/picture").status == 200)
    assert healthy.is_running() and running.get("/healthz").status == 200


def test_a_recording_goes_on_from_where_its_worker_died(monitor, scene):
    earlier = monitor(scene.disturbed, "--model", scene.model, "--speed", "inf")
    earlier.wait()
    running = monitor(scene.normal, "--model", scene.model, "--speed", 4)
    running.until_more_frames(30)
    (worker,) = running.workers
    worker.suspend()
    killed_s = running.json("/api/status")["cameras"][0]["source_s"]
    worker.kill()
    running.wait()
    lost, back = running.events(kind="camera")
    # Not from the last event of the earlier playing, which shares the state folder.
    assert lost["source_s"] == pytest.approx(killed_s, abs=3) and lost["source_s"] < back["source_s"] <= 40


def test_workers_end_with_a_service_that_is_killed(monitor, looping):
    running = monitor(*looping)
    running.until_more_frames(1)
    (worker,) = running.workers
    running.process.kill()
    with suppress(psutil.NoSuchProcess):
        wait_until(lambda: worker.status() == psutil.STATUS_ZOMBIE)


@pytest.mark.parametrize("reader", ["blocked", "gone", "absent"])
def test_stdout_never_holds_up_events(monitor, looping, reader):
    options = {"preexec_fn": lambda: os.close(1)} if reader == "absent" else {"stdout": subprocess.PIPE}
    running = monitor(*looping, "--speed", "inf", program=PROBED, pipesize=4096, **options)
    if reader == "gone":
        running.process.stdout.close()
    with Subscriber(running.zmq, since=0) as subscriber:
        assert [subscriber.receive(PATIENCE_S).seq for _ in range(100)] == list(range(1, 101))
    running.stop()


def test_a_second_monitor_on_the_same_state_is_refused(monitor, looping):
    first = monitor(*looping)
    first.until_more_frames(1)
    (first.state / "lock").unlink()
    assert "Another monitor is using" in refusal("monitor", *looping, "--state-dir", first.state)
    first.until_more_frames()


def test_a_corrupt_journal_is_set_aside_and_subscribers_learn_what_is_missing(monitor, looping):
    first = monitor(*looping, program=PROBED)
    first.event(seq=3)
    first.stop()
    last, notices = first.events()[-1], []
    (first.state / "journal.sqlite").write_bytes(b"not a database" * 100)
    second = monitor(*looping, program=PROBED)
    with Subscriber(second.zmq, since=1, on_notice=notices.append) as subscriber:
        event = subscriber.receive(PATIENCE_S)
    assert (event.monitor, event.seq, event.durable) == (last["monitor"], last["seq"] + 1, True)
    assert (2, last["seq"]) in [notice.lost for notice in notices] and "damaged" in second.log


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_on_a_disk_that_takes_no_more_events_still_go_out_and_no_seq_is_reused(monitor, looping):
    first = monitor(*looping, program=PROBED)
    with Subscriber(first.zmq, since=0) as subscriber:
        subscriber.receive(PATIENCE_S)
        resource.prlimit(first.process.pid, resource.RLIMIT_FSIZE, (0, 0))
        lost = next(event for event in subscriber if not event.durable)
    assert first.metric("journal_writable") == 0 and first.metric("events_not_durable_total") >= 1
    assert first.get("/healthz").status == 200
    first.kill()
    assert journalled(first.state)[-1]["seq"] < lost.seq
    second = monitor(*looping, program=PROBED)
    event = second.event()
    assert event["monitor"] == lost.monitor and event["seq"] > lost.seq
    assert second.json("/api/events")["missing"] == [[lost.seq, event["seq"] - 1]]


@pytest.mark.skipif(not FAKETIME, reason="libfaketime is not installed")
def test_steps_of_the_wall_clock_change_only_the_time_field(monitor, looping, tmp_path):
    def set_clock(offset):
        (tmp_path / "next").write_text(offset)
        (tmp_path / "next").replace(tmp_path / "clock")

    def days_ahead():
        stamp = datetime.fromisoformat(running.events()[-1]["time"])
        return round((stamp - datetime.now().astimezone()) / timedelta(days=1))

    set_clock("+0")
    faked = {"LD_PRELOAD": str(FAKETIME), "FAKETIME_TIMESTAMP_FILE": str(tmp_path / "clock")}
    faked |= {
        "FAKETIME_NO_CACHE": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        "PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path]),
    }
    # libfaketime 0.9.10 breaks the system call behind time.sleep.
    sleep = "import select, time; time.sleep = lambda seconds: select.select([], [], [], seconds)"
    (tmp_path / "sitecustomize.py").write_text(sleep)
    running = monitor(*looping, program=PROBED, env=os.environ | faked)
    running.event()
    run("mute", "camera", "1h", "--http", running.http)
    for days in (3, -3):
        set_clock(f"{days:+}d")
        running.until(lambda days=days: days_ahead() == days)
        running.until_more_frames()
        assert (running.metric("muted"), running.metric("worker_restarts_total")) == (1, 0)
    running.stop(signal.SIGINT)
    assert {event["reason"] for event in running.events()} == {"probe"}
