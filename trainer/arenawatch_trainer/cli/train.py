"""`arenawatch train`"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from arenawatch.cli.shared_options import overwrite_option
from arenawatch.cli.tracking_options import tracking_options
from arenawatch.core.errors import EndedEarlyError, InputError
from arenawatch_trainer.cli.paper_options import paper_options

if TYPE_CHECKING:
    from arenawatch.vision.scene.model import Overrides
    from arenawatch_trainer.paper.settings import PaperSettings


@click.command("train")
@click.argument("references", metavar="REFERENCE...", nargs=-1, required=True)
@click.option("-o", "--output", type=Path, metavar="FILE", required=True, help="The model file to write.")
@click.option(
    "--exclude",
    multiple=True,
    metavar="[FILE@]START-END",
    help="Leave out a stretch, such as 30-45 (seconds) or day.mp4@1:30-2:00; repeatable.",
)
@click.option("--false-alarms-per-day", type=float, default=1.0, help="The budget that sets the threshold.")
@click.option("--fps", type=float, help="Override the references' own clock.")
@click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), default=0, help="The same seed gives the same model."
)
@click.option(
    "--method", type=click.Choice(["monitor", "paper"]), default="monitor", help="paper is for study only."
)
@click.option("--no-report", is_flag=True, help="Do not write the report, FILE.html.")
@overwrite_option
@tracking_options
@paper_options
def command(
    references: tuple[str, ...],
    output: Path,
    exclude: tuple[str, ...],
    false_alarms_per_day: float,
    fps: float | None,
    start: str | None,
    seed: int,
    method: str,
    no_report: bool,
    overwrite: bool,
    overrides: "Overrides",
    override_files: list[str | Path | None],
    paper_settings: "PaperSettings",
) -> None:
    """Learn what is normal from videos, tracks or activity tables, and write a model and its report.

    Give 30 minutes or more; two whole days also teach the daily rhythm. 20 seconds is the least.
    """
    from arenawatch.behaviour.scorer import check_budget
    from arenawatch.core.names import printable
    from arenawatch_trainer.api import check_model_output, fit, gather, review

    check_budget(false_alarms_per_day)
    with_report = method != "paper" and not no_report
    check_model_output(output, [*references, *override_files], report=with_report, overwrite=overwrite)
    reference = gather({printable(name): name for name in references}, exclude, fps, overrides, start)
    report = None
    if method == "paper":
        from arenawatch.model import archive
        from arenawatch_trainer.paper.training import train_paper

        if reference.tables:
            raise InputError("--method paper needs positions; give a video or tracks, not an activity table.")
        tracks = [piece.tracks for piece in reference.pieces]
        model = train_paper(tracks, paper_settings, seed=seed, scenes=reference.scenes)
        archive.save(output, method, model, overwrite=overwrite)
        lines = [*model.equation.lines(), f"reconstruction MSE {model.reconstruction_mse:.3g}"]
    else:
        training = fit(reference, false_alarms_per_day, seed)
        training.model.save(output, overwrite=overwrite)
        report, lines = review(training, reference, None if no_report else output), []
        for regime in training.model.regimes:
            lines.append(f"The equation of {', '.join(regime.references)}, in seconds:")
            lines += [f"  {line}" for line in regime.dynamics.equation.lines()]
        if slow := training.model.slow:
            lines.append(f"The slow equation, {'with' if slow.whole.daily else 'without'} a daily rhythm:")
            lines += [f"  {line}" for line in slow.whole.lines()]
    click.echo("\n".join(lines))
    click.echo(f"Wrote {output}" + (f" and its report, {report}." if report else "."), err=True)
    if reference.damage:
        raise EndedEarlyError(" ".join(map(str, reference.damage)))
