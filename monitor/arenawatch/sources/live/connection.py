"""Reaching a camera: its address, FFmpeg's options, and a thread that reads it under a deadline."""

import errno
import queue
import re
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from http.client import HTTPException
from typing import Any, Self
from urllib.error import HTTPError, URLError
from urllib.parse import quote, urlsplit

import av
from av.container import InputContainer

from arenawatch.core.errors import InputError, SourceLostError
from arenawatch.core.redaction import redact_name
from arenawatch.sources.live import certificates, devices
from arenawatch.sources.live.playlists import Fetcher, Pace
from arenawatch.sources.names import split_certificate
from arenawatch.sources.video.decoding import ANY_TAGS, SIZE_GUARD, seconds, video_stream

SCHEMES = ("rtsp", "rtsps", "http", "https")
STREAM_OPTIONS = {
    "rtsp_flags": "prefer_tcp",  # over UDP, lost packets smear the picture
    "allowed_media_types": "video",
    # Frames queue up while FFmpeg studies a stream, so it gets only a glance.
    "analyzeduration": "500000",
    "fpsprobesize": "0",
    "live_start_index": "-2",  # HLS: one segment to play, and one in hand while the next is made
}
# Packets read ahead, so that the time at which each arrived is true while the reader is briefly busy.
READ_AHEAD = 32
POLL_S = 0.005
CLOSE_WAIT_S = 1.0
REMEDIES = {
    errno.ENOENT: "check that it is plugged in",
    errno.EACCES: "give this user access to it (on Linux, the group 'video')",
    errno.EBUSY: "close the other program that uses it",
    errno.EINVAL: "check its address, and any format, size and rate that were asked of it",
}

# The rest come through FFmpeg from a Fetcher.
FAILURES = (av.FFmpegError, OSError, HTTPException, ValueError)

Arrival = tuple["av.Packet[Any]", float]


def stream_url(source: str) -> str:
    """Return the URL as FFmpeg needs it. People type passwords with a bare @, /, ? or # in them."""
    scheme, _, rest = source.partition("://")
    if scheme.lower() not in SCHEMES:
        raise InputError(
            f"{redact_name(source)} is not an RTSP or HTTP address; start it with rtsp:// or http://."
        )
    if login := re.fullmatch(r"([^:/]*):(?!\d+/)(.*)@([^@]*)", rest):
        rest = f"{quote(login[1], safe='%')}:{quote(login[2], safe='%')}@{login[3]}"
    return f"{scheme.lower()}://{rest}"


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
        timeout = (self._open_timeout_s + CLOSE_WAIT_S, self._read_timeout_s + CLOSE_WAIT_S)
        if "://" in self._source:
            return self._open_stream(timeout)
        cause, remedy = "no such camera", REMEDIES[errno.ENOENT]
        for way in devices.ways_to_open(self._source):
            try:
                return av.open(way.address, "r", way.kind, way.options | SIZE_GUARD, timeout=timeout)
            except av.FFmpegError as error:
                cause, remedy = _cause(error), _remedy(error)
        raise SourceLostError(f"{self._name} cannot be opened ({cause}); {remedy}.")

    def _open_stream(self, timeout: tuple[float, float]) -> InputContainer:
        address, certificate = split_certificate(self._source)
        url, trust, fetch = stream_url(address), None, None
        try:
            trust = certificates.Trust(url, certificate, self._open_timeout_s)
            options = STREAM_OPTIONS | SIZE_GUARD | trust.ffmpeg_options()
            if url.startswith("https:") and urlsplit(url).path.lower().endswith(".m3u8"):
                fetch = Fetcher(url, trust.context(), self._open_timeout_s)
                options["http_persistent"] = "0"  # FFmpeg can keep only its own connections open
            container: InputContainer = av.open(
                fetch.url if fetch else url, "r", options=options, timeout=timeout, io_open=fetch, **ANY_TAGS
            )
            return container
        except FAILURES as error:
            cause, remedy = _cause(error), _remedy(error)
        if trust and (objection := trust.objection()):
            cause, remedy = f"its certificate is not trusted: {objection}", certificates.REMEDY
        raise SourceLostError(f"{self._name} cannot be opened ({cause}); {remedy}.")

    def _read(self) -> Exception | None:
        """Pass packets on, and return what stopped them."""
        try:
            self.stream = video_stream(self.container, self._name)
        except InputError:  # a camera that is starting up may answer before it has a picture
            return SourceLostError(f"{self._name} sends no video that can be used; check its address.")
        self._inbox.put(None)
        pace = Pace() if self.container.format.name == "hls" else None
        while not self._done.is_set():
            try:
                for packet in self.container.demux(self.stream):
                    if self._done.wait(pace.wait_s(seconds(packet.dts, self.stream)) if pace else 0):
                        break
                    if packet.size:  # V4L2 gives an empty one for a corrupt buffer, and then carries on
                        self._inbox.put((packet, time.monotonic()))
                break
            except av.error.BlockingIOError:  # AVFoundation has no frame yet
                time.sleep(POLL_S)
            except FAILURES as error:
                return SourceLostError(f"{self._name} dropped ({_cause(error)}); check its connection.")
        return None


def _cause(error: BaseException | str) -> str:
    """Never an exception's own text, which may quote the URL."""
    if isinstance(error, URLError):
        return _cause(error.reason)
    return error if isinstance(error, str) else getattr(error, "strerror", None) or type(error).__name__


def _remedy(error: Exception) -> str:
    refused = isinstance(error, HTTPError) and error.code in (401, 403)
    if refused or isinstance(error, av.error.HTTPUnauthorizedError | av.error.HTTPForbiddenError):
        return "check the user name and the password"
    return REMEDIES.get(getattr(error, "errno", 0), "check its address, and that it is switched on")
