import os
from pathlib import Path

import pytest

from arenawatch.core.errors import InputError
from arenawatch.sources.opening import is_live, open_source


def test_what_is_live():
    assert all(map(is_live, ["0", "12", "/dev/video0", "/dev/v4l/by-id/usb", "rtsp://a/b", "HTTPS://a/b"]))
    assert all(map(is_live, ["/dev/tank_left", "/dev/cameras/left", "0?size=640x480"]))
    assert not any(map(is_live, ["/dev/shm/a.mp4", "/dev/stdin", "/dev/fd/63", "/dev/null"]))
    assert not any(map(is_live, ["./0", "0.mp4", "20250301", "C://videos/a.mp4", "12:30.mp4", "²"]))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.mp4", b"", "is empty"),
        ("a.mp4", b"dear diary", "not a video"),
        ("a.tif", b"dear diary", "not a TIFF"),
        ("a.h5", b"dear diary", "damaged or of another kind"),
        ("a.png", b"x", "single picture"),
        ("a.XLSX", b"x", "CSV UTF-8"),
        ("a.pkl", b"x", "pickle"),
        ("a.slp", b"x", "Analysis HDF5"),
    ],
)
def test_a_file_that_cannot_be_used_says_why(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        open_source(tmp_path / name)


def test_names_that_are_not_files(tmp_path):
    os.mkfifo(tmp_path / "pipe.csv")
    for source, cause in [
        (tmp_path / "absent.mp4", "does not exist"),
        ("", "does not exist"),
        (Path("97"), "does not exist"),
        (tmp_path, "no series of pictures"),
        (tmp_path / "pipe.csv", "pipe"),
        (tmp_path / ("a" * 300), "cannot be read"),
    ]:
        with pytest.raises(InputError, match=cause):
            open_source(source)


@pytest.mark.parametrize("fps", [0, -1, float("nan"), float("inf")])
def test_a_senseless_rate_is_refused(fps):
    with pytest.raises(InputError, match="not a frame rate"):
        open_source("a.mp4", fps=fps)
