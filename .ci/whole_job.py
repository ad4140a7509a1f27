"""Train, scan and monitor with the Arenawatch that is installed beside this Python.

With ARENAWATCH_DATA, it learns from two takes of a crowd walking, and must alert when the third starts to
run. Without, the video is simulated.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path
from urllib.request import urlopen

import zmq

ARENAWATCH = Path(sys.executable).with_name("arenawatch")
RUNNING_S = {1: 17.4, 2: 19.1, 3: 24.1}  # model-labelled, to within half a second
PATIENCE_S = 300


def run(*arguments):
    command = [ARENAWATCH, *arguments]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, timeout=PATIENCE_S).stdout


def footage():
    """Return the arguments for `train`, a video, and when the change in it starts."""
    if data := os.environ.get("ARENAWATCH_DATA"):
        takes = {take: f"{data}/video/crowd_take{take}.mp4" for take in RUNNING_S}
        running = [f"--exclude={takes[take]}@{RUNNING_S[take] - 0.5}-99" for take in (1, 2)]
        return [takes[1], takes[2], *running], takes[3], RUNNING_S[3]
    from arenawatch_trainer.simulation.scene import Episode, Scene

    swarm = {"objects": 12, "fps": 15, "size": (360, 240), "body_px": 12}
    Scene(duration_s=120, seed=1, **swarm).write(Path("normal.mp4"))
    Scene(duration_s=30, seed=3, disturbances=(Episode("freeze", 20, 30),), **swarm).write(Path("today.mp4"))
    return ["normal.mp4"], "today.mp4", 20


def monitored(video):
    """Return the first alert that a bare subscriber gets."""
    ports = ["--http", "127.0.0.1:0", "--zmq", "tcp://127.0.0.1:0"]
    command = [ARENAWATCH, "monitor", video, "--model", "model", "--speed", "4", "--loop", *ports]
    with (
        subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as monitor,
        zmq.Context() as context,
        context.socket(zmq.SUB) as socket,
    ):
        try:
            log = ""
            while "Events: " not in log or "Page: " not in log:
                log += (line := monitor.stderr.readline())
                assert line, log
            socket.rcvtimeo = PATIENCE_S * 1000
            socket.connect(re.search(r"tcp://[\d.:]+", log)[0])
            socket.subscribe("alert/")
            alert = json.loads(socket.recv_multipart()[1])
            for path, wanted in {"": b"Arenawatch", "metrics": b"\narenawatch_frames_total"}.items():
                with urlopen(re.search(r"http://\S+", log)[0] + path, timeout=PATIENCE_S) as response:
                    assert wanted in response.read()
        finally:
            monitor.terminate()
            print(log := monitor.stderr.read(), end="", file=sys.stderr)
    assert monitor.returncode == 0 and "Traceback" not in log
    return alert


def main(install):
    # Only the warnings about our own calls: an old library may well use what a newer one deprecates.
    modules = [path for package in ("monitor", "trainer") for path in _modules(package)]
    os.environ["PYTHONWARNINGS"] = ",".join(f"error::DeprecationWarning:{module}" for module in modules)
    print(install, sys.version.split()[0], *(f"{name}=={version(name)}" for name in ("av", "numpy", "torch")))
    reference, video, onset_s = footage()
    run("train", *reference, "-o", "model")
    scanned = json.loads(run("scan", video, "--model", "model").splitlines()[0])
    for alert in (scanned, monitored(video)):
        assert (alert["kind"], alert["state"]) == ("behaviour", "firing"), alert
        assert onset_s - 0.5 <= alert["source_s"] <= onset_s + 3, alert
    print(f"{install}: alerted at {alert['source_s']} s to a change at {onset_s} s")


def _modules(folder):
    root = Path(__file__).parents[1] / folder
    return [".".join(path.relative_to(root).with_suffix("").parts) for path in root.rglob("*.py")]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        main(sys.argv[1])
