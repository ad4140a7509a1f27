"""`arenawatch train`"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from arenawatch.cli.tracking_options import tracking_options
from arenawatch_trainer.cli.paper_options import paper_options

if TYPE_CHECKING:
    from arenawatch.tracking.look import Overrides
    from arenawatch_trainer.paper.settings import PaperSettings


@click.command("train")
@click.argument("references", metavar="REFERENCE...", nargs=-1, required=True)
@click.option("-o", "--output", type=Path, metavar="FILE", required=True, help="The model file to write.")
@click.option(
    "--exclude", multiple=True, metavar="[FILE@]START-END", help="Seconds to leave out; repeatable."
)
@click.option("--false-alarms-per-day", type=float, default=1.0, help="The budget that sets the threshold.")
@click.option("--fps", type=float, help="Override the references' own clock.")
@click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), default=0, help="The same seed gives the same model."
)
@click.option(
    "--method", type=click.Choice(["monitor", "paper"]), default="monitor", help="paper is for study only."
)
@tracking_options
@paper_options
def command(
    references: tuple[str, ...],
    output: Path,
    exclude: tuple[str, ...],
    false_alarms_per_day: float,
    fps: float | None,
    seed: int,
    method: str,
    overrides: "Overrides",
    paper_settings: "PaperSettings",
) -> None:
    """Learn what is normal from videos or track files, and write one model file.

    Give 30 minutes or more if you can, and each ordinary part of the day; 20 seconds is the least.
    """
    from arenawatch import archive
    from arenawatch.detection.calibration import check_budget
    from arenawatch.outputs import check_output
    from arenawatch.sources.opening import open_source
    from arenawatch_trainer.references import Exclusion, check_amount, read_reference

    check_budget(false_alarms_per_day)
    check_output(output, references)
    exclusions = [Exclusion.parse(text) for text in exclude]
    reference = read_reference(
        {name: open_source(name, fps=fps) for name in references}, exclusions, overrides
    )
    for look in reference.looks:
        click.echo(f"Found {look.summary}.", err=True)
    if method == "paper":
        from arenawatch_trainer.paper.training import train_paper

        model = train_paper(
            [p.tracks for p in reference.pieces], paper_settings, seed=seed, looks=reference.looks
        )
        archive.save(output, method, model)
        click.echo("\n".join([*model.equation.lines(), f"reconstruction MSE {model.reconstruction_mse:.3g}"]))
    else:
        check_amount(reference.pieces)
        from arenawatch_trainer.advice import advise
        from arenawatch_trainer.fitting.training import fit_model

        training = fit_model(
            reference.pieces, reference.looks, false_alarms_per_day=false_alarms_per_day, seed=seed
        )
        training.model.save(output)
        for regime in training.model.regimes:
            click.echo(f"The equation of {', '.join(regime.references)}, in seconds:")
            click.echo("\n".join(f"  {line}" for line in regime.dynamics.equation.lines()))
        for advice in advise(training, reference):
            click.echo(advice.text, err=True)
    click.echo(f"Wrote {output}.", err=True)
    if reference.damage:
        raise reference.damage[0]
