"""Verdicts on single animals, one row a step."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import msgspec
import numpy as np

from arenawatch.behaviour.animals import reasons
from arenawatch.behaviour.animals.evidence import Evidence
from arenawatch.behaviour.animals.members import QUIET, SLOW
from arenawatch.behaviour.animals.model import AnimalModel
from arenawatch.behaviour.animals.steps import Step, Stepper
from arenawatch.behaviour.scorer import Explanation, Subjects, Verdicts
from arenawatch.core.arrays import Floats
from arenawatch.observations import Activity, Tracks

CAUSES = ("stopped", "slower", "more", "fewer")  # the kinds of evidence, and then quiet through absence
FEWER = CAUSES.index("fewer")
MOST_CELLS = 50_000  # steps × members in one block, which bounds memory
Subject = tuple[int, int, str]  # an arena, a cause, and the animal's row, which no swap or restart changes


class _Memory(msgspec.Struct):
    texts: dict[str, list[str]]
    numbers: dict[str, bytes]
    watched_s: float
    rested_s: float
    rest_limit_s: float


@dataclass(frozen=True)
class _Findings:
    """The animals in alert after each step of a block."""

    times_s: Floats
    steps: list[dict[Subject, reasons.Finding]]

    def subjects(self, step: int) -> Subjects:
        return {key: max(finding.score, 1) for key, finding in self.steps[step].items()}

    def explain(self, step: int, arena: int, cause: int, subject: str = "") -> Explanation:
        named = self.steps[step].items()
        chosen = [finding for key, finding in named if key == (arena, cause, subject or key[2])]
        return reasons.explain(chosen, CAUSES[cause], float(self.times_s[step]))


class AnimalScorer:
    scale = "animal"
    causes: tuple[str, ...] = CAUSES

    def __init__(self, model: AnimalModel) -> None:
        self._model = model
        self._stepper, self._evidence = Stepper(model.tick_s, model.rules), Evidence(model)
        self._block_steps = max(1, MOST_CELLS // len(self._evidence.members.arenas))

    def push(self, block: Tracks | Activity) -> Iterator[Verdicts]:
        steps = self._stepper.push(block)
        while chunk := list(islice(steps, self._block_steps)):
            yield self._judged(chunk)

    def _judged(self, steps: list[Step]) -> Verdicts:
        evidence, members = self._evidence, self._evidence.members
        scores = np.zeros((len(steps), len(CAUSES), len(members.arenas)))
        gone = np.empty((len(steps), len(members.arenas)), bool)
        known, settled = np.empty((2, len(steps), len(members.starts)), bool)
        findings = _Findings(np.array([step.end_s for step in steps]), [])
        for i, step in enumerate(steps):
            known[i], settled[i] = evidence.push(step), evidence.watched_s >= self._model.rest_limit_s
            scores[i, :FEWER], gone[i] = members.animals.evidence / evidence.limits, members.animals.gone
            findings.steps.append(self._named(scores[i]))
        scores[:, FEWER] = scores[:, QUIET] * gone
        scores[:, QUIET] *= ~gone
        causes = np.maximum.reduceat(scores, members.starts, axis=2).transpose(0, 2, 1)
        holds = causes.copy()
        for i, named in enumerate(findings.steps):
            for arena, cause, _ in named:
                holds[i, arena, cause] = max(holds[i, arena, cause], 1)
        highest = np.where(known, causes.max(axis=2), np.nan)
        return Verdicts(
            findings.times_s,
            highest,
            causes,
            holds,
            known & settled,
            findings.explain,
            findings.subjects,
            only_subjects=True,
        )

    def _named(self, scores: Floats) -> dict[Subject, reasons.Finding]:
        members, named = self._evidence.members, {}
        animals = members.animals
        for kind, row in zip(*(axis.tolist() for axis in animals.alerted.nonzero()), strict=True):
            cause = FEWER if kind == QUIET and animals.gone[row] else kind
            named[members.arenas.item(row), cause, str(row)] = reasons.Finding(
                name=animals.names[row],
                place=animals.places.item(row),
                lasted_s=animals.lasted_s.item(kind, row),
                slowness=animals.evidence.item(SLOW, row),
                score=scores.item(kind, row),
            )
        return named

    def remember(self) -> bytes:
        evidence, arrays = self._evidence, self._evidence.members.animals.arrays()
        texts = {name: array.tolist() for name, array in arrays.items() if array.dtype == object}
        numbers = {name: array.tobytes() for name, array in arrays.items() if name not in texts}
        limit_s = evidence.limits.item(QUIET)
        return msgspec.msgpack.encode(_Memory(texts, numbers, evidence.watched_s, evidence.rested_s, limit_s))

    def recall(self, memory: bytes) -> None:
        evidence = Evidence(self._model)
        with suppress(msgspec.DecodeError, KeyError, ValueError):  # damaged, or from another model
            stored = msgspec.msgpack.decode(memory, type=_Memory)
            amounts = [np.array([stored.watched_s, stored.rested_s, stored.rest_limit_s])]
            for name, array in evidence.members.animals.arrays().items():
                texts = array.dtype == object
                values = stored.texts[name] if texts else np.frombuffer(stored.numbers[name], array.dtype)
                array[:] = np.reshape(np.asarray(values, array.dtype), array.shape)
                amounts += [array.ravel()] * (array.dtype == float)
            evidence.watched_s, evidence.rested_s = stored.watched_s, stored.rested_s
            evidence.limits[QUIET] = max(self._model.rest_limit_s, stored.rest_limit_s)
            if all((np.isfinite(amount) & (amount >= 0)).all() for amount in amounts):
                self._evidence = evidence
