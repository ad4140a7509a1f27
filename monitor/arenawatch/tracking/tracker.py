"""Following bodies from frame to frame."""

import numpy as np

from arenawatch.arrays import Floats, Ints
from arenawatch.tracking.blobs import Blobs
from arenawatch.tracking.claims import claim_blobs
from arenawatch.tracking.contact import fit_bodies
from arenawatch.tracking.look import Look
from arenawatch.tracking.marks import Marks
from arenawatch.tracking.roster import Roster, is_debris
from arenawatch.tracking.stalls import Stalls
from arenawatch.tracking.tracks import CANDIDATE, TRACK

VELOCITY_S = 0.025  # smoothing: steps are noisy, but animals turn quickly
SHAPE_S = 0.3  # smoothing of a body's area
COAST_S = 0.2  # a hidden body is expected to carry on for this long
LOG_RESHAPED = 0.34  # a blob whose area changed by 40% has gained or lost something, so its centre jumps
JUMP_BODIES = 0.3  # a centre this far from the expected one, at a merge or a split, is not reported


class Tracker:
    def __init__(self, look: Look) -> None:
        self.tracks = np.zeros(0, TRACK)
        self._roster = Roster(look)
        self._frame = 0
        self._time_s = 0.0
        self.restart(look)

    def restart(self, look: Look) -> None:
        """Find the bodies afresh, under this look. Each takes the id that was last seen nearest to it."""
        scale = look.background.shape[1] / self._roster.look.background.shape[1]
        self._look = self._roster.look = look
        self.tracks = tracks = self.tracks[self.tracks["id"] != CANDIDATE]
        tracks["centre"] *= scale
        for field in ("area", "spread", "stretch"):
            tracks[field] *= scale**2
        for field in ("label", "velocity", "pace", "marks", "samples", "known"):
            tracks[field] = 0
        self._marks, self.stalls = Marks(), Stalls()
        self._opened_s: float | None = None

    def follow(self, blobs: Blobs, time_s: float) -> tuple[Ints, np.ndarray]:
        """Return the ids and centres of the bodies measured in this frame."""
        if self._opened_s is None:
            self._opened_s, self._time_s = time_s, time_s - 1e-3
            self.tracks["seen_s"] = np.minimum(self.tracks["seen_s"], self._time_s)
        tracks, step_s = self.tracks, max(time_s - self._time_s, 1e-6)
        unseen_s = np.maximum(time_s - tracks["seen_s"], step_s)
        travel = tracks["velocity"] * np.minimum(unseen_s, COAST_S)
        load = claim_blobs(tracks, blobs, travel, unseen_s, step_s, self._look)
        if load[0]:
            rows = tracks["label"].nonzero()[0]
            found = tracks.take(rows)
            withheld = self._move(found, blobs, load, travel[rows], unseen_s[rows], time_s)
            tracks.put(rows, found)
        else:
            withheld = self._move(tracks, blobs, load, travel, unseen_s, time_s)
        self._frame, self._time_s = self._frame + 1, time_s
        if np.count_nonzero(load[1:]) < len(blobs):
            tracks = self._roster.add(tracks, blobs, load[1:] == 0, self._frame, time_s)
        self._marks.update(tracks, blobs, time_s, self._look.body.length)
        if not (load[0] or len(withheld) or np.count_nonzero(tracks["id"] == CANDIDATE)):
            return tracks["id"].copy(), tracks["centre"].copy()
        self.tracks = tracks = self._roster.review(tracks, blobs, self._frame, time_s, self._opened_s)
        seen = (tracks["label"] > 0) & (tracks["id"] != CANDIDATE)
        for number in withheld:
            seen &= tracks["id"] != number
        return tracks["id"][seen], tracks["centre"][seen]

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
            debris = shared[is_debris(tracks, time_s, self._look.body.length)[shared]]
            centre[debris] = tracks["centre"][debris]
            tracks["touched_s"][shared] = time_s
        velocity, step = tracks["velocity"], centre - tracks["centre"]
        self.stalls.update(tracks, np.abs(step), step_s, time_s)
        change = step / unseen_s - velocity
        usual = max(JUMP_BODIES * self._look.body.length, self._look.speed * step_s)
        jumped, reshaped = np.abs(centre - guess) > usual, np.abs(np.log(growth)) > LOG_RESHAPED
        withheld = []
        if np.count_nonzero(jolted := jumped | reshaped):
            tracks["jolted_s"][jolted] = time_s
            jumped &= reshaped | (tracks["touched_s"] >= self._time_s)
            change[jumped], withheld = 0, tracks["id"][jumped].tolist()
        rate = min(1, step_s / SHAPE_S)
        velocity += change * (step_s / (step_s + VELOCITY_S))
        tracks["area"] *= growth * rate + (1 - rate)
        tracks["centre"], tracks["stretch"], tracks["spread"] = centre, stretch, spread
        tracks["seen_s"] = time_s
        return withheld
