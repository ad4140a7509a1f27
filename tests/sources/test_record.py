import os
import resource
import signal
import subprocess
import time

import numpy as np
import pytest

from arenawatch.sources.live.recording import record
from arenawatch.sources.opening import open_source
from tests.commands import ARENAWATCH, refusal, run
from tests.rtsp import RtspCamera, free_port, needs_rtsp
from tests.sources.scenes import COUNT, FPS, save, shown

H264 = "-pix_fmt yuv420p -g 5 -bf 0"


def assert_same_as_the_camera(path, video):
    """Every picture is the camera's to the last bit, and none is missing or out of time."""
    sent = [frame.pixels for frame in open_source(video).frames()]
    saved = list(open_source(path).frames())
    for i, frame in enumerate(saved):
        np.testing.assert_array_equal(frame.pixels, sent[(shown(saved[0]) + i) % COUNT])
        assert frame.time_s == pytest.approx(i / FPS, abs=2e-3)
    return len(saved)


@needs_rtsp
def test_record_for_a_duration(tmp_path):
    video, output = save(tmp_path / "camera.mp4", H264), tmp_path / "Référence 1.MP4"
    with RtspCamera(video, tmp_path, password="s3cret") as camera:
        url, env = camera.url.replace("s3cret", "${SECRET}"), os.environ | {"SECRET": "s3cret"}
        done = run("record", url, "-o", output, "--duration", "1s", env=env)
    assert "Saved 1.0 s" in done.stderr
    assert "s3cret" not in done.stderr and b"s3cret" not in output.read_bytes()
    assert assert_same_as_the_camera(output, video) == FPS


@needs_rtsp
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", "-pix_fmt yuv420p -g 10 -x264-params b-adapt=0:bframes=2"),
        ("a.ts", H264),
        ("a.mkv", "-c:v libx265 -pix_fmt yuv420p -x265-params log-level=none:keyint=5:bframes=0:open-gop=0"),
    ],
)
def test_other_codecs_and_containers(tmp_path, name, options):
    video = save(tmp_path / "camera.mp4", options)
    with RtspCamera(video, tmp_path) as camera:
        record(open_source(camera.url), tmp_path / name, lambda length_s: length_s < 0.499)
    assert assert_same_as_the_camera(tmp_path / name, video) == 10


@needs_rtsp
@pytest.mark.parametrize(("ending", "code"), [(signal.SIGINT, 0), (signal.SIGTERM, 0), ("drop", 3)])
def test_an_interrupted_recording_is_kept(tmp_path, ending, code):
    video, folder = save(tmp_path / "camera.mp4", H264), tmp_path / "out"
    folder.mkdir()
    with RtspCamera(video, tmp_path) as camera:
        command = [*ARENAWATCH, "record", camera.url, "-o", folder / "a.mp4"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as recorder:
            while not any(path.stat().st_size for path in folder.iterdir()) and recorder.poll() is None:
                time.sleep(0.05)
            camera.stop() if ending == "drop" else recorder.send_signal(ending)
            message = recorder.communicate()[1]
    assert recorder.returncode == code, message
    assert ("ended early" if code else "Saved") in message
    assert [path.name for path in folder.iterdir()] == ["a.mp4"]
    assert assert_same_as_the_camera(folder / "a.mp4", video) >= 5


@needs_rtsp
def test_a_full_disk_keeps_what_was_written(tmp_path):
    video, output = save(tmp_path / "camera.mp4", H264), tmp_path / "a.mp4"

    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))

    with RtspCamera(video, tmp_path) as camera:
        done = run("record", camera.url, "-o", output, code=3, preexec_fn=little_room, timeout=30)
    assert "cannot be written" in done.stderr
    assert len(next(open_source(output).bursts(1, 5))) == 5


def test_an_existing_file_is_never_damaged(tmp_path):
    absent, output = f"rtsp://127.0.0.1:{free_port()}/a", tmp_path / "a.mp4"
    output.write_text("last week's reference")
    assert "--overwrite" in refusal("record", absent, "-o", output)
    assert "Connection refused" in refusal("record", absent, "-o", output, "--overwrite")
    assert "not a camera" in refusal("record", output, "-o", tmp_path / "b.mp4")
    assert "length of time" in refusal("record", absent, "-o", output, "--duration", "soon")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["last week's reference"]
