"""Packets to upright grey pictures, for recordings and cameras alike."""

from functools import cache
from typing import Any, cast

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.video.reformatter import ColorRange, VideoReformatter
from numpy.typing import NDArray

from arenawatch.core.errors import InputError
from arenawatch.core.limits import MAX_FRAME_PIXELS
from arenawatch.observations import Frame
from arenawatch.sources.footage import check_size
from arenawatch.sources.video.clock import SHORTEST_STEP_S, Clock

# Decoders then refuse a huge picture before they allocate it, also while a source is being probed.
SIZE_GUARD = {"max_pixels": str(MAX_FRAME_PIXELS)}
# Arguments for `av.open`. PyAV 18 refuses tags that are not UTF-8 unless told; 19 takes them, and no telling.
ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
VIDEO_BLACK, VIDEO_WHITE = 16, 235
TURNS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}


def video_stream(container: InputContainer, name: str) -> av.VideoStream:
    """Return the main video stream, passing over cover art and thumbnails."""
    films = [s for s in container.streams.video if not s.disposition & av.stream.Disposition.attached_pic]
    films = [stream for stream in films if stream.codec_context is not None]
    if not films:
        raise InputError(f"{name} holds no video that can be decoded; give a video or a table of tracks.")
    stream = max(films, key=lambda film: film.codec_context.width * film.codec_context.height)
    check_size(name, stream.codec_context.width, stream.codec_context.height)
    stream.codec_context.options = dict(SIZE_GUARD)
    return stream


def stated_rate(stream: av.VideoStream) -> float | None:
    """Return the frame rate. When FFmpeg cannot tell, it offers the rate of the timestamps' ticks."""
    rates = (stream.guessed_rate, stream.average_rate)
    return next((float(rate) for rate in rates if rate and 0 < rate < 1 / SHORTEST_STEP_S), None)


def has_clock(container: InputContainer) -> bool:
    """Bare streams and runs of JPEGs have no timestamps, though FFmpeg makes some up at 25 a second."""
    kind = container.format
    bare = kind.flags & int(av.format.Flags.no_timestamps.value)
    return not (bare or kind.name == "mpjpeg" or kind.name.endswith("_pipe"))


def seconds(stamp: int | None, stream: av.VideoStream) -> float | None:
    base = stream.time_base
    return None if stamp is None or not base else stamp * base.numerator / base.denominator


class Decoder:
    """Decodes one stream, and marks the frames that damage has touched.

    Damage smears every frame up to the next key frame, and a smear looks like motion.
    """

    def __init__(self, stream: av.VideoStream, clock: Clock) -> None:
        self.damaged = False
        self._clock = clock
        self._codec = stream.codec_context
        self._smeared = False

    def decode(self, packet: "av.Packet[Any] | None") -> list[tuple[av.VideoFrame, bool]]:
        """Return each frame that `packet` completes, and whether it is intact. None drains the decoder."""
        try:
            frames = self._codec.decode(packet)
        except av.FFmpegError:
            self.note_damage()
            self._clock.skip()
            return []
        return [(frame, self._is_intact(frame)) for frame in frames]

    def note_damage(self) -> None:
        self.damaged = self._smeared = True

    def _is_intact(self, frame: av.VideoFrame) -> bool:
        if frame.is_corrupt:
            self.note_damage()
        elif frame.key_frame:
            self._smeared = False
        return not self._smeared


class Greyscale:
    """Takes the luma plane of a decoded frame, and has FFmpeg convert only the formats that lack one."""

    def __init__(self) -> None:
        self.deep_white = 65535.0  # of 16-bit grey, which may hold fewer bits
        self._reformatter = VideoReformatter()

    def __call__(self, index: int, time_s: float, frame: av.VideoFrame) -> Frame:
        luma, black, white = self.luma(frame)
        if quarter_turns := round(frame.rotation / 90) % 4:
            luma = cv2.rotate(luma, TURNS[quarter_turns])
        return Frame(index, time_s, luma, black, white)

    def luma(self, frame: av.VideoFrame) -> tuple[NDArray[Any], float, float]:
        """Return the brightness of each pixel, and the levels of black and white."""
        name = frame.format.name
        if name.startswith("gray16"):
            return _first_plane(frame, 16), 0, self.deep_white
        if not name.startswith(("yuv", "nv12", "nv21", "gray")) or name.startswith("grayf"):
            grey = self._reformatter.reformat(
                frame, format="gray", dst_color_range=ColorRange.JPEG, threads=1
            )
            return _first_plane(grey, 8), 0, 255
        bits = _depth(name)
        full_unless_tagged = name.startswith(("yuvj", "gray")) and frame.color_range != ColorRange.MPEG
        if full_unless_tagged or frame.color_range == ColorRange.JPEG:
            return _first_plane(frame, bits), 0, 2**bits - 1
        return _first_plane(frame, bits), VIDEO_BLACK << (bits - 8), VIDEO_WHITE << (bits - 8)


@cache
def _depth(pixel_format: str) -> int:
    return av.VideoFormat(pixel_format).components[0].bits


def _first_plane(frame: av.VideoFrame, bits: int) -> NDArray[Any]:
    plane = frame.planes[0]
    shape, memory, step = (frame.height, frame.width), cast(bytes, plane), plane.line_size
    top = 0 if step > 0 else (1 - frame.height) * step  # some MJPEG and AVI files are stored bottom-up
    if bits == 8:
        return np.ndarray(shape, np.uint8, memory, top, (step, 1))
    kind = ">u2" if frame.format.is_big_endian else "<u2"
    return np.ndarray(shape, kind, memory, top, (step, 2)).astype(np.uint16, copy=False)
