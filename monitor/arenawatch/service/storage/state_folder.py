"""Choosing the state folder, and keeping other monitors out of it."""

import hashlib
import os
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import filelock

from arenawatch.core.errors import InputError
from arenawatch.service.config import Config
from arenawatch.sources.names import identity


def choose_folder(config: Config, stack: ExitStack) -> Path:
    camera = config.cameras[0]
    if config.state_dir:
        return Path(config.state_dir).absolute()
    if camera.live:
        home = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state")
        key = hashlib.sha256(repr((camera.name, identity(camera.source))).encode()).hexdigest()[:12]
        return home / "arenawatch" / key
    # A recording can be played again, and should then start afresh.
    scratch = tempfile.TemporaryDirectory(prefix="arenawatch-", ignore_cleanup_errors=True)
    return Path(stack.enter_context(scratch))


class Claim:
    """Locks a file, which works on network drives too, and the folder itself, since files get deleted."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._locks = ExitStack()
        try:
            self._lock()
        except OSError as error:
            raise InputError(
                f"Cannot keep state in {folder} ({error.strerror}); give another --state-dir."
            ) from None

    def renew(self) -> None:
        """Make the folder and its lock again if they have gone. Raises if another monitor was quicker."""
        with suppress(OSError):  # the journal reports a folder that cannot be used
            if not (self._folder / "lock").exists():
                self._lock()

    def close(self) -> None:
        self._locks.close()

    def _lock(self) -> None:
        self.close()
        try:
            self._folder.mkdir(0o700, parents=True, exist_ok=True)
            self._lock_folder()
            self._locks.enter_context(filelock.FileLock(self._folder / "lock", timeout=1))
        except (filelock.Timeout, BlockingIOError):
            self.close()
            raise InputError(
                f"Another monitor is using {self._folder}; stop it, or give another --state-dir."
            ) from None

    def _lock_folder(self) -> None:
        if sys.platform != "win32":  # where a file that is open cannot be deleted
            import fcntl

            descriptor = os.open(self._folder, os.O_RDONLY)
            self._locks.callback(os.close, descriptor)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise
            except OSError:  # a network drive may lock files only
                pass
