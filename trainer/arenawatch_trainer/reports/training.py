"""The training report: whether the model is fit to use, and the evidence."""

import math
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from arenawatch.behaviour.fast.features import FEATURES, Units
from arenawatch.behaviour.fast.reasons import figures_at
from arenawatch.behaviour.fast.regime import Regime
from arenawatch.behaviour.fast.scorer import FastScorer
from arenawatch.behaviour.slow.reasons import reference_notes
from arenawatch.core.arrays import Floats
from arenawatch.model.matching import in_arenas
from arenawatch.model.schema import Model
from arenawatch.observations import Activity, Tracks
from arenawatch.vision.views import Canvas
from arenawatch_trainer.calibration.regimes import Findings
from arenawatch_trainer.data.references import Piece, Reference, total_s
from arenawatch_trainer.data.snapshots import Snapshot
from arenawatch_trainer.evaluation.trials import DEADLINE_S, warm_up
from arenawatch_trainer.reports.activity import ActivityLog, History
from arenawatch_trainer.reports.advice import Appraisal
from arenawatch_trainer.reports.charts import Chart, Part, Timeline
from arenawatch_trainer.reports.page import write_page
from arenawatch_trainer.reports.plate import plate_of
from arenawatch_trainer.reports.wall_clock import WallClock
from arenawatch_trainer.training import Training

SNAPSHOTS, DRAWINGS = 4, 3  # of videos, and of tables
SHOWN_S, SETTLING_S = 60.0, 4.0  # the stretch whose forecast is drawn, and the time scored before it
AHEAD_S = 1.0  # how much earlier a latent's drawn forecast was made
SHOWN_LATENTS = 2


@dataclass(frozen=True)
class Section:
    """What the report shows of one regime."""

    regime: Regime
    count: Chart
    scores: Chart
    peak: float
    sample: str  # the reference that `speed` and `latents` are drawn from
    speed: Chart
    latents: list[Chart]
    meanings: list[str]  # of each latent
    ahead_s: float


def write_training_report(
    path: Path, model_name: str, training: Training, reference: Reference, appraisal: Appraisal
) -> None:
    model, by_name = training.model, defaultdict[str, list[Tracks | Activity]](list)
    used_s = dict.fromkeys(reference.spans_s, 0.0)
    for piece in reference.pieces:
        by_name[piece.name].append(piece.tracks)
        used_s[piece.name] += total_s([piece])
    for table in reference.tables:
        by_name[table.name].append(table.activity)
        used_s[table.name] += float(table.activity.widths_s.sum())
    timeline = Timeline([_part(name, sources) for name, sources in by_name.items()])
    history = History.of(model, timeline, [_followed(model, sources) for sources in by_name.values()])
    slow, dated = model.slow and model.slow.whole, any(part.wall for part in timeline.parts)
    write_page(
        path,
        "training.html",
        name=model_name,
        model=model,
        appraisal=appraisal,
        reference=reference,
        used_s=used_s,
        tables_s=sum(used_s[name] for name in model.tables),
        snapshots=_snapshots(reference),
        history=history,
        day=history.day_chart(model) if history and slow and slow.daily else None,
        no_rhythm=" ".join(reference_notes(slow, dated)) if slow else "",
        slowest=math.exp(-model.animals.slowness_limit) if model.animals else 0,
        plate=plate_of(model, history, {}),
        sections=[_section(model, *pair) for pair in zip(model.regimes, training.findings, strict=True)],
        deadline_s=DEADLINE_S,
    )


def _followed(model: Model, sources: Sequence[Tracks | Activity]) -> ActivityLog:
    log = ActivityLog(model)
    for source in sources:
        log.push(in_arenas(source, model.arenas.names))  # type: ignore[type-var]
    return log


def _snapshots(reference: Reference) -> list[Snapshot]:
    """Choose evenly from the videos, with the fullest frame among them, or else draw the tables."""
    if taken := reference.snapshots:
        places = np.linspace(0, len(taken) - 1, min(SNAPSHOTS, len(taken))).round().astype(int)
        fullest = max(range(len(taken)), key=lambda i: (taken[i].objects, i in places))
        places[np.abs(places - fullest).argmin()] = fullest
        return [taken[place] for place in places]
    ends = np.cumsum([len(piece.tracks) for piece in reference.pieces])
    drawn = []
    for share in (np.arange(DRAWINGS) + 0.5) / DRAWINGS if len(ends) else ():
        frame = int(share * ends[-1])
        index = int(ends.searchsorted(frame, "right"))
        piece = reference.pieces[index]
        view = Canvas(piece.tracks).at(piece.tracks.times_s[frame - ends[index]])
        drawn.append(Snapshot.of(piece.name, view))
    return drawn


def _section(model: Model, regime: Regime, found: Findings) -> Section:
    series, names = found.series, list(regime.references)
    timeline = Timeline([_part(name, [p.tracks for p in found.pieces if p.name == name]) for name in names])
    rows = series.piece >= 0
    parts = np.array([names.index(piece.name) for piece in found.pieces])[series.piece[rows]]
    places = timeline.place(series.times_s[rows], parts)

    count = Chart("Objects in view", timeline, 0, max(1.2 * series.counts.max(), 4))
    count.level("expected", regime.usual_count)
    count.line("observed", places, series.counts[rows], model.tick_s)
    scores = Chart.of_scores("Held-out score", timeline, places, found.scores[rows], model.tick_s)
    odd = [timeline.place(np.array([e.start_s, e.end_s]), names.index(e.name or "")) for e in found.odd]
    scores.shade("camera", odd)

    effects = np.abs(regime.dynamics.decoder.weight / regime.dynamics.spread)
    meanings = [FEATURES[regime.settings.features[i]].label for i in effects.argmax(axis=1)]
    longest = max(found.pieces, key=lambda piece: piece.tracks.duration_s)
    speed, latents = _forecasts(model, regime, longest, meanings)
    peak = float(np.nanmax(found.scores, initial=0))
    return Section(
        regime,
        count,
        scores,
        peak,
        longest.name,
        speed,
        latents,
        meanings,
        regime.settings.stretched(AHEAD_S),
    )


def _part(name: str, sources: Sequence[Tracks | Activity]) -> Part:
    start_s = min(source.times_s[0] for source in sources)
    end_s = max(source.times_s[0] + source.duration_s for source in sources)
    return Part(name, start_s, end_s, WallClock.of(*sources))


def _forecasts(model: Model, regime: Regime, piece: Piece, meanings: list[str]) -> tuple[Chart, list[Chart]]:
    """Chart the middle of a piece as the monitor would see it."""
    tick_s, all_s = model.tick_s, piece.tracks.times_s
    length_s, middle_s = regime.settings.stretched(SHOWN_S + SETTLING_S), all_s[len(all_s) // 2]
    shown = piece.tracks.between(middle_s - length_s / 2, middle_s + length_s / 2)
    times_s, speeds, latents, forecasts = _replayed(model, regime, warm_up(piece.tracks, shown), shown)
    timeline = Timeline([Part(piece.name, times_s[0], times_s[-1], WallClock.of(shown))])
    places = timeline.place(times_s)

    def chart(title: str, observed: Floats, expected: Floats, *band: Floats) -> Chart:
        made = Chart.around(title, timeline, observed, expected, *band)
        if band:
            made.band(places, *band)
        made.line("expected", places, expected, tick_s)
        made.line("observed", places, observed, tick_s)
        return made

    speed = chart(f"Mean speed, {model.unit or 'units'}/s", *speeds.T)
    titles = [
        f"{name}: mostly {meaning}"
        for name, meaning in zip(regime.dynamics.equation.names, meanings, strict=True)
    ]
    return speed, [
        chart(title, latents[:, i], forecasts[:, i]) for i, title in enumerate(titles[:SHOWN_LATENTS])
    ]


def _replayed(
    model: Model, regime: Regime, before: Tracks, tracks: Tracks
) -> tuple[Floats, Floats, Floats, Floats]:
    """Return the times, the speed with its forecast and band, the latents, and their earlier forecasts."""
    ahead, blocks = regime.settings.ticks(AHEAD_S), []
    scorer = FastScorer([regime], model.false_alarms_per_day)
    deque(scorer.push(replace(before, scene=None)) if len(before) else (), maxlen=0)
    for verdicts in scorer.push(replace(tracks, scene=None)):
        comparison, size = verdicts.comparisons[0], len(verdicts.times_s)
        speeds = np.full((size, 4), np.nan)
        for tick in range(size):
            if speed := figures_at(comparison, tick, 0, Units(model.unit, model.per_unit)).get("speed"):
                speeds[tick] = speed.observed, speed.expected, speed.low, speed.high
        latents = comparison.residuals.latents[:, 0]
        forecasts = regime.dynamics.ahead(ahead)(latents[-size - ahead : -ahead])
        values = np.where(np.isnan(verdicts.scores), np.nan, np.c_[speeds, latents[-size:], forecasts])
        blocks.append(np.c_[verdicts.times_s, values])
    table = np.concatenate(blocks)
    table = table[min(regime.settings.ticks(SETTLING_S), len(table) // 4) :]
    latents, forecasts = np.hsplit(table[:, 5:], 2)
    return table[:, 0], table[:, 1:5], latents, forecasts
