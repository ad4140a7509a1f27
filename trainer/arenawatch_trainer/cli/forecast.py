"""`arenawatch forecast`"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from arenawatch.cli.shared_options import length_s, overwrite_option
from arenawatch.core.errors import InputError
from arenawatch.core.output_kinds import FORECAST, TRACKS
from arenawatch_trainer.cli.analysis_options import (
    Outputs,
    columns,
    fps_option,
    model_argument,
    outputs_option,
)
from arenawatch_trainer.cli.numbers import NUMBER

if TYPE_CHECKING:
    from arenawatch.behaviour.paper import PaperModel
    from arenawatch.model.schema import Model
    from arenawatch.observations import Tracks


@click.command("forecast")
@model_argument
@click.argument("source", required=False)
@click.option(
    "--from",
    "from_s",
    type=NUMBER,
    metavar="SECONDS",
    help="The moment to start from.  [default: the end of SOURCE, or the start of a paper model's reference]",
)
@click.option("--for", "duration_s", type=length_s, default="15", metavar="TIME", help="How far ahead.")
@fps_option
@outputs_option
@overwrite_option
def command(
    model_path: Path,
    source: str | None,
    from_s: float | None,
    duration_s: float,
    fps: float | None,
    outputs: Outputs,
    overwrite: bool,
) -> None:
    """Solve a model's equation from a moment of SOURCE, and decode it.

    A default model gives the group's figures with a 95% band. A paper model gives tracks, and can also
    start from its own reference, without SOURCE.
    """
    from arenawatch.behaviour.paper import PaperModel
    from arenawatch.model.schema import load_any_model
    from arenawatch_trainer.data.recordings import check_moment, recording
    from arenawatch_trainer.exports.results import check_results

    model = load_any_model(model_path)
    if not isinstance(model, PaperModel) and not model.regimes:
        raise InputError(
            "This model was trained on activity tables, so it has no equation in seconds to solve; "
            "`arenawatch inspect` shows its slow one, and `scan --report` its forecast of activity."
        )
    table = TRACKS if isinstance(model, PaperModel) else FORECAST
    check_results(outputs, table, [model_path, source], overwrite)
    if source is None:
        if not isinstance(model, PaperModel):
            raise InputError("A default model forecasts from what the group has just done; name a SOURCE.")
        _paths(model, None, model.pieces[0].times_s[0] if from_s is None else from_s, duration_s, outputs)
        return
    end_s = None if from_s is None else from_s + duration_s + 1
    with recording(source, fps, model.scenes, end_s=end_s) as tracks:
        from_s = tracks.times_s[-1] if from_s is None else from_s
        check_moment(source, tracks, from_s)
        if isinstance(model, PaperModel):
            _paths(model, tracks, from_s, duration_s, outputs)
        else:
            _figures(model, tracks, from_s, duration_s, outputs)


def _figures(model: "Model", tracks: "Tracks", from_s: float, duration_s: float, outputs: Outputs) -> None:
    from arenawatch_trainer.analysis.forecasting import MAIN_FEATURES, band_figure, forecast_group
    from arenawatch_trainer.exports.results import write_results

    found = forecast_group(model, tracks, from_s, duration_s)
    write_results(outputs, found.table(), lambda: band_figure(found, _unit(model)))
    ticks = sorted({0, len(found.times_s) // 4, len(found.times_s) - 1})
    rows = [["", *(f"+{found.times_s[tick] - found.start_s:.1f} s" for tick in ticks)]]
    for name in MAIN_FEATURES:
        cells = (
            [values[tick, found.features.index(name)] for values in (found.expected, found.low, found.high)]
            for tick in ticks
        )
        rows.append([name, *("{:.4g} ({:.4g} to {:.4g})".format(*cell) for cell in cells)])
    click.echo("\n".join([f"Forecast from {found.start_s:.2f} s, with a 95% band", *columns(rows)]))
    if found.share_inside is not None:
        click.echo(f"{found.share_inside:.0%} of what followed lies inside the band.")


def _unit(model: "Model") -> str:
    """Forecasts are in the source's own coordinates, also where reasons are in millimetres."""
    return "px" if model.scenes or model.per_unit != 1 else model.unit or "units"


def _paths(
    model: "PaperModel", tracks: "Tracks | None", from_s: float, duration_s: float, outputs: Outputs
) -> None:
    from arenawatch_trainer.exports.results import write_results
    from arenawatch_trainer.paper import decoding, figures

    if tracks is None:
        solved = decoding.forecast(model, from_s, duration_s)
        courses = {"forecast": solved}
    else:
        observed, solved = decoding.forecast_from(model, tracks, from_s, duration_s)
        courses = (
            {"observed": observed, "forecast": solved} if len(observed.times_s) > 1 else {"forecast": solved}
        )
    write_results(outputs, solved.tracks(model), lambda: figures.courses_figure("Forecast", courses))
    runs_off_s, outside_s = solved.runs_off_s, decoding.leaves_training_s(model, solved)
    last = -1 if runs_off_s is None else solved.times_s.searchsorted(runs_off_s) - 1
    start, end = (f"{solved.latent[frame]:.3g} at {solved.times_s[frame]:.2f} s" for frame in (0, last))
    click.echo(f"z goes from {start} to {end}.")
    if outside_s is not None:
        click.echo(f"From {outside_s:.2f} s it is outside what the decoder was trained on.")
    if runs_off_s is not None:
        click.echo("Then it runs off to infinity, and the later frames are empty.")
