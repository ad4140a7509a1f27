"""The packets of a video file, and what its header promises about them."""

from collections.abc import Iterator
from typing import Any

import av
from av.container import InputContainer

from arenawatch.sources.video.clock import FALLBACK_RATE, LONGEST_STEP_S
from arenawatch.sources.video.decoding import has_clock, seconds, stated_rate

# Healthy files overstate their length by a few frames.
LENGTH_SLACK_S, LENGTH_SLACK_FRAMES = 0.25, 3
# FFmpeg's mark of a skipped counter can come this many packets before the hole.
MARK_REACH = 4
# An AVI written through a pipe cannot go back to fill in its length, and states this one.
UNKNOWN_AVI_FRAMES = 2**30


class PacketReader:
    """Reads a stream's packets, and knows afterwards whether the file held all that its header promised."""

    def __init__(self, container: InputContainer, stream: av.VideoStream) -> None:
        self._container, self._stream = container, stream
        self._count = 0
        self._reached_s = 0.0
        self._failed = False
        self.after_loss = False  # packets are missing just before the latest
        self._marked_at, self._dts_s = -MARK_REACH, 0.0
        # AVI stores only the order of decoding, and FFmpeg's guesses at the rest can be a frame out.
        self._by_order = container.format.name == "avi"
        # In a transport stream the mark means only that a counter skipped, as where files were joined.
        self._trust_marks = container.format.name != "mpegts"

    def packets(self) -> Iterator["av.Packet[Any] | None"]:
        """Yield the video's packets, and None at their end."""
        bases = {stream.index: float(stream.time_base or 0) for stream in self._container.streams}
        try:
            for packet in self._container.demux():
                if not packet.size:
                    continue
                stamp = packet.dts if packet.pts is None else packet.pts
                if stamp is not None:
                    end_s = (stamp + (packet.duration or 0)) * bases.get(packet.stream_index, 0)
                    self._reached_s = max(self._reached_s, end_s)
                if packet.stream_index != self._stream.index:
                    continue
                if packet.is_corrupt and self._trust_marks:
                    self._failed = True
                else:
                    self._count += 1
                    self.after_loss = not self._trust_marks and self._follows_loss(packet)
                    yield packet
        except av.FFmpegError:
            self._failed = True
        except IndexError:  # PyAV trips, once all is read, over a stream that appeared part-way
            pass
        self.after_loss = False
        yield None

    def _follows_loss(self, packet: "av.Packet[Any]") -> bool:
        """Tell a loss from a join by the timestamps, which skip a little ahead."""
        self._marked_at = self._count if packet.is_corrupt else self._marked_at
        last_s, self._dts_s = self._dts_s, seconds(packet.dts, self._stream) or self._dts_s
        length_s = seconds(packet.duration, self._stream) or LONGEST_STEP_S
        skipped = 1.5 * length_s < self._dts_s - last_s < LONGEST_STEP_S
        return skipped and self._count - self._marked_at < MARK_REACH

    def stamp_s(self, frame: av.VideoFrame) -> float | None:
        return seconds(frame.dts if self._by_order else frame.best_effort_timestamp, self._stream)

    def fell_short(self, step_s: float) -> bool:
        kind, stream = self._container.format.name, self._stream
        slack_s = max(LENGTH_SLACK_S, LENGTH_SLACK_FRAMES * step_s)
        if self._failed:
            return True
        if kind.startswith("mov"):
            return self._count < len(stream.index_entries)
        if _is_piped_avi(self._container, stream):
            return False
        if kind == "avi":  # its stated duration shrinks with the file, but its count of ticks does not
            return self._reached_s + slack_s < stream.frames * (stream.time_base or 0)
        if kind.startswith(("matroska", "flv")):
            return self._reached_s + slack_s < (self._container.duration or 0) / av.time_base
        return False


def _is_piped_avi(container: InputContainer, stream: av.VideoStream) -> bool:
    return container.format.name == "avi" and stream.frames >= UNKNOWN_AVI_FRAMES


def stated_span_s(container: InputContainer, stream: av.VideoStream) -> float:
    if not has_clock(container) or _is_piped_avi(container, stream):
        return 0.0
    if stream.duration and stream.time_base:
        return max(0.0, float(stream.duration * stream.time_base))
    # Matroska states the time of its end, not its length.
    return max(0.0, ((container.duration or 0) - (container.start_time or 0)) / av.time_base)


def stated_count(container: InputContainer, stream: av.VideoStream) -> int:
    by_rate = round(stated_span_s(container, stream) * (stated_rate(stream) or FALLBACK_RATE))
    return min(by_rate, stream.frames or by_rate)
