"""Tracks and activity from pandas tables, whether read from text or handed over by a program."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from arenawatch.core.arrays import Floats
from arenawatch.core.errors import InputError
from arenawatch.observations import Activity, Tracks
from arenawatch.sources.footage import check_fps, no_clock
from arenawatch.sources.tables.activity import read_activity
from arenawatch.sources.tables.cells import Cells, Column, id_label, names_in, without_totals
from arenawatch.sources.tables.clock import Timing
from arenawatch.sources.tables.layouts import (
    COLUMNS_REMEDY,
    ActivityLayout,
    Layout,
    Point,
    any_layout,
    deeplabcut_layout,
)
from arenawatch.sources.tables.poses import body_centres
from arenawatch.sources.tables.rows import CHUNK_ROWS, Rows, assemble, check_row_count, rows_of_paths

# DeepLabCut guesses a place for a part that it cannot see. This is its own default cut-off.
LEAST_LIKELIHOOD = 0.6


def read_dataframe(table: pd.DataFrame, *, fps: float | None = None) -> Tracks | Activity:
    """Read a table with the columns that a file may have. Named index levels count as columns."""
    name = "The table"
    check_fps(fps)
    check_row_count(name, len(table))
    layout: Layout | ActivityLayout | None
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
        layout = any_layout([str(column) for column in table.columns])
    if layout is None or (isinstance(layout, Layout) and not layout.bodies):
        raise InputError(f"{name} has no columns for x and y; {COLUMNS_REMEDY}.")
    table = table.set_axis(range(table.shape[1]), axis="columns").reset_index(drop=True)
    step = chunk_length(table.shape[1])
    chunks = (table.iloc[start : start + step] for start in range(0, len(table), step))
    return read_chunks(chunks, layout, Cells(name), fps)


def read_chunks(
    chunks: Iterable[pd.DataFrame], layout: Layout | ActivityLayout, cells: Cells, fps: float | None
) -> Tracks | Activity:
    if isinstance(layout, ActivityLayout):
        return read_activity(chunks, layout, cells)
    timing = Timing(fps)
    rows = TableReader(layout, cells, timing).rows(chunks)
    return assemble(rows, cells.name, timing, tracks_branch=layout.tracks_branch)


def chunk_length(columns: int) -> int:
    return max(1, CHUNK_ROWS * 5 // max(5, columns))


class TableReader:
    """Turns chunks whose columns are numbered into rows of tracks."""

    def __init__(self, layout: Layout, cells: Cells, timing: Timing) -> None:
        name = cells.name
        if layout.counts_rows and not layout.a_row_a_frame:
            raise InputError(f"{name} has no column for the frame or the time; {COLUMNS_REMEDY}.")
        if layout.time is None and not timing.fps:
            raise no_clock(name)
        self._layout, self._cells, self._timing = layout, cells, timing
        self._numbers = cells.numbers
        timing.unitless = layout.time_unit_s is None

    def rows(self, chunks: Iterable[pd.DataFrame]) -> Iterator[Rows]:
        layout = self._layout
        for whole in chunks:
            chunk = without_totals(whole)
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
                rows = rows_of_paths(frames, times_s, [id_label(label) for label in layout.bodies], paths)
                yield self._with_legend(rows, chunk)
                continue
            codes, labels = pd.factorize(chunk[layout.id])
            points, xy = bodies[0], bodies[0][:, 0].copy()
            if points.shape[1] > 1:
                animals = [codes] if layout.arena is None else [codes, names_in(chunk[layout.arena])[0]]
                for own in pd.Series(codes).groupby(animals).indices.values():
                    xy[own] = body_centres(points[own])
            yield self._with_legend(Rows(frames, times_s, list(map(id_label, labels)), codes, xy), chunk)

    def _with_legend(self, rows: Rows, chunk: pd.DataFrame) -> Rows:
        """Add the unit, and tell apart the objects that share an id in different arenas."""
        layout = self._layout
        if layout.arena is None:
            return replace(rows, unit=layout.length_unit)
        arenas, names = names_in(chunk[layout.arena])
        labels = [*rows.labels, ""]
        pairs = arenas.repeat(len(layout.bodies)) * len(labels) + rows.codes % len(labels)
        codes, distinct = pd.factorize(pairs)
        homes, own = [names[i] for i in distinct // len(labels)], [labels[i] for i in distinct % len(labels)]
        if layout.id is None and len(layout.bodies) == 1:  # an arena's only animal goes by its name
            own = [home or label for home, label in zip(homes, own, strict=True)]
        return replace(rows, labels=own, codes=codes, homes=homes, unit=layout.length_unit)

    def _place(self, chunk: pd.DataFrame, point: Point) -> Floats:
        xy = np.column_stack([self._numbers(chunk[point.x]), self._numbers(chunk[point.y])])
        if point.size:
            xy += np.column_stack([self._numbers(chunk[side]) for side in point.size]) / 2
        if point.likelihood is not None:
            xy[self._numbers(chunk[point.likelihood]) < LEAST_LIKELIHOOD] = np.nan
        return xy

    def _times_s(self, column: Column, spare: bool) -> Floats:
        timing = self._timing
        try:
            times = self._cells.times(column)
        except InputError:
            if spare and timing.fps:  # the frame numbers will do
                return np.full(len(column), np.nan)
            raise
        if times.plain:
            return times.seconds * (self._layout.time_unit_s or 1.0)
        timing.unitless = False
        if times.wall_s is not None:
            timing.note_dates(times.seconds, times.wall_s)
        elif not timing.dated and timing.first_clock_s is None:
            timing.first_clock_s = next(iter(times.seconds[np.isfinite(times.seconds)]), None)
        return times.seconds
