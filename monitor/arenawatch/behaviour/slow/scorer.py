"""The slow scorer: each arena beside its neighbours, and all the animals as one population."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

import msgspec
import numpy as np

from arenawatch.behaviour.scorer import Explanation, Subjects, Verdicts
from arenawatch.behaviour.slow.judge import Course, Judge
from arenawatch.behaviour.slow.latent import Encoder
from arenawatch.behaviour.slow.model import SlowModel
from arenawatch.behaviour.slow.state import CLOCKS_S
from arenawatch.core.errors import InputError
from arenawatch.observations import Activity, Tracks


def budget_for_each(false_alarms_per_day: float, columns: int, plate: bool) -> float:
    """On a plate the population has half of the budget, and the arenas share the other half."""
    return false_alarms_per_day / columns / (2 if plate else 1)


class SlowScorer:
    """See `Scorer`. With several arenas, verdicts have one more column, the last, for all together.

    After each `Verdicts`, `course` describes the same steps. `notes` gathers what users should be told.
    Given a `unit`, reasons also state the speed: the source's own, times `per_unit`.
    """

    scale = "slow"
    causes: tuple[str, ...] = ("slower", "faster")

    def __init__(
        self,
        model: SlowModel,
        false_alarms_per_day: float,
        arenas: int = 1,
        unit: str = "",
        per_unit: float = 1,
    ) -> None:
        if arenas != (trained := len(model.groups[0].offsets)):
            raise InputError(f"The model knows {trained} arenas and the source has {arenas}; train on these.")
        self._judges = [
            Judge(
                group, budget_for_each(false_alarms_per_day, len(group.offsets), arenas > 1), unit, per_unit
            )
            for group in model.groups
        ]
        self._encoder = Encoder(model.whole.step_s, [(g.usual_speed, len(g.offsets)) for g in model.groups])
        self.course: Course | None = None
        self.notes: list[str] = []

    def push(self, block: Tracks | Activity) -> Iterator[Verdicts]:
        for views in self._encoder.push(block):
            # The clock belongs to the room: the population finds it, and each arena is held to it.
            clocks_s = np.tile(CLOCKS_S, (len(views[0].times_s), 1))
            parts: list[Verdicts] = []
            courses: list[Course] = []
            for judge, series in zip(self._judges[::-1], views[::-1], strict=True):
                part, course, clocks_s, notes = judge.judge(series, clocks_s)
                self.notes += [note for note in notes if note not in self.notes and not parts]
                parts, courses = [part, *parts], [course, *courses]
            self.course = Course(
                courses[0].times_s, *_side_by_side(courses, "observed", "expected", "low", "high")
            )
            scores, causes, holds, settled = _side_by_side(parts, "scores", "causes", "holds", "settled")
            explain, subjects = partial(_explain, parts), partial(_subjects, parts)
            yield Verdicts(parts[0].times_s, scores, causes, holds, settled, explain, subjects)

    def remember(self) -> bytes:
        return msgspec.msgpack.encode([judge.state.packed() for judge in self._judges])

    def recall(self, memory: bytes) -> None:
        with suppress(msgspec.DecodeError):
            for judge, part in zip(
                self._judges, msgspec.msgpack.decode(memory, type=list[bytes]), strict=False
            ):
                judge.state = judge.state.unpacked(part)


def _side_by_side(parts: Sequence[object], *names: str) -> list[np.ndarray]:
    return [np.concatenate([getattr(part, name) for part in parts], axis=1) for name in names]


def _subjects(parts: Sequence[Verdicts], step: int) -> Subjects:
    return {
        (number * len(parts[0].scores.T) + arena, cause, subject): score
        for number, part in enumerate(parts)
        for (arena, cause, subject), score in part.subjects(step).items()
    }


def _explain(parts: Sequence[Verdicts], step: int, column: int, cause: int, subject: str) -> Explanation:
    part, arena = divmod(column, len(parts[0].scores.T))
    return parts[part].explain(step, arena, cause, subject)
