"""A real RTSP camera on loopback: mediamtx, fed by ffmpeg with a video that loops."""

import json
import shutil
import signal
import socket
import subprocess
import time
from urllib.parse import quote

import pytest

needs_rtsp = pytest.mark.skipif(
    not (shutil.which("mediamtx") and shutil.which("ffmpeg")), reason="mediamtx or ffmpeg is not on PATH"
)
USER = "viewer"
START_TIMEOUT_S = 30


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class RtspCamera:
    """Serves `video` at `url` in real time, between start() and stop() or inside a `with` block.

    The packets are copied, so a viewer's first picture comes with the video's next key frame.
    """

    def __init__(self, video, folder, *, password=None, certificate=None):
        self.video, self.password, self.port = video, password, free_port()
        login = f"{USER}:{quote(password, safe='')}@" if password else ""
        self._certificate, self._tls_port = certificate, free_port()
        scheme, port = ("rtsps", self._tls_port) if certificate else ("rtsp", self.port)
        self.url = f"{scheme}://{login}127.0.0.1:{port}/arena"
        self._config, self._log = folder / f"mediamtx{self.port}.yml", folder / f"mediamtx{self.port}.log"
        self.server = self._feeder = None

    def start(self, video=None):
        """Return once the stream can be read. Another `video` stands for a camera that was changed."""
        self.video = video or self.video
        self._config.write_text(json.dumps(self._settings()))
        with self._log.open("w") as log:
            self.server = subprocess.Popen(["mediamtx", self._config], stdout=log, stderr=log)
        try:
            self._wait_for("listener opened")
            source = ["-re", "-stream_loop", "-1", "-i", self.video, "-an", "-c", "copy"]
            target = ["-f", "rtsp", "-rtsp_transport", "tcp", f"rtsp://127.0.0.1:{self.port}/arena"]
            self._feeder = subprocess.Popen(["ffmpeg", "-nostdin", "-v", "fatal", *source, *target])
            self._wait_for("is publishing")
        except BaseException:
            self.stop()
            raise
        return self

    def stop(self):
        """Cut the power: viewers are dropped and new connections are refused."""
        for process in (self.server, self._feeder):
            if process:
                process.kill()
                process.wait()
        self.server = self._feeder = None

    def restart(self, video=None):
        self.stop()
        self.start(video)

    def stall(self):
        """Keep every connection open and send nothing, until resume(), restart() or stop()."""
        self._feeder.send_signal(signal.SIGSTOP)
        self.server.send_signal(signal.SIGSTOP)

    def resume(self):
        self.server.send_signal(signal.SIGCONT)
        self._feeder.send_signal(signal.SIGCONT)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    def _settings(self):
        viewer = {"user": USER, "pass": self.password} if self.password else {"user": "any"}
        off = ("rtmp", "hls", "webrtc", "srt", "api", "metrics", "pprof", "playback")
        settings = dict.fromkeys(off, False)
        if self._certificate:
            settings |= {
                "rtspEncryption": "optional",
                "rtspsAddress": f"127.0.0.1:{self._tls_port}",
                "rtspServerCert": str(self._certificate),
                "rtspServerKey": str(self._certificate.with_suffix(".key")),
            }
        return settings | {
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp"],
            "readTimeout": "10m",  # so that a stalled feeder is still there to resume
            "authInternalUsers": [
                {"user": "any", "permissions": [{"action": "publish"}]},
                viewer | {"permissions": [{"action": "read"}]},
            ],
            "paths": {"arena": {}},
        }

    def _wait_for(self, line):
        deadline = time.monotonic() + START_TIMEOUT_S
        while line not in self._log.read_text():
            assert self.server.poll() is None and time.monotonic() < deadline, self._log.read_text()
            time.sleep(0.02)
