import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import arenawatch
from arenawatch.sources.opening import open_source
from arenawatch_trainer.simulation.rendering import render
from tests.commands import refusal, run
from tests.vision.clips import BODY, FPS, SIZE, walks

NAMES = ["=HYPERLINK(1)", "-ctrl", 'tank 2; "left"']


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    """A video of four animals, of which the first dies after 12 s, and their paths."""
    path, paths = tmp_path_factory.mktemp("drawn") / "tank.mkv", walks(24, objects=4)
    paths[12 * FPS :, 0] = paths[12 * FPS, 0]
    with arenawatch.VideoWriter(path, FPS) as video:
        for frame in render(np.arange(len(paths)) / FPS, paths, size=SIZE, body_px=BODY):
            video.write(frame.pixels)
    return path, paths


@pytest.fixture
def tracks(tmp_path):
    """150 s of an animal in each of three tanks, which go straight at 10, 20 and 30 pixels a second."""
    times_s, tank = np.arange(750).repeat(3) / 5, np.tile([0, 1, 2], 750)
    columns = {"time_s": times_s, "id": "@fish", "x": 10 * (tank + 1) * times_s, "y": 0}
    pd.DataFrame(columns | {"tank": np.array(NAMES)[tank]}).to_csv(tmp_path / "t.csv", index=False)
    return tmp_path / "t.csv"


def test_drawn_paths_are_measured_truly_and_the_dead_lie_still(drawn):
    video, paths = drawn
    table = arenawatch.measure(video, bin=6, per="animal", px_per_mm=2, start="2027-03-01T09:00")
    true_mm = np.linalg.norm(np.diff(paths[:: FPS // 5], axis=0), axis=2).sum() / 2
    assert table.activity.sum() == pytest.approx(true_mm, rel=0.05)
    last = table[table.time_s == 18].activity.sort_values()
    assert len(last) == 4 and last.iloc[0] < 0.02 * last.iloc[1]
    assert set(table.unit) == {"mm"} and table.time.max() == pd.Timestamp("2027-03-01 09:00:18")


def test_a_damaged_video_keeps_what_was_measured(drawn, tmp_path):
    whole, cut, out = drawn[0].read_bytes(), tmp_path / "cut.mkv", tmp_path / "m.csv"
    cut.write_bytes(whole[: len(whole) // 2])
    (tmp_path / "arenas.csv").write_text('name,shape\nleft,"0,0,200,300"\nright,"200,0,200,300"\n')
    done = run("measure", cut, "-o", out, "--bin", "5s", "--arenas", tmp_path / "arenas.csv", code=3)
    table = pd.read_csv(out)
    assert "ended early" in done.stderr and table.arena.tolist()[:2] == ["left", "right"]
    assert 8 < table.bin_s.sum() / 2 < 16 and table.activity.sum() > 0


@pytest.mark.parametrize("per", ["arena", "animal"])
def test_the_table_is_tidy_keeps_names_text_and_reads_back(tracks, tmp_path, per):
    out = tmp_path / "m.csv"
    arguments = ["measure", tracks, "-o", out, "--per", per, "--start", "2027-03-01T23:59"]
    run(*arguments)
    if per == "arena":
        run(*arguments)  # its own output is replaced
    table = pd.read_csv(out, parse_dates=["time"])
    assert not table.select_dtypes("str").stack().str.match("[-=@]").any()
    assert table.time.dt.strftime("%d %H:%M").unique().tolist() == ["01 23:59", "02 00:00", "02 00:01"]
    np.testing.assert_allclose(table.activity, np.outer([60, 60, 30], [20, 10, 30]).ravel(), rtol=0.01)
    back = open_source(out)
    assert set(back.legend.arenas) == set(NAMES) and back.legend.unit == "px"
    assert back.legend.ids == (("@fish",) * 3 if per == "animal" else ())
    np.testing.assert_allclose(back.amounts / back.widths_s[:, None], [[20, 10, 30]] * 3, rtol=0.01)
    again = arenawatch.measure(out, bin="1h", per=per)
    np.testing.assert_allclose(again.activity, [3000, 1500, 4500], rtol=0.01)


def test_sources_lie_side_by_side_unless_their_dates_follow_on(tracks):
    one = pd.read_csv(tracks).query("tank == '-ctrl'").drop(columns="tank")
    undated = arenawatch.measure(arenawatch.measure({"a": one, "b": one[:700]}))
    assert undated.arena.tolist() == ["a", "b"] * 3 and undated.speed.round().eq(20).all()
    days = [arenawatch.measure({day: one}, start=f"2027-03-0{day}T09:00") for day in "12"]
    dated = arenawatch.measure(pd.concat(days))
    assert dated.time_s.tolist() == [0, 60, 120, 86400, 86460, 86520] and set(dated.arena) == {"all"}


def test_a_bad_source_spoils_no_other_and_loses_nothing(tracks, tmp_path):
    bad, out = tmp_path / "bad.csv", tmp_path / "m.csv"
    bad.write_text("time_s,activity\n0,-1\n")
    assert "not an amount" in run("measure", bad, tracks, "-o", out, code=2).stderr
    assert "does not exist" in refusal("measure", tracks, tmp_path / "typo.csv", "-o", out)
    assert "not an amount" in refusal("measure", bad, "-o", out)
    assert len(pd.read_csv(out)) == 9
    assert "an activity table" in refusal("track", out, "-o", tmp_path / "new.csv")


@pytest.mark.parametrize("wrong", [{"bin": "soon"}, {"bin": 0.1}, {"per": "fish"}, {"px_per_mm": 0}])
def test_bad_arguments(tracks, wrong):
    with pytest.raises(arenawatch.InputError, match=next(iter(wrong))):
        arenawatch.measure(tracks, **wrong)


def test_it_needs_no_torch(tracks):
    code = f"import arenawatch, sys; arenawatch.measure({str(tracks)!r}); assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
