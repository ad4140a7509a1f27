"""`arenawatch inspect`"""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from arenawatch_trainer.cli.analysis_options import columns, model_argument

if TYPE_CHECKING:
    from arenawatch_trainer.analysis.inspection import EquationReport, Skill, SlowReport
    from arenawatch_trainer.analysis.stability import FixedPoint

LISTED_FEATURES = ("speed", "spread")


@click.command("inspect")
@model_argument
@click.option(
    "--format", "form", type=click.Choice(["text", "latex", "json"]), default="text", help="What to print."
)
def command(model_path: Path, form: str) -> None:
    """Show a model's equation, what it means, and how far it can be trusted."""
    import msgspec

    from arenawatch.model.schema import load_any_model
    from arenawatch_trainer.analysis.inspection import inspect_model

    inspection = inspect_model(load_any_model(model_path))
    if form == "json":
        click.echo(msgspec.json.format(msgspec.json.encode(inspection)))
    else:
        parts = [r.latex if form == "latex" else "\n".join(_lines(r)) for r in inspection.equations]
        if not parts and form == "text":
            parts = ["This model was trained on activity tables, so it has no equation in seconds."]
        parts += [
            f"% Slow, of {r.of}, in hours\n{r.latex}" if form == "latex" else "\n".join(_slow_lines(r))
            for r in inspection.slow
        ]
        click.echo("\n\n".join(parts))


def _slow_lines(report: "SlowReport") -> Iterator[str]:
    from arenawatch.core.wording import duration

    whose = "all the animals" if report.of == "all" else report.of
    yield f"Slow equation of {whose}, in hours, from {duration(report.duration_s)}"
    yield from (f"  {line}" for line in report.text)
    usual = "what is usual at that time of day" if report.day else "the reference's mean: no rhythm is known"
    yield f"  {', '.join(f'{z} is {name}' for z, name in report.latents.items())}, less {usual}"
    for point in report.fixed_points:
        yield from _point_lines(point, duration)


def _lines(report: "EquationReport") -> Iterator[str]:
    source = f" of {', '.join(report.references)}" if report.references else ""
    yield f"Equation, in seconds, from {report.duration_s:.0f} s{source}"
    yield from (f"  {line}" for line in report.text)
    if measures := report.measures:
        yield f"  reconstruction MSE {measures['reconstruction_mse']:.3g}"
        yield f"  correlation of its solution with the latent {measures['correlation']:.4f}"
        if measures["runs_off_after_s"] is not None:
            yield f"  the solution runs off to infinity after {measures['runs_off_after_s']:.3g} s"

    yield "\nWhat each latent stands for" + ("" if measures else " (standard deviations for each unit of z)")
    yield from columns([[latent.name, latent.meaning] for latent in report.latents])

    yield "\nFixed points"
    for point in report.fixed_points:
        yield from _point_lines(point)
    if not report.fixed_points:
        yield "  none that is isolated: the latent has no state to return to"

    yield "\nEach term, fitted again without each fold"
    rows = [["in", "term", "coefficient", "lowest", "highest", "folds that agree"]]
    for term in report.terms:
        values = [f"{value:.3g}" for value in (term.coefficient, min(term.folds), max(term.folds))]
        rows.append([f"{term.latent}'", term.term, *values, f"{term.agreeing_folds} of {len(term.folds)}"])
    yield from columns(rows)

    yield "\nHeld-out forecast skill (1 is perfect, 0 is no better)"
    rows = [["", "against", *(f"{skill.horizon_s:.3g} s" for skill in report.skill)]]
    rows += _skill_rows("latent" if measures else "all figures", report.skill)
    for name in LISTED_FEATURES if report.skill_by_figure else ():
        rows += _skill_rows(name, report.skill_by_figure[name])
    yield from columns(rows)
    if measures:
        yield "  Only the equation was held out: the network has seen these frames, and knows no others."


def _point_lines(point: "FixedPoint", time: Callable[[float], str] = "{:.3g} s".format) -> Iterator[str]:
    place = ", ".join(f"{value:.4g}" for value in point.z)
    yield f"  z = {place if len(point.z) == 1 else f'({place})'}: {point.stability}"
    for mode in point.modes:
        change = "neither fades nor grows"
        if mode.time_constant_s is not None:
            verb = "fades" if mode.rate_per_s < 0 else "grows"
            change = f"{verb} with time constant {time(mode.time_constant_s)}"
        swing = f", and swings every {time(mode.period_s)}" if mode.period_s else ""
        yield f"    a push on {mode.latent} {change}{swing}"


def _skill_rows(name: str, skills: Sequence["Skill"]) -> list[list[str]]:
    return [
        [name, rival, *("-" if value is None else f"{value:.2f}" for value in values)]
        for rival, values in (
            ("no change", [skill.against_no_change for skill in skills]),
            ("the mean", [skill.against_mean for skill in skills]),
        )
    ]
