"""The latest verdict in full: of the camera, of each scale and of each arena."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from arenawatch.behaviour.fast.features import Figure

if TYPE_CHECKING:  # the monitor's main process does without NumPy
    from arenawatch.observations import Positions

State = Literal["normal", "alert", "warming_up", "cannot_see"]


@dataclass(frozen=True, slots=True)
class ArenaStatus:
    """One arena on its own account: what all arenas do together shows in the camera's state instead.

    `activity` is its average animal's in the last slow step, in the unit of `Status.activity`.
    """

    state: State
    score: float | None = None
    activity: float | None = None
    expected: float | None = None


@dataclass(frozen=True)
class Status:
    """The latest verdict. `score` is None while there is none."""

    time_s: float
    state: State
    score: float | None = None
    objects: int = 0
    coverage: float = 0.0
    scene: int = 0
    positions: "Positions | None" = None
    figures: dict[str, Figure] = field(default_factory=dict)
    latent: tuple[float, ...] = ()
    latent_forecast: tuple[float, ...] = ()
    scores: dict[str, float] = field(default_factory=dict)  # by scale
    activity: Figure | None = None  # of the average animal, in the last slow step
    arenas: dict[str, ArenaStatus] = field(default_factory=dict)
