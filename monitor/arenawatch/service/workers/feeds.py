"""What a feed gives its worker, and the feed that plays a recording.

A feed's clock only rises. It gives something at least every REPORT_EVERY_S: None, if there is nothing new.
"""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

from arenawatch.core.errors import InputError
from arenawatch.observations import Frame, Positions, Tracks
from arenawatch.service.config import Camera
from arenawatch.service.workers.messages import REPORT_EVERY_S
from arenawatch.sources.footage import Footage

# Stands in for the time between frames until two have been seen.
USUAL_STEP_S = 1 / 30


@dataclass(frozen=True, slots=True)
class Arrival:
    item: Frame | Positions
    arrived_at: float  # time.monotonic
    cut: bool = False  # it does not follow on from the one before
    drops: int = 0
    reconnects: int = 0


@dataclass(frozen=True, slots=True)
class Blind:
    time_s: float
    reason: str


Feed = Iterator[Arrival | Blind | None]


def play(source: Footage | Tracks, camera: Camera, start_s: float, played_s: float | None) -> Feed:
    """Play a recording at its own pace times `camera.speed`. When behind it hurries, and drops nothing.

    Its clock begins no earlier than `start_s`, and what comes up to `played_s` is passed over. Each loop
    repeats the recording's own dates, so that what the animals do stays at its time of day.
    """
    step_s, last_s = USUAL_STEP_S, None
    origin = None  # when, by time.monotonic, the source's clock was 0
    while True:
        offset_s = None
        for item in source if isinstance(source, Tracks) else source.frames():
            cut = offset_s is None and last_s is not None
            if offset_s is None and last_s is not None:  # the next loop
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
