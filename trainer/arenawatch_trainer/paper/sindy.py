"""The equation of a smoothed latent."""

import warnings
from collections.abc import Sequence

import pysindy

from arenawatch.detection.equation import Equation
from arenawatch.detection.paper import Piece
from arenawatch_trainer.exporting import export_equation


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
