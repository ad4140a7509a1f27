import math
import os
import re
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

import arenawatch
from arenawatch.core.errors import InputError
from arenawatch.model.schema import load_model
from arenawatch_trainer.data.exclusions import Exclusion
from tests.commands import run


def test_a_terminal_shows_progress_and_the_same_seed_gives_the_same_bytes(on_terminal, scene, tmp_path):
    shown = on_terminal("train", scene.reference, "-o", tmp_path / "again")
    assert re.search(r"Tracking.*%.*Training:.*%.*extrapolation.*z1' = .*again\.html", shown, re.S)
    assert (tmp_path / "again").read_bytes() == scene.model.read_bytes()


def test_twenty_seconds_in_awkward_pieces_train(scene, files, tmp_path):
    shutil.copy(scene.normal, latin := tmp_path / os.fsdecode(b"caf\xe9@1.mp4"))
    references = [files / "cut.mkv", latin, f"{files}/./cut.mkv"]
    exclusions = ["--exclude", f"{latin.name}@0:15-end", "--exclude", "cut@6-"]
    done = run("train", *references, "-o", tmp_path / "m", *exclusions, code=3)
    assert "Training on 21 s" in done.stderr and "supports little" in done.stderr and "Not fit" in done.stderr
    assert "ended early" in done.stderr.splitlines()[-1]
    assert load_model(tmp_path / "m").equation_lines()[0] in done.stdout


def test_a_failing_report_loses_no_model(tracks_scene, tmp_path, monkeypatch, caplog):
    def full_disk(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr("arenawatch_trainer.reports.training.write_training_report", full_disk)
    model = arenawatch.train(tracks_scene.normal, tmp_path / "m")
    assert (
        "report could not be written" in caplog.text and load_model(tmp_path / "m").identity == model.identity
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("absent.mp4", "does not exist"),
        ("empty.mp4", "is empty"),
        ("loop.mp4", "loop.mp4"),
        ("text.mp4", "not a video"),
        ("still.mp4", "Nothing moves"),
        ("still.csv", "Nothing moves"),
        ("short.csv", r"12\.0 s .* at least 20 s"),
        ("VIDEO square.mp4", "aspect ratio"),
        ("rtsp://me:secret@127.0.0.1:9/", r"^Error: rtsp://127.*arenawatch record"),
        ("TRACKS --false-alarms-per-day 0", "must be between"),
        ("TRACKS --exclude 900-1200", r"matches no time.* 0\.0 to 39\.9 s"),
        ("TRACKS --exclude other.csv@1-2", "not among the references"),
        ("TRACKS -o still.mp4", "not a model.*--overwrite"),
        ("short.csv -o short.csv", "overwrite"),
    ],
)
def test_bad_input_gets_one_line_and_damages_nothing(refused, files, tracks_scene, line, message):
    (files / "kept.model").write_bytes(tracks_scene.model.read_bytes())
    assert re.search(message, refused(f"train -o kept.model {line}"))
    assert (files / "kept.model").read_bytes() == tracks_scene.model.read_bytes()


@pytest.mark.parametrize(
    "text",
    [
        *("90-120", "90.0-120.", " 90 - 120 ", "90–120", "90..120", "90 to 120", "90s-120s", "90 s - 120 s"),
        *("1:30-2:00", "00:01:30-0:02:00.0", "1m30s-2m", "1.5min-2MIN", "90-120s"),
    ],
)
def test_times_as_people_type_them(text):
    assert Exclusion.parse(text) == Exclusion(None, 90, 120)


def test_an_end_may_be_left_out():
    assert Exclusion.parse("a@b.mp4@30-") == Exclusion("a@b.mp4", 30, math.inf)
    assert Exclusion.parse("-1h") == Exclusion.parse("start-3600") == Exclusion(None, -math.inf, 3600)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "-",
        "30",
        "30:45",
        "45-30",
        "1-2-3",
        "1,5-3",
        "1-2,5-6",
        "1:75-3:00",
        "1 000-2 000",
        "1h30-2h",
        "1-2m",
    ],
)
def test_what_could_mean_two_things_is_refused(text):
    with pytest.raises(InputError, match="--exclude"):
        Exclusion.parse(text)


def test_a_file_is_named_in_any_way_that_is_not_ambiguous():
    names = ["day/a.mp4", "night/a.mp4", "night/b.mp4"]
    for typed in ("night/b.mp4", "./night/b.mp4", "b.mp4", "b"):
        assert Exclusion(typed, 1, 2).among(names).name == "night/b.mp4"
    with pytest.raises(InputError, match=r"could be day/a.mp4 or night/a.mp4"):
        Exclusion("a.mp4", 1, 2).among(names)


@given(st.text("0123456789.:-@ ,hms"))
def test_an_exclusion_is_refused_or_can_be_written_back(text):
    try:
        parsed = Exclusion.parse(text)
    except InputError:
        return
    again = Exclusion.parse(str(parsed))
    assert (again.start_s, again.end_s) == pytest.approx((parsed.start_s, parsed.end_s), abs=0.11, rel=1e-9)
