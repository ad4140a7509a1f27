"""Motion without tracks, for a crowd, a heap or a swarm in which no single body can be followed.

Points are dropped at random on whatever differs from the scene's recent average, and carried along by optical
flow for a few seconds. They sample the group's speeds and directions, but they are not animals.
"""

import math

import cv2
import numpy as np

from arenawatch.core.arrays import Bools, Picture
from arenawatch.observations import Frame
from arenawatch.vision.health.motion import difference
from arenawatch.vision.scene.levels import noise_floor
from arenawatch.vision.scene.model import SceneModel
from arenawatch.vision.scene.pictures import grown, reduced, relief
from arenawatch.vision.segmentation.blobs import Blobs
from arenawatch.vision.tracking.stalls import Stalls
from arenawatch.vision.tracking.tracker import Tracked
from arenawatch.vision.tracking.tracks import TRACK
from arenawatch.vision.tracking.walls import Walls

POINTS, LEAST_POINTS = 80, 4  # in a picture, and in each of its arenas
WINDOW, LEVELS = (9, 9), 2  # of the optical flow; it follows steps of about 16 cells
SOW_S = 0.4  # between replacements of the points that were lost
LIFE_S = 6.0  # on average; a point that lived on would settle on whatever is easiest to follow
AVERAGE_S = 60.0  # of the usual motion. While all are still, nothing fades into the average
RETURN_CELLS = 1.0  # a point that is followed back must come this near to where it was, plus half its step
TRIES = 20_000  # cells among which new points are chosen


def carried(before: Picture, after: Picture, points: np.ndarray) -> tuple[np.ndarray, Bools]:
    """Return where the points have gone, and which of them were surely followed."""
    if not len(points):
        return points, np.zeros(0, np.bool_)
    path, sure = [points.astype(np.complex64).view(np.float32).reshape(-1, 2)], np.ones(len(points), np.bool_)
    for pair in ((before, after), (after, before)):
        moved, found, _ = cv2.calcOpticalFlowPyrLK(
            *pair, path[-1], np.empty(0), winSize=WINDOW, maxLevel=LEVELS
        )
        path.append(np.asarray(moved, np.float32))
        sure &= found.ravel() > 0
    start, end, back = (each.reshape(-1, 2) @ np.array([1, 1j]) for each in path)
    return end, sure & (np.abs(back - start) < RETURN_CELLS + np.abs(end - start) / 2)


def sown(standing_out: Picture, floor: float, rng: np.random.Generator) -> np.ndarray:
    """Return points in random order, of which the first are likeliest to be where much stands out."""
    cells = np.flatnonzero(standing_out > floor)
    cells = rng.choice(cells, min(len(cells), TRIES), replace=False)
    cells = cells[(rng.exponential(size=len(cells)) / standing_out.take(cells)).argsort()]
    y, x = np.divmod(cells, standing_out.shape[1])
    return np.asarray(x + 1j * y)


class FlowTracker:
    def __init__(self, scene: SceneModel) -> None:
        self._rng, self._next_id = np.random.default_rng(0), 0
        self.restart(scene)

    def restart(self, scene: SceneModel) -> None:
        self._scene, self._walls, self._stalls = scene, Walls(scene), Stalls(scene.longest_stall_s)
        self._average = scene.background.astype(np.float32)
        self._points = np.zeros(0, TRACK)
        self._last: Frame | None = None
        self._sown_s = -math.inf

    def aim(self, crept: complex) -> None:
        self._walls.shift = crept

    def follow(self, frame: Frame, blobs: Blobs) -> Tracked:
        view, points = reduced(frame, self._average.shape), self._points
        if self._last and len(points):
            centres, sure = carried(self._last.pixels, view.pixels, points["centre"])
            sure &= self._walls.at(centres) == points["arena"]
            steps, points["centre"] = np.abs(centres - points["centre"])[sure], centres
            self._points = points[sure]
            self._stalls.update(self._points, steps, max(view.time_s - self._last.time_s, 1e-6), view.time_s)
        self._last = view
        if (elapsed_s := abs(view.time_s - self._sown_s)) >= SOW_S:
            self._sow(view, min(elapsed_s, LIFE_S / 4))
        ids, centres, arenas = (self._points[name].copy() for name in ("id", "centre", "arena"))
        return Tracked(
            ids, centres, self._stalls.stalled, arenas.astype(np.int16) if self._walls.closed else None
        )

    def occupied(self, time_s: float) -> Picture | None:
        return None

    def _sow(self, view: Frame, elapsed_s: float) -> None:
        """Drop the points that are old or have slid on to the floor, and make up their number."""
        scene, points, self._sown_s = self._scene, self._points, view.time_s
        activity = min(points["pace"].mean() / max(scene.speed / 2, 1e-6), 1) if len(points) else 0
        cv2.accumulateWeighted(view.pixels, self._average, activity * elapsed_s / AVERAGE_S)
        standing_out = difference(view.pixels, self._average.astype(np.uint8)) & scene.roi
        floor = min(scene.body.threshold, 2 * noise_floor(scene.noise))
        y, x = (np.rint(part).astype(np.int64) for part in (points["centre"].imag, points["centre"].real))
        on_something = grown(standing_out, 2).take(np.ravel_multi_index((y, x), view.shape, "clip")) > floor
        points = points[on_something & (self._rng.random(len(points)) > elapsed_s / LIFE_S)]
        centres = sown(
            np.minimum(standing_out, 2 * relief(view.pixels).clip(max=127)), floor, self._rng
        )  # flow needs edges
        arenas, lacking = self._walls.at(centres), self._walls.usual - self._walls.tally(points["arena"])
        chosen = [
            i for arena in lacking.nonzero()[0] for i in (arenas == arena).nonzero()[0][: lacking[arena]]
        ]
        new = np.zeros(len(chosen), TRACK)
        new["id"], new["centre"], new["arena"] = (
            self._next_id + np.arange(len(new)),
            centres[chosen],
            arenas[chosen],
        )
        self._points, self._next_id = np.concatenate([points, new]), self._next_id + len(new)
