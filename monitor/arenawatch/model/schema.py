"""The model: everything that affects a verdict."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from arenawatch.behaviour.animals.model import AnimalModel
from arenawatch.behaviour.fast.regime import Regime
from arenawatch.behaviour.incidents.incident import Rules
from arenawatch.behaviour.paper import PaperModel
from arenawatch.behaviour.scorer import BUDGET_RANGE
from arenawatch.behaviour.slow.model import SlowModel
from arenawatch.core.arrays import Floats, require
from arenawatch.core.errors import InputError
from arenawatch.model import archive
from arenawatch.model.migrations import identity_of
from arenawatch.vision.scene.model import SceneModel

METHOD = "monitor"


@dataclass(frozen=True)
class Arenas:
    """The wells, tubes or tanks of a picture, and the regimes that judge each one's seconds."""

    names: tuple[str, ...] = ()
    regimes: tuple[Regime, ...] = ()

    def __post_init__(self) -> None:
        require(
            len(set(self.names)) == len(self.names)
            and all(len(r.origins) == len(self.names) for r in self.regimes)
        )


@dataclass(frozen=True)
class Model:
    """`regimes` judge the seconds of the whole picture; there are none if it was trained on activity tables.

    `scenes` is empty unless it was trained on video. Positions are in pixels of the first scene.
    """

    regimes: tuple[Regime, ...]
    scenes: tuple[SceneModel, ...]
    false_alarms_per_day: float
    rules: Rules = field(default_factory=Rules)
    shares: dict[str, float] = field(default_factory=lambda: {"fast": 1.0})  # of the budget, by scorer
    slow: SlowModel | None = None
    animals: AnimalModel | None = None
    arenas: Arenas = field(default_factory=Arenas)
    unit: str = ""  # in which lengths are shown, if it is known
    per_unit: float = 1.0  # the length of one pixel, or one of a table's units, in that
    tables: tuple[str, ...] = ()  # the activity tables among the references
    identity: str = ""  # a short hash of the content when it was trained, which no migration changes

    def __post_init__(self) -> None:
        require(BUDGET_RANGE[0] <= self.false_alarms_per_day <= BUDGET_RANGE[1])
        require(
            (self.regimes or self.slow) and self.per_unit > 0 and min(self.shares.values(), default=0) > 0
        )
        require({"fast", *["slow"] * bool(self.slow)} <= set(self.shares))
        require(
            all(len(regime.origins) == 1 for regime in self.regimes) and (self.regimes or not self.scenes)
        )
        for regimes in filter(None, (self.regimes, self.arenas.regimes)):
            require(len({(each.settings, each.calibration.causes.tobytes()) for each in regimes}) == 1)
            require({scene for regime in regimes for scene in regime.scenes} == set(range(len(self.scenes))))
        if not self.identity:
            object.__setattr__(self, "identity", identity_of(self))

    @property
    def tick_s(self) -> float:
        """The time from one score to the next."""
        return self.slow.whole.step_s if self.slow and not self.regimes else self.regimes[0].settings.tick_s

    @property
    def references(self) -> list[str]:
        return list(
            dict.fromkeys([*(name for each in self.regimes for name in each.references), *self.tables])
        )

    @property
    def bounds(self) -> tuple[Floats, Floats]:
        """The lowest x and y, and the highest, of all regimes."""
        corners = np.reshape([regime.bounds for regime in self.regimes], (-1, 2))
        return corners.min(axis=0), corners.max(axis=0)

    def equation_lines(self, scene: int = 0) -> list[str]:
        if self.slow and not self.regimes:
            return self.slow.whole.lines()
        regime = next(regime for regime in self.regimes if scene in regime.scenes or not self.scenes)
        return regime.dynamics.equation.lines()

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        archive.save(Path(path), METHOD, self, overwrite=overwrite)


def load_any_model(path: Path) -> Model | PaperModel:
    types: dict[str, type[Model | PaperModel]] = {METHOD: Model, "paper": PaperModel}
    return archive.load(path, types)


def load_model(path: str | Path) -> Model:
    """Read a model file written by `arenawatch train`."""
    model = load_any_model(Path(path))
    if isinstance(model, PaperModel):
        raise InputError(
            f"{path} was trained with --method paper, whose latent is a clock for one clip and would alert "
            "on all later footage; use it with `scan` for comparison, or train again without --method."
        )
    return model
