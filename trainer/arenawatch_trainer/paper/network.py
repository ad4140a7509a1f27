"""Fitting the paper's LSTM-VAE.

The network and the loss are the authors'. The search is not: it starts from an unfolded latent, and solves
for the last layer instead of learning it, which reaches a lower error in seconds.
"""

import math

import numpy as np
import torch
from scipy.sparse.csgraph import dijkstra, minimum_spanning_tree
from scipy.spatial.distance import cdist
from torch import Tensor, nn
from tqdm import tqdm

from arenawatch.behaviour.lstm import Dense
from arenawatch.behaviour.paper import Autoencoder
from arenawatch.core.arrays import Floats
from arenawatch_trainer.fitting.conversion import export_dense, export_lstm
from arenawatch_trainer.fitting.seeding import repeatable
from arenawatch_trainer.paper.settings import PaperSettings

RECONSTRUCTION_WEIGHT = 1000  # the authors', against a weight of 1 for the KL term
STEPS, BATCH_PER_UNIT, MIN_BATCH = 6000, 8, 256  # a batch must overdetermine the last layer
FAST_RATE, SLOW_RATE = 1e-2, 1e-3  # what would shift the latent under the decoder learns slowly
WARM_UP_STEPS = 100
CHAINED_SHARE = 0.4  # of the steps; in the rest only the paper's loss acts
LANDMARKS = 1500  # frames in the chain, whose cost grows with their square
REACH = math.sqrt(3)  # an even spread over ±√3 has the prior's variance
START_LOG_VARIANCE = -12.0  # sampling noise well under the step from one frame to the next
GATE_SLOPE = 20.0  # each gate starts out switching within a few hundredths of the latent's range
STACK_GAIN = 4.0  # a single LSTM step shrinks its input about this much
RIDGE = 1e-5  # keeps the last layer solvable while units are alike
BLOCK_FRAMES = 10_000  # encoded at once, which bounds the memory


class Network(nn.Module):
    """All but the decoder's last, linear layer."""

    def __init__(self, coordinates: int, width: int, layers: int) -> None:
        super().__init__()
        self.encoder, self.decoder = nn.LSTM(coordinates, width, layers), nn.LSTM(1, width, layers)
        self.to_mean, self.to_log_variance = nn.Linear(width, 1), nn.Linear(width, 1)
        self.from_latent = nn.Linear(1, width)
        with torch.no_grad():
            self.to_log_variance.bias.fill_(START_LOG_VARIANCE)
            for stack in (self.encoder, self.decoder):
                for layer in range(1, layers):
                    stack.get_parameter(f"weight_ih_l{layer}").mul_(STACK_GAIN)
            # Spread the points at which the first layer's gates switch evenly along the latent.
            line = torch.stack([self.from_latent.weight.normal_()[:, 0], self.from_latent.bias.normal_()], 1)
            slopes = GATE_SLOPE * torch.randn(4 * width)
            knots = (
                torch.linspace(-REACH, REACH, width).repeat(4) + torch.randn(4 * width) * 2 * REACH / width
            )
            gates = self.decoder.get_parameter("weight_hh_l0")
            gates.addmm_(torch.stack([slopes, -slopes * knots], 1) - gates @ line, torch.linalg.pinv(line))

    def encode(self, states: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.encoder(states[None])[0][0]
        return self.to_mean(hidden), self.to_log_variance(hidden)

    def features(self, latent: Tensor) -> Tensor:
        hidden = self.from_latent(latent).repeat(self.decoder.num_layers, 1, 1)
        features: Tensor = self.decoder(torch.zeros_like(latent)[None], (hidden, torch.zeros_like(hidden)))[0]
        return features[0]


def chain_order(states: Floats) -> Floats:
    """Place each state along the shortest tree that joins them all, from its positions alone.

    From a random start, a latent of size 1 often folds, so that far-apart states share a value.
    """
    tree = minimum_spanning_tree(cdist(states, states) + 1e-6)  # a distance of 0 would read as no edge
    end = dijkstra(tree, directed=False, indices=[0]).argmax()
    ranks = dijkstra(tree, directed=False, indices=[end])[0].argsort().argsort()
    order: Floats = np.linspace(-REACH, REACH, len(states))[ranks]
    return order


def fit_autoencoder(paths: Floats, settings: PaperSettings, seed: int) -> Autoencoder:
    """Fit `paths` (frames, objects, 2), which have no gaps. Their order plays no part."""
    low, mean, extent = paths.min(axis=0), paths.mean(axis=0), np.ptp(paths, axis=0)
    extent[extent < 1e-9 * extent.max()] = extent.max()  # a coordinate that never changes
    states = torch.from_numpy(((paths - mean) / extent).reshape(len(paths), -1)).float()
    with repeatable(seed):
        network = Network(states.shape[1], settings.width, settings.layers)
        _descend(network, states, settings)
        with torch.no_grad():
            features = torch.cat(
                [network.features(network.encode(part)[0]) for part in torch.split(states, BLOCK_FRAMES)]
            )
            weight, bias = (part.double().numpy() for part in _last_layer(features, states))
    return Autoencoder(
        low,
        extent,
        mean,
        export_lstm(network.encoder),
        export_dense(network.to_mean),
        export_dense(network.from_latent),
        export_lstm(network.decoder),
        Dense(weight, bias),
    )


def _last_layer(features: Tensor, states: Tensor) -> tuple[Tensor, Tensor]:
    """Solve by least squares, which also serves SmoothL1: for errors under 1 that is half the square."""
    centre = features.mean(dim=0)
    centred = (features.detach() - centre.detach()).double()
    gram = centred.T @ centred + RIDGE * len(centred) * torch.eye(len(centre))
    weight = torch.linalg.solve(gram, centred.T @ states.double()).float()
    return weight, states.mean(dim=0) - centre @ weight


def _descend(network: Network, states: Tensor, settings: PaperSettings) -> None:
    batch = max(MIN_BATCH, BATCH_PER_UNIT * settings.width)
    steps = settings.epochs * math.ceil(len(states) / batch) if settings.epochs else STEPS
    chained_steps = CHAINED_SHARE * steps if settings.start == "chain" else 0
    landmarks = states[torch.randperm(len(states))[:LANDMARKS]]
    chain = torch.from_numpy(chain_order(landmarks.double().numpy())).float()[:, None]
    error = (nn.MSELoss if settings.loss == "mse" else nn.SmoothL1Loss)(reduction="sum")
    encoder = [
        value for name, value in network.named_parameters() if not name.startswith(("decoder", "from"))
    ]
    optimizer = torch.optim.Adam(
        [
            {"params": part}
            for part in (network.decoder.parameters(), encoder, network.from_latent.parameters())
        ],
        betas=(0.9, 0.99),
        fused=True,
    )
    rng = np.random.default_rng(torch.initial_seed())
    for step in tqdm(range(steps), "Training", leave=False, unit="step", disable=None):
        share = min(1, (step + 1) / min(WARM_UP_STEPS, steps / 10), 2 - 2 * step / steps)
        rates = FAST_RATE, FAST_RATE if step < chained_steps else SLOW_RATE, SLOW_RATE
        for group, rate in zip(optimizer.param_groups, rates, strict=True):
            group["lr"] = share * rate
        pool = landmarks if step < chained_steps else states
        chosen = torch.from_numpy(rng.choice(len(pool), min(batch, len(pool)), replace=False))
        inputs = pool[chosen]
        mean, log_variance = network.encode(inputs)
        if step < chained_steps:
            latent = chain[chosen]
            latent_loss = RECONSTRUCTION_WEIGHT * (mean - latent).square().sum()
        else:
            latent = mean + torch.randn_like(mean) * (log_variance / 2).exp()
            latent_loss = (mean.square() + log_variance.exp() - log_variance - 1).sum() / 2
        features = network.features(latent)
        weight, bias = _last_layer(features, inputs)
        loss = RECONSTRUCTION_WEIGHT * error(features @ weight + bias, inputs) + latent_loss
        optimizer.zero_grad()
        (loss / len(inputs)).backward()
        optimizer.step()
