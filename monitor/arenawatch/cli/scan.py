"""`arenawatch scan`"""

from pathlib import Path

import click

from arenawatch.errors import InputError


@click.command("scan")
@click.argument("source")
@click.option(
    "--model", "-m", type=Path, metavar="FILE", required=True, help="The model from `arenawatch train`."
)
@click.option("--scores", type=Path, metavar="FILE", help="Write the score at each tick to this CSV.")
@click.option("--name", default="camera", help="The camera's name in events.")
@click.option("--false-alarms-per-day", type=float, help="Override the model's false-alarm budget.")
@click.option("--fps", type=float, help="Override the source's own clock.")
def command(
    source: str,
    model: Path,
    scores: Path | None,
    name: str,
    false_alarms_per_day: float | None,
    fps: float | None,
) -> None:
    """Check a recording at full speed, and print its events."""
    from contextlib import ExitStack

    from arenawatch.cli.printing import print_event
    from arenawatch.events import numbered
    from arenawatch.scanning import load_any_model, scan_source, score_rows, scores_table
    from arenawatch.sources.opening import open_source

    with ExitStack() as stack:
        outcomes = scan_source(
            load_any_model(model),
            open_source(source, fps=fps),
            camera=name,
            false_alarms_per_day=false_alarms_per_day,
        )
        table = stack.enter_context(scores_table(scores)) if scores else None
        for event in numbered(
            e for o in outcomes if not table or table.write(score_rows(o)) >= 0 for e in o.events
        ):
            print_event(event)
