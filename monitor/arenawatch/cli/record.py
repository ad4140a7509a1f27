"""`arenawatch record`."""

import signal
from pathlib import Path
from typing import Any

import click

from arenawatch.cli.certificate_option import certificate_option
from arenawatch.cli.shared_options import length_s, overwrite_option
from arenawatch.core.errors import EndedEarlyError, InputError, SourceLostError
from arenawatch.core.output_kinds import VIDEO
from arenawatch.core.outputs import check_outputs


@click.command()
@click.argument("source")
@certificate_option
@click.option("-o", "--output", required=True, type=Path, help="The video to write: .mp4, .mkv, .mov or .ts.")
@click.option(
    "--duration",
    type=length_s,
    metavar="TIME",
    help="How long: 90 (seconds), 20m or 1h30m.  [default: until Ctrl-C]",
)
@click.option("--fps", type=float, help="Frames per second, in place of the camera's own clock.")
@overwrite_option
def command(source: str, output: Path, duration: float | None, fps: float | None, overwrite: bool) -> None:
    """Save reference footage from a camera: 0, /dev/video0, or an RTSP or HTTP address.

    Ctrl-C, SIGTERM or a dropped camera ends the recording and keeps it. In a URL, ${NAME} stands for an
    environment variable.
    """
    from tqdm import tqdm

    from arenawatch.core.redaction import redact_name
    from arenawatch.sources.live.camera import Camera
    from arenawatch.sources.live.recording import record
    from arenawatch.sources.opening import is_live, open_source
    from arenawatch.sources.passwords import filled_in, hidden

    camera = open_source(address, fps=fps) if is_live(address := filled_in(source)) else None
    if not isinstance(camera, Camera):
        raise InputError(
            f"{redact_name(source)} is not a camera; give 0, /dev/video0, or an RTSP or HTTP address."
        )
    check_outputs([(output, VIDEO)], overwrite=overwrite)

    # The handler only takes note, so that no signal can land in the middle of saving the file.
    signals: list[int] = []
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and (name != "SIGHUP" or signal.getsignal(signal.SIGHUP) != signal.SIG_IGN):
            signal.signal(getattr(signal, name), lambda number, _: signals.append(number))

    name = hidden(camera.name, source)
    shape = "{l_bar}{bar}| {n:.0f} of {total:.0f} s" if duration else "{desc}: {n:.0f} s (Ctrl-C to finish)"
    progress: tqdm[Any]
    with tqdm(desc=f"Recording {name}", total=duration, bar_format=shape, disable=None) as progress:

        def go_on(length_s: float) -> bool:
            progress.update(min(length_s, duration or length_s) - progress.n)
            return not signals and (duration is None or round(length_s, 3) < duration)

        try:
            length_s = record(camera, output, go_on)
        except (InputError, SourceLostError, EndedEarlyError) as error:
            raise type(error)(hidden(str(error), source)) from None
    click.echo(f"Saved {length_s:.1f} s of {name} to {output}.", err=True)
