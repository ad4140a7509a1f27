"""Video files."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
from av.container import InputContainer

from arenawatch.core.errors import EndedEarlyError, InputError
from arenawatch.core.grey import DEPTH_SAMPLES, white_level
from arenawatch.sources.footage import Bursts, Frames, no_clock
from arenawatch.sources.video.clock import Clock
from arenawatch.sources.video.decoding import (
    ANY_TAGS,
    SIZE_GUARD,
    Decoder,
    Greyscale,
    has_clock,
    stated_rate,
    video_stream,
)
from arenawatch.sources.video.packets import PacketReader, stated_count, stated_span_s
from arenawatch.sources.video.sampling import sample_runs
from arenawatch.sources.video.start_tag import stored_start_s

# More threads only hold more frames: tracking cannot keep up with them.
DECODER_THREADS = 4
# On smaller pictures, threads cost a third more CPU and decoding is not what one waits for.
THREADED_PIXELS = 1920 * 1080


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
            self.start_s = stored_start_s(container.metadata)
            self._rate = stated_rate(stream)
            span_s = stated_span_s(container, stream)
            self.frame_count = stated_count(container, stream) or None
            self.duration_s = ((self.frame_count or 0) / fps if fps else span_s) or None
            if (stream.codec_context.pix_fmt or "").startswith("gray16"):
                runs = sample_runs(container, stream, DEPTH_SAMPLES, 1)
                peaks = [self._grey.luma(frame)[0].max() for run in runs for *_, frame in run]
                self._grey.deep_white = white_level(float(max(peaks, default=65535)))

    def frames(self) -> Frames:
        with self._opened() as (container, stream):
            codec = stream.codec_context
            codec.thread_type = "AUTO"
            large = codec.width * codec.height >= THREADED_PIXELS
            codec.thread_count = min(os.cpu_count() or 1, DECODER_THREADS) if large else 1
            reader, clock = PacketReader(container, stream), Clock(self._rate, self._fps)
            decoder, damaged_at_s = Decoder(stream, clock), None
            for packet in reader.packets():
                if reader.after_loss:
                    decoder.note_damage()
                for frame, intact in decoder.decode(packet):
                    if clock.index < 0:  # a recording may well begin between two key frames
                        decoder.damaged = False
                    if intact:
                        time_s = clock.tick(reader.stamp_s(frame))
                        yield self._grey(clock.index, time_s, frame)
                    elif clock.index >= 0:
                        clock.tick(reader.stamp_s(frame))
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
        with self._opened() as (container, stream):
            for run in sample_runs(container, stream, count, length):
                yield [
                    self._grey(index, index / self._fps if self._fps else time_s, frame)
                    for index, time_s, frame in run
                ]

    @contextmanager
    def _opened(self) -> Iterator[tuple[InputContainer, av.VideoStream]]:
        try:
            # Without "file:", FFmpeg would take a name such as "12:30.mp4" for a URL.
            container = av.open(f"file:{self._path}", options=SIZE_GUARD, **ANY_TAGS)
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
