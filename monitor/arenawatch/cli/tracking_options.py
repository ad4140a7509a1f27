"""The options that override what the tracker learns, shared by the commands that learn it."""

import functools
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from arenawatch.limits import MAX_OBJECTS


def _finite(_context: click.Context, _option: click.Parameter, value: float | None) -> float | None:
    if value is not None and math.isnan(value):
        raise click.BadParameter("nan is not a number.")
    return value


PIXELS = click.FloatRange(1, 8192)
OPTIONS: dict[str, dict[str, Any]] = {
    "tracker": {
        "type": click.Choice(["fast", "csrt"]),
        "default": "fast",
        "help": "csrt is the published method's tracker: far slower, and it loses objects.",
    },
    "objects": {
        "type": click.IntRange(1, MAX_OBJECTS),
        "metavar": "N",
        "help": "How many objects there are; no more are reported. Learnt if not given, like all below.",
    },
    "roi": {
        "metavar": "REGION",
        "help": "Track only here: X,Y,WIDTH,HEIGHT, or X,Y,RADIUS, or a mask image that is white inside.",
    },
    "polarity": {"type": click.Choice(["dark", "bright"]), "help": "The objects against the background."},
    "threshold": {
        "type": click.FloatRange(1, 254),
        "callback": _finite,
        "metavar": "LEVELS",
        "help": "Grey levels between an object's outline and the background.",
    },
    "body_px": {"type": PIXELS, "callback": _finite, "metavar": "PX", "help": "A body's length."},
    "max_step_px": {
        "type": PIXELS,
        "callback": _finite,
        "metavar": "PX",
        "help": "How far an object can go between two frames, beyond its own length.",
    },
    "boxes": {
        "type": click.Path(path_type=Path),
        "metavar": "FILE",
        "help": "For csrt: the first frame's boxes, one X,Y,WIDTH,HEIGHT a line.",
    },
}


def tracking_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the tracking options to a command, which receives them as `overrides: Overrides`.

    It also receives `override_files`: the mask and the boxes, which no output may replace.
    """

    @functools.wraps(command)
    def with_overrides(**arguments: Any) -> None:
        from arenawatch.tracking.boxes import read_boxes
        from arenawatch.tracking.look import Overrides

        chosen = {name: arguments.pop(name) for name in OPTIONS}
        if chosen["boxes"] and chosen["tracker"] != "csrt":
            raise click.UsageError("--boxes is for the CSRT tracker; add --tracker csrt.")
        files = [chosen["roi"], chosen["boxes"]]
        chosen["boxes"] = read_boxes(chosen["boxes"]) if chosen["boxes"] else ()
        command(overrides=Overrides(**chosen), override_files=files, **arguments)

    decorated: Callable[..., None] = with_overrides
    for name, settings in reversed(OPTIONS.items()):
        decorated = click.option(f"--{name.replace('_', '-')}", **settings)(decorated)
    return decorated
