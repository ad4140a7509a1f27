"""The slow course: each slow step's activity beside what was expected, for the page's charts."""

import math
import struct
from collections import deque
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from arenawatch.behaviour.status import ArenaStatus, Status
from arenawatch.service.workers.messages import SlowStep

if TYPE_CHECKING:
    from arenawatch.behaviour.slow.judge import Course

KEPT_STEPS = 1440  # a day of minutes; 12 MB for 384 arenas
FIELDS = ("observed", "expected", "low", "high", "score")
PLACE = struct.Struct("5f?")  # those, and whether it is in alert


def steps_of(course: "Course", status: Status, per_unit: float, to_local_s: float) -> Iterator[SlowStep]:
    """Pack the steps that have just been judged. `to_local_s` is the room's clock less the source's."""
    places: list[ArenaStatus | Status] = [*status.arenas.values(), status]
    verdicts = [(math.nan if each.score is None else each.score, each.state == "alert") for each in places]
    for step, time_s in enumerate(course.times_s.tolist()):
        columns = zip((per_unit * course.bands[:, step]).T.tolist(), verdicts, strict=True)
        packed = b"".join(PLACE.pack(*speeds, *verdict) for speeds, verdict in columns)
        yield SlowStep(time_s, time_s + to_local_s, packed)


class SlowHistory:
    """One thread adds; any may read."""

    def __init__(self) -> None:
        self._steps: deque[SlowStep] = deque(maxlen=KEPT_STEPS)

    def add(self, step: SlowStep) -> None:
        while self._steps and self._steps[-1].source_s >= step.source_s:  # a new worker plays it again
            self._steps.pop()
        self._steps.append(step)

    def samples(self, column: int, after_s: float) -> list[dict[str, Any]]:
        """Return the course of one arena, or with a `column` of −1 of all together."""
        return [_sample(step, column) for step in self._steps.copy() if step.source_s > after_s]


def _sample(step: SlowStep, column: int) -> dict[str, Any]:
    *values, alert = PLACE.unpack_from(step.places, column * PLACE.size)
    return {"source_s": step.source_s, "local_s": step.local_s, "alert": alert} | {
        name: float(f"{value:.4g}") for name, value in zip(FIELDS, values, strict=True)
    }
