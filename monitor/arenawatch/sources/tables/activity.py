"""Activity tables: an amount of movement for each bin, and perhaps each animal and arena."""

import logging
from collections.abc import Iterable

import numpy as np
import pandas as pd

from arenawatch.core.arrays import Floats, Ints
from arenawatch.core.errors import InputError
from arenawatch.core.limits import MAX_TABLE_ROWS
from arenawatch.observations import Activity, Legend
from arenawatch.sources.tables.bins import on_shared_times, widths_of
from arenawatch.sources.tables.cells import Cells, id_label, names_in, text_of, without_totals
from arenawatch.sources.tables.clock import LARGEST_TIME_S, carry_past_midnight
from arenawatch.sources.tables.layouts import ActivityLayout
from arenawatch.sources.tables.legends import WHOLE_PICTURE, number_arenas, ranks
from arenawatch.sources.tables.summer_time import HOUR_S, repeated_hours, unfolded

log = logging.getLogger(__name__)

UNIX_S = (1e9, 4e9)  # from 2001 to 2096
LARGEST_AMOUNT = 1e15
LONGEST_BIN_S = 7 * 86400


def read_activity(chunks: Iterable[pd.DataFrame], layout: ActivityLayout, cells: Cells) -> Activity:
    """Read chunks whose columns are numbered."""
    name, reader = cells.name, _Reader(layout, cells)
    parts = [reader.rows(without_totals(chunk)) for chunk in chunks]
    rows = pd.concat(parts) if parts else pd.DataFrame({"amount": []})
    if rows["amount"].isna().all():
        raise InputError(f"{name} has no row with an activity; export it again.")
    rows = _placed(rows, reader, name)
    keys = list(reader.keys)
    used, codes = np.unique(rows["key"], return_inverse=True)
    sources, homes, labels = (list(names) for names in zip(*(keys[i] for i in used), strict=True))
    source_of = pd.factorize(np.array(sources))[0][codes]
    times_s, wall_s = _clock(rows, reader, codes, source_of.max() == 0, name)

    spans = pd.Series(times_s).groupby(source_of).agg(["min", "max"]).sort_values("min").to_numpy()
    if (spans[1:, 0] <= spans[:-1, 1]).any():  # recordings that share times are arenas, side by side
        homes = [
            source if home in ("", WHOLE_PICTURE) else f"{source} {home}"
            for source, home in zip(sources, homes, strict=True)
        ]
    numbers = {animal: i for i, animal in enumerate(dict.fromkeys(zip(homes, labels, strict=True)))}
    arenas, arena_names = number_arenas(name, [home for home, _ in numbers])
    ids = [label for _, label in numbers]
    places = ranks(ids, arenas)
    animals = places[[numbers[animal] for animal in zip(homes, labels, strict=True)]][codes]
    order = np.argsort(places)
    legend = Legend(tuple(ids[i] for i in order) if any(ids) else (), arena_names, reader.unit)
    return _binned(rows, times_s, wall_s, animals, arenas[order], legend, name)


class _Reader:
    """Turns chunks into numbers. `keys` numbers each source, arena and id that occur together."""

    def __init__(self, layout: ActivityLayout, cells: Cells) -> None:
        self._layout, self._cells = layout, cells
        self.keys: dict[tuple[str, ...], int] = {}
        self.unit, self.unitless, self.clocked = layout.length_unit, False, False

    def rows(self, chunk: pd.DataFrame) -> pd.DataFrame:
        layout, cells = self._layout, self._cells
        amounts = cells.numbers(chunk[layout.activity])
        wrong = (amounts < 0) | (amounts > LARGEST_AMOUNT)
        cells.refuse(
            chunk[layout.activity], wrong, "an amount of movement; give 0 or more, or leave it empty"
        )
        rows = pd.DataFrame({"amount": amounts, "key": self._keys(chunk)}, chunk.index + cells.first_line)
        rows[["elapsed_s", "date_s", "wall_s", "width_s"]] = np.nan
        if layout.width is not None:
            rows["width_s"] = cells.numbers(chunk[layout.width])
        if layout.unit is not None:
            if len(units := {self.unit, *names_in(chunk[layout.unit])[1]} - {""}) > 1:
                raise InputError(f"{cells.name} mixes the units {sorted(units)}; keep one to a file.")
            self.unit = next(iter(units), "")
        for index, unit_s in reversed(layout.times):  # the first wins
            column = chunk[index]
            if layout.date is not None and column.dtype.kind == "O" and _is_clock(column):
                column = (text_of(chunk[layout.date]) + " " + text_of(column)).rename(index)
            times = cells.times(column)
            if times.wall_s is not None:
                rows["date_s"], rows["wall_s"] = times.seconds, times.wall_s
            elif np.isfinite(times.seconds).any():
                rows["elapsed_s"] = times.seconds * ((unit_s or 1.0) if times.plain else 1.0)
                self.unitless, self.clocked = times.plain and not unit_s, not times.plain
        return rows

    def _keys(self, chunk: pd.DataFrame) -> Ints:
        layout, nothing = self._layout, (np.zeros(len(chunk), np.int64), [""])
        columns = [
            nothing if i is None else names_in(chunk[i]) for i in (layout.source, layout.arena, layout.id)
        ]
        sources, homes, ids = (names for _, names in columns)
        shape = len(sources), len(homes), len(ids)
        codes, distinct = pd.factorize(np.ravel_multi_index([codes for codes, _ in columns], shape))
        keys = [
            (sources[source], homes[home], id_label(ids[own]))
            for source, home, own in zip(*np.unravel_index(distinct, shape), strict=True)
        ]
        return np.array([self.keys.setdefault(key, len(self.keys)) for key in keys], np.int64)[codes]


def _is_clock(column: "pd.Series[str]") -> bool:
    return bool(text_of(column.dropna().head(1)).str.match(r"\d\d?:").any())


def _placed(rows: pd.DataFrame, reader: _Reader, name: str) -> pd.DataFrame:
    """Leave out the rows that have no time, or no id where others have one."""
    named = np.array([bool(label) for *_, label in reader.keys])[rows["key"]]
    placed = (rows["elapsed_s"].notna() | rows["date_s"].notna()) & (named | (not named.any()))
    if not placed.any():
        raise InputError(f"No row of {name} has a time; export it again.")
    if lost := int((~placed & rows["amount"].notna()).sum()):
        log.warning("%s: left out %d rows that have no time or no id.", name, lost)
    return rows.loc[np.asarray(placed, bool)]


def _clock(
    rows: pd.DataFrame, reader: _Reader, animals: Ints, one_source: bool, name: str
) -> tuple[Floats, Floats]:
    """Return each row's time on a clock that never goes back, and by the clock on the wall."""
    elapsed_s, dates_s, wall_s = (rows[key].to_numpy(copy=True) for key in ("elapsed_s", "date_s", "wall_s"))
    if np.isfinite(dates_s).all():
        shifts_h = (dates_s - elapsed_s - (dates_s - elapsed_s)[0]) / HOUR_S
        if one_source and (abs(shifts_h - shifts_h.round().clip(-1, 1)) < 1 / HOUR_S).all():
            return elapsed_s, wall_s  # they agree, but for summer time
        # In order of time an animal's second pass falls behind its first; in any other order it repeats it.
        dates = pd.Series(dates_s)
        repeats = pd.DataFrame({"animal": animals, "date": dates}).duplicated().to_numpy()
        for again in (repeats | (dates < dates.groupby(animals).cummax()).to_numpy(), repeats):
            if len(starts_s := repeated_hours(dates_s, again)):
                return unfolded(dates_s, again, starts_s), wall_s
        return dates_s, wall_s
    if not (sane := abs(elapsed_s) < LARGEST_TIME_S).all():
        raise InputError(
            f"{name}, row {rows.index[~sane][0]}: the time is not like the others, or too large to be "
            "seconds; write them all as dates, or all as seconds."
        )
    if reader.clocked:
        carry_past_midnight(elapsed_s, elapsed_s * np.nan, elapsed_s[0], name)
    if reader.unitless and not UNIX_S[0] < elapsed_s[0] < UNIX_S[1]:
        step = np.median(np.diff(np.unique(elapsed_s))) if np.ptp(elapsed_s) else 0
        if step % 60 or step > HOUR_S:
            raise InputError(
                f"The times in {name} go up by {step:g}, which may not be seconds; name the column time_s, "
                "time_min or time_h, or format it as dates."
            )
        log.warning("%s: the times state no unit, and are read as seconds.", name)
    return elapsed_s, elapsed_s * np.nan


def _binned(
    rows: pd.DataFrame,
    times_s: Floats,
    wall_s: Floats,
    animals: Ints,
    arenas: Ints,
    legend: Legend,
    name: str,
) -> Activity:
    """Lay the rows out by bin and animal. A row that is given twice counts once."""
    values, offsets_s = rows["amount"].to_numpy(), wall_s - times_s
    times_s = times_s.round(3)
    given = pd.DataFrame({"time": times_s, "animal": animals, "amount": values}, rows.index).dropna()
    twice = given[given.duplicated(["time", "animal"], keep=False)].drop_duplicates()
    if len(clashes := twice.index[twice.duplicated(["time", "animal"])]):
        raise InputError(
            f"{name}, row {clashes[0]}: an earlier row has another activity for the same time and animal; "
            "tell animals apart in a column named id or arena, and write dates in full."
        )
    stated_s = rows["width_s"].to_numpy()
    stated = bool(((stated_s > 0) & (stated_s <= LONGEST_BIN_S)).all())
    starts_s, bins = np.unique(on_shared_times(times_s, animals), return_inverse=True)
    if len(starts_s) * len(arenas) > MAX_TABLE_ROWS:
        raise InputError(
            f"{name} is over the limit of {MAX_TABLE_ROWS:,} bins × animals; split it, or measure per arena."
        )
    amounts, local_s = np.full((len(starts_s), len(arenas)), np.nan), np.empty(len(starts_s))
    local_s[bins], seen = starts_s[bins] + offsets_s, np.isfinite(values)
    if stated:
        widths_s = np.zeros(len(starts_s))
        np.maximum.at(widths_s, bins, stated_s)
        widths_s = np.minimum(widths_s, np.append(np.diff(starts_s), np.inf))
        values = values * (widths_s[bins] / stated_s)  # one recording may end before another
    elif len(starts_s) < 2:
        raise InputError(f"{name} has only one time, so its bins have no length; export a longer stretch.")
    else:
        sums, counts = (np.bincount(bins[seen], weights, len(starts_s)) for weights in (values[seen], None))
        widths_s = widths_of(starts_s, sums / np.maximum(counts, 1))
        if widths_s.max() > LONGEST_BIN_S:
            raise InputError(f"The rows of {name} are over a week apart; check the unit of its times.")
    amounts[bins[seen], animals[seen]] = values[seen]
    return Activity((starts_s - starts_s[0]).round(3), widths_s, local_s.round(3), amounts, arenas, legend)
