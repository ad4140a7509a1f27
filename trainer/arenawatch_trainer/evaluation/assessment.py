"""What a model does on held-out footage: false alarms, disturbances caught, and labelled events."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from arenawatch.behaviour.detector import Outcome
from arenawatch.core.arrays import Bools
from arenawatch.core.durations import DAY_S
from arenawatch.core.errors import InputError
from arenawatch.model.matching import matched
from arenawatch.model.schema import Model
from arenawatch.observations import Activity, Legend, Tracks
from arenawatch.pipeline import Pipeline, no_video
from arenawatch.scanning.job import step_of
from arenawatch.sources.opening import open_source
from arenawatch_trainer.data.exclusions import Exclusion
from arenawatch_trainer.data.references import Piece, Reference, Table, read_reference, rows_without, without
from arenawatch_trainer.evaluation.long_trials import LastingRate, lasting_rates
from arenawatch_trainer.evaluation.trials import SHORTEST_S, CatchRate, catch_rates, peak
from arenawatch_trainer.simulation.disturbances import DISTURBANCES, SHAM

EARLY_S, LATE_S = 1.0, 5.0  # a label's times are rough, and a response takes a moment
CALM_BEFORE_S, CALM_AFTER_S = 2.0, 30.0  # the group is not taken for calm this near to a label
LATE_STEPS = 3  # the same two, for a source that is judged by the minute
TIE = 1.001  # a trial that meets the highest calm moment again scores the same but for rounding


@dataclass(frozen=True)
class LabelResult:
    source: str
    start_s: float
    end_s: float
    peak_score: float
    delay_s: float | None  # until an incident fired or was updated; None if none was


@dataclass(frozen=True)
class Assessment:
    """A peak above `highest_calm_score` would be caught by a threshold that gives no false alarm here."""

    calm_s: float
    verdict_share: float
    false_alarms: int
    false_alarms_per_day: float
    highest_calm_score: float
    disturbances: list[CatchRate]
    labels: list[LabelResult]
    alert_share: float  # of the calm time, in which a behaviour incident was open
    lasting: list[LastingRate]

    def topping_calm(self, rate: CatchRate) -> int:
        """Count the trials that would be caught at no false alarm."""
        return sum(peak > TIE * self.highest_calm_score for peak in rate.peaks)


def read_footage(
    model: Model,
    sources: Mapping[str, str],
    exclude: Sequence[str],
    fps: float | None,
    start: str | None = None,
) -> Reference:
    """Read the named sources as the model would see them."""
    opened = {name: open_source(source, fps=fps, start=start) for name, source in sources.items()}
    if not model.scenes and not all(isinstance(source, Tracks | Activity) for source in opened.values()):
        raise no_video()
    return read_reference(opened, [Exclusion.parse(text) for text in exclude], scenes=model.scenes)


def assess(
    model: Model,
    pieces: Sequence[Piece],
    labels: Sequence[Exclusion] = (),
    *,
    tables: Sequence[Table] = (),
    onsets: int = 8,
    lasting_onsets: int = 0,
    false_alarms_per_day: float | None = None,
) -> Assessment:
    """Everything outside the `labels` is taken to be normal."""
    pieces = [replace(piece, tracks=matched(model, _named(model, piece.tracks))) for piece in pieces]
    tables = [Table(table.name, matched(model, table.activity)) for table in tables]
    sources: list[tuple[str, Tracks | Activity]] = [(piece.name, piece.tracks) for piece in pieces]
    sources += [(table.name, table.activity) for table in tables]
    if not labels and not any(rows.duration_s >= SHORTEST_S for _, rows in sources):
        raise InputError(
            f"There is no unbroken stretch of {SHORTEST_S:.0f} s to evaluate on; give longer footage."
        )
    # Only the minutes of a table are judged, and only those of anything by a model trained on tables.
    slow = {name: rows for name, rows in sources if isinstance(rows, Activity) or not model.regimes}
    lag_s = {name: LATE_STEPS * step_of(model, rows) for name, rows in slow.items()}
    unsettled = [
        replace(x, start_s=x.start_s - CALM_BEFORE_S, end_s=x.end_s + lag_s.get(x.name or "", CALM_AFTER_S))
        for x in labels
    ]
    spans = {name: [span for span in unsettled if span.name == name] for name, _ in sources}

    outcomes = {name: Outcome() for name, _ in sources}
    for name, rows in sources:
        pipeline = Pipeline(
            model, false_alarms_per_day=false_alarms_per_day, binned=isinstance(rows, Activity)
        )
        outcomes[name].extend(pipeline.push_tracks(rows))
        outcomes[name].events += pipeline.finish()
    calm_scores, false_alarms, in_alert = [], 0, 0
    for name, outcome in outcomes.items():
        calm = _outside(outcome.times_s, spans[name])
        calm_scores += np.array(outcome.scores)[calm].tolist()
        ends_s = {event.incident: event.source_s for event in outcome.events}
        fired = [e for e in outcome.events if (e.kind, e.state) == ("behaviour", "firing")]
        false_alarms += int(_outside([e.source_s for e in fired], spans[name]).sum())
        alerts = [Exclusion(name, e.source_s, ends_s[e.incident]) for e in fired]
        in_alert += int((calm & ~_outside(outcome.times_s, alerts)).sum())

    calm_pieces = without(pieces, unsettled)
    calm_tables = [Table(t.name, part) for t in tables for part in rows_without(t.activity, spans[t.name])]
    calm_rows: list[Tracks | Activity] = [
        *(p.tracks for p in calm_pieces),
        *(t.activity for t in calm_tables),
    ]
    calm_s = Reference(calm_pieces, calm_tables).duration_s
    sudden = DISTURBANCES | {"sham": SHAM}
    results = (_judge(x, outcomes.get(x.name or ""), lag_s.get(x.name or "", LATE_S)) for x in labels)
    return Assessment(
        calm_s=calm_s,
        verdict_share=float(np.isfinite(calm_scores).sum()) / max(len(calm_scores), 1),
        false_alarms=false_alarms,
        false_alarms_per_day=false_alarms * DAY_S / calm_s if calm_s else 0.0,
        highest_calm_score=float(np.nanmax([0, *calm_scores])),
        disturbances=catch_rates(
            model, calm_pieces if model.regimes else [], onsets, sudden, false_alarms_per_day
        ),
        labels=[result for result in results if result],
        alert_share=in_alert / max(len(calm_scores), 1),
        lasting=lasting_rates(model, calm_rows, lasting_onsets, false_alarms_per_day),
    )


def _named(model: Model, tracks: Tracks) -> Tracks:
    """A video is tracked in the model's own arenas."""
    return tracks if tracks.scene is None else replace(tracks, legend=Legend(arenas=model.arenas.names))


def _outside(times_s: Sequence[float], spans: Sequence[Exclusion]) -> Bools:
    times, outside = np.array(times_s), np.ones(len(times_s), bool)
    for span in spans:
        outside &= (times < span.start_s) | (times > span.end_s)
    return outside


def _judge(label: Exclusion, outcome: Outcome | None, late_s: float) -> LabelResult | None:
    """Return None for a label outside the footage, or in a part of it that was left out."""
    first_s, last_s = label.start_s - EARLY_S, label.end_s + late_s
    if not outcome or bisect_left(outcome.times_s, first_s) == bisect_left(outcome.times_s, last_s):
        return None
    # An incident that was open before says nothing about this event, unless it is updated.
    news_s = (e.source_s for e in outcome.events if e.kind == "behaviour" and e.state != "resolved")
    alert_s = next((time_s for time_s in news_s if first_s <= time_s <= last_s), None)
    delay_s = None if alert_s is None else round(max(alert_s - label.start_s, 0), 1)
    return LabelResult(label.name or "", label.start_s, label.end_s, peak(outcome, first_s, last_s), delay_s)
