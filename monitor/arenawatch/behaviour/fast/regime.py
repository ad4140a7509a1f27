"""What the fast scorer knows of one way of being normal."""

from dataclasses import dataclass
from functools import cached_property

from arenawatch.behaviour.fast.channels import Calibration, Channel
from arenawatch.behaviour.fast.dynamics import Dynamics
from arenawatch.behaviour.fast.features import FEATURES
from arenawatch.behaviour.fast.group import Scales
from arenawatch.behaviour.fast.settings import Settings
from arenawatch.core.arrays import Floats, require


@dataclass(frozen=True)
class HeldOut:
    """How the forecast did on footage that it was not fitted on, in root mean squares of stored features."""

    horizons_s: Floats
    errors: Floats  # (horizons, features), of the equation's forecast
    no_change_errors: Floats  # the same, had the last value been the forecast
    mean_errors: Floats  # and had the mean been
    window_errors: Floats  # (windows + 1, features)
    fold_coefficients: Floats  # (folds, latents, terms): the equation fitted again without each fold


@dataclass(frozen=True)
class Regime:
    """One way of being normal, such as by day, by night or at feeding, and the scenes in which it is."""

    references: tuple[str, ...]
    scenes: tuple[int, ...]
    duration_s: float
    usual_count: float  # present
    usual_seen: float  # followed from one tick to the next, when tracking goes well
    longest_blind_s: float
    bounds: tuple[float, float, float, float]  # left, top, right, bottom
    scales: Scales
    dynamics: Dynamics
    channels: tuple[Channel, ...]
    held_out: HeldOut

    def __post_init__(self) -> None:
        held, features = self.held_out, len(self.settings.features)
        require(
            min(self.usual_seen, self.duration_s) > 0 and min(self.usual_count, self.longest_blind_s) >= 0
        )
        shapes = {errors.shape for errors in (held.errors, held.no_change_errors, held.mean_errors)}
        require(held.horizons_s.ndim == 1 and shapes == {(len(held.horizons_s), features)})
        require(
            held.window_errors.shape == (self.settings.lasting + 1, features) and len(held.fold_coefficients)
        )
        require(held.fold_coefficients.shape[1:] == self.dynamics.equation.coefficients.shape)
        require(self.calibration)

    @property
    def settings(self) -> Settings:
        return self.dynamics.settings

    @cached_property
    def calibration(self) -> Calibration:
        return Calibration(self.channels, self.settings)

    def natural(self, feature: str, value: float) -> float:
        """Turn a stored feature into the positions' own units and seconds."""
        scales, quantity = self.scales, FEATURES[feature]
        factor, origin = {
            "speed": (scales.speed, 0.0),
            "acceleration": (scales.speed / self.settings.tick_s, 0.0),
            "length": (scales.size, 0.0),
            "x": (scales.deviation[0], scales.centre[0]),
            "y": (scales.deviation[1], scales.centre[1]),
            "": (1.0, 0.0),
        }[quantity.unit]
        return quantity.multiple(float(value)) * factor + origin
