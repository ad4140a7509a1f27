"""Incidents of behaviour. Each scorer can have one open in each arena."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from arenawatch.behaviour.causes import CAUSES
from arenawatch.behaviour.incidents.incident import Incident, Rules
from arenawatch.behaviour.scorer import Explanation, Scorer, Verdicts
from arenawatch.events import Event


class BehaviourIncident(Incident):
    """It lasts while any cause is in force: one that has alerted, or that arose along with it."""

    kind = "behaviour"

    def __init__(
        self, camera: str, rules: Rules, open_event: Event | None = None, arena: str | None = None
    ) -> None:
        super().__init__(camera, rules, open_event, arena)
        known = open_event.details.get("causes_reported", {}) if open_event else {}
        self._reported: dict[str, float] = {cause: score for cause, score in known.items() if cause in CAUSES}
        # When each cause was last in force. An incident that names none gets a stand-in, to hold it open.
        self._in_force = dict.fromkeys(self._reported or ["faster"], math.inf)
        self._may_join = set(CAUSES)
        self._joining_until_s = math.inf

    def step(
        self,
        time_s: float,
        scores: Mapping[str, float],
        holds: Mapping[str, float],
        settled: bool,
        explain: Callable[[str], Explanation] | None,
    ) -> list[Event]:
        """Take each cause's score. Nothing is reported without `explain`; nothing ends unless `settled`."""
        rules, top = self._rules, max(scores.values())
        if not self.open:
            self._reported, self._in_force = {}, {}
            self._may_join, self._joining_until_s = {c for c, hold in holds.items() if hold < 1}, math.inf
        self._joining_until_s = min(self._joining_until_s, time_s + rules.joining_s)
        for cause, hold in holds.items():
            joins = hold >= rules.joining_hold and cause in self._may_join and time_s <= self._joining_until_s
            if scores[cause] >= 1 or joins or (cause in self._in_force and (hold >= 1 or not settled)):
                self._in_force[cause] = time_s
            elif cause in self._in_force:
                self._in_force[cause] = min(self._in_force[cause], time_s)
                if time_s - self._in_force[cause] >= self._wait_s:
                    del self._in_force[cause]
                    self._reported.pop(cause, None)
        if self.open and not self._in_force:
            return self.finish(time_s, "recovered", round(top, 3))
        if explain is None or top < 1 or (self.open and time_s - self.open.source_s < rules.update_gap_s):
            return []
        if (lead := self._news(scores)) is None:
            return []
        self._in_force[lead] = time_s
        self._reported |= {
            c: round(max(score, 1), 3) for c, score in scores.items() if score >= 1 or c == lead
        }
        why = explain(lead)
        details = why.details | {"causes_reported": dict(self._reported)}
        return self._report(time_s, why.onset_s, round(top, 3), why.reason, details)

    def _news(self, scores: Mapping[str, float]) -> str | None:
        """Return the first cause that leads its family and is new, or clearly worse than was reported."""
        ranked = sorted(scores, key=lambda cause: -scores[cause] * CAUSES[cause].specificity)
        if not self.open:
            return ranked[0]
        leaders, worse = (
            {CAUSES[cause].family: cause for cause in reversed(ranked)}.values(),
            self._rules.worse,
        )
        news = (c for c in ranked if c in leaders and scores[c] >= max(1, worse * self._reported.get(c, 0)))
        return next(news, None)


class BehaviourIncidents:
    """All the behaviour incidents of one camera. `arenas` names each arena, or holds None for the picture."""

    def __init__(
        self, camera: str, rules: Rules, arenas: Sequence[str | None], open_events: Sequence[Event]
    ) -> None:
        self._camera, self._rules, self._arenas = camera, rules, arenas
        self._incidents: dict[tuple[str, str | None], BehaviourIncident] = {
            (event.details.get("scale", "fast"), event.arena): BehaviourIncident(
                camera, rules, event, event.arena
            )
            for event in open_events
        }
        self.open = {key for key, incident in self._incidents.items() if incident.open}

    def step(self, scorer: Scorer, verdicts: Verdicts, row: int, muted: bool) -> list[Event]:
        """Take one step of a scorer's verdicts. While `muted`, incidents only resolve."""

        def explain(arena: int, cause: str) -> Explanation:
            why = verdicts.explain(row, arena, scorer.causes.index(cause))
            return Explanation(why.reason, why.onset_s, why.details | {"scale": scorer.scale})

        alerting = np.flatnonzero(verdicts.scores[row] >= 1).tolist()
        ongoing = (self._arenas.index(name) for scale, name in self.open if scale == scorer.scale)
        events = []
        for arena in sorted({*alerting, *ongoing}):
            if math.isnan(verdicts.scores[row, arena]):
                continue
            key = scorer.scale, self._arenas[arena]
            if key not in self._incidents:
                self._incidents[key] = BehaviourIncident(self._camera, self._rules, None, key[1])
            scores, holds = (
                dict(zip(scorer.causes, values[row, arena].tolist(), strict=True))
                for values in (verdicts.causes, verdicts.holds)
            )
            incident, time_s = self._incidents[key], float(verdicts.times_s[row])
            why = None if muted else partial(explain, arena)
            events += incident.step(time_s, scores, holds, bool(verdicts.settled[row, arena]), why)
            self.open = self.open | {key} if incident.open else self.open - {key}
        return events

    def finish(self, time_s: float) -> list[Event]:
        self.open = set()
        return [event for incident in self._incidents.values() for event in incident.finish(time_s)]
