"""The equation of a smoothed latent."""

import warnings
from collections.abc import Sequence
from itertools import pairwise, product

import numpy as np
import pysindy

from arenawatch.behaviour.equation import Equation
from arenawatch.behaviour.paper import RUNAWAY, STEPS_PER_SPAN, PaperModel, Piece
from arenawatch.core.arrays import Floats
from arenawatch_trainer.fitting.conversion import export_equation

FOLDS = 5
HORIZON_SHARES = np.array([0.1, 0.25, 0.5])  # of a fold
MIN_DERIVATIVE_FRAMES = 3


def fit_equation(pieces: Sequence[Piece], span_s: float, degree: int, sparsity: float) -> Equation:
    """Fit with `span_s` scaled to 1, as the authors do, and return the equation in seconds."""
    sindy = pysindy.SINDy(pysindy.STLSQ(threshold=sparsity), pysindy.PolynomialLibrary(degree))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sparsity parameter is too big")  # z' = 0 says as much
        sindy.fit(
            [piece.smoothed[:, None] for piece in pieces],
            t=[(piece.times_s - piece.times_s[0]) / span_s for piece in pieces],
        )
    scaled = export_equation(sindy)
    return Equation(scaled.powers, scaled.coefficients / span_s)


def cross_validate(model: PaperModel) -> tuple[Floats, Floats, Floats]:
    """Fit the equation again without each fold of the latent, and forecast that fold.

    Return the horizons in seconds; the summed squared errors (3, horizons) of the equation, of "no change"
    and of the mean; and the coefficients (folds, 1, terms). The network has seen every fold.
    """
    edges = np.linspace(0, sum(len(piece.times_s) for piece in model.pieces), FOLDS + 1).astype(int)
    lags = np.maximum(1, (HORIZON_SHARES * min(edges[1], model.span_s / model.tick_s)).astype(int))
    degree, max_step_s = int(model.equation.powers.max()), model.span_s / STEPS_PER_SPAN
    squares, coefficients = np.zeros((3, len(lags))), []
    for start, stop in pairwise(edges):
        rest = _cut(model.pieces, 0, start) + _cut(model.pieces, stop, edges[-1])
        equation = fit_equation(rest, model.span_s, degree, model.sparsity)
        coefficients.append(equation.coefficients)
        mean = np.concatenate([piece.latent for piece in rest]).mean()
        for piece, (i, lag) in product(_cut(model.pieces, start, stop), enumerate(lags)):
            before, after = piece.latent[:-lag], piece.latent[lag:]
            solved = equation.advance(before[:, None], lag * model.tick_s, max_step_s)[:, 0]
            solved = np.where(np.abs(solved) < RUNAWAY, solved, RUNAWAY)
            squares[:, i] += [((after - guess) ** 2).sum() for guess in (solved, before, mean)]
    return lags * model.tick_s, squares, np.array(coefficients)


def _cut(pieces: Sequence[Piece], start: int, stop: int) -> list[Piece]:
    """Return the frames `start:stop`, counted through all the pieces."""
    parts = []
    for piece in pieces:
        rows = slice(max(start, 0), max(stop, 0))
        if len(piece.times_s[rows]) >= MIN_DERIVATIVE_FRAMES:
            parts.append(Piece(piece.times_s[rows], piece.latent[rows], piece.smoothed[rows]))
        start, stop = start - len(piece.times_s), stop - len(piece.times_s)
    return parts
