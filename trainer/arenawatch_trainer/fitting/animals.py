"""Learning how many animals there are, and how long a healthy one rests or lags behind its group."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from arenawatch.behaviour.animals.evidence import Evidence
from arenawatch.behaviour.animals.members import EXTRA, SLOW
from arenawatch.behaviour.animals.model import AnimalModel, Rests, Rules
from arenawatch.behaviour.animals.steps import Step, Stepper
from arenawatch.core.arrays import Floats, Ints
from arenawatch.observations import Activity, Tracks

TICK_S = 1.0  # long enough to average jitter away, and short enough to follow a path
USUAL_BUDGET = 1 / 3  # false alarms a day, at which the margins below apply as they are
MARGIN_PER_LOG = 0.1  # long rests grow rarer exponentially, so a limit follows the log of the budget
REST_MARGIN = 2.1  # over the longest usual rest
LEAST_LIMIT_S = 200.0  # healthy fish rest for two minutes, even if none did in the reference
SLOWNESS_MARGIN = 1.5
LEAST_SLOWNESS = math.log(2)  # "much slower" is under half the group's speed
QUORUM = 1 / 3  # of the share that usually moves; with fewer, the group itself has stopped
COUNT_QUANTILE = 0.75  # animals are missed more often than made up
NO_LIMIT = 1e12


def fit_animals(
    references: Sequence[Tracks | Activity], false_alarms_per_day: float = USUAL_BUDGET
) -> AnimalModel | None:
    """Return None if there is no group to judge an animal against: no ids, one animal, or no movement."""
    draft = _draft(references)
    if draft is None:
        return None
    longest_s, slowness, added_s = np.zeros(draft.most.sum()), 0.0, 0.0
    watched_s = rested_s = 0.0
    for reference in references:
        evidence, steps = Evidence(draft), 0
        evidence.learning_s = math.inf
        animals, regular = evidence.members.animals, evidence.members.regular
        highest = np.zeros_like(animals.evidence)
        for step in _steps(reference, draft.tick_s):
            evidence.push(step)
            np.maximum(highest, animals.evidence, out=highest)
            steps += 1
        longest_s = np.maximum(longest_s, animals.longest_s[regular])
        watched_s, rested_s = watched_s + evidence.watched_s, rested_s + evidence.rested_s
        # An average that starts from nothing has got only this far in a short reference.
        filled = -math.expm1(-max(steps, draft.rules.lasting_steps) / draft.rules.pace_steps)
        slowness = max(slowness, float(highest[SLOW].max()) / filled)
        added_s = max(added_s, float(highest[EXTRA].max()))

    caution = max(0.5, 1 + MARGIN_PER_LOG * math.log(USUAL_BUDGET / false_alarms_per_day))
    rests = Rests.of(longest_s, rested_s / watched_s, watched_s)
    margin, least_s = caution * REST_MARGIN, caution * LEAST_LIMIT_S
    return replace(
        draft,
        rests=rests,
        margin=margin,
        rest_limit_s=max(least_s, margin * rests.doubt * rests.longest_s),
        added_limit_s=max(least_s, margin * added_s),
        slowness_limit=caution * max(LEAST_SLOWNESS, SLOWNESS_MARGIN * rests.doubt * slowness),
    )


def _steps(reference: Tracks | Activity, tick_s: float) -> Iterator[Step]:
    return Stepper(tick_s, Rules()).push(reference)


def _draft(references: Sequence[Tracks | Activity]) -> AnimalModel | None:
    """Learn counts and speeds, and set limits that nothing reaches."""
    intervals_s = [np.median(np.diff(r.times_s)) for r in references if isinstance(r, Tracks) and len(r) > 1]
    tick_s, rules = float(max([TICK_S, *intervals_s])), Rules()
    arenas = 1 + max((int(r.arenas.max(initial=0)) for r in references if r.arenas is not None), default=0)
    usual: list[Ints] = []
    speeds: list[Floats] = [np.empty(0)]
    for reference in references:
        counts = []
        for step in _steps(reference, tick_s):
            if step.labels:
                counts.append(np.bincount([arena for arena, _ in step.labels], step.distinct, arenas))
                speeds.append(step.speeds)
        if counts:
            usual.append(np.quantile(counts, COUNT_QUANTILE, axis=0, method="lower").astype(np.int64))
    every = np.concatenate(speeds)
    every = every[np.isfinite(every)]
    if not usual or np.max(usual, axis=0).sum() < 2 or not every.any():
        return None
    most = np.max(usual, axis=0)
    usual_speed = float(np.median(every[every > 2 * rules.still_share * every[every > 0].mean()]))
    return AnimalModel(
        fewest=np.min(usual, axis=0),
        most=most,
        pooled=bool(np.median(most[most > 0]) <= 2),
        tick_s=tick_s,
        usual_speed=usual_speed,
        quorum=QUORUM * float((every > rules.still_share * usual_speed).mean()),
        rests=Rests(0.0, 0.0, 0.0),
        margin=REST_MARGIN,
        rest_limit_s=NO_LIMIT,
        added_limit_s=NO_LIMIT,
        slowness_limit=NO_LIMIT,
        rules=rules,
    )
