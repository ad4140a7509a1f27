"""The model: everything that affects a verdict, and its file."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec
import numpy as np

from arenawatch import archive
from arenawatch.arrays import Floats, require
from arenawatch.detection.calibration import BUDGET_RANGE, Calibration
from arenawatch.detection.dynamics import Dynamics
from arenawatch.detection.figures import FIGURES
from arenawatch.detection.group import Scales
from arenawatch.detection.residuals import LASTING
from arenawatch.errors import InputError
from arenawatch.tracking.look import Look

METHOD = "monitor"


@dataclass(frozen=True)
class HeldOut:
    """How the chain did on footage that it was not fitted on, in root mean squares of stored figures."""

    horizons_s: Floats
    errors: Floats  # (horizons, figures), of the equation's forecast
    no_change_errors: Floats  # the same, had the last value been the forecast
    mean_errors: Floats  # and had the mean been
    window_errors: Floats  # (windows + 1, figures)
    fold_coefficients: Floats  # (folds, latents, terms): the equation fitted again without each fold

    def __post_init__(self) -> None:
        shapes = {errors.shape for errors in (self.errors, self.no_change_errors, self.mean_errors)}
        require(self.horizons_s.ndim == 1 and shapes == {(len(self.horizons_s), len(FIGURES))})
        require(self.window_errors.shape == (LASTING + 1, len(FIGURES)))


@dataclass(frozen=True)
class Regime:
    """One way of being normal, such as by day, by night or at feeding, and the looks under which it is."""

    references: tuple[str, ...]
    looks: tuple[int, ...]
    duration_s: float
    usual_count: float  # present
    usual_seen: float  # followed from one tick to the next, when tracking goes well
    longest_blind_s: float
    bounds: tuple[float, float, float, float]  # left, top, right, bottom
    scales: Scales
    dynamics: Dynamics
    calibration: Calibration
    held_out: HeldOut

    def __post_init__(self) -> None:
        require(
            min(self.usual_seen, self.duration_s) > 0 and min(self.usual_count, self.longest_blind_s) >= 0
        )
        require(len(self.held_out.fold_coefficients))
        require(self.held_out.fold_coefficients.shape[1:] == self.dynamics.equation.coefficients.shape)


@dataclass(frozen=True)
class Model:
    """`looks` is empty if it was trained on tracks. Positions are in pixels of the first look."""

    regimes: tuple[Regime, ...]
    looks: tuple[Look, ...]
    false_alarms_per_day: float

    def __post_init__(self) -> None:
        require(BUDGET_RANGE[0] <= self.false_alarms_per_day <= BUDGET_RANGE[1])
        require(len({(r.dynamics.tick_s, r.calibration.causes.tobytes()) for r in self.regimes}) == 1)
        require({look for regime in self.regimes for look in regime.looks} == set(range(len(self.looks))))

    @property
    def tick_s(self) -> float:
        return self.regimes[0].dynamics.tick_s

    @property
    def arena(self) -> tuple[Floats, Floats]:
        """The lowest x and y, and the highest, of all regimes."""
        corners = np.reshape([regime.bounds for regime in self.regimes], (-1, 2))
        return corners.min(axis=0), corners.max(axis=0)

    @cached_property
    def identity(self) -> str:
        """A short hash of the content."""
        content = msgspec.msgpack.encode(self, enc_hook=lambda array: array.tobytes())
        return hashlib.sha256(content).hexdigest()[:12]

    def equation_lines(self, look: int = 0) -> list[str]:
        regime = next(regime for regime in self.regimes if look in regime.looks or not self.looks)
        return regime.dynamics.equation.lines()

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        archive.save(Path(path), METHOD, self, overwrite=overwrite)


def load_model(path: str | Path) -> Model:
    """Read a model file written by `arenawatch train`."""
    if archive.method_of(Path(path)) == "paper":
        raise InputError(
            f"{path} was trained with --method paper, whose latent is a clock for one clip and would alert "
            "on all later footage; use it with `scan` for comparison, or train again without --method."
        )
    return archive.load(Path(path), {METHOD: Model})
