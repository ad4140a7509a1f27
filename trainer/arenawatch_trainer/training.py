"""From the pieces of a reference to a model, and to what training found out on the way."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Never

from scipy.ndimage import find_objects, label
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from arenawatch.behaviour.fast.regime import Regime
from arenawatch.behaviour.fast.settings import Settings
from arenawatch.core.arrays import Floats
from arenawatch.core.errors import InputError
from arenawatch.model.schema import Model
from arenawatch.vision.scene.model import SceneModel
from arenawatch_trainer.calibration.matched_filters import learn_patterns
from arenawatch_trainer.calibration.outliers import held_out_z_scores, outlier_ticks, scored_ticks
from arenawatch_trainer.calibration.tails import calibrate, usual_count
from arenawatch_trainer.data.exclusions import Exclusion
from arenawatch_trainer.data.references import MIN_REFERENCE_S, Piece, check_amount, total_s
from arenawatch_trainer.fitting.chain import fit_chain
from arenawatch_trainer.fitting.regimes import group_pieces
from arenawatch_trainer.fitting.series import FOLDS, Series, bounds_of, choose_settings, measure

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
    pieces: Sequence[Piece],
    scenes: Sequence[SceneModel] = (),
    *,
    false_alarms_per_day: float = 1.0,
    seed: int = 0,
) -> Training:
    check_amount(pieces)
    settings = choose_settings(pieces)
    groups = group_pieces(pieces, settings)
    # A scene that tracking learnt but no piece shows, as when it was excluded, goes with the first regime.
    unused = set(range(len(scenes))) - {piece.scene for piece in pieces}
    regimes, findings = [], []
    progress = tqdm(desc="Training", total=len(groups) * (FOLDS + 1), leave=False, unit="fit", disable=None)
    # With one thread, sums come out the same to the last bit on any number of cores.
    with progress, threadpool_limits(1):
        for group in groups:
            own = sorted({piece.scene for piece in group} | unused) if scenes else []
            regime, found = _fit_regime(group, tuple(own), settings, false_alarms_per_day, seed, progress)
            regimes.append(regime)
            findings.append(found)
            unused = set()
    return Training(Model(tuple(regimes), tuple(scenes), false_alarms_per_day), findings)


def _fit_regime(
    pieces: Sequence[Piece],
    scenes: tuple[int, ...],
    settings: Settings,
    budget: float,
    seed: int,
    progress: "tqdm[Never]",
) -> tuple[Regime, Findings]:
    whole, scales = measure(pieces, settings)
    names, tick_s = tuple(dict.fromkeys(piece.name for piece in pieces)), settings.tick_s
    if (seen := int((whole.seen > 0).sum())) < settings.ticks(LEAST_SEEN_S):
        raise InputError(
            f"Motion can be measured for only {seen * tick_s:.0f} s of {', '.join(names)}; training needs "
            f"{settings.ticks(LEAST_SEEN_S) * tick_s:.0f} s, so record longer, or check the tracking."
        )
    series, patterns = whole, learn_patterns(pieces, scales, settings)
    dynamics, out_of_fold, held_out = fit_chain(series, seed, progress.update)
    calibration = calibrate(series, out_of_fold, patterns)
    if len(scored_ticks(calibration, out_of_fold)) < settings.ticks(LEAST_SEEN_S / 2):
        raise InputError(
            f"The pieces of {', '.join(names)} are too short to forecast in; give pieces of 5 s or more."
        )
    odd = outlier_ticks(series, out_of_fold, patterns, calibration)
    if odd.any():
        progress.total = (progress.total or 0) + FOLDS + 1
        series = whole.without(odd)
        del out_of_fold
        dynamics, out_of_fold, held_out = fit_chain(series, seed, progress.update)
        calibration = calibrate(series, out_of_fold, patterns)
    blind = find_objects(label((whole.seen == 0) & (whole.piece >= 0))[0])
    regime = Regime(
        references=names,
        scenes=scenes,
        duration_s=total_s(pieces) - float(odd.sum()) * tick_s,
        usual_count=usual_count(series),
        usual_seen=series.usual_seen,
        longest_blind_s=max((rows.stop - rows.start for (rows,) in blind), default=0) * tick_s,
        bounds=bounds_of(pieces),
        scales=scales,
        dynamics=dynamics,
        channels=tuple(calibration.channels),
        held_out=held_out,
    )
    scores = held_out_z_scores(calibration, out_of_fold) / calibration.threshold(budget)
    episodes = [
        Exclusion(pieces[whole.piece[rows.start]].name, *whole.times_s[[rows.start, rows.stop - 1]].tolist())
        for (rows,) in find_objects(label(odd & (whole.piece >= 0))[0])
    ]
    return regime, Findings(pieces, whole, scores, out_of_fold.forecasts, episodes)
