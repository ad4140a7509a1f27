"""The rule for what an output may replace, and writing so that a failure never damages what was there."""

import os
import re
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from arenawatch.core.errors import InputError
from arenawatch.core.output_kinds import OutputKind

HEAD_BYTES = 4096  # of a file, by which its kind is known
_FileId = tuple[int, int] | str


def check_outputs(
    outputs: Iterable[tuple[Path | None, OutputKind]],
    inputs: Iterable[str | os.PathLike[str] | None] = (),
    *,
    overwrite: bool,
) -> None:
    """Refuse, before any work is done, outputs that cannot be written or that would destroy something.

    An output never replaces an input or another output. Without `overwrite` it replaces only an empty file
    or an earlier output of its own kind, and never a video. None stands for a file that was not asked for.
    """
    names = [os.path.expanduser(name) for name in inputs if name]  # noqa: PTH111 - never raises
    used = set(map(_identity, names))
    for path, kind in outputs:
        if path is None or not _check_place(path):
            continue
        head = _head(path)
        same_kind = head is not None and bool(re.match(kind.start, head, re.DOTALL))
        at_risk = head != b""
        # What a folder holds, but for earlier outputs, is taken to be read with it.
        if _identity(path) in used or (at_risk and not same_kind and _identity(path) in _members(names)):
            raise InputError(
                f"{path} is a file that this command also uses, which not even --overwrite replaces; "
                "choose another name."
            )
        if at_risk and not overwrite and not (same_kind and kind.replaceable):
            problem = f"is not {kind.name} as Arenawatch writes it" if kind.replaceable else "would be lost"
            raise InputError(
                f"{path} already exists and {problem}; choose another name, or add --overwrite "
                "(overwrite=True in Python)."
            )
        used.add(_identity(path))


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder} cannot be a folder ({error.strerror}); name another.") from None


def is_stream(path: Path) -> bool:
    """Whether `path` is such as /dev/null or a pipe, which must be written to and never replaced."""
    return path.is_char_device() or path.is_fifo()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which takes the place of `path` if the block succeeds.

    This replaces whatever is there: a name that a user chose goes through `check_outputs` first.
    """
    if not _check_place(path):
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


def _check_place(path: Path) -> bool:
    """Refuse a place that cannot be written. Return whether it is a file's, and not a stream."""
    try:
        if is_stream(path):
            return False
        if path.is_dir():
            raise InputError(f"{path} is a folder; name a file to write.")
        if not path.parent.is_dir():
            raise InputError(f"The folder {path.parent} does not exist; create it, or write somewhere else.")
        probe = _scratch_for(path)
        probe.touch()
        probe.unlink()
    except OSError as error:
        raise InputError(f"{path} is not writable ({error.strerror}); write somewhere else.") from None
    return True


def _scratch_for(path: Path) -> Path:
    return Path(os.path.realpath(path)).with_name(f".{uuid.uuid4().hex[:12]}{path.suffix}")


def _head(path: Path) -> bytes | None:
    """Return a file's first bytes: none if it is absent, and None if it cannot be read."""
    try:
        with path.open("rb") as file:
            return file.read(HEAD_BYTES)
    except OSError as error:
        return b"" if isinstance(error, FileNotFoundError) else None


def _identity(path: str | Path) -> _FileId:
    """Return what is the same for a file under all of its names and links, even before it exists."""
    with suppress(OSError):
        status = Path(path).stat()
        if status.st_ino:  # some network drives number no file
            return status.st_dev, status.st_ino
    return os.path.realpath(path)


def _members(folders: Iterable[str]) -> Iterator[_FileId]:
    for folder in folders:
        with suppress(OSError):
            yield from map(_identity, Path(folder).iterdir())
