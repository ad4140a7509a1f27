"""The monitor's identity and last seq, kept apart from the journal so that they outlive its failure.

They are the name of an empty file: renaming needs no free space, so it works on a full disk.
"""

import os
import re
from contextlib import suppress
from pathlib import Path

import msgspec

_NAME = re.compile(r"([0-9a-f]{32})-([0-9]+)\.seq")


class Stamp(msgspec.Struct, frozen=True):
    """What tells the mark's file from a copy of it: no backup can restore these."""

    seq: int
    inode: int
    changed_ns: int


class Mark:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        found = filter(None, (_NAME.fullmatch(path.name) for path in folder.iterdir()))
        self.seq, self.monitor = max(((int(name[2]), name[1]) for name in found), default=(0, ""))

    @property
    def stamp(self) -> Stamp | None:
        try:
            stat = self._path(self.monitor, self.seq).stat()
        except OSError:
            return None
        return Stamp(self.seq, stat.st_ino, stat.st_ctime_ns)

    def vouches_for(self, earlier: Stamp) -> bool:
        """Say whether this is the very file that had the stamp, so that no seq beyond its own was used."""
        now = self.stamp
        if now is None:
            return False
        return now == earlier if now.seq == earlier.seq else now.inode == earlier.inode

    def move(self, monitor: str, seq: int) -> bool:
        """Record a new identity and seq, and say whether that worked."""
        old, new = self._path(self.monitor, self.seq), self._path(monitor, seq)
        try:
            if not old.exists():
                new.touch()
            elif old != new:
                old.replace(new)
        except OSError:
            return False
        self.monitor, self.seq = monitor, seq
        return True

    def flush(self) -> None:
        """Make the mark survive a power cut, on systems that can sync a folder."""
        with suppress(OSError):
            folder = os.open(self._folder, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)

    def _path(self, monitor: str, seq: int) -> Path:
        return self._folder / f"{monitor}-{seq}.seq"
