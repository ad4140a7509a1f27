import os
import pty
import subprocess
import termios
from contextlib import suppress
from itertools import islice

import cv2
import pandas as pd
import pytest

from arenawatch.sources.opening import open_source
from arenawatch.sources.video.encoding import VideoWriter
from tests.commands import ARENAWATCH


@pytest.fixture(scope="session")
def files(scene, tracks_scene, tmp_path_factory):
    """A folder of inputs with something wrong or different about each."""
    folder = tmp_path_factory.mktemp("files")

    def video(name, pictures, fps=15):
        with VideoWriter(folder / name, fps, preset="ultrafast") as writer:
            for picture in pictures:
                writer.write(picture)

    pictures = [frame.pixels.copy() for frame in islice(open_source(scene.disturbed).frames(), 180)]
    video("still.mp4", pictures[:1] * 50, fps=2)
    video("square.mp4", (picture[:, :240] for picture in pictures[:5]))
    video("brief.mp4", pictures[:6])
    video("larger.mp4", (cv2.resize(picture, (540, 360)) for picture in pictures[::2]), fps=7.5)
    video("cut.mkv", pictures)
    os.truncate(folder / "cut.mkv", int(0.9 * (folder / "cut.mkv").stat().st_size))
    (folder / "empty.mp4").touch()
    (folder / "text.mp4").write_text("not a video")
    (folder / "loop.mp4").symlink_to("loop.mp4")  # which not even root can read
    (folder / "cut.model").write_bytes(scene.model.read_bytes()[:5000])
    table = pd.read_csv(tracks_scene.normal)
    table.assign(x=table.x / 50, y=table.y / 50).to_csv(folder / "cm.csv", index=False)
    table.assign(x=10.0 * table.id, y=5.0).to_csv(folder / "still.csv", index=False)
    table[table.time_s < 12].to_csv(folder / "short.csv", index=False)
    return folder


@pytest.fixture
def refused(files, scene, tracks_scene):
    """Run a command line among `files`; check that it exits with 2 and one error; return its stderr."""

    def run(line):
        names = {"VIDEO": scene.normal, "MODEL": scene.model}
        names |= {"TRACKS": tracks_scene.normal, "TRACKS_MODEL": tracks_scene.model}
        words = [str(names.get(word, word)) for word in line.split()]
        done = subprocess.run([*ARENAWATCH, *words], cwd=files, capture_output=True, text=True)
        *before, error = done.stderr.splitlines()
        assert (done.returncode, done.stdout) == (2, ""), done.stderr
        assert error.startswith("Error: ") and all(each.startswith("Training on") for each in before)
        assert not list(files.glob(".*"))
        return error

    return run


@pytest.fixture
def on_terminal():
    """Run a command on a terminal, and return all that it showed."""

    def run(*arguments):
        ours, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (24, 100))
        shown = b""
        with subprocess.Popen([*ARENAWATCH, *map(str, arguments)], stdout=theirs, stderr=theirs) as process:
            os.close(theirs)
            with suppress(OSError):
                while chunk := os.read(ours, 4096):
                    shown += chunk
        os.close(ours)
        assert process.returncode == 0, shown
        return shown.decode()

    return run
