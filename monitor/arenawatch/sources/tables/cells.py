"""What the cells of any table mean: numbers, times and names, as people and programs write them."""

import re
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from arenawatch.core.arrays import Floats, Ints
from arenawatch.core.errors import InputError
from arenawatch.core.spreadsheets import from_text
from arenawatch.sources.tables.layouts import GAPS

Column: TypeAlias = "pd.Series[Any]"

TOTALS = ["Total", "TOTAL", "total", "Totals", "Grand Total", "Sum", "Mean", "Average"]
_YEAR_LAST = r"^(\d\d?)([./-])(\d\d?)\2(\d{4})\b"
_ZONE = r"(:\d\d(?:\.\d+)?)\s*(?:Z|[+-]\d\d(?::?\d\d)?)$"


@dataclass(frozen=True)
class Times:
    """A column of times. Dates count from 1970, and only they have `wall_s`: the same without any zone."""

    seconds: Floats
    wall_s: Floats | None = None
    plain: bool = False  # numbers, whose unit the cells do not state


@dataclass
class Cells:
    """Reads the numbered columns of the table `name`. Messages count a column's index from `first_line`."""

    name: str
    decimal: str = "."
    first_line: int = 1
    day_first: bool | None = None  # once a date has shown it

    def numbers(self, column: Column) -> Floats:
        if column.dtype.kind in "iuf":
            return column.to_numpy(np.float64, na_value=np.nan)
        text, thousands = text_of(column), "." if self.decimal == "," else ","
        # Thousands marks are taken out where they cannot be decimal marks: 1 234, or 1,234.5.
        marked = rf"([{thousands}]\d{{3}})+[{self.decimal}]\d+"
        grouped = text.str.fullmatch(rf"-?\d{{1,3}}((\s\d{{3}})+([.,]\d+)?|{marked})")
        text = text.where(~grouped, text[grouped].str.replace(rf"[\s{thousands}]", "", regex=True))
        text = text.where(~text.str.contains(thousands, regex=False)).str.replace(",", ".")
        numbers = pd.to_numeric(text, errors="coerce")
        self.refuse(
            column,
            numbers.isna(),
            "a plain number; remove units, notes and thousands marks, and use one decimal mark",
        )
        return numbers.to_numpy(np.float64, na_value=np.nan)

    def times(self, column: Column) -> Times:
        """Read numbers, 0:01:30.5 or 2025-03-01 12:00:00.5. Dates in another order must be unambiguous."""
        if column.dtype.kind in "iuf":
            return Times(self.numbers(column), plain=True)
        # Many rows share a time, and each is parsed once.
        codes = pd.factorize(column, use_na_sentinel=False)[0]
        times = self._distinct_times(column.iloc[np.unique(codes, return_index=True)[1]])
        return Times(times.seconds[codes], None if times.wall_s is None else times.wall_s[codes], times.plain)

    def _distinct_times(self, column: Column) -> Times:
        text, wall_s = self._year_first(text_of(column)).str.replace(",", "."), None
        if text.str.match(r"\d{4}[-/]\d").any():
            text = text.str.replace(r"\s*(UTC|GMT)$", "Z", regex=True)
            seconds, wall_s = _dates_s(text), _dates_s(text.str.replace(_ZONE, r"\1", regex=True))
        elif text.str.contains(":").any():
            clocks = text.where(text.str.fullmatch(r"\d{1,4}:\d\d:\d\d(\.\d+)?"))
            spans = column if column.dtype.kind == "m" else pd.to_timedelta(clocks, errors="coerce")
            seconds = np.asarray(spans.dt.total_seconds(), np.float64)
        elif column.dtype.kind == "m":  # whole days
            seconds = np.asarray(column.dt.total_seconds(), np.float64)
        else:
            return Times(self.numbers(column), plain=True)
        self.refuse(column, np.isnan(seconds), "a time; write seconds, h:mm:ss.s or yyyy-mm-dd hh:mm:ss.s")
        return Times(seconds, wall_s)

    def _year_first(self, text: "pd.Series[str]") -> "pd.Series[str]":
        """Turn round 13.03.2027, 13/03/2027 and 3/13/2027, as spreadsheets save dates."""
        if not (turned := text.str.match(_YEAR_LAST)).any():
            return text
        parts = text[turned].str.extract(_YEAR_LAST)
        if self.day_first is None and ((parts[1] == ".") | (parts[0].astype(int) > 12)).any():
            self.day_first = True
        elif self.day_first is None and (parts[2].astype(int) > 12).any():
            self.day_first = False
        elif self.day_first is None:
            self.refuse(text, turned, "clear about which is the month; write dates as yyyy-mm-dd")
        return text.str.replace(_YEAR_LAST, r"\4-\3-\1" if self.day_first else r"\4-\1-\3", regex=True)

    def refuse(self, column: Column, unread: Any, wanted: str) -> None:
        """Name the first of the `unread` cells that is not a gap."""
        text = text_of(column[unread])
        if len(wrong := text[~text.str.lower().isin(GAPS)]):
            raise InputError(
                f"{self.name}, row {wrong.index[0] + self.first_line}, column {int(str(column.name)) + 1}: "
                f"{wrong.iloc[0][:40]!r} is not {wanted}."
            )


def without_totals(chunk: pd.DataFrame) -> pd.DataFrame:
    """Drop the sums that a spreadsheet has at its foot."""
    return chunk if chunk[0].dtype.kind != "O" else chunk[~chunk[0].isin(TOTALS)]


def text_of(column: Column) -> "pd.Series[str]":
    return column.astype(str).fillna("").str.strip()


def id_label(value: object) -> str:
    """Spell an id one way: 3, "03" and 3.0 are one object. A missing id is empty."""
    text = str(value).strip()
    if whole := re.fullmatch(r"(-?)0*(\d{1,30})(?:[.,]0*)?", text, re.ASCII):
        return str(int(whole[1] + whole[2]))
    return "" if text.lower() in GAPS else from_text(text)


def names_in(column: Column) -> tuple[Ints, list[str]]:
    """Return each row's index into the column's names, which are kept as written. A missing one is empty."""
    codes, values = pd.factorize(column)
    names = [
        f"{value:.15g}" if isinstance(value, float) else from_text(str(value).strip()) for value in values
    ]
    return codes % (len(names) + 1), [*names, ""]


def _dates_s(text: "pd.Series[str]") -> Floats:
    dates = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce")
    return np.asarray((dates - pd.Timestamp(0, unit="s", tz="UTC")).dt.total_seconds(), np.float64)
