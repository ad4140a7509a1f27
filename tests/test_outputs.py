import os

import pytest

from arenawatch.errors import InputError
from arenawatch.outputs import check_output, check_result, replacing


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
            check_output(path, ["absent", name])


@pytest.mark.parametrize(
    ("name", "message"), [(".", "is a folder"), ("no/a", "does not exist"), ("a" * 300, "not writable")]
)
def test_a_place_that_cannot_be_written(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        check_output(tmp_path / name)


@pytest.mark.parametrize(
    "content", [b"time_s,score\n0.000,\n", b"<!doctype html><rect x=1 y=2>", b"PK\0 x y"]
)
def test_a_result_replaces_a_result(tmp_path, content):
    (path := tmp_path / "result").write_bytes(content)
    check_result(path)
    assert path.read_bytes() == content


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.MP4", "video"),
        ("camcorder.MTS", "video"),
        ("paths.npy", "array"),
        ("a.csv", "frame,time_s,id,x,y\n"),
        ("trackmate.csv", "TRACK_ID,POSITION_X,POSITION_Y,FRAME\n"),
        ("deeplabcut.csv", "scorer,n,n\nbodyparts,a,a\ncoords,x,y\n"),
        ("idtracker.txt", "X1\tY1\tProbId1\n"),
        ("mot.txt", "1,4,10,20,6,8,1,-1,-1,-1\n"),
    ],
)
def test_a_result_never_replaces_a_recording(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match="holds a recording"):
        check_result(tmp_path / name)
