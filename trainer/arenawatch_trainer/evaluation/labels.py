"""Intervals in which the user knows that something happened."""

import csv
import math
import re
from collections.abc import Collection
from pathlib import Path

from arenawatch.errors import InputError
from arenawatch_trainer.exclusions import Exclusion

MAX_BYTES = 2**20
START = re.compile(r"(start|onset|from)[ _(]*(s|sec|seconds)?\)?")
END = re.compile(r"(end|stop|to)[ _(]*(s|sec|seconds)?\)?")
SOURCE = re.compile(r"(file|source|recording|video)([ _]?name)?")
FORM = "give a CSV with the columns start_s and end_s, in seconds"


def read_labels(path: Path, names: Collection[str]) -> list[Exclusion]:
    """Return the intervals for the sources `names`. Rows that name other files are passed over."""
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is missing or over {MAX_BYTES >> 20} MB; {FORM}.")
    text = path.read_text("utf-8-sig", "replace")
    not_utf8 = InputError(f"{path} is not UTF-8 text; save it as CSV UTF-8.")
    if "\0" in text:
        raise not_utf8
    try:
        rows, header, (start, end, source) = _table(text.splitlines(), path)
    except csv.Error as error:
        raise InputError(f"{path} is not a regular table ({error}); {FORM}.") from None
    if source is None and len(names) > 1:
        raise InputError(f"{path} does not say which recording each row is for; add a column named file.")
    labels = []
    for number, row in enumerate(rows[header + 1 :], header + 2):
        if not any(row):
            continue
        try:
            start_s, end_s = (float(row[column].replace(",", ".")) for column in (start, end))
            owners = [n for n in names if source is None or row[source] in (n, Path(n).name, Path(n).stem)]
        except (ValueError, IndexError):
            start_s = end_s = math.nan
        if not -math.inf < start_s <= end_s < math.inf or any(row[len(rows[header]) :]):
            raise InputError(
                f"{path}, row {number}: {' '.join(row)[:60]!r} is not a start and a later end; {FORM}."
            )
        if source is not None and "\ufffd" in row[source]:  # in a note, a garbled letter does no harm
            raise not_utf8
        labels += [Exclusion(name, start_s, end_s) for name in owners]
    if not labels:
        raise InputError(f"{path} has no row for {', '.join(names)}; check the names in it.")
    return labels


def _table(lines: list[str], path: Path) -> tuple[list[list[str]], int, tuple[int, int, int | None]]:
    """Return the rows, which of them is the header, and the columns of the start, the end and the file."""
    for separator in ",;\t":
        rows = [
            [cell.strip() for cell in row]
            for row in csv.reader(lines, delimiter=separator, skipinitialspace=True)
        ]
        for header, row in enumerate(rows):
            start, end, source = (
                next((i for i, cell in enumerate(row) if title.fullmatch(cell.lower())), None)
                for title in (START, END, SOURCE)
            )
            if start is not None and end is not None:
                return rows, header, (start, end, source)
    raise InputError(f"{path} has no columns for the start and the end; {FORM}.")
