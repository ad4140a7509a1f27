"""Keeps one camera's worker process running, and passes on what it says."""

import logging
import queue
import subprocess
import sys
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import IO

from arenawatch.behaviour.incidents.camera import CameraIncident
from arenawatch.core.errors import EndedEarlyError, InputError
from arenawatch.service.delivery.hub import Hub
from arenawatch.service.storage.database import Remembered
from arenawatch.service.workers import messages
from arenawatch.service.workers.backoff import Backoff
from arenawatch.service.workers.messages import Assignment, Ended, FromWorker, Sender
from arenawatch.service.workers.watch import Watch
from arenawatch.sources.passwords import hidden

log = logging.getLogger(__name__)

# -P keeps files in the current folder from being imported in place of libraries.
WORKER = [sys.executable, "-P", "-m", "arenawatch.service.workers.worker"]
HUNG_AFTER_S = 10.0
# Each start that takes too long doubles the first of these, since many workers may be starting at once.
# A recording gets the second straight away: it misses nothing, and may have a day of tracks to read.
START_WITHIN_S, SLOWEST_START_S = 20.0, 300.0
# With a process group of its own, a worker does not get the Ctrl-C that the service then stops it for.
NEW_GROUP_ON_WINDOWS = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)
PICTURE_WITHIN_S = 2.0
HUNG = "The process that watches this camera has hung; it is being restarted."

Outbox = queue.SimpleQueue[messages.ToWorker | None]


class Supervisor(threading.Thread):
    """It ends when told to, at the end of its recording, or on `error`. `alone`: there is no other camera."""

    def __init__(
        self, watch: Watch, hub: Hub, evidence_dir: Path | None, models_dir: Path, alone: bool
    ) -> None:
        super().__init__(daemon=True)
        self.watch = watch
        self.error: Exception | None = None
        self._hub, self._evidence_dir, self._alone = hub, evidence_dir, alone
        self._camera = camera = watch.camera
        self._models_dir, self._once = models_dir, watch.once
        self._remembered = None if self._once else hub.journal.recall(camera.name)
        self._start_s = watch.memory.source_s
        self._stopping = threading.Event()
        self._process: subprocess.Popen[bytes] | None = None
        # Written by a thread of its own, since a worker that hangs stops reading.
        self._outbox: Outbox = queue.SimpleQueue()
        self._patience_s = self._start_within_s = START_WITHIN_S if camera.live else SLOWEST_START_S
        self._starting = True
        self._muted = messages.SetMuted()
        self._pictures: dict[str | None, Future[bytes | None]] = {}  # those on their way, by arena

    def run(self) -> None:
        backoff = Backoff()
        while not self._stopping.is_set():
            try:
                ended, code = self._run_worker()
            except OSError as error:
                ended, code = Ended("refused", f"Its process cannot start: {error.strerror}."), 1
            self.watch.lose_worker()
            if self._stopping.is_set() or not self._goes_on(ended, code):
                break
            self.watch.restarts += 1
            self._stopping.wait(backoff.next_wait_s())
        self.watch.ended = True

    def tick(self, elapsed_s: float) -> None:
        """Pass on a change in muting, and kill a worker that has hung."""
        if self._muted != (muted := self.watch.mutes.now):
            self._outbox.put(muted)
            self._log_muting(muted)
            self._muted = muted
        self._patience_s -= elapsed_s
        if self._patience_s < 0 and self._running:
            self._patience_s = SLOWEST_START_S
            if self._starting:
                self._start_within_s = min(2 * self._start_within_s, SLOWEST_START_S)
            self._lose_sight(HUNG)  # first, because a process that waits on a dead disk may never end
            self.kill()

    def picture(self, arena: str | None = None) -> bytes | None:
        """Have the worker draw what it sees. Callers that ask at the same time share one picture."""
        if not self._running:
            return None
        own = Future[bytes | None]()
        if (coming := self._pictures.setdefault(arena, own)) is own:
            self._outbox.put(messages.WantPicture(arena))
        try:
            return coming.result(PICTURE_WITHIN_S)
        except TimeoutError:
            self._take(messages.Jpeg(None, arena))
            return None

    def stop(self) -> None:
        self._stopping.set()
        self._outbox.put(None)

    def kill(self) -> None:
        if self._process:
            self._process.kill()

    @property
    def _running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def _run_worker(self) -> tuple[Ended | None, int]:
        self._patience_s, self._starting = self._start_within_s, True
        outbox: Outbox = queue.SimpleQueue()
        outbox.put(self._assignment())
        self._outbox = outbox
        outbox.put(self.watch.mutes.now)  # in case it changed just now
        pipe = subprocess.PIPE
        process = subprocess.Popen(
            WORKER,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            start_new_session=True,
            creationflags=NEW_GROUP_ON_WINDOWS,
        )
        assert process.stdin and process.stdout and process.stderr
        self._process, ended = process, None
        threading.Thread(target=_write, args=[outbox, process.stdin], daemon=True).start()
        logger = threading.Thread(target=self._log, args=[process.stderr], daemon=True)
        logger.start()
        if self._stopping.is_set():
            outbox.put(None)
        with process.stdout:
            for message in messages.received(process.stdout, FromWorker):
                ended = message if isinstance(message, Ended) else ended
                self._take(message)
        outbox.put(None)
        code = process.wait()
        logger.join(1)
        return ended, code

    def _assignment(self) -> Assignment:
        watch = self.watch
        resumed = watch.restarts > 0
        return Assignment(
            camera=self._camera,
            running_model=watch.ready.model if watch.ready else None,
            evidence_dir=str(self._evidence_dir) if self._evidence_dir else None,
            models_dir=str(self._models_dir),
            open_incidents=list(watch.memory.open.values()),
            earlier_model=watch.memory.model,
            remembered=self._remembered,
            start_s=self._start_s if self._once or not (resumed or watch.memory.clock) else watch.clock_s,
            assigned_at=time.monotonic(),
            played_s=watch.memory.source_s if resumed and self._once and watch.counts.frames else None,
            muted=watch.mutes.now,
            strict=self._alone and not resumed,
        )

    def _take(self, message: FromWorker) -> None:
        if isinstance(message, messages.Happened | messages.Report):
            self.watch.get_under_way(self._hub.emit)
        if isinstance(message, messages.Happened):
            self._hub.emit(message.event)
        elif isinstance(message, messages.Report):
            self._patience_s, self._starting = HUNG_AFTER_S, False
            self.watch.take(message)
            for note in [note for note in message.notes if note not in self.watch.notes]:
                log.warning("%s: %s", self._camera.name, note)
                self.watch.notes = [*self.watch.notes, note]
        elif isinstance(message, messages.SlowStep):
            self.watch.course.add(message)
        elif isinstance(message, Remembered):
            self._remembered = message
            if not self._once:
                self._hub.remember(self._camera.name, message)
        elif isinstance(message, messages.Jpeg):
            if coming := self._pictures.pop(message.arena, None):
                coming.set_result(message.data)
        elif isinstance(message, messages.Ready):
            if (earlier := self.watch.memory.model) not in ("", message.model):
                log.warning("%s: model %s has replaced %s.", self._camera.name, message.model, earlier)
            self.watch.ready, self.watch.memory.model = message, message.model
        else:  # it has ended, and may still be saving clips
            self._patience_s = SLOWEST_START_S

    def _goes_on(self, ended: Ended | None, code: int) -> bool:
        """Deal with a worker's end, and say whether to start another."""
        name = self._camera.name
        reason = hidden(ended.reason, self._camera.source) if ended else ""
        named = reason if self._alone else f"Camera {name}: {reason}"
        if ended and ended.how != "refused":
            self.error = EndedEarlyError(named) if ended.how == "damaged" else None
        elif ended and (self._once or not (self.watch.restarts or self.watch.counts.frames)):
            self.error = InputError(named)
        elif self._once and code > 0:  # playing it again would only fail again
            self.error = OSError(f"The process for camera {name} failed; please report the lines above.")
        else:
            died = f"The process that watches this camera ended (code {code}); it is being restarted."
            self._lose_sight(reason or died)
            return True
        return False

    def _lose_sight(self, reason: str) -> None:
        log.warning("%s: %s", self._camera.name, reason)
        watch = self.watch
        watch.lose_worker()
        watch.get_under_way(self._hub.emit)
        time_s = max(watch.reading.source_s, watch.memory.source_s) if self._once else watch.clock_s
        watch.memory.source_s = time_s
        if not watch.muted_s and not any(event.kind == "camera" for event in watch.memory.open.values()):
            for event in CameraIncident(self._camera.name).lost(time_s, "worker", reason):
                self._hub.emit(event)

    def _log_muting(self, muted: messages.SetMuted) -> None:
        name, before = self._camera.name, self._muted
        changes = [(name, muted.camera)] if muted.camera != before.camera else []
        for arena in sorted({*muted.arenas} ^ {*before.arenas}):
            changes.append((f"{name}, arena {arena!r}", arena in muted.arenas))
        for what, is_muted in changes:
            log.info("%s: %s.", what, "muted" if is_muted else "no longer muted")

    def _log(self, pipe: IO[bytes]) -> None:
        with pipe:
            for line in pipe:
                text = hidden(line.decode(errors="replace").rstrip(), self._camera.source)
                log.warning("%s: %s", self._camera.name, text)


def _write(outbox: Outbox, pipe: IO[bytes]) -> None:
    sender = Sender(pipe)
    for message in iter(outbox.get, None):
        sender.send(message)
    with suppress(OSError):
        pipe.close()
