"""The lasting changes that `evaluate` tries: of the group, of one animal and of one arena."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from arenawatch.core.arrays import Ints
from arenawatch.events import Event
from arenawatch.model.schema import Model
from arenawatch.observations import Activity, Tracks
from arenawatch_trainer.simulation.casualties import CASUALTIES, SLOWED
from arenawatch_trainer.simulation.lasting import Pace, one_added_to_table, paced_table, paced_tracks

Rows = Tracks | Activity
Check = Callable[[Event], bool]  # whether an alert says rightly what happened

LASTING_S, RAMP_S, ANIMAL_S = 900.0, 3600.0, 300.0  # within these a change counts as caught,
LEAST_STEPS = 5  # or within so many steps of a coarse table,
REST_LIMITS = 1.5  # or so many times the model's limit for one animal
LEAST_AWAKE = 0.25  # of the time
KEPT_SHARE = 0.05  # of a trial, at each end: an id that is seen in both has lasted
DOWN = ("slower", "stopped")


@dataclass(frozen=True)
class Change:
    description: str
    whom: Literal["all", "third", "animal", "arena"]
    causes: tuple[str, ...]
    pace: Pace
    within_s: float = LASTING_S

    def applies_to(self, model: Model) -> bool:
        watched = {"animal": model.animals, "arena": model.arenas.names}
        return bool(watched.get(self.whom, model.slow))

    def deadline_s(self, model: Model) -> float:
        animals, rest_s = model.animals, 0.0
        if animals and self.whom == "animal":
            # Only the time in which others move counts toward a limit.
            rest_s = REST_LIMITS * animals.rest_limit_s / max(1 - animals.rests.share, LEAST_AWAKE)
        return max(self.within_s, rest_s, LEAST_STEPS * model.slow.whole.step_s if model.slow else 0)


CHANGES = {
    "lasting_fast2": Change("twice as fast, for good", "all", ("faster",), lambda _: 2.0),
    "lasting_freeze": Change("all stop for good", "all", DOWN, lambda _: 0.0),
    "lasting_third_stop": Change("a third stop for good", "third", DOWN, lambda _: 0.0),
    "ramp0.7": Change(
        "30% slower over an hour", "all", DOWN, lambda t: 1 - 0.3 * np.minimum(t / RAMP_S, 1), RAMP_S
    ),
    "one_dies": Change("one animal dies", "animal", DOWN, lambda _: 0.0, ANIMAL_S),
    "one_slows": Change(f"one at {SLOWED:g} of its speed", "animal", DOWN, lambda _: SLOWED, ANIMAL_S),
    "one_removed": Change("one is taken out", "animal", ("fewer",), lambda _: 0.0, ANIMAL_S),
    "one_added": Change("one is put in", "animal", ("more",), lambda _: 1.0, ANIMAL_S),
    "arena_stops": Change("one arena stops", "arena", DOWN, lambda _: 0.0),
    "arena_slows": Change("one arena at half speed", "arena", DOWN, lambda _: 0.5),
}


def applied(name: str, rows: Rows, onset_s: float, seed: int) -> tuple[Rows, Check] | None:
    """Return None if no animal here can be followed for long enough to have the change applied to it."""
    change, (animals, homes, lasting) = CHANGES[name], _cast(rows, onset_s)
    order = np.random.default_rng(seed).permutation(lasting)
    needed = {"all": 0, "third": max(2, round(_count(rows) / 3))}.get(change.whom, 1)
    if len(order) < needed or (
        change.whom == "animal" and isinstance(rows, Activity) and not rows.legend.ids
    ):
        return None
    if change.whom == "arena":
        chosen = animals[homes == homes[order[0]]]
    else:
        chosen = animals[order[:needed]] if needed else animals

    def is_right(event: Event) -> bool:
        details, legend = event.details, rows.legend
        if needed == 1 and legend.arenas and event.arena != legend.arenas[homes[order[0]]]:
            return False
        if change.whom == "animal" and change.causes == DOWN:
            return (legend.ids[chosen[0]] if legend.ids else str(chosen[0])) in details.get("ids", ())
        return change.whom == "arena" or details.get("leading_cause") in change.causes

    return _changed(name, rows, chosen, onset_s, seed), is_right


def _changed(name: str, rows: Rows, chosen: Ints, onset_s: float, seed: int) -> Rows:
    if isinstance(rows, Tracks):
        if name in CASUALTIES:
            return CASUALTIES[name][0](rows, int(chosen[0]), onset_s, seed)
        return paced_tracks(rows, chosen, onset_s, CHANGES[name].pace)
    if name == "one_added":
        return one_added_to_table(rows, int(chosen[0]), onset_s)
    table = paced_table(rows, chosen, onset_s, CHANGES[name].pace, seed)
    if name == "one_removed":
        table.amounts[table.times_s >= onset_s, chosen[0]] = np.nan
    return table


def _count(rows: Rows) -> float:
    return float(np.quantile(rows.counts, 0.9)) if isinstance(rows, Tracks) else len(rows.arenas)


def _cast(rows: Rows, onset_s: float) -> tuple[Ints, Ints, Ints]:
    """Return the animals, their arenas, and the places among them of those that are there throughout."""
    if isinstance(rows, Activity):
        alive = (rows.amounts[rows.times_s >= onset_s] > 0).any(axis=0)
        return np.arange(len(rows.arenas)), rows.arenas, np.flatnonzero(alive)
    animals, first = np.unique(rows.ids, return_index=True)
    homes = np.zeros(len(animals), int) if rows.arenas is None else rows.arenas[first]
    edge_s = KEPT_SHARE * rows.duration_s
    ends = rows.between(onset_s - edge_s, onset_s), rows.between(rows.times_s[-1] - edge_s, np.inf)
    lasting = np.isin(animals, ends[0].ids) & np.isin(animals, ends[1].ids)
    return animals.astype(np.int64), homes.astype(np.int64), np.flatnonzero(lasting)
