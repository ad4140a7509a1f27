"""The ZeroMQ socket. Not thread-safe.

A replay is asked for by subscribing to a topic, so that one port, one key and one ordered stream serve all.
"""

from collections.abc import Callable
from pathlib import Path

import msgspec
import zmq
from zmq.utils import z85

from arenawatch.service.addresses import Address, cannot_bind
from arenawatch.service.delivery.keys import AllowedClients, monitor_key
from arenawatch.service.protocol import (
    ALERTS,
    HEARTBEATS,
    Heartbeat,
    Published,
    Replay,
    alert_topic,
    replay_start,
)

LINGER_MS = 2000  # for the last events to leave; a subscriber that has stopped reading is not waited for
MAX_SUBSCRIPTION_BYTES = 4096
# Requests served at one go, so that busy subscribers cannot hold up an alert.
MAX_REQUESTS = 32


class Publisher:
    def __init__(self, address: Address, keys: Path | None) -> None:
        pair = monitor_key(keys) if keys else None
        self._context = zmq.Context()
        self._doorkeeper: _Doorkeeper | None = None
        self._socket = socket = self._context.socket(zmq.XPUB)
        socket.xpub_manual = 1
        socket.linger = LINGER_MS
        socket.maxmsgsize = MAX_SUBSCRIPTION_BYTES
        socket.tcp_keepalive = 1
        socket.ipv6 = address.ipv6
        if keys and pair:
            self._doorkeeper = _Doorkeeper(self._context, AllowedClients(keys))
            socket.curve_secretkey = pair.secret.encode()
            socket.curve_server = True
        try:
            socket.bind(f"tcp://{address}")
        except zmq.ZMQError as error:
            self.close()
            raise cannot_bind(address, "--zmq", error.errno) from None
        self.endpoint = socket.getsockopt_string(zmq.LAST_ENDPOINT)

    def publish(self, event: Published) -> None:
        self._socket.send_multipart([alert_topic(event.camera), event.to_json()])

    def beat(self, heartbeat: Heartbeat) -> None:
        self._socket.send_multipart([HEARTBEATS, msgspec.json.encode(heartbeat)])

    def serve(self, replay: Callable[[int], Replay | None]) -> bool:
        """Take up subscriptions and answer replay requests. Return whether someone has just subscribed."""
        if self._doorkeeper:
            self._doorkeeper.answer()
        subscribed = False
        for _ in range(MAX_REQUESTS):
            try:
                message = self._socket.recv(zmq.NOBLOCK)
            except zmq.Again:
                break
            subscribing, topic = message[:1] == b"\x01", message[1:]
            after = replay_start(topic)
            # Whoever asks for everything gets alerts and heartbeats, but not other subscribers' replays.
            for each in [topic] if topic else [ALERTS, HEARTBEATS]:
                self._socket.setsockopt(zmq.SUBSCRIBE if subscribing else zmq.UNSUBSCRIBE, each)
            if subscribing and after is not None and (answer := replay(after)):
                self._socket.send_multipart([topic, msgspec.json.encode(answer)])
            subscribed |= subscribing
        return subscribed

    def close(self) -> None:
        self._socket.close()
        if self._doorkeeper:
            self._doorkeeper.socket.close(linger=0)
        self._context.term()


class _Doorkeeper:
    """Tells ZeroMQ which clients may connect, over its authentication protocol (ZAP, RFC 27).

    pyzmq's own authenticator runs on asyncio, whose default event loop on Windows cannot watch its socket.
    """

    def __init__(self, context: zmq.SyncContext, allowed: AllowedClients) -> None:
        self._allowed = allowed
        self.socket = context.socket(zmq.REP)
        self.socket.bind("inproc://zeromq.zap.01")

    def answer(self) -> None:
        for _turn in range(MAX_REQUESTS):
            if not self.socket.poll(0):
                return
            version, request, *_, mechanism, key = self.socket.recv_multipart()
            admitted = mechanism == b"CURVE" and self._allowed.admits(z85.encode(key))
            self.socket.send_multipart([version, request, b"200" if admitted else b"400", b"", b"", b""])
