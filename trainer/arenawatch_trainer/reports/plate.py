"""The arenas as a map, laid out for templates/plate.html."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from arenawatch.model.plate import outlines_of
from arenawatch.model.schema import Model
from arenawatch_trainer.reports.activity import SMALL_POINTS, History
from arenawatch_trainer.reports.charts import Chart

WIDTH = 1000.0  # of the drawing, in its own units
EVEN_LETTERS = 8  # names up to this long are all written in one size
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
    outlines = [np.array(outline) for outline in outlines_of(model)]
    low, span = np.concatenate(outlines).min(axis=0), np.ptp(np.concatenate(outlines), axis=0)
    means = np.array([history.means(i) if history else [np.nan] * 2 for i in range(len(names))])
    letters = min(max(3, *map(len, names)), EVEN_LETTERS)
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
                (
                    x,
                    y,
                    min(0.45 * height, 0.9 * width / (LETTER_WIDTH * max(letters, len(name))), WIDTH / 20),
                ),
                "alert" if incidents.get(name) else "cannot_see" if unseen else "normal",
                float(np.nan_to_num(observed / busiest)),
                observed,
                usual,
                incidents.get(name, ()),
                history.chart(index, SMALL_POINTS) if history and not unseen else None,
            )
        )
    return Plate(float(WIDTH * span[1] / span[0]), arenas, history.title if history else "")
