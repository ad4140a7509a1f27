"""Writing pictures as H.264 that browsers play."""

from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path
from types import TracebackType
from typing import Self

import av
import numpy as np
from av.container import OutputContainer
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from arenawatch.core.arrays import Picture
from arenawatch.core.errors import EndedEarlyError, InputError
from arenawatch.core.output_kinds import VIDEO
from arenawatch.core.outputs import check_outputs, replacing

CONTAINERS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska", ".ts": "mpegts", ".avi": "avi"}
TICK = Fraction(1, 90_000)
# Frequent key frames make seeking, and so learning a background, cheap.
KEY_FRAME_EVERY_S = 2


def container_for(path: Path) -> str:
    if path.suffix.lower() not in CONTAINERS:
        raise InputError(f"{path} is not the name of a video; end it with one of {', '.join(CONTAINERS)}.")
    return CONTAINERS[path.suffix.lower()]


class Encoder:
    """Adds an H.264 stream to a container, at the size of the first frame.

    A lower `crf` gives a better picture and a larger file; a slower x264 `preset` gives a smaller file.
    """

    def __init__(self, container: OutputContainer, fps: float, crf: int, preset: str) -> None:
        self._container = container
        self._rate = Fraction(fps).limit_denominator(1001 if fps >= 1 else 100_000)
        self._tick = 1 / self._rate if container.format.name == "avi" else TICK  # AVI has a fixed rate
        self._options = {"crf": str(crf), "preset": preset, "g": str(round(KEY_FRAME_EVERY_S * fps) + 1)}
        self._reformatter = VideoReformatter()
        self._stream: av.VideoStream | None = None
        self._pts = -1

    def write(self, pixels: Picture, time_s: float) -> None:
        height, width = pixels.shape[:2]
        if height % 2 or width % 2:  # H.264 needs even sides, and padding moves no pixel
            pixels = np.pad(pixels, [(0, height % 2), (0, width % 2), (0, 0)][: pixels.ndim], "edge")
        frame = av.VideoFrame.from_ndarray(
            np.ascontiguousarray(pixels), "gray" if pixels.ndim == 2 else "rgb24"
        )
        frame.color_range = ColorRange.JPEG
        if self._stream is None:
            self._stream = self._add_stream(frame.width, frame.height)
        frame = self._reformatter.reformat(
            frame,
            self._stream.codec_context.width,
            self._stream.codec_context.height,
            "yuv420p",
            dst_colorspace=Colorspace.ITU601,
            dst_color_range=ColorRange.MPEG,
            threads=1,
        )
        self._pts = max(self._pts + 1, round(time_s / self._tick))
        frame.pts, frame.time_base = self._pts, self._tick
        frame.pict_type = av.video.frame.PictureType.NONE
        self._mux(self._stream.encode(frame))

    def finish(self) -> None:
        if self._stream is not None:
            self._mux(self._stream.encode(None))

    def _mux(self, packets: "list[av.Packet[av.VideoStream]]") -> None:
        for packet in packets:
            packet.duration = round(1 / self._rate / self._tick)  # or the last frame would have no length
            self._container.mux(packet)

    def _add_stream(self, width: int, height: int) -> av.VideoStream:
        stream = self._container.add_stream("libx264", self._rate, self._options | {"bf": "0"})
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt = width, height, "yuv420p"
        stream.time_base = codec.time_base = self._tick
        codec.color_range = ColorRange.MPEG
        codec.colorspace = 6  # SMPTE 170M, which is how FFmpeg tags BT.601
        return stream


class VideoWriter:
    """A context manager whose file appears at `path` if the block succeeds or its source ends early.

    A file that is there already is refused, unless `overwrite`.
    """

    def __init__(
        self,
        path: str | Path,
        fps: float,
        *,
        crf: int = 18,
        preset: str = "veryfast",
        overwrite: bool = False,
    ) -> None:
        self._path, self._fps, self._crf, self._preset = Path(path), fps, crf, preset
        self._format = container_for(self._path)
        self._overwrite = overwrite
        self._count = 0
        self._first_s = 0.0

    def __enter__(self) -> Self:
        check_outputs([(self._path, VIDEO)], overwrite=self._overwrite)
        options = {"movflags": "+faststart"} if self._format in ("mp4", "mov") else {}
        with ExitStack() as stack:
            scratch = stack.enter_context(replacing(self._path))
            container = stack.enter_context(av.open(f"file:{scratch}", "w", self._format, options))
            self._encoder = Encoder(container, self._fps, self._crf, self._preset)
            self._stack = stack.pop_all()
        return self

    def write(self, pixels: Picture, time_s: float | None = None) -> None:
        """Add a grey (height, width) or RGB (height, width, 3) picture. The first time becomes 0."""
        time_s = self._count / self._fps if time_s is None else time_s
        if not self._count:
            self._first_s = time_s
        self._encoder.write(pixels, time_s - self._first_s)
        self._count += 1

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if error is not None and not (isinstance(error, EndedEarlyError) and self._count):
            self._stack.__exit__(kind, error, trace)
            return
        with self._stack:
            if not self._count:
                raise InputError(f"There is no picture to write to {self._path}; give a longer source.")
            self._encoder.finish()
