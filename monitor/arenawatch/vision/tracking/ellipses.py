"""The default tracker, which takes each body for an ellipse that moves on at its last velocity.

In each frame, `association` gives the tracks their blobs, `contact` parts the bodies that share one,
`appearance` undoes swaps of identity, and `manager` starts and ends tracks.
"""

import cv2
import numpy as np

from arenawatch.core.arrays import Bools, Floats, Ints, Picture
from arenawatch.observations import Frame
from arenawatch.vision.scene.layout import OUTSIDE
from arenawatch.vision.scene.model import SceneModel
from arenawatch.vision.scene.pictures import grown
from arenawatch.vision.segmentation.blobs import Blobs
from arenawatch.vision.tracking.appearance import Reidentifier
from arenawatch.vision.tracking.association import associate, hold_on
from arenawatch.vision.tracking.contact import fit_bodies
from arenawatch.vision.tracking.manager import TrackManager, is_debris
from arenawatch.vision.tracking.stalls import Stalls
from arenawatch.vision.tracking.tracker import Tracked
from arenawatch.vision.tracking.tracks import CANDIDATE, TRACK
from arenawatch.vision.tracking.walls import Walls

VELOCITY_S = 0.025  # smoothing: steps are noisy, but animals turn quickly
SHAPE_S = 0.3  # smoothing of a body's area
COAST_S = 0.2  # a hidden body is expected to carry on for this long
LOG_RESHAPED = 0.34  # a blob whose area changed by 40% has gained or lost something, so its centre jumps
JUMP_BODIES = 0.3  # a centre this far from the expected one, at a merge or a split, is not reported
KEEP_PLACE_S = 60.0  # the background is not learnt where a track was hidden this recently


class EllipseTracker:
    def __init__(self, scene: SceneModel) -> None:
        self._tracks = np.zeros(0, TRACK)
        self._manager = TrackManager(scene)
        self._frame = 0
        self._time_s = 0.0
        self.restart(scene)

    def restart(self, scene: SceneModel) -> None:
        """Find the bodies afresh, under this scene. Each takes the id that was last seen nearest to it."""
        scale = scene.background.shape[1] / self._manager.scene.background.shape[1]
        self._scene = self._manager.scene = scene
        self._walls = self._manager.walls = Walls(scene)
        self._tracks = tracks = self._tracks[self._tracks["id"] != CANDIDATE]
        tracks["centre"] *= scale
        for field in ("area", "spread", "stretch"):
            tracks[field] *= scale**2
        for field in ("label", "velocity", "pace", "appearance_sum", "samples", "appearance"):
            tracks[field] = 0
        self._reidentifier, self._stalls = Reidentifier(), Stalls(scene.longest_stall_s)
        self._started_s: float | None = None
        self._blobs: Blobs | None = None

    def aim(self, crept: complex) -> None:
        self._walls.shift = crept

    def follow(self, frame: Frame, blobs: Blobs) -> Tracked:
        self._blobs, time_s = blobs, frame.time_s
        if self._started_s is None:
            self._started_s, self._time_s = time_s, time_s - 1e-3
            self._tracks["seen_s"] = np.minimum(self._tracks["seen_s"], self._time_s)
        tracks, step_s = self._tracks, max(time_s - self._time_s, 1e-6)
        unseen_s = np.maximum(time_s - tracks["seen_s"], step_s)
        travel = tracks["velocity"] * np.minimum(unseen_s, COAST_S)
        arenas = self._walls.arenas_of(blobs)
        load = associate(tracks, blobs, arenas, travel, unseen_s, step_s, self._scene)
        if load[0] and self._walls.closed:
            hold_on(tracks, blobs, arenas, load, self._walls.solitary[tracks["arena"]], self._scene.body)
        if load[0]:  # some tracks are hidden
            rows = tracks["label"].nonzero()[0]
            found = tracks.take(rows)
            withheld = self._move(found, blobs, load, travel[rows], unseen_s[rows], time_s)
            tracks.put(rows, found)
        else:
            withheld = self._move(tracks, blobs, load, travel, unseen_s, time_s)
        self._frame, self._time_s = self._frame + 1, time_s
        if np.count_nonzero(load[1:]) < len(blobs):
            tracks = self._manager.add(
                tracks, blobs, np.where(load, OUTSIDE, arenas)[1:], self._frame, time_s
            )
        self._reidentifier.update(tracks, blobs, time_s, self._scene.body.length)
        if not (load[0] or len(withheld) or np.count_nonzero(tracks["id"] == CANDIDATE)):
            return self._report(tracks, slice(None))
        self._tracks = tracks = self._manager.review(tracks, blobs, self._frame, time_s, self._started_s)
        seen = (tracks["label"] > 0) & (tracks["id"] != CANDIDATE)
        for number in withheld:
            seen &= tracks["id"] != number
        return self._report(tracks, seen)

    def _report(self, tracks: np.ndarray, rows: Bools | slice) -> Tracked:
        ids, centres, stalled = tracks["id"][rows].copy(), tracks["centre"][rows].copy(), self._stalls.stalled
        if not self._walls.closed:
            return Tracked(ids, centres, stalled)
        # A body that is fitted to a clump can be pushed through the wall.
        arenas = tracks["arena"][rows]
        inside = self._walls.at(centres) == arenas
        return Tracked(ids[inside], centres[inside], stalled, arenas[inside].astype(np.int16))

    def occupied(self, time_s: float) -> Picture | None:
        """Return the cells that bodies cover, or did when they were last seen, with a margin."""
        if (blobs := self._blobs) is None:
            return None
        tracks, body = self._tracks, self._scene.body
        # In time-lapse footage, even the last frame may be long ago.
        recent = (tracks["label"] > 0) | (time_s - tracks["seen_s"] < KEEP_PLACE_S)
        tracks = tracks[(tracks["id"] != CANDIDATE) & recent]
        mask, taken = np.zeros_like(self._scene.roi), np.zeros(len(blobs) + 1, np.bool_)
        taken[tracks["label"]] = True
        mask.put(blobs.flat[taken[1:].repeat(blobs.sizes)], 255)
        for centre in tracks["centre"][tracks["label"] == 0]:
            cv2.circle(mask, (round(centre.real), round(centre.imag)), round(body.length / 2), 255, -1)
        return grown(mask, 1 + round(body.width / 2))

    def _move(
        self,
        tracks: np.ndarray,
        blobs: Blobs,
        load: Ints,
        travel: np.ndarray,
        unseen_s: Floats,
        time_s: float,
    ) -> list[int]:
        """Measure the tracks in their blobs, and return the ids of those whose centres cannot be trusted."""
        step_s = max(time_s - self._time_s, 1e-6)
        owner, guess = tracks["label"] - 1, tracks["centre"] + travel
        centre, stretch = blobs.centre[owner], blobs.stretch[owner]
        spread, growth = blobs.spread[owner], blobs.area[owner] / tracks["area"]
        if np.count_nonzero(load[1:]) < len(tracks):
            shared = (load[1:][owner] > 1).nonzero()[0]
            spread[shared], growth[shared] = tracks["spread"][shared], 1
            centre[shared], stretch[shared] = fit_bodies(
                blobs, owner[shared], guess[shared], spread[shared], tracks["stretch"][shared]
            )
            debris = shared[is_debris(tracks, time_s, self._scene.body.length)[shared]]
            centre[debris] = tracks["centre"][debris]
            tracks["touched_s"][shared] = time_s
        velocity, step = tracks["velocity"], centre - tracks["centre"]
        self._stalls.update(tracks, np.abs(step), step_s, time_s)
        change = step / unseen_s - velocity
        usual = max(JUMP_BODIES * self._scene.body.length, self._scene.speed * step_s)
        jumped, reshaped = np.abs(centre - guess) > usual, np.abs(np.log(growth)) > LOG_RESHAPED
        withheld = []
        if np.count_nonzero(jolted := jumped | reshaped):
            tracks["jolted_s"][jolted] = time_s
            jumped &= reshaped | (tracks["touched_s"] >= self._time_s)
            change[jumped] = 0
            withheld = tracks["id"][jumped & ~self._walls.solitary[tracks["arena"]]].tolist()
        rate = min(1, step_s / SHAPE_S)
        velocity += change * (step_s / (step_s + VELOCITY_S))
        tracks["area"] *= growth * rate + (1 - rate)
        tracks["centre"], tracks["stretch"], tracks["spread"] = centre, stretch, spread
        tracks["seen_s"] = time_s
        return withheld
