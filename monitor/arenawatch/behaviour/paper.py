"""A model of the published method, and its score: how far the latent lies from the equation's solution."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from arenawatch.behaviour.equation import Equation
from arenawatch.behaviour.lstm import Dense, Lstm
from arenawatch.behaviour.scorer import Explanation, Verdicts
from arenawatch.core.arrays import Floats, Ints
from arenawatch.observations import Activity, Tracks
from arenawatch.vision.scene.model import SceneModel

RUNAWAY = 1e3  # latents have a spread near 1, so a solution that gets this far has run off to infinity
MARGIN = 1.01  # keeps the worst frame of the reference just under the threshold
STEPS_PER_SPAN = 100  # of the solver, over the training span
MAX_SPANS = 100  # across a longer hole in the clock, any solution has settled or run off


@dataclass(frozen=True)
class Autoencoder:
    """The LSTM-VAE. As published, its sequences have length 1: each frame is encoded and decoded alone.

    `low`, `extent` and `mean` are (objects, 2), in pixels; the first two are the min-max scaling.
    """

    low: Floats
    extent: Floats
    mean: Floats
    encoder: tuple[Lstm, ...]
    to_latent: Dense
    from_latent: Dense
    decoder: tuple[Lstm, ...]
    to_output: Dense

    def __post_init__(self) -> None:
        shape = (len(self.low), 2)
        if not self.low.shape == self.extent.shape == self.mean.shape == shape or self.extent.min() <= 0:
            raise ValueError("the scaling does not fit")
        self.decode(self.encode(self.mean[None]))  # raises ValueError if any two layers do not fit

    def encode(self, paths: Floats) -> Floats:
        """Map (frames, objects, 2) to the latent (frames,). A missing object stands at its mean place."""
        signal = np.nan_to_num((paths - self.mean) / self.extent).reshape(1, len(paths), self.mean.size)
        for layer in self.encoder:
            signal, _ = layer.run(signal)
        return self.to_latent(signal[0]).reshape(len(paths))

    def features(self, latent: Floats) -> Floats:
        """Return what the decoder's last, linear layer is given."""
        hidden = self.from_latent(latent[:, None])
        state, signal = np.stack([hidden, np.zeros_like(hidden)]), np.zeros((1, len(latent), 1))
        for layer in self.decoder:
            signal, _ = layer.run(signal, state)
        return signal.reshape(hidden.shape)

    def decode(self, latent: Floats) -> Floats:
        scaled = self.to_output(self.features(latent))
        return scaled.reshape(len(latent), *self.mean.shape) * self.extent + self.mean

    def mse(self, paths: Floats, truth: Floats) -> float:
        """Return the mean squared error in min-max scaled coordinates, over what both hold."""
        return float(np.nanmean(((paths - truth) / self.extent) ** 2))


@dataclass(frozen=True)
class Piece:
    """One unbroken reference: its times, and its latent before and after smoothing."""

    times_s: Floats
    latent: Floats
    smoothed: Floats

    def __post_init__(self) -> None:
        if not self.times_s.shape == self.latent.shape == self.smoothed.shape == (len(self.times_s),):
            raise ValueError("a reference's times and latents do not fit")
        if len(self.times_s) < 2 or (np.diff(self.times_s) <= 0).any():
            raise ValueError("a reference's times do not rise")


@dataclass(frozen=True)
class PaperModel:
    """The `equation` is in seconds. `ids` names the objects. `tolerance` is the residual that scores 1."""

    ids: Ints
    autoencoder: Autoencoder
    equation: Equation
    pieces: tuple[Piece, ...]
    sparsity: float
    reconstruction_mse: float
    tolerance: float = 1.0
    scenes: tuple[SceneModel, ...] = ()

    def __post_init__(self) -> None:
        if self.ids.shape != (len(self.autoencoder.mean),) or self.equation.size != 1:
            raise ValueError("the parts of a paper model do not fit")
        if not self.pieces or not self.tolerance > 0:
            raise ValueError("a paper model lacks its reference")

    @property
    def span_s(self) -> float:
        return span_of(self.pieces)

    @property
    def tick_s(self) -> float:
        """The time from one score to the next."""
        return float(np.median(np.diff(self.pieces[0].times_s)))

    @property
    def correlation(self) -> float:
        """Of the latent with the equation, solved from the start of each piece. 0 if that runs off."""
        solved = np.concatenate([self.solve(piece.smoothed[0], piece.times_s) for piece in self.pieces])
        if not np.isfinite(solved).all() or not np.ptp(solved):
            return 0.0
        return float(np.corrcoef(solved, np.concatenate([piece.latent for piece in self.pieces]))[0, 1])

    def solve(self, start: float, times_s: Floats) -> Floats:
        """Return the solution that is `start` at the first time. It is NaN once it has run off."""
        solved, z, span_s = np.full(len(times_s), np.nan), np.array([start]), self.span_s
        for index, step_s in enumerate(np.diff(times_s, prepend=times_s[:1])):
            z = self.equation.advance(z, min(step_s, MAX_SPANS * span_s), span_s / STEPS_PER_SPAN)
            if not abs(z[0]) < RUNAWAY:
                break
            solved[index] = z[0]
        return solved


def span_of(pieces: tuple[Piece, ...]) -> float:
    return max(float(piece.times_s[-1] - piece.times_s[0]) for piece in pieces)


class Columns:
    """Gives each object a fixed column, although a tracker may lose it and find it under a new id.

    A new id takes a column that was never filled, or else the nearest whose object is out of sight.
    """

    def __init__(self, ids: Ints) -> None:
        self._owners: list[int] = ids.tolist()
        self._latest = np.full((len(ids), 2), np.nan)

    def arrange(self, tracks: Tracks) -> tuple[Floats, Floats]:
        """Return the next frames' paths twice: with NaN in the gaps, and held at the latest sighting."""
        seen, held = np.full((2, len(tracks), *self._latest.shape), np.nan)
        for frame, positions in enumerate(tracks):
            rows = {owner: row for row, owner in enumerate(positions.ids.tolist())}
            chosen = np.array([rows.pop(owner, -1) for owner in self._owners])
            for owner in sorted(rows):
                vacant = np.flatnonzero(chosen < 0)
                if not len(vacant):
                    break
                distances = np.linalg.norm(self._latest[vacant] - positions.xy[rows[owner]], axis=1)
                column = vacant[np.nan_to_num(distances, nan=-1).argmin()]
                self._owners[column], chosen[column] = owner, rows[owner]
            present = chosen >= 0
            seen[frame, present] = self._latest[present] = positions.xy[chosen[present]]
            held[frame] = self._latest
        return seen, held


class PaperScorer:
    """Solves the equation once, from the first latent that it sees, as the paper proposes."""

    scale = "fast"
    causes: tuple[str, ...] = ("place",)

    def __init__(self, model: PaperModel) -> None:
        self._model = model
        self._columns = Columns(model.ids)
        self._solved: tuple[float, float] | None = None  # the latest time, and the solution then

    def residuals(self, tracks: Tracks) -> Floats:
        """Return |latent − solution| for the next frames; NaN while over half the objects are unseen."""
        seen, held = self._columns.arrange(tracks)
        judged = np.isfinite(seen[..., 0]).mean(axis=1) >= 0.5
        residuals = np.full(len(tracks), np.nan)
        if judged.any():
            latent, times_s = self._model.autoencoder.encode(held[judged]), tracks.times_s[judged]
            time_s, start = self._solved or (times_s[0], latent[0])
            solved = self._model.solve(start, np.append(time_s, times_s))[1:]
            self._solved = times_s[-1], solved[-1]
            residuals[judged] = np.where(np.isnan(solved), RUNAWAY, np.abs(latent - solved))
        return residuals

    def score(self, tracks: Tracks) -> Floats:
        """Return a score for each of the next frames: finite, with threshold 1, or NaN for no verdict."""
        return self.residuals(tracks) / self._model.tolerance

    def push(self, block: Tracks | Activity) -> Iterator[Verdicts]:
        assert isinstance(block, Tracks)

        def explain(frame: int, _arena: int, _cause: int, _subject: str) -> Explanation:
            return Explanation(
                "The latent has left the solution of the equation.", float(block.times_s[frame]), {}
            )

        scores = self.score(block)[:, None]
        causes = np.nan_to_num(scores)[..., None]
        yield Verdicts(block.times_s, scores, causes, causes, np.isfinite(scores), explain)

    def remember(self) -> bytes:
        return b""

    def recall(self, memory: bytes) -> None:
        """It is for scans, which never restart."""
