"""Writing a file so that a failure never damages what was there."""

import os
import re
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from arenawatch.errors import InputError

RECORDINGS = {
    ".mp4", ".mov", ".avi", ".mkv", ".ts", ".mts", ".m2ts", ".m4v", ".webm", ".mpg", ".mpeg", ".wmv", ".flv",
    ".h264", ".h265", ".mjpeg", ".tif", ".tiff", ".btf", ".h5", ".hdf5", ".npy", ".npz",
}  # fmt: skip
HEAD_BYTES = 2**16  # reaches the names of a table's columns, past titles and DeepLabCut's first rows


def check_output(path: Path, inputs: Iterable[str | Path] = ()) -> None:
    """Refuse, before any work is done, an output that cannot be written or that is one of the inputs."""
    try:
        if is_stream(path):
            return
        if path.is_dir():
            raise InputError(f"{path} is a folder; name a file to write.")
        if not path.parent.is_dir():
            raise InputError(f"The folder {path.parent} does not exist; create it, or write somewhere else.")
        probe = _scratch_for(path)
        probe.touch()
        probe.unlink()
    except OSError as error:
        raise InputError(f"{path} is not writable ({error.strerror}); write somewhere else.") from None
    if any(_same_file(path, other) for other in inputs):
        raise InputError(f"{path} would overwrite a file that this command also uses; choose another name.")


def check_result(path: Path, inputs: Iterable[str | Path] = ()) -> None:
    """Check the place for a model, scores or a report, none of which is ever meant to replace a recording.

    `-o *.mp4`, with the output's name forgotten, would otherwise destroy the first video.
    """
    check_output(path, inputs)
    with suppress(OSError):
        if path.is_file() and (path.suffix.lower() in RECORDINGS or _holds_tracks(path)):
            raise InputError(f"{path} holds a recording, which would be lost; choose another name.")


def _holds_tracks(path: Path) -> bool:
    """Whether it is a table that names an x and a y, or that starts with numbers, as MOTChallenge's does."""
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    if b"\0" in head or head.lstrip().startswith(b"<"):  # a model, or a report
        return False
    return head[:1].isdigit() or {b"x", b"y"} <= set(re.findall(rb"[a-z]+", head.lower()))


def is_stream(path: Path) -> bool:
    """Whether `path` is such as /dev/null or a pipe, which must be written to and never replaced."""
    return path.is_char_device() or path.is_fifo()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which takes the place of `path` if the block succeeds."""
    check_output(path)
    if is_stream(path):
        yield path
        return
    scratch = _scratch_for(path)
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        with suppress(OSError):  # a private file stays private
            scratch.chmod(path.stat().st_mode & 0o777)
        scratch.replace(os.path.realpath(path))
    finally:
        scratch.unlink(missing_ok=True)


def _scratch_for(path: Path) -> Path:
    return Path(os.path.realpath(path)).with_name(f".{uuid.uuid4().hex[:12]}{path.suffix}")


def _same_file(path: Path, other: str | Path) -> bool:
    other = os.path.expanduser(other)  # noqa: PTH111 - never raises
    try:
        return path.samefile(other)
    except OSError:
        return os.path.realpath(other) == os.path.realpath(path)
