"""Video files."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer

from arenawatch.errors import EndedEarlyError, InputError
from arenawatch.observations import Frame
from arenawatch.sources.clock import FALLBACK_RATE, Clock
from arenawatch.sources.decoding import (
    SIZE_GUARD,
    Decoder,
    Greyscale,
    has_clock,
    seconds,
    stated_rate,
    video_stream,
)
from arenawatch.sources.footage import Bursts, Frames, no_clock
from arenawatch.sources.grey import white_level

# More threads only hold more frames: tracking cannot keep up with them.
DECODER_THREADS = 4
# Where key frames are scarce, bursts are spaced out by decoding and discarding frames: this share of
# the recording, so that sampling stays cheap, but enough of a short one for its objects to move.
SPACING_SHARE, SPACING_FRAMES = 0.05, 300
# Healthy files overstate their length by a few frames.
LENGTH_SLACK_S, LENGTH_SLACK_FRAMES = 0.25, 3


class VideoFile:
    """A recording that FFmpeg can decode. See `Footage`."""

    live = False

    def __init__(self, path: Path, fps: float | None = None) -> None:
        self.name = str(path)
        self._path, self._fps = path, fps
        self._grey = Greyscale()
        with self._opened() as (container, stream):
            if container.format.name == "image2" or container.format.name in ("png_pipe", "bmp_pipe"):
                raise InputError(f"{path} is a single picture; give a video, or the folder of pictures.")
            if not fps and not has_clock(container):
                raise no_clock(self.name)
            self._rate = stated_rate(stream) or FALLBACK_RATE
            self._span_s = _span_s(container, stream)
            deep = (stream.codec_context.pix_fmt or "").startswith("gray16")
        self.frame_count = round(self._span_s * self._rate) or None
        self.duration_s = (self._span_s * self._rate / fps if fps else self._span_s) or None
        if deep:
            peaks = [self._grey.luma(frame)[0].max() for run in self._runs(16, 1) for _, frame in run]
            self._grey.deep_white = white_level(float(max(peaks, default=65535)))

    def frames(self) -> Frames:
        with self._opened() as (container, stream):
            stream.thread_type = "AUTO"
            stream.thread_count = min(os.cpu_count() or 1, DECODER_THREADS)
            reader, decoder, clock = _Reader(container, stream), Decoder(stream), Clock(self._rate, self._fps)
            damaged_at_s = None
            for packet in reader.packets():
                for frame, intact in decoder.decode(packet):
                    if clock.index < 0:  # a recording may well begin between two key frames
                        decoder.damaged = False
                    if intact:
                        time_s = clock.tick(seconds(frame.best_effort_timestamp, stream))
                        yield Frame(clock.index, time_s, self._grey(frame))
                    elif clock.index >= 0:
                        clock.tick(seconds(frame.best_effort_timestamp, stream))
                if decoder.damaged and damaged_at_s is None and clock.index >= 0:
                    damaged_at_s = clock.time_s
            if clock.index < 0:
                raise InputError(f"No picture in {self.name} can be decoded; copy or export it again.")
            if reader.fell_short(clock.usual_step_s):
                raise EndedEarlyError(
                    f"{self.name} ended early, after {clock.time_s:.1f} s: the rest is missing or damaged."
                )
            if damaged_at_s is not None:
                raise EndedEarlyError(
                    f"{self.name} is damaged at about {damaged_at_s:.1f} s, so it ended early or has gaps; "
                    "its intact frames were read."
                )

    def bursts(self, count: int, length: int) -> Bursts:
        for run in self._runs(count, length):
            first = round(run[0][0] * self._rate)
            yield [
                Frame(index, index / self._fps if self._fps else time_s, self._grey(frame))
                for index, (time_s, frame) in enumerate(run, first)
            ]

    def _runs(self, count: int, length: int) -> Iterator[list[tuple[float, av.VideoFrame]]]:
        total = self.frame_count or count * length + SPACING_FRAMES
        spacing = min(total - count * length, max(SPACING_FRAMES, SPACING_SHARE * total))
        stride = length + max(0, int(spacing / count))
        with self._opened() as (container, stream):
            for target, runs in self._landings(count).items():
                if target is not None:
                    container.seek(target, stream=stream)
                timed = self._decode_from_here(container, stream)
                for i in range(runs):
                    skip = stride - length if i else 0
                    if run := list(islice(timed, skip, skip + length)):
                        yield run

    def _landings(self, count: int) -> Counter[int | None]:
        """Count the bursts that fall to each key frame, by where to seek for it. None is the file's start."""
        targets: dict[int | None, int | None] = {}
        landings: Counter[int | None] = Counter()
        with self._opened() as (container, stream), suppress(av.FFmpegError):
            for i in range(count if self._span_s and stream.time_base else 0):
                offset = int(self._span_s * i / count / (stream.time_base or 1))
                target = (stream.start_time or 0) + offset if i else None
                if target is not None:
                    container.seek(target, stream=stream)
                key = next((packet for packet in container.demux(stream) if packet.is_keyframe), None)
                if key is not None:
                    landings[targets.setdefault(key.pos, target)] += 1
        landings[next(reversed(landings), None)] += count - landings.total()
        return landings

    def _decode_from_here(
        self, container: InputContainer, stream: av.VideoStream
    ) -> Iterator[tuple[float, av.VideoFrame]]:
        decoder, clock, first_s = Decoder(stream), Clock(self._rate), None
        start_s = float((stream.start_time or 0) * (stream.time_base or 0))
        for packet in _Reader(container, stream).packets():
            for frame, intact in decoder.decode(packet):
                stamp_s = seconds(frame.best_effort_timestamp, stream)
                if first_s is None:
                    first_s = max(0.0, (stamp_s or 0.0) - start_s)
                time_s = first_s + clock.tick(stamp_s)
                if intact:
                    yield time_s, frame

    @contextmanager
    def _opened(self) -> Iterator[tuple[InputContainer, av.VideoStream]]:
        try:
            # Without "file:", FFmpeg would take a name such as "12:30.mp4" for a URL.
            container = av.open(f"file:{self._path}", options=SIZE_GUARD, metadata_errors="replace")
        except av.FFmpegError as error:
            raise InputError(
                f"{self.name} is not a video, or is damaged or unfinished ({error.strerror}); "
                "check that it plays, or export it again."
            ) from None
        with container:
            try:
                yield container, video_stream(container, self.name)
            except av.FFmpegError as error:
                raise InputError(
                    f"{self.name} cannot be decoded ({error.strerror}); export it again."
                ) from None


class _Reader:
    """Reads a stream's packets, and knows afterwards whether the file held all that its header promised."""

    def __init__(self, container: InputContainer, stream: av.VideoStream) -> None:
        self._container, self._stream = container, stream
        self._count = 0
        self._reached_s = 0.0
        self._failed = False

    def packets(self) -> Iterator["av.Packet[Any] | None"]:
        """Yield the video's packets, and None at their end."""
        try:
            for packet in self._container.demux():
                if not packet.size:
                    continue
                stamp = packet.dts if packet.pts is None else packet.pts
                if stamp is not None and (base := packet.time_base):
                    end_s = (stamp + (packet.duration or 0)) * base.numerator / base.denominator
                    self._reached_s = max(self._reached_s, end_s)
                if packet.stream_index == self._stream.index:
                    self._count += 1
                    yield packet
        except av.FFmpegError:
            self._failed = True
        except IndexError:  # PyAV trips, once all is read, over a stream that appeared part-way
            pass
        yield None

    def fell_short(self, step_s: float) -> bool:
        kind, stream = self._container.format.name, self._stream
        slack_s = max(LENGTH_SLACK_S, LENGTH_SLACK_FRAMES * step_s)
        if self._failed:
            return True
        if kind.startswith("mov"):
            return self._count < len(stream.index_entries)
        if kind == "avi":  # its stated duration shrinks with the file, but its count of ticks does not
            return self._reached_s + slack_s < stream.frames * (stream.time_base or 0)
        if kind.startswith(("matroska", "flv")):
            return self._reached_s + slack_s < (self._container.duration or 0) / av.time_base
        return False


def _span_s(container: InputContainer, stream: av.VideoStream) -> float:
    if not has_clock(container):
        return 0.0
    if stream.duration and stream.time_base:
        return max(0.0, float(stream.duration * stream.time_base))
    # Matroska states the time of its end, not its length.
    return max(0.0, ((container.duration or 0) - (container.start_time or 0)) / av.time_base)
