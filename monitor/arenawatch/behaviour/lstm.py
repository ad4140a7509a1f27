"""One LSTM layer in NumPy, so that the monitor never imports torch."""

from dataclasses import dataclass

import numpy as np

from arenawatch.core.arrays import Floats, product


@dataclass(frozen=True)
class Dense:
    """`weight` is (inputs, outputs)."""

    weight: Floats
    bias: Floats

    def __post_init__(self) -> None:
        if self.weight.ndim != 2 or self.bias.shape != self.weight.shape[1:]:
            raise ValueError("a layer's weight and bias do not fit")

    def __call__(self, inputs: Floats) -> Floats:
        return product(inputs, self.weight) + self.bias


@dataclass(frozen=True)
class Lstm:
    """Gates are in torch's order: input, forget, cell, output. `recurrent` is (width, 4 × width)."""

    entry: Dense
    recurrent: Floats

    def __post_init__(self) -> None:
        if self.recurrent.shape != (self.width, len(self.entry.bias)) or len(self.entry.bias) % 4:
            raise ValueError("an LSTM's weights do not fit")

    @property
    def width(self) -> int:
        return len(self.entry.bias) // 4

    def run(self, inputs: Floats, state: Floats | None = None) -> tuple[Floats, Floats]:
        """Step through `inputs` (steps, ..., inputs) from `state` (2, ..., width), zero if absent.

        Return the outputs (steps, ..., width) and the state after the last step.
        """
        width = self.width
        hidden, cell = np.zeros((2, *inputs.shape[1:-1], width)) if state is None else state
        # sigmoid(x) = (1 + tanh(x / 2)) / 2, so one tanh serves all four gates.
        half = np.repeat([0.5, 0.5, 1.0, 0.5], width)
        rest, recurrent = 1 - half, self.recurrent * half
        outputs = np.empty((*inputs.shape[:-1], width))
        for step, drive in enumerate(self.entry(inputs) * half):
            gates = np.tanh(drive + hidden @ recurrent) * half + rest
            cell = (
                gates[..., width : 2 * width] * cell + gates[..., :width] * gates[..., 2 * width : 3 * width]
            )
            outputs[step] = hidden = gates[..., 3 * width :] * np.tanh(cell)
        return outputs, np.stack([hidden, cell])
