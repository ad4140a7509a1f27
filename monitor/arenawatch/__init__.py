"""Arenawatch: a streaming anomaly monitor for many small things moving under a fixed camera.

docs/api.md describes the names below. Each is imported when it is first used, so importing this is instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from arenawatch.api import Scan, scan, track
    from arenawatch.detection.model import Model, load_model
    from arenawatch.errors import InputError
    from arenawatch.events import Event
    from arenawatch.service.subscriber import Subscriber
    from arenawatch.sources.encoding import VideoWriter
    from arenawatch.tracking.look import Overrides
    from arenawatch.watcher import Verdict, Watcher
    from arenawatch_trainer.api import train

__all__ = [
    "Event",
    "InputError",
    "Model",
    "Overrides",
    "Scan",
    "Subscriber",
    "Verdict",
    "VideoWriter",
    "Watcher",
    "load_model",
    "scan",
    "track",
    "train",
]
_HOMES = {
    "arenawatch.api": ("Scan", "scan", "track"),
    "arenawatch.detection.model": ("Model", "load_model"),
    "arenawatch.errors": ("InputError",),
    "arenawatch.events": ("Event",),
    "arenawatch.service.subscriber": ("Subscriber",),
    "arenawatch.sources.encoding": ("VideoWriter",),
    "arenawatch.tracking.look": ("Overrides",),
    "arenawatch.watcher": ("Verdict", "Watcher"),
    "arenawatch_trainer.api": ("train",),
}

if not TYPE_CHECKING:  # type checkers then still catch a misspelt name

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names:
                return getattr(import_module(home), name)
        raise AttributeError(f"module 'arenawatch' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
