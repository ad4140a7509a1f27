"""Intervals in which the user knows that something happened."""

import math
import re
from collections.abc import Collection
from pathlib import Path

from arenawatch.core.errors import InputError
from arenawatch.sources.tables.delimited import cells_of, check_text, find_separator, rows_of, short_text
from arenawatch_trainer.data.exclusions import Exclusion

MAX_BYTES = 2**20
START = re.compile(r"(start|onset|from)[ _(]*(s|sec|seconds)?\)?")
END = re.compile(r"(end|stop|to)[ _(]*(s|sec|seconds)?\)?")
SOURCE = re.compile(r"(file|source|recording|video)([ _]?name)?")
FORM = "give a CSV with the columns start_s and end_s, in seconds"


def read_labels(path: Path, names: Collection[str]) -> list[Exclusion]:
    """Return the intervals for the sources `names`. Rows that name other files are passed over."""
    lines = short_text(path, MAX_BYTES, FORM).splitlines()
    # Not at spaces, or a title with "from" and "to" in it would pass for the header.
    found = find_separator(lines, lambda at, mark: _columns(cells_of(lines[at], mark)), ",;\t")
    if not found or not (rows := rows_of(lines[found[0] :], found[1])):
        raise InputError(f"{path} is no regular table with columns for the start and the end; {FORM}.")
    header, _, (start, end, source) = found
    if source is None and len(names) > 1:
        raise InputError(f"{path} does not say which recording each row is for; add a column named file.")
    labels = []
    for number, row in enumerate(rows[1:], header + 2):
        if not any(row):
            continue
        try:
            start_s, end_s = (float(row[column].replace(",", ".")) for column in (start, end))
            owners = [n for n in names if source is None or row[source] in (n, Path(n).name, Path(n).stem)]
        except (ValueError, IndexError):
            start_s = end_s = math.nan
        if not -math.inf < start_s <= end_s < math.inf or any(row[len(rows[0]) :]):
            raise InputError(
                f"{path}, row {number}: {' '.join(row)[:60]!r} is not a start and a later end; {FORM}."
            )
        if source is not None:  # in a note, a garbled letter does no harm
            check_text(path, row[source], "\ufffd")
        labels += [Exclusion(name, start_s, end_s) for name in owners]
    if not labels:
        raise InputError(f"{path} has no row for {', '.join(names)}; check the names in it.")
    return labels


def _columns(header: list[str]) -> tuple[int, int, int | None] | None:
    """Return the columns of the start, the end and the file, if these are a header's cells."""
    start, end, source = (
        next((i for i, cell in enumerate(header) if title.fullmatch(cell.lower())), None)
        for title in (START, END, SOURCE)
    )
    return None if start is None or end is None else (start, end, source)
