"""The published method from end to end: coordinates, LSTM-VAE, smoothing, SINDy."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from arenawatch.behaviour.paper import MARGIN, RUNAWAY, PaperModel, PaperScorer, Piece, span_of
from arenawatch.core.errors import InputError
from arenawatch.observations import Tracks
from arenawatch.vision.scene.model import SceneModel
from arenawatch_trainer.paper.coordinates import filled, main_ids, seen_paths, smoothed
from arenawatch_trainer.paper.network import fit_autoencoder
from arenawatch_trainer.paper.settings import PaperSettings
from arenawatch_trainer.paper.sindy import fit_equation

MIN_FRAMES, MIN_PIECE_FRAMES = 100, 10
PATH_ORDER, LATENT_ORDER = 2, 1  # of the Savitzky–Golay filters, as published


def train_paper(
    references: Sequence[Tracks],
    settings: PaperSettings | None = None,
    *,
    seed: int = 0,
    scenes: Sequence[SceneModel] = (),
) -> PaperModel:
    """Train on unbroken pieces that show the same objects. The longest says which those are."""
    settings = settings or PaperSettings()
    references = [tracks for tracks in references if np.count_nonzero(tracks.counts) >= MIN_PIECE_FRAMES]
    frames = sum(np.count_nonzero(tracks.counts) for tracks in references)
    if frames < MIN_FRAMES:
        raise InputError(
            f"The published method needs {MIN_FRAMES} frames with objects in them, in pieces of "
            f"{MIN_PIECE_FRAMES} or more, and has {frames}; give a longer reference."
        )
    ids = main_ids(max(references, key=lambda tracks: len(tracks.ids)))
    tables = [filled(tracks.times_s, seen_paths(tracks, ids)) for tracks in references]
    if not all(np.isfinite(table).all() for table in tables):
        raise InputError(
            f"The published method needs the same {len(ids)} objects in every reference, and one shows "
            "fewer; leave that one out."
        )
    if not np.ptp(np.concatenate(tables), axis=0).any():
        raise InputError("Nothing moves in the reference; give footage of normal activity.")
    tables = [smoothed(table, settings.path_window, PATH_ORDER) for table in tables]
    paths = np.concatenate(tables)

    autoencoder = fit_autoencoder(paths, settings, seed)
    latents = [autoencoder.encode(table) for table in tables]
    pieces = tuple(
        Piece(tracks.times_s, latent, smoothed(latent, settings.latent_window, LATENT_ORDER))
        for tracks, latent in zip(references, latents, strict=True)
    )
    equation = fit_equation(pieces, span_of(pieces), settings.degree, settings.sparsity)
    mse = autoencoder.mse(autoencoder.decode(np.concatenate(latents)), paths)
    model = PaperModel(ids, autoencoder, equation, pieces, settings.sparsity, mse, scenes=tuple(scenes))
    residuals = np.concatenate([PaperScorer(model).residuals(tracks) for tracks in references])
    return replace(model, tolerance=MARGIN * float(residuals.max(where=residuals < RUNAWAY, initial=1e-6)))
