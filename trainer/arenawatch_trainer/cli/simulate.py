"""`arenawatch simulate`"""

import re
from pathlib import Path
from typing import Any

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


@click.command("simulate")
@click.argument("out", type=click.Path(path_type=Path))
@click.option("--system", type=click.Choice(["swarm", "balls"]), default="swarm", help="What moves.")
@click.option("--duration", "duration_s", type=length_s, default="60", metavar="TIME", help="How long.")
@click.option("--objects", type=click.IntRange(1, MAX_OBJECTS), default=20, metavar="N", help="How many.")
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
    metavar="NAME@START-END",
    help="A change of behaviour, in seconds or as 1m30s; repeatable, and lasting without END. NAME is "
    "fast2, fast1.5, slow0.4, freeze, third_stop, startle, pulse, huddle or side.",
)
@click.option("--seed", type=click.IntRange(0), default=0, help="Other motion in the same arena.")
@days_options
@overwrite_option
def command(
    out: Path, disturb: tuple[str, ...], body_px: float | None, overwrite: bool, **settings: Any
) -> None:
    """Write a simulated video (OUT.mp4) or table of tracks (OUT.csv), with the truth beside it."""
    from arenawatch_trainer.simulation.scene import Episode, Scene, fitting_body_px

    body_px = body_px or fitting_body_px(settings["size"], settings["objects"])
    scene = Scene(body_px=body_px, disturbances=tuple(map(Episode.parse, disturb)), **settings)
    click.echo(f"Wrote {', '.join(map(str, with_days(scene).write(out, overwrite=overwrite)))}", err=True)
