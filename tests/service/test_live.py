"""The live feed, on cameras that do as each test tells them."""

import threading
import time
from itertools import islice, pairwise

import numpy as np
import pytest

from arenawatch.core.errors import InputError, SourceLostError
from arenawatch.observations import Frame
from arenawatch.service.workers import live
from arenawatch.service.workers.backoff import Backoff
from arenawatch.service.workers.feeds import Arrival, Blind

PIXELS = np.zeros((480, 720), np.uint8)


class Scripted:
    """Each connection runs the next generator function. After the last, connecting hangs."""

    name = "the camera"

    def __init__(self, *connections):
        self._connections = iter(connections)

    def frames(self):
        yield from next(self._connections, threading.Event().wait)()


def frames(indices):
    return (Frame(index, index / 30, PIXELS) for index in indices)


def steps(camera, strict=False):
    return filter(None, live.LiveFeed(camera, 100.0, strict))


def test_a_consumer_that_falls_behind_gets_recent_frames_and_a_count_of_the_rest():
    taken, sent = threading.Event(), threading.Event()

    def connection():
        yield from frames([0])
        taken.wait()
        yield from frames([*range(1, 100), *range(105, 200)])  # the decoder skipped five
        sent.set()
        threading.Event().wait()

    feed = steps(Scripted(connection))
    arrivals = [next(feed)]
    taken.set()
    sent.wait()
    while arrivals[-1].item.index < 199:
        arrivals.append(next(feed))
    assert arrivals[1].item.index >= 200 - 24
    assert len(arrivals) + sum(arrival.drops for arrival in arrivals) == 200


def test_the_clock_runs_while_the_first_connection_is_made():
    def slow():
        time.sleep(0.3)
        yield from frames([0])
        threading.Event().wait()

    first = next(steps(Scripted(slow)))
    assert first.item.time_s >= 100.25 and not first.cut


def test_the_clock_rises_over_absence_and_reconnects():
    blind = threading.Event()

    def absent():
        raise SourceLostError("absent")

    def brief():
        blind.wait()
        yield from frames(range(3))
        raise SourceLostError("dropped")

    seen = []
    for step in steps(Scripted(absent, brief, brief)):
        seen.append(step)
        blind.set()
        if isinstance(step, Arrival) and step.reconnects:
            break
    times_s = [step.time_s if isinstance(step, Blind) else step.item.time_s for step in seen]
    assert times_s[0] >= 100 and all(a < b for a, b in pairwise(times_s))
    assert seen[0].reason == "absent" and seen[-1].cut


def test_a_stall_is_reported_and_a_hang_ends_the_worker(monkeypatch):
    monkeypatch.setattr(live, "STALLED_AFTER_S", 0.1)

    def stalling():
        yield from frames([0])
        threading.Event().wait()

    feed = steps(Scripted(stalling))
    assert "has sent no picture" in list(islice(feed, 2))[1].reason
    monkeypatch.setattr(live, "HUNG_AFTER_S", 0.1)
    with pytest.raises(RuntimeError, match="hung"):
        list(feed)


def test_a_backlog_in_the_network_is_cleared_by_reconnecting(monkeypatch):
    monkeypatch.setattr(live, "MAX_BACKLOG_S", 0.2)

    def ever_later():
        for frame in frames(range(1000)):
            time.sleep(0.1)
            yield frame

    assert "behind" in next(step for step in steps(Scripted(ever_later)) if isinstance(step, Blind)).reason


def test_an_unusable_camera_is_refused_only_if_strict():
    def unusable():
        raise InputError("too large")

    assert next(steps(Scripted(unusable))).reason == "too large"
    with pytest.raises(InputError):
        next(steps(Scripted(unusable), strict=True))


def test_retries_slow_down_to_a_limit():
    backoff = Backoff()
    assert [backoff.next_wait_s() for _ in range(8)] == [0.25, 0.5, 1, 2, 4, 8, 10, 10]
