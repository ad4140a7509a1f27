"""A model's arenas as shapes for a map."""

import math
import re
from collections.abc import Sequence
from string import ascii_uppercase

from arenawatch.model.schema import Model
from arenawatch.vision.scene.layout import Outline

WELL = re.compile(r"([A-Z]{1,2})([0-9]{1,2})")
CELL = 0.92  # of the grid's pitch, which leaves a wall between neighbours
WIDTH_TO_HEIGHT = 1.5  # as a well plate


def outlines_of(model: Model) -> Sequence[Outline]:
    """Return each arena's outline in the picture. A table has none, so its names are laid out in a grid."""
    if model.scenes and model.arenas.names:
        return model.scenes[0].layout.outlines
    return [
        ((x, y), (x + CELL, y), (x + CELL, y + CELL), (x, y + CELL)) for y, x in _cells(model.arenas.names)
    ]


def _cells(names: Sequence[str]) -> list[tuple[int, int]]:
    """Put wells such as B7 in their row and column, and other names in reading order."""
    wells = filter(None, (WELL.fullmatch(name.upper()) for name in names))
    cells = [(_row(well[1]), int(well[2])) for well in wells]
    if len(set(cells)) == len(names):
        return cells
    return [divmod(place, math.ceil(math.sqrt(WIDTH_TO_HEIGHT * len(names)))) for place in range(len(names))]


def _row(letters: str) -> int:
    """Count as a spreadsheet's columns do: AA follows Z."""
    return sum(26**place * (1 + ascii_uppercase.index(each)) for place, each in enumerate(letters[::-1]))
