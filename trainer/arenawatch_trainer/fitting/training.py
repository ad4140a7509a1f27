"""From the pieces of a reference to a model, and to what training found out on the way."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Never

from scipy.ndimage import find_objects, label
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from arenawatch.arrays import Floats
from arenawatch.detection.model import Model, Regime
from arenawatch.detection.ticks import ticks_in
from arenawatch.errors import InputError
from arenawatch.tracking.look import Look
from arenawatch_trainer.exclusions import Exclusion
from arenawatch_trainer.fitting.chain import fit_chain
from arenawatch_trainer.fitting.oddities import held_out_surprise, odd_ticks, scored_ticks
from arenawatch_trainer.fitting.profiles import learn_profiles
from arenawatch_trainer.fitting.regimes import group_pieces
from arenawatch_trainer.fitting.series import FOLDS, Series, bounds_of, choose_tick, measure
from arenawatch_trainer.fitting.tails import calibrate, usual_count
from arenawatch_trainer.references import MIN_REFERENCE_S, Piece, check_amount, total_s

LEAST_SEEN_S = MIN_REFERENCE_S / 2  # of measured motion, whatever the length of the footage


@dataclass(frozen=True)
class Findings:
    """What training saw of one regime. The arrays have a row for each tick of `series`, and are held out."""

    pieces: Sequence[Piece]
    series: Series
    scores: Floats
    forecasts: Floats
    odd: list[Exclusion]  # left out of the model


@dataclass(frozen=True)
class Training:
    model: Model
    findings: list[Findings]


def fit_model(
    pieces: Sequence[Piece], looks: Sequence[Look] = (), *, false_alarms_per_day: float = 1.0, seed: int = 0
) -> Training:
    check_amount(pieces)
    tick_s = choose_tick(pieces)
    groups = group_pieces(pieces, tick_s)
    # A look that tracking learnt but no piece shows, as when it was excluded, goes with the first regime.
    unused = set(range(len(looks))) - {piece.look for piece in pieces}
    regimes, findings = [], []
    progress = tqdm(desc="Training", total=len(groups) * (FOLDS + 1), leave=False, unit="fit", disable=None)
    # With one thread, sums come out the same to the last bit on any number of cores.
    with progress, threadpool_limits(1):
        for group in groups:
            own = sorted({piece.look for piece in group} | unused) if looks else []
            regime, found = _fit_regime(group, tuple(own), tick_s, false_alarms_per_day, seed, progress)
            regimes.append(regime)
            findings.append(found)
            unused = set()
    return Training(Model(tuple(regimes), tuple(looks), false_alarms_per_day), findings)


def _fit_regime(
    pieces: Sequence[Piece],
    looks: tuple[int, ...],
    tick_s: float,
    budget: float,
    seed: int,
    progress: "tqdm[Never]",
) -> tuple[Regime, Findings]:
    whole, scales = measure(pieces, tick_s)
    names = tuple(dict.fromkeys(piece.name for piece in pieces))
    if (seen := int((whole.seen > 0).sum())) < ticks_in(LEAST_SEEN_S, tick_s):
        raise InputError(
            f"Motion can be measured for only {seen * tick_s:.0f} s of {', '.join(names)}; training needs "
            f"{ticks_in(LEAST_SEEN_S, tick_s) * tick_s:.0f} s, so record longer, or check the tracking."
        )
    series, profiles = whole, learn_profiles(pieces, scales, tick_s)
    dynamics, unseen, held_out = fit_chain(series, seed, progress.update)
    calibration = calibrate(series, unseen, profiles)
    if len(scored_ticks(calibration, unseen)) < ticks_in(LEAST_SEEN_S / 2, tick_s):
        raise InputError(
            f"The pieces of {', '.join(names)} are too short to forecast in; give pieces of 5 s or more."
        )
    odd = odd_ticks(series, unseen, profiles, calibration)
    if odd.any():
        progress.total = (progress.total or 0) + FOLDS + 1
        series = whole.without(odd)
        del unseen
        dynamics, unseen, held_out = fit_chain(series, seed, progress.update)
        calibration = calibrate(series, unseen, profiles)
    blind = find_objects(label((whole.seen == 0) & (whole.piece >= 0))[0])
    regime = Regime(
        references=names,
        looks=looks,
        duration_s=total_s(pieces) - float(odd.sum()) * tick_s,
        usual_count=usual_count(series),
        usual_seen=series.usual_seen,
        longest_blind_s=max((rows.stop - rows.start for (rows,) in blind), default=0) * tick_s,
        bounds=bounds_of(pieces),
        scales=scales,
        dynamics=dynamics,
        calibration=calibration,
        held_out=held_out,
    )
    scores = held_out_surprise(calibration, unseen) / calibration.threshold(budget)
    episodes = [
        Exclusion(pieces[whole.piece[rows.start]].name, *whole.times_s[[rows.start, rows.stop - 1]].tolist())
        for (rows,) in find_objects(label(odd & (whole.piece >= 0))[0])
    ]
    return regime, Findings(pieces, whole, scores, unseen.forecasts, episodes)
