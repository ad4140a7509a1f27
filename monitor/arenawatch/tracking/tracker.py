"""Following bodies from frame to frame."""

import numpy as np

from arenawatch.arrays import Floats, Ints
from arenawatch.tracking.blobs import Blobs
from arenawatch.tracking.contact import fit_bodies
from arenawatch.tracking.linking import link, slide_under
from arenawatch.tracking.look import HASTE, Look
from arenawatch.tracking.marks import Marks
from arenawatch.tracking.roster import LARGEST, Roster
from arenawatch.tracking.tracks import CANDIDATE, TRACK

VELOCITY_S = 0.025  # smoothing: steps are noisy, but animals turn quickly
SHAPE_S = 0.3  # smoothing of a body's size and outline
COAST_S = 0.2  # a hidden body is expected to carry on for this long
GATE_BODIES = 1.0  # how far from where it was expected a body may always be
SEARCH_BODIES = 2.0  # how much further a hidden body is looked for, without waiting for a candidate to move
REMNANT = 0.2  # of a track's area: a smaller blob is something that it left behind
BURIED_S = 3.0  # animals lie on each other for this long; after it, the one below is no longer reported
EXTRA_BURIED_S = 0.2  # the same with more tracks than usual, when it is probably a body that fell apart
RESHAPED = 1.4  # a blob whose area changed by this factor has gained or lost something, so its centre jumps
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
        for field in ("label", "velocity", "marks", "samples", "known"):
            tracks[field] = 0
        self._marks = Marks()
        self._opened_s: float | None = None

    def follow(self, blobs: Blobs, time_s: float) -> tuple[Ints, np.ndarray]:
        """Return the ids and centres of the bodies measured in this frame."""
        if self._opened_s is None:
            self._opened_s, self._time_s = time_s, time_s - 1e-3
            self.tracks["seen_s"] = np.minimum(self.tracks["seen_s"], self._time_s)
        self._frame += 1
        load, jumped = self._advance(blobs, time_s, max(time_s - self._time_s, 1e-6))
        self._time_s, tracks = time_s, self.tracks
        if np.count_nonzero(load[1:]) < len(blobs):
            tracks = self._roster.add(tracks, blobs, load[1:] == 0, self._frame, time_s)
        self._marks.update(tracks, blobs, time_s, self._look.body.length)
        if load[0] or len(jumped) or np.count_nonzero(tracks["id"] == CANDIDATE):
            withheld = tracks["id"][jumped]
            self.tracks = tracks = self._roster.review(tracks, blobs, self._frame, time_s, self._opened_s)
            seen = (tracks["label"] > 0) & (tracks["id"] != CANDIDATE)
            if len(withheld):
                seen &= (tracks["id"][:, None] != withheld).all(axis=1)
            return tracks["id"][seen], tracks["centre"][seen]
        return tracks["id"].copy(), tracks["centre"].copy()

    def _advance(self, blobs: Blobs, time_s: float, step_s: float) -> tuple[Ints, Ints]:
        """Move the tracks onto the blobs. Return how many each label holds, and the tracks that jumped."""
        tracks = self.tracks
        unseen_s = np.maximum(time_s - tracks["seen_s"], step_s)
        guess = tracks["centre"] + tracks["velocity"] * np.minimum(unseen_s, COAST_S)
        claim, load = self._claim(blobs, guess, unseen_s, step_s)
        tracks["label"] = claim
        rows = claim.nonzero()[0] if load[0] else slice(None)
        found, owner, guess = tracks[rows], claim[rows] - 1, guess[rows]
        centre, stretch, area = blobs.centre[owner], blobs.stretch[owner], blobs.area[owner]
        spread = blobs.spread[owner]
        doubtful = (found["touched_s"] == self._time_s) | (
            np.abs(np.log(area / found["area"])) > np.log(RESHAPED)
        )
        shared = (load[1:][owner] > 1).nonzero()[0]
        if len(shared):
            spread[shared], area[shared] = found["spread"][shared], found["area"][shared]
            centre[shared], stretch[shared] = fit_bodies(
                blobs, owner[shared], guess[shared], spread[shared], found["stretch"][shared]
            )
            found["touched_s"][shared], doubtful[shared] = time_s, True
        change = (centre - found["centre"]) / unseen_s[rows] - found["velocity"]
        usual = max(JUMP_BODIES * self._look.body.length, self._look.speed * step_s)
        jumped = (np.abs(centre - guess) > usual).nonzero()[0]
        if len(jumped):
            found["jolted_s"][jumped] = time_s
            jumped = jumped[doubtful[jumped]]
            change[jumped] = 0
        found["velocity"] += change * (step_s / (step_s + VELOCITY_S))
        rate = min(1, step_s / SHAPE_S)
        found["area"] += (area - found["area"]) * rate
        found["centre"], found["stretch"], found["spread"], found["seen_s"] = centre, stretch, spread, time_s
        if isinstance(rows, slice):
            return load, jumped
        tracks[rows] = found
        return load, rows[jumped]

    def _claim(self, blobs: Blobs, guess: np.ndarray, unseen_s: Floats, step_s: float) -> tuple[Ints, Ints]:
        """Return the label of each track's blob, or 0, and how many tracks each label holds."""
        tracks, look, body = self.tracks, self._look, self._look.body
        present, areas = tracks["label"] > 0, np.concatenate([[0], blobs.area])
        claim = blobs.at(guess)
        share = areas[claim] / tracks["area"]
        claim *= present & (share > REMNANT)
        load = np.bincount(claim, minlength=len(areas))
        if not load[0] and np.count_nonzero(load) == len(tracks) and not np.count_nonzero(share > LARGEST):
            tracks["buried_s"] = 0
            return claim, load
        named = tracks["id"] != CANDIDATE
        reach = np.minimum(
            HASTE * look.speed * unseen_s, HASTE * look.speed * step_s + SEARCH_BODIES * body.length
        )
        # What lay in a clump comes out of it nearby, and a candidate must show steady motion.
        clumped = present & (tracks["touched_s"] == self._time_s) & (tracks["buried_s"] == 0)
        reach[clumped | (~named & (tracks["velocity"] != 0))] *= 0.25
        delay = 0.5 * ~present + 0.25 * ~named
        link(blobs, claim, guess, tracks["area"], reach + GATE_BODIES * body.length, delay, body)
        if np.count_nonzero(vanished := (claim == 0) & present & named):
            slide_under(blobs, claim, guess, vanished, body)
        self._release(areas, claim, named, step_s)
        return claim, np.bincount(claim, minlength=len(areas))

    def _release(self, areas: Floats, claim: Ints, named: np.ndarray, step_s: float) -> None:
        """Take tracks out of the blobs in which they cannot be seen."""
        tracks, own, area = self.tracks, self.tracks["area"], areas[claim]
        filled = np.bincount(claim, own)[claim]
        displaced = ~named & (np.bincount(claim, named)[claim] > 0)
        swamped = area > LARGEST * np.maximum(filled, self._look.body.area)
        claim[displaced | swamped | (area < REMNANT * own)] = 0
        # Bodies in a clump overlap by up to a fifth, and one that shows less than this besides is buried.
        buried = (claim > 0) & (filled > own) & (area < 0.8 * (filled - own) + 0.4 * own)
        tracks["buried_s"] = (tracks["buried_s"] + step_s) * buried
        if not np.count_nonzero(buried):
            return
        limit_s = EXTRA_BURIED_S if np.count_nonzero(claim[named]) > self._look.count else BURIED_S
        for label in set(claim[tracks["buried_s"] > limit_s].tolist()):
            rows = (claim == label).nonzero()[0][::-1]
            apart = np.abs(tracks["centre"][rows, None] - tracks["centre"][rows])
            np.fill_diagonal(apart, np.inf)
            tracks["buried_s"][rows] = 0
            claim[rows[apart.min(axis=1).argmin()]] *= len(rows) == 1
