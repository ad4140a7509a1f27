"""`arenawatch simulate`"""

import re
from pathlib import Path
from typing import Any, Literal

import click

from arenawatch.cli.shared_options import length_s, overwrite_option
from arenawatch.core.limits import MAX_OBJECTS
from arenawatch_trainer.cli.days_options import days_options, with_days
from arenawatch_trainer.cli.numbers import Finite


def _size(_context: click.Context, _option: click.Parameter, text: str) -> tuple[int, int]:
    match = re.fullmatch(r"([1-9]\d{1,4})\s*[xX×]\s*([1-9]\d{1,4})", text.strip())
    if not match:
        raise click.BadParameter("write it as WIDTHxHEIGHT, such as 720x480.")
    return int(match[1]), int(match[2])


def _grid(_context: click.Context, _option: click.Parameter, text: str | None) -> tuple[int, int] | None:
    from arenawatch.vision.arenas.finding import GRID

    match = GRID.fullmatch(text or "")
    if text is not None and not match:
        raise click.BadParameter("write it as ROWSxCOLUMNS, such as 4x6.")
    return (int(match[1]), int(match[2])) if match else None


@click.command("simulate")
@click.argument("out", type=click.Path(path_type=Path))
@click.option("--system", type=click.Choice(["swarm", "balls"]), default="swarm", help="What moves.")
@click.option("--duration", "duration_s", type=length_s, default="60", metavar="TIME", help="How long.")
@click.option(
    "--objects",
    type=click.IntRange(1, MAX_OBJECTS),
    metavar="N",
    help="How many, in each arena if there are any.  [default: 20, or 1 in a well or tube, 6 in a tank]",
)
@click.option("--arenas", callback=_grid, metavar="ROWSxCOLUMNS", help="Draw a grid of arenas.")
@click.option(
    "--arena-shape", type=click.Choice(["well", "tube", "tank"]), default="well", help="Their shape."
)
@click.option("--empty", default="", metavar="A1,B2", help="Arenas without animals.")
@click.option(
    "--turn-deg", type=Finite(-15, 15), default=0.0, metavar="ANGLE", help="Turn the grid clockwise."
)
@click.option("--fps", type=Finite(1, 1000), default=30.0, metavar="RATE", help="Frames a second.")
@click.option("--size", default="720x480", callback=_size, metavar="WxH", help="The picture, in pixels.")
@click.option(
    "--body-px",
    type=Finite(1),
    metavar="PX",
    help="A body's length, which also scales its speed.  [default: a 40th of the longer side, and less "
    "with over 100 objects]",
)
@click.option("--bright", is_flag=True, help="Bright bodies on a dark floor.")
@click.option("--jitter-px", type=Finite(0, 100), default=0.0, metavar="PX", help="Noise on each position.")
@click.option(
    "--disturb",
    multiple=True,
    metavar="NAME@START-END[@A1,B2]",
    help="A change of behaviour, in seconds or as 1m30s; repeatable, and lasting without END. NAME is "
    "fast2, fast1.5, slow0.4, freeze, third_stop, startle, pulse, huddle or side. "
    "It acts on the arenas given, or on all.",
)
@click.option("--seed", type=click.IntRange(0), default=0, help="Other motion in the same arena.")
@days_options
@overwrite_option
def command(
    out: Path,
    disturb: tuple[str, ...],
    body_px: float | None,
    objects: int | None,
    arenas: tuple[int, int] | None,
    arena_shape: Literal["well", "tube", "tank"],
    empty: str,
    turn_deg: float,
    overwrite: bool,
    **settings: Any,
) -> None:
    """Write a simulated video (OUT.mp4) or table of tracks (OUT.csv), with the truth beside it."""
    from arenawatch_trainer.simulation.plates import Plate
    from arenawatch_trainer.simulation.scene import Episode, Scene, fitting_body_px, names_in

    plate = arenas and Plate(*arenas, arena_shape, names_in(empty), turn_deg)
    if not plate and (empty or turn_deg or arena_shape != "well"):
        raise click.UsageError("--arena-shape, --empty and --turn-deg describe a grid; add --arenas.")
    objects = objects or (20 if not plate else 6 if arena_shape == "tank" else 1)
    body_px = body_px or (plate.fitting_body_px if plate else fitting_body_px)(settings["size"], objects)
    scene = Scene(
        objects=objects,
        plate=plate,
        body_px=body_px,
        disturbances=tuple(map(Episode.parse, disturb)),
        **settings,
    )
    click.echo(f"Wrote {', '.join(map(str, with_days(scene).write(out, overwrite=overwrite)))}", err=True)
