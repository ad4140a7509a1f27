"""How long each animal has been quiet or one too many, and how slow it is, while the others move."""

import numpy as np

from arenawatch.behaviour.animals.following import Follower
from arenawatch.behaviour.animals.members import EXTRA, QUIET, Members
from arenawatch.behaviour.animals.model import AnimalModel, Rests
from arenawatch.behaviour.animals.steps import Step
from arenawatch.core.arrays import Bools, Floats
from arenawatch.core.durations import DAY_S


class Evidence:
    """Brings the members' evidence up to date, a step at a time. The trainer runs it too, with no limits."""

    def __init__(self, model: AnimalModel) -> None:
        self._model, self._rules = model, model.rules
        self.members = Members(model)
        self._follower = Follower(model, self.members)
        self._groups = np.zeros_like(self.members.arenas) if model.pooled else self.members.arenas
        self.limits = np.array([[model.rest_limit_s], [model.slowness_limit], [model.added_limit_s]])
        self._release = self._rules.release * self.limits
        self._begun = np.array([[0], [self._rules.suspect_slowness], [0]])
        self.watched_s = self.rested_s = 0.0  # the second is for the average animal
        self.learning_s = DAY_S - model.rests.watched_s
        self._end_s = np.inf  # of the last step

    def push(self, step: Step) -> bool:
        """Take a step. Say whether it showed how any animal moves."""
        members, animals, rules = self.members, self.members.animals, self._rules
        members.match(step)
        if step.paths is None:
            speeds = np.concatenate([step.speeds, [np.nan]])[members.columns]
        else:
            speeds = self._follower.speeds(step, step.paths)
        members.call(step)

        # How far each has gone beyond a body's drift, as the time for which that is usual travel.
        travel_s = (speeds / self._model.usual_speed - rules.still_share) * step.width_s
        moving, still = travel_s > 0, travel_s <= 0
        quiet = (still & (members.regular | animals.alerted[EXTRA])) | members.absent
        company = self._company(moving, moving | (quiet & ~animals.alerted[QUIET]))
        # However wide a table's bins are, one or two of them are no proof.
        width_s = min(step.width_s, self.limits[QUIET, 0] / rules.lasting_steps)
        quiet_s, slowness, extra_s = animals.evidence
        waking_s = max(rules.waking_s, rules.waking_share * step.width_s)
        ended_s = quiet_s * np.minimum(np.fmax(travel_s / waking_s, 0), 1)
        if self.watched_s < self.learning_s:
            self._learn(ended_s * ~animals.alerted[QUIET], step.width_s)
        quiet_s += quiet * company * width_s - ended_s
        self._pace(slowness, speeds, moving & (quiet_s < rules.lasting_steps * width_s), company)
        # Debris is no animal: only a newcomer that moves gains evidence. Once it is named, it or another may
        # be out of sight for as long as a rest.
        fading = np.where(animals.alerted[EXTRA], company * self.limits[EXTRA] / self.limits[QUIET], 1)
        extra_s += np.where(members.extra, moving, -fading) * width_s
        if members.complete is None:  # an animal that is not seen, and not lacking either, is in another row
            vacant = (animals.unseen >= rules.lasting_steps) & ~members.absent
            animals.evidence[:EXTRA, vacant] *= rules.release
            animals.parked[vacant & ~animals.alerted[QUIET]] = False
        self._judge(step, quiet)
        return bool(np.count_nonzero(moving | still))

    def _judge(self, step: Step, quiet: Bools) -> None:
        animals = self.members.animals
        evidence, alerted, lasted_s = animals.evidence, animals.alerted, animals.lasted_s
        np.minimum(np.maximum(evidence, 0), self._rules.most_score * self.limits, out=evidence)
        lasted_s += max(step.end_s - self._end_s, step.width_s)
        lasted_s *= (evidence > self._begun) | alerted
        self.watched_s, self._end_s = self.watched_s + step.width_s, step.end_s
        gone = animals.unseen > animals.parked * self._rules.lasting_steps  # a body may be missed for a while
        np.copyto(animals.gone, gone, where=quiet & ~alerted[QUIET])
        alerted &= evidence >= self._release
        if np.count_nonzero(new := (evidence >= self.limits) & ~alerted):
            np.copyto(animals.names, animals.ids, where=new.any(axis=0) & ~alerted.any(axis=0))
            alerted |= new

    def _company(self, moving: Bools, counted: Bools) -> Floats:
        """Return how fast time runs against each animal, from 0 to 1, by how many of its group move."""
        movers = np.bincount(self._groups, moving)[self._groups] - moving
        share = movers / np.maximum(np.bincount(self._groups, counted)[self._groups] - counted, 1)
        # The share itself would make a death take days to find in a group that has grown lazy.
        company: Floats = np.sqrt(share) * (share >= self._model.quorum)
        return company

    def _pace(self, slowness: Floats, speeds: Floats, moving: Bools, company: Floats) -> None:
        """Average how much slower each animal is, when it moves, than the middle one of those that move."""
        rows = moving.nonzero()[0]
        logs, groups = np.log(speeds[rows]), self._groups[rows]
        sizes, most = np.bincount(groups), self._rules.most_slowness
        middle = logs[np.lexsort((logs, groups))][(sizes.cumsum() - (sizes + 1) // 2)[groups]]
        change = np.minimum(np.maximum(middle - logs, -most), most) - slowness[rows]
        slowness[rows] += change * company[rows] / self._rules.pace_steps

    def _learn(self, ended_s: Floats, width_s: float) -> None:
        """Note the rests that ended without an alert. One that never ends, a death, teaches nothing."""
        longest_s, known = self.members.animals.longest_s, self._model.rests
        np.maximum(longest_s, ended_s, out=longest_s)
        self.rested_s += float(ended_s.sum() / self._model.most.sum())
        watched_s = known.watched_s + self.watched_s + width_s
        share = (known.share * known.watched_s + self.rested_s) / watched_s
        seen = Rests.of(np.maximum(longest_s[self.members.regular], known.longest_s), share, watched_s)
        self.limits[QUIET] = max(self._model.rest_limit_s, self._model.margin * seen.doubt * seen.longest_s)
