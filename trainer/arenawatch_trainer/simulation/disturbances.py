"""Changes of behaviour applied to real or simulated paths.

A disturbance acts on the smoothed path. The tracker's jitter and gaps are then put back where they were,
so that neither gives the answer away. When it ends, the objects carry on from where it left them.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from arenawatch.core.arrays import Floats
from arenawatch_trainer.simulation.jitter import motion_of

RAMP_S = 5.0


@dataclass(frozen=True)
class Disturbance:
    """`pace` maps seconds since the onset to a playing speed, for a `share` of the objects.

    `move` maps the paths (frames, objects, 2), those seconds and the arena's left edge to where the paths lie
    once the change has ramped up. An alert explains it rightly if it leads with one of `causes`.
    """

    description: str
    causes: tuple[str, ...] = ()
    pace: Callable[[Floats], Floats | float] = lambda _: 1.0
    share: float = 1.0
    move: Callable[[Floats, Floats, float], Floats] | None = None
    delay_frames: float = 0.0
    jitter: float = 1.0  # a factor on the tracker's noise


def _huddled(paths: Floats, _since_s: Floats, _left: float) -> Floats:
    centre: Floats = np.nanmean(paths, axis=1, keepdims=True)
    return (paths + centre) / 2


def _to_the_side(paths: Floats, _since_s: Floats, left: float) -> Floats:
    return np.stack([(paths[..., 0] + left) / 2, paths[..., 1]], axis=-1)


DISTURBANCES = {
    "fast2": Disturbance("twice as fast", ("faster",), lambda _: 2.0),
    "fast1.5": Disturbance("half as fast again", ("faster",), lambda _: 1.5),
    "slow0.4": Disturbance("at 0.4 of the speed", ("slower",), lambda _: 0.4),
    "freeze": Disturbance("all but motionless", ("stopped", "slower"), lambda _: 0.02),
    "third_stop": Disturbance("a third of them stop", ("stopped",), lambda _: 0.0, share=1 / 3),
    "startle": Disturbance("a one-second dash", ("faster",), lambda t: 1 + 3 * np.exp(-t)),
    "pulse": Disturbance("speed swings every 2 s", ("rhythm",), lambda t: 1 + 0.5 * np.sin(np.pi * t)),
    "huddle": Disturbance("drawn to half their spread", ("closer",), move=_huddled),
    "side": Disturbance("pushed into the left half", ("place", "direction"), move=_to_the_side),
}
SHAM = Disturbance("unchanged, half a frame late", delay_frames=0.5)


class Paths:
    """`paths` (frames, objects, 2), with NaN in the gaps, split once into motion and jitter."""

    def __init__(self, times_s: Floats, paths: Floats, left: float | None = None) -> None:
        self.times_s = times_s
        self.left = float(np.nanmin(paths[..., 0])) if left is None else left
        self.step_s = float(np.median(np.diff(times_s)))
        filled = paths.copy()
        self.present = np.zeros(paths.shape[:2], bool)
        for column in range(paths.shape[1]):
            seen = np.flatnonzero(np.isfinite(paths[:, column, 0]))
            if len(seen):
                self.present[seen[0] : seen[-1] + 1, column] = True
                for axis in range(2):
                    filled[:, column, axis] = np.interp(times_s, times_s[seen], paths[seen, column, axis])
        self.motion = motion_of(filled, self.step_s)
        self.jitter = np.where(self.present[..., None], paths - self.motion, 0)

    def disturbed(
        self, disturbance: Disturbance, onset_s: float, end_s: float = np.inf, seed: int = 0
    ) -> Floats:
        """Return the paths with the disturbance applied. Past the recording's end they play backwards."""
        times, objects = self.times_s, self.motion.shape[1]
        since = np.maximum(times - onset_s, 0)
        pace = np.where((times >= onset_s) & (times < end_s), disturbance.pace(since), 1.0)
        played = times + np.concatenate([[0], np.cumsum((pace[:-1] - 1) * np.diff(times))])
        delay = (times >= onset_s) * disturbance.delay_frames * self.step_s

        chosen = np.arange(objects)
        if disturbance.share < 1:
            chosen = np.flatnonzero(self.present[min(int(np.searchsorted(times, onset_s)), len(times) - 1)])
            chosen = np.random.default_rng(seed).permutation(chosen)
            chosen = chosen[: max(2, round(disturbance.share * len(chosen)))]
        motion = self._played(played - delay)
        if len(chosen) < objects:
            motion = np.where(
                np.isin(np.arange(objects), chosen)[:, None], motion, self._played(times - delay)
            )
        if disturbance.move:
            ramp = np.clip(np.minimum(since, end_s + RAMP_S - times) / RAMP_S, 0, 1)[:, None, None]
            rows = np.isfinite(motion).any(axis=(1, 2))
            motion[rows] += ramp[rows] * (
                disturbance.move(motion[rows], since[rows], self.left) - motion[rows]
            )
        disturbed: Floats = (
            motion + self.jitter * np.where(times >= onset_s, disturbance.jitter, 1)[:, None, None]
        )
        return disturbed

    def _played(self, played_s: Floats) -> Floats:
        """Return the motion at these times. An object enters and leaves where it did, not when it did."""
        times, span = self.times_s, self.times_s[-1] - self.times_s[0]
        folded = times[-1] - np.abs((played_s - times[0]) % (2 * span) - span)
        place = np.interp(folded, times, np.arange(len(times)))
        before = np.minimum(place.astype(int), len(times) - 2)
        weight = (place - before)[:, None, None]
        motion: Floats = self.motion[before] * (1 - weight) + self.motion[before + 1] * weight
        motion[~self.present[np.rint(place).astype(int)]] = np.nan
        return motion
