"""The feed from a camera. A thread drains it and reconnects for ever; when behind, old frames are dropped."""

import threading
import time
from collections import deque
from contextlib import closing
from dataclasses import replace

from arenawatch.core.errors import InputError, SourceLostError
from arenawatch.observations import Frame
from arenawatch.service.workers.backoff import Backoff
from arenawatch.service.workers.feeds import Arrival, Blind, Feed
from arenawatch.service.workers.messages import REPORT_EVERY_S
from arenawatch.sources.footage import Footage

# A frame waits this long at most: enough to ride out a busy moment or a burst from the network.
MAX_WAIT_S = 0.5
MAX_WAITING_PIXELS = 24 * 720 * 480  # bounds the memory of a queue of large frames
STALLED_AFTER_S = 5.0
# Connecting includes the wait for a key frame.
FIRST_FRAME_WITHIN_S = 15.0
# Longer than every timeout in the decoder, so only a hang in native code reaches it.
HUNG_AFTER_S = 60.0
# When decoding itself is too slow, the backlog builds up in the network, and only reconnecting clears it.
MAX_BACKLOG_S = 10.0
# A camera's clock may run this much slower than ours without that counting as backlog.
CLOCK_TOLERANCE = 0.02
CUT_S = 0.001  # the least that the clock moves on at a cut; events are stamped to the millisecond


class LiveFeed:
    """If `strict`, an InputError from the first attempt to connect is raised rather than retried."""

    def __init__(self, footage: Footage, start_s: float, strict: bool) -> None:
        self._footage, self._strict = footage, strict
        self._changed = threading.Condition()
        # Here `reconnects` is the total so far; what is yielded has the number since the frame before.
        self._waiting: deque[Arrival] = deque()
        self._failure: Exception | None = None
        self._drops = 0
        self._active_at = time.monotonic()
        self._start_s = start_s

    def __iter__(self) -> Feed:
        reader = threading.Thread(target=self._read_for_ever, daemon=True)
        reader.start()
        seen_s = clock_s = self._start_s
        seen_at, patience_s = time.monotonic(), FIRST_FRAME_WITHIN_S
        offset_s: float | None = None
        connection, reason = 0, None
        while True:
            arrival, failure = self._take()
            now = time.monotonic()
            if arrival:
                reconnects, connection = arrival.reconnects - connection, arrival.reconnects
                cut = bool(reconnects or reason)
                if cut or offset_s is None:  # the time spent connecting has passed on the source's clock too
                    resumed_s = max(seen_s + arrival.arrived_at - seen_at, clock_s + CUT_S)
                    offset_s = resumed_s - arrival.item.time_s
                seen_s = clock_s = arrival.item.time_s + offset_s
                seen_at, patience_s, reason = arrival.arrived_at, STALLED_AFTER_S, None
                yield Arrival(replace(arrival.item, time_s=seen_s), seen_at, cut, arrival.drops, reconnects)
                continue
            if isinstance(failure, InputError) and self._strict:
                raise failure
            if not reader.is_alive() or now - self._active_at > HUNG_AFTER_S:
                raise RuntimeError("The thread that reads the camera has failed or hung.")
            if failure:
                reason, self._strict = str(failure), False
            elif reason is None and now - seen_at > patience_s:
                reason = (
                    f"{self._footage.name} has sent no picture for {patience_s:g} s; check its connection."
                )
            if reason:
                clock_s = max(seen_s + now - seen_at, clock_s + CUT_S)
            yield Blind(clock_s, reason) if reason else None

    def _take(self) -> tuple[Arrival | None, Exception | None]:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._failure, REPORT_EVERY_S)
            if not self._waiting:
                failure, self._failure = self._failure, None
                return None, failure
            self._drop_old(time.monotonic())
            drops, self._drops = self._drops, 0
            self._strict = False
            return replace(self._waiting.popleft(), drops=drops), None

    def _put(self, frame: Frame, connection: int, damaged: int) -> None:
        with self._changed:
            self._drops += damaged
            self._active_at = now = time.monotonic()
            self._waiting.append(Arrival(frame, now, reconnects=connection))
            self._failure = None
            if len(self._waiting) > max(2, MAX_WAITING_PIXELS // frame.luma.size):
                self._waiting.popleft()
                self._drops += 1
            self._changed.notify()

    def _drop_old(self, now: float) -> None:
        while len(self._waiting) > 1 and now - self._waiting[0].arrived_at > MAX_WAIT_S:
            self._waiting.popleft()
            self._drops += 1

    def _read_for_ever(self) -> None:
        backoff, connection = Backoff(), 0
        while True:
            last = None
            try:
                with closing(self._footage.frames()) as frames:
                    backlog = _Backlog(self._footage.name)
                    for frame in frames:
                        self._put(frame, connection, 0 if last is None else frame.index - last - 1)
                        last = frame.index
                        backlog.check(frame.time_s)
            except (SourceLostError, InputError) as error:
                with self._changed:
                    self._failure, self._active_at = error.with_traceback(None), time.monotonic()
                    self._changed.notify()
            connection += last is not None
            time.sleep(backoff.next_wait_s())


class _Backlog:
    """How much later than usual a connection's frames arrive."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._least_delay_s = float("inf")

    def check(self, time_s: float) -> None:
        delay_s = time.monotonic() * (1 - CLOCK_TOLERANCE) - time_s
        self._least_delay_s = min(self._least_delay_s, delay_s)
        if delay_s - self._least_delay_s > MAX_BACKLOG_S:
            raise SourceLostError(
                f"{self._name} fell {MAX_BACKLOG_S:g} s behind; lower its resolution or frame rate, "
                "or check its network, the load on this machine, and any --fps that was given."
            )
