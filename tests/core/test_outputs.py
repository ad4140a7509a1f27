import os
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from matplotlib.figure import Figure

import arenawatch
from arenawatch.core import output_kinds as kinds
from arenawatch.core.errors import InputError
from arenawatch.core.output_names import claim_stems
from arenawatch.core.outputs import check_outputs, replacing
from arenawatch_trainer.exports.plotting import panels
from arenawatch_trainer.exports.results import write_figure
from arenawatch_trainer.simulation.scene import Scene
from tests.commands import refusal, run

KINDS = [kind for kind in vars(kinds).values() if isinstance(kind, kinds.OutputKind)]
SMALL = Scene(duration_s=1, objects=3, fps=5, size=(160, 120), body_px=8)


def replaced_by(path):
    """Return the kinds of output that may replace a file unasked."""
    found = []
    for kind in KINDS:
        try:
            check_outputs([(path, kind)], overwrite=False)
            found.append(kind)
        except InputError as error:
            assert "add --overwrite" in str(error)
        check_outputs([(path, kind)], overwrite=True)
    return found


def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path):
    (path := tmp_path / "a.model").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_link_is_followed_and_a_private_file_stays_private(tmp_path):
    (path := tmp_path / "a.model").touch(0o600)
    (link := tmp_path / "link").symlink_to(path)
    with replacing(link) as scratch:
        scratch.write_text("new")
    assert link.is_symlink() and path.read_text() == "new" and path.stat().st_mode & 0o777 == 0o600


def test_an_input_is_known_under_any_name(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (path := tmp_path / "a.csv").touch()
    os.link(path, tmp_path / "hard")
    for name in ("~/a.csv", tmp_path / "hard", tmp_path / "." / "a.csv"):
        with pytest.raises(InputError, match="overwrite"):
            check_outputs([(path, kinds.TRACKS)], ["absent", name], overwrite=True)


@pytest.mark.parametrize(
    ("name", "message"), [(".", "is a folder"), ("no/a", "does not exist"), ("a" * 300, "not writable")]
)
def test_a_place_that_cannot_be_written(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        check_outputs([(tmp_path / name, kinds.MODEL)], overwrite=True)


def test_each_output_is_replaced_by_its_own_kind_only_whatever_its_name(tracks_scene, tmp_path):
    model, source = tracks_scene.model, tracks_scene.normal
    run("scan", source, "-m", model, "--scores", tmp_path / "scores", "--report", tmp_path / "report")
    run("forecast", model, source, "-o", tmp_path / "forecast.csv")
    written = {
        model: kinds.MODEL,
        f"{model}.html": kinds.TRAINING_REPORT,
        source: kinds.TRACKS,
        f"{source}.truth.json": kinds.TRUTH,
        tmp_path / "scores": kinds.SCORES,
        tmp_path / "report": kinds.SCAN_REPORT,
        tmp_path / "forecast.csv": kinds.FORECAST,
    }
    for path, kind in written.items():
        assert replaced_by(shutil.copy(path, tmp_path / "copy.mp4")) == [kind]


@pytest.mark.parametrize("suffix", [".png", ".svg", ".pdf"])
def test_our_figures_are_told_from_a_users_own(tmp_path, suffix):
    path = tmp_path / f"figure{suffix}"
    for count in (1, 2, 3, 5):
        write_figure(path, panels(count, "title")[0])
        assert replaced_by(path) == [kinds.FIGURE]
    Figure().savefig(path)
    assert replaced_by(path) == []


@pytest.mark.parametrize(
    "content",
    [
        b"frame,time_s,id,x,y\n0,0.0,1,10.5,20.25\n",
        b"TRACK_ID,POSITION_X,POSITION_Y,FRAME\n",
        b"1,4,10,20,6,8,1,-1,-1,-1\n",
        b"start_s,end_s\n1,2\n",
        b"time_s,score\n12,3\n",
        b'[[cameras]]\nname = "tank"\n',
        b"SQLite format 3\0",
        b"<!doctype html><title>Scan of my notes</title>",
        b"PK\3\4" + bytes(26) + b"[Content_Types].xml",
        b"\x06\x0e\x2b\x34\x02\x05\x01\x01",  # an MXF video
    ],
)
def test_other_files_are_replaced_only_when_asked(tmp_path, content):
    (path := tmp_path / "file.csv").write_bytes(content)
    assert replaced_by(path) == []


def test_an_empty_file_has_nothing_to_lose(tmp_path):
    (path := tmp_path / "made by mktemp").touch()
    assert replaced_by(path) == KINDS


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv", ".avi", ".ts"])
def test_a_video_always_needs_overwrite_even_among_frames(tmp_path, suffix):
    SMALL.write(path := tmp_path / f"day{suffix}")
    assert replaced_by(path) == []
    check_outputs([(path, kinds.VIDEO)], [tmp_path], overwrite=True)


def test_the_api_follows_the_rule(tracks_scene, tmp_path):
    model, path = arenawatch.load_model(tracks_scene.model), tmp_path / "day.mp4"

    def film(**options):
        with arenawatch.VideoWriter(path, 5, **options) as video:
            video.write(np.zeros((16, 16), np.uint8))

    for write in (
        film,
        lambda **options: SMALL.write(path, **options),
        lambda **options: model.save(path, **options),
        lambda **options: arenawatch.scan(tracks_scene.normal, model, report=path, **options),
        lambda **options: arenawatch.train(tracks_scene.normal, path, **options),
    ):
        path.write_bytes(b"footage")
        with pytest.raises(InputError, match="overwrite=True"):
            write()
        assert path.read_bytes() == b"footage"
        write(overwrite=True)
        assert path.read_bytes() != b"footage"


@pytest.mark.parametrize(
    "line",
    [
        "track frames -o day.mp4",
        "track frames -o new.csv --overlay day.mp4",
        "track frames -o new.mp4 --overlay new.mp4 --overwrite",
        "track frames -o frames/1.png --overwrite",
        "track frames -o mask.png --roi mask.png --overwrite",
        "track frames -o boxes.txt --tracker csrt --boxes boxes.txt --overwrite",
        "train frames -o boxes.txt --tracker csrt --boxes boxes.txt --overwrite",
        "train real.csv -o notes",
        "scan real.csv -m m --scores day.mp4",
        "scan real.csv -m m --report m.html",
        "scan real.csv -m m --scores m --overwrite",
        "simulate day.mp4",
        "simulate real.csv",
        "forecast m frames -o real.csv",
        "paper density frames -o frames/1.png --overwrite",
        "paper displacement frames -o mask.png",
    ],
)
def test_no_command_destroys_a_file(tracks_scene, tmp_path, monkeypatch, line):
    monkeypatch.chdir(tmp_path)
    SMALL.write(tmp_path / "day.mp4")
    (tmp_path / "frames").mkdir()
    for name in ("frames/1.png", "frames/2.png", "mask.png"):
        cv2.imwrite(name, np.full((16, 16), 255, np.uint8))
    (tmp_path / "boxes.txt").write_text("1,2,3,4\n")
    (tmp_path / "notes.html").write_text("<p>mine")
    shutil.copy(tracks_scene.normal, "real.csv")
    shutil.copy(tracks_scene.model, "m")
    shutil.copy(f"{tracks_scene.model}.html", "m.html")

    def contents():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    before = contents()
    assert "--overwrite" in refusal(*line.split())
    assert contents() == before


def test_commands_run_again_and_overwrite_reaches_the_writer(tmp_path):
    video, small = (
        tmp_path / "day.mp4",
        ["--duration", 4, "--objects", 3, "--size", "240x160", "--body-px", 12],
    )
    for path in (video, tmp_path / "t.csv", tmp_path / "o.mp4"):
        path.write_text("old")
    run("simulate", video, *small, "--overwrite")
    run("track", video, "-o", tmp_path / "t.csv", "--overlay", tmp_path / "o.mp4", "--overwrite")
    run("track", video, "-o", tmp_path / "t.csv")
    assert SMALL.write(tmp_path / "simulated.csv") == SMALL.write(tmp_path / "simulated.csv")


def test_sources_of_one_name_keep_their_own_reports_across_runs(tracks_scene, tmp_path):
    out = tmp_path / "out"
    for day, tracks in (("mon", tracks_scene.disturbed), ("tue", tracks_scene.normal)):
        (tmp_path / day).mkdir()
        shutil.copy(tracks, tmp_path / day / "tank.csv")
    for day in ("mon", "tue", "tue"):  # typed alike, from within each folder
        options = ["-m", tracks_scene.model, "--report", f"{out}/", "--scores", f"{out}/"]
        run("scan", "tank.csv", *options, cwd=tmp_path / day)
    names = {f"{stem}.{suffix}" for stem in ("tank", "tue-tank") for suffix in ("html", "scores.csv")}
    assert {path.name for path in out.glob("[!.]*")} == names
    assert "behaviour was unusual" in (out / "tank.html").read_text()
    assert "Nothing unusual" in (out / "tue-tank.html").read_text()


def test_a_name_of_unknown_origin_or_in_another_case_is_not_taken(tmp_path):
    (tmp_path / "tank.html").write_text("from before there was a record")
    sources, wishes = ["/a/x/tank.csv", "/b/x/Tank.csv", "/c/x/tank.csv"], ["tank", "tank", "TANK-2"]
    for _ in range(2):
        stems = [claim_stems(tmp_path, [s], [w], [".html"]) for s, w in zip(sources, wishes, strict=True)]
        assert stems == [["x-tank"], ["tank-2"], ["x-TANK-2"]]


@pytest.mark.parametrize("name", ["tracks", "video", "paper"])
def test_a_model_of_the_first_release_is_known_as_one(tmp_path, name):
    stored = Path(__file__).parents[1] / "stored" / f"{name}.model"
    assert replaced_by(shutil.copy(stored, tmp_path / "old")) == [kinds.MODEL]
