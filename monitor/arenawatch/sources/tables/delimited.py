"""Splitting the lines of any text table into cells, whichever separator it was saved with."""

import csv
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

from arenawatch.core.errors import InputError

SEPARATORS = ",;\t| "
Found = TypeVar("Found")


def short_text(path: Path, max_bytes: int, remedy: str) -> str:
    if not path.is_file() or path.stat().st_size > max_bytes:
        raise InputError(f"{path} is missing or over {max_bytes:,} bytes; {remedy}.")
    return check_text(path, path.read_text("utf-8-sig", "replace"))


def check_text(path: Path, text: str, marks: str = "\0") -> str:
    """Refuse text with any of the `marks` of another encoding."""
    if any(mark in text for mark in marks):
        raise InputError(f"{path} is not UTF-8 text; in a spreadsheet, save it as 'CSV UTF-8'.")
    return text


def find_separator(
    lines: Iterable[str], recognise: Callable[[int, str], Found | None], separators: str = SEPARATORS
) -> tuple[int, str, Found] | None:
    """Return the first line's index and separator that `recognise` makes sense of, and what it made."""
    for at, line in enumerate(lines):
        for separator in separators:
            if separator in line and (found := recognise(at, separator)):
                return at, separator, found
    return None


def rows_of(lines: Iterable[str], separator: str) -> list[list[str]]:
    """Return no rows for what is not a regular table."""
    try:
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        return [[cell.strip() for cell in row] for row in rows]
    except csv.Error:
        return []


def cells_of(line: str, separator: str) -> list[str]:
    return next(iter(rows_of([line.strip("\n ")], separator)), [])
