"""Whether a table fits a model: its kind, its units and its arenas."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from arenawatch.behaviour.paper import PaperModel
from arenawatch.core.arrays import Floats
from arenawatch.core.errors import InputError
from arenawatch.model.schema import Model
from arenawatch.observations import Activity, Tracks

SAMPLE_ROWS = 100_000
SHRUNK = 4.0  # a group can huddle, but hardly to so small a part of its extent and also onto the origin


Rows = TypeVar("Rows", Tracks, Activity)


def matched(model: Model | PaperModel, table: Rows) -> Rows:
    """Return the table with the model's numbers for its arenas, or refuse one that the model cannot judge."""
    if isinstance(table, Activity) and not (isinstance(model, Model) and model.slow):
        raise InputError("This model cannot read an activity table; give it tracks, or train it again.")
    if isinstance(model, PaperModel):
        return table
    if isinstance(table, Tracks):
        check_units(model, table)
    if model.arenas.names and not table.legend.arenas:
        raise InputError(
            f"The model knows {len(model.arenas.names)} arenas and the table none; add a column `arena`."
        )
    return in_arenas(table, model.arenas.names)


def in_arenas(table: Rows, names: tuple[str, ...]) -> Rows:
    """Number the table's arenas by their places among `names`. Without any, all are one."""
    legend = replace(table.legend, arenas=names)
    if table.arenas is None or (table.legend.arenas in (names, ()) and names):
        return table
    numbers = {name: number for number, name in enumerate(names)}
    if names and (unknown := [name for name in table.legend.arenas if name not in numbers]):
        raise InputError(
            f"The model has no arena {unknown[0]!r}; its {len(names)} arenas run from {names[0]} to "
            f"{names[-1]}. Use the names of the reference, or train on these arenas."
        )
    order = np.array([numbers.get(name, 0) for name in table.legend.arenas] or [0], table.arenas.dtype)
    return replace(table, arenas=order.take(table.arenas, mode="clip"), legend=legend)


def check_units(model: Model, tracks: Tracks) -> None:
    # The stride is odd, so that it does not keep landing on the same one of 2, 4 or 8 objects.
    points = tracks.xy[:: max(1, len(tracks.xy) // SAMPLE_ROWS) | 1].astype(np.float64)
    if not len(points) or not model.regimes:
        return
    low, high = model.bounds
    first, last = np.quantile(points, [0.01, 0.99], axis=0)
    side = (high - low).max()
    outside = ((points < low - side) | (points > high + side)).any(axis=1).mean() > 0.5
    near_origin = np.abs([first, last]).max() < np.abs([low, high]).max() / SHRUNK
    shrunk = near_origin and (last - first).max() < side / SHRUNK
    if outside or shrunk:
        raise InputError(
            f"The tracks span {_span(first, last)}, but the model knows {_span(low, high)}; "
            "export them in the units of the reference, or train on tracks like these."
        )


def _span(low: Floats, high: Floats) -> str:
    return f"x {low[0]:.4g} to {high[0]:.4g} and y {low[1]:.4g} to {high[1]:.4g}"
