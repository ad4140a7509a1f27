"""The options that override what the tracker learns, shared by the commands that learn it."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from arenawatch.core.errors import InputError

if TYPE_CHECKING:
    from arenawatch.vision.scene.model import Box

# Their values are checked where the Python API's are, in `arguments`.
OPTIONS: dict[str, dict[str, Any]] = {
    "tracker": {
        "metavar": "[fast|csrt]",
        "default": "fast",
        "help": "csrt is the published method's tracker: far slower, and it loses objects.",
    },
    "objects": {
        "type": int,
        "metavar": "N",
        "help": "How many objects there are; no more are reported. Learnt if not given, like all below.",
    },
    "roi": {
        "metavar": "REGION",
        "help": "Track only here: X,Y,WIDTH,HEIGHT, or X,Y,RADIUS, or a mask image that is white inside.",
    },
    "polarity": {"metavar": "[dark|bright]", "help": "The objects against the background."},
    "threshold": {
        "type": float,
        "metavar": "LEVELS",
        "help": "Grey levels between an object's outline and the background.",
    },
    "body_px": {"type": float, "metavar": "PX", "help": "A body's length."},
    "max_step_px": {
        "type": float,
        "metavar": "PX",
        "help": "How far an object can go between two frames, beyond its own length.",
    },
    "boxes": {
        "type": click.Path(path_type=Path),
        "metavar": "FILE",
        "help": "For csrt: the first frame's boxes, one X,Y,WIDTH,HEIGHT a line.",
    },
    "arenas": {
        "metavar": "auto|ROWSxCOLUMNS|FILE",
        "help": "The wells, tubes or tanks: a grid to find, or a CSV file with name, group and shape.",
    },
    "px_per_mm": {"type": float, "metavar": "X", "help": "The scale, to give lengths in millimetres."},
    "arena_mm": {
        "type": float,
        "metavar": "MM",
        "help": "An arena's inner width from left to right, which gives the scale.",
    },
}


def tracking_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the tracking options to a command, which receives them as `overrides: Overrides`.

    It also receives `override_files`: the mask, the boxes and the arenas, which no output may replace.
    """

    @functools.wraps(command)
    def with_overrides(**arguments: Any) -> None:
        from arenawatch.api.arguments import overrides_of
        from arenawatch.vision.scene.model import Overrides

        chosen = {name: arguments.pop(name) for name in OPTIONS}
        files = [chosen["roi"], chosen["boxes"], chosen["arenas"]]
        chosen["boxes"] = boxes_for(chosen["tracker"], chosen["boxes"])
        command(overrides=overrides_of(Overrides(**chosen), _flag), override_files=files, **arguments)

    decorated: Callable[..., None] = with_overrides
    for name, settings in reversed(OPTIONS.items()):
        decorated = click.option(_flag(name), **settings)(decorated)
    return decorated


def boxes_for(tracker: str | None, path: Path | None) -> "tuple[Box, ...]":
    from arenawatch.vision.boxes import read_boxes

    if path and tracker != "csrt":
        raise InputError("--boxes is for the CSRT tracker; add --tracker csrt.")
    return read_boxes(path) if path else ()


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
