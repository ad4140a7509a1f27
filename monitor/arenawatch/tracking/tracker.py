"""Following bodies from frame to frame: the life of a track.

A new blob starts a candidate, which is not reported. It gets an id once it has moved, which debris never
does, or at once where an animal is due: in the first moments, or on parting from another. A track with an
id keeps it however long it rests, and waits to be found again when it is hidden.
"""

import numpy as np

from arenawatch.arrays import Bools, Ints
from arenawatch.limits import MAX_OBJECTS
from arenawatch.tracking.blobs import Blobs
from arenawatch.tracking.contact import fit_bodies, spaced_seeds
from arenawatch.tracking.linking import link, slide_under
from arenawatch.tracking.look import Look

CANDIDATE = -1
TRACK = np.dtype(
    [
        *[(name, np.complex128) for name in ("centre", "velocity", "stretch", "origin")],
        *[(name, np.float64) for name in ("area", "spread", "seen_s", "fitted_s")],
        *[(name, np.int64) for name in ("id", "born", "label")],
    ]
)
VELOCITY_S = 0.05  # smoothing: steps are noisy, but animals turn quickly
SHAPE_S = 0.3  # smoothing of a body's area
COAST_S = 0.2  # a hidden body is expected to carry on for this long
GATE_BODIES = 1.0  # how far from where it was expected a body may always be
SEARCH_BODIES = 3.0  # how far a hidden body is looked for, at most, without waiting for a candidate to move
OPENING_S = 0.5  # after a start, bodies need not move to count
PROOF_FRAMES, PROOF_BODIES = 3, 0.4  # a candidate lasts this long and goes this far to get an id
HIDDEN = 0.2  # a track that adds less than this share of its area to a blob is not visible in it
HIDDEN_S = 3.0  # animals climb over each other for this long; after it, the track is no longer reported
EXTRA_HIDDEN_S = 0.2  # the same with more tracks than usual, when it is probably a body that fell apart
SWAMPED = 4.0  # a blob this many times the area of its bodies is a hand or a shadow, and locates nothing
FORGET_S = 5.0  # hidden tracks beyond the usual count are dropped after this time


class Tracker:
    def __init__(self, look: Look) -> None:
        self.tracks = np.zeros(0, TRACK)
        self._next_id = self._frame = 0
        self._time_s = -np.inf
        self.restart(look)

    def restart(self, look: Look, scale: float = 1.0) -> None:
        """Find the bodies afresh, in cells `scale` times as many. Each takes the id last seen nearest."""
        self._look, self._body = look, look.body
        self.tracks = self.tracks[self.tracks["id"] != CANDIDATE]
        self.tracks["centre"] *= scale
        self.tracks["label"] = 0
        self._opened_s: float | None = None

    def follow(self, blobs: Blobs, time_s: float) -> tuple[Ints, np.ndarray]:
        """Return the ids and centres of the bodies seen in this frame."""
        if self._opened_s is None:
            self._opened_s = time_s
            self.tracks["seen_s"] = np.minimum(self.tracks["seen_s"], time_s - COAST_S)
            load = np.zeros(len(blobs) + 1, np.int64)
        else:
            load = self._advance(blobs, time_s)
        self._time_s = time_s
        self._frame += 1
        if not load[1:].all():
            self._add_candidates(blobs, (load[1:] == 0) & (blobs.area >= self._body.smallest_area))
        ids, seen = self.tracks["id"], self.tracks["label"] > 0
        if len(ids) and (ids.min() == CANDIDATE or len(ids) > self._look.count):
            self._review(blobs, opening=time_s - self._opened_s <= OPENING_S)
            ids = self.tracks["id"]
            seen = (self.tracks["label"] > 0) & (ids != CANDIDATE)
        return ids[seen], self.tracks["centre"][seen]

    def _advance(self, blobs: Blobs, time_s: float) -> Ints:
        """Move the tracks onto the blobs, and return how many each label holds."""
        tracks, body, step_s = self.tracks, self._body, max(time_s - self._time_s, 1e-6)
        unseen_s = np.maximum(time_s - tracks["seen_s"], step_s)
        guess = tracks["centre"] + tracks["velocity"] * np.minimum(unseen_s, max(COAST_S, step_s))
        present = tracks["label"] > 0
        claim = blobs.at(guess) * present
        gate = np.minimum(
            self._look.reach * unseen_s, SEARCH_BODIES * body.length + self._look.reach * step_s
        )
        delay = 0.5 * ~present + 0.25 * (tracks["id"] == CANDIDATE)
        link(blobs, claim, guess, tracks["area"], gate + GATE_BODIES * body.length, delay, body)
        if not claim.all():
            vanished = (claim == 0) & present & (tracks["id"] != CANDIDATE)
            if vanished.any():
                slide_under(blobs, claim, guess, vanished, body)
        load = self._release(blobs, claim, time_s)
        tracks["label"] = claim
        rows = claim.nonzero()[0] if load[0] else slice(None)
        owner = claim[rows] - 1
        centre, stretch, spread = blobs.centre[owner], blobs.stretch[owner], blobs.spread[owner]
        area = tracks["area"][rows]
        grown = area + (blobs.area[owner] - area) * min(1, step_s / SHAPE_S)
        shared = (load[1:][owner] > 1).nonzero()[0]
        if len(shared):
            spread[shared], grown[shared] = tracks["spread"][rows][shared], area[shared]
            centre[shared], stretch[shared] = fit_bodies(
                blobs, owner[shared], guess[rows][shared], spread[shared], tracks["stretch"][rows][shared]
            )
        velocity = tracks["velocity"][rows]
        measured = (centre - tracks["centre"][rows]) / unseen_s[rows]
        tracks["velocity"][rows] = velocity + (measured - velocity) * (step_s / (step_s + VELOCITY_S))
        tracks["centre"][rows], tracks["stretch"][rows], tracks["spread"][rows] = centre, stretch, spread
        tracks["area"][rows], tracks["seen_s"][rows] = grown, time_s
        return load

    def _release(self, blobs: Blobs, claim: Ints, time_s: float) -> Ints:
        """Take tracks out of the blobs in which they cannot be seen, and return the labels' loads."""
        tracks = self.tracks
        load = np.bincount(claim, minlength=len(blobs) + 1)
        if not len(blobs):
            return load
        filled, area = np.bincount(claim, tracks["area"])[claim], blobs.area[claim - 1]
        shared = load[claim] > 1
        hidden = shared & (filled - area > (1 - HIDDEN) * tracks["area"])
        swamped = area > SWAMPED * np.maximum(filled, self._body.area)
        np.putmask(tracks["fitted_s"], ~hidden, time_s)
        out = swamped | (shared & (tracks["id"] == CANDIDATE))
        if not ((out | hidden) & (claim > 0)).any():
            return load
        extra = np.count_nonzero(claim[tracks["id"] != CANDIDATE]) > self._look.count
        overdue = (time_s - tracks["fitted_s"] > (EXTRA_HIDDEN_S if extra else HIDDEN_S)).nonzero()[0][::-1]
        claim[out] = 0
        load = np.bincount(claim, minlength=len(load))
        for track in overdue[claim[overdue] > 0]:
            if load[claim[track]] > 1:
                tracks["fitted_s"][claim == claim[track]] = time_s
                load[claim[track]] -= 1
                load[0] += 1
                claim[track] = 0
        return load

    def _add_candidates(self, blobs: Blobs, free: Bools) -> None:
        body, look = self._body, self._look
        owner = free.nonzero()[0][: max(0, 2 * MAX_OBJECTS - len(self.tracks))]
        if not len(owner):
            return
        due = look.count - np.count_nonzero(self.tracks["label"][self.tracks["id"] != CANDIDATE])
        bodies = np.ones(len(owner), np.int64)
        area = blobs.area[owner]
        for _ in range(due - np.count_nonzero(area > body.area / 2)):
            room = area / body.area - bodies
            if room.max() < 0.3:
                break
            bodies[room.argmax()] += 1
        new = np.zeros(bodies.sum(), TRACK)
        blob = owner.repeat(bodies)
        new["centre"], new["stretch"], new["spread"] = (
            blobs.centre[blob],
            blobs.stretch[blob],
            blobs.spread[blob],
        )
        new["area"], new["label"] = (area / bodies).repeat(bodies), blob + 1
        shared = (bodies > 1).repeat(bodies)
        if shared.any():
            seeds = [spaced_seeds(blobs, b, n) for b, n in zip(owner, bodies, strict=True) if n > 1]
            spread = new["spread"][shared] = np.full(shared.sum(), (body.length**2 + body.width**2) / 16)
            centre, stretch = np.concatenate(seeds), (spread * 1e-3).astype(np.complex128)
            centre, stretch = fit_bodies(blobs, blob[shared], centre, spread, stretch, rounds=4)
            stretch *= 1e3 * (body.length**2 - body.width**2) / 16 / spread
            new["centre"][shared], new["stretch"][shared] = fit_bodies(
                blobs, blob[shared], centre, spread, stretch, rounds=8
            )
        new["origin"], new["id"], new["born"] = new["centre"], CANDIDATE, self._frame
        new["seen_s"] = new["fitted_s"] = self._time_s
        self.tracks = np.concatenate([self.tracks, new])

    def _review(self, blobs: Blobs, opening: bool) -> None:
        """Give ids to the candidates that have earned them, and drop the tracks that are over."""
        tracks, body, look = self.tracks, self._body, self._look
        seen, named = tracks["label"] > 0, tracks["id"] != CANDIDATE
        keep = seen | named
        candidates = (seen & ~named).nonzero()[0]
        count = np.count_nonzero(seen & named)
        if len(candidates):
            new = tracks[candidates]
            lasted = self._frame - new["born"] >= PROOF_FRAMES - 1
            moved = lasted & (np.abs(new["centre"] - new["origin"]) > PROOF_BODIES * body.length)
            misfit = np.abs(np.log(new["area"] / body.area))
            due = np.zeros_like(moved)
            if count < look.count:
                due = blobs.peak[new["label"] - 1] > 0.5 * (body.peak - 1) * blobs.threshold
                if not opening:
                    others = tracks["centre"][seen & named]
                    parted = (np.abs(new["origin"][:, None] - others) < 2 * body.length).any(axis=1)
                    due &= lasted & parted & (misfit < 0.5)
            chosen = (moved | due).nonzero()[0]
            for i in chosen[misfit[chosen].argsort()]:
                if count < (look.max_objects if moved[i] else look.count):
                    self._name(candidates[i], keep, anywhere=opening)
                    count += 1
        hidden = (keep & ~seen).nonzero()[0]
        oldest = hidden[tracks["seen_s"][hidden].argsort()][: max(0, count + len(hidden) - look.count)]
        keep[oldest[self._time_s - tracks["seen_s"][oldest] > FORGET_S]] = False
        keep[oldest[: max(0, len(oldest) - look.count - 20)]] = False
        if not keep.all():
            self.tracks = tracks[keep]

    def _name(self, track: int, keep: Bools, anywhere: bool) -> None:
        """Give a candidate the id of the nearest hidden track that could have got there, or a new one."""
        tracks = self.tracks
        hidden = (keep & (tracks["label"] == 0)).nonzero()[0]
        distance = np.abs(tracks["centre"][hidden] - tracks["origin"][track])
        if not anywhere and self._next_id < self._look.max_objects:
            reach = self._look.reach * (self._time_s - tracks["seen_s"][hidden])
            distance[distance > SEARCH_BODIES * self._body.length + reach] = np.inf
        if np.isfinite(distance).any():
            former = hidden[distance.argmin()]
            tracks["id"][track], keep[former] = tracks["id"][former], False
        else:
            tracks["id"][track] = self._next_id
            self._next_id += 1
