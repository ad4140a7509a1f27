"""Following an animal that has evidence against it through swaps of ids, by where it is and how it moves."""

import numpy as np

from arenawatch.behaviour.animals.members import QUIET, SLOW, Members
from arenawatch.behaviour.animals.model import AnimalModel
from arenawatch.behaviour.animals.steps import Label, Points, Step, first_points
from arenawatch.core.arrays import Bools, Floats, Ints


class Follower:
    def __init__(self, model: AnimalModel, members: Members) -> None:
        self._rules, self._members, self._animals = model.rules, members, members.animals
        self._still = model.rules.still_share * model.usual_speed
        self._sluggish = model.rules.sluggish_share * model.usual_speed
        self._contact = model.rules.contact_s * model.usual_speed
        self._place = model.rules.place_s * model.usual_speed
        self._lasting_s = model.rules.lasting_steps * model.rules.ticks_per_step * model.tick_s
        self._before: Step | None = None

    def speeds(self, step: Step, paths: Points) -> Floats:
        """Put the ids in their right rows, and return each row's speed. NaN is unknown."""
        members, animals = self._members, self._animals
        # Each ends with a NaN, for the rows whose column is -1.
        speeds, ends = np.append(step.speeds, np.nan), np.append(first_points(paths[::-1]), np.nan)
        found, held = self._find_resting(paths, speeds, ends)
        self._keep_absent(found)
        self._find_slow(step, speeds)
        self._before, ends = step, np.where(held, animals.places, ends[members.columns])
        # One that is found in its place has gone no further than this, whatever its id did meanwhile.
        shifts = np.where(found, np.abs(ends - animals.places) / step.width_s, np.inf)
        speeds = np.where(held, 0, np.minimum(speeds[members.columns], shifts))

        # The end of a long rest is believed only after some steps: it may be a swap, with the body unseen.
        long = animals.parked & (animals.evidence[QUIET] >= self._lasting_s)
        away = long & ~found & (members.columns >= 0) & ((speeds > self._still) | (animals.away > 0))
        animals.away[:] = (animals.away + 1) * away
        animals.owed[:] = np.fmax(animals.owed, speeds) * away
        doubted = away & (animals.away < self._rules.lasting_steps)
        animals.away[~doubted] = 0
        speeds = np.where(doubted, np.nan, np.where(away, animals.owed, speeds))

        np.copyto(animals.places, ends, where=(members.columns >= 0) & ~doubted)
        for row in np.flatnonzero((members.columns < 0) & ~animals.parked).tolist():
            label = int(members.arenas[row]), animals.ids[row]
            animals.places[row] = step.glimpses.get(label, animals.places[row])
        np.copyto(animals.parked, speeds <= np.where(found, self._sluggish, self._still), where=speeds >= 0)
        return speeds

    def _find_resting(self, paths: Points, speeds: Floats, ends: Points) -> tuple[Bools, Bools]:
        """Return the resting animals that are still there, and those whose place is held by several ids."""
        members, animals = self._members, self._animals
        places, quiet = animals.places, animals.evidence[QUIET]
        idle, held = speeds <= self._sluggish, np.zeros(len(places), bool)
        stayed = np.abs(ends[members.columns] - places) <= self._contact
        found = animals.parked & idle[members.columns] & stayed
        for row in _worst_first(animals.parked & ~found, quiet):
            taken = found & (quiet >= min(quiet[row], self._lasting_s))
            others = members.rows(members.arenas[row], (members.columns >= 0) & ~taken)
            columns = members.columns[others]
            reach = self._contact * (1 + animals.away[row]) ** 2  # it may have been nudged again meanwhile
            there = idle[columns] & (np.abs(ends[columns] - places[row]) <= reach)
            if not there.any() and (place := self._shared_place(paths, columns, places[row])) is not None:
                there, held[row], places[row] = ~there, True, place
            if there.any():
                other = others[there][np.abs(ends[columns][there] - places[row]).argmin()]
                members.exchange(row, other)
                found[other], found[row] = False, True
        return found, held

    def _shared_place(self, paths: Points, columns: Ints, place: complex) -> complex | None:
        """Find a spot near `place` that these ids occupy for most of the step, in turns."""
        points = paths[:, columns]
        near = np.abs(points - place) <= self._contact
        needed = np.isfinite(paths).any(axis=1).sum() / 2
        if near.any(axis=0).sum() < 2 or near.any(axis=1).sum() < needed:
            return None
        together = np.abs(points[near][:, None, None] - points[:, near.any(axis=0)]) <= self._place
        occupied = together.any(axis=2).sum(axis=1)
        return complex(points[near][occupied.argmax()]) if occupied.max() >= needed else None

    def _keep_absent(self, found: Bools) -> None:
        """If one returns just as another goes, the tracker may only have passed the unused id around."""
        members, animals = self._members, self._animals
        quiet = animals.evidence[QUIET]
        returned = (animals.unseen > 0) & members.regular & (members.columns >= 0) & ~found
        for row in _worst_first(returned, quiet):
            lost = (members.columns < 0) & members.regular & (quiet < quiet[row]) & ~animals.alerted[QUIET]
            for other in members.rows(members.arenas[row], lost)[:1]:
                members.exchange(row, other)
                if animals.unseen[row] < self._rules.lasting_steps:
                    animals.places[row] = animals.places[other]

    def _find_slow(self, step: Step, speeds: Floats) -> None:
        """A slow animal whose id is suddenly quick takes a slow id that it met, or that goes its way."""
        members, slowness = self._members, self._animals.evidence[SLOW]
        travelling = (members.columns >= 0) & ~self._animals.parked
        suspects = _worst_first(travelling & (slowness > self._rules.suspect_slowness), slowness)
        if not suspects or not (moving := speeds > self._still).any():
            return
        slow = moving & (speeds < self._rules.slow_share * np.median(speeds[moving]))
        reach = self._sluggish * step.width_s
        for row in suspects:
            if not slow[members.columns[row]]:
                free = slow[members.columns] & (slowness < slowness[row]) & members.regular & travelling
                arena, ids = int(members.arenas[row]), self._animals.ids
                for other in members.rows(arena, free):
                    path = self._path(step, (arena, ids[other]))
                    carried_on = (np.abs(path - self._animals.places[row]) <= reach).any()
                    if carried_on or self._met((arena, ids[row]), (arena, ids[other]), step):
                        members.exchange(row, other)
                        break

    def _met(self, one: Label, other: Label, step: Step) -> bool:
        """Say whether the `other` id has lately been where the `one` was a moment before."""
        steps = self._before or step, step
        first, second = (
            np.concatenate([self._path(part, label) for part in steps]) for label in (one, other)
        )
        lags = range(1, self._rules.samples_per_tick + 1)
        return any((np.abs(second[lag:] - first[:-lag]) <= self._contact).any() for lag in lags)

    def _path(self, step: Step, label: Label) -> Points:
        if step.paths is None or label not in step.labels:
            return np.full(self._rules.ticks_per_step * self._rules.samples_per_tick, np.nan, complex)
        return step.paths[:, step.labels.index(label)]


def _worst_first(chosen: Bools, evidence: Floats) -> list[int]:
    return sorted(chosen.nonzero()[0].tolist(), key=lambda row: -evidence[row])
