"""Incidents of behaviour. Several can be open at once, and each gathers all the evidence of one change."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from arenawatch.behaviour.causes import CAUSES
from arenawatch.behaviour.incidents.evidence import Evidence
from arenawatch.behaviour.incidents.incident import Incident, Rules
from arenawatch.behaviour.memory import pack, unpack
from arenawatch.behaviour.scorer import Explanation, Verdicts
from arenawatch.events import Event

MOST_NAMED = 4  # arenas in a reason
COUNT = "count"  # the subject of the causes that concern the group's number, which is a matter of its own


class Key(NamedTuple):
    """Whose evidence it is. An arena of None is the whole picture; a subject is such as one animal."""

    scale: str
    arena: str | None
    subject: str = ""


class BehaviourIncident(Incident):
    """It lasts while any of its evidence is in force."""

    kind = "behaviour"

    def __init__(self, camera: str, rules: Rules, open_event: Event | None = None) -> None:
        super().__init__(camera, rules, open_event)
        self.evidence: dict[Key, Evidence] = {}
        self.onset_s = open_event.onset_s if open_event else math.inf
        self.news: tuple[Key, Explanation, float] | None = None  # waits to be reported
        details = open_event.details if open_event else {}
        self._arenas: list[str] = [] if details.get("whole") else list(details.get("arenas", []))
        self._ids: list[str] = list(details.get("ids", []))
        self._places: list[Any] = list(details.get("positions", []))
        # An incident that names no cause gets a stand-in, to hold it open until all is known to be well.
        reported = {c: s for c, s in details.get("causes_reported", {}).items() if c in CAUSES} or {
            "faster": 1
        }
        owners: Sequence[str | None] = self._arenas or (None,)
        self._animals = set(product(owners, self._ids))  # an id may be unique only within its arena
        for arena, (cause, score) in product(owners if open_event else (), reported.items()):
            scale, subject = details.get("scale", "fast"), details.get("subject", "")
            counts = scale == "fast" and CAUSES[cause].family == COUNT
            self.restore(Key(scale, arena, COUNT if counts else subject), {cause: score})

    def restore(self, key: Key, reported: dict[str, float]) -> None:
        known = self.evidence[key].reported if key in self.evidence else {}
        self.evidence[key] = Evidence(self._rules, known | reported)

    def is_of(self, key: Key, cause: str, onset_s: float, time_s: float) -> bool:
        """Whether this is the same change: it goes the same way, and began at about the same time.

        The longer a change took to show, the less is known of when it began.
        """
        rules = self._rules
        if (
            CAUSES[cause].family != COUNT
            and key.scale != "animal"
            and all(k.scale == "animal" for k in self.evidence)
        ):
            return False  # the group's trouble is not one animal's
        slack_s = rules.together_s if key.scale == "animal" else min(time_s - onset_s, rules.longest_lag_s)
        ways = {CAUSES[each].way or each for evidence in self.evidence.values() for each in evidence.reported}
        return (CAUSES[cause].way or cause) in ways and abs(onset_s - self.onset_s) <= max(
            slack_s, rules.joining_s
        )

    def tell(self, key: Key, why: Explanation, score: float, *, always: bool) -> None:
        """Note something to report: `always`, or only if it names an arena or an animal that is new."""
        ids = [each for each in why.details.get("ids", []) if (key.arena, each) not in self._animals]
        self._animals |= {(key.arena, each) for each in ids}
        arenas = [key.arena] if key.arena is not None and key.arena not in self._arenas else []
        self._ids += ids
        self._arenas += arenas
        self._places += why.details.get("positions", []) if ids else []
        self.onset_s = self.onset_s if self.open else min(self.onset_s, why.onset_s)
        if (always or ids or arenas) and (not self.news or ids or score > self.news[2]):
            self.news = key, why, score

    def report(self, time_s: float, all_arenas: Sequence[str]) -> list[Event]:
        if not self.news or (self.open and time_s - self.open.source_s < self._rules.update_gap_s):
            return []
        (key, why, score), self.news = self.news, None
        reported = {c: s for evidence in self.evidence.values() for c, s in evidence.reported.items()}
        details = why.details | {"scale": key.scale, "causes_reported": reported}
        details |= {"subject": key.subject} if key.subject else {}
        details |= {"ids": list(self._ids), "positions": list(self._places)} if self._ids else {}
        reason, named = why.reason, [arena for arena in all_arenas if arena in self._arenas]
        if all_arenas:
            details |= {"arenas": named or list(all_arenas), "whole": not named}
            reason = f"{_where(named, all_arenas)}: {reason}"
        arena = named[0] if len(named) == 1 else None
        return self._report(time_s, self.onset_s, round(score, 3), reason, details, arena)


def _where(named: Sequence[str], all_arenas: Sequence[str]) -> str:
    if len(named) in (0, len(all_arenas)):
        return "All arenas" if named else "The arenas together"
    more = f" and {len(named) - MOST_NAMED} more" if len(named) > MOST_NAMED else ""
    return ", ".join(named[:MOST_NAMED]) + more


class BehaviourIncidents:
    """All the behaviour incidents of one camera, whose `arenas` have these names."""

    def __init__(
        self, camera: str, rules: Rules, arenas: Sequence[str], open_events: Sequence[Event]
    ) -> None:
        self._camera, self._rules, self._arenas = camera, rules, arenas
        self.open = [BehaviourIncident(camera, rules, event) for event in open_events]
        self._last: dict[Key, BehaviourIncident] = {}  # resolved lately, so that a relapse is known

    def step(
        self,
        scale: str,
        causes: Sequence[str],
        columns: Sequence[str | None],
        verdicts: Verdicts,
        row: int,
        muted: Collection[str | None],
    ) -> list[Event]:
        """Take one step of a scorer, whose `columns` are these arenas. Nothing is reported of the `muted`."""
        time_s = float(verdicts.times_s[row])
        owners = {key: each for each in self.open for key in each.evidence if key.scale == scale}
        events = []
        for key, column, scores, holds in _readings(scale, causes, columns, verdicts, row, owners):
            incident, top = owners.get(key), max(scores.values())
            evidence = incident.evidence[key] if incident else Evidence(self._rules)
            wait_s = incident.wait_s if incident else 0.0
            if not evidence.step(time_s, scores, holds, bool(verdicts.settled[row, column]), wait_s):
                if incident and incident.evidence.pop(key) and not incident.evidence:
                    events += self._close(incident, key, time_s, top)
                continue
            pausing = (
                incident and incident.open and time_s - incident.open.source_s < self._rules.update_gap_s
            )
            if (
                key.arena in muted
                or pausing
                or (not incident and self._is_swayed(key, muted))
                or (lead := evidence.news(time_s, scores)) is None
            ):
                continue
            why = verdicts.explain(
                row, column, causes.index(lead), "" if key.subject == COUNT else key.subject
            )
            why = replace(why, details={"leading_cause": lead} | why.details)
            joined = incident or next((i for i in self.open if i.is_of(key, lead, why.onset_s, time_s)), None)
            home = joined or self._open(key)
            home.evidence[key] = evidence
            home.tell(key, why, top, always=bool(incident or not joined))
        return events + [event for each in self.open for event in each.report(time_s, self._arenas)]

    def remember(self) -> bytes:
        """Evidence can join an incident without an event, so events do not say all that holds it open."""
        return pack(
            [
                (i.open.incident, key, each.reported)
                for i in self.open
                if i.open
                for key, each in i.evidence.items()
            ]
        )

    def recall(self, memory: bytes) -> None:
        incidents = {each.open.incident: each for each in self.open if each.open}
        for name, key, reported in unpack(memory, list[tuple[str, Key, dict[str, float]]]) or ():
            if name in incidents:
                incidents[name].restore(key, reported)

    def finish(self, time_s: float) -> list[Event]:
        closing, self.open = self.open, []
        return [event for incident in closing for event in incident.finish(time_s)]

    def _is_swayed(self, key: Key, muted: Collection[str | None]) -> bool:
        """Whether this is about the whole picture, and arenas that are in alert or muted account for it.

        A slow change of the whole is always told, because each arena's is judged beside its neighbours.
        """
        if key.arena is not None or not self._arenas or key.scale != "fast":
            return False
        alerting = {
            each.arena for incident in self.open for each in incident.evidence if each.scale != "animal"
        }
        return key.subject == COUNT or len({*alerting, *muted} - {None}) >= self._rules.sway * len(
            self._arenas
        )

    def _open(self, key: Key) -> BehaviourIncident:
        self.open.append(BehaviourIncident(self._camera, self._rules))
        if key in self._last:
            self.open[-1].follow(self._last.pop(key))
        return self.open[-1]

    def _close(self, incident: BehaviourIncident, key: Key, time_s: float, score: float) -> list[Event]:
        self.open.remove(incident)
        self._last[key] = incident
        return incident.finish(time_s, "recovered", round(score, 3))


def _readings(
    scale: str,
    causes: Sequence[str],
    columns: Sequence[str | None],
    verdicts: Verdicts,
    row: int,
    owned: Collection[Key],
) -> Iterator[tuple[Key, int, Mapping[str, float], Mapping[str, float]]]:
    """Yield the scores and holds of all evidence that alerts or is part of an incident, where it is known."""
    subjects = {
        Key(scale, columns[column], subject): {causes[cause]: score}
        for (column, cause, subject), score in verdicts.subjects(row).items()
    }
    alerting = [] if verdicts.only_subjects else np.flatnonzero(verdicts.scores[row] >= 1).tolist()
    groups = (Key(scale, columns[column], subject) for column in alerting for subject in ("", COUNT))
    for key in dict.fromkeys([*subjects, *(key for key in owned if key.arena in columns), *groups]):
        column = columns.index(key.arena)
        if math.isnan(verdicts.scores[row, column]):
            continue
        scores = holds = dict.fromkeys(causes, 0.0) | subjects.get(key, {})
        if key.subject in ("", COUNT):
            own = [
                i for i, cause in enumerate(causes) if (CAUSES[cause].family == COUNT) == bool(key.subject)
            ]
            scores, holds = (
                (
                    scores | {causes[i]: values.item(row, column, i) for i in own}
                    for values in (verdicts.causes, verdicts.holds)
                )
                if own
                else (scores, holds)
            )
        yield key, column, scores, holds
