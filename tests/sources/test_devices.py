"""USB cameras, with stand-ins for the drivers."""

import fcntl
import struct
from types import SimpleNamespace

import av
import pytest

from arenawatch.core.errors import InputError, SourceLostError
from arenawatch.sources.live import devices
from arenawatch.sources.live.devices import Way, ways_to_open
from arenawatch.sources.live.recording import record
from arenawatch.sources.opening import open_source
from tests.sources.scenes import FPS, assert_consecutive, needs_ffmpeg, save, shown, take

VIDIOC_G_FMT, VIDIOC_G_PARM = 0xC0D05604, 0xC0CC5615  # as linux/videodev2.h has them on 64 bits


@pytest.mark.parametrize("name", ["97", "/dev/tank_left", "97?size=640x480"])
def test_an_absent_camera_is_lost(name):
    with pytest.raises(SourceLostError, match=r"cannot be opened.*plugged in") as loss:
        take(open_source(name), 1)
    assert name in str(loss.value)


def test_a_camera_keeps_its_mode_unless_another_is_chosen(tmp_path, monkeypatch):
    answers = {
        VIDIOC_G_FMT: struct.pack("I4xII4s", 1, 1920, 1080, b"MJPG").ljust(208, b"\0"),
        VIDIOC_G_PARM: struct.pack("5I", 1, 0x1000, 0, 1, 15).ljust(204, b"\0"),
    }
    monkeypatch.setattr(fcntl, "ioctl", lambda _device, request, _question: answers[request])
    (device := tmp_path / "video").touch()
    for mode, options in {
        "": {"input_format": "mjpeg", "framerate": "15/1"},
        "?size=640x480": {"input_format": "mjpeg", "video_size": "640x480"},
        "?format=YUYV422&rate=7.5": {"input_format": "yuyv422", "framerate": "7.5"},
    }.items():
        assert ways_to_open(f"{device}{mode}") == [Way(str(device), "v4l2", options)]


@pytest.mark.parametrize("mode", ["size=big", "rate=0", "format=gif", "fps=30", "size"])
def test_a_senseless_mode_is_refused_at_once(mode):
    with pytest.raises(InputError, match="not part of a camera's mode"):
        open_source(f"97?{mode}")


def test_each_system_finds_its_cameras_and_never_the_screen(monkeypatch):
    found = {"microphone": ["audio"], "front": ["video"], "arena": ["video"], "Capture screen 0": ["video"]}
    listed = [
        SimpleNamespace(name=name, description=name, media_types=kinds) for name, kinds in found.items()
    ]
    monkeypatch.setattr(av, "enumerate_input_devices", lambda _: listed)
    size = {"video_size": "640x480"}
    for platform, expected in [
        ("darwin", Way("1:none", "avfoundation", size | {"framerate": "30"})),
        ("win32", Way("video=arena", "dshow", size)),
    ]:
        monkeypatch.setattr(devices, "sys", SimpleNamespace(platform=platform))
        assert ways_to_open("1?size=640x480")[0] == expected
        assert ways_to_open("2") == []


@pytest.fixture
def uncompressed(tmp_path, monkeypatch):
    path = save(tmp_path / "usb.nut", "-c:v rawvideo -pix_fmt yuyv422")
    monkeypatch.setattr(devices, "ways_to_open", lambda _: [Way(str(path), None, {})])
    return open_source("97")


@needs_ffmpeg
def test_an_uncompressed_camera_is_read_and_recorded(uncompressed, tmp_path):
    assert_consecutive(take(uncompressed, 20))
    assert record(uncompressed, tmp_path / "a.mp4", lambda length_s: length_s < 0.999) == pytest.approx(1)
    saved = list(open_source(tmp_path / "a.mp4").frames())
    assert len(saved) == FPS
    assert_consecutive(saved)


@needs_ffmpeg
def test_a_corrupt_buffer_costs_one_frame(uncompressed, monkeypatch):
    class Driver:
        def __init__(self, *arguments, open_file=av.open, **options):
            self._file = open_file(*arguments, **options)
            self.streams, self.format = self._file.streams, self._file.format

        def demux(self, stream):
            return (av.Packet() if i == 3 else packet for i, packet in enumerate(self._file.demux(stream)))

        def __enter__(self):
            return self

        def __exit__(self, *_):
            self._file.close()

    monkeypatch.setattr(av, "open", Driver)
    assert [shown(frame) for frame in take(uncompressed, 6)] == [0, 1, 2, 4, 5, 6]
