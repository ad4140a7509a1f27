"""Tracks from pandas tables, whether read from text or handed over by a program."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from arenawatch.core.arrays import Floats
from arenawatch.core.errors import InputError
from arenawatch.observations import Tracks
from arenawatch.sources.footage import check_fps, no_clock
from arenawatch.sources.tables.clock import Timing
from arenawatch.sources.tables.layouts import (
    COLUMNS_REMEDY,
    GAPS,
    Layout,
    Point,
    deeplabcut_layout,
    named_layout,
)
from arenawatch.sources.tables.poses import body_centres
from arenawatch.sources.tables.rows import CHUNK_ROWS, Rows, assemble, check_row_count, rows_of_paths

# DeepLabCut guesses a place for a part that it cannot see. This is its own default cut-off.
LEAST_LIKELIHOOD = 0.6
TOTALS = ["Total", "TOTAL", "total", "Totals", "Grand Total", "Sum", "Mean", "Average"]


def tracks_from_dataframe(table: pd.DataFrame, *, fps: float | None = None) -> Tracks:
    """Read a table with the columns that a track file may have. Named index levels count as columns."""
    name = "The table"
    check_fps(fps)
    check_row_count(name, len(table))
    layout: Layout | None
    if "coords" in table.columns.names and "bodyparts" in table.columns.names:
        levels = {
            key: ["", *map(str, table.columns.get_level_values(str(key)))]
            for key in table.columns.names
            if key
        }
        layout = deeplabcut_layout(levels.get("individuals"), levels["bodyparts"], levels["coords"])
        table = table.set_axis(range(table.shape[1]), axis="columns").reset_index(names="frame")
    else:
        if isinstance(table.index, pd.DatetimeIndex | pd.TimedeltaIndex) and table.index.name is None:
            table = table.rename_axis("datetime")
        if extra := [
            level for level in table.index.names if level is not None and level not in table.columns
        ]:
            table = table.reset_index(extra)
        layout = named_layout([str(column) for column in table.columns])
    if layout is None or not layout.bodies:
        raise InputError(f"{name} has no columns for x and y; {COLUMNS_REMEDY}.")
    table = table.set_axis(range(table.shape[1]), axis="columns").reset_index(drop=True)
    step = chunk_length(table.shape[1])
    chunks = (table.iloc[start : start + step] for start in range(0, len(table), step))
    timing = Timing(fps)
    rows = TableReader(layout, name, timing).rows(chunks)
    return assemble(rows, name, timing, tracks_branch=layout.tracks_branch)


def chunk_length(columns: int) -> int:
    return max(1, CHUNK_ROWS * 5 // max(5, columns))


class TableReader:
    """Turns chunks whose columns are numbered into rows. Messages count a chunk's index from `first_line`."""

    def __init__(
        self, layout: Layout, name: str, timing: Timing, decimal: str = ".", first_line: int = 1
    ) -> None:
        if layout.counts_rows and not layout.a_row_a_frame:
            raise InputError(f"{name} has no column for the frame or the time; {COLUMNS_REMEDY}.")
        if layout.time is None and not timing.fps:
            raise no_clock(name)
        self._layout, self._name, self._timing = layout, name, timing
        self._decimal, self._first_line = decimal, first_line
        timing.unitless = layout.time_unit_s is None

    def rows(self, chunks: Iterable[pd.DataFrame]) -> Iterator[Rows]:
        layout = self._layout
        for whole in chunks:
            chunk = _without_totals(whole)
            frames = times_s = np.full(len(chunk), np.nan)
            if layout.frame is not None:
                frames = self._numbers(chunk[layout.frame]) - layout.first_frame
            elif layout.counts_rows:
                frames = chunk.index.to_numpy(np.float64)
            if layout.time is not None:
                times_s = self._times_s(chunk[layout.time], spare=layout.frame is not None)
            bodies = [
                np.stack([self._place(chunk, p) for p in body], axis=1) for body in layout.bodies.values()
            ]
            if layout.id is None:
                paths = np.stack([body_centres(points) for points in bodies], axis=1)
                yield rows_of_paths(frames, times_s, [_label(label) for label in layout.bodies], paths)
                continue
            codes, labels = pd.factorize(chunk[layout.id])
            points, xy = bodies[0], bodies[0][:, 0].copy()
            if points.shape[1] > 1:
                for own in pd.Series(codes).groupby(codes).indices.values():
                    xy[own] = body_centres(points[own])
            yield Rows(frames, times_s, [_label(label) for label in labels], codes, xy)

    def _place(self, chunk: pd.DataFrame, point: Point) -> Floats:
        xy = np.column_stack([self._numbers(chunk[point.x]), self._numbers(chunk[point.y])])
        if point.size:
            xy += np.column_stack([self._numbers(chunk[side]) for side in point.size]) / 2
        if point.likelihood is not None:
            xy[self._numbers(chunk[point.likelihood]) < LEAST_LIKELIHOOD] = np.nan
        return xy

    def _times_s(self, column: "pd.Series[Any]", spare: bool) -> Floats:
        try:
            if column.dtype.kind in "mM" or (
                column.dtype.kind == "O" and _text(column).str.contains(":").any()
            ):
                return self._clock_times_s(column)
            return self._numbers(column) * (self._layout.time_unit_s or 1.0)
        except InputError:
            if spare and self._timing.fps:  # the frame numbers will do
                return np.full(len(column), np.nan)
            raise

    def _clock_times_s(self, column: "pd.Series[Any]") -> Floats:
        """Read 0:01:30.5 or 2025-03-01 12:00:00.5. Other ways to write a date or a time are ambiguous."""
        text = _text(column).str.replace(",", ".")
        if column.dtype.kind == "m":
            spans = column
        elif column.dtype.kind == "M" or text.str.match(r"\d{4}-").any():
            self._timing.dated = True
            spans = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce") - pd.Timestamp(
                0, tz="UTC"
            )
        else:
            spans = pd.to_timedelta(
                text.where(text.str.fullmatch(r"\d{1,4}:\d\d:\d\d(\.\d+)?")), errors="coerce"
            )
        self._timing.unitless = False
        self._refuse_unread(column, spans.isna(), "a time; write seconds, h:mm:ss.s or yyyy-mm-dd hh:mm:ss.s")
        times_s = np.asarray(spans.dt.total_seconds(), np.float64)
        if not self._timing.dated and self._timing.first_clock_s is None:
            self._timing.first_clock_s = next(iter(times_s[np.isfinite(times_s)]), None)
        return times_s

    def _numbers(self, column: "pd.Series[Any]") -> Floats:
        if column.dtype.kind in "iuf":
            return column.to_numpy(np.float64, na_value=np.nan)
        text, thousands = _text(column), "." if self._decimal == "," else ","
        # Thousands marks are taken out where they cannot be decimal marks: 1 234, or 1,234.5.
        marked = rf"([{thousands}]\d{{3}})+[{self._decimal}]\d+"
        grouped = text.str.fullmatch(rf"-?\d{{1,3}}((\s\d{{3}})+([.,]\d+)?|{marked})")
        text = text.where(~grouped, text[grouped].str.replace(rf"[\s{thousands}]", "", regex=True))
        text = text.where(~text.str.contains(thousands, regex=False)).str.replace(",", ".")
        numbers = pd.to_numeric(text, errors="coerce")
        self._refuse_unread(
            column,
            numbers.isna(),
            "a plain number; remove units, notes and thousands marks, and use one decimal mark",
        )
        return numbers.to_numpy(np.float64, na_value=np.nan)

    def _refuse_unread(self, column: "pd.Series[Any]", unread: "pd.Series[bool]", wanted: str) -> None:
        text = _text(column[unread])
        if len(wrong := text[~text.str.lower().isin(GAPS)]):
            raise InputError(
                f"{self._name}, row {wrong.index[0] + self._first_line}, column {int(str(column.name)) + 1}: "
                f"{wrong.iloc[0][:40]!r} is not {wanted}."
            )


def _without_totals(chunk: pd.DataFrame) -> pd.DataFrame:
    """Drop the sums that a spreadsheet has at its foot."""
    return chunk if chunk[0].dtype.kind != "O" else chunk[~chunk[0].isin(TOTALS)]


def _text(column: "pd.Series[Any]") -> "pd.Series[str]":
    return column.astype(str).fillna("").str.strip()


def _label(value: object) -> str:
    """Spell an id one way: 3, "03" and 3.0 are one object. A missing id is empty."""
    text = str(value).strip()
    if whole := re.fullmatch(r"(-?)0*(\d{1,30})(?:[.,]0*)?", text, re.ASCII):
        return str(int(whole[1] + whole[2]))
    return "" if text.lower() in GAPS else text
