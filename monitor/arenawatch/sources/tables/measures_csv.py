"""Writing the table of `measure`, for pandas, R and spreadsheets alike."""

from typing import Any, TextIO

import pandas as pd

from arenawatch.core.spreadsheets import as_cell


def write_measures(file: TextIO, rows: pd.DataFrame, *, header: bool) -> None:
    if header:
        file.write(",".join(rows.columns) + "\n")
    columns = [_cells(rows[name]).where(rows[name].notna(), "").tolist() for name in rows.columns]
    file.writelines(",".join(row) + "\n" for row in zip(*columns, strict=True))


def _cells(column: "pd.Series[Any]") -> "pd.Series[str]":
    if column.dtype.kind == "M":  # R reads a date with a T in it as midnight
        return column.dt.strftime("%Y-%m-%d %H:%M:%S")
    if column.dtype.kind == "f":
        seconds = str(column.name).endswith("_s")
        return column.round(6).map("{:.15g}".format) if seconds else column.map("{:.6g}".format)
    return column.astype(str).map({text: as_cell(text) for text in column.dropna().astype(str).unique()})
