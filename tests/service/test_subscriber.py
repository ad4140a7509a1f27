"""The journal, the publisher and subscribers, over real sockets."""

import json
import shutil
import threading
from contextlib import ExitStack, closing

import msgspec
import pytest
import zmq

from arenawatch.core.errors import InputError
from arenawatch.service.addresses import Address
from arenawatch.service.delivery.hub import Hub
from arenawatch.service.delivery.keys import make_keys
from arenawatch.service.delivery.publisher import Publisher
from arenawatch.service.delivery.subscriber import Subscriber
from arenawatch.service.storage.journal import Journal
from tests.service.running import PATIENCE_S, wait_until
from tests.service.samples import an_event, locked


class Service:
    def __init__(self, folder, port=0, keys=None):
        folder.mkdir(exist_ok=True)
        self._publisher = Publisher(Address("127.0.0.1", port), keys)
        self.endpoint = self._publisher.endpoint
        self.hub = Hub(Journal(folder), self._publisher, lambda event: None)
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._serve)
        self._thread.start()

    def _serve(self):
        while not self._stop.wait(0.005):
            self.hub.serve({}, [])

    def emit(self, count, camera="tank"):
        for _ in range(count):
            self.hub.emit(an_event(state="resolved", camera=camera))

    def close(self):
        if not self._stop.is_set():
            self._stop.set()
            self._thread.join()
            self._publisher.close()
            self.hub.journal.close()


@pytest.fixture
def serve(tmp_path):
    with ExitStack() as stack:
        yield lambda name="a", **options: stack.enter_context(closing(Service(tmp_path / name, **options)))


def seqs(subscriber, count):
    return [subscriber.receive(PATIENCE_S).seq for _ in range(count)]


def await_notice(subscriber, notices, kind):
    wait_until(lambda: subscriber.receive(0.05) is None and notices and notices[-1].kind == kind)


def bare(endpoint, topic):
    socket = zmq.Context.instance().socket(zmq.SUB)
    socket.linger, socket.rcvtimeo = 0, PATIENCE_S * 1000
    socket.subscribe(topic)
    socket.subscribe(b"heartbeat/" if topic else b"")
    socket.connect(endpoint)
    assert socket.recv_multipart()[0] == b"heartbeat/"
    return socket


def next_alert(socket):
    while (message := socket.recv_multipart())[0] == b"heartbeat/":
        pass
    return message[0], json.loads(message[1])


def test_a_bare_socket_gets_its_own_camera_only(serve):
    service = serve()
    with bare(service.endpoint, b"alert/cam1/") as socket:
        service.emit(1, "cam10")
        service.emit(1, "cam1")
        topic, event = next_alert(socket)
    assert (topic, event["seq"], event["durable"]) == (b"alert/cam1/", 2, True)


def test_a_socket_that_takes_everything_is_spared_the_replays_of_others(serve):
    service = serve()
    service.emit(3)
    with bare(service.endpoint, b"") as socket, Subscriber(service.endpoint, since=1) as subscriber:
        assert seqs(subscriber, 2) == [2, 3]
        service.emit(1)
        assert next_alert(socket)[1]["seq"] == 4


def test_a_sleeper_gets_what_overflowed_its_socket(serve):
    service, notices = serve(), []
    with Subscriber(service.endpoint, on_notice=notices.append) as subscriber:
        await_notice(subscriber, notices, "connected")
        large = msgspec.structs.replace(an_event(state="resolved"), reason="x" * 20_000)
        for _ in range(3000):  # more than both ends' queues and the kernel's buffers hold
            service.hub.emit(large)
        assert seqs(subscriber, 3000) == list(range(1, 3001))
        assert subscriber.receive(0.1) is None


def test_silence_is_reported_and_nothing_is_lost_over_a_restart(serve):
    first, notices = serve(), []
    with Subscriber(first.endpoint, on_notice=notices.append, silent_after_s=1.5) as subscriber:
        await_notice(subscriber, notices, "connected")
        first.close()
        await_notice(subscriber, notices, "silent")
        serve(port=int(first.endpoint.rpartition(":")[2])).emit(2)
        assert seqs(subscriber, 2) == [1, 2]
    assert notices[-1].kind == "connected"


def test_several_monitors_keep_their_own_order(serve):
    a, b = serve("a"), serve("b")
    a.emit(3, "left")
    b.emit(2, "right")
    with Subscriber(a.endpoint, b.endpoint, a.endpoint, since=0) as subscriber:
        events = [subscriber.receive(PATIENCE_S) for _ in range(5)]
        assert subscriber.receive(0.1) is None
    by_camera = [[event.seq for event in events if event.camera == name] for name in ("left", "right")]
    assert by_camera == [[1, 2, 3], [1, 2]]


def test_what_is_not_durable_arrives_live_and_is_named_to_latecomers(serve, tmp_path):
    service, notices = serve(), []
    with Subscriber(service.endpoint, on_notice=notices.append) as early:
        await_notice(early, notices, "connected")
        with locked(tmp_path / "a"):
            service.emit(2)
        service.emit(1)
        assert [early.receive(PATIENCE_S).durable for _ in range(3)] == [False, False, True]
    with Subscriber(service.endpoint, since=0, on_notice=notices.append) as late:
        assert seqs(late, 1) == [3]
    assert [notice.lost for notice in notices if notice.kind == "missing"] == [(1, 2)]


def test_a_state_from_a_later_release_is_passed_over(serve):
    service = serve()
    service.hub.emit(an_event(state="acknowledged"))
    service.emit(1)
    with Subscriber(service.endpoint, since=0) as subscriber:
        assert seqs(subscriber, 1) == [2]


@pytest.mark.parametrize("since", [-1, 2.0, "2"])
def test_a_start_that_no_replay_could_answer_is_refused(serve, since):
    with pytest.raises(InputError, match="since"):
        Subscriber(serve().endpoint, since=since)


def test_only_listed_clients_get_in(serve, tmp_path):
    keys = tmp_path / "keys"
    make_keys(keys, ["removed"])
    service = serve(keys=keys)
    service.emit(1)
    make_keys(keys, ["added"])
    (keys / "removed.pub").unlink()
    with Subscriber(service.endpoint, since=0, key=keys / "added.key") as subscriber:
        assert seqs(subscriber, 1) == [1]
    for key in (keys / "removed.key", None):
        notices = []
        with Subscriber(service.endpoint, key=key, on_notice=notices.append, silent_after_s=1) as refused:
            await_notice(refused, notices, "silent")
        assert len(notices) == 1


def test_a_stored_place_hides_nothing_after_the_state_folder_is_lost(serve, tmp_path):
    first, notices = serve(), []
    first.emit(3)
    place = f"{first.hub.journal.monitor}:2"
    with Subscriber(first.endpoint, since=place, on_notice=notices.append) as subscriber:
        assert seqs(subscriber, 1) == [3]
    first.close()
    shutil.rmtree(tmp_path / "a")
    second = serve()
    second.emit(4)
    for since in (place, 50):
        with Subscriber(second.endpoint, since=since, on_notice=notices.append) as subscriber:
            assert seqs(subscriber, 4) == [1, 2, 3, 4]
    assert [notice.kind for notice in notices if notice.kind != "connected"] == ["renumbered"] * 2
