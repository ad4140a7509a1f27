"""The process that watches one camera: `python -m arenawatch.service.worker`, started by its supervisor."""

import os
import sys
import threading
import time
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2

from arenawatch.detection.incidents import resolved
from arenawatch.errors import EndedEarlyError, InputError
from arenawatch.events import Event
from arenawatch.observations import Frame, Tracks
from arenawatch.pipeline import Pipeline
from arenawatch.service import messages
from arenawatch.service.evidence import Evidence
from arenawatch.service.feeds import Arrival, Blind, Feed, play
from arenawatch.service.live import LiveFeed
from arenawatch.service.messages import Assignment, Counts, Ended, Reading, Sender, ToWorker
from arenawatch.service.pictures import Painter
from arenawatch.service.preparation import prepare
from arenawatch.sources.passwords import hidden

# After it is told to stop, or its service has died, a worker has this long to save its clips.
LAST_WORDS_S = 6.0


class Worker:
    def __init__(self, job: Assignment, sender: Sender) -> None:
        self._job, self._sender = job, sender
        self._model, self._source = prepare(job.camera)
        changed = job.earlier_model not in ("", self._model.identity)
        self._outdated = [event for event in job.open_incidents if changed and event.kind == "behaviour"]
        self._pipeline = Pipeline(
            self._model,
            camera=job.camera.name,
            false_alarms_per_day=job.camera.false_alarms_per_day,
            open_incidents=[event for event in job.open_incidents if event not in self._outdated],
        )
        self._pipeline.muted = job.muted
        self._painter = Painter(self._model, self._source)
        self._evidence = Evidence(Path(job.evidence_dir)) if job.evidence_dir else None
        self._counts = Counts()
        self._time_s = job.start_s
        self._strict = job.strict
        self._lost = ""  # why there is no usable picture, if there is none

    def obey(self, message: ToWorker) -> None:
        """Called from another thread than `run`."""
        if isinstance(message, messages.SetMuted):
            self._pipeline.muted = message.muted
        else:
            self._sender.send(messages.Jpeg(self._painter.latest_jpeg()))

    def run(self, stop: threading.Event) -> None:
        self._send(resolved(event, self._time_s, "model_changed") for event in self._outdated)
        looks = range(max(1, len(self._model.looks)))
        self._sender.send(messages.Ready(self._model.identity, list(map(self._model.equation_lines, looks))))
        try:
            self._follow(self._feed(), stop)
            ended = None if stop.is_set() else Ended("finished")
        except EndedEarlyError as error:
            ended = Ended("damaged", str(error))
        self._report()
        if ended:
            self._send(self._pipeline.finish(self._time_s))
            self._sender.send(ended)
        if self._evidence:
            self._evidence.close()

    def _feed(self) -> Feed:
        job, source = self._job, self._source
        if not isinstance(source, Tracks) and source.live:
            return iter(LiveFeed(source, job.start_s, job.strict))
        return play(source, job.camera, job.start_s, job.played_s)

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

    def _take(self, arrival: Arrival) -> None:
        item, counts, pipeline = arrival.item, self._counts, self._pipeline
        self._time_s = item.time_s
        counts.drops += arrival.drops
        counts.reconnects += arrival.reconnects
        if arrival.cut:
            pipeline.restart()
            self._painter.restart()
        try:
            events = pipeline.push_frame(item) if isinstance(item, Frame) else pipeline.push_positions(item)
        except InputError as error:
            if self._strict or not self._job.camera.live:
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
        if events or self._painter.wants(item.time_s):
            status = pipeline.status
            view = self._painter.show(item, status.positions, status.look)
            if self._evidence:
                self._evidence.add(view, events)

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
                look=status.look,
                figures=status.figures,
                latent=list(status.latent),
                latent_forecast=list(status.latent_forecast),
            )
        self._sender.send(messages.Report(reading, self._counts))
        self._counts = Counts()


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
