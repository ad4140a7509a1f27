"""From torch and pysindy to the plain arrays that the monitor runs."""

from typing import Any

import numpy as np
import torch

from arenawatch.behaviour.equation import Equation
from arenawatch.behaviour.lstm import Dense, Lstm
from arenawatch.core.arrays import Floats


def export_dense(layer: torch.nn.Linear) -> Dense:
    return Dense(_plain(layer.weight).T, _plain(layer.bias))


def export_lstm(stack: torch.nn.LSTM) -> tuple[Lstm, ...]:
    arrays = {name: _plain(value) for name, value in stack.named_parameters()}
    return tuple(
        Lstm(
            Dense(arrays[f"weight_ih_l{i}"].T, arrays[f"bias_ih_l{i}"] + arrays[f"bias_hh_l{i}"]),
            arrays[f"weight_hh_l{i}"].T,
        )
        for i in range(stack.num_layers)
    )


def export_equation(sindy: Any) -> Equation:
    """Take the equation of a fitted `pysindy.SINDy` that has a polynomial library."""
    return Equation(np.array(sindy.feature_library.powers_, np.int64), np.array(sindy.coefficients()))


def _plain(tensor: torch.Tensor) -> Floats:
    return tensor.detach().numpy().astype(np.float64)
