"""The file in which users name their arenas, and give their shapes and groups."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from arenawatch.core.errors import InputError
from arenawatch.core.limits import MAX_ARENAS
from arenawatch.core.names import MAX_NAME_LENGTH
from arenawatch.sources.tables.delimited import cells_of, find_separator, rows_of, short_text
from arenawatch.vision.scene.layout import Outline

FORM = "give auto, ROWSxCOLUMNS, or a CSV file with the columns name, group and shape"
SHAPES = "give X,Y,WIDTH,HEIGHT for a rectangle, X,Y,RADIUS for a circle, or X,Y of three or more corners"
NAME_COLUMNS = ("name", "arena", "well", "tank")
SIZE_COLUMNS = ("x", "y", "width", "height", "radius")  # a shape may be spread over these instead
MAX_BYTES = 2000 * MAX_ARENAS
NUMBER = re.compile(r"-?\d{1,5}(\.\d*)?")
CIRCLE_CORNERS = 32  # within half a per cent of the radius


@dataclass(frozen=True)
class Entry:
    name: str
    group: str
    outline: Outline  # empty if the file gives no shapes, only the groups of a grid


def read_entries(path: Path) -> list[Entry]:
    lines = short_text(path, MAX_BYTES, FORM).splitlines()

    def recognise(at: int, separator: str) -> list[str] | None:
        header = ["name" if cell in NAME_COLUMNS else cell for cell in cells_of(lines[at].lower(), separator)]
        return header if "name" in header and {"shape", "x", "group"} & set(header) else None

    if not (found := find_separator(lines, recognise, ",;\t")):
        raise InputError(f"{path} has no heading line such as name,group,shape; add one.")
    at, separator, header = found
    entries: dict[str, Entry] = {}
    for number, row in enumerate(rows_of(lines[at + 1 :], separator), at + 2):
        if any(row):
            entry = _entry(header, row, f"Line {number} of {path}")
            if entries.setdefault(entry.name.casefold(), entry) is not entry:
                raise InputError(f"Line {number} of {path} gives the name {entry.name!r} again; rename one.")
    if not 0 < len(entries) <= MAX_ARENAS:
        raise InputError(f"{path} names {len(entries)} arenas; give 1 to {MAX_ARENAS}, one a line.")
    return list(entries.values())


def _entry(header: list[str], row: list[str], line: str) -> Entry:
    cells = dict(zip(header, row, strict=False))
    if header[-1] == "shape":  # typed without quotes, it runs on into further cells
        cells["shape"] = " ".join(row[len(header) - 1 :])
    elif any(row[len(header) :]):
        raise InputError(f"{line} has more cells than the heading; put the shape in quotes, or last.")
    name, group = cells.get("name", ""), cells.get("group", "")
    if not name or not (name + group).isprintable() or max(len(name), len(group)) > MAX_NAME_LENGTH:
        raise InputError(f"{line} has no usable name or group; use 1 to {MAX_NAME_LENGTH} plain characters.")
    if "\ufffd" in name + group:
        raise InputError(f"{line} is not UTF-8 text; in a spreadsheet, save it as 'CSV UTF-8'.")
    if not {"shape", "x"} & set(header):
        return Entry(name, group, ())
    parts = re.findall(r"[^\s,;()]+", cells.get("shape", ""))
    parts = parts or [cells[column].replace(",", ".") for column in SIZE_COLUMNS if cells.get(column)]
    outline = _outline([float(part) for part in parts]) if all(map(NUMBER.fullmatch, parts)) else ()
    if not outline:
        raise InputError(f"{line} has no shape for {name!r}; {SHAPES}, in pixels.")
    return Entry(name, group, outline)


def _outline(numbers: list[float]) -> Outline:
    match numbers:
        case [x, y, radius] if radius > 0:
            return outline_of(np.add(circle() * radius, (x, y)))
        case [x, y, wide, high] if min(wide, high) > 0:
            return outline_of(
                np.add(np.array([[0, 0], [wide, 0], [wide, high], [0, high]]), (x - 0.5, y - 0.5))
            )
    return outline_of(np.reshape(numbers, (-1, 2))) if len(numbers) >= 6 and len(numbers) % 2 == 0 else ()


def circle() -> np.ndarray:
    angles = np.arange(CIRCLE_CORNERS) * (2 * np.pi / CIRCLE_CORNERS)
    return np.column_stack([np.cos(angles), np.sin(angles)])


def outline_of(corners: np.ndarray) -> Outline:
    return tuple((round(x, 2), round(y, 2)) for x, y in corners.tolist())
