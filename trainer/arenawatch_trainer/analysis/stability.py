"""Where an equation comes to rest, and how fast it gets there."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import Polynomial

from arenawatch.behaviour.equation import Equation
from arenawatch.core.arrays import Floats

NEUTRAL_PER_S = 1e-12


@dataclass(frozen=True)
class Mode:
    """A small push along a mode shrinks by e in `time_constant_s`, or grows if `rate_per_s` is positive."""

    rate_per_s: float
    time_constant_s: float | None
    period_s: float | None  # if it oscillates
    latent: str  # the one that takes most part in it


@dataclass(frozen=True)
class FixedPoint:
    z: list[float]
    stability: str  # stable, unstable, saddle or neutral
    modes: list[Mode]  # the slowest to fade first


def fixed_points(equation: Equation) -> list[FixedPoint]:
    """Return the isolated fixed points of an equation that is linear or has one latent."""
    if equation.size == 1:
        rate = Polynomial(np.bincount(equation.powers[:, 0], equation.coefficients[0])).trim()
        roots = np.unique([root.real for root in rate.roots() if not root.imag])
        return [_described(equation, np.array([z]), np.array([[rate.deriv()(z)]])) for z in roots]
    constant = equation.rate(np.zeros(equation.size))
    jacobian = (equation.rate(np.eye(equation.size)) - constant).T
    if np.linalg.matrix_rank(jacobian) < equation.size:
        return []
    return [_described(equation, np.linalg.solve(jacobian, -constant) + 0.0, jacobian)]


def _described(equation: Equation, z: Floats, jacobian: Floats) -> FixedPoint:
    values, vectors = np.linalg.eig(jacobian)
    # Participation factors, unlike eigenvectors, do not credit a mode to latents that it merely drives.
    parts = np.abs(vectors * np.linalg.pinv(vectors).T)
    modes = [
        Mode(
            float(value.real),
            1 / abs(float(value.real)) if abs(value.real) > NEUTRAL_PER_S else None,
            2 * math.pi / float(value.imag) if value.imag else None,
            equation.names[part.argmax()],
        )
        for value, part in zip(values, parts.T, strict=True)
        if value.imag >= 0
    ]
    grows, fades = values.real > NEUTRAL_PER_S, values.real < -NEUTRAL_PER_S
    if grows.any():
        stability = "saddle" if fades.any() else "unstable"
    else:
        stability = "stable" if fades.all() else "neutral"
    return FixedPoint(z.tolist(), stability, sorted(modes, key=lambda mode: -mode.rate_per_s))
