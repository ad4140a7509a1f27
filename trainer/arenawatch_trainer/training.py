"""From a reference to a model: the slow scorer, the one of single animals, and the fast one."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from threadpoolctl import threadpool_limits

from arenawatch.behaviour.fast.regime import Regime
from arenawatch.core.errors import InputError
from arenawatch.model.matching import in_arenas
from arenawatch.model.schema import Arenas, Model
from arenawatch.observations import Activity, Tracks
from arenawatch.vision.scene.model import SceneModel
from arenawatch_trainer.data.arenas import by_arena, origins_of
from arenawatch_trainer.data.references import Piece, Table, check_amount
from arenawatch_trainer.fitting.animals import fit_animals
from arenawatch_trainer.fitting.slow.training import fit_slow

if TYPE_CHECKING:
    from arenawatch_trainer.calibration.regimes import Findings

# Of the false-alarm budget. With arenas, the fast share goes half to the whole picture and half to them.
SHARES = {"fast": 0.5, "slow": 0.3, "animal": 0.2}
POINTS_DOUBT = 100.0  # the number of points that follow a swarm means nothing, so it must never alert


@dataclass(frozen=True)
class Training:
    model: Model
    findings: list["Findings"]  # one for each regime
    notes: list[str] = field(default_factory=list)  # what users should be told


def fit_model(
    pieces: Sequence[Piece],
    scenes: Sequence[SceneModel] = (),
    *,
    tables: Sequence[Table] = (),
    false_alarms_per_day: float = 1.0,
    seed: int = 0,
    px_per_mm: float | None = None,
) -> Training:
    """Activity `tables` teach the slow scorer and that of single animals; tracks teach all three."""
    if not tables:
        check_amount(pieces)
    sources: list[Tracks | Activity] = [
        *(each.tracks for each in pieces),
        *(each.activity for each in tables),
    ]
    layout = scenes[0].layout if scenes else None
    names = (
        layout.names if layout else tuple(dict.fromkeys(n for each in sources for n in each.legend.arenas))
    )
    names = names if len(names) > 1 else ()
    pieces = [Piece(piece.name, in_arenas(piece.tracks, names)) for piece in pieces]
    sources = [*(piece.tracks for piece in pieces), *(in_arenas(table.activity, names) for table in tables)]
    budgets = {scale: share * false_alarms_per_day for scale, share in SHARES.items()}
    # With one thread, sums come out the same to the last bit on any number of cores.
    with threadpool_limits(1):
        slow = fit_slow(sources, budgets["slow"], len(names) or 1)
        points = any(scene.motion_only for scene in scenes)  # which are not animals
        animals = None if points else fit_animals(sources, budgets["animal"])
        if not pieces and not slow.model:
            raise InputError(f"{slow.notes[0]} Give a longer table, in which the animals move as usual.")
        regimes: list[Regime] = []
        of_arenas: list[Regime] = []
        findings: list[Findings] = []
        if pieces:
            from arenawatch_trainer.calibration.regimes import (  # torch takes seconds to import
                Task,
                fit_regimes,
            )

            routine, doubt = (
                slow.model.is_routine if slow.model else None,
                animals.rests.doubt if animals else POINTS_DOUBT if points else 1,
            )
            task = Task(len(scenes), budgets["fast"] / (2 if names else 1), seed, routine, doubt)
            regimes, findings = fit_regimes(pieces, task)
            if names:
                origins = origins_of(pieces, len(names))
                of_arenas, _ = fit_regimes(by_arena(pieces, origins), task, origins)
    px_per_mm = layout.px_per_mm if layout else px_per_mm
    model = Model(
        tuple(regimes),
        tuple(scenes),
        false_alarms_per_day,
        shares=SHARES,
        slow=slow.model,
        animals=animals,
        arenas=Arenas(names, tuple(of_arenas)),
        unit="mm" if px_per_mm else "px" if scenes else sources[0].legend.unit,
        per_unit=1 / (px_per_mm or 1),
        tables=tuple(dict.fromkeys(table.name for table in tables)),
    )
    return Training(model, findings, list(slow.notes))
