"""Writing to stdout and stderr without ever waiting for whoever reads them."""

import logging
import os
import queue
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

from arenawatch.core.redaction import RedactingFormatter

# Lines kept for a reader that has paused. Events beyond these are still in the journal.
MAX_WAITING = 10_000
CLOSE_TIMEOUT_S = 2.0


class Outlet:
    def __init__(self, stream: TextIO | None) -> None:
        self._lines: queue.Queue[bytes | None] = queue.Queue()
        self._thread = threading.Thread(target=self._drain, args=[stream], daemon=True)
        self._thread.start()

    def write(self, text: str) -> None:
        if self._lines.qsize() < MAX_WAITING:
            self._lines.put(text.encode(errors="replace"))

    def close(self) -> None:
        self._lines.put(None)
        self._thread.join(CLOSE_TIMEOUT_S)

    def _drain(self, stream: TextIO | None) -> None:
        for line in iter(self._lines.get, None):
            with suppress(OSError):
                # Not through Python's buffer: its lock, held by a blocked write, would abort the exit.
                while stream and line:
                    line = line[os.write(stream.fileno(), line) :]


@contextmanager
def logging_to(stream: TextIO | None) -> Iterator[None]:
    outlet, root = Outlet(stream), logging.getLogger()
    handler = logging.StreamHandler(outlet)
    handler.setFormatter(RedactingFormatter(sys.argv))
    before, root.handlers = root.handlers, [handler]
    try:
        yield
    finally:
        outlet.close()
        root.handlers = before
