import logging
import threading
import time
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import av
import cv2
import numpy as np
import pytest

from arenawatch.core.errors import EndedEarlyError, InputError, SourceLostError
from arenawatch.sources.live import camera
from arenawatch.sources.live.camera import Camera
from arenawatch.sources.live.recording import record
from arenawatch.sources.opening import open_source
from tests.rtsp import RtspCamera, free_port, needs_rtsp
from tests.sources.scenes import (
    COUNT,
    FPS,
    PICTURES,
    assert_consecutive,
    needs_ffmpeg,
    read_until,
    save,
    shown,
    take,
)

PASSWORD = "s3c@r#et!"


def assert_no_password(error):
    assert error.__context__ is None and error.__cause__ is None
    assert "s3c" not in "".join(traceback.format_exception_only(error))


@pytest.fixture
def rtsp(tmp_path):
    video = save(tmp_path / "a.mp4", "-pix_fmt yuv420p -g 5 -bf 0")
    with RtspCamera(video, tmp_path, password=PASSWORD) as server:
        yield server


@pytest.fixture
def serve():
    """Start an HTTP camera that sends the given pieces, and return its URL."""
    servers = []

    def serve(content_type, pieces, pause_s=0.0):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response(200)
                self.send_header("Content-Type", content_type)
                self.end_headers()
                for piece in pieces:
                    self.wfile.write(piece)
                    time.sleep(pause_s)

        servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        return f"http://127.0.0.1:{server.server_port}/video"

    yield serve
    for server in servers:
        server.shutdown()
        server.server_close()


def serve_jpegs(serve, pause_s, pictures=PICTURES):
    jpegs = [cv2.imencode(".jpg", pixels)[1].tobytes() for pixels in pictures]
    part = b"--cut\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n"
    return serve("multipart/x-mixed-replace; boundary=cut", [part % (len(j), j) for j in jpegs], pause_s)


@needs_rtsp
def test_rtsp_gives_the_scene_and_keeps_its_password(rtsp, caplog, capfd, monkeypatch):
    caplog.set_level(logging.DEBUG)
    av.logging.set_level(av.logging.TRACE)
    as_typed = f"RTSP://viewer:{PASSWORD}@127.0.0.1:{rtsp.port}/arena"
    footage = open_source(as_typed)
    assert (footage.live, footage.name) == (True, "rtsp://***")
    assert_consecutive(take(footage, 10))
    monkeypatch.setattr(camera, "BURSTS_SPAN_S", 0.45)
    assert [[frame.index for frame in burst] for burst in footage.bursts(2, 2)] == [[0, 1], [5, 6]]
    with pytest.raises(SourceLostError, match="check the user name and the password") as refusal:
        take(open_source(as_typed.replace("!", "")), 1)
    assert_no_password(refusal.value)
    assert "s3c" not in caplog.text + "".join(capfd.readouterr())


@needs_rtsp
def test_a_stream_that_stalls_or_drops_is_lost_and_can_be_read_again(rtsp):
    footage = Camera(rtsp.url, read_timeout_s=0.7)
    for trouble, cause in [(rtsp.stall, "has sent nothing"), (rtsp.stop, "ended its stream|dropped")]:
        frames = footage.frames()
        assert next(frames).time_s == 0
        trouble()
        with pytest.raises(SourceLostError, match=cause) as loss:
            list(frames)
        assert_no_password(loss.value)
        if trouble == rtsp.stall:
            with pytest.raises(SourceLostError, match="does not answer"):
                take(Camera(rtsp.url, open_timeout_s=0.2), 1)
            rtsp.restart()
    for thread in threading.enumerate():
        if thread.name == "camera":
            thread.join(5)
            assert not thread.is_alive()


@pytest.mark.parametrize("scheme", ["rtsp", "rtsps", "http", "https"])
def test_an_absent_camera_is_lost(scheme):
    with pytest.raises(SourceLostError, match="Connection refused") as loss:
        take(open_source(f"{scheme}://admin:{PASSWORD}@127.0.0.1:{free_port()}/a?pwd=s3cret"), 1)
    assert_no_password(loss.value)


def test_a_mistyped_address_is_refused_without_its_password():
    for address in ("rstp://me:s3cret@127.0.0.1/a", "rtsp:/me:s3cret@127.0.0.1/a", "me:s3cret@127.0.0.1/a"):
        with pytest.raises(InputError) as refusal:
            open_source(address)
        assert_no_password(refusal.value)


def test_jpegs_over_http_are_timed_by_their_arrival(serve):
    """FFmpeg would time them at 25 a second, whatever their pace."""
    frames, _ = read_until(SourceLostError, open_source(serve_jpegs(serve, 0.1, PICTURES[:10])))
    assert [shown(frame) for frame in frames] == list(range(10))
    assert (np.diff([frame.time_s for frame in frames]) > 0).all()
    assert frames[-1].time_s > 0.6


def test_fps_overrides_a_cameras_clock(serve):
    assert_consecutive(take(open_source(serve_jpegs(serve, 0), fps=FPS), 20))


@needs_ffmpeg
def test_a_streams_clock_keeps_rising_through_a_jump_and_a_reset(serve, tmp_path):
    parts = [
        save(tmp_path / "a.ts", f"-pix_fmt yuv420p -bf 0 -output_ts_offset {start_s}", part).read_bytes()
        for start_s, part in zip([100, 5000, 0, 95442], np.split(PICTURES, 4), strict=True)
    ]
    frames, _ = read_until(SourceLostError, open_source(serve("video/mp2t", parts)))
    assert len(frames) >= COUNT - 1  # the last is cut off with the connection
    assert_consecutive(frames)


@needs_ffmpeg
def test_damaged_frames_are_neither_shown_nor_recorded(serve, tmp_path):
    path = save(tmp_path / "a.mkv", "-pix_fmt yuv420p -g 10 -bf 0 -live 1")
    with av.open(path) as video:
        payload = bytes(list(video.demux())[13])
    url = serve("video/x-matroska", [path.read_bytes().replace(payload, b"\xff" * len(payload))])
    frames, _ = read_until(SourceLostError, open_source(url))
    assert [shown(frame) for frame in frames] == [*range(13), *range(20, COUNT)]
    assert [frame.time_s for frame in frames] == pytest.approx([frame.index / FPS for frame in frames])
    record(open_source(url), tmp_path / "b.mp4", lambda length_s: length_s < 1.999)
    saved = list(open_source(tmp_path / "b.mp4").frames())
    assert [frame.time_s for frame in saved] == pytest.approx([frame.time_s for frame in frames])


@needs_ffmpeg
def test_recording_resumes_at_a_key_frame_when_frames_are_reordered(serve, tmp_path):
    path = save(tmp_path / "a.mkv", "-pix_fmt yuv420p -g 10 -x264-params b-adapt=0:bframes=2 -live 1")
    with av.open(path) as video:
        payload = bytes(list(video.demux())[14])
    url = serve("video/x-matroska", [path.read_bytes().replace(payload, b"\xff" * len(payload))])
    with pytest.raises(EndedEarlyError):
        record(open_source(url), tmp_path / "b.mp4", lambda _: True)
    assert [shown(frame) for frame in open_source(tmp_path / "b.mp4").frames()][-20:] == list(
        range(20, COUNT)
    )


def test_jpegs_are_recorded_as_they_came(serve, tmp_path):
    live = take(open_source(serve_jpegs(serve, 0)), 10)
    for name in ("a.mp4", "a.mkv", "a.mov"):
        record(
            open_source(serve_jpegs(serve, 0), fps=FPS), tmp_path / name, lambda length_s: length_s < 0.499
        )
        saved = list(open_source(tmp_path / name).frames())
        assert_consecutive(saved)
        np.testing.assert_array_equal([frame.pixels for frame in saved], [frame.pixels for frame in live])
