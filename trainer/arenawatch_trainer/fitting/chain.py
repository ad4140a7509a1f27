"""Fitting the chain of encoder, equation and decoder, once for the model and once without each fold."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from arenawatch.behaviour.equation import Equation
from arenawatch.behaviour.fast.forecast.dynamics import Dynamics
from arenawatch.behaviour.fast.forecast.residuals import Forecaster, Residuals, weighted
from arenawatch.behaviour.fast.regime import HeldOut
from arenawatch.behaviour.fast.settings import Settings
from arenawatch.behaviour.lstm import Dense
from arenawatch.core.arrays import Bools, Floats, Ints, run_lengths
from arenawatch_trainer.fitting.conversion import export_dense, export_lstm
from arenawatch_trainer.fitting.network import Examples, Network, fit_network
from arenawatch_trainer.fitting.series import FOLDS, WARM_UP_S, Series
from arenawatch_trainer.fitting.sindy import SPARSITIES, fit_equation, mean_courses

HORIZONS_S = (0.4, 1.0, 2.0, 4.0, 8.0, 14.0)
LEAST_SHARE = 0.02  # a latent that decodes to less of the features' variance than this is dropped
CLAMP = 0.01  # the share of the reference's latents beyond each of the bounds
TOLERANCE = 0.005  # of the held-out error, given up for an equation with fewer terms
MOST_TERMS = 20  # more cannot be read, and detect no better
BLOCK_TICKS = 8192  # worked on at once, which bounds the memory; also plenty for a sample
LONG_TICKS = 100_000  # from here on three digits must do for a residual, so that a day fits in 2 GB


@dataclass(frozen=True)
class OutOfFold:
    """Each tick's residuals, from the chain that was fitted without its fold."""

    values: np.ndarray  # (ticks, windows + 1, features)
    rhythms: Floats
    ages: Ints  # ticks of unbroken footage behind each


@dataclass(frozen=True)
class Encoded:
    """A trained encoder and decoder with the latent of every tick, waiting for an equation."""

    dynamics: Dynamics
    latents: Floats
    usable: Bools

    def with_equations(self, sparsities: Sequence[float], chosen: Bools) -> list[Dynamics]:
        if (self.usable & chosen).sum() < 2:
            return [self.dynamics] * len(sparsities)
        courses = mean_courses(self.latents, self.usable & chosen)
        equations = (
            fit_equation(courses, self.dynamics.settings.tick_s, sparsity) for sparsity in sparsities
        )
        return [replace(self.dynamics, equation=equation) for equation in equations]


def fit_chain(
    series: Series, seed: int, progress: Callable[[], object]
) -> tuple[Dynamics, OutOfFold, HeldOut]:
    """Choose the sparsest equation whose held-out error is about the least."""
    folds = [fold for fold in range(FOLDS) if series.seen[series.fold != fold].any()]
    encoders, everything = [], np.ones(len(series.seen), bool)
    for chosen in [*(series.fold != fold for fold in folds), everything]:
        encoders.append(_encode(series, chosen, seed))
        progress()
    final = encoders.pop()

    by_fold = [e.with_equations(SPARSITIES, series.fold != f) for f, e in zip(folds, encoders, strict=True)]
    rivals = [list(chains) for chains in zip(*by_fold, strict=True)]
    errors = np.array([_errors(series, folds, encoders, chains) for chains in rivals])
    loss = ((errors[:, 0] / final.dynamics.spread) ** 2).mean(axis=(1, 2))
    equations = final.with_equations(SPARSITIES, everything)
    terms = np.array([np.count_nonzero(each.equation.coefficients) for each in equations])
    loss[terms > max(MOST_TERMS, terms.min())] = np.inf
    best = int(np.flatnonzero(loss <= loss.min() * (1 + TOLERANCE))[-1])

    out_of_fold = _out_of_fold(series, folds, rivals[best])
    warm = out_of_fold.values[
        np.flatnonzero(out_of_fold.ages > 0)[:: 1 + len(out_of_fold.ages) // (4 * BLOCK_TICKS)]
    ]
    refits = [final.with_equations([SPARSITIES[best]], series.fold != fold) for fold in folds]
    held_out = HeldOut(
        np.array([series.settings.ticks(horizon_s) * series.tick_s for horizon_s in HORIZONS_S]),
        errors[best, 0],
        errors[best, 1],
        errors[best, 2],
        np.sqrt(np.einsum("twf,twf->wf", warm, warm, dtype=np.float64) / len(warm)),
        np.array([dynamics.equation.coefficients for (dynamics,) in refits]),
    )
    return equations[best], out_of_fold, held_out


def export(network: Network, examples: Examples, settings: Settings) -> Dynamics:
    """Return the network as the monitor runs it, with a stand-in equation and no bounds on the latent."""
    size = network.head.out_features
    decoder = Dense(
        network.decoder.weight.detach().numpy().T * examples.spread, np.zeros(len(settings.features))
    )
    lstm, head, far = export_lstm(network.lstm)[0], export_dense(network.head), np.full(size, 1e9)
    return Dynamics(
        settings,
        examples.centre,
        examples.spread,
        lstm,
        head,
        -far,
        far,
        _decay(size, settings.tick_s),
        decoder,
    )


def _decay(size: int, tick_s: float) -> Equation:
    return Equation(np.eye(size, dtype=np.int64), -np.eye(size) / (10 * tick_s))


def _encode(series: Series, chosen: Bools, seed: int) -> Encoded:
    """Train, then keep the latents that matter, strongest first, with mean 0 and deviation 1."""
    examples = Examples.of(series, chosen)
    raw = export(fit_network(examples, series.settings, seed), examples, series.settings)
    del examples
    blocks, state, coverage = [], None, series.coverage
    for rows in blocks_of(0, len(coverage)):
        block, state = raw.encode(*weighted(series.features[rows], coverage[rows], raw.centre), state)
        blocks.append(block)
    latents = np.concatenate(blocks)
    usable = (series.seen > 0) & (_ages(series) >= series.settings.ticks(WARM_UP_S))
    known = latents[usable & chosen] if (usable & chosen).sum() > 1 else latents
    mean, deviation = known.mean(axis=0), known.std(axis=0) + 1e-9
    effects = deviation[:, None] * raw.decoder.weight / raw.spread
    shares = (effects**2).sum(axis=1)
    kept = np.argsort(-shares)[: max(1, int((shares >= LEAST_SHARE * shares.sum()).sum()))]
    # The sign is free: let each latent rise with the feature that it says most about.
    unit = (deviation * np.where(effects.max(axis=1) >= -effects.min(axis=1), 1, -1))[kept]
    low, high = np.quantile((known - mean)[:, kept] / unit, [CLAMP, 1 - CLAMP], axis=0)
    dynamics = replace(
        raw,
        head=Dense(raw.head.weight[:, kept] / unit, (raw.head.bias - mean)[kept] / unit),
        low=low,
        high=high,
        equation=_decay(len(kept), series.tick_s),
        decoder=Dense(raw.decoder.weight[kept] * unit[:, None], raw.decoder.bias),
    )
    return Encoded(dynamics, np.clip((latents - mean)[:, kept] / unit, low, high), usable)


def _ages(series: Series) -> Ints:
    """Count the ticks since each run began."""
    return run_lengths(series.piece >= 0)


def _errors(series: Series, folds: list[int], encoders: list[Encoded], chains: list[Dynamics]) -> Floats:
    """Return (3, horizons, features): the held-out errors of the equation, of "no change" and of the mean."""
    squares, counts = np.zeros((2, 3, len(HORIZONS_S), len(series.settings.features)))
    ages = _ages(series)
    for fold, encoded, dynamics in zip(folds, encoders, chains, strict=True):
        origins = np.flatnonzero((series.fold == fold) & encoded.usable)
        origins = origins[:: 1 + len(origins) // BLOCK_TICKS]
        for i, horizon_s in enumerate(HORIZONS_S):
            ahead = series.settings.ticks(horizon_s)
            starts = origins[origins + ahead < len(ages)]
            starts = starts[ages[starts + ahead] > ahead]
            forecast = dynamics.centre + dynamics.decoder(dynamics.ahead(ahead)(encoded.latents[starts]))
            guesses = np.broadcast_arrays(forecast, series.features[starts], dynamics.centre)
            misses = series.features[starts + ahead] - np.array(guesses)
            known = np.isfinite(misses).all(axis=0)
            squares[:, i] += (np.where(known, misses, 0) ** 2).sum(axis=1)
            counts[:, i] += known.sum(axis=0)
    return np.sqrt(squares / np.maximum(counts, 1))


def _out_of_fold(series: Series, folds: list[int], chains: list[Dynamics]) -> OutOfFold:
    size = len(series.seen)
    out_of_fold = OutOfFold(
        np.zeros(
            (size, series.settings.lasting + 1, len(series.settings.features)),
            np.float32 if size < LONG_TICKS else np.float16,
        ),
        np.zeros((size, series.settings.rhythms)),
        np.zeros(size, np.int64),
    )
    for fold, dynamics in zip(folds, chains, strict=True):
        start, stop = np.searchsorted(series.fold, [fold, fold + 1]).tolist()
        for rows, residuals in _residuals(series, dynamics, start, stop):
            out_of_fold.values[rows], out_of_fold.rhythms[rows] = (
                residuals.values[:, 0],
                residuals.rhythms[:, 0],
            )
            out_of_fold.ages[rows] = residuals.ages[:, 0] * (series.piece[rows] >= 0)
    return out_of_fold


def _residuals(
    series: Series, dynamics: Dynamics, start: int, stop: int
) -> Iterator[tuple[slice, Residuals]]:
    forecaster, coverage = Forecaster(dynamics), series.coverage
    times_s = series.tick_s * np.arange(
        len(coverage), dtype=float
    )  # the pieces' own clocks may run backwards
    for rows in blocks_of(max(0, start - 2 * series.settings.windows[-1]), start):
        forecaster.push(series.features[rows, None], coverage[rows, None], times_s[rows])
    for rows in blocks_of(start, stop):
        yield rows, forecaster.push(series.features[rows, None], coverage[rows, None], times_s[rows])


def blocks_of(start: int, stop: int) -> list[slice]:
    return [slice(first, min(first + BLOCK_TICKS, stop)) for first in range(start, stop, BLOCK_TICKS)]
