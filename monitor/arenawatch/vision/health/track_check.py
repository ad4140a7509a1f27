"""Whether the tracks can be believed, although the camera shows the right scene."""

import math

from arenawatch.core.arrays import Picture
from arenawatch.observations import Frame
from arenawatch.vision.health.motion import explained, moving_cells
from arenawatch.vision.scene.model import SceneModel

APART_S = 1.9  # between the pictures that are compared; sooner if tracks are missing
STALE_S = 8.0  # over a longer time, things come and go unseen
LOST = 0.5  # of the share of motion that the tracks explained in the reference
PATCHES = 2  # for each usual animal: tracks that explain so much are at work, whatever else moves
STRIKES = 2  # comparisons in a row, since a switched lamp or a hand spoils one
MISCOUNT = 1.35  # a factor on the count, by which troubled pictures are no longer trusted
PROBATION_S = 2.0  # for which the count must be right again
COUNT_S, USUAL_S = 0.5, 10.0  # smoothing of that count, and of the one before the trouble


class TrackCheck:
    """Tracking goes on during these faults, because only the tracks can show that they are over."""

    def __init__(self, scene: SceneModel) -> None:
        self._scene = scene
        self._last: tuple[Frame, Picture] | None = None
        self._strikes, self._deserted = 0, False
        self._count = self._untroubled = float(scene.count)
        self._time_s = self._miscounted_s = -math.inf

    def compare(self, view: Frame, occupied: Picture) -> None:
        """Take a view and the cells that its tracks cover, and see whether they explain what has moved."""
        scene, last = self._scene, self._last
        few = self._count < scene.count / MISCOUNT
        early = last and abs(view.time_s - last[0].time_s) < (APART_S / 3 if few else APART_S)
        if not scene.explained or scene.motion_only or early:
            return
        self._last = view, occupied
        if not last or abs(view.time_s - last[0].time_s) > STALE_S:
            self._strikes = 0
        else:
            moving = moving_cells(last[0].pixels, view.pixels, scene.background)
            near, moved = explained(moving, occupied | last[1], scene, max(1, scene.body.smallest_area / 2))
            idle = near < PATCHES * scene.count or few
            lost = idle and near < LOST * scene.explained * moved and moved > PATCHES * scene.count
            self._strikes = self._strikes + 1 if lost else 0

    def fault(self, time_s: float, count: int, trouble: str | None) -> str | None:
        """Take each frame's count of tracks, and the code of the `trouble` that is being made up for."""
        step_s = abs(time_s - self._time_s)
        self._count += (count - self._count) * min(step_s / COUNT_S, 1)
        self._time_s = time_s
        if not trouble:
            self._deserted = self._count < self._untroubled / 2
            self._untroubled += (self._count - self._untroubled) * min(step_s / USUAL_S, 1)
        elif not self._deserted:  # animals that had left before the trouble began were not lost to it
            low, high = sorted((self._untroubled, self._scene.count))
            if not low / MISCOUNT < self._count < high * MISCOUNT:
                self._miscounted_s = time_s
            if abs(time_s - self._miscounted_s) < PROBATION_S:
                return trouble
        return (trouble or "untracked") if self._strikes >= STRIKES else None
