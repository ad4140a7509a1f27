"""The file of first boxes for the CSRT tracker."""

import re
from pathlib import Path

from arenawatch.errors import InputError
from arenawatch.limits import MAX_OBJECTS
from arenawatch.tracking.look import Box

FORM = "give one X,Y,WIDTH,HEIGHT a line, in pixels"
MAX_BYTES = 200 * MAX_OBJECTS
NUMBER = re.compile(r"-?\d{1,5}(\.\d*)?")


def read_boxes(path: Path) -> tuple[Box, ...]:
    """Read four numbers a line, parted by commas, semicolons or spaces. Lines with no digit are headings."""
    if not path.is_file():
        raise InputError(f"There is no boxes file {path}; {FORM}.")
    too_many = InputError(f"{path} is over the limit of {MAX_OBJECTS} boxes; {FORM}.")
    if path.stat().st_size > MAX_BYTES:
        raise too_many
    boxes = []
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").splitlines(), 1):
        if not re.search(r"\d", line):
            continue
        fields = re.findall(r"[^\s,;\"()\[\]]+", line.replace(",", ".") if ";" in line else line)
        if len(fields) != 4 or not all(map(NUMBER.fullmatch, fields)) or min(map(float, fields[2:])) <= 0:
            raise InputError(f"Line {number} of {path} is not a box; {FORM}.")
        x, y, width, height = map(float, fields)
        boxes.append((x, y, width, height))
    if not boxes:
        raise InputError(f"{path} holds no box; {FORM}.")
    if len(boxes) > MAX_OBJECTS:
        raise too_many
    return tuple(boxes)
