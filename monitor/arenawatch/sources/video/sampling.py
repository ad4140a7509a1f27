"""Runs of consecutive frames from all over a video file, for little decoding."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import av
from av.container import InputContainer

from arenawatch.sources.video.clock import FALLBACK_RATE, Clock
from arenawatch.sources.video.decoding import Decoder, stated_rate
from arenawatch.sources.video.packets import PacketReader, stated_count, stated_span_s

# A file this small is held in memory, which finds its key frames however wrong its timestamps are.
SMALL_FILE_BYTES = 16 * 2**20
# Where key frames are scarce, runs are spaced out by decoding and discarding frames: this share of the
# recording, so that sampling stays cheap, but enough of a short one for its objects to move.
SPACING_SHARE, LEAST_SPACING_FRAMES, MOST_SPACING_FRAMES = 0.05, 300, 3000

Run = list[tuple[int, float, av.VideoFrame]]  # each frame with its index and time
Packets = Iterable["av.Packet[Any] | None"]
Start = tuple[int, Packets, int]  # a key frame's index, the packets from it on, and the runs to take there


def sample_runs(container: InputContainer, stream: av.VideoStream, count: int, length: int) -> Iterator[Run]:
    reader, rate = PacketReader(container, stream), stated_rate(stream) or FALLBACK_RATE
    if 0 < (container.size or 0) <= SMALL_FILE_BYTES:
        packets = list(reader.packets())
        total, starts = len(packets) - 1, _starts_in_memory(packets, count)
    else:
        total = stated_count(container, stream) or count * length + LEAST_SPACING_FRAMES
        starts = _starts_by_seeking(container, stream, reader, count, total)
    spacing = min(max(SPACING_SHARE * total, LEAST_SPACING_FRAMES), MOST_SPACING_FRAMES)
    gap = max(0, int(min(spacing, total - count * length) / count))
    for first, onward, runs in starts:
        stream.codec_context.flush_buffers()
        frames = _decode(onward, reader, stream, first, rate)
        for i in range(runs):
            skip = gap if i else 0
            if run := list(islice(frames, skip, skip + length)):
                yield run


def _starts_in_memory(packets: list["av.Packet[Any] | None"], count: int) -> Iterator[Start]:
    keys = [0, *(i for i, packet in enumerate(packets) if packet is not None and packet.is_keyframe)]
    landings = Counter(keys[bisect_right(keys, (len(packets) - 1) * i // count) - 1] for i in range(count))
    return ((key, islice(packets, key, None), runs) for key, runs in landings.items())


def _starts_by_seeking(
    container: InputContainer, stream: av.VideoStream, reader: PacketReader, count: int, total: int
) -> Iterator[Start]:
    if not stream.time_base or not (span := int(stated_span_s(container, stream) / stream.time_base)):
        yield 0, reader.packets(), count
        return
    origin = stream.start_time or 0
    keys: dict[int | None, tuple[int, int]] = {}  # by place in the file: where to seek, and the index
    landings: Counter[tuple[int, int]] = Counter()
    # A transport stream seeks by the time of decoding, which at its start is before that of showing.
    opening = next(reader.packets())
    start = origin if opening is None or opening.dts is None else opening.dts
    for target in [start, *(origin + span * i // count for i in range(1, count))]:
        with suppress(av.FFmpegError):  # a file that was cut off lacks its later key frames
            container.seek(target, stream=stream)
            key = next(
                (packet for packet in reader.packets() if packet is not None and packet.is_keyframe), None
            )
            if key is not None:
                stamp = key.dts if key.pts is None else key.pts
                index = max(0, round(((stamp or 0) - origin) * total / span))
                landings[keys.setdefault(key.pos, (target, index))] += 1
    if landings:
        landings[next(reversed(landings))] += count - landings.total()
    for (target, index), runs in landings.items():
        container.seek(target, stream=stream)
        yield index, reader.packets(), runs


def _decode(
    packets: Packets, reader: PacketReader, stream: av.VideoStream, first: int, rate: float
) -> Iterator[tuple[int, float, av.VideoFrame]]:
    clock = Clock(rate)
    decoder = Decoder(stream, clock)
    for packet in packets:
        for frame, intact in decoder.decode(packet):
            time_s = first / rate + clock.tick(reader.stamp_s(frame))
            if intact:
                yield first + clock.index, time_s, frame
