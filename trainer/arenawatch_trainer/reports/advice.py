"""What training has to tell the user about the reference and the model, in plain words."""

import math
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.spatial import cKDTree

from arenawatch.behaviour.fast.regime import Regime
from arenawatch.core.durations import DAY_S
from arenawatch.core.wording import clock, counted, duration
from arenawatch.model.schema import Model
from arenawatch_trainer.calibration.regimes import Findings
from arenawatch_trainer.data.exclusions import Exclusion
from arenawatch_trainer.data.references import Reference
from arenawatch_trainer.evaluation.long_trials import LastingRate
from arenawatch_trainer.evaluation.trials import CatchRate
from arenawatch_trainer.training import Training

Level = Literal["serious", "caution", "note"]
VERDICTS: dict[Level, str] = {
    "serious": "Not fit to use yet",
    "caution": "Fit for a trial",
    "note": "Fit to use",
}
SHORT_S, ENOUGH_S = 119.5, 1200.0  # of reference; two minutes that lack a few frames are not too short
POOR_COVERAGE = 0.6  # of the objects, followed at a time
BEFORE_S, AFTER_S = 2.0, 1.0  # added to an episode, which began before it alerted
EPISODE_GAP_S = 30.0  # alerting scores closer together than this would be one incident
MOST_NAMED = 3  # episodes, places or files in one piece of advice
FIXED_SHARE, SAMPLED_FRAMES = 0.8, 300  # what is in one place for more of the time may be no animal
FEW_STEPS, ENOUGH_STEPS = 10, 30  # of the slow model, from which it learns how much activity varies
MANY_FAULTS = 0.1  # of the frames


@dataclass(frozen=True)
class Advice:
    """What was found, and what to do. With a serious one, the model should not be left unattended."""

    level: Level
    finding: str
    remedy: str = ""

    def __str__(self) -> str:
        return f"{self.finding} {self.remedy}".strip()


@dataclass(frozen=True)
class Appraisal:
    """`advice` is in order of weight. `budget` says how much of the false-alarm claim is extrapolation."""

    advice: list[Advice]
    budget: str
    rates: Sequence[CatchRate]

    @property
    def level(self) -> Level:
        return self.advice[0].level if self.advice else "note"

    @property
    def verdict(self) -> str:
        return VERDICTS[self.level]


def appraise(
    training: Training,
    reference: Reference,
    rates: Sequence[CatchRate] = (),
    lasting_freeze: LastingRate | None = None,
) -> Appraisal:
    advice = [*_on_rates(rates, lasting_freeze), *_on_footage(reference), *_on_fixtures(reference)]
    advice += _on_tracking(reference)
    advice += [*_on_tables(training.model), *_on_arenas(training.model)]
    for regime, found in zip(training.model.regimes, training.findings, strict=True):
        advice += [*_on_amount(regime, found), *_on_episodes(training.model, regime, found)]
    advice += [Advice("note", note) for note in training.notes]
    advice.sort(key=lambda each: list(VERDICTS).index(each.level))
    return Appraisal(advice, _budget(training.model), rates)


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
    return ", ".join(names[:MOST_NAMED]) + more


def _on_amount(regime: Regime, found: Findings) -> Iterator[Advice]:
    names, amount = _listed(regime.references), duration(regime.duration_s)
    if regime.duration_s < SHORT_S:
        yield Advice(
            "serious",
            f"{amount} of {names} supports little: only gross, sudden changes will be caught, and ordinary "
            "behaviour that it lacks will alert.",
            "Record 30 minutes or more.",
        )
    elif regime.duration_s < ENOUGH_S:
        yield Advice(
            "caution",
            f"{amount} of {names} is short: ordinary behaviour that it lacks may alert.",
            "Record 30 minutes or more. Two whole days also teach it the nights and the meals.",
        )
    followed = float(np.mean(found.series.seen[found.series.piece >= 0])) / max(regime.usual_count, 1)
    if followed < POOR_COVERAGE:
        yield Advice(
            "caution",
            f"In {names} only {followed:.0%} of the objects are followed at a time, which blunts the model.",
            "Check the tracking with `arenawatch track --overlay`, and mask glare with `--roi`."
            if regime.scenes
            else "Check the tracker that made the table.",
        )


def _on_tables(model: Model) -> Iterator[Advice]:
    if model.regimes or not model.slow:
        return
    slow = model.slow.whole
    if slow.reference_s < ENOUGH_STEPS * slow.step_s:
        yield Advice(
            "serious" if slow.reference_s < FEW_STEPS * slow.step_s else "caution",
            f"{duration(slow.reference_s)} of {_listed(model.tables)} is short: it hardly shows how much "
            "activity varies.",
            f"Give {duration(ENOUGH_STEPS * slow.step_s)} or more, and two whole days if you can.",
        )


def _on_arenas(model: Model) -> Iterator[Advice]:
    counts = model.animals.most if model.animals else ()
    if empty := [name for name, count in zip(model.arenas.names, counts, strict=False) if not count]:
        yield Advice(
            "note",
            f"No animal was followed in {_listed(empty)}, so a death there would not be noticed.",
            "If there is one, train on a time when it moves.",
        )


def _on_episodes(model: Model, regime: Regime, found: Findings) -> Iterator[Advice]:
    for odd in found.odd:
        yield Advice(
            "note",
            f"{odd.name} looks odd from {odd.start_s:.0f} to {odd.end_s:.0f} s, so that was left out.",
            f"If it is normal, add footage with more of it; if not, make sure with `--exclude "
            f"{shlex.quote(str(odd))}`.",
        )
    episodes = _alerting(found)
    allowed = model.false_alarms_per_day * regime.duration_s / DAY_S
    if len(episodes) > 2 * allowed:
        where = _listed([f"{each.name} at {clock(max(each.start_s, 0))}" for each in episodes])
        yield Advice(
            "serious" if len(episodes) > 3 * (1 + allowed) else "caution",
            f"The reference itself would have raised {counted(len(episodes), 'alert')}: {where}.",
            f"Look at those moments. Leave out what is not normal, as with `--exclude "
            f"{shlex.quote(str(episodes[0]))}`; add footage with more of what is.",
        )


def _alerting(found: Findings) -> list[Exclusion]:
    """Return the episodes whose held-out score is an alert, longest first, but for those left out as odd."""
    series, episodes = found.series, []
    rows = np.flatnonzero((np.nan_to_num(found.scores) >= 1) & (series.piece >= 0))
    breaks = (np.diff(series.times_s[rows]) > EPISODE_GAP_S) | (np.diff(series.piece[rows]) != 0)
    runs = np.split(rows, np.flatnonzero(breaks) + 1) if len(rows) else []
    for run in sorted(runs, key=len, reverse=True):
        name = found.pieces[series.piece[run[0]]].name
        start_s, end_s = series.times_s[run[0]] - BEFORE_S, series.times_s[run[-1]] + AFTER_S
        if not any(odd.name == name and odd.start_s < end_s and start_s < odd.end_s for odd in found.odd):
            episodes.append(Exclusion(name, start_s, end_s))
    return episodes


def _on_rates(rates: Sequence[CatchRate], lasting: LastingRate | None) -> Iterator[Advice]:
    sudden = next((rate for rate in rates if rate.name == "freeze"), None)
    if not sudden or sudden.caught == sudden.trials:
        return
    rate = lasting if lasting and lasting.caught * sudden.trials > sudden.caught * lasting.trials else sudden
    if lasting and rate.caught == rate.trials:
        yield Advice(
            "note",
            f"When all movement was stopped, the model noticed at once in only {sudden.caught} of "
            f"{counted(sudden.trials, 'trial')}, but always within {duration(lasting.deadline_s)}.",
            "That is as it should be if these animals often pause; if not, leave the pauses out with "
            "`--exclude`.",
        )
    else:
        yield Advice(
            "serious" if 2 * rate.caught <= rate.trials else "caution",
            f"When all movement was stopped, the model noticed in only {rate.caught} of "
            f"{counted(rate.trials, 'trial')}.",
            "If long rests are not normal, leave them out with `--exclude`. If they are, record two whole "
            "days with their times, so that it learns when they are due.",
        )


def _on_tracking(reference: Reference) -> Iterator[Advice]:
    if not reference.scenes:
        return
    from arenawatch.vision.health.doubts import doubt_about  # tables need no tracker

    for index, scene in enumerate(reference.scenes):
        pieces = [
            piece for piece in reference.pieces if piece.name in reference.footage and piece.scene == index
        ]
        counts = Counter(count for piece in pieces for count in np.diff(piece.tracks.offsets).tolist())
        if doubt := doubt_about(scene, counts):
            yield Advice(
                "serious" if doubt.serious else "caution",
                doubt.finding,
                "Check the tracking with `arenawatch track --overlay`.",
            )


def _on_footage(reference: Reference) -> Iterator[Advice]:
    used = sum(len(piece.tracks) for piece in reference.pieces)
    many = reference.faults.total() > MANY_FAULTS * (used + reference.faults.total())
    for (name, reason), frames in reference.faults.most_common(MOST_NAMED):
        yield Advice(
            "caution" if many else "note",
            f"Left out {counted(frames, 'frame')} of {name}. {reason}",
            "If the camera is often like this, give footage of that state as a reference of its own." * many,
        )


def _on_fixtures(reference: Reference) -> Iterator[Advice]:
    """Find what is tracked in one place all along, which is often a reflection or a speck."""
    pieces = [piece for piece in reference.pieces if piece.name in reference.footage]
    if not pieces or reference.scenes[0].count < 2:
        return
    step = 1 + sum(len(piece.tracks) for piece in pieces) // SAMPLED_FRAMES
    frames = [piece.tracks.cut(i, i + 1).xy for piece in pieces for i in range(0, len(piece.tracks), step)]
    points, body_px = cKDTree(np.concatenate(frames)), reference.scenes[0].body_px
    owners = np.repeat(np.arange(len(frames)), [len(frame) for frame in frames])
    places: list[list[float]] = []
    for candidate in np.concatenate(frames[len(frames) // 4 :: len(frames) // 4 + 1]).tolist():
        there = np.unique(owners[points.query_ball_point(candidate, body_px / 4)])
        if len(there) > FIXED_SHARE * len(frames) and all(math.dist(candidate, p) > body_px for p in places):
            places.append(candidate)
    if places:
        where = _listed([f"({x:.0f}, {y:.0f})" for x, y in places])
        yield Advice(
            "note",
            f"Something that hardly moves is tracked at the pixel {where}.",
            "If it is a reflection or a speck rather than a resting animal, mask it with `--roi`.",
        )


def _budget(model: Model) -> str:
    budget, held_out_s = (
        model.false_alarms_per_day,
        min([r.duration_s for r in model.regimes] or [model.slow.whole.reference_s if model.slow else 0]),
    )
    text = f"The threshold aims at {counted(budget, 'false alarm')} a day. {duration(held_out_s)} of"
    least, source = DAY_S / held_out_s, "held-out footage" if model.regimes else "reference"
    if least / budget < 1.5:
        return f"{text} {source} is enough to bear that out."
    return (
        f"{text} {source} can only show that there are under about {least:,.{int(least < 10)}f} a day; "
        f"the remaining factor of {least / budget:,.0f} is extrapolation."
    )
