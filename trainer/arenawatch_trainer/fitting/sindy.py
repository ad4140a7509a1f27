"""The equation z' = A z, by SINDy on the average course that follows a state.

A latent is jolted by every animal's whim, so its own derivative is mostly noise, and a fit to it forgets
too fast. What follows a state on average is smooth, and is what the monitor has to forecast.
"""

import warnings
from dataclasses import replace

import numpy as np
import pysindy

from arenawatch.behaviour.equation import Equation
from arenawatch.core.arrays import Bools, Floats
from arenawatch_trainer.fitting.conversion import export_equation

COURSE_TICKS = 10
SPARSITIES = (0.0, 0.15, 0.3, 0.5, 0.8, 10.0)  # a term is dropped below this share of its latent's whole rate
SLOWEST_TICKS = 600  # every mode must decay at least this fast


def mean_courses(latents: Floats, usable: Bools) -> Floats:
    """Return (latents, ticks, latents): the expected course from states that span the ones seen."""
    size = latents.shape[1]
    starts = np.linalg.cholesky(latents[usable].T @ latents[usable] / usable.sum() + 1e-6 * np.eye(size)).T
    courses, unbroken = [starts], usable
    for lag in range(1, COURSE_TICKS + 1):
        unbroken = unbroken[:-1] & usable[lag:]
        before, after = latents[:-lag][unbroken], latents[lag:][unbroken]
        courses.append(starts @ np.linalg.solve(before.T @ before + np.eye(size), before.T @ after))
    return np.stack(courses, axis=1)


def fit_equation(courses: Floats, tick_s: float, sparsity: float) -> Equation:
    """Fit in seconds. The result is stable, so its forecasts stay bounded from any state."""
    states, rates = (courses[:, 1:] + courses[:, :-1]) / 2, np.diff(courses, axis=1) / tick_s
    whole = np.sqrt((rates**2).mean(axis=(0, 1)) / (states**2).mean()) + 1e-9
    sindy = pysindy.SINDy(
        optimizer=pysindy.STLSQ(threshold=sparsity, alpha=0.01),
        feature_library=pysindy.PolynomialLibrary(degree=1, include_bias=False),
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sparsity parameter is too big")
        sindy.fit(list(states), t=tick_s, x_dot=list(rates / whole))
    equation = export_equation(sindy)
    # A threshold cannot tell a slow decay from none, so each latent keeps its own term.
    matrix, flat = np.zeros_like(equation.coefficients), states.reshape(-1, len(whole))
    for latent, kept in enumerate((equation.coefficients != 0) | np.eye(len(whole), dtype=bool)):
        matrix[latent, kept] = np.linalg.lstsq(flat[:, kept], rates[..., latent].ravel())[0]
    shortfall = np.linalg.eigvals(matrix).real.max() + 1 / (SLOWEST_TICKS * tick_s)
    return replace(equation, coefficients=matrix - max(shortfall, 0) * np.eye(len(matrix)))
