"""Arenawatch: a streaming anomaly monitor for many small things moving under a fixed camera.

docs/api.md describes the names below. Each is imported when it is first used, so importing this is instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from arenawatch.api.functions import Scan, measure, scan, track
    from arenawatch.api.watcher import Verdict, Watcher
    from arenawatch.core.errors import InputError
    from arenawatch.events import Event
    from arenawatch.model.schema import Model, load_model
    from arenawatch.service.delivery.subscriber import Subscriber
    from arenawatch.sources.video.encoding import VideoWriter
    from arenawatch.vision.scene.model import Overrides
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
    "measure",
    "scan",
    "track",
    "train",
]
_HOMES = {
    "arenawatch.api.functions": ("Scan", "measure", "scan", "track"),
    "arenawatch.model.schema": ("Model", "load_model"),
    "arenawatch.core.errors": ("InputError",),
    "arenawatch.events": ("Event",),
    "arenawatch.service.delivery.subscriber": ("Subscriber",),
    "arenawatch.sources.video.encoding": ("VideoWriter",),
    "arenawatch.vision.scene.model": ("Overrides",),
    "arenawatch.api.watcher": ("Verdict", "Watcher"),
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
