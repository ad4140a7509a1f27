"""Receiving every event once, in order, from one monitor or several."""

import logging
import re
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Literal, Self

import msgspec
import zmq

from arenawatch.core.errors import InputError
from arenawatch.service.addresses import parse_address
from arenawatch.service.delivery.keys import ClientKey, read_key
from arenawatch.service.delivery.sequence import Lost, Sequence
from arenawatch.service.protocol import (
    ALERTS,
    DEFAULT_ENDPOINT,
    HEARTBEAT_EVERY_S,
    HEARTBEATS,
    Heartbeat,
    Published,
    Replay,
    replay_topic,
)

log = logging.getLogger(__name__)

SILENT_AFTER_S = 5 * HEARTBEAT_EVERY_S
ASK_AGAIN_AFTER_S = 2.0
POLL_S = 0.2


@dataclass(frozen=True)
class Notice:
    """News about the connection to a monitor. `lost` is the inclusive range of seq that is missing."""

    endpoint: str
    kind: Literal["connected", "silent", "missing", "renumbered"]
    text: str
    lost: Lost | None = None


def _log_notice(notice: Notice) -> None:
    log.log(logging.INFO if notice.kind == "connected" else logging.WARNING, "%s", notice.text)


def _place(since: int | str | None) -> tuple[str, int | None]:
    if isinstance(since, str) and (found := re.fullmatch(r"([0-9a-f]{32}):([0-9]{1,18})", since)):
        return found[1], int(found[2])
    if since is None or (isinstance(since, Integral) and since >= 0):
        return "", None if since is None else int(since)
    raise InputError(f"since is {since!r}; give an event's MONITOR:SEQ or seq, or 0 for the whole journal.")


class Subscriber:
    """Iterate to get each event once, in each monitor's order. Use it from one thread.

    It starts with the events published from now on, or with those after `since`: an event's "MONITOR:SEQ", or
    a seq alone (0 for the whole journal). `key` is a client's file from `arenawatch keys`. Notices go to
    `on_notice`, or the log.
    """

    def __init__(
        self,
        *endpoints: str,
        since: int | str | None = None,
        key: str | Path | None = None,
        on_notice: Callable[[Notice], None] = _log_notice,
        silent_after_s: float = SILENT_AFTER_S,
    ) -> None:
        monitor, seq = _place(since)
        client = read_key(Path(key), ClientKey) if key else None
        names = dict.fromkeys(
            f"tcp://{parse_address(each, 'tcp')}" for each in endpoints or [DEFAULT_ENDPOINT]
        )
        self._links = [_Link(name, Sequence(seq, monitor), client, silent_after_s) for name in names]
        self._on_notice = on_notice
        self._due: deque[Published | Notice] = deque()

    def receive(self, timeout_s: float | None = None) -> Published | None:
        """Return the next event, or None if none comes in time."""
        deadline = time.monotonic() + (float("inf") if timeout_s is None else timeout_s)
        expired = False
        while True:
            while self._due:
                item = self._due.popleft()
                if not isinstance(item, Notice):
                    return item
                self._on_notice(item)
            if expired:
                return None
            wait_s = min(max(deadline - time.monotonic(), 0), POLL_S)
            zmq.select([link.socket for link in self._links], [], [], wait_s)
            for link in self._links:
                self._due.extend(link.read())
            expired = time.monotonic() >= deadline

    def close(self) -> None:
        for link in self._links:
            link.socket.close()

    def __iter__(self) -> Iterator[Published]:
        return iter(self.receive, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class _Link:
    """The connection to one monitor."""

    def __init__(
        self, endpoint: str, sequence: Sequence, key: ClientKey | None, silent_after_s: float
    ) -> None:
        self._endpoint, self._key, self._silent_after_s = endpoint, key, silent_after_s
        self._sequence = sequence
        self._began_at = time.monotonic()
        self._alive: bool | None = None
        self._connect()

    def _connect(self) -> None:
        self.socket: zmq.SyncSocket = zmq.Context.instance().socket(zmq.SUB)
        self.socket.setsockopt(zmq.LINGER, 0)
        self.socket.setsockopt(zmq.IPV6, "[" in self._endpoint)
        if self._key:
            self.socket.setsockopt_string(zmq.CURVE_PUBLICKEY, self._key.public)
            self.socket.setsockopt_string(zmq.CURVE_SECRETKEY, self._key.secret)
            self.socket.setsockopt_string(zmq.CURVE_SERVERKEY, self._key.server)
        self.socket.subscribe(ALERTS)
        self.socket.subscribe(HEARTBEATS)
        try:
            self.socket.connect(self._endpoint)
        except zmq.ZMQError:
            self.socket.close()
            raise InputError(f"{self._endpoint} is not an address; write tcp://HOST:PORT.") from None
        self._request: bytes | None = None
        self._heard_at = self._asked_at = time.monotonic()

    def read(self) -> Iterator[Published | Notice]:
        """Take in one message, if one is waiting."""
        now = time.monotonic()
        if self.socket.poll(0):
            topic, *body = self.socket.recv_multipart()
            renumberings = self._sequence.renumberings
            try:
                due = self._sort(topic, b"".join(body), now)
            except msgspec.DecodeError:
                return  # not from Arenawatch, which must count as silence
            self._heard_at = now
            if not self._alive:
                self._alive = True
                yield Notice(self._endpoint, "connected", f"Listening to {self._endpoint}.")
            if self._sequence.renumberings > renumberings:
                text = (
                    f"The monitor at {self._endpoint} numbers its events anew, as after a loss of its state. "
                    "Earlier ones may be lost; `--since 0` gives all that it has."
                )
                yield Notice(self._endpoint, "renumbered", text)
            yield from filter(None, map(self._readable, due))
            self._ask_for_what_is_owed(now)
        elif now - self._heard_at > self._silent_after_s:
            if self._alive is not False:
                text = (
                    "has gone silent" if self._alive else "is silent; check the address, and the key if any"
                )
                yield Notice(
                    self._endpoint, "silent", f"The monitor at {self._endpoint} {text}. Still trying."
                )
            self._alive = False
            self.socket.close()  # a connection to a machine that lost power never ends by itself
            self._connect()

    def _sort(self, topic: bytes, body: bytes, now: float) -> list[bytes | Lost]:
        if topic.startswith(HEARTBEATS):
            return self._sequence.on_heartbeat(
                msgspec.json.decode(body, type=Heartbeat), now - self._began_at
            )
        if topic.startswith(ALERTS):
            return self._sequence.on_event(body)
        self._withdraw_request()
        return self._sequence.on_replay(msgspec.json.decode(body, type=Replay))

    def _ask_for_what_is_owed(self, now: float) -> None:
        after = self._sequence.owed_after
        if after is None or now - self._asked_at > ASK_AGAIN_AFTER_S:
            self._withdraw_request()
        if after is not None and self._request is None:
            self._request, self._asked_at = replay_topic(uuid.uuid4().hex, after), now
            self.socket.subscribe(self._request)

    def _withdraw_request(self) -> None:
        if self._request:
            self.socket.unsubscribe(self._request)
        self._request = None

    def _readable(self, item: bytes | Lost) -> Published | Notice | None:
        if isinstance(item, tuple):
            text = f"Events {item[0]} to {item[1]} of {self._endpoint} are missing from its journal."
            return Notice(self._endpoint, "missing", text, item)
        try:
            return msgspec.json.decode(item, type=Published)
        except msgspec.ValidationError:
            return None  # a kind or state from a later release
