import tracemalloc

import numpy as np
import pandas as pd
import pytest

from arenawatch.core.errors import InputError
from arenawatch.sources.opening import open_source
from arenawatch.sources.tables import dataframes as tables
from arenawatch.sources.tables import rows
from arenawatch.sources.tables.clock import Timing
from arenawatch.sources.tables.dataframes import read_dataframe

HEADER = "frame,time_s,id,x,y"
BODY = [
    "0,0.0,1,10.5,20",
    "0,0.0,2,30,40.25",
    "1,0.1,,,",
    "2,0.2,1,11.5,21",
    "2,0.2,2,31,41.25",
    "4,0.4,2,32,42",
]
CLEAN = "\n".join([HEADER, *BODY, ""])
GAP = [np.nan, np.nan]
PATHS = np.array([[[10.5, 20], [30, 40.25]], [GAP, GAP], [[11.5, 21], [31, 41.25]], [GAP, [32, 42]]])


@pytest.fixture(params=[2, 1000], ids=["in chunks", "whole"])
def read(tmp_path, request, monkeypatch):
    monkeypatch.setattr(tables, "CHUNK_ROWS", request.param)
    monkeypatch.setattr(rows, "CHUNK_ROWS", request.param)

    def read(text, fps=None):
        (tmp_path / "a.CSV").write_bytes(text if isinstance(text, bytes) else text.encode())
        return open_source(tmp_path / "a.CSV", fps=fps)

    return read


def assert_clean(tracks):
    assert tracks.frames.tolist() == [0, 1, 2, 4]
    np.testing.assert_allclose(tracks.times_s, [0, 0.1, 0.2, 0.4], atol=1e-9)
    np.testing.assert_array_equal(tracks.to_paths(), PATHS)
    assert (tracks.ids.dtype, tracks.xy.dtype) == (np.int32, np.float32)


def with_cells(change):
    """Rewrite each row of the clean table from its cells."""
    return "\n".join(change(*row.split(",")) for row in BODY)


SAME = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "quoted decimal commas": f"{HEADER}\n"
    + with_cells(lambda *row: ",".join(f'"{c.replace(".", ",")}"' for c in row)),
    "aligned": CLEAN.replace(",,,", ",NaN,NaN,NaN").replace(",", "   "),
    "padded": CLEAN.replace(",", " , "),
    "capitals and units": CLEAN.replace(HEADER, "Frame,Time (s),Track ID,X [px],Y [px]"),
    "another code page": CLEAN.replace("x,y", "x (µm),y (µm)").encode("cp1252"),
    "title": "Tank 3: x and y of each fish,,,,\n,,,,\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "units row": CLEAN.replace(HEADER, "frame,time,id,x,y\n,s,,cm,cm"),
    "units row with dashes": CLEAN.replace(HEADER, f"{HEADER}\n-,s,-,-,-"),
    "totals": CLEAN + "Total,0.9,8,115,164.5\n",
    "a wordy note": CLEAN.replace(HEADER, f"{HEADER},note").replace(
        ",20\n", ",20,a big ant is by the left wall\n"
    ),
    "empty rows": CLEAN.replace("\n", "\n\n,,,,\n"),
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "many columns": CLEAN.replace(HEADER, f"{HEADER},a,b,c,d,e,f"),
    "reversed": "\n".join([HEADER, *BODY[::-1]]),
    "sorted by id": "\n".join([HEADER, *sorted(BODY, key=lambda row: row.split(",")[2])]),
    "repeated rows": "\n".join([HEADER, *BODY, BODY[0], BODY[4]]),
    "gaps": CLEAN.replace("1,0.1,,,", "1,0.1,1,NaN,NaN\n1,0.1,2,inf,4") + "4,0.4,1,-,#N/A\n",
    "one time missing": CLEAN.replace("2,0.2,1", "2,,1").replace("4,0.4", ",0.4"),
    "names for ids": f"{HEADER}\n"
    + with_cells(lambda f, t, i, x, y: f"{f},{t},{i and f'ant{int(i) * 5}'},{x},{y}"),
    "ids spelled two ways": CLEAN.replace("2,0.2,1,", "2.0,0.2,1.0,"),
    "time alone": "t,id,x,y\n" + with_cells(lambda f, *rest: ",".join(rest)),
    "milliseconds": "time_ms,id,x,y\n" + with_cells(lambda f, t, *rest: f"{f}00," + ",".join(rest)),
    "clock times": "time,id,x,y\n" + with_cells(lambda f, t, *rest: f"0:00:0{t}," + ",".join(rest)),
    "dates": "timestamp,id,x,y\n"
    + with_cells(lambda f, t, *rest: f"2025-03-01 12:00:0{t}," + ",".join(rest)),
    "trackpy": ",y,x,mass,frame,particle,t\n" + with_cells(lambda f, t, i, x, y: f"7,{y},{x},9,{f},{i},{t}"),
    "a column for each object": "seconds,fish1_x,fish1_y,fish2_x,fish2_y,centroid_x,centroid_y,label\n"
    "0,10.5,20,30,40.25,1,1,a\n0.1,,,,,1,1,a\n0.2,11.5,21,31,41.25,1,1,a\n0.4,,,32,42,1,1,a",
    "corners of boxes": "frame,time_s,id,x1,y1,x2,y2\n"
    + with_cells(lambda f, t, i, x, y: f"{f},{t},{i}" + (x and f",0,0,{2 * float(x)},{2 * float(y)}")),
    "TrackMate 7": "LABEL,ID,TRACK_ID,POSITION_X,POSITION_Y,POSITION_T,FRAME\n"
    "Label,Spot ID,Track ID,X,Y,T,Frame\nLabel,Spot ID,Track ID,X,Y,T,Frame\n,,,(micron),(micron),(ms),\n"
    + with_cells(lambda f, t, i, x, y: f"ID{f}{i},{f}{i},{i},{x},{y},{f}00,{f}"),
}


@pytest.mark.parametrize("form", SAME)
def test_a_table_reads_the_same_however_it_was_saved(read, form):
    assert_clean(read(SAME[form]))
    np.testing.assert_allclose(read(SAME[form], fps=50).times_s, [0, 0.02, 0.04, 0.08])


REFUSED = {
    "no columns for x and y": "a,b,c\n1,2,3\n",
    "no column for the frame": "Bild,Tier,x,y\n0,1,2,3\n0,2,4,5\n",
    "header but no rows": f"{HEADER}\n\n",
    "--fps": "frame,id,x,y\n0,1,2,3\n",
    "may not be seconds": "time,id,x,y\n0,1,2,3\n33,1,2,3\n67,1,2,3\n",
    "as if the times had been rounded": f"{HEADER}\n0,0,1,2,3\n1,0,1,2,3\n2,0.1,1,2,3\n",
    "id '2' in two places in frame 4": CLEAN + "4,0.4,2,1,1\n",
    "its own id": "time_s,x,y\n0,1,2\n0,3,4\n",
    "link the detections": f"{HEADER}\n0,0,,1,2\n",
    "row 7, column 4: '32 px' is not a plain number": CLEAN.replace("32,", "32 px,"),
    "row 2, column 4: '1,234' is not": "frame\ttime_s\tid\tx\ty\n0\t0\t1\t1,234\t5\n",
    "row 2, column 1: '01/02/2024 10:00:00' is not clear": "time,x,y\n01/02/2024 10:00:00,1,2\n",
    "row 2: there are 8 values for 5 columns": CLEAN.replace(".", ",").replace("20", "20,5"),
    "line 401, saw 7": HEADER + "".join(f"\n{i},{i},1,2,3" for i in range(400)) + ",,\n",
    "whole numbers": f"{HEADER}\n0.5,0,1,2,3\n",
    "row 3, column 1: '1.000' is not": "frame;time_s;x;y\n999;0,5;1;2\n1.000;0,6;1;2\n",
    "it starts 'a,b,c,d,e,f'": "a,b,c,d,e,f\n1,2,3,4,5,6\n",
    "CSV UTF-8": CLEAN.encode("utf-16"),
    "over a megabyte": "x" * 2**21,
}


@pytest.mark.parametrize("cause", REFUSED)
def test_an_ambiguous_table_gets_a_line_that_names_the_cause(read, cause):
    with pytest.raises(InputError) as refusal:
        read(REFUSED[cause])
    assert cause in str(refusal.value)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize("row", ['0,"1,234.5",2', "0;1.234,5;2", "0;1\u00a0234,5;2"])
def test_thousands_marks_that_cannot_be_decimal_marks(read, row):
    header = "time_s;x;y" if ";" in row else "time_s,x,y"
    assert read(f"{header}\n{row}\n").xy.tolist() == [[1234.5, 2]]


def test_time_is_kept_and_wins_over_frame(read):
    tracks = read(f"{HEADER}\n9,100.5,7,1,1\n0,101,7,2,2\n9,101.5,7,3,3\n")
    assert tracks.times_s.tolist() == [100.5, 101, 101.5]
    assert (tracks.ids.tolist(), tracks.xy[:, 0].tolist()) == ([7, 7, 7], [1, 2, 3])


def test_objects_timed_one_by_one_share_their_frame(read):
    tracks = read(f"{HEADER}\n0,0,1,1,1\n0,0.001,2,2,2\n1,0.1,1,1,1\n1,0.101,2,2,2\n")
    assert (tracks.times_s.tolist(), tracks.counts.tolist()) == ([0, 0.1], [2, 2])


@pytest.mark.parametrize("times", [("0", "0"), ("1/2/2024 9:00", "1/2/2024 9:00")])
def test_fps_replaces_times_that_cannot_be_used(read, times):
    assert read(f"{HEADER}\n0,{times[0]},1,2,3\n1,{times[1]},1,2,3\n", fps=10).times_s.tolist() == [0, 0.1]


def test_motchallenge_gives_centres_and_counts_frames_from_zero(read):
    tracks = read("1,4,10,20,6,8,1,-1,-1,-1\n2,4,12,20,6,8,1,-1,-1,-1\n", fps=10)
    assert (tracks.frames.tolist(), tracks.xy.tolist()) == ([0, 1], [[13, 24], [15, 24]])


def test_idtracker_has_a_row_for_each_frame(read):
    tracks = read(
        "X1\tY1\tProbId1\tX2\tY2\tProbId2\t\nNaN\tNaN\tNaN\tNaN\tNaN\tNaN\n1\t2\tNaN\t3\t4\t1\n", fps=10
    )
    np.testing.assert_array_equal(tracks.to_paths(), [[GAP, GAP], [[1, 2], [3, 4]]])


@pytest.mark.parametrize("copies", [1, 2])
def test_a_trackmate_track_that_splits_keeps_both_daughters_once(read, copies):
    spots = "0,5,5,0\n0,4,5,1\n0,6,5,1\nNone,9,9,1\n" * copies
    tracks = read(f"TRACK_ID,POSITION_X,POSITION_Y,FRAME\n{spots}", fps=1)
    assert (tracks.ids.tolist(), tracks.xy[:, 0].tolist()) == ([0, 0, 1], [5, 4, 6])


def test_losing_a_body_part_does_not_move_the_centre(tmp_path):
    (tmp_path / "a.csv").write_text(
        "scorer,n,n,n,n,n,n,n,n,n\nindividuals,a,a,a,a,a,a,single,single,single\n\n"
        "bodyparts,nose,nose,nose,tail,tail,tail,corner,corner,corner\n"
        "coords,x,y,likelihood,x,y,likelihood,x,y,likelihood\n"
        "0,10,5,1,30,5,1,0,0,1\n1,11,5,1,500,0,0.01,0,0,1\n2,0,0,0.01,0,0,0.01,0,0,1\n"
    )
    expected = [[[20, 5]], [[21, 5]], [GAP]]
    np.testing.assert_array_equal(open_source(tmp_path / "a.csv", fps=10).to_paths(), expected)
    table = pd.read_csv(tmp_path / "a.csv", header=[0, 1, 2, 3], index_col=0)
    np.testing.assert_array_equal(read_dataframe(table, fps=10).to_paths(), expected)


def test_sleaps_csv_averages_the_parts_of_each_track(read):
    header = "track,frame_idx,instance.score,head.x,head.y,head.score,tail.x,tail.y,tail.score"
    tracks = read(f"{header}\ntrack_0,0,1,0,0,1,4,2,1\ntrack_1,0,1,10,0,1,14,2,1\n", fps=10)
    assert tracks.xy.tolist() == [[2, 1], [12, 1]]


def test_dataframes(tmp_path):
    (tmp_path / "a.csv").write_text(CLEAN)
    table = pd.read_csv(tmp_path / "a.csv")
    before = table.copy()
    spans = pd.to_timedelta(table["time_s"], unit="s")
    bare = table[["id", "x", "y"]]
    for form in (
        table,
        table[::-1],
        table.convert_dtypes(),
        table.astype(object),
        table.set_index(["frame", "id"]),
        table.set_index("frame", drop=False),  # as trackpy leaves it
        bare.assign(time=spans),
        bare.set_index(pd.DatetimeIndex(pd.Timestamp("2025-03-01", tz="CET") + spans).rename(None)),
    ):
        assert_clean(read_dataframe(form))
    pd.testing.assert_frame_equal(table, before)
    for wrong in (table[:0], table[["frame", "x"]], table.drop(columns="time_s")):
        with pytest.raises(InputError):
            read_dataframe(wrong)


@pytest.mark.parametrize("ids", [("1.5", "2"), ("9007199254740992", "9007199254740993"), ("inf", "2")])
def test_ids_that_are_no_small_whole_numbers_stay_apart(read, ids):
    assert read(f"{HEADER}\n0,0,{ids[0]},1,2\n0,0,{ids[1]},3,4\n").ids.tolist() == [0, 1]


@pytest.mark.parametrize("stagger_s", [0, 1e-4], ids=["timed by frame", "timed one by one"])
def test_a_long_table_sorted_by_id_is_put_in_order_in_bounded_memory(monkeypatch, stagger_s):
    monkeypatch.setattr(rows, "CHUNK_ROWS", 2000)
    paths = np.random.default_rng(0).random((10_000, 20, 2), np.float32)
    paths[::7, 0] = np.nan
    frames = np.arange(len(paths), dtype=float)
    chunks = (
        rows.rows_of_paths(frames[part], frames[part] / 30 + i * stagger_s, [str(i)], paths[part, i])
        for i in range(20)
        for part in np.array_split(np.arange(len(paths)), 5)
    )
    tracemalloc.start()
    try:
        tracks = rows.assemble(chunks, "tracks", Timing())
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    np.testing.assert_array_equal(tracks.to_paths(), paths)
    np.testing.assert_array_equal(tracks.times_s, frames / 30)
    assert peak / len(tracks.ids) < (60 if stagger_s else 35)


def test_limits(read, monkeypatch):
    monkeypatch.setattr(rows, "MAX_OBJECTS", 1)
    with pytest.raises(InputError, match="limit of 1 objects in one frame"):
        read(CLEAN)
    monkeypatch.setattr(rows, "MAX_IDS", 1)
    with pytest.raises(InputError, match="limit of 1 ids"):
        read(CLEAN)
    monkeypatch.setattr(rows, "MAX_TABLE_ROWS", 1000)
    with pytest.raises(InputError, match="limit of 1,000 rows"):
        read(CLEAN + "never parsed\n" * 2000)


NIGHT = [("23:59:59.8", 0), ("23:59:59.9", 1), ("00:00:00.0", 2), ("0:00:00.1", 3)]


def test_times_of_day_carry_on_past_midnight(read):
    in_order = "time,id,x,y\n" + "".join(f"{time},{n},{i},0\n" for time, i in NIGHT for n in (1, 2))
    by_id = "frame,time,id,x,y\n" + "".join(f"{i},{time},{n},{i},0\n" for n in (1, 2) for time, i in NIGHT)
    for tracks in map(read, (in_order, by_id)):
        assert np.allclose(tracks.times_s, 86399.8 + np.arange(4) / 10, rtol=0)
        assert tracks.to_paths()[:, :, 0].tolist() == [[i, i] for i in range(4)]


def test_rows_out_of_order_that_pass_midnight_need_dates_or_frames(read):
    with pytest.raises(InputError, match="pass midnight"):
        read("time,id,x,y\n" + "".join(f"{time},{n},{i},0\n" for n in (1, 2) for time, i in NIGHT))


def test_a_whole_day_since_the_start_does_not_pass_midnight(read):
    times = ["0:00:00", "12:00:00", "23:59:59"]
    tracks = read("time,id,x,y\n" + "".join(f"{time},{n},0,0\n" for n in (1, 2) for time in times))
    assert tracks.times_s.tolist() == [0, 43200, 86399]
