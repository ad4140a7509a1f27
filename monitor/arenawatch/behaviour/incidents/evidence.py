"""What one scorer says of one arena or animal during an incident, with hysteresis."""

import math
from collections.abc import Mapping

from arenawatch.behaviour.causes import CAUSES
from arenawatch.behaviour.incidents.incident import Rules


class Evidence:
    """It is in force while any cause is: one that has alerted, or that arose along with it."""

    def __init__(self, rules: Rules, reported: Mapping[str, float] | None = None) -> None:
        self._rules = rules
        self.reported = {cause: score for cause, score in (reported or {}).items() if cause in CAUSES}
        self._in_force = dict.fromkeys(self.reported, math.inf)  # when each cause last was
        self._may_join = set(CAUSES) if reported else None
        self._joining_until_s = math.inf

    def step(
        self,
        time_s: float,
        scores: Mapping[str, float],
        holds: Mapping[str, float],
        settled: bool,
        wait_s: float,
    ) -> bool:
        """Return whether it is in force. A cause ends `wait_s` after its hold, but only when `settled`."""
        rules = self._rules
        if self._may_join is None:
            self._may_join = {cause for cause, hold in holds.items() if hold < 1}
        self._joining_until_s = min(self._joining_until_s, time_s + rules.joining_s)
        for cause in {*holds, *self._in_force}:
            hold = holds.get(cause, 0)
            joins = hold >= rules.joining_hold and cause in self._may_join and time_s <= self._joining_until_s
            if scores.get(cause, 0) >= 1 or joins or (cause in self._in_force and (hold >= 1 or not settled)):
                self._in_force[cause] = time_s
            elif cause in self._in_force:
                self._in_force[cause] = min(self._in_force[cause], time_s)
                if time_s - self._in_force[cause] >= wait_s:
                    del self._in_force[cause]
                    self.reported.pop(cause, None)
        return bool(self._in_force)

    def news(self, time_s: float, scores: Mapping[str, float]) -> str | None:
        """Return a cause that leads its family and is new, or else clearly worse than was reported."""
        if max(scores.values()) < 1:
            return None
        ranked = sorted(scores, key=lambda cause: -scores[cause] * CAUSES[cause].specificity)
        leaders = {CAUSES[cause].family: cause for cause in reversed(ranked)}.values()
        worse = (
            c
            for c in ranked
            if c in leaders and scores[c] >= max(1, self._rules.worse * self.reported.get(c, 0))
        )
        lead = min(worse, key=self.reported.__contains__, default=None) if self.reported else ranked[0]
        if lead is not None:
            self._in_force[lead] = time_s
            self.reported |= {c: round(max(s, 1), 3) for c, s in scores.items() if s >= 1 or c == lead}
        return lead
