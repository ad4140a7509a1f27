"""Whether a table of tracks is in the units that a model was trained on."""

import numpy as np

from arenawatch.core.arrays import Floats
from arenawatch.core.errors import InputError
from arenawatch.model.schema import Model
from arenawatch.observations import Tracks

SAMPLE_ROWS = 100_000
SHRUNK = 4.0  # a group can huddle, but hardly to so small a part of its extent and also onto the origin


def check_units(model: Model, tracks: Tracks) -> None:
    # The stride is odd, so that it does not keep landing on the same one of 2, 4 or 8 objects.
    points = tracks.xy[:: max(1, len(tracks.xy) // SAMPLE_ROWS) | 1].astype(np.float64)
    if not len(points):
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
