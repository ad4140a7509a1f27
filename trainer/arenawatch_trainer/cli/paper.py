"""`arenawatch paper`"""

from pathlib import Path

import click

from arenawatch.cli.shared_options import overwrite_option
from arenawatch.core.errors import InputError
from arenawatch.core.output_kinds import DENSITY, DISPLACEMENT, LATENTS, TRACKS
from arenawatch_trainer.cli.analysis_options import (
    FILE,
    Outputs,
    fps_option,
    from_option,
    model_argument,
    outputs_option,
    to_option,
)
from arenawatch_trainer.cli.numbers import NUMBER, Finite

MAPS = 4  # of the density, without --at


@click.group("paper")
def command() -> None:
    """Run the analyses of the published method (arXiv:2104.12722).

    Its models come from `train --method paper`.
    """


@command.command()
@model_argument
@click.argument("source")
@click.option("--decoder", "decoder_path", type=FILE, help="An under-trained model, whose output to repair.")
@click.option("--refit/--no-refit", default=True, help="Adapt the last layer of --decoder to the new latent.")
@from_option
@to_option
@fps_option
@outputs_option
@overwrite_option
def repair(
    model_path: Path,
    source: str,
    decoder_path: Path | None,
    refit: bool,
    from_s: float | None,
    to_s: float | None,
    fps: float | None,
    outputs: Outputs,
    overwrite: bool,
) -> None:
    """Repair states by decoding the equation's latent.

    SOURCE is on the clock of MODEL's reference. The table holds the repaired tracks.
    """
    from arenawatch_trainer.data import recordings
    from arenawatch_trainer.exports import results
    from arenawatch_trainer.paper import decoding, figures

    results.check_results(outputs, TRACKS, [model_path, source, decoder_path], overwrite)
    model = decoding.load_paper_model(model_path)
    decoder = decoding.load_paper_model(decoder_path) if decoder_path else None
    network = decoder or model
    first_s, last_s = decoding.known_span(network)
    span = first_s if from_s is None else from_s, last_s if to_s is None else to_s
    with recordings.recording(source, fps, network.scenes, *span) as tracks:
        found = decoding.repair(model, tracks, decoder, refit=refit)
        table = found.repaired.tracks(network)
        results.write_results(outputs, table, lambda: figures.courses_figure("Repair", found.courses))
        click.echo(f"repaired {found.changed_frames} of {len(tracks)} frames from {tracks.times_s[0]:g} s")
        if found.repaired.runs_off_s is not None:
            click.echo(f"the solution runs off to infinity by {found.repaired.runs_off_s:g} s")
        if decoder:
            for name, course in (("reconstruction", found.reconstructed), ("repair", found.repaired)):
                mse = decoder.autoencoder.mse(course.paths, found.observed.paths)
                click.echo(f"{name} MSE against the source {mse:.3g}")


@command.command()
@model_argument
@from_option
@to_option
@click.option("--shift", type=NUMBER, default=0.0, help="Add this to the latent, whose spread is about 1.")
@click.option(
    "--pace", type=NUMBER, default=1.0, help="Run the latent this fast: 0 holds it, -1 reverses it."
)
@click.option("--noise", type=Finite(0), default=0.0, help="Add noise of this spread to the latent.")
@click.option("--seed", type=click.IntRange(0), default=0, help="For the noise.")
@outputs_option
@overwrite_option
def anomaly(
    model_path: Path,
    from_s: float | None,
    to_s: float | None,
    shift: float,
    pace: float,
    noise: float,
    seed: int,
    outputs: Outputs,
    overwrite: bool,
) -> None:
    """Simulate an anomaly by changing the latent.

    The change lasts from --from (the middle of the reference) to --to (its end). The table holds tracks.
    """
    from arenawatch_trainer.exports import results
    from arenawatch_trainer.paper import decoding, figures

    if (shift, pace, noise) == (0, 1, 0):
        raise InputError("Nothing would change; give --shift, --pace or --noise.")
    results.check_results(outputs, TRACKS, [model_path], overwrite)
    model = decoding.load_paper_model(model_path)
    normal, changed = decoding.anomaly(model, from_s, to_s, shift=shift, pace=pace, noise=noise, seed=seed)
    courses = {"normal": normal, "anomaly": changed}
    results.write_results(outputs, changed.tracks(model), lambda: figures.courses_figure("Anomaly", courses))
    moved_px = changed.furthest_from(normal)
    click.echo(f"objects lie up to {moved_px:.3g} px from their normal places, on average")


@command.command()
@click.argument("source")
@click.option(
    "--at", "moments_s", type=NUMBER, multiple=True, metavar="SECONDS", help="A map's time; repeatable."
)
@click.option("--window", "window_s", type=Finite(0), default=0.0, metavar="SECONDS", help="Pool this long.")
@fps_option
@outputs_option
@overwrite_option
def density(
    source: str,
    moments_s: tuple[float, ...],
    window_s: float,
    fps: float | None,
    outputs: Outputs,
    overwrite: bool,
) -> None:
    """Map where the objects are, over time.

    Without --at there are four maps, from the first frame to the last.
    """
    from arenawatch_trainer.data import recordings
    from arenawatch_trainer.exports import results
    from arenawatch_trainer.paper import diffusion, figures

    results.check_results(outputs, DENSITY, [source], overwrite)
    with recordings.recording(source, fps) as tracks:
        found = diffusion.densities(tracks, moments_s or diffusion.even_moments(tracks, MAPS), window_s)
        title = _title(source)
        results.write_results(outputs, found.table(), lambda: figures.density_figure(title, found))
        for time_s, area in zip(found.times_s, found.areas, strict=True):
            click.echo(f"at {time_s:.2f} s the objects occupy {area:.4g} px^2")


@command.command()
@click.argument("source")
@click.option("--model", "model_path", type=FILE, help="Also relate it to this model's latent.")
@from_option
@to_option
@fps_option
@outputs_option
@overwrite_option
def displacement(
    source: str,
    model_path: Path | None,
    from_s: float | None,
    to_s: float | None,
    fps: float | None,
    outputs: Outputs,
    overwrite: bool,
) -> None:
    """Measure mean squared displacement (MSD)."""
    from arenawatch_trainer.data import recordings
    from arenawatch_trainer.exports import results
    from arenawatch_trainer.paper import decoding, diffusion, figures

    results.check_results(outputs, DISPLACEMENT, [source, model_path], overwrite)
    model = decoding.load_paper_model(model_path) if model_path else None
    with recordings.recording(source, fps, model.scenes if model else None, from_s, to_s) as tracks:
        found = diffusion.displacement(tracks)
        latent = decoding.encoded(model, tracks).latent if model else None
        table, title = found.table(latent), _title(source)
        results.write_results(outputs, table, lambda: figures.displacement_figure(title, found, latent))
        click.echo(f"MSD grows as lag^{found.exponent:.2f} (1 is diffusion, 2 is straight motion)")
        if latent is not None:
            names = "MSD", "time", "MSD, trends removed"
            for name, value in zip(names, found.relation_to(latent), strict=True):
                click.echo(f"correlation of the latent with {name}: {value:.3f}")


@command.command()
@click.argument("model_paths", metavar="MODEL...", type=FILE, nargs=-1, required=True)
@outputs_option
@overwrite_option
def latents(model_paths: tuple[Path, ...], outputs: Outputs, overwrite: bool) -> None:
    """Set the latents of several recordings side by side."""
    from arenawatch_trainer.exports import results
    from arenawatch_trainer.paper import decoding, figures

    results.check_results(outputs, LATENTS, model_paths, overwrite)
    models = [(_title(path), decoding.load_paper_model(path)) for path in model_paths]
    table = decoding.latents_table([model for _, model in models])
    results.write_results(outputs, table, lambda: figures.latents_figure("Latents", models))
    for name, model in models:
        click.echo(
            f"{name}: {model.equation.lines()[0]} (correlation with the latent {model.correlation:.3f})"
        )


@command.command()
@click.argument("data", type=FILE)
@click.option("-o", "--output", type=FILE, default="reproduction", help="The folder for figures and results.")
@click.option(
    "--frames", type=click.IntRange(100), default=500, help="Train on this many, and on twice that."
)
@click.option("--epochs", type=click.IntRange(1), help="Train for less, to see the figures sooner.")
@click.option("--seed", type=click.IntRange(0, 2**32), default=0, help="For the networks and the balls.")
@overwrite_option
def reproduce(data: Path, output: Path, frames: int, epochs: int | None, seed: int, overwrite: bool) -> None:
    """Run the paper's four systems and draw its figures.

    DATA holds ants20.csv, termites8.csv and zebrafish5.csv, or a folder tracks/ that does.
    """
    from arenawatch_trainer.paper import reproduction

    click.echo(reproduction.reproduce(data, output, frames, epochs, seed, overwrite))
    click.echo(f"The figures are in {output}.", err=True)


def _title(source: str | Path) -> str:
    from arenawatch.core.names import printable

    return Path(printable(source)).name
