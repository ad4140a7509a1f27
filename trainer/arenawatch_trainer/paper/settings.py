"""The published method's options. The defaults are those of the authors' ant model."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class PaperSettings:
    layers: int = 2
    width: int = 32
    loss: Literal["mse", "smoothl1"] = "mse"
    path_window: int = 0  # frames of Savitzky–Golay, order 2; 0 leaves the paths as they are
    latent_window: int = 51  # frames of Savitzky–Golay, order 1
    degree: int = 2
    sparsity: float = 0.001  # STLSQ's threshold, with time scaled to 0…1
    epochs: int | None = None  # by default a fixed number of steps, however long the reference
    start: Literal["chain", "random"] = "chain"  # see `network.chain_order`
