"""Track management: which tracks are animals, and which id each has.

A new blob starts a candidate, which is not reported. It gets an id once it has moved, which debris never
does, or at once where an animal is due: in the first moments, or on parting from another. A track with an
id keeps it however long it rests, and waits to be found again when it is hidden.

Each arena is counted apart. The animal of a solitary arena has that arena's index as its id, for good.
"""

import numpy as np

from arenawatch.core.arrays import Bools, Floats, Ints
from arenawatch.core.limits import MAX_OBJECTS
from arenawatch.vision.scene.layout import OUTSIDE
from arenawatch.vision.scene.model import Body, SceneModel
from arenawatch.vision.segmentation.blobs import Blobs
from arenawatch.vision.tracking.contact import place_bodies
from arenawatch.vision.tracking.tracks import CANDIDATE, TRACK
from arenawatch.vision.tracking.walls import Walls

OPENING_S = 0.5  # after a start, bodies need not move to count
PROOF_FRAMES, PROOF_BODIES = 3, 0.4  # a candidate lasts this long and goes this far to get an id
EXTRA_PROOF_S = 0.25  # and lasts this long if it would be one more than usual
LARGEST = 4.0  # times a body's area; anything larger is a hand or a shadow
ALIKE = 0.6  # log ratio of areas within which a still candidate may be an animal
SLENDER = 3.0  # times a body's length over its width; anything more slender is no animal
HEAPED = 0.7  # of a body: what the third and each further one add to the area of a heap
RETURN_BODIES = 5.0  # a candidate this near to where a track was hidden is that animal
FORGET_S = 5.0  # hidden tracks beyond the usual count are dropped after this time


def is_debris(tracks: np.ndarray, time_s: float, length: float) -> Bools:
    """Which tracks are candidates that have had time to move, and have not."""
    still = np.abs(tracks["centre"] - tracks["origin"]) < PROOF_BODIES * length
    return np.asarray((tracks["id"] == CANDIDATE) & still & (time_s - tracks["born_s"] > OPENING_S))


def _is_sliver(tracks: np.ndarray, blobs: Blobs, body: Body) -> Bools:
    """Which tracks are far more slender than a body, and not in a clump: the edges of shadows or of walls."""
    spread, elongation = tracks["spread"], np.abs(tracks["stretch"])
    slender = spread + elongation > (SLENDER * body.length / body.width) ** 2 * (spread - elongation)
    return np.asarray(slender & (blobs.area[tracks["label"] - 1] <= 3 * tracks["area"]))


class TrackManager:
    def __init__(self, scene: SceneModel) -> None:
        self.scene, self.walls = scene, Walls(scene)
        self._next_id = len(self.walls.usual) if self.walls.solitary.any() else 0

    def add(self, tracks: np.ndarray, blobs: Blobs, arenas: Ints, frame: int, time_s: float) -> np.ndarray:
        """Start a candidate for each body in the blobs, given their `arenas`: OUTSIDE if they are taken."""
        body = self.scene.body
        owner = ((arenas != OUTSIDE) & (blobs.area >= body.smallest_area)).nonzero()[0]
        owner = owner[: max(0, 2 * MAX_OBJECTS - len(tracks))]
        if not len(owner):
            return tracks
        area, arenas = blobs.area[owner], arenas[owner]
        bodies = self._bodies_in(area / body.area, arenas, tracks)
        new, blob = np.zeros(bodies.sum(), TRACK), owner.repeat(bodies)
        new["centre"], new["stretch"] = blobs.centre[blob], blobs.stretch[blob]
        new["spread"], new["label"] = blobs.spread[blob], blob + 1
        new["area"], new["arena"] = (area / bodies).repeat(bodies), arenas.repeat(bodies)
        if (shared := (bodies > 1).repeat(bodies)).any():
            placed = place_bodies(blobs, owner[bodies > 1], bodies[bodies > 1], body)
            new["centre"][shared], new["spread"][shared], new["stretch"][shared] = placed
        new["origin"], new["id"], new["born"] = new["centre"], CANDIDATE, frame
        new["born_s"] = new["seen_s"] = time_s
        new["touched_s"] = new["jolted_s"] = -np.inf
        new["past"] = new["centre"][:, None]
        # Bodies that the fit puts on one spot are one large body.
        twins = (blob[1:] == blob[:-1]) & (np.abs(np.diff(new["centre"])) < 0.6 * body.width)
        new["area"][:-1] *= 1 + twins
        return np.concatenate([tracks, new[np.concatenate([[True], ~twins])]])

    def _bodies_in(self, sizes: Floats, arenas: Ints, tracks: np.ndarray) -> Ints:
        """Share each arena's missing animals among its new blobs, whose `sizes` are in typical bodies."""
        walls, bodies = self.walls, np.ones(len(sizes), np.int64)
        present = (tracks["label"] > 0) & (tracks["id"] != CANDIDATE)
        missing = walls.usual - walls.tally(tracks["arena"][present])
        # A blob that could hold more than all the missing animals is something else.
        room = np.where(sizes < 1.5 * missing[arenas], sizes - 1, 0)
        missing -= walls.tally(arenas[sizes > 0.5])
        while (room := room * (missing[arenas] > 0)).max() >= self.scene.body.another - 0.2:
            roomiest = room.argmax()
            bodies[roomiest] += 1
            room[roomiest] -= HEAPED
            missing[arenas[roomiest]] -= 1
        return bodies

    def review(
        self, tracks: np.ndarray, blobs: Blobs, frame: int, time_s: float, started_s: float
    ) -> np.ndarray:
        """Give ids to the candidates that have earned them, and drop the tracks that are over."""
        scene, opening = self.scene, time_s - started_s <= OPENING_S
        seen, named = tracks["label"] > 0, tracks["id"] != CANDIDATE
        walls, arenas = self.walls, tracks["arena"]
        keep, counts = seen | named, walls.tally(arenas[seen & named])
        candidates = (seen & ~named).nonzero()[0]
        if len(candidates):
            new = tracks[candidates]
            lasted = frame - new["born"] >= PROOF_FRAMES - 1
            moved = lasted & (np.abs(new["centre"] - new["origin"]) > PROOF_BODIES * scene.body.length)
            moved &= new["area"] < LARGEST * scene.body.area
            proven = moved & (time_s - new["born_s"] >= EXTRA_PROOF_S)
            if proven.any():
                proven &= ~_is_sliver(new, blobs, scene.body)
            young = time_s - new["born_s"] <= OPENING_S
            awaited = (counts < walls.usual)[new["arena"]] & (opening | (lasted & young))
            if np.count_nonzero(awaited):
                due = awaited & self._due(new, None if opening else tracks[seen & named])
                moved |= due & ~_is_sliver(new, blobs, scene.body)
            chosen = moved.nonzero()[0]
            for i in chosen[np.abs(np.log(new["area"][chosen] / scene.body.area)).argsort()]:
                track = candidates[i]
                arena = arenas[track]
                hidden = (keep & ~seen & (arenas == arena)).nonzero()[0]
                if counts[arena] >= walls.usual[arena] and not len(hidden) and self._take_over(tracks, track):
                    continue
                limits = walls.most if proven[i] else walls.usual
                if counts[arena] < limits[arena] and counts.sum() < scene.max_objects:
                    self._name(tracks, track, hidden, keep, started_s)
                    counts[arena] += 1
        self._forget(tracks, (keep & ~seen).nonzero()[0], counts, keep, time_s)
        return tracks if keep.all() else tracks[keep]

    def _forget(self, tracks: np.ndarray, hidden: Ints, counts: Ints, keep: Bools, time_s: float) -> None:
        """Drop the `hidden` tracks that an arena has beyond its usual count, given the `counts` in sight."""
        arenas, usual = tracks["arena"][hidden], self.walls.usual
        lost = self.walls.tally(arenas)
        surplus = np.minimum(lost, counts + lost - usual) * ~self.walls.solitary
        for arena in (surplus > 0).nonzero()[0]:
            own = hidden[arenas == arena]
            oldest = own[tracks["seen_s"][own].argsort()][: surplus[arena]]
            keep[oldest[time_s - tracks["seen_s"][oldest] > FORGET_S]] = False
            keep[oldest[: max(0, surplus[arena] - usual[arena] - 20)]] = False

    def _due(self, new: np.ndarray, others: np.ndarray | None) -> Bools:
        """Which candidates look like an animal, and have come out from one of the `others`, if given."""
        body = self.scene.body
        size = np.log(new["area"] / body.area)
        if others is None:
            due = (np.abs(size) < ALIKE + 2 * body.variety) | ((size < 0) & body.has_small_kind)
        else:
            due = np.abs(size) < ALIKE
            parted = (np.abs(new["origin"][due, None] - others["centre"]) < 2 * body.length).any(axis=1)
            due[due] = parted | self.walls.solitary[new["arena"][due]]  # it has no other to come out from
        return np.asarray(due)

    def _take_over(self, tracks: np.ndarray, track: int) -> bool:
        """Let a candidate take the id of a still track that it came out of: that one is left on debris."""
        new, length = tracks[track], self.scene.body.length
        left = (tracks["id"] != CANDIDATE) & (tracks["label"] > 0) & (np.abs(tracks["velocity"]) < length / 2)
        left &= tracks["arena"] == new["arena"]
        if self.walls.solitary[new["arena"]]:  # wherever it came from, what moves is the animal
            left &= (new["pace"] > length / 2) & (tracks["pace"] < new["pace"] / 4)
        else:
            left &= np.abs(np.maximum(tracks["touched_s"], tracks["jolted_s"]) - new["born_s"]) < OPENING_S
            left &= np.abs(tracks["centre"] - new["origin"]) < 1.5 * length
        if not left.any() or new["area"] < 0.7 * self.scene.body.area:
            return False
        old = tracks[left.argmax()]
        new["id"], old["id"], old["origin"] = old["id"], CANDIDATE, old["centre"]
        return True

    def _name(self, tracks: np.ndarray, track: int, hidden: Ints, keep: Bools, started_s: float) -> None:
        """Give a candidate the id of the nearest hidden track that it could be, or a new one."""
        scene, last = self.scene, tracks["centre"][hidden]
        distance = np.abs(last - tracks["origin"][track])
        rows, columns = scene.roi.shape
        margin = np.min([last.real, columns - last.real, last.imag, rows - last.imag], axis=0)
        only_one_left_in = len(hidden) == 1 and margin[0] > scene.body.length
        # With `--objects`, the usual count is also the most, so once all have ids nobody can be new.
        all_known = scene.count == scene.max_objects <= self._next_id
        if not (only_one_left_in or all_known or self.walls.closed):
            after_cut = tracks["born_s"][track] < started_s + OPENING_S
            lost_in_cut = (tracks["seen_s"][hidden] < started_s) & after_cut
            distance[(distance > RETURN_BODIES * scene.body.length) & ~lost_in_cut] = np.inf
        if np.isfinite(distance).any():
            former = hidden[distance.argmin()]
            tracks["id"][track], keep[former] = tracks["id"][former], False
        elif self.walls.solitary[tracks["arena"][track]]:
            tracks["id"][track] = tracks["arena"][track]
        else:
            tracks["id"][track] = self._next_id
            self._next_id += 1
