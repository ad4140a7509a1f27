"""Saving a camera's stream as footage that looks just as the live picture does."""

from collections.abc import Callable
from contextlib import closing, suppress
from datetime import datetime
from itertools import starmap
from pathlib import Path

import av
from av.container import OutputContainer

from arenawatch.core.errors import EndedEarlyError, InputError, SourceLostError
from arenawatch.core.outputs import replacing
from arenawatch.sources.live.camera import Camera, Delivery
from arenawatch.sources.video.clock import FALLBACK_RATE, Clock
from arenawatch.sources.video.decoding import Greyscale, seconds, stated_rate
from arenawatch.sources.video.encoding import TICK, Encoder, container_for
from arenawatch.sources.video.start_tag import start_tags

# The codecs that each container takes as they are.
COPYABLE = {
    "mp4": ("h264", "hevc", "mjpeg", "mpeg4"),
    "mov": ("h264", "hevc", "mjpeg", "mpeg4"),
    "matroska": ("h264", "hevc", "mjpeg", "mpeg4"),
    "mpegts": ("h264", "hevc"),
}
# Uncompressed cameras are encoded finely enough to keep their sensor noise, and fast enough to keep up.
CRF, PRESET = 12, "superfast"
# No codec shows a frame this long after decoding it.
LONGEST_REORDER_S = 2.0


def record(camera: Camera, path: Path, go_on: Callable[[float], bool]) -> float:
    """Record until `go_on(seconds so far)` is false, and return the seconds saved.

    Whatever ends the recording, the footage so far is kept: Ctrl-C returns, and a lost camera or a full
    disk raises EndedEarlyError. If there is no footage, `path` is left as it was.
    """
    kind = container_for(path)
    if kind not in COPYABLE:
        raise InputError(f"{path.suffix} files cannot keep a camera's timing; record to .mp4 or .mkv.")
    # MP4 written in fragments stays readable when its end is never written.
    options = {"movflags": "+frag_keyframe+delay_moov"} if kind in ("mp4", "mov") else {}
    options["flush_packets"] = "1"
    writer: _Copier | _Recoder | None = None
    ending: BaseException | None = None
    with replacing(path) as scratch:
        container = av.open(f"file:{scratch}", "w", kind, options)
        try:
            with closing(camera.deliveries()) as deliveries:
                for delivery in deliveries:
                    if writer is None:
                        copyable = delivery.stream.codec_context.name in COPYABLE[kind]
                        writer = (_Copier if copyable else _Recoder)(container, delivery.stream, camera.fps)
                    if not writer.length_s:  # the header goes out with the first picture that is kept
                        container.metadata.update(start_tags(datetime.now()))
                    writer.write(delivery)
                    if not go_on(writer.length_s):
                        break
        except (KeyboardInterrupt, SourceLostError, av.FFmpegError) as error:
            ending = error
        finally:
            with suppress(av.FFmpegError), container:  # after a full disk, what was written still plays
                if isinstance(writer, _Recoder):
                    writer.encoder.finish()
        if writer is None or not writer.length_s or not scratch.exists() or not scratch.stat().st_size:
            raise SourceLostError(
                _why(ending, path) or f"{camera.name} had sent no picture; record for longer."
            )
    if why := _why(ending, path):
        raise EndedEarlyError(f"The recording ended early, and {writer.length_s:.1f} s are in {path}. {why}")
    return writer.length_s


def _why(ending: BaseException | None, path: Path) -> str:
    if isinstance(ending, av.FFmpegError):
        return f"{path} cannot be written ({ending.strerror}); check the disk."
    return str(ending or "")


class _Copier:
    """Writes the camera's own packets from a key frame on, leaving out those that damage has touched."""

    def __init__(self, container: OutputContainer, source: av.VideoStream, fps: float | None) -> None:
        self.length_s = 0.0
        self._container, self._source = container, source
        rate = stated_rate(source)
        self._clock = Clock(fps or rate, fps)
        self._pace = rate / fps if rate and fps else 1.0
        self._stream: av.VideoStream | None = None
        self._arrived_s = 0.0
        self._dts = -1
        self._whole = False

    def write(self, delivery: Delivery) -> None:
        packet, codec = delivery.packet, self._source.codec_context
        shown_s, decoded_s = seconds(packet.pts, self._source), seconds(packet.dts, self._source)
        self._whole = delivery.intact and (self._whole or packet.is_keyframe)
        if self._stream is None:
            # At the start of a stream with reordered frames, their order is not yet known.
            if not (packet.is_keyframe and self._whole) or (codec.has_b_frames and decoded_s is None):
                return
            self._stream = self._container.add_stream_from_template(self._source, opaque=True)
            self._stream.time_base = TICK
            # Probing may have ended before the first picture.
            copy = self._stream.codec_context
            copy.width, copy.height = codec.width, codec.height
        stamp_s = delivery.arrival_stamp_s or (shown_s if decoded_s is None else decoded_s)
        time_s = self._clock.tick(stamp_s, delivery.arrived_s - self._arrived_s)
        self._arrived_s = delivery.arrived_s
        if not self._whole:
            return
        step_s = self._clock.usual_step_s
        delay_s = 0.0 if shown_s is None or decoded_s is None else shown_s - decoded_s
        delay_s = delay_s * self._pace if 0 <= delay_s < LONGEST_REORDER_S else 0.0
        self._dts = max(self._dts + 1, round(time_s / TICK))
        packet.stream, packet.time_base = self._stream, TICK
        packet.dts, packet.pts = self._dts, self._dts + round(delay_s / TICK)
        packet.duration = round(step_s / TICK)
        self._container.mux(packet)
        self.length_s = time_s + step_s


class _Recoder:
    """Encodes the grey pictures that the tracker would see."""

    def __init__(self, container: OutputContainer, source: av.VideoStream, fps: float | None) -> None:
        self.length_s = 0.0
        self._rate = fps or stated_rate(source) or FALLBACK_RATE
        self._grey = Greyscale()
        self.encoder = Encoder(container, self._rate, CRF, PRESET)

    def write(self, delivery: Delivery) -> None:
        for frame in starmap(self._grey, delivery.frames):
            self.encoder.write(frame.pixels, frame.time_s)
            self.length_s = frame.time_s + 1 / self._rate
