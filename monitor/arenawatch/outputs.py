"""Writing a file so that a failure never damages what was there."""

import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from arenawatch.errors import InputError


def check_output(path: Path, inputs: Iterable[str | Path] = ()) -> None:
    """Refuse, before any work is done, an output that cannot be written or that is one of the inputs."""
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file to write.")
    if not path.parent.is_dir():
        raise InputError(f"The folder {path.parent} does not exist; create it, or write somewhere else.")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"The folder {path.parent} is not writable; write somewhere else.")
    if any(os.path.realpath(other) == os.path.realpath(path) for other in inputs):
        raise InputError(f"{path} would overwrite a file that this command also uses; choose another name.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which takes the place of `path` if the block succeeds."""
    if path.is_char_device() or path.is_fifo():  # /dev/null or a pipe must be written to, never replaced
        yield path
        return
    check_output(path)
    target = path.resolve()
    scratch = target.with_name(f".{uuid.uuid4().hex[:12]}{path.suffix}")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)
