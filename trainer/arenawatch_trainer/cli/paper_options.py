"""The options of `train --method paper`."""

from collections.abc import Callable
from dataclasses import asdict
from functools import wraps
from typing import Any

import click

from arenawatch.cli.shared_options import start_option
from arenawatch.core.errors import InputError
from arenawatch_trainer.cli.numbers import Finite
from arenawatch_trainer.paper.settings import PaperSettings

DEFAULTS = asdict(PaperSettings())
OPTIONS: dict[str, tuple[Any, str]] = {
    "layers": (click.IntRange(1, 8), "LSTM layers in the encoder and in the decoder."),
    "width": (click.IntRange(2, 256), "units in each layer."),
    "loss": (click.Choice(["mse", "smoothl1"]), "the reconstruction loss."),
    "path_window": (click.IntRange(0), "frames of Savitzky–Golay smoothing on the paths; 0 for none."),
    "latent_window": (click.IntRange(0), "frames of Savitzky–Golay smoothing on the latent."),
    "degree": (click.IntRange(1, 5), "the highest power in the equation."),
    "sparsity": (Finite(0), "drop smaller terms, with time scaled to 0…1."),
    "epochs": (click.IntRange(1), "passes over the reference.  [default: as many as make 6000 steps]"),
}
LATENT_STARTS = ("chain", "random")


def paper_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options as one argument, `paper_settings`, and `start` if that is a date."""

    @wraps(command)
    def collected(**arguments: Any) -> None:
        chosen = {name: arguments.pop(name) for name in OPTIONS}
        if arguments["start"] in LATENT_STARTS:
            chosen["start"], arguments["start"] = arguments["start"], None
        changed = [name for name in chosen if chosen[name] != DEFAULTS[name]]
        if changed and arguments["method"] != "paper":
            raise InputError(f"{_flag(changed[0])} belongs to the published method; add --method paper.")
        command(paper_settings=PaperSettings(**chosen), **arguments)

    latent_help = "Paper method: chain (the default) starts the latent along the nearest states; or random."
    decorated: Callable[..., None] = start_option(*LATENT_STARTS, more_help=latent_help)(collected)
    for name, (kind, summary) in reversed(OPTIONS.items()):
        option = click.option(_flag(name), type=kind, default=DEFAULTS[name], help=f"Paper method: {summary}")
        decorated = option(decorated)
    return decorated


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
