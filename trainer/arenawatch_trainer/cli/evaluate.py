"""`arenawatch evaluate`"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from arenawatch.cli.shared_options import start_option
from arenawatch_trainer.cli.analysis_options import columns

if TYPE_CHECKING:
    from arenawatch_trainer.evaluation.assessment import Assessment
    from arenawatch_trainer.evaluation.long_trials import LastingRate


@click.command("evaluate")
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@click.option(
    "--model", "-m", "model_path", type=Path, metavar="FILE", required=True, help="The model to test."
)
@click.option(
    "--labels", type=Path, metavar="FILE", help="A CSV of known events: start_s, end_s and perhaps file."
)
@click.option(
    "--exclude", multiple=True, metavar="[FILE@]START-END", help="Seconds to leave out; repeatable."
)
@click.option("--onsets", type=click.IntRange(1, 1000), default=8, help="Trials of each disturbance.")
@click.option("--false-alarms-per-day", type=float, help="Override the model's false-alarm budget.")
@click.option("--fps", type=float, help="Override the sources' own clock.")
@start_option()
@click.option("--json", "as_json", is_flag=True, help="Print the results as JSON.")
def command(
    sources: tuple[str, ...],
    model_path: Path,
    labels: Path | None,
    exclude: tuple[str, ...],
    onsets: int,
    false_alarms_per_day: float | None,
    fps: float | None,
    start: str | None,
    as_json: bool,
) -> None:
    """Measure what a model would catch, on normal videos, tracks or activity tables that are new to it.

    Nine sudden disturbances are applied, one at a time, and then lasting changes of the group, of one animal
    and of one arena. Alerts on the undisturbed source are false alarms, unless --labels says that something
    happened then.
    """
    import msgspec

    from arenawatch.core.names import printable
    from arenawatch.model.schema import load_model
    from arenawatch_trainer.evaluation.assessment import assess, read_footage
    from arenawatch_trainer.evaluation.labels import read_labels

    model, named = load_model(model_path), {printable(source): source for source in sources}
    known = read_labels(labels, named) if labels else []
    footage = read_footage(model, named, exclude, fps, start)
    result = assess(
        model,
        footage.pieces,
        known,
        tables=footage.tables,
        onsets=onsets,
        lasting_onsets=onsets,
        false_alarms_per_day=false_alarms_per_day,
    )
    lines = _lines(result, has_seconds=bool(model.regimes and footage.pieces))
    click.echo(msgspec.json.format(msgspec.json.encode(result)) if as_json else "\n".join(lines))
    trained_on = {Path(name).name for name in model.references}
    if not exclude and (both := [name for name in named if Path(name).name in trained_on]):
        click.echo(
            f"The model was trained on a file named like {both[0]}; if it is the same, this flatters it.",
            err=True,
        )
    for (name, reason), frames in footage.faults.items():
        click.echo(
            f"{frames} frames of {name} had no verdict and are left out of these figures. {reason}", err=True
        )
    if unscored := len(known) - len(result.labels):
        click.echo(f"{unscored} labels lie outside the footage that was used, and were not scored.", err=True)
    if footage.damage:
        raise footage.damage[0]


def _lines(result: "Assessment", has_seconds: bool) -> Iterator[str]:
    from arenawatch.core.wording import duration

    daily = f" ({result.false_alarms_per_day:.{int(result.false_alarms_per_day < 10)}f} a day)"
    daily = f"{daily}, in alert for {result.alert_share:.0%} of it" if result.false_alarms else ""
    yield (
        f"False alarms: {result.false_alarms} in {duration(result.calm_s)}{daily}. "
        f"Highest score {result.highest_calm_score:.2f}; a verdict {result.verdict_share:.0%} of the time.\n"
    )
    if any(rate.trials for rate in result.disturbances):
        header = ("Disturbance", "", "Caught", "Median delay", "Cause named", "Tops all calm time")
        rows = [
            (
                rate.name,
                rate.description,
                f"{rate.caught} of {rate.trials}",
                _delay(rate.median_delay_s),
                f"{rate.named} of {rate.caught}" if rate.caught else "-",
                f"{result.topping_calm(rate)} of {rate.trials}",
            )
            for rate in result.disturbances
            if rate.trials
        ]
        yield from columns([header, *rows])
        yield "\nCause named: the alert led with the right cause."
        yield "Tops all calm time: a threshold just high enough for no false alarm here would catch it."
    elif has_seconds:
        yield "No disturbance was tried: there is no calm stretch that is long enough and free of alerts."
    else:
        yield "Sudden disturbances do not apply: an activity table holds nothing about seconds."
    yield from _lasting_lines(result.lasting)
    if result.labels:
        caught = sum(label.delay_s is not None for label in result.labels)
        above = sum(label.peak_score > result.highest_calm_score for label in result.labels)
        yield f"\nLabelled: {caught} of {len(result.labels)} raise an alert; {above} top all calm time."
        events = [
            (x.source, f"{x.start_s:g}-{x.end_s:g} s", f"{x.peak_score:.2f}", _delay(x.delay_s))
            for x in result.labels
        ]
        yield from columns([("Source", "Time", "Highest score", "Delay"), *events])


def _lasting_lines(rates: Sequence["LastingRate"]) -> Iterator[str]:
    from arenawatch.core.wording import duration

    rows = [
        (
            rate.name,
            rate.description,
            f"{rate.caught} of {rate.trials}",
            duration(rate.deadline_s),
            "-" if rate.median_delay_s is None else duration(rate.median_delay_s),
            f"{rate.named} of {rate.caught}" if rate.caught else "-",
        )
        for rate in rates
        if rate.trials
    ]
    yield from [""] * bool(rates)
    if rows:
        yield from columns([("Lasting change", "", "Caught", "Within", "Median delay", "Named"), *rows])
        yield "\nNamed: an alert named the right animal or arena, or else led with the right cause."
    untried: dict[str, list[str]] = {}
    for rate in (rate for rate in rates if not rate.trials):
        lack = (
            "unbroken footage"
            if rate.too_short
            else "footage that raises no such alert itself, and keeps its ids"
        )
        untried.setdefault(f"{duration(rate.needs_s)} of {lack}", []).append(rate.name)
    yield from (f"Not tried: {', '.join(names)}. A trial needs {need}." for need, names in untried.items())


def _delay(delay_s: float | None) -> str:
    return "-" if delay_s is None else f"{delay_s:.1f} s"
