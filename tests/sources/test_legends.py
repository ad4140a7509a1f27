"""What a table of tracks says beside positions: ids, arenas and units."""

import numpy as np
import pandas as pd
import pytest

from arenawatch.core.errors import InputError
from arenawatch.core.limits import MAX_ARENAS
from arenawatch.core.output_kinds import TRACKS
from arenawatch.core.outputs import check_outputs
from arenawatch.observations import Legend, Tracks
from arenawatch.sources.opening import open_source
from arenawatch.sources.tables.dataframes import read_dataframe
from arenawatch.sources.tables.tracks_csv import write_tracks


@pytest.mark.parametrize(
    ("text", "ids", "arenas", "legend"),
    [
        ("id,x,y|7,1,1|3,2,2", [3, 7], None, Legend()),
        ("id,X (cm),Y (cm)|f10,1,1|f9,2,2", [0, 1], None, Legend(("f9", "f10"), (), "cm")),
        ("id,x,y,tank|7,1,1,b|3,2,2,a", [3, 7], [0, 1], Legend((), ("a", "b"))),
        ("id,x,y,Well|1,1,1,A10|1,2,2,A2", [0, 1], [0, 1], Legend(("1", "1"), ("A2", "A10"))),
        ("x,y,arena|1,1,NA|2,2,01", [0, 1], [0, 1], Legend(("01", "NA"), ("01", "NA"))),
        ("id,x,y,tank|7,1,1,|3,2,2,", [3, 7], None, Legend()),
    ],
)
def test_names(tmp_path, text, ids, arenas, legend):
    header, *lines = text.split("|")
    (tmp_path / "a.csv").write_text("\n".join([f"time_s,{header}", *(f"0,{line}" for line in lines)]))
    tracks = open_source(tmp_path / "a.csv")
    assert tracks.legend == legend and tracks.ids.tolist() == ids and tracks.xy[:, 0].tolist() == [2, 1]
    assert (None if tracks.arenas is None else tracks.arenas.tolist()) == arenas


def test_the_limit_on_arenas():
    table = pd.DataFrame({"time_s": 0.0, "id": 1, "x": 1, "y": 1, "well": np.arange(MAX_ARENAS + 1)})
    assert read_dataframe(table[1:]).arenas.tolist() == list(range(MAX_ARENAS))
    with pytest.raises(InputError, match="limit of 1,536 arenas"):
        read_dataframe(table)


@pytest.mark.parametrize("first_seen", [True, False])
def test_written_arenas_come_back_and_stay_text(tmp_path, first_seen):
    names, path = ("=1+1", 'Bäck, "50%"', "'@home"), tmp_path / "t.csv"
    paths = np.ones((3, 3, 2))
    paths[int(first_seen)] = np.nan
    plain = Tracks.from_paths(np.arange(3.0), paths)
    tracks = Tracks(plain.frames, plain.times_s, plain.offsets, plain.ids, plain.xy, None, plain.ids)
    write_tracks(path, tracks, names)
    check_outputs([(path, TRACKS)], overwrite=False)
    assert pd.read_csv(path).arena.dropna().str.match("[^=@]").all()
    back = open_source(path)
    assert [back.legend.arenas[i] for i in back.arenas] == [*names, *names] and (back.ids == tracks.ids).all()


def test_real_dishes(data):
    tracks = open_source(data / "treatments" / "culex_water.csv.gz")
    assert tracks.legend.arenas[8:10] == ("dish9", "dish10") and tracks.legend.unit == "mm"
    assert len(set(zip(tracks.ids, tracks.arenas, strict=True))) == len(tracks.legend.arenas) == 37
