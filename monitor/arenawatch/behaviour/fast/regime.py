"""What the fast scorer knows of one way of being normal."""

from dataclasses import dataclass
from functools import cached_property

from arenawatch.behaviour.fast.channels import Calibration, Channel
from arenawatch.behaviour.fast.features import FEATURES
from arenawatch.behaviour.fast.forecast.dynamics import Dynamics
from arenawatch.behaviour.fast.group.jitter import JitterResponse
from arenawatch.behaviour.fast.group.state import Scales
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
    # These five have a row for each arena. Like arenas share all else.
    usual_counts: Floats  # of objects present
    usual_seen: Floats  # and of those followed from one tick to the next, when tracking goes well
    origins: Floats  # (arenas, 2): positions are taken from here
    levels: Floats  # (arenas, features): how far each arena's own means lie from the centre
    own_scales: Floats  # (arenas, channels): factors on the channels' scales
    longest_blind_s: float
    bounds: tuple[float, float, float, float]  # left, top, right, bottom
    scales: Scales
    dynamics: Dynamics
    channels: tuple[Channel, ...]
    held_out: HeldOut
    jitter: JitterResponse | None = None

    def __post_init__(self) -> None:
        held, features = self.held_out, len(self.settings.features)
        arenas = len(self.usual_counts)
        require(
            self.usual_counts.shape == self.usual_seen.shape == (arenas,)
            and self.origins.shape == (arenas, 2)
        )
        require(
            self.levels.shape == (arenas, features)
            and (not self.jitter or self.jitter.shifts.shape[1] == features)
        )
        require(
            min(self.usual_seen.min(), self.duration_s)
            > 0
            <= min(self.usual_counts.min(), self.longest_blind_s)
        )
        require(self.own_scales.shape == (arenas, len(self.channels)) and self.own_scales.min() > 1e-6)
        shapes = {errors.shape for errors in (held.errors, held.no_change_errors, held.mean_errors)}
        require(held.horizons_s.ndim == 1 and shapes == {(len(held.horizons_s), features)})
        require(
            held.window_errors.shape == (self.settings.lasting + 1, features) and len(held.fold_coefficients)
        )
        require(held.fold_coefficients.shape[1:] == self.dynamics.equation.coefficients.shape)
        require(self.calibration)

    @property
    def usual_count(self) -> float:
        return float(self.usual_counts.sum())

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
