"""A snapshot and a clip for each piece of news in an incident. Threads do the work, not the pipeline."""

import logging
import os
import queue
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import cast

import av
import cv2

from arenawatch.core.arrays import Picture
from arenawatch.core.errors import InputError
from arenawatch.core.outputs import replacing
from arenawatch.events import Event
from arenawatch.service.news import Told
from arenawatch.service.storage.evidence_folder import CLIP, SNAPSHOT, evidence_path, has_room
from arenawatch.service.workers.pictures import VIEWS_PER_S
from arenawatch.sources.video.encoding import VideoWriter
from arenawatch.vision.views import View

log = logging.getLogger(__name__)

BEFORE_ONSET_S = 5.0
AFTER_ALERT_S = 5.0
BEFORE_NEW_CAUSE_S = 20.0  # an update has its incident's onset, not that of its own cause
# The past is kept as JPEG: about 20 s of it at the full rate, and what is older ever more thinly.
PAST_BYTES = 8 * 2**20
PAST_S = 120.0
MAX_WAITING_VIEWS = 8
MAX_WAITING_CUTS = 8
CLIP_CRF = 26
CLIP_NICENESS = 5  # gives way to the pipelines, yet finishes on a busy machine


class Past:
    """The last views, within a fixed amount of memory."""

    def __init__(self) -> None:
        self.views: list[View] = []
        self._bytes = 0

    def add(self, view: View) -> None:
        self.views.append(view.packed())
        self._bytes += _size(self.views[-1])
        while view.time_s - self.views[0].time_s > PAST_S:
            self._bytes -= _size(self.views.pop(0))
        if self._bytes > PAST_BYTES:
            half = len(self.views) // 2
            self.views[:half] = self.views[:half:2]
            self._bytes = sum(map(_size, self.views))

    def since(self, time_s: float) -> list[View]:
        """Start with the last view at or before `time_s`."""
        return self.views[max(0, sum(view.time_s <= time_s for view in self.views) - 1) :]


class Evidence:
    """`marked` points out in a view what an event is about."""

    def __init__(self, folder: Path, marked: Callable[[View, Event], View]) -> None:
        self._folder, self._marked = folder, marked
        self._inbox: queue.SimpleQueue[tuple[View | None, Sequence[Event]] | None] = queue.SimpleQueue()
        self._clips: queue.SimpleQueue[list[tuple[Event, list[View]]] | None] = queue.SimpleQueue()
        self._clip_writer = threading.Thread(target=self._write_clips, daemon=True)
        self._clip_writer.start()
        threading.Thread(target=self._keep, daemon=True).start()

    def add(self, view: View | None, events: Sequence[Event]) -> None:
        """Take a view and the events that came with it. No view means that sight is lost."""
        if events or self._inbox.qsize() < MAX_WAITING_VIEWS:
            self._inbox.put((view, events))

    def close(self) -> None:
        """Finish the clips that are under way."""
        self._inbox.put(None)
        self._clip_writer.join()

    def _keep(self) -> None:
        past = Past()
        filming: list[Event] = []
        filmed: dict[str, Told] = {}  # by open incident
        try:
            for view, events in iter(self._inbox.get, None):
                if view:
                    past.add(view)
                for event in events:
                    if _is_news(event, filmed) and past.views:
                        self._write_snapshot(event, view or past.views[-1])
                        filming.append(event)
                due = sum(view is None or view.time_s >= each.source_s + AFTER_ALERT_S for each in filming)
                self._cut(filming[:due], past)
                del filming[:due]
            self._cut(filming, past)
        finally:
            self._clips.put(None)

    def _cut(self, events: list[Event], past: Past) -> None:
        """Clips that end together share their views, so they count as one against the limit on memory."""
        if events and self._clips.qsize() < MAX_WAITING_CUTS:
            self._clips.put([(event, past.since(_start_s(event))) for event in events])

    def _write_snapshot(self, event: Event, view: View) -> None:
        with _saving("snapshot"):
            if has_room(self._folder):
                with replacing(evidence_path(self._folder, event, SNAPSHOT)) as scratch:
                    scratch.write_bytes(self._marked(view, event).jpeg(_caption(event, view)))

    def _write_clips(self) -> None:
        if sys.platform == "linux":  # where priority is per thread, and the encoder's threads inherit it
            with suppress(OSError):
                os.nice(CLIP_NICENESS)
        for event, views in chain.from_iterable(iter(self._clips.get, None)):
            with _saving("clip"):
                if has_room(self._folder):
                    self._write_clip(event, views)

    def _write_clip(self, event: Event, views: list[View]) -> None:
        views = [self._marked(view, event) for view in views]
        height, width = views[0].drawn().shape[:2]
        path = evidence_path(self._folder, event, CLIP)
        with VideoWriter(path, VIEWS_PER_S, crf=CLIP_CRF, preset="ultrafast") as video:
            for view in views:
                picture = view.drawn(_caption(event, view))
                if picture.shape[:2] != (height, width):  # the camera came back at another resolution
                    picture = cast(Picture, cv2.resize(picture, (width, height)))
                video.write(picture, view.time_s)


@contextmanager
def _saving(what: str) -> Iterator[None]:
    try:
        yield
    except (OSError, InputError, av.FFmpegError) as error:
        log.warning("A %s could not be saved: %s", what, error)


def _is_news(event: Event, filmed: dict[str, Told]) -> bool:
    """Say whether an event opens an incident or adds to a behaviour, and note that in `filmed`."""
    if event.state == "resolved":
        filmed.pop(event.incident, None)
        return False
    is_new = filmed.setdefault(event.incident, Told()).news_in(event) is not None
    return event.state == "firing" or (is_new and event.kind == "behaviour")


def _start_s(event: Event) -> float:
    return event.onset_s - BEFORE_ONSET_S if event.state == "firing" else event.source_s - BEFORE_NEW_CAUSE_S


def _caption(event: Event, view: View) -> str:
    moment_s, moment = (event.onset_s, "onset") if event.state == "firing" else (event.source_s, "update")
    since_s = view.time_s - moment_s
    return f"{abs(since_s):.1f} s {'before' if since_s < 0 else 'after'} the {moment}"


def _size(view: View) -> int:
    return len(view.picture) + sum(each.xy.nbytes + each.ids.nbytes for each in view.trail[-1:])
