"""What a feed gives its worker, and the feed that plays a recording.

A feed's clock only rises. It gives something at least every REPORT_EVERY_S: None, if there is nothing new.
"""

import math
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from arenawatch.core.errors import InputError
from arenawatch.observations import Activity, Frame, Positions, Tracks
from arenawatch.service.config import Camera
from arenawatch.service.workers.messages import REPORT_EVERY_S
from arenawatch.sources.footage import Footage

# Stands in for the time between frames until two have been seen.
USUAL_STEP_S = 1 / 30


@dataclass(frozen=True, slots=True)
class Bin:
    """One time's rows of an activity table. They are known only when the bin ends, at `time_s`."""

    time_s: float
    rows: Activity

    @property
    def local_s(self) -> float:
        return float(self.rows.local_s[0] + self.rows.widths_s[0])

    @property
    def activity(self) -> Activity:
        return replace(self.rows, times_s=self.time_s - self.rows.widths_s)


@dataclass(frozen=True, slots=True)
class Arrival:
    item: Frame | Positions | Bin
    arrived_at: float  # time.monotonic
    cut: bool = False  # it does not follow on from the one before
    drops: int = 0
    reconnects: int = 0


@dataclass(frozen=True, slots=True)
class Blind:
    time_s: float
    reason: str


Source = Footage | Tracks | Activity
Feed = Iterator[Arrival | Blind | None]


def play(source: Source, camera: Camera, start_s: float, played_s: float | None, tick_s: float) -> Feed:
    """Play a recording at its own pace times `camera.speed`. When behind it hurries, and drops nothing.

    Its clock begins no earlier than `start_s`, and what comes up to `played_s` is passed over. Each loop
    repeats the recording's own dates, so that what the animals do stays at its time of day.
    """
    step_s, last_s = USUAL_STEP_S, None
    origin = None  # when, by time.monotonic, the source's clock was 0
    while True:
        offset_s = None
        for item in _items(source):
            cut = offset_s is None and last_s is not None
            if offset_s is None and isinstance(item, Bin):
                # Moved by whole steps of the model, or each step would be a blend of two bins.
                offset_s = tick_s * math.ceil((start_s if last_s is None else last_s) / tick_s - 1e-6)
            elif offset_s is None and last_s is not None:  # the next loop
                offset_s = last_s + step_s - item.time_s
            elif offset_s is None:
                offset_s = start_s - item.time_s if start_s > max(item.time_s, 0) else 0.0
            time_s = item.time_s + offset_s
            if last_s is not None:
                step_s = time_s - last_s
            last_s = time_s
            if played_s is not None and time_s <= played_s:
                yield None
                continue
            origin = time.monotonic() - time_s / camera.speed if origin is None else origin
            while (wait_s := origin + time_s / camera.speed - time.monotonic()) > 0:
                time.sleep(min(wait_s, REPORT_EVERY_S))
                if wait_s > REPORT_EVERY_S:
                    yield None
            yield Arrival(replace(item, time_s=time_s), time.monotonic(), cut)
        if offset_s is None:
            raise InputError(f"{camera.source} holds no frames; name another source.")
        if not camera.loop:
            return


def _items(source: Source) -> Iterable[Frame | Positions | Bin]:
    if isinstance(source, Activity):
        ends_s = (source.times_s + source.widths_s).tolist()
        return (Bin(end_s, source.cut(row, row + 1)) for row, end_s in enumerate(ends_s))
    return source if isinstance(source, Tracks) else source.frames()
