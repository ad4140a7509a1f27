"""The learnt chain from features to latent, along the equation, and back to features."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from arenawatch.behaviour.equation import Equation
from arenawatch.behaviour.fast.settings import Settings
from arenawatch.behaviour.lstm import Dense, Lstm
from arenawatch.core.arrays import Floats, require


def encoder_inputs(deviations: Floats, weights: Floats, spread: Floats, limit: float) -> Floats:
    """Join the weighted, standardised features and how much of the group was missed."""
    return np.concatenate([np.clip(deviations / spread, -limit, limit), 1 - weights[..., :1]], axis=-1)


@dataclass(frozen=True)
class Dynamics:
    """`head` reads the LSTM's output beside its input. `decoder` gives each feature's distance from `centre`.

    A latent is held between `low` and `high`, so that a forecast never follows the group out of the normal.
    """

    settings: Settings
    centre: Floats
    spread: Floats
    lstm: Lstm
    head: Dense
    low: Floats
    high: Floats
    equation: Equation
    decoder: Dense

    def __post_init__(self) -> None:
        features, latents = len(self.settings.features), self.equation.size
        require(self.equation.powers.sum(axis=1).max() <= 1)
        require(self.centre.shape == self.spread.shape == (features,) and self.spread.min() > 0)
        require(
            len(self.lstm.entry.weight) == features + 1 and self.low.shape == self.high.shape == (latents,)
        )
        require(self.head.weight.shape == (self.lstm.width + features + 1, latents))
        require(self.decoder.weight.shape == (latents, features))
        require((self.low <= self.high).all())
        require(np.abs(self.courses).max() < 1e6)

    def encode(
        self, deviations: Floats, weights: Floats, state: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """Return a latent for each tick, and the LSTM's state after the last."""
        inputs = encoder_inputs(deviations, weights, self.spread, self.settings.input_limit)
        outputs, state = self.lstm.run(inputs, state)
        return np.clip(self.head(np.concatenate([outputs, inputs], axis=-1)), self.low, self.high), state

    @cached_property
    def courses(self) -> Floats:
        """Solve the equation from the origin and from each unit vector: (ticks, 1 + latents, latents).

        The equation is linear, so every other solution is a mixture of these.
        """
        states = [np.eye(self.equation.size + 1, self.equation.size, -1)]
        for _ in range(self.settings.windows[-1]):
            states.append(self.equation.advance(states[-1], self.settings.tick_s, self.settings.tick_s / 2))
        return np.array(states)

    def ahead(self, ticks: int) -> Dense:
        """Return the map from a latent to its forecast so many ticks later."""
        return _mixture(self.courses[ticks])

    @cached_property
    def window_forecasts(self) -> list[Dense]:
        """For each window, the map from the latent at its start to the features' mean over it."""
        return [_mixture(self.decoder(self.courses[1 : k + 1].mean(axis=0))) for k in self.settings.windows]


def _mixture(solutions: Floats) -> Dense:
    return Dense(solutions[1:] - solutions[0], solutions[0])
