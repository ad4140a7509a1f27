"""The learnt chain from figures to latent, along the equation, and back to figures."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from arenawatch.arrays import Floats, require
from arenawatch.detection.equation import Equation
from arenawatch.detection.figures import FIGURES
from arenawatch.detection.lstm import Dense, Lstm
from arenawatch.detection.ticks import ticks_in

# Forecasts start this long ago, and are compared with the mean of what came since.
WINDOWS_S = (0.4, 1.2, 4.0, 8.0, 14.0)
INPUT_LIMIT = 4.0  # standard deviations; the network has seen nothing further out


def window_ticks(tick_s: float) -> list[int]:
    return [ticks_in(window_s, tick_s) for window_s in WINDOWS_S]


def encoder_inputs(deviations: Floats, weights: Floats, spread: Floats) -> Floats:
    """Join the weighted, standardised figures and how much of the group was missed."""
    return np.hstack([np.clip(deviations / spread, -INPUT_LIMIT, INPUT_LIMIT), 1 - weights[:, :1]])


@dataclass(frozen=True)
class Dynamics:
    """`head` reads the LSTM's output beside its input. `decoder` gives each figure's distance from `centre`.

    A latent is held between `low` and `high`, so that a forecast never follows the group out of the normal.
    """

    tick_s: float
    centre: Floats
    spread: Floats
    lstm: Lstm
    head: Dense
    low: Floats
    high: Floats
    equation: Equation
    decoder: Dense

    def __post_init__(self) -> None:
        figures, latents = len(FIGURES), self.equation.size
        require(0.1 <= self.tick_s < 1e6 and self.equation.powers.sum(axis=1).max() <= 1)
        require(self.centre.shape == self.spread.shape == (figures,) and self.spread.min() > 0)
        require(
            len(self.lstm.entry.weight) == figures + 1 and self.low.shape == self.high.shape == (latents,)
        )
        require(self.head.weight.shape == (self.lstm.width + figures + 1, latents))
        require(self.decoder.weight.shape == (latents, figures))
        require((self.low <= self.high).all())
        require(np.abs(self.courses).max() < 1e6)

    def encode(
        self, deviations: Floats, weights: Floats, state: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """Return a latent for each tick, and the LSTM's state after the last."""
        inputs = encoder_inputs(deviations, weights, self.spread)
        outputs, state = self.lstm.run(inputs, state)
        return np.clip(self.head(np.hstack([outputs, inputs])), self.low, self.high), state

    @cached_property
    def courses(self) -> Floats:
        """Solve the equation from the origin and from each unit vector: (ticks, 1 + latents, latents).

        The equation is linear, so every other solution is a mixture of these.
        """
        states = [np.eye(self.equation.size + 1, self.equation.size, -1)]
        for _ in range(window_ticks(self.tick_s)[-1]):
            states.append(self.equation.advance(states[-1], self.tick_s, self.tick_s / 2))
        return np.array(states)

    def ahead(self, ticks: int) -> Dense:
        """Return the map from a latent to its forecast so many ticks later."""
        return _mixture(self.courses[ticks])

    @cached_property
    def window_forecasts(self) -> list[Dense]:
        """For each window, the map from the latent at its start to the figures' mean over it."""
        return [
            _mixture(self.decoder(self.courses[1 : k + 1].mean(axis=0))) for k in window_ticks(self.tick_s)
        ]


def _mixture(solutions: Floats) -> Dense:
    return Dense(solutions[1:] - solutions[0], solutions[0])
