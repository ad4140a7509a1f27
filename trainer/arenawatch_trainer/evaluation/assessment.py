"""What a model does on held-out footage: false alarms, disturbances caught, and labelled events."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from arenawatch.behaviour.detector import Outcome
from arenawatch.core.arrays import Bools
from arenawatch.core.durations import DAY_S
from arenawatch.core.errors import InputError
from arenawatch.model.matching import check_units
from arenawatch.model.schema import Model
from arenawatch.observations import Tracks
from arenawatch.pipeline import Pipeline, no_video
from arenawatch.sources.opening import open_source, with_positions
from arenawatch_trainer.data.exclusions import Exclusion
from arenawatch_trainer.data.references import Piece, Reference, read_reference, total_s, without
from arenawatch_trainer.evaluation.trials import SHORTEST_S, CatchRate, catch_rates, peak
from arenawatch_trainer.simulation.disturbances import DISTURBANCES, SHAM

EARLY_S, LATE_S = 1.0, 5.0  # a label's times are rough, and a response takes a moment
CALM_BEFORE_S, CALM_AFTER_S = 2.0, 30.0  # the group is not taken for calm this near to a label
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
    opened = {
        name: with_positions(open_source(source, fps=fps, start=start), name)
        for name, source in sources.items()
    }
    if not model.scenes and not all(isinstance(source, Tracks) for source in opened.values()):
        raise no_video()
    return read_reference(opened, [Exclusion.parse(text) for text in exclude], scenes=model.scenes)


def assess(
    model: Model,
    pieces: Sequence[Piece],
    labels: Sequence[Exclusion] = (),
    *,
    onsets: int = 8,
    false_alarms_per_day: float | None = None,
) -> Assessment:
    """Everything outside the `labels` is taken to be normal."""
    unsettled = [replace(x, start_s=x.start_s - CALM_BEFORE_S, end_s=x.end_s + CALM_AFTER_S) for x in labels]
    calm_pieces = without(pieces, unsettled)
    if not labels and not any(piece.tracks.duration_s >= SHORTEST_S for piece in pieces):
        raise InputError(
            f"There is no unbroken stretch of {SHORTEST_S:.0f} s to evaluate on; give longer footage."
        )

    outcomes = {piece.name: Outcome() for piece in pieces}
    for piece in pieces:
        pipeline = Pipeline(model, false_alarms_per_day=false_alarms_per_day)
        check_units(model, piece.tracks)
        outcomes[piece.name].extend(pipeline.push_tracks(piece.tracks))
    calm_scores, false_alarms = [], 0
    for name, outcome in outcomes.items():
        spans = [span for span in unsettled if span.name == name]
        calm_scores += np.array(outcome.scores)[_outside(outcome.times_s, spans)].tolist()
        fired_s = [e.source_s for e in outcome.events if (e.kind, e.state) == ("behaviour", "firing")]
        false_alarms += int(_outside(fired_s, spans).sum())

    calm_s = total_s(calm_pieces)
    return Assessment(
        calm_s=calm_s,
        verdict_share=float(np.isfinite(calm_scores).sum()) / max(len(calm_scores), 1),
        false_alarms=false_alarms,
        false_alarms_per_day=false_alarms * DAY_S / calm_s if calm_s else 0.0,
        highest_calm_score=float(np.nanmax([0, *calm_scores])),
        disturbances=catch_rates(
            model, calm_pieces, onsets, DISTURBANCES | {"sham": SHAM}, false_alarms_per_day
        ),
        labels=[result for label in labels if (result := _judge(label, outcomes.get(label.name or "")))],
    )


def _outside(times_s: Sequence[float], spans: Sequence[Exclusion]) -> Bools:
    times, outside = np.array(times_s), np.ones(len(times_s), bool)
    for span in spans:
        outside &= (times < span.start_s) | (times > span.end_s)
    return outside


def _judge(label: Exclusion, outcome: Outcome | None) -> LabelResult | None:
    """Return None for a label outside the footage, or in a part of it that was left out."""
    first_s, last_s = label.start_s - EARLY_S, label.end_s + LATE_S
    if not outcome or bisect_left(outcome.times_s, first_s) == bisect_left(outcome.times_s, last_s):
        return None
    # An incident that was open before says nothing about this event, unless it is updated.
    news_s = (e.source_s for e in outcome.events if e.kind == "behaviour" and e.state != "resolved")
    alert_s = next((time_s for time_s in news_s if first_s <= time_s <= last_s), None)
    delay_s = None if alert_s is None else round(max(alert_s - label.start_s, 0), 1)
    return LabelResult(label.name or "", label.start_s, label.end_s, peak(outcome, first_s, last_s), delay_s)
