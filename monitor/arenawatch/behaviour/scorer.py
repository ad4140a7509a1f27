"""What every scorer offers. A scorer only scores: raising alarms is left to `incidents`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from arenawatch.core.arrays import Bools, Floats
from arenawatch.core.errors import InputError
from arenawatch.observations import Activity, Tracks

# What is in alert on its own account, such as one animal: the score by arena, cause and a lasting name.
Subjects = dict[tuple[int, int, str], float]
BUDGET_RANGE = (1e-4, 1000.0)  # false alarms a day; beyond this incidents would run into each other


def check_budget(false_alarms_per_day: float) -> float:
    if not BUDGET_RANGE[0] <= false_alarms_per_day <= BUDGET_RANGE[1]:
        raise InputError(
            f"False alarms per day must be between {BUDGET_RANGE[0]:g} and {BUDGET_RANGE[1]:g}; try 1."
        )
    return false_alarms_per_day


@dataclass(frozen=True)
class Explanation:
    reason: str
    onset_s: float
    details: dict[str, Any]


@dataclass(frozen=True)
class Verdicts:
    """One row for each step of a scorer, at the time when the step ends. A score of 1 is an alert."""

    times_s: Floats
    scores: Floats  # (steps, arenas): the highest of `causes`, or NaN for no verdict
    causes: Floats  # (steps, arenas, causes); 0 where nothing is known
    holds: Floats  # the same shape: a cause that has alerted stays in force while this is 1 or more
    settled: Bools  # (steps, arenas): enough has been seen that a low hold means that all is well
    explain: Callable[[int, int, int, str], Explanation]  # of a step, an arena, a cause and a subject or ""
    subjects: Callable[[int], Subjects] = lambda _: {}  # at a step
    only_subjects: bool = False  # `causes` sums up the subjects, and is no evidence of its own

    @property
    def blind(self) -> Bools:
        """The steps that count toward a camera incident."""
        return np.asarray(np.isnan(self.scores).all(axis=1))


class Scorer(Protocol):
    """Scores from the past alone, so the results do not depend on how the frames are cut into blocks."""

    scale: str  # names the scorer in an event's details
    causes: tuple[str, ...]  # from `causes.CAUSES`

    def push(self, block: Tracks | Activity) -> Iterator[Verdicts]:
        """Take the next frames, of all arenas. Time in which the camera could not see is simply absent."""

    def remember(self) -> bytes:
        """Return what must survive a restart."""

    def recall(self, memory: bytes) -> None:
        """Take that back, from a scorer of the same model."""
