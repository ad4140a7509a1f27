"""Writing the table of `measure`, for pandas, R and spreadsheets alike."""

from typing import Any, TextIO

import pandas as pd

from arenawatch.core.spreadsheets import as_cell


def write_measures(file: TextIO, rows: pd.DataFrame, *, header: bool) -> None:
    if header:
        file.write(",".join(rows.columns) + "\n")
    columns = [_cells(rows[name]).where(rows[name].notna(), "").tolist() for name in rows.columns]
    file.writelines(",".join(row) + "\n" for row in zip(*columns, strict=True))


def _cells(column: "pd.Series[Any]") -> "pd.Series[Any]":
    cells: pd.Series[Any]
    if column.dtype.kind == "M":  # R reads a date with a T in it as midnight
        cells = column.dt.strftime("%Y-%m-%d %H:%M:%S")
    elif column.dtype.kind != "f":
        cells = column.astype(str).map({text: as_cell(text) for text in column.dropna().astype(str).unique()})
    elif str(column.name).endswith("_s"):
        cells = column.round(6).map("{:.15g}".format)
    else:
        cells = column.map("{:.6g}".format)
    return cells
