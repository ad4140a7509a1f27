"""The `arenawatch` command. A subcommand's module is imported only when it runs."""

import io
import logging
import os
import sys
import traceback
from importlib import import_module
from typing import NoReturn

import click

from arenawatch.core.errors import EndedEarlyError, InputError, SourceLostError
from arenawatch.core.redaction import RedactingFormatter, redact

MONITOR, TRAINER = "arenawatch.cli", "arenawatch_trainer.cli"
COMMANDS = {
    "demo": (TRAINER, "Simulate footage, train on it and raise an alert."),
    "record": (MONITOR, "Save reference footage from a camera."),
    "track": (MONITOR, "Turn a video into a table of tracks."),
    "measure": (MONITOR, "Tabulate activity and speed by the minute."),
    "train": (TRAINER, "Learn a model from normal footage or tracks."),
    "scan": (MONITOR, "Check recordings at full speed."),
    "monitor": (MONITOR, "Watch cameras, publish alerts and serve the page."),
    "alerts": (MONITOR, "Print the events of running monitors."),
    "mute": (MONITOR, "Silence a camera for a stated time."),
    "keys": (MONITOR, "Make keys for encrypted ZeroMQ."),
    "evaluate": (TRAINER, "Measure what a model would catch."),
    "inspect": (TRAINER, "Show a model's equation and what it means."),
    "forecast": (TRAINER, "Solve a model's equation and decode it."),
    "paper": (TRAINER, "Run the analyses of the published method."),
    "simulate": (TRAINER, "Write a simulated video or tracks, with the truth."),
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"{COMMANDS[cmd_name][0]}.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="arenawatch")
def arenawatch() -> None:
    """Watch many small things move under a fixed camera, and raise an alert when they move unusually."""


def main() -> None:
    # The matrices are tiny: a pool of BLAS threads would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")  # and so would OpenCV's, on pictures this small
    handler = logging.StreamHandler()
    handler.setFormatter(RedactingFormatter(sys.argv))
    logging.basicConfig(handlers=[handler])
    for package in ("arenawatch", "arenawatch_trainer"):
        logging.getLogger(package).setLevel(logging.INFO)
    try:
        # Click would print its own errors, and they quote arguments, which may hold a password.
        sys.exit(arenawatch(prog_name="arenawatch", standalone_mode=False))
    except click.ClickException as error:
        error.show(usage := io.StringIO())
        _fail(usage.getvalue(), error.exit_code)
    except click.Abort:
        _fail("Aborted!", 1)
    except (InputError, SourceLostError) as error:
        _fail(f"Error: {error}", 2)
    except EndedEarlyError as error:
        _fail(f"Error: {error}", 3)
    except OSError as error:
        _fail(f"Error: {error}", 1)
    except Exception:  # noqa: BLE001 - a traceback may quote a password too
        _fail(traceback.format_exc(), 1)


def _fail(text: str, code: int) -> NoReturn:
    click.echo(redact(text.rstrip(), sys.argv), err=True)
    sys.exit(code)
