"""Trials of lasting changes, which are judged within minutes or hours."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from tqdm import tqdm

from arenawatch.events import Event
from arenawatch.model.schema import Model
from arenawatch.observations import Activity
from arenawatch.pipeline import Pipeline
from arenawatch_trainer.evaluation.changes import CHANGES, Check, Rows, applied
from arenawatch_trainer.evaluation.trials import Rate, median_delay_s

LEAST_LEAD_STEPS, LEAD_STEPS = 3, 20  # of the slow model, before the onset
BLOCKS = 8  # a trial is run in so many parts, so that it can end once its change has been named


@dataclass(frozen=True)
class LastingRate(Rate):
    """`named` counts the trials in which an alert named the right animal, arena or cause."""

    deadline_s: float
    needs_s: float  # of unbroken footage, for one trial
    too_short: bool


def lasting_rates(
    model: Model,
    sources: Sequence[Rows],
    onsets: int,
    false_alarms_per_day: float | None = None,
    names: Collection[str] = CHANGES,
) -> list[LastingRate]:
    """Try each change that the model watches for.

    Over minutes a source may alert by itself. Then only an alert that names the change counts, and if the
    source's own would pass for that, there is no trial.
    """

    def alerts(rows: Rows) -> Iterator[Event]:
        binned, size = isinstance(rows, Activity), len(rows) // BLOCKS + 1
        pipeline = Pipeline(model, false_alarms_per_day=false_alarms_per_day, binned=binned)
        for start in range(0, len(rows), size):
            events = pipeline.push_tracks(rows.cut(start, min(start + size, len(rows)))).events
            yield from (e for e in events if e.kind == "behaviour" and e.state != "resolved")

    step_s = model.slow.whole.step_s if model.slow else 60.0
    changes = {name: CHANGES[name] for name in names if CHANGES[name].applies_to(model) and onsets}
    tried: dict[float, list[tuple[Rows, float, list[Event]]]] = {}
    rates = []
    for name, change in tqdm(changes.items(), "Trying lasting changes", leave=False, disable=None):
        deadline_s = change.deadline_s(model)
        needs_s = LEAST_LEAD_STEPS * step_s + deadline_s
        usable = [source for source in sources if source.duration_s >= needs_s]
        if deadline_s not in tried:
            found = _stretches(usable, onsets, LEAD_STEPS * step_s, deadline_s, needs_s)
            tried[deadline_s] = [(rows, onset_s, list(alerts(rows))) for rows, onset_s in found]
        results = [
            _judged(alerts(trial[0]), trial[1], onset_s, strict=bool(own))
            for seed, (rows, onset_s, own) in enumerate(tried[deadline_s])
            if (trial := applied(name, rows, onset_s, seed)) and not any(map(trial[1], own))
        ]
        delays_s = [delay_s for delay_s, _ in results if delay_s is not None]
        counts = len(results), len(delays_s), median_delay_s(delays_s), sum(named for _, named in results)
        rates.append(LastingRate(name, change.description, *counts, deadline_s, needs_s, not usable))
    return rates


def _stretches(
    sources: Sequence[Rows], onsets: int, lead_s: float, deadline_s: float, needs_s: float
) -> Iterator[tuple[Rows, float]]:
    """Spread the onsets evenly over the times that leave room for a trial. Those in a gap are left out."""
    rooms_s = np.array([source.duration_s - needs_s + 1e-6 for source in sources])
    ends_s = np.cumsum(rooms_s)
    for place_s in (np.arange(onsets) + 0.5) / onsets * ends_s[-1] if sources else ():
        index = int(ends_s.searchsorted(place_s))
        source = sources[index]
        onset_s = float(source.times_s[0] + source.duration_s - deadline_s - (ends_s[index] - place_s))
        rows = source.between(onset_s - lead_s, onset_s + deadline_s)
        if rows.duration_s >= 0.9 * needs_s and rows.times_s[0] < onset_s:
            yield rows, onset_s


def _judged(
    alerts: Iterator[Event], is_right: Check, onset_s: float, *, strict: bool
) -> tuple[float | None, bool]:
    delay_s = None
    for alert in alerts:
        named = is_right(alert)
        if delay_s is None and (named or not strict):
            delay_s = alert.source_s - onset_s
        if named:
            return delay_s, True
    return delay_s, False
