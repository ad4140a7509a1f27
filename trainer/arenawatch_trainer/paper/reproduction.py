"""The paper's experiments on its four systems, each beside the control that says what it shows."""

import json
import logging
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from arenawatch.behaviour.paper import PaperModel, PaperScorer
from arenawatch.core.errors import InputError
from arenawatch.core.output_kinds import FIGURE, MODEL, REPRODUCTION, TRACKS, TRUTH, VIDEO
from arenawatch.core.outputs import check_outputs, make_folder, replacing
from arenawatch.model import archive
from arenawatch.observations import Tracks
from arenawatch.sources.opening import open_source, with_positions
from arenawatch.sources.tables.tracks_csv import write_tracks
from arenawatch.vision.following import follow, own_scenes
from arenawatch.vision.scene.model import Overrides
from arenawatch_trainer.data.recordings import recording
from arenawatch_trainer.exports.results import write_figure
from arenawatch_trainer.paper import decoding, figures
from arenawatch_trainer.paper.coordinates import filled
from arenawatch_trainer.paper.diffusion import correlation, densities, displacement, even_moments
from arenawatch_trainer.paper.settings import PaperSettings
from arenawatch_trainer.paper.training import train_paper
from arenawatch_trainer.simulation.disturbances import DISTURBANCES, Paths
from arenawatch_trainer.simulation.scene import Scene

log = logging.getLogger(__name__)

SYSTEMS = {  # the settings that the paper gives for each
    "ants20": PaperSettings(),
    "termites8": PaperSettings(),
    "zebrafish5": PaperSettings(layers=1, width=64, path_window=31),
    "balls5": PaperSettings(),
}
BALLS = Scene("balls", objects=5, body_px=30)
UNFORMED_EPOCHS = 10  # of the under-trained model, whose reconstruction is to be repaired
FEATURES = (  # of each system
    *("paths", "latent", "forecast", "density", "displacement"),
    *("repair_under-trained", "repair_frozen", "anomaly"),
)
Measures = dict[str, float | None]


def reproduce(
    data: Path,
    folder: Path,
    frames: int = 500,
    epochs: int | None = None,
    seed: int = 0,
    overwrite: bool = False,
) -> str:
    """Write models, figures and results into `folder`, and return the results as a Markdown table."""
    files = {name: _find(data, name) for name in SYSTEMS if name != "balls5"}
    recordings = {name: _read(path, 2 * frames) for name, path in files.items()}
    _check_folder(folder, frames, files.values(), overwrite)
    recordings["balls5"], tracking = _track_balls(folder, 2 * frames, seed, overwrite)
    results: dict[str, Measures] = {}
    models: list[tuple[str, PaperModel]] = []
    for name, tracks in recordings.items():
        log.info("Training on %s", name)
        settings = replace(SYSTEMS[name], epochs=epochs)
        short, long = (train_paper([tracks.cut(0, n)], settings, seed=seed) for n in (frames, 2 * frames))
        unguided = train_paper([tracks], replace(settings, start="random"), seed=seed)
        unformed = train_paper([tracks], replace(settings, epochs=UNFORMED_EPOCHS, start="random"), seed=seed)
        for model, count in ((short, frames), (long, 2 * frames)):
            archive.save(folder / f"{name}_{count}.model", "paper", model, overwrite=overwrite)
        stem = folder / name
        results[name] = _fit(stem, tracks, short, long, unguided) | _future(stem, tracks, short, long)
        results[name] |= _diffusion(stem, tracks.cut(0, frames), short)
        results[name] |= _repair(stem, tracks, short, unformed)
        models.append((name, short))
    results["balls5"] |= tracking
    write_figure(folder / "latents.png", figures.latents_figure(f"Latents of {frames} frames", models))
    table = _markdown(results, frames)
    for name, text in (("results.json", json.dumps(results, indent=2)), ("results.md", table)):
        with replacing(folder / name) as scratch:
            scratch.write_text(text + "\n", encoding="utf-8")
    return table


def _check_folder(folder: Path, frames: int, inputs: Iterable[Path], overwrite: bool) -> None:
    kinds = {"balls5.mp4": VIDEO, "balls5.mp4.truth.json": TRUTH, "balls5.mp4.truth.csv": TRACKS}
    kinds |= {
        "balls5.csv": TRACKS,
        "latents.png": FIGURE,
        "results.json": REPRODUCTION,
        "results.md": REPRODUCTION,
    }
    kinds |= {f"{name}_{count}.model": MODEL for name in SYSTEMS for count in (frames, 2 * frames)}
    kinds |= {f"{name}_{figure}.png": FIGURE for name in SYSTEMS for figure in FEATURES}
    make_folder(folder)
    check_outputs([(folder / name, kind) for name, kind in kinds.items()], inputs, overwrite=overwrite)


def _find(data: Path, name: str) -> Path:
    found = [path for path in (data / "tracks" / f"{name}.csv", data / f"{name}.csv") if path.is_file()]
    if not found:
        raise InputError(f"{data} holds no {name}.csv or tracks/{name}.csv; name the folder of the data.")
    return found[0]


def _read(path: Path, frames: int) -> Tracks:
    with recording(str(path)) as tracks:
        if len(tracks) < frames:
            raise InputError(f"{path} has {len(tracks)} frames and {frames} are needed; lower --frames.")
        return tracks.cut(0, frames)


def _track_balls(folder: Path, frames: int, seed: int, overwrite: bool) -> tuple[Tracks, Measures]:
    """Start CSRT from the true boxes, as the authors drew theirs by hand."""
    scene, video = replace(BALLS, duration_s=frames / BALLS.fps, seed=seed), folder / "balls5.mp4"
    scene.write(video, overwrite=overwrite)
    truth, side = scene.paths()[1], scene.body_px
    boxes = tuple((x - side / 2, y - side / 2, side, side) for x, y in truth[0].tolist())
    footage = with_positions(open_source(video), video)
    assert not isinstance(footage, Tracks)
    scenes = own_scenes(footage, Overrides("csrt", scene.objects, boxes=boxes))
    tracks = Tracks.from_positions(follow(footage, scenes))
    write_tracks(folder / "balls5.csv", tracks)
    errors = np.linalg.norm(tracks.to_paths() - truth, axis=2)
    return tracks, {"CSRT: share of positions on their own ball": float((errors < side / 2).mean())}


def _fit(stem: Path, tracks: Tracks, short: PaperModel, long: PaperModel, unguided: PaperModel) -> Measures:
    observed = decoding.encoded(short, tracks.cut(0, len(tracks) // 2))
    courses = {
        "observed": observed,
        "reconstructed": decoding.decoded(short, observed.times_s, observed.latent),
    }
    write_figure(Path(f"{stem}_paths.png"), figures.courses_figure(f"{stem.name}: reconstruction", courses))
    named = [("short", short), ("long", long), ("long, from a random start", unguided)]
    write_figure(Path(f"{stem}_latent.png"), figures.latents_figure(f"{stem.name}: equation", named))
    measures: Measures = {}
    for name, model in named:
        ranks = rankdata(model.pieces[0].latent)
        measures[f"Reconstruction MSE, {name}"] = model.reconstruction_mse
        measures[f"Correlation of solution and latent, {name}"] = model.correlation
        measures[f"Rank correlation of latent and time, {name}"] = abs(correlation(ranks, np.sort(ranks)))
    latent = short.pieces[0].latent
    quantiles = ndtri((np.arange(len(latent)) + 0.5) / len(latent))
    return measures | {
        "Correlation of latent and normal quantiles, short": abs(correlation(latent, quantiles))
    }


def _future(stem: Path, tracks: Tracks, short: PaperModel, long: PaperModel) -> Measures:
    longer, frames = decoding.encoded(long, tracks), len(tracks) // 2
    stretched, solved = decoding.stretched(short, longer), decoding.normal_course(short, tracks.times_s)
    title = f"{stem.name}: from {frames} frames to {2 * frames}"
    write_figure(Path(f"{stem}_forecast.png"), figures.extension_figure(title, short, longer, stretched))
    finite = int(np.isfinite(solved.latent).sum())
    later, last = longer.paths[frames:finite], filled(tracks.times_s, longer.paths)[frames - 1]
    mse = long.autoencoder.mse
    return {
        "Solution stretched to the long span: correlation": correlation(stretched, longer.latent),
        "Frame at which it runs off to infinity": finite if finite < len(tracks) else None,
        "Forecast MSE on unseen frames": mse(solved.paths[frames:finite], later) if len(later) else None,
        "MSE there if nothing is taken to move": mse(last, later) if len(later) else None,
        "Share of unseen, normal frames in alarm": float(
            (PaperScorer(short).score(tracks)[frames:] > 1).mean()
        ),
    }


def _diffusion(stem: Path, tracks: Tracks, model: PaperModel) -> Measures:
    found = densities(tracks, even_moments(tracks, 3))
    write_figure(Path(f"{stem}_density.png"), figures.density_figure(f"{stem.name}: density", found))
    observed = decoding.encoded(model, tracks)
    moved = displacement(tracks)
    figure = figures.displacement_figure(f"{stem.name}: mean squared displacement", moved, observed.latent)
    write_figure(Path(f"{stem}_displacement.png"), figure)
    with_msd, with_time, beyond_time = moved.relation_to(observed.latent)
    return {
        "Area occupied, last short frame over first": found.areas[-1] / found.areas[0],
        "MSD exponent": moved.exponent,
        "Correlation of latent and MSD": with_msd,
        "Correlation of latent and time": with_time,
        "Correlation of latent and MSD, trends removed": beyond_time,
    }


def _repair(stem: Path, tracks: Tracks, short: PaperModel, unformed: PaperModel) -> Measures:
    truth = decoding.encoded(short, tracks).paths
    times_s, known = tracks.times_s[: len(tracks) // 2], truth[: len(tracks) // 2]
    start_s, end_s = np.quantile(times_s, [0.3, 0.7])
    disturbed = Paths(times_s, known).disturbed(DISTURBANCES["freeze"], start_s, end_s)
    measures: Measures = {}
    for name, decoder, source, normal in (
        ("under-trained", unformed, tracks, truth),
        ("frozen", None, decoding.Course(times_s, times_s, disturbed).tracks(short), known),
    ):
        found = decoding.repair(short, source, decoder)
        figure = figures.courses_figure(f"{stem.name}: repair, {name}", found.courses)
        write_figure(Path(f"{stem}_repair_{name}.png"), figure)
        for stage, course in (("before", found.reconstructed), ("after", found.repaired)):
            measures[f"MSE {stage} repair, {name}"] = (decoder or short).autoencoder.mse(course.paths, normal)
    swapped = decoding.repair(short, tracks, unformed, refit=False).repaired.paths
    measures["MSE after repair, under-trained, as published"] = unformed.autoencoder.mse(swapped, truth)
    normal_course, changed = decoding.anomaly(short, start_s, end_s, pace=0)
    figure = figures.courses_figure(
        f"{stem.name}: latent held", {"normal": normal_course, "anomaly": changed}
    )
    write_figure(Path(f"{stem}_anomaly.png"), figure)
    return measures


def _markdown(results: Mapping[str, Measures], frames: int) -> str:
    rows = [[f"Short is {frames} frames, long {2 * frames}", *results], ["---"] * (len(results) + 1)]
    for measure in dict.fromkeys(name for measures in results.values() for name in measures):
        values = [measures.get(measure) for measures in results.values()]
        style = ".2e" if "MSE" in measure else ".0f" if "Frame" in measure else ".3f"
        rows.append([measure, *("–" if value is None else format(value, style) for value in values)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
