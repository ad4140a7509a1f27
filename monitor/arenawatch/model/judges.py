"""The scorers that a model calls for, each with its share of the false-alarm budget."""

import math

from arenawatch.behaviour.animals.scorer import AnimalScorer
from arenawatch.behaviour.detector import Judge
from arenawatch.behaviour.fast.scorer import FastScorer
from arenawatch.behaviour.incidents.camera import BlindTime
from arenawatch.behaviour.paper import PaperModel, PaperScorer
from arenawatch.behaviour.scorer import check_budget
from arenawatch.behaviour.slow.scorer import SlowScorer
from arenawatch.model.schema import Model

BLIND_STEPS = 10  # of the slow scorer without a verdict, when there is no faster one, are a camera incident


def judges_for(
    model: Model | PaperModel, false_alarms_per_day: float | None, binned: bool
) -> tuple[list[Judge], BlindTime]:
    """Return the judges, the fastest first, and how long that one may go without a verdict.

    A `binned` source is an activity table, which holds nothing about seconds.
    """
    if isinstance(model, PaperModel):
        return [Judge(PaperScorer(model), [None])], BlindTime(math.inf, model.tick_s)
    budget = (
        model.false_alarms_per_day if false_alarms_per_day is None else check_budget(false_alarms_per_day)
    )
    names, slow, judges = model.arenas.names, model.slow, []
    if model.regimes and not binned:
        share, routine = (
            budget * model.shares["fast"] / (2 if names else 1),
            slow.is_routine if slow else None,
        )
        units = model.unit, model.per_unit
        judges.append(Judge(FastScorer(model.regimes, share, routine, *units), [None]))
        if model.arenas.regimes:
            judges.append(Judge(FastScorer(model.arenas.regimes, share, routine, *units), names))
        settings = model.regimes[0].settings
        limit_s = max(settings.stretched(settings.carry_s), *(2 * r.longest_blind_s for r in model.regimes))
        blind_time = BlindTime(limit_s, model.tick_s)
    else:
        assert slow
        blind_time = BlindTime(BLIND_STEPS * slow.whole.step_s, slow.whole.step_s)
    if slow:
        judges.append(
            Judge(
                SlowScorer(slow, budget * model.shares["slow"], len(names) or 1, model.unit, model.per_unit),
                [*names, None],
            )
        )
    if model.animals:
        judges.append(Judge(AnimalScorer(model.animals), names or [None]))
    return judges, blind_time
