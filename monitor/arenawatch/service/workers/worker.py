"""The process that watches one camera. Its supervisor starts it with `python -m`."""

import os
import shutil
import sys
import threading
import time
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import cv2
import msgspec

from arenawatch.behaviour.fast.features import FEATURES, Units
from arenawatch.behaviour.incidents.incident import resolved
from arenawatch.behaviour.slow.judge import Course
from arenawatch.core.dates import local_s_at
from arenawatch.core.errors import EndedEarlyError, InputError
from arenawatch.events import Event
from arenawatch.model.plate import outlines_of
from arenawatch.model.schema import Model
from arenawatch.observations import Activity, Frame, Legend, Positions, Tracks
from arenawatch.pipeline import Pipeline
from arenawatch.service.storage.database import Remembered
from arenawatch.service.workers import messages
from arenawatch.service.workers.course import steps_of
from arenawatch.service.workers.evidence import Evidence
from arenawatch.service.workers.feeds import Arrival, Bin, Blind, Feed, Source, play
from arenawatch.service.workers.live import LiveFeed
from arenawatch.service.workers.messages import Assignment, Counts, Ended, Reading, Sender, ToWorker
from arenawatch.service.workers.pictures import Painter
from arenawatch.service.workers.preparation import prepare
from arenawatch.sources.passwords import hidden

# After it is told to stop, or its service has died, a worker has this long to save its clips.
LAST_WORDS_S = 6.0
REMEMBER_EVERY_S = 60.0


class Worker:
    def __init__(self, job: Assignment, sender: Sender) -> None:
        self._job, self._sender = job, sender
        self._model, self._source = _prepare_with_the_running_model(job)
        earlier = job.remembered
        changed = job.earlier_model not in ("", self._model.identity)
        self._outdated = [event for event in job.open_incidents if changed and event.kind == "behaviour"]
        self._pipeline = Pipeline(
            self._model,
            camera=job.camera.name,
            false_alarms_per_day=job.camera.false_alarms_per_day,
            open_incidents=[event for event in job.open_incidents if event not in self._outdated],
            memory=earlier.data if earlier and earlier.model == self._model.identity else b"",
            binned=isinstance(self._source, Activity),
        )
        self.obey(job.muted)
        self._legend = self._source.legend if isinstance(self._source, Tracks) else Legend()
        self._course: Course | None = None  # the last that was sent
        self._remember_at = time.monotonic() + REMEMBER_EVERY_S
        self._painter = Painter(self._model, self._source)
        self._evidence = Evidence(Path(job.evidence_dir), self._painter.marked) if job.evidence_dir else None
        self._counts = Counts()
        self._live = job.camera.live
        self._time_s = job.start_s + (time.monotonic() - job.assigned_at if self._live else 0)
        self._strict = job.strict
        self._lost = ""  # why there is no usable picture, if there is none

    def obey(self, message: ToWorker) -> None:
        """Called from another thread than `run`."""
        if isinstance(message, messages.SetMuted):
            self._pipeline.mute(message.camera, message.arenas)
        elif isinstance(message, messages.WantPicture):
            self._sender.send(messages.Jpeg(self._painter.latest_jpeg(message.arena), message.arena))

    def run(self, stop: threading.Event) -> None:
        self._send(resolved(event, self._time_s, "model_changed") for event in self._outdated)
        self._sender.send(_described(self._model, self._source))
        try:
            self._follow(self._feed(), stop)
            ended = None if stop.is_set() else Ended("finished")
        except EndedEarlyError as error:
            ended = Ended("damaged", str(error))
        self._report()
        self._remember()
        if ended:
            self._send(self._pipeline.finish(self._time_s))
            self._sender.send(ended)
        if self._evidence:
            self._evidence.close()

    def _feed(self) -> Feed:
        job, source = self._job, self._source
        if not isinstance(source, Tracks | Activity) and source.live:
            return iter(LiveFeed(source, self._time_s, job.strict))
        return play(source, job.camera, job.start_s, job.played_s, self._model.tick_s)

    def _follow(self, feed: Feed, stop: threading.Event) -> None:
        report_at = 0.0
        for step in feed:
            if isinstance(step, Arrival):
                self._take(step)
            elif isinstance(step, Blind):
                self._lose_sight(step.time_s, step.reason)
            if stop.is_set():
                return
            if (now := time.monotonic()) >= report_at:
                self._report()
                report_at = now + messages.REPORT_EVERY_S
            if now >= self._remember_at:
                self._remember()
                self._remember_at = now + REMEMBER_EVERY_S

    def _take(self, arrival: Arrival) -> None:
        item, counts, pipeline = arrival.item, self._counts, self._pipeline
        if self._live and isinstance(item, Frame):
            item = replace(item, local_s=local_s_at(time.time() - (time.monotonic() - arrival.arrived_at)))
        self._time_s = item.time_s
        counts.drops += arrival.drops
        counts.reconnects += arrival.reconnects
        if arrival.cut:
            pipeline.restart()
            self._painter.restart()
        try:
            events = self._push(item)
        except InputError as error:
            if self._strict or not self._live or not isinstance(item, Frame):
                raise
            self._painter.show(item, None, None)
            self._lose_sight(item.time_s, str(error))
            return
        self._strict, self._lost = False, ""
        self._send(events)
        latency_s = time.monotonic() - arrival.arrived_at
        counts.frames += 1
        counts.latency_sum_s += latency_s
        counts.latencies[bisect_left(messages.LATENCY_BUCKETS_S, latency_s)] += 1
        if events:  # or after a crash the scorers would know nothing of an incident that is open
            self._remember_at = 0.0
        if (course := pipeline.course) and course is not self._course:
            self._course = course
            for step in steps_of(course, pipeline.status, self._model.per_unit, item.local_s - item.time_s):
                self._sender.send(step)
        if not isinstance(item, Bin) and (events or self._painter.wants(item.time_s)):
            view = self._painter.show(item, *pipeline.sighting)
            if self._evidence:
                self._evidence.add(view, events)

    def _push(self, item: Frame | Positions | Bin) -> list[Event]:
        if isinstance(item, Frame):
            return self._pipeline.push_frame(item)
        if isinstance(item, Bin):
            return self._pipeline.push_tracks(item.activity).events
        return self._pipeline.push_tracks(replace(Tracks.from_positions([item]), legend=self._legend)).events

    def _lose_sight(self, time_s: float, reason: str) -> None:
        self._time_s, self._strict = time_s, False
        if reason != self._lost:
            print(reason, file=sys.stderr)  # the supervisor logs it, without passwords
        self._lost = reason
        events = self._pipeline.lose_sight(time_s, hidden(reason, self._job.camera.source))
        self._send(events)
        if self._evidence:
            self._evidence.add(None, events)

    def _send(self, events: Iterable[Event]) -> None:
        for event in events:
            self._sender.send(messages.Happened(event))

    def _remember(self) -> None:
        self._sender.send(Remembered(self._model.identity, self._pipeline.remember()))

    def _report(self) -> None:
        status = self._pipeline.status
        if self._lost:
            reading = Reading(source_s=self._time_s, state="cannot_see")
        else:
            reading = Reading(
                source_s=self._time_s,
                state=status.state,
                score=status.score,
                objects=status.objects,
                coverage=status.coverage,
                scene=status.scene,
                figures=status.figures,
                latent=list(status.latent),
                latent_forecast=list(status.latent_forecast),
                scores=status.scores,
                activity=status.activity,
                arenas=status.arenas,
            )
        self._sender.send(messages.Report(reading, self._counts, self._pipeline.notes))
        self._counts = Counts()


def _prepare_with_the_running_model(job: Assignment) -> tuple[Model, Source]:
    """The first worker keeps a copy of the model, so that a new file takes effect only when the user says."""
    folder = Path(job.models_dir)
    if job.running_model and (copy := folder / job.running_model).exists():
        return prepare(msgspec.structs.replace(job.camera, model=str(copy)))
    model, source = prepare(job.camera)
    with suppress(OSError):  # a full disk must not stop the watch, and a change of model is logged
        folder.mkdir(exist_ok=True)
        shutil.copyfile(job.camera.model, scratch := folder / str(os.getpid()))
        scratch.replace(folder / model.identity)
    return model, source


def _described(model: Model, source: Source) -> messages.Ready:
    names = model.arenas.names
    groups = model.scenes[0].layout.groups if model.scenes else [""] * len(names)
    return messages.Ready(
        model.identity,
        equations=[model.equation_lines(scene) for scene in range(max(1, len(model.scenes)))],
        arenas=list(map(messages.Arena, names, groups, outlines_of(model))),
        pictures=not isinstance(source, Activity),
        unit=Units(model.unit).of(FEATURES["speed"])[0],
        step_s=model.slow.whole.step_s if model.slow else None,
    )


def main() -> None:
    sender = Sender(os.fdopen(os.dup(1), "wb"))
    os.dup2(2, 1)  # so that a library which prints cannot garble the messages
    cv2.setNumThreads(1)
    inbox = messages.received(sys.stdin.buffer, ToWorker)
    stop = threading.Event()
    code = 0
    try:
        if job := next(inbox, None):
            worker = Worker(job, sender)
            threading.Thread(target=_listen, args=[inbox, worker, stop], daemon=True).start()
            worker.run(stop)
    except InputError as error:
        sender.send(Ended("refused", str(error)))
    except Exception:  # noqa: BLE001  (reported here, since exiting must not wait for a hung decoder)
        sys.excepthook(*sys.exc_info())
        code = 1
    os._exit(code)


def _listen(inbox: Iterator[ToWorker], worker: Worker, stop: threading.Event) -> None:
    try:
        for message in inbox:
            worker.obey(message)
        stop.set()
        time.sleep(LAST_WORDS_S)
    finally:
        os._exit(1)


if __name__ == "__main__":
    main()
