"""The folder of snapshots and clips, and its cap."""

import os
import re
import shutil
import time
from contextlib import suppress
from pathlib import Path

from arenawatch.events import Event

SNAPSHOT, CLIP = ".jpg", ".mp4"
# Free space that evidence leaves to the journal.
RESERVE_BYTES = 64 * 2**20
# A scratch file this old was left by a worker that was killed.
ABANDONED_AFTER_S = 600
# Only files that a worker named are ever deleted: users may keep their own in the folder.
_EVIDENCE = re.compile(r"[0-9a-f]{16}(-[0-9]+ms)?\.(jpg|mp4)")
_SCRATCH = re.compile(r"\.[0-9a-f]+\.(jpg|mp4)")


def evidence_path(folder: Path, event: Event, suffix: str) -> Path:
    """The event that opens an incident has the incident's name, and a later one has its time as well."""
    later = "" if event.state == "firing" else f"-{abs(round(1000 * event.source_s))}ms"
    return folder / f"{event.incident}{later}{suffix}"


def has_room(folder: Path) -> bool:
    return shutil.disk_usage(folder).free > RESERVE_BYTES


class Storage:
    def __init__(self, folder: Path, cap_mb: float) -> None:
        self.folder = folder
        self.used_bytes = 0
        self._cap_bytes = cap_mb * 1e6

    def prune(self) -> bool:
        """Delete the oldest clips, then snapshots, until the cap and the reserve hold. Say if any went."""
        files = []
        try:
            self.folder.mkdir(0o700, exist_ok=True)
            shortfall = RESERVE_BYTES - shutil.disk_usage(self.folder).free
            for entry in os.scandir(self.folder):
                with suppress(FileNotFoundError):
                    stat = entry.stat()
                    if _EVIDENCE.fullmatch(entry.name):
                        files.append((entry.name.endswith(SNAPSHOT), stat.st_mtime, stat.st_size, entry.path))
                    elif _SCRATCH.fullmatch(entry.name) and time.time() - stat.st_mtime > ABANDONED_AFTER_S:
                        Path(entry).unlink()
        except OSError:
            return False
        used = before = sum(size for _, _, size, _ in files)
        allowed = min(self._cap_bytes, used - shortfall)
        for _, _, size, path in sorted(files):
            if used > allowed:
                with suppress(OSError):
                    Path(path).unlink()
                    used -= size
        self.used_bytes = used
        return used < before
