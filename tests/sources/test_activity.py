"""Activity tables."""

import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arenawatch.core.errors import InputError
from arenawatch.observations import Activity, Tracks
from arenawatch.sources.opening import open_source
from arenawatch.sources.tables.dataframes import read_dataframe

NINE = pd.Timestamp("2027-03-01 09:00").timestamp()
PLAIN = "time,id,activity\n" + "".join(
    f"2027-03-01 09:0{minute}:00,{fly},{minute + fly / 4}\n" for minute in range(4) for fly in (2, 10)
)


@pytest.fixture
def read(tmp_path):
    def read(text, name="a.csv", **options):
        (tmp_path / name).write_bytes(gzip.compress(text.encode()) if "gz" in name else text.encode())
        return open_source(tmp_path / name, **options)

    return read


def rows(times, ids=(1, 2), key="time"):
    table = pd.DataFrame({key: pd.Index(times).repeat(len(ids)), "id": np.tile(ids, len(times))})
    return table.assign(activity=np.arange(len(table)) % 7)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", PLAIN),
        ("a.CSV.gz", PLAIN),
        ("a.tsv.gz", PLAIN.replace(",", "\t")),
        ("a.txt.gz", "Monitor 3\n\n" + PLAIN.replace(",", ";").replace(".", ",")),
        ("a.csv", PLAIN.replace(":00,", ":00+01:00,").replace(" 09", "T09")),
        ("a.csv", PLAIN.replace("time,", "Date,Time,").replace(" 09", ",09").replace(":00,", ",")),
        ("a.csv", PLAIN.replace("2027-03-01 09", "01.03.2027 9")),
        ("a.csv", PLAIN + PLAIN.partition("\n")[2] + "Total,,24\n"),
    ],
)
def test_the_forms_of_one_table(read, name, text):
    table = read(text, name)
    assert table.times_s.tolist() == [0, 60, 120, 180] and table.widths_s.tolist() == [60] * 4
    assert (table.local_s == NINE + table.times_s).all() and table.legend.ids == ("2", "10")
    assert table.amounts.tolist() == [[minute + 0.5, minute + 2.5] for minute in range(4)]


@pytest.mark.parametrize("form", ["%d/%m/%Y %H:%M", "%m/%d/%Y %H:%M"])
def test_a_day_over_twelve_shows_the_order_of_a_date(form):
    dates = pd.date_range("2027-03-12 23:58", periods=4, freq="min")
    assert read_dataframe(rows(dates.strftime(form))).local_s.tolist() == [date.timestamp() for date in dates]


def test_ids_need_be_unique_only_within_a_well(read):
    table = read("time_min,well,id,activity_mm\n0,A10,1,5\n0,A2,1,6\n0,A2,2,7\n1,A10,1,\n1,A2,1,9\n")
    assert (table.legend.arenas, table.legend.ids, table.legend.unit) == (
        ("A2", "A10"),
        ("1", "2", "1"),
        "mm",
    )
    assert table.arenas.tolist() == [0, 0, 1] and np.isnan(table.local_s).all()
    np.testing.assert_array_equal(table.amounts, [[6, 7, 5], [9, np.nan, np.nan]])


def test_positions_make_tracks_whatever_else_is_there(read):
    assert isinstance(read("time_s,id,x,y,activity\n0,1,5,5,0\n1,1,6,6,2\n"), Tracks)


@pytest.mark.parametrize(
    ("times_s", "widths_s"),
    [
        ([0, 60, 120, 240, 300, 360], [60] * 6),
        ([0, 60, 120, 259200, 259260, 259320], [60] * 6),
        ([0, 259200, 259260, 259320], [60] * 4),
        ([0, 60, 120, 259200], [60] * 4),
        ([0, 60, 259200, 259260], [60] * 4),
        ([0, 60, 120, 180, 480, 780, 1080, 1380, 1680], [60] * 3 + [300] * 6),
        ([0, 300, 600, 900, 960, 1020, 1080, 1140], [300] * 3 + [60] * 5),
        ([0, 58, 121, 180, 239], [58, 63, 59, 59, 59]),
    ],
)
def test_a_bin_lasts_until_the_next_but_not_over_a_gap(times_s, widths_s):
    assert read_dataframe(rows(times_s, key="time_s")).widths_s.tolist() == widths_s


@pytest.mark.parametrize("missing", [True, False])
def test_missing_rows_are_told_from_wide_bins_by_their_amounts(missing):
    rng = np.random.default_rng(0)
    steps_s = rng.choice([60, 60, 60, 120, 180], 500)
    amounts = rng.poisson(5 * (np.full(500, 60) if missing else steps_s))
    table = read_dataframe(pd.DataFrame({"time_s": np.cumsum(steps_s) - steps_s, "activity": amounts}))
    assert np.mean(abs(table.amounts[:, 0] / table.widths_s - 5) < 1) > 0.98


def test_animals_that_are_read_one_by_one_share_bins():
    given = rows(np.arange(20) * 60, ids=(0, 1, 2), key="time_s")
    table = read_dataframe(given.assign(time_s=given.time_s + 15 * given.id))
    assert table.widths_s.tolist() == [60] * 20 and (table.amounts.ravel() == given.activity).all()


@settings(max_examples=15)
@given(st.integers(0, 1000), st.booleans())
def test_the_order_of_rows_changes_nothing(seed, as_text):
    whole = rows(pd.date_range("2027-03-01", periods=30, freq="10min"), ids=("b", "a", "c"))
    mixed = whole.sample(frac=1, random_state=seed)
    table = read_dataframe(mixed.astype(str) if as_text else mixed)
    assert (table.amounts == whole.pivot(index="time", columns="id", values="activity")).all(axis=None)


@pytest.mark.parametrize("order", ["as logged", "id", "time"])
@pytest.mark.parametrize("zoned", [True, False])
def test_the_end_of_summer_time(read, zoned, order):
    dates = pd.date_range("2027-10-31 00:00", periods=36, freq="10min", tz="Europe/Berlin")
    given = rows(dates if zoned else dates.tz_localize(None))
    written = given if order == "as logged" else given.sort_values(order, kind="stable")
    for table in (read_dataframe(written), read(written.to_csv(index=False))):
        assert table.times_s.tolist() == list(range(0, 21600, 600)) and (table.widths_s == 600).all()
        assert (table.local_s % 86400 / 60 == dates.hour * 60 + dates.minute).all()
        assert (table.amounts.ravel() == given.activity).all()


@pytest.mark.parametrize("zoned", [True, False])
def test_the_start_of_summer_time(read, zoned):
    dates = pd.date_range("2027-03-28 00:00", periods=36, freq="10min", tz="Europe/Berlin")
    table = read(rows(dates if zoned else dates.tz_localize(None)).to_csv(index=False))
    assert (table.widths_s == 600).all() and (
        table.local_s % 86400 / 60 == dates.hour * 60 + dates.minute
    ).all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PLAIN.replace("1.5", "-1.5"), "row 4, column 3: '-1.5' is not an amount"),
        (PLAIN.replace("1.5", "inf"), "row 4, column 3: 'inf' is not an amount"),
        (PLAIN.replace("1.5", "asleep"), "row 4, column 3: 'asleep' is not a plain number"),
        (PLAIN.replace("2027-03-01", "01/03/2027"), "row 2, column 1: '01/03/2027 09:00:00'"),
        (PLAIN + "2027-03-01 09:01:00,2,8\n", "row 10: an earlier row has another activity"),
        ("time,activity\n0,1\n1,1\n2,1\n", "go up by 1, which may not be seconds"),
        ("time_s,activity\n0,1\n", "only one time"),
        ("time_s,activity\n0,\n60,NA\n", "no row with an activity"),
        ("time_s,activity,unit\n0,1,mm\n60,1,px\n", "mixes the units"),
    ],
)
def test_refusals(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize("spoil", [lambda packed: packed[:-20], lambda _: PLAIN.encode()])
def test_a_damaged_archive_is_refused(tmp_path, spoil):
    (tmp_path / "a.csv.gz").write_bytes(spoil(gzip.compress(PLAIN.encode())))
    with pytest.raises(InputError, match="cannot be unpacked"):
        open_source(tmp_path / "a.csv.gz")


def test_limits_hold_for_what_is_unpacked(read):
    with pytest.raises(InputError, match="line of over a megabyte"):
        read("0" * 3_000_000, "a.csv.gz")


def test_start_overrides_the_dates(read):
    assert read(PLAIN, start="2027-03-01T10:00").local_s[1] == NINE + 3660


def test_real_flies(data):
    table = open_source(data / "activity" / "flies32_a.csv.gz")
    given = pd.read_csv(data / "activity" / "flies32_a.csv.gz")
    assert isinstance(table, Activity) and table.local_s[0] % 86400 == 8 * 3600
    assert (np.nansum(table.amounts, axis=0) == given.groupby("id").activity.sum()).all()
