"""Where the time of day comes from."""

import math
from datetime import datetime
from itertools import islice

import numpy as np
import pandas as pd
import pytest

from arenawatch.core.dates import local_s_of
from arenawatch.core.errors import InputError
from arenawatch.service.config import read_config
from arenawatch.service.workers.feeds import play
from arenawatch.sources.live.recording import record
from arenawatch.sources.opening import open_source
from arenawatch.sources.tables.dataframes import read_dataframe
from tests.commands import refusal
from tests.sources.scenes import save
from tests.sources.servers import serving

NINE = pd.Timestamp("2027-03-01 09:00").timestamp()


@pytest.mark.parametrize(
    "start", ["2027-03-01T09:00", "2027-03-01 09:00:00", "2027-03-01T09:00-05:00", datetime(2027, 3, 1, 9)]
)
def test_a_start_is_the_time_as_written(start):
    assert local_s_of(start) == NINE


@pytest.mark.parametrize(
    "start", ["09:00", "2027-03-01", "01/03/2027 09:00", "2027-02-30T09:00", "", 5, pd.NaT]
)
def test_what_is_no_start(start):
    with pytest.raises(InputError, match="write it like 2027-03-01T09:00"):
        local_s_of(start)


@pytest.mark.parametrize("zoned", [True, False])
def test_tracks_run_on_through_the_end_of_summer_time(zoned):
    dates = pd.date_range("2027-10-31 01:30", periods=400, freq="30s", tz="Europe/Berlin")
    given = pd.DataFrame({"time": dates if zoned else dates.tz_localize(None), "x": np.arange(400), "y": 0})
    tracks = read_dataframe(given)
    assert (tracks.times_s == 30 * tracks.xy[:, 0]).all() and len(tracks) == 400
    assert (pd.to_datetime(tracks.local_s, unit="s") == dates.tz_localize(None)).all()


def test_a_video_has_a_date_only_from_start(tmp_path):
    video = save(tmp_path / "a.mp4", "-pix_fmt yuv420p -metadata creation_time=2020-01-01T10:00:00Z")
    assert all(math.isnan(frame.local_s) for frame in open_source(video).frames())
    assert all(f.local_s == NINE + f.time_s for f in open_source(video, start="2027-03-01T09:00").frames())


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".mov"])
def test_record_stores_its_start(tmp_path, suffix):
    save(tmp_path / "camera.ts", "-pix_fmt yuv420p -g 5 -bf 0")
    output, before_s = tmp_path / f"out{suffix}", local_s_of(datetime.now())
    with serving(tmp_path) as url:
        record(open_source(f"{url}/camera.ts"), output, lambda length_s: length_s < 0.2)
    assert before_s - 0.001 < next(open_source(output).frames()).local_s < local_s_of(datetime.now())
    assert next(open_source(output, start="2027-03-01T09:00").frames()).local_s == NINE


@pytest.mark.parametrize("start", ["2027-03-01T09:00:00", '"2027-03-01T09:00"'])
def test_a_looped_replay_repeats_the_dates_of_its_config(tmp_path, start):
    (tmp_path / "a.csv").write_text("time_s,x,y\n5,1,1\n6,2,2\n")
    lines = ["[[camera]]", 'name = "a"', 'source = "a.csv"', 'model = "m"', "loop = true", "speed = inf"]
    (tmp_path / "c.toml").write_text("\n".join([*lines, f"start = {start}"]))
    [camera] = read_config(tmp_path / "c.toml").cameras
    played = islice(play(open_source(camera.source, start=camera.start), camera, 0, None, 0.2), 4)
    assert [(a.item.time_s, a.item.local_s - NINE) for a in played] == [(5, 0), (6, 1), (7, 0), (8, 1)]


@pytest.mark.parametrize("command", ["scan -m", "monitor -m", "evaluate -m", "measure -o", "train -o"])
def test_each_command_checks_its_start(command):
    assert "not a date and time" in refusal(*command.split(), "b", "a.csv", "--start", "noon")


def test_the_published_methods_start_is_still_its_own():
    assert "add --method paper" in refusal("train", "a.csv", "-o", "b", "--start", "random")
