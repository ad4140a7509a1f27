"""The causal LSTM-VAE, trained so that its latent, advanced by linear dynamics, decodes to the future."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from arenawatch.behaviour.fast.forecast.dynamics import encoder_inputs
from arenawatch.behaviour.fast.forecast.residuals import weighted
from arenawatch.behaviour.fast.settings import Settings
from arenawatch.core.arrays import Bools, Floats
from arenawatch_trainer.fitting.floors import floors_of
from arenawatch_trainer.fitting.seeding import repeatable
from arenawatch_trainer.fitting.series import Series

LATENTS, WIDTH = 8, 16
STEPS, BATCH = 200, 24
SEQUENCE, BURN_IN = 56, 8  # ticks in an example, and those at its start that only fill the LSTM's memory
# Training visits no more ticks than this anyway, so a longer reference is sampled in even stretches.
MOST_TICKS, STRETCH_TICKS = 80_000, 1500
LEARNING_RATE = 0.02
KL_WEIGHT = 0.01
SIMPLICITY = 0.002  # the price of each coupling and each weight: fewer terms, and less overfitting
# Where the group is changes slowly and would fill the latent, though motion is what needs forecasting.
MINOR = {"spread", "centre_x", "centre_y", "outward", "rarity", "rotation", "polarisation", "inflow"}
MINOR_WEIGHT = 0.3
COUPLING_GAIN = 0.1  # rates are per tick, so a whole step of the optimiser would be too coarse for a coupling
LEAST_DECAY = 0.003  # per tick; keeps the matrix of rates invertible


@dataclass(frozen=True)
class Examples:
    """Each tick's input, and the standardised means of the windows that follow it, the tick itself first."""

    centre: Floats
    spread: Floats
    inputs: Tensor  # (ticks, features + 1)
    targets: Tensor  # (ticks, windows + 1, features)
    weights: Tensor

    @classmethod
    def of(cls, series: Series, chosen: Bools) -> "Examples":
        """Nothing outside the `chosen` ticks is learnt from."""
        every, names = math.ceil(len(chosen) / MOST_TICKS), series.settings.features
        rows = np.arange(len(chosen)) // STRETCH_TICKS % every == 0
        values, weights = weighted(
            series.features[rows], (series.coverage * chosen)[rows], np.zeros(len(names))
        )
        total = weights.sum(axis=0) + 1e-9
        centre = values.sum(axis=0) / total
        values -= weights * centre
        spread = np.hypot(np.sqrt((values * values).sum(axis=0) / total), floors_of(names))
        inputs = encoder_inputs(values, weights, spread, limit := series.settings.input_limit)
        sums, seen = (np.cumsum(np.vstack([0 * centre, v]), axis=0) for v in (inputs[:, :-1], weights))
        spans = [(0, 1), *((1, 1 + k) for k in series.settings.windows)]
        targets, trust = torch.empty(2, len(values), len(spans), len(names))
        for i, (first, last) in enumerate(spans):
            start, stop = (np.minimum(np.arange(len(values)) + k, len(values)) for k in (first, last))
            share = seen[stop] - seen[start]
            targets[:, i] = torch.from_numpy((sums[stop] - sums[start]) / np.maximum(share, 1e-3))
            # Long windows overlap, so they hold fewer lessons and are sooner learnt by heart.
            trust[:, i] = torch.from_numpy(
                (share / (last - first)) ** 2 * (weights[:, :1] > 0) / np.sqrt(last - first)
            )
        trust *= torch.tensor([MINOR_WEIGHT if name in MINOR else 1.0 for name in names])
        return cls(centre, spread, torch.from_numpy(inputs).float(), targets.clamp_(-limit, limit), trust)


class Network(nn.Module):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        inputs = len(settings.features) + 1
        self.lstm = nn.LSTM(inputs, WIDTH, batch_first=True)
        self.head = nn.Linear(WIDTH + inputs, LATENTS)
        self.log_deviation = nn.Parameter(torch.full((LATENTS,), -1.5))
        self.decoder = nn.Linear(LATENTS, len(settings.features), bias=False)
        # Decay plus rotation is stable whatever the values. Both are per tick.
        self.log_decay = nn.Parameter(torch.linspace(-1.5, -4, LATENTS))
        self.coupling = nn.Parameter(torch.zeros(LATENTS, LATENTS))
        self.windows = settings.windows

    def encode(self, inputs: Tensor) -> Tensor:
        means: Tensor = self.head(torch.cat([self.lstm(inputs)[0], inputs], dim=-1))
        return means

    def window_maps(self) -> Tensor:
        """Return, for the present and for each window, the map from a latent to its mean over that time."""
        rotation = self.coupling.triu(1) - self.coupling.triu(1).T
        rates = COUPLING_GAIN * rotation - torch.diag(self.log_decay.exp() + LEAST_DECAY)
        spans, identity = torch.tensor(self.windows)[:, None, None], torch.eye(LATENTS)
        ends = torch.linalg.matrix_exp(rates * torch.cat([spans + 0.5, torch.full((1, 1, 1), 0.5)]))
        return torch.cat([identity[None], torch.linalg.solve(rates, ends[:-1] - ends[-1]) / spans])

    def loss(self, inputs: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
        means = self.encode(inputs)[:, BURN_IN::2]
        latents = means + self.log_deviation.exp() * torch.randn_like(means)
        forecasts = latents @ (self.decoder.weight @ self.window_maps()).flatten(0, 1).T
        error = ((forecasts - targets.flatten(2)) ** 2 * weights.flatten(2)).sum() / (weights.sum() + 1e-6)
        variance = (2 * self.log_deviation).exp()
        divergence = 0.5 * ((means**2).mean(dim=(0, 1)) + variance - variance.log() - 1).mean()
        priced = self.head.weight, self.head.weight[:, :WIDTH], self.decoder.weight  # memory costs double
        size = self.coupling.abs().sum() + sum(w.abs().sum() for w in priced) / 10
        loss: Tensor = error + KL_WEIGHT * divergence + SIMPLICITY * size
        return loss


def fit_network(examples: Examples, settings: Settings, seed: int) -> Network:
    """Train for a fixed number of steps, so that a day of reference takes no longer than a minute of it."""
    with repeatable(seed):
        return _fit(examples, Network(settings))


def _fit(examples: Examples, network: Network) -> Network:
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, LEARNING_RATE, total_steps=STEPS, pct_start=0.15
    )
    seen = torch.nonzero(examples.weights[:, 0, 0])[:, 0]
    for _ in range(STEPS):
        middles = seen[torch.randint(len(seen), (BATCH, 1))]
        rows = (middles + torch.arange(SEQUENCE) - SEQUENCE // 2) % len(examples.inputs)
        scored = rows[:, BURN_IN::2]
        optimiser.zero_grad()
        torch.autograd.backward(
            network.loss(examples.inputs[rows], examples.targets[scored], examples.weights[scored])
        )
        optimiser.step()
        schedule.step()
    return network
