"""The arenas as a map, laid out for templates/plate.html."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from arenawatch.core.arrays import Floats
from arenawatch.model.schema import Model
from arenawatch_trainer.reports.activity import SMALL_POINTS, History
from arenawatch_trainer.reports.charts import Chart

WIDTH = 1000.0  # of the drawing, in its own units
TILE = np.array([(0.04, 0.05), (0.96, 0.05), (0.96, 0.75), (0.04, 0.75)])  # an arena with no known outline,
ROW = 0.8  # in rows this far apart
LETTER_WIDTH = 0.7  # of the font's size, with some room to spare


@dataclass(frozen=True)
class Arena:
    name: str
    group: str
    corners: str
    label: tuple[float, float, float]  # x, y and the font's size
    state: str
    shade: float  # its activity, as a share of the busiest arena's
    observed: float  # NaN if it is not known
    usual: float
    incidents: Sequence[int]
    chart: Chart | None


@dataclass(frozen=True)
class Plate:
    height: float
    arenas: list[Arena]
    title: str  # of the activity that shades the arenas, or "" if there is too little of it


def plate_of(model: Model, history: History | None, incidents: Mapping[str, Sequence[int]]) -> Plate | None:
    """`incidents` has the numbers of those that name each arena."""
    if not (names := model.arenas.names):
        return None
    layout = model.scenes[0].layout if model.scenes else None
    outlines = [np.array(each) for each in layout.outlines] if layout and layout.names else _tiles(names)
    low, span = np.concatenate(outlines).min(axis=0), np.ptp(np.concatenate(outlines), axis=0)
    means = np.array([history.means(i) if history else [np.nan] * 2 for i in range(len(names))])
    busiest, arenas = np.nanmax(means[:, 0], initial=0) or 1, []
    for index, (name, outline, (observed, usual)) in enumerate(zip(names, outlines, means, strict=True)):
        corners = (outline - low) * WIDTH / span[0]
        (width, height), (x, y) = np.ptp(corners, axis=0), corners.mean(axis=0)
        unseen = history is not None and math.isnan(observed)
        arenas.append(
            Arena(
                name,
                layout.groups[index] if layout and layout.names else "",
                " ".join(f"{a:.0f},{b:.0f}" for a, b in corners),
                (x, y, min(0.45 * height, 0.9 * width / (LETTER_WIDTH * max(len(name), 3)), WIDTH / 20)),
                "alert" if incidents.get(name) else "cannot_see" if unseen else "normal",
                float(np.nan_to_num(observed / busiest)),
                observed,
                usual,
                incidents.get(name, ()),
                history.chart(index, SMALL_POINTS) if history and not unseen else None,
            )
        )
    return Plate(float(WIDTH * span[1] / span[0]), arenas, history.title if history else "")


def _tiles(names: Sequence[str]) -> list[Floats]:
    """Place wells such as B7 as on their plate, and any other names in rows."""
    wells = [re.fullmatch(r"([A-Za-z])0*(\d{1,2})", name) for name in names]
    cells = [(int(well[2]), ord(well[1].upper())) for well in wells if well]
    if len(set(cells)) < len(names):
        across = math.ceil(math.sqrt(1.5 * len(names)))
        cells = [(index % across, index // across) for index in range(len(names))]
    return [TILE + np.array([column, ROW * row]) for column, row in cells]
