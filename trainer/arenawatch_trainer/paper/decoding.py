"""Section 4.2 of the paper: solving the equation and decoding it, to forecast, repair and disturb."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from arenawatch.behaviour.paper import MARGIN, PaperModel, Piece
from arenawatch.core.arrays import Bools, Floats
from arenawatch.core.errors import InputError
from arenawatch.model.schema import load_any_model
from arenawatch.observations import Tracks
from arenawatch_trainer.paper.coordinates import MAX_POSITIONS, filled, seen_paths

OTHER_UNITS = 5.0  # times the size of the reference's scene
TRAINED_MARGIN = 0.05  # a latent this far beyond those of the reference still decodes well


@dataclass(frozen=True)
class Course:
    """A latent (frames,) and the paths (frames, objects, 2) that go with it. Either may have NaN."""

    times_s: Floats
    latent: Floats
    paths: Floats

    def tracks(self, model: PaperModel) -> Tracks:
        tracks = Tracks.from_paths(self.times_s, self.paths)
        return replace(tracks, ids=model.ids[tracks.ids].astype(np.int32))

    def furthest_from(self, other: "Course") -> float:
        """Return the objects' mean distance from their places in `other`, in the frame with the largest."""
        return float(np.nan_to_num(np.linalg.norm(self.paths - other.paths, axis=2).mean(axis=1)).max())

    @property
    def runs_off_s(self) -> float | None:
        """The time from which the latent has run off to infinity."""
        return min(self.times_s[~np.isfinite(self.latent)].tolist(), default=None)


@dataclass(frozen=True)
class Repair:
    """What was observed, its reconstruction, and the same with the equation's latent in its place."""

    observed: Course
    reconstructed: Course
    repaired: Course

    @property
    def courses(self) -> dict[str, Course]:
        return {"observed": self.observed, "reconstructed": self.reconstructed, "repaired": self.repaired}

    @property
    def changed_frames(self) -> int:
        latent = self.repaired.latent
        return int(np.count_nonzero(np.isfinite(latent) & (latent != self.observed.latent)))


def load_paper_model(path: Path) -> PaperModel:
    if not isinstance(model := load_any_model(path), PaperModel):
        raise InputError(f"{path} is not a model of the published method; train with --method paper.")
    return model


def known_span(model: PaperModel) -> tuple[float, float]:
    """Return the times between which the reference lies. The decoder knows no other states."""
    first_s = min(piece.times_s[0] for piece in model.pieces)
    last_s = max(piece.times_s[-1] for piece in model.pieces)
    return first_s - model.tick_s / 2, last_s + model.tick_s / 2


def leaves_training_s(model: PaperModel, course: Course) -> float | None:
    """Return when the latent first lies outside the range that the decoder was trained on."""
    trained = np.concatenate([piece.latent for piece in model.pieces])
    beyond = np.abs(course.latent - course.latent.clip(trained.min(), trained.max()))
    return min(course.times_s[beyond > TRAINED_MARGIN].tolist(), default=None)


def encoded(model: PaperModel, tracks: Tracks) -> Course:
    paths, network = seen_paths(tracks, model.ids), model.autoencoder
    objects = np.isfinite(paths[..., 0]).any(axis=0).sum()
    if objects < len(model.ids) / 2 or np.median(tracks.counts) > 2 * len(model.ids):
        raise InputError(
            f"The model knows {len(model.ids)} objects and the source shows {tracks.counts.max()}; "
            "use a recording of the same group."
        )
    size = np.abs(network.mean).max() + network.extent.max()
    if not 1 / OTHER_UNITS**2 < np.nanmax(np.abs(paths)) / size < OTHER_UNITS:
        raise InputError(
            "The source is in other units than the model's reference; convert it, or train again."
        )
    return Course(tracks.times_s, network.encode(filled(tracks.times_s, paths)), paths)


def decoded(model: PaperModel, times_s: Floats, latent: Floats) -> Course:
    return Course(times_s, latent, model.autoencoder.decode(latent))


def piece_at(model: PaperModel, time_s: float) -> Piece:
    """Return the first piece of the reference that holds the moment, or else the last to end before it."""
    begun = [piece for piece in model.pieces if piece.times_s[0] <= time_s + model.tick_s / 2]
    if not begun:
        first_s = min(piece.times_s[0] for piece in model.pieces)
        raise InputError(f"The model's reference begins at {first_s:g} s; choose a time from then on.")
    return max(begun, key=lambda piece: min(piece.times_s[-1], time_s))


def normal_course(model: PaperModel, times_s: Floats) -> Course:
    """Solve on the reference's clock, afresh from the start of each piece that follows, and decode."""
    chain, latent = [piece_at(model, times_s[0])], np.full(len(times_s), np.nan)
    for piece in model.pieces:
        if piece.times_s[0] > chain[-1].times_s[-1]:
            chain.append(piece)
    parts = np.split(np.arange(len(times_s)), times_s.searchsorted([p.times_s[0] for p in chain[1:]]))
    for piece, rows in zip(chain, parts, strict=True):
        latent[rows] = model.solve(piece.smoothed[0], np.append(piece.times_s[0], times_s[rows]))[1:]
    return decoded(model, times_s, latent)


def latents_table(models: Sequence[PaperModel]) -> dict[str, Floats]:
    """List each frame of each model's reference. Models count from 1."""
    parts = [
        np.broadcast_arrays(number, p.times_s, p.latent, p.smoothed, model.solve(p.smoothed[0], p.times_s))
        for number, model in enumerate(models, 1)
        for p in model.pieces
    ]
    return dict(zip(("model", "time_s", "z", "smoothed", "solved"), np.hstack(parts), strict=True))


def forecast(model: PaperModel, from_s: float, duration_s: float, start: float | None = None) -> Course:
    """Solve from the latent `start`, or else from the reference's own latent at that moment."""
    frames = round(min(duration_s / model.tick_s, MAX_POSITIONS)) + 1
    if frames * len(model.ids) > MAX_POSITIONS:
        raise InputError(f"That forecast is over the limit of {MAX_POSITIONS:,} positions; shorten it.")
    if start is None:
        piece = piece_at(model, from_s)
        known_s = min(from_s, piece.times_s[-1])
        known = float(np.interp(known_s, piece.times_s, piece.smoothed))
        start = model.solve(known, np.array([known_s, from_s]))[-1]
        if np.isnan(start):
            raise InputError(
                f"The solution runs off to infinity before {from_s:g} s; start earlier, or give a SOURCE "
                "to start from."
            )
    times_s = from_s + np.arange(frames) * model.tick_s
    return decoded(model, times_s, model.solve(start, times_s))


def forecast_from(
    model: PaperModel, tracks: Tracks, from_s: float, duration_s: float
) -> tuple[Course, Course]:
    """Return what followed that moment of a recording, and its forecast from the frames up to it."""
    now = max(0, int(np.searchsorted(tracks.times_s, from_s + 1e-6)) - 1)
    from_s, start = tracks.times_s[now], encoded(model, tracks.cut(0, now + 1)).latent[-1]
    observed = encoded(model, tracks.between(-np.inf, from_s + duration_s + 1e-6))
    followed = Course(observed.times_s[now:], observed.latent[now:], observed.paths[now:])
    return followed, forecast(model, from_s, duration_s, start)


def stretched(model: PaperModel, onto: Course) -> Floats:
    """Return the solution over the training span, stretched over another network's latent.

    Each training gives its latent a sign and a scale of its own, so these two are fitted to `onto`.
    """
    piece = model.pieces[0]
    progress = (onto.times_s - onto.times_s[0]) / np.ptp(onto.times_s)
    solved = model.solve(piece.smoothed[0], progress * np.ptp(piece.times_s))
    known = np.isfinite(solved)
    terms = np.stack([solved, np.ones_like(solved)], axis=1)
    return terms @ np.linalg.lstsq(terms[known], onto.latent[known])[0]


def repair(
    model: PaperModel, tracks: Tracks, decoder: PaperModel | None = None, *, refit: bool = True
) -> Repair:
    """Decode the equation's latent in place of the observed one.

    `decoder` is another, under-trained model whose reconstruction is to be repaired. It is fitted to its
    own unformed latent, so the paper's plain swap makes it worse; `refit` also solves its last layer anew.
    Where the solution has run off to infinity, the repaired paths are NaN.
    """
    observed = encoded(decoder or model, tracks)
    times_s = observed.times_s
    if decoder is None:
        solved = normal_course(model, times_s).latent
        departed = _departures(model, observed.latent - solved)
        repaired = decoded(model, times_s, np.where(departed, solved, observed.latent))
    elif refit:
        repaired = _refitted(decoder, observed, stretched(model, observed))
    else:
        repaired = decoded(decoder, times_s, stretched(model, observed))
    return Repair(observed, decoded(decoder or model, times_s, observed.latent), repaired)


def _departures(model: PaperModel, residuals: Floats) -> Bools:
    """Mark each stretch in which the latent strays further from the solution than it did in training.

    A stretch runs from one crossing of the two to the next, so that the repaired paths have no jump.
    """
    usual = [piece.latent - model.solve(piece.smoothed[0], piece.times_s) for piece in model.pieces]
    limit = max(model.tolerance, MARGIN * float(np.nanmax(np.abs(np.concatenate(usual)))))
    stretches = np.cumsum(np.diff(residuals > 0, prepend=False))
    return np.isin(stretches, stretches[~(np.abs(residuals) <= limit)])


def _refitted(decoder: PaperModel, observed: Course, latent: Floats) -> Course:
    latent = (latent - np.nanmean(latent)) / (np.nanstd(latent) or 1)  # the range that the decoder resolves
    terms = np.column_stack([decoder.autoencoder.features(latent), np.ones(len(latent))])
    paths, known = filled(observed.times_s, observed.paths), np.isfinite(latent)
    weights = np.linalg.lstsq(terms[known], np.nan_to_num(paths[known]).reshape(known.sum(), -1))[0]
    repaired = (terms @ weights).reshape(paths.shape)
    return Course(observed.times_s, latent, np.where(np.isfinite(paths), repaired, np.nan))


def anomaly(
    model: PaperModel,
    start_s: float | None = None,
    end_s: float | None = None,
    *,
    shift: float = 0.0,
    pace: float = 1.0,
    noise: float = 0.0,
    seed: int = 0,
) -> tuple[Course, Course]:
    """Return the normal course over the training span, and the same with its latent changed for a while.

    The latent runs at `pace` times its speed, and then carries on from where that left it. The change lasts
    from the middle of the reference to its end, unless the times are given.
    """
    start_s = float(np.median(model.pieces[0].times_s)) if start_s is None else start_s
    end_s = np.inf if end_s is None else end_s
    times_s = piece_at(model, start_s).times_s
    during = (times_s >= start_s) & (times_s < end_s)
    if not during.any():
        raise InputError(
            f"No frame of the reference ({times_s[0]:g} to {times_s[-1]:g} s) lies between {start_s:g} and "
            f"{end_s:g} s; choose times inside it."
        )
    normal = normal_course(model, times_s)
    played_s = times_s + (pace - 1) * np.cumsum(np.append(0, during[:-1] * np.diff(times_s)))
    change = during * (shift + np.random.default_rng(seed).normal(0, noise, len(times_s)))
    return normal, decoded(model, times_s, np.interp(played_s, times_s, normal.latent) + change)
