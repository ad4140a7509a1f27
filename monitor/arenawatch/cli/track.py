"""`arenawatch track`."""

import signal
import threading
from pathlib import Path
from typing import TYPE_CHECKING

import click

from arenawatch.cli.certificate_option import certificate_option
from arenawatch.cli.shared_options import overwrite_option
from arenawatch.cli.tracking_options import tracking_options

if TYPE_CHECKING:
    from arenawatch.vision.scene.model import Overrides


@click.command("track")
@click.argument("source")
@certificate_option
@click.option("-o", "--output", type=click.Path(path_type=Path), required=True, help="The CSV to write.")
@click.option("--overlay", type=click.Path(path_type=Path), help="Also write a video with ids and trails.")
@click.option("--fps", type=float, help="Frames per second, in place of the source's own clock.")
@overwrite_option
@tracking_options
def command(
    source: str,
    output: Path,
    overlay: Path | None,
    fps: float | None,
    overwrite: bool,
    overrides: "Overrides",
    override_files: list[str | Path | None],
) -> None:
    """Turn a video into a table of tracks: frame,time_s,id,x,y, and arena with --arenas.

    The settings are learnt from SOURCE. A camera is tracked until Ctrl-C.
    """
    from contextlib import closing

    from arenawatch.core.errors import InputError
    from arenawatch.core.output_kinds import TRACKS, VIDEO
    from arenawatch.core.outputs import check_outputs
    from arenawatch.observations import Tracks
    from arenawatch.sources.opening import open_source, with_positions
    from arenawatch.sources.tables.tracks_csv import write_tracks
    from arenawatch.sources.video.encoding import container_for
    from arenawatch.vision.following import follow, own_scenes

    check_outputs([(output, TRACKS), (overlay, VIDEO)], [source, *override_files], overwrite=overwrite)
    if overlay:
        container_for(overlay)
    footage = with_positions(open_source(source, fps=fps), source)
    if isinstance(footage, Tracks):
        raise InputError(f"{source} already holds tracks; give it to `train` or `scan`, or track a video.")
    interrupted = threading.Event()
    if footage.live:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: interrupted.set())
    scenes = own_scenes(footage, overrides)
    with closing(follow(footage, scenes, overlay, interrupted.is_set, overwrite=overwrite)) as positions:
        count = write_tracks(output, positions, scenes[0].layout.names)
    click.echo(f"Wrote {count} frames to {output}.", err=True)
