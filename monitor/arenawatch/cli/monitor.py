"""`arenawatch monitor`"""

import signal
import sys
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from arenawatch.cli import certificate_option
from arenawatch.cli.shared_options import start_option
from arenawatch.core.errors import InputError

if TYPE_CHECKING:
    from arenawatch.service.config import Config

CAMERA_OPTIONS = ("fps", "start", "loop", "speed", "false_alarms_per_day", "certificate")


@click.command()
@click.argument("source", required=False)
@click.option("--model", "-m", metavar="FILE", help="The model from `arenawatch train`.")
@click.option("--name", help="The camera's name in events and metrics.  [default: camera]")
@click.option("--config", "config_file", type=Path, metavar="FILE", help="A TOML file of several cameras.")
@click.option("--check", is_flag=True, help="Check the settings, models and files, then exit.")
@click.option("--zmq", metavar="ADDRESS", help="Where to publish events.  [default: tcp://127.0.0.1:5556]")
@click.option(
    "--http", metavar="ADDRESS", help="Where to serve the page and metrics.  [default: 127.0.0.1:9464]"
)
@click.option(
    "--state-dir",
    metavar="DIR",
    help="Where to keep the journal and clips.  [default: beside the config; under ~/.local/state for a "
    "camera; a temporary folder for a recording]",
)
@click.option("--evidence-mb", type=float, help="Disk space for snapshots and clips.  [default: 1000]")
@click.option("--keys", metavar="DIR", help="Encrypt ZeroMQ and guard the page; see `arenawatch keys`.")
@click.option("--plain-zmq", is_flag=True, default=None, help="Allow ZeroMQ without keys beyond loopback.")
@click.option("--certificate", metavar="FILE", help=certificate_option.HELP)
@click.option("--false-alarms-per-day", type=float, help="Override the model's false-alarm budget.")
@click.option("--fps", type=float, help="Override the source's own clock.")
@start_option()
@click.option("--loop", is_flag=True, default=None, help="Play a recording over and over.")
@click.option("--speed", type=float, help="Play a recording this many times faster; inf for full speed.")
def command(
    source: str | None,
    model: str | None,
    name: str | None,
    config_file: Path | None,
    check: bool,
    **given: Any,
) -> None:
    """Watch SOURCE, or the cameras in --config: publish alerts, and serve metrics and a live page.

    SOURCE is a camera (0, /dev/video0), an RTSP or HTTP URL, a video, a folder of images, a track file or
    an activity table.
    A camera's mode may follow it: '0?format=mjpeg&size=1920x1080&rate=30'.
    In a URL, ${NAME} stands for an environment variable, which keeps a password out of the command line.
    Options override the config file.
    """
    # A handler may run while this thread holds any lock, so it only leaves a note.
    signals: list[int] = []
    for number in () if check else (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _frame: signals.append(received))

    from arenawatch.cli.printing import readable
    from arenawatch.events import Event
    from arenawatch.service.delivery.outlet import Outlet, logging_to
    from arenawatch.service.run import run

    config = _settings(source, model, name, config_file, {k: v for k, v in given.items() if v is not None})
    if check:
        _check(config)
        return
    terminal = sys.stdout is not None and sys.stdout.isatty()
    with logging_to(sys.stderr), closing(Outlet(sys.stdout)) as stdout:

        def show(event: Event) -> None:
            stdout.write(f"{readable(event) if terminal else event.to_json().decode()}\n")

        run(config, show, lambda: bool(signals))


def _settings(
    source: str | None, model: str | None, name: str | None, config_file: Path | None, given: dict[str, Any]
) -> "Config":
    from msgspec.structs import replace

    from arenawatch.service.config import Camera, Config, read_config

    if config_file and (source or model or name):
        raise InputError(
            "With --config, each camera's source, model and name go in that file; leave them out."
        )
    if config_file:
        config = read_config(config_file)
    elif source and model:
        config = Config(cameras=[Camera(name="camera" if name is None else name, source=source, model=model)])
    else:
        raise InputError("Nothing to watch; give SOURCE and --model MODEL, or --config FILE.")
    for_cameras = {key: given.pop(key) for key in CAMERA_OPTIONS if key in given}
    return replace(config, cameras=[replace(camera, **for_cameras) for camera in config.cameras], **given)


def _check(config: "Config") -> None:
    from arenawatch.core.redaction import redact_name
    from arenawatch.service.delivery.keys import monitor_key, read_token
    from arenawatch.service.run import addresses
    from arenawatch.service.workers.preparation import check

    addresses(config)
    read_token(config.keys_folder)
    if config.curve_keys:
        monitor_key(config.curve_keys)
    for camera in config.cameras:
        check(camera)
        click.echo(f"{camera.name}: {redact_name(camera.source)} with {camera.model}")
    click.echo("The settings are valid. Cameras and ports were not tried.")
