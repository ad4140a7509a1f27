"""Tables in text files: finding the header and the separators, then reading in chunks."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, TextIO
from warnings import catch_warnings

import numpy as np
import pandas as pd

from arenawatch.core.errors import InputError
from arenawatch.observations import Activity, Tracks
from arenawatch.sources.tables.cells import Cells
from arenawatch.sources.tables.clock import Timing
from arenawatch.sources.tables.dataframes import TableReader, chunk_length, read_chunks
from arenawatch.sources.tables.delimited import SEPARATORS, cells_of, check_text, find_separator
from arenawatch.sources.tables.layouts import (
    COLUMNS_REMEDY,
    GAPS,
    MOT_CHALLENGE,
    ActivityLayout,
    Layout,
    any_layout,
    deeplabcut_layout,
)
from arenawatch.sources.tables.rows import Rows, check_row_count

# How far down the header may be, past titles and notes, and how much is read to see how numbers are written.
HEADER_LINES, SAMPLE_LINES = 100, 300
LONGEST_LINE_BYTES = 2**20
# TrackMate 7 has three rows of longer names and units below its header.
MOST_SUBHEADINGS = 3
# Up to this width all columns are parsed, which costs little and lets pandas notice a row that is too long.
NARROW_COLUMNS = 8
_GAP_SPELLINGS = sorted({*GAPS, *map(str.upper, GAPS), "NaN", "None"})
_STARTS_AS_NUMBER = re.compile(r"[-+]?([.,]?\d|inf$)", re.IGNORECASE)


@dataclass(frozen=True)
class _Form:
    layout: Layout | ActivityLayout
    separator: str
    decimal: str
    skipped_lines: int
    width: int


def read_text_table(path: Path, fps: float | None) -> Tracks | Activity:
    form = _find_form(path)
    return read_chunks(_chunks(path, form), form.layout, _cells(path, form), fps)


def text_rows(path: Path, timing: Timing) -> Iterator[Rows]:
    form = _find_form(path)
    if isinstance(form.layout, ActivityLayout):
        raise InputError(f"{path} is an activity table; name it, and not its folder.")
    return TableReader(form.layout, _cells(path, form), timing).rows(_chunks(path, form))


def _cells(path: Path, form: _Form) -> Cells:
    return Cells(str(path), form.decimal, form.skipped_lines + 1)


def _open_bytes(path: Path) -> gzip.GzipFile | io.BufferedReader:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")


def _open(path: Path) -> TextIO:
    return io.TextIOWrapper(_open_bytes(path), encoding="utf-8-sig", errors="backslashreplace")


def _chunks(path: Path, form: _Form) -> Iterator[pd.DataFrame]:
    layout = form.layout
    used = {0, *layout.numbers, *layout.names}
    gaps: Any = {i: [""] if i == layout.arena else _GAP_SPELLINGS for i in range(form.width)}
    # An activity table repeats each time for every animal.
    repeated = [*layout.names, *(dict(layout.times) if isinstance(layout, ActivityLayout) else ())]
    with _open(path) as text:
        for _ in range(form.skipped_lines):
            text.readline()
        try:
            with pd.read_csv(
                text,
                sep=r"\s+" if form.separator == " " else form.separator,
                decimal=form.decimal,
                names=range(form.width),
                usecols=sorted(used) if form.width > NARROW_COLUMNS else None,
                index_col=False,
                dtype=dict.fromkeys(repeated, "category"),
                keep_default_na=False,  # an arena may be called NA or None
                na_values=gaps,
                skipinitialspace=True,
                skip_blank_lines=layout.counts_rows,  # otherwise kept, so that messages name the true row
                low_memory=False,
                chunksize=chunk_length(form.width),
            ) as chunks:
                yield from _strictly(chunks)
        except (ValueError, OverflowError, pd.errors.ParserWarning) as error:
            cause = str(error).split("C error: ")[-1].strip()
            cause = re.sub(r"(?<=line )\d+", lambda line: str(int(line[0]) + form.skipped_lines), cause)
            raise InputError(
                f"{path} is not a regular table ({cause}); mend it or export it again."
            ) from None


def _strictly(chunks: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """When a chunk starts with a row that is too long, pandas only warns, and drops its extra values."""
    while True:
        with catch_warnings(action="error", category=pd.errors.ParserWarning):
            chunk = next(chunks, None)
        if chunk is None:
            return
        yield chunk


def _find_form(path: Path) -> _Form:
    try:
        _check_extent(path)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} cannot be unpacked ({error}); copy or compress it again.") from None
    with _open(path) as text:
        lines = list(islice(text, SAMPLE_LINES))
    check_text(path, "".join(lines[:2]))
    if found := find_separator(lines[:HEADER_LINES], lambda at, mark: _header(lines[at:], mark, lines[:at])):
        at, separator, (layout, height) = found
        return _form_below(path, layout, separator, lines, at, height)
    start = next((line.strip() for line in lines if line.strip()), "")[:60]
    raise InputError(f"{path} has no columns for x and y (it starts {start!r}); {COLUMNS_REMEDY}.")


def _header(lines: list[str], separator: str, above: list[str]) -> tuple[Layout | ActivityLayout, int] | None:
    """Return the layout and the number of header lines, if a table starts with these lines."""
    cells = cells_of(lines[0], separator)
    if len(cells) > 1 and all(re.fullmatch(r"-?\d+([.,]0*)?", cell) for cell in cells[:2]):
        boxes = 6 <= sum(map(bool, cells)) <= 10 and not any(map(_is_tabular, above))
        return (MOT_CHALLENGE, 0) if boxes else None
    if cells and cells[0].lower() in ("individuals", "bodyparts"):
        rows: dict[str, list[str]] = {}
        for height, line in enumerate(lines[:HEADER_LINES], 1):
            row = cells_of(line, separator) or [""]
            rows[row[0].lower()] = row
            if "bodyparts" in rows and "coords" in rows:
                pose = deeplabcut_layout(rows.get("individuals"), rows["bodyparts"], rows["coords"])
                return (pose, height) if pose.bodies else None
    if (layout := any_layout(cells)) is None:
        return None
    # A title can mention x and y too, but it has the real header below it, or nothing under those words.
    below = [row for line in lines[1:50] if any(row := cells_of(line, separator))]
    x = layout.main
    headers = (any_layout(cells_of(line, mark)) for line in lines[1:6] for mark in SEPARATORS)
    if (layout.counts_rows and any(headers)) or (below and all(len(row) <= x for row in below)):
        return None
    return layout, 1


def _form_below(
    path: Path, layout: Layout | ActivityLayout, separator: str, lines: list[str], at: int, height: int
) -> _Form:
    width, start = len(cells_of(lines[at], separator)), at + height
    for line in lines[start : start + MOST_SUBHEADINGS]:
        cells = cells_of(line, separator)
        values = [cells[i] for i in layout.numbers if i < len(cells)]
        if any(map(_STARTS_AS_NUMBER.match, values)) or (
            any(cells) and GAPS.issuperset(map(str.lower, cells))
        ):
            break
        layout = layout.with_units(cells)
        start += 1
    rows = [cells_of(line, separator) for line in lines[start:]]
    for number, row in enumerate(rows, start + 1):
        if any(row[width:]):
            raise InputError(
                f"{path}, row {number}: there are {len(row)} values for {width} columns; "
                "if its numbers have decimal commas, save it with semicolons between them."
            )
    if not any(map(any, rows)):
        raise InputError(f"{path} has a header but no rows; export it again.")
    columns = layout.numbers
    decimal = _decimal_mark([row[i] for row in rows for i in columns if i < len(row)], separator)
    return _Form(layout, separator, decimal, start, max(*map(len, rows), max(columns + layout.names) + 1))


def _decimal_mark(numbers: list[str], separator: str) -> str:
    """Between semicolons a comma is decimal. Elsewhere 1,234 alone could be either, and is refused later."""
    commas = [number for number in numbers if re.search(r",\d*$", number)]
    sure = any(not re.fullmatch(r"-?[1-9]\d{0,2}(,\d{3})+", number) for number in commas)
    return "," if sure or (commas and separator == ";") else "."


def _is_tabular(line: str) -> bool:
    """Whether the line is a row of data, or a header of unknown names, rather than a title."""
    return len(re.findall(r"[,;\t|]+|(?<=\d) +", line)) >= 5


def _check_extent(path: Path) -> None:
    """Count the lines, far faster than they can be parsed, to refuse a huge file before it fills memory."""
    count = 0
    with _open_bytes(path) as file:
        while block := file.read(LONGEST_LINE_BYTES):
            ends = int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n"))) or block.count(b"\r")
            if not ends and len(block) == LONGEST_LINE_BYTES:
                raise InputError(
                    f"{path} has a line of over a megabyte, so it is not a table; export it again."
                )
            count += ends
            check_row_count(str(path), count - HEADER_LINES)
