"""The file of first boxes for the CSRT tracker."""

import re
from pathlib import Path

from arenawatch.core.errors import InputError
from arenawatch.core.limits import MAX_OBJECTS
from arenawatch.sources.tables.delimited import cells_of, find_separator, short_text
from arenawatch.vision.scene.model import Box

FORM = "give one X,Y,WIDTH,HEIGHT a line, in pixels"
MAX_BYTES = 200 * MAX_OBJECTS
NUMBER = re.compile(r"-?\d{1,5}([.,]\d*)?")


def read_boxes(path: Path) -> tuple[Box, ...]:
    """Read four numbers a line, parted by commas, semicolons or spaces. Lines with no digit are headings."""
    lines = re.sub(r"[][()\t]", " ", short_text(path, MAX_BYTES, FORM)).splitlines()
    boxes = tuple(
        _box(line, f"Line {n} of {path}") for n, line in enumerate(lines, 1) if re.search(r"\d", line)
    )
    if not 0 < len(boxes) <= MAX_OBJECTS:
        raise InputError(f"{path} holds {len(boxes)} boxes, and not 1 to {MAX_OBJECTS}; {FORM}.")
    return boxes


def _box(line: str, name: str) -> Box:
    def recognise(_at: int, separator: str) -> Box | None:
        cells = list(filter(None, cells_of(line, separator)))
        if len(cells) != 4 or not all(map(NUMBER.fullmatch, cells)):
            return None
        x, y, width, height = (float(cell.replace(",", ".")) for cell in cells)
        return (x, y, width, height) if min(width, height) > 0 else None

    if found := find_separator([line], recognise):
        return found[2]
    raise InputError(f"{name} is not a box; {FORM}.")
