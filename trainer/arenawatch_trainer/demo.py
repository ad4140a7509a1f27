"""The whole job on simulated footage: train, monitor a disturbed stream, and receive its alert."""

import logging
import math
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from arenawatch.core import output_kinds
from arenawatch.core.errors import InputError
from arenawatch.core.outputs import check_outputs, make_folder
from arenawatch.events import Event
from arenawatch.service.delivery.subscriber import Subscriber
from arenawatch_trainer.api import train
from arenawatch_trainer.simulation.scene import Episode, Scene

log = logging.getLogger(__name__)

REFERENCE, STREAM, MODEL, LOG = "normal.mp4", "disturbed.mp4", "swarm.model", "monitor.log"
FREEZE = Episode("freeze", 7, 14)  # soon after the first verdict
NORMAL = Scene(duration_s=130, objects=16, fps=15, size=(576, 384), body_px=16, seed=1)
# Long enough for the incident to resolve before the stream loops.
DISTURBED = replace(NORMAL, duration_s=55, seed=2, disturbances=(FREEZE,))
ALERT_WITHIN_S, STOP_WITHIN_S = 120.0, 15.0


class DemoError(Exception):
    """The demo did not get as far as its alert."""


@dataclass(frozen=True)
class Monitor:
    process: subprocess.Popen[bytes]
    folder: Path
    page: str
    endpoint: str

    def events(self) -> Generator[Event, None, None]:
        """Yield what comes over ZeroMQ. Raise DemoError if the monitor ends or never alerts."""
        deadline = time.monotonic() + ALERT_WITHIN_S
        with Subscriber(self.endpoint, since=0, on_notice=lambda _: None) as subscriber:
            while self.process.poll() is None and time.monotonic() < deadline:
                if event := subscriber.receive(0.5):
                    deadline = math.inf if is_the_alert(event) else deadline
                    yield event
        problem = "The monitor ended" if self.process.poll() is not None else "No alert came"
        raise DemoError(f"{problem}; see {self.folder / LOG}.")


def claim_folder(folder: Path | None) -> Path:
    if folder is None:
        return Path(tempfile.mkdtemp(prefix="arenawatch-demo-"))
    make_folder(folder)
    check_outputs([(folder / MODEL, output_kinds.MODEL)], overwrite=False)
    if any(folder.iterdir()):
        raise InputError(f"{folder} is not empty, and its files could be overwritten; name a new folder.")
    return folder.absolute()


def prepare(folder: Path) -> None:
    log.info("1/3  Simulating %d animals on video.", NORMAL.objects)
    NORMAL.write(folder / REFERENCE)
    DISTURBED.write(folder / STREAM)
    log.info("2/3  Tracking them, and learning how they normally move.")
    trainer = logging.getLogger("arenawatch_trainer")
    level = trainer.level
    trainer.setLevel(logging.ERROR)  # advice to record for longer is no use here, and is in the report
    try:
        train({REFERENCE: folder / REFERENCE}, folder / MODEL)
    finally:
        trainer.setLevel(level)


@contextmanager
def monitoring(folder: Path, loop: bool) -> Iterator[Monitor]:
    """Run `arenawatch monitor` on free ports: on the usual ones, real subscribers could take its alerts."""
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
        http, endpoint = f"127.0.0.1:{one.getsockname()[1]}", f"tcp://127.0.0.1:{other.getsockname()[1]}"
    command = [sys.executable, "-m", "arenawatch", "monitor", STREAM, "--model", MODEL, "--name", "demo"]
    command += ["--zmq", endpoint, "--http", http, "--state-dir", "state"]
    with (folder / LOG).open("wb") as output:
        process = subprocess.Popen(
            command + ["--loop"] * loop, cwd=folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
    try:
        yield Monitor(process, folder, f"http://{http}/", endpoint)
    finally:
        process.terminate()
        try:
            process.wait(STOP_WITHIN_S)
        finally:
            process.kill()


def is_the_alert(event: Event) -> bool:
    return event.kind == "behaviour" and event.state != "resolved" and event.source_s >= FREEZE.start_s
