"""Reaching a camera: its address, FFmpeg's options, and a thread that reads it under a deadline."""

import errno
import queue
import re
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Self
from urllib.parse import quote

import av
from av.container import InputContainer

from arenawatch.errors import InputError, SourceLostError
from arenawatch.sources.decoding import SIZE_GUARD, video_stream
from arenawatch.sources.redaction import redact

SCHEMES = ("rtsp", "rtsps", "http", "https")
STREAM_OPTIONS = {
    "rtsp_flags": "prefer_tcp",  # over UDP, lost packets smear the picture
    "allowed_media_types": "video",
    # Frames queue up while FFmpeg studies a stream, so it gets only a glance.
    "analyzeduration": "500000",
    "fpsprobesize": "0",
}
# AVFoundation opens a camera only at a rate that it offers, and cannot be asked which those are.
MAC_RATES = ("30", "60", "25", "15")
# Packets read ahead, so that the time at which each arrived is true while the reader is briefly busy.
READ_AHEAD = 32
POLL_S = 0.005
CLOSE_WAIT_S = 1.0
REMEDIES = {
    errno.ENOENT: "check that it is plugged in",
    errno.EACCES: "give this user access to it (on Linux, the group 'video')",
    errno.EBUSY: "close the other program that uses it",
}

Arrival = tuple["av.Packet[Any]", float]


def stream_url(source: str) -> str:
    """Return the URL as FFmpeg needs it. People type passwords with a bare @, /, ? or # in them."""
    scheme, _, rest = source.partition("://")
    if scheme.lower() not in SCHEMES:
        raise InputError(
            f"{redact(source)} is not an RTSP or HTTP address; start it with rtsp:// or http://."
        )
    if login := re.fullmatch(r"([^:/]*):(?!\d+/)(.*)@([^@]*)", rest):
        rest = f"{quote(login[1], safe='%')}:{quote(login[2], safe='%')}@{login[3]}"
    return f"{scheme.lower()}://{rest}"


def ways_to_open(source: str) -> list[tuple[str, str | None, dict[str, str]]]:
    """Return the address, FFmpeg format and options to try, in order."""
    if "://" in source:
        return [(stream_url(source), None, STREAM_OPTIONS)]
    platform: str = sys.platform
    if platform == "darwin":
        return [(f"{source}:none", "avfoundation", {"framerate": rate}) for rate in MAC_RATES]
    if platform == "win32":  # DirectShow goes by name, and fails if asked for a rate that it lacks
        cameras = [device for device in av.enumerate_input_devices("dshow") if "video" in device.media_types]
        return [(f"video={camera.name}", "dshow", {}) for i, camera in enumerate(cameras) if str(i) == source]
    return [(f"/dev/video{source}" if source.isdecimal() else source, "v4l2", {})]


class Connection:
    """One connection, as a context manager. No call waits past its deadline.

    FFmpeg's own deadlines do not cover name lookups or USB drivers, so a thread does the waiting. Its
    exceptions quote the URL, password and all, so only their cause crosses over.
    """

    container: InputContainer
    stream: av.VideoStream

    def __init__(self, source: str, name: str, open_timeout_s: float, read_timeout_s: float) -> None:
        self._source, self._name = source, name
        self._open_timeout_s, self._read_timeout_s = open_timeout_s, read_timeout_s
        self._inbox: queue.Queue[Arrival | Exception | None] = queue.Queue(READ_AHEAD)
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._run, name="camera", daemon=True)

    def __enter__(self) -> Self:
        av.logging.set_level(None)  # FFmpeg's log quotes the URL too
        self._thread.start()
        try:
            self._take(self._open_timeout_s, f"does not answer within {self._open_timeout_s:g} s")
        except BaseException:
            self._done.set()
            raise
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._done.set()
        with suppress(queue.Empty):
            while True:  # wakes the thread if the queue is full
                self._inbox.get_nowait()
        self._thread.join(0 if kind is SourceLostError else CLOSE_WAIT_S)

    def __iter__(self) -> Iterator[Arrival]:
        """Yield each packet with the monotonic time of its arrival, until the stream ends."""
        silence = f"has sent nothing for {self._read_timeout_s:g} s"
        while arrival := self._take(self._read_timeout_s, silence):
            yield arrival

    def _take(self, timeout_s: float, silence: str) -> Arrival | None:
        try:
            item = self._inbox.get(timeout=timeout_s)
        except queue.Empty:
            item = SourceLostError(f"{self._name} {silence}; check its power and its connection.")
        if isinstance(item, Exception):
            raise item
        return item

    def _run(self) -> None:
        try:
            with self._open() as self.container:
                ending = self._read()
                if not self._done.is_set():
                    self._inbox.put(ending)
                self._done.wait()  # the last packets may still point into the driver's memory
        except SourceLostError as error:
            self._inbox.put(error)

    def _open(self) -> InputContainer:
        cause, remedy = "no such camera", REMEDIES[errno.ENOENT]
        timeout = (self._open_timeout_s + CLOSE_WAIT_S, self._read_timeout_s + CLOSE_WAIT_S)
        try:
            ways = ways_to_open(self._source)
        except av.FFmpegError:
            ways = []
        for address, kind, options in ways:
            try:
                return av.open(
                    address, "r", kind, options | SIZE_GUARD, metadata_errors="replace", timeout=timeout
                )
            except av.FFmpegError as error:
                cause, remedy = str(error.strerror), _remedy(error)
        raise SourceLostError(f"{self._name} cannot be opened ({cause}); {remedy}.")

    def _read(self) -> Exception | None:
        """Pass packets on, and return what stopped them."""
        try:
            self.stream = video_stream(self.container, self._name)
        except InputError:  # a camera that is starting up may answer before it has a picture
            return SourceLostError(f"{self._name} sends no video that can be used; check its address.")
        self._inbox.put(None)
        while not self._done.is_set():
            try:
                for packet in self.container.demux(self.stream):
                    if self._done.is_set() or not packet.size:
                        break
                    self._inbox.put((packet, time.monotonic()))
                break
            except av.error.BlockingIOError:  # AVFoundation has no frame yet
                time.sleep(POLL_S)
            except av.FFmpegError as error:
                return SourceLostError(f"{self._name} dropped ({error.strerror}); check its connection.")
        return None


def _remedy(error: av.FFmpegError) -> str:
    if isinstance(error, av.error.HTTPUnauthorizedError | av.error.HTTPForbiddenError):
        return "check the user name and the password"
    return REMEDIES.get(error.errno or 0, "check its address, and that it is switched on")
