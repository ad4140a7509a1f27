"""USB cameras and network streams."""

import time
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import starmap
from typing import Any

import av

from arenawatch.core.errors import SourceLostError
from arenawatch.core.redaction import redact_name
from arenawatch.observations import Frame
from arenawatch.sources.footage import Bursts, Frames
from arenawatch.sources.live.certificates import check_certificate
from arenawatch.sources.live.connection import Connection, stream_url
from arenawatch.sources.live.devices import chosen_mode
from arenawatch.sources.names import split_certificate
from arenawatch.sources.video.clock import ArrivalStamps, Clock
from arenawatch.sources.video.decoding import Decoder, Greyscale, has_clock, seconds, stated_rate

OPEN_TIMEOUT_S = 10.0
READ_TIMEOUT_S = 5.0
# A picture is whole again only at a key frame, and "smart" codecs send those many seconds apart.
KEY_FRAME_TIMEOUT_S = 30.0
# Bursts from a camera are spread over this long: time for its objects to move, yet a short wait.
BURSTS_SPAN_S = 10.0


@dataclass(frozen=True, slots=True)
class Delivery:
    """A packet, and the intact frames that it completed, each with its index and time."""

    packet: "av.Packet[Any]"
    stream: av.VideoStream
    arrived_s: float
    arrival_stamp_s: float | None  # stands in for timestamps if the stream has none
    intact: bool  # decoding it showed no new damage
    frames: list[tuple[int, float, av.VideoFrame]]


class Camera:
    """A live source. It connects when frames are asked for, and again each time. See `Footage`."""

    live = True
    duration_s = None
    frame_count = None

    def __init__(
        self,
        source: str,
        fps: float | None = None,
        *,
        open_timeout_s: float = OPEN_TIMEOUT_S,
        read_timeout_s: float = READ_TIMEOUT_S,
    ) -> None:
        self._networked = "://" in source
        if self._networked:  # a mistake in the name is refused now, and not retried as a camera that is away
            address, certificate = split_certificate(source)
            stream_url(address)
            check_certificate(certificate)
        else:
            chosen_mode(source)
        self._source = source
        self._timeouts_s = open_timeout_s, read_timeout_s
        self.name = redact_name(address) if self._networked else f"camera {source}"
        self.fps = fps

    def frames(self) -> Frames:
        grey = Greyscale()
        with closing(self.deliveries()) as deliveries:
            for delivery in deliveries:
                for frame in starmap(grey, delivery.frames):
                    # A view of a USB driver's buffer would dangle once the camera is closed.
                    yield frame if self._networked else replace(frame, luma=frame.luma.copy())

    def bursts(self, count: int, length: int) -> Bursts:
        burst: list[Frame] = []
        given = 0
        with closing(self.frames()) as frames:
            for frame in frames:
                if frame.time_s >= BURSTS_SPAN_S * given / count:
                    burst.append(frame)
                if len(burst) == length:
                    yield burst
                    burst, given = [], given + 1
                    if given == count or frame.time_s > BURSTS_SPAN_S:
                        return

    def deliveries(self) -> Generator[Delivery, None, None]:
        with Connection(self._source, self.name, *self._timeouts_s) as connection:
            stream = connection.stream
            stream.codec_context.thread_count = 1  # frame threading would delay every picture
            clock = Clock(stated_rate(stream), self.fps)
            decoder = Decoder(stream, clock)
            arrival_stamps = None if has_clock(connection.container) else ArrivalStamps()
            ticked_s = intact_s = time.monotonic()
            for packet, arrived_s in connection:
                arrival_stamp_s = arrival_stamps(arrived_s) if arrival_stamps else None
                frames, decoder.damaged = [], False
                for frame, intact in decoder.decode(packet):
                    if intact or clock.index >= 0:
                        stamp_s = arrival_stamp_s or seconds(frame.best_effort_timestamp, stream)
                        time_s, ticked_s = clock.tick(stamp_s, arrived_s - ticked_s), arrived_s
                    if intact:
                        frames.append((clock.index, time_s, frame))
                        intact_s = arrived_s
                if arrived_s - intact_s > KEY_FRAME_TIMEOUT_S:
                    raise SourceLostError(
                        f"{self.name} has sent no intact picture for {KEY_FRAME_TIMEOUT_S:g} s; "
                        "check its connection, or set it to send key frames more often."
                    )
                yield Delivery(packet, stream, arrived_s, arrival_stamp_s, not decoder.damaged, frames)
            raise SourceLostError(f"{self.name} ended its stream; check that it is still running.")
