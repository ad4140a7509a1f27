"""`arenawatch measure`"""

import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from arenawatch.cli.shared_options import length_s, overwrite_option, start_option
from arenawatch.cli.tracking_options import tracking_options
from arenawatch.core.errors import EndedEarlyError, InputError

if TYPE_CHECKING:
    from arenawatch.vision.scene.model import Overrides


@click.command("measure")
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@click.option("-o", "--output", type=Path, metavar="FILE", required=True, help="The CSV to write.")
@click.option("--bin", "bin_s", type=length_s, metavar="TIME", default="1m", help="The length of a bin.")
@click.option("--per", type=click.Choice(["arena", "animal"]), default="arena", help="What a row is about.")
@click.option("--fps", type=float, help="Override the sources' own clock.")
@start_option()
@overwrite_option
@tracking_options
def command(
    sources: tuple[str, ...],
    output: Path,
    bin_s: float,
    per: str,
    fps: float | None,
    start: str | None,
    overwrite: bool,
    overrides: "Overrides",
    override_files: list[str | Path | None],
) -> None:
    """Write how far and how fast the animals moved: one row for each bin and arena, or animal.

    SOURCE is a video, a folder of images, a track file or an activity table. No model is needed.
    """
    from arenawatch.core.names import printable
    from arenawatch.core.output_kinds import MEASURES
    from arenawatch.core.outputs import check_outputs, replacing
    from arenawatch.core.wording import counted
    from arenawatch.scanning.measuring import Measuring, measure_source
    from arenawatch.sources.footage import check_fps
    from arenawatch.sources.opening import is_live, open_source, path_of
    from arenawatch.sources.tables.measures_csv import write_measures

    wanted, named = Measuring(bin_s, per, overrides), {printable(source): source for source in sources}
    check_fps(fps)
    if output.suffix.lower() in (".gz", ".xlsx", ".xls", ".tsv", ".parquet"):
        raise InputError(f"{output} would hold plain comma-separated text; end its name with .csv.")
    check_outputs([(output, MEASURES)], [*sources, *override_files], overwrite=overwrite)
    for source in sources:  # a slip in the last name should not show only after hours
        if not is_live(source):
            path_of(source)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that no half-written file is left
    count, begun, codes = 0, False, set()
    with replacing(output) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        for name, source in named.items():
            try:
                for rows in measure_source(open_source(source, fps=fps, start=start), name, wanted):
                    write_measures(file, rows, header=not begun)
                    count, begun = count + len(rows), True
            except (InputError, EndedEarlyError) as error:
                codes.add(2 if isinstance(error, InputError) else 3)
                click.echo(f"Error: {error}" if name in str(error) else f"Error: {name}: {error}", err=True)
        if not begun:
            sys.exit(min(codes))
    click.echo(f"Wrote {counted(count, 'row')} to {output}.", err=True)
    if codes:
        sys.exit(min(codes))
