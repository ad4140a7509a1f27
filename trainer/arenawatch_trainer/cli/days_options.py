"""The options with which `simulate` makes days."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from arenawatch.cli.shared_options import length_s
from arenawatch.core.errors import InputError
from arenawatch_trainer.cli.numbers import Finite

if TYPE_CHECKING:
    from arenawatch_trainer.simulation.days import Days
    from arenawatch_trainer.simulation.scene import Scene

DAYS_FPS = 2.0  # at 30, a day of tracks would fill gigabytes
LEAST_BIN_S = 1.0


def _keep(context: click.Context, option: click.Parameter, value: Any) -> None:
    if value not in (None, ()):
        context.meta.setdefault(__name__, {})[option.name] = value


def days_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options. The command does not get them; it passes its scene to `with_days`."""
    options: list[tuple[str, str, str, dict[str, Any]]] = [
        ("--start", "DATE", "Make days, as a dated CSV, from this moment: 2027-03-01T09:00.", {}),
        ("--lights", "ON-OFF", "Days with a rhythm, such as 08:00-20:00.", {}),
        ("--feed", "HH:MM", "A daily meal; repeatable.", {"multiple": True}),
        ("--growth", "SHARE", "How much more active each day is, such as 0.05.", {"type": Finite(-0.9, 1)}),
        (
            "--ramp",
            "FACTOR@START-END",
            "A slow, lasting change: 0.7@2d-2d3h; repeatable.",
            {"multiple": True},
        ),
        ("--death", "ID@TIME", "One animal stops for good: 3@1d6h; repeatable.", {"multiple": True}),
        ("--bin", "TIME", "Write an activity table with bins this long, such as 1m.", {"type": length_s}),
    ]
    for name, metavar, text, more in reversed(options):
        add = click.option(name, metavar=metavar, help=text, expose_value=False, callback=_keep, **more)
        command = add(command)
    return command


def with_days(scene: "Scene") -> "Scene | Days":
    """Return the scene as it is, unless an option asks for days."""
    from arenawatch_trainer.simulation.days import Days
    from arenawatch_trainer.simulation.routine import Death, Ramp, Routine, time_of_day_s

    context = click.get_current_context()
    if not (given := context.meta.get(__name__)):
        return scene
    if context.get_parameter_source("fps") == click.core.ParameterSource.DEFAULT:
        scene = replace(scene, fps=DAYS_FPS)
    if given.get("bin", LEAST_BIN_S) < LEAST_BIN_S:
        raise InputError("--bin is under a second; give a longer one, or leave it out to get tracks.")
    on, dash, off = given.get("lights", "").partition("-")
    if "lights" in given and not dash:
        raise InputError("--lights needs two times of day; write them like 08:00-20:00.")
    routine = Routine(
        given.get("start", Routine.start),
        (time_of_day_s(on), time_of_day_s(off)) if dash else None,
        tuple(map(time_of_day_s, given.get("feed", ()))),
        given.get("growth", 0.0),
        tuple(map(Ramp.parse, given.get("ramp", ()))),
        tuple(map(Death.parse, given.get("death", ()))),
    )
    return Days(scene, routine, given.get("bin"))
