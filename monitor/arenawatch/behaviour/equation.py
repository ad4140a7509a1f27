"""A polynomial differential equation z' = f(z), as SINDy finds it."""

import math
from dataclasses import dataclass

import numpy as np

from arenawatch.core.arrays import Floats, Ints

MAX_DEGREE = 5


@dataclass(frozen=True)
class Equation:
    """Term `t` is the product of z ** powers[t]; `coefficients` is (latents, terms)."""

    powers: Ints
    coefficients: Floats

    def __post_init__(self) -> None:
        if self.powers.ndim != 2 or self.coefficients.shape != self.powers.shape[::-1]:
            raise ValueError("an equation's terms and coefficients do not fit")
        if self.powers.dtype.kind != "i" or self.powers.min() < 0 or self.powers.max() > MAX_DEGREE:
            raise ValueError("an equation's powers are out of range")

    @property
    def size(self) -> int:
        return int(self.powers.shape[1])

    @property
    def names(self) -> list[str]:
        return ["z"] if self.size == 1 else [f"z{i + 1}" for i in range(self.size)]

    def rate(self, z: Floats) -> Floats:
        """Return z' for `z` (..., latents)."""
        rate: Floats = np.prod(z[..., None, :] ** self.powers, axis=-1) @ self.coefficients.T
        return rate

    def advance(self, z: Floats, duration: float, max_step: float) -> Floats:
        """Integrate by Runge-Kutta 4. A solution that runs off to infinity comes back not finite."""
        steps = max(1, math.ceil(duration / max_step - 1e-9))
        h = duration / steps
        with np.errstate(over="ignore", invalid="ignore"):
            for _ in range(steps):
                a = self.rate(z)
                b = self.rate(z + h / 2 * a)
                c = self.rate(z + h / 2 * b)
                z = z + h / 6 * (a + 2 * b + 2 * c + self.rate(z + h * c))
        return z

    def term_names(self) -> list[str]:
        """Name each term, such as `z1 z2^2`; the constant's name is empty."""
        return [
            " ".join(name if p == 1 else f"{name}^{p}" for name, p in zip(self.names, row, strict=True) if p)
            for row in self.powers
        ]

    def lines(self) -> list[str]:
        """Write one line for each latent, such as `z1' = -0.52 z1 + 0.1 z2`."""
        terms, lines = self.term_names(), []
        for name, row in zip(self.names, self.coefficients, strict=True):
            parts = [f"{value:.4g} {term}".strip() for value, term in zip(row, terms, strict=True) if value]
            lines.append(f"{name}' = {' + '.join(parts).replace('+ -', '- ') or '0'}")
        return lines
