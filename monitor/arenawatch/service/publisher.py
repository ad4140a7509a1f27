"""The ZeroMQ socket. Not thread-safe.

A replay is asked for by subscribing to a topic, so that one port, one key and one ordered stream serve all.
"""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
import zmq

from arenawatch.service.addresses import Address, cannot_bind
from arenawatch.service.keys import AllowedClients, monitor_key
from arenawatch.service.protocol import (
    ALERTS,
    HEARTBEATS,
    Heartbeat,
    Published,
    Replay,
    alert_topic,
    replay_start,
)

if TYPE_CHECKING:
    from zmq.auth.thread import ThreadAuthenticator

LINGER_MS = 2000  # for the last events to leave; a subscriber that has stopped reading is not waited for
MAX_SUBSCRIPTION_BYTES = 4096
# Requests served at one go, so that busy subscribers cannot hold up an alert.
MAX_REQUESTS = 32


class Publisher:
    def __init__(self, address: Address, keys: Path | None) -> None:
        pair = monitor_key(keys) if keys else None
        self._context = zmq.Context()
        self._authenticator: ThreadAuthenticator | None = None
        self._socket = socket = self._context.socket(zmq.XPUB)
        socket.xpub_manual = 1
        socket.linger = LINGER_MS
        socket.maxmsgsize = MAX_SUBSCRIPTION_BYTES
        socket.tcp_keepalive = 1
        socket.ipv6 = address.ipv6
        if keys and pair:
            from zmq.auth import thread  # brings in asyncio, which a plain socket can do without

            self._authenticator = thread.ThreadAuthenticator(self._context)
            self._authenticator.start()
            self._authenticator.configure_curve_callback(credentials_provider=AllowedClients(keys))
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
        if self._authenticator:
            self._authenticator.stop()
        self._context.term()
