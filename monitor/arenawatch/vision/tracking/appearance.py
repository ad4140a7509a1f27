"""Re-identification: undoing swaps of identity by the bodies' appearance, which is their size and shade.

Both are logarithms, held as the real and imaginary part of one number. How steady they are is learnt as
the footage runs, so animals that look alike, or whose outline keeps changing, are left to motion alone.
"""

import numpy as np

from arenawatch.core.arrays import Bools, Ints
from arenawatch.vision.scene.levels import BLACK
from arenawatch.vision.segmentation.blobs import Blobs
from arenawatch.vision.tracking.tracks import CANDIDATE

SAMPLE_S = 0.06
SAMPLES, MIN_SAMPLES = 4, 2  # taken between two reviews, and needed of a track
MEMORY = 0.12  # the share of a difference by which the usual appearance follows at each review
STEADIEST = np.array([0.01, 0.015])  # floors under the scatter of size and shade
UNSTEADY = 0.12  # with more scatter of size than this, outlines are too broken to tell bodies apart
NEAR_BODIES = 1.6  # two tracks can have swapped only if they were this near
DOUBT_S = 1.5  # and one of them touched something, or was jolted, this recently
ODDS = 4.0  # log odds needed to swap them back
MAX_SUSPECTS = 200


class Reidentifier:
    def __init__(self) -> None:
        self._sampled_s = -np.inf
        self._samples = self._reviews = 0
        self._scatter = np.full(2, 0.1)

    def update(self, tracks: np.ndarray, blobs: Blobs, time_s: float, length: float) -> None:
        if abs(time_s - self._sampled_s) < SAMPLE_S or not len(blobs):
            return
        self._sampled_s = time_s
        label = tracks["label"]
        alone = (label > 0) & (tracks["touched_s"] != time_s)
        appearance = np.log(blobs.area) + 1j * np.log(blobs.shade + 4 * BLACK)
        tracks["appearance_sum"] += appearance[label - 1] * alone
        tracks["samples"] += alone
        self._samples += 1
        if self._samples % SAMPLES == 0:
            ready = (tracks["samples"] >= MIN_SAMPLES) & (tracks["id"] != CANDIDATE)
            if ready.any():
                self._review(tracks, ready, time_s, length)
            tracks["appearance_sum"], tracks["samples"] = 0, 0
            tracks["past"][:, self._samples // SAMPLES % 4] = tracks["centre"]

    def _review(self, tracks: np.ndarray, ready: Bools, time_s: float, length: float) -> None:
        rows = ready.nonzero()[0]
        now, known = tracks["appearance_sum"][rows] / tracks["samples"][rows], tracks["appearance"][rows]
        familiar = known != 0
        tracks["appearance"][rows] = known = np.where(familiar, known, now)
        now_z, known_z = (
            appearance.view(np.float64).reshape(-1, 2) / self._scatter for appearance in (now, known)
        )
        z_squared = np.square(now_z - known_z).sum(axis=1)
        doubt = time_s - np.maximum(tracks["touched_s"], tracks["jolted_s"])[rows] < DOUBT_S
        suspects = (doubt & (z_squared > ODDS / 2)).nonzero()[0][:MAX_SUSPECTS]
        if len(suspects) and self._scatter[0] < UNSTEADY:
            past = np.column_stack([tracks["past"][rows], tracks["centre"][rows]])
            first, second = _near_pairs(past, suspects, NEAR_BODIES * length)
            together = tracks["arena"][rows[first]] == tracks["arena"][rows[second]]
            first, second = first[together], second[together]
            # Only differences within the pair count, so a change of light that falls on both does not.
            seen, usual = now_z[first] - now_z[second], known_z[first] - known_z[second]
            odds = -(seen * usual).sum(axis=1) - np.square(seen + usual).sum(axis=1) / 4
            swapped: set[int] = set()
            for pair in sorted((odds > ODDS).nonzero()[0], key=lambda pair: -odds[pair]):
                if swapped.isdisjoint(both := [first[pair], second[pair]]):
                    swapped.update(both)
                    for field in ("id", "appearance"):
                        tracks[field][rows[both]] = tracks[field][rows[both[::-1]]]
        change = (now - tracks["appearance"][rows]).view(np.float64).reshape(-1, 2)
        tracks["appearance"][rows] += MEMORY * change.view(np.complex128)[:, 0]
        if familiar.any():
            self._reviews += 1
            scatter = 1.25 * np.minimum(np.abs(change[familiar]), 4 * self._scatter).mean(axis=0)
            self._scatter += (scatter - self._scatter) * max(0.02, 1 / self._reviews)
            self._scatter = np.maximum(self._scatter, STEADIEST)


def _near_pairs(past: np.ndarray, suspects: Ints, reach: float) -> tuple[Ints, Ints]:
    """Pair each suspect with the tracks that were within reach of it at one of the moments of `past`."""
    left, right = past.real.min(axis=1), past.real.max(axis=1)
    first, second = (
        (left[suspects, None] - reach < right) & (left < right[suspects, None] + reach)
    ).nonzero()
    near = np.abs(past[suspects[first]] - past[second]).min(axis=1) < reach
    return suspects[first[near]], second[near]
