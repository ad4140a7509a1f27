"""A monitor in a process of its own, as users run it."""

import json
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from http.client import HTTPConnection
from pathlib import Path
from types import SimpleNamespace

import psutil
from prometheus_client.parser import text_string_to_metric_families

from tests.commands import ARENAWATCH

PATIENCE_S = 90
ROOT = Path(__file__).parents[2]
PROBED = [sys.executable, "-m", "tests.service.probe"]


def wait_until(condition, describe=lambda: "", timeout_s=PATIENCE_S):
    """Return the condition's value once it is true."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not true after {timeout_s} s\n{describe()}"
        time.sleep(0.05)
    return value


def http(address, path, method="GET", body=None, **headers):
    connection = HTTPConnection(address, timeout=30)
    try:
        connection.request(method, path, body, {key.replace("_", "-"): text for key, text in headers.items()})
        response = connection.getresponse()
        return SimpleNamespace(status=response.status, headers=response.headers, body=response.read())
    finally:
        connection.close()


def write_config(folder, cameras):
    """`cameras` maps each name to its keys."""
    lines = []
    for name, keys in cameras.items():
        lines.append("[[camera]]")
        lines += [
            f"{key} = {json.dumps(value, default=str)}" for key, value in {"name": name, **keys}.items()
        ]
    (folder / "cameras.toml").write_text("\n".join(lines))
    return folder / "cameras.toml"


class Monitor:
    """Keeps its state in `folder`/state, and takes free ports unless `arguments` name others."""

    def __init__(self, folder, *arguments, program=ARENAWATCH, **options):
        self.state = folder / "state"
        self._stdout, self._stderr = (
            folder / f"monitor{time.monotonic_ns()}.{end}" for end in ("out", "log")
        )
        defaults = ["--state-dir", self.state, "--http", "127.0.0.1:0", "--zmq", "tcp://127.0.0.1:0"]
        with self._stdout.open("wb") as stdout, self._stderr.open("wb") as stderr:
            self.process = subprocess.Popen(
                [*program, "monitor", *map(str, [*defaults, *arguments])],
                **{"stdout": stdout, "stderr": stderr, "cwd": ROOT} | options,
            )

    @property
    def log(self):
        return self._stderr.read_text()

    @property
    def http(self):
        return "127.0.0.1:" + self._logged(r"Page: http://\S+:(\d+)/")

    @property
    def zmq(self):
        return "tcp://127.0.0.1:" + self._logged(r"Events: tcp://\S+:(\d+)")

    @property
    def workers(self):
        return psutil.Process(self.process.pid).children()

    def events(self, **fields):
        """Return the events printed so far that have these fields."""
        events = [json.loads(line) for line in self._stdout.read_text().split("\n")[:-1]]
        return [event for event in events if fields.items() <= event.items()]

    def event(self, **fields):
        return self.until(lambda: self.events(**fields))[0]

    def get(self, path, **headers):
        return http(self.http, path, **headers)

    def json(self, path):
        return json.loads(self.get(path).body)

    def samples(self):
        families = text_string_to_metric_families(self.get("/metrics").body.decode())
        return [sample for family in families for sample in family.samples]

    def metric(self, name, **labels):
        """Return the sum of the matching series, or None if there is none."""
        matching = [s for s in self.samples() if s.name == f"arenawatch_{name}"]
        values = [s.value for s in matching if labels.items() <= s.labels.items()]
        return sum(values) if values else None

    def until(self, condition):
        def met():
            ended = self.process.poll() is not None
            value = condition()
            assert value or not ended, f"the monitor has ended\n{self.log}"
            return value

        return wait_until(met, lambda: f"{self.log}\n{self._stdout.read_text()[-3000:]}")

    def until_judging(self, **labels):
        self.until(lambda: self.metric("anomaly_score", **labels) is not None)

    def until_more_frames(self, count=10, **labels):
        wanted = self.metric("frames_total", **labels) + count
        self.until(lambda: self.metric("frames_total", **labels) >= wanted)

    def wait(self, code=0):
        assert self.process.wait(PATIENCE_S) == code, self.log
        assert "Traceback" not in self.log, self.log

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        self.wait()

    def kill(self):
        """Leave nothing running."""
        if self.process.poll() is None:
            for process in [psutil.Process(self.process.pid), *self.workers]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def _logged(self, pattern):
        return self.until(lambda: re.search(pattern, self.log))[1]
