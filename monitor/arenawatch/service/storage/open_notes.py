"""A note of each open incident, so that it is resolved even if the journal fails.

Like the mark, a note is the name of an empty file, which a full disk still takes.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import cast

from arenawatch.events import Kind, rfc3339
from arenawatch.service.protocol import Published

# The incident, its kind, its camera's hash, the seq that opened it and its onset in milliseconds.
_NAME = re.compile(r"(\w+)\.(behaviour|camera)\.([0-9a-f]{12})\.([0-9]+)\.(-?[0-9]+)\.open")
REASON = "This incident was open when the journal failed, and its reason was lost."


class OpenNotes:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        found = filter(None, (_NAME.fullmatch(path.name) for path in folder.iterdir()))
        self._names = {name[1]: name[0] for name in found}

    def take(self, event: Published) -> None:
        """Note an incident that is open, or drop the note of one that has resolved."""
        with suppress(OSError):
            if event.state == "resolved" and event.incident in self._names:
                (self._folder / self._names.pop(event.incident)).unlink()
            elif event.state != "resolved" and event.incident not in self._names:
                onset_ms = round(1000 * event.onset_s)
                name = f"{event.incident}.{event.kind}.{_hash(event.camera)}.{event.seq}.{onset_ms}.open"
                (self._folder / name).touch()
                self._names[event.incident] = name

    def events(self, monitor: str, cameras: Iterable[str]) -> Iterator[Published]:
        """Yield a stand-in for the event that opened each noted incident of these cameras."""
        by_hash = {_hash(camera): camera for camera in cameras}
        for name in self._names.values():
            incident, kind, camera, seq, onset_ms, _ = name.split(".")
            if camera in by_hash:
                yield Published(
                    monitor=monitor,
                    seq=int(seq),
                    time=rfc3339((self._folder / name).stat().st_mtime),
                    incident=incident,
                    camera=by_hash[camera],
                    kind=cast(Kind, kind),
                    state="firing",
                    source_s=int(onset_ms) / 1000,
                    onset_s=int(onset_ms) / 1000,
                    score=None,
                    reason=REASON,
                    durable=False,
                )


def _hash(camera: str) -> str:
    """A camera's name may be too long for a file's name, or hold what one cannot."""
    return hashlib.sha256(camera.encode()).hexdigest()[:12]
