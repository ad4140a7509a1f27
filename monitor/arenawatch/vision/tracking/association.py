"""Association: giving each track the label of its blob, where it is expected or else by a search.

Label 0 means hidden. A label's `load` is how many tracks it has, and its `room` the area that they leave
unexplained.
"""

import numpy as np

from arenawatch.core.arrays import Bools, Floats, Ints
from arenawatch.vision.scene.model import HASTE, Body, SceneModel
from arenawatch.vision.segmentation.blobs import Blobs
from arenawatch.vision.tracking.manager import LARGEST, is_debris
from arenawatch.vision.tracking.tracks import CANDIDATE

SEARCH_BODIES = 2.0  # how much further a hidden body is looked for
SPACINGS = 0.3  # of the mean distance between objects: the most by which a track is searched off its course
REMNANT = 0.2  # of a track's area: a smaller blob is something that it left behind
BURIED_S = 3.0  # animals lie on each other for this long; after it, the one below is no longer reported
ROOM = 0.55  # of a body: with this much area unexplained, a blob can take another track
FRAGMENT = 0.35  # of a track's area: it does not move to anything smaller
SIZE_COST = 0.5  # body lengths of distance that weigh as much as an area wrong by a factor of e
TOUCH = 0.35  # body lengths from a blob within which a track with nowhere else to go has slid under it
CHOICES = 4  # blobs considered for a track, which bounds the work in a crowd
AROUND = np.outer([1 / 3, 2 / 3, 1], np.exp(2j * np.pi * np.arange(8) / 8)).ravel()  # nearest first


def associate(
    tracks: np.ndarray,
    blobs: Blobs,
    arenas: Ints,
    travel: np.ndarray,
    unseen_s: Floats,
    step_s: float,
    scene: SceneModel,
) -> Ints:
    """Set the tracks' labels, given how far each is expected to `travel`. Return each label's load.

    `arenas` has the arena of each label. A track takes no blob of another arena.
    """
    body, guess = scene.body, tracks["centre"] + travel
    present, areas = tracks["label"] > 0, np.concatenate([[0], blobs.area])
    assigned = blobs.at(guess)
    share = areas[assigned] / tracks["area"]
    # A guess that is carried further than a body may as well land on a stranger.
    assigned *= present & (share > REMNANT) & (np.abs(travel) < body.length)
    assigned *= arenas[assigned] == tracks["arena"]
    load = np.bincount(assigned, minlength=len(areas))
    if not load[0] and np.count_nonzero(load) == len(tracks) and not np.count_nonzero(share > LARGEST):
        tracks["label"], tracks["buried_s"] = assigned, 0  # the usual frame: each has a blob of its own
        return load
    named = tracks["id"] != CANDIDATE
    debris = ~named
    if np.count_nonzero(debris):
        debris = is_debris(tracks, tracks["seen_s"].max(), body.length)
    gate = _gates(tracks, assigned, areas, unseen_s, step_s, scene) * ~debris
    _link(blobs, arenas, assigned, guess, tracks, gate, body)
    if load[0] and np.count_nonzero(vanished := (assigned == 0) & present & named):
        _slide_under(blobs, assigned, guess, vanished, body)
        assigned *= arenas[assigned] == tracks["arena"]
    # A young candidate that meets an animal is a part of it. Debris keeps its place, or the animal's
    # track might stay behind on it.
    assigned[~named & ~debris & (np.bincount(assigned, named)[assigned] > 0)] = 0
    _release(tracks, assigned, areas[assigned], step_s, scene)
    tracks["label"] = assigned
    return np.bincount(assigned, minlength=len(areas))


def hold_on(tracks: np.ndarray, blobs: Blobs, arenas: Ints, load: Ints, alone: Bools, body: Body) -> None:
    """Give each hidden track that is `alone` in its arena the largest free blob near it, however small.

    An animal that walks along a dark rim shows only a sliver of itself, and nothing else can have made it.
    """
    for track in (alone & (tracks["label"] == 0) & (tracks["id"] != CANDIDATE)).nonzero()[0]:
        near = np.abs(blobs.centre - tracks["centre"][track]) < SEARCH_BODIES * body.length
        areas = blobs.area * (near & (arenas[1:] == tracks["arena"][track]) & (load[1:] == 0))
        if areas.any():
            tracks["label"][track] = label = areas.argmax() + 1
            load[label], load[0] = 1, load[0] - 1


def _gates(
    tracks: np.ndarray, assigned: Ints, areas: Floats, unseen_s: Floats, step_s: float, scene: SceneModel
) -> Floats:
    """Return how far each track may be from where it was expected: at least a body's length."""
    top_speed, length = HASTE * scene.speed, scene.body.length
    reach = np.minimum(top_speed * unseen_s, top_speed * step_s + SEARCH_BODIES * length)
    # In a dense scene some stranger is always within reach of a track whose own body has faded.
    near = (
        SPACINGS * (scene.roi.size / max(scene.count, len(areas))) ** 0.5
        + np.abs(tracks["velocity"]) * step_s
    )
    reach = np.where(tracks["id"] == CANDIDATE, reach, np.minimum(reach, near))
    # What lay in a clump comes out of it nearby, and a candidate must show steady motion.
    missing = np.bincount(assigned, tracks["area"])[assigned] - areas[assigned]
    clumped = (tracks["touched_s"] == tracks["seen_s"]) & (missing < 0.75 * tracks["area"])
    reach[clumped | ((tracks["id"] == CANDIDATE) & (tracks["velocity"] != 0))] *= 0.25
    return np.asarray(reach + length)


def _release(tracks: np.ndarray, assigned: Ints, area: Floats, step_s: float, scene: SceneModel) -> None:
    """Take tracks out of the blobs, of the given `area`, in which they cannot be seen."""
    own = tracks["area"]
    filled = np.bincount(assigned, own)[assigned]
    assigned[(area > LARGEST * np.maximum(filled, scene.body.area)) | (area < REMNANT * own)] = 0
    # Bodies in a clump overlap by up to a fifth, and one that shows under 0.4 of itself besides is buried.
    buried = (assigned > 0) & (filled > own) & (area < 0.8 * filled - 0.4 * own)
    tracks["buried_s"] = (tracks["buried_s"] + step_s) * buried
    if not np.count_nonzero(buried):
        return
    for label in set(assigned[tracks["buried_s"] > BURIED_S].tolist()):
        rows = (assigned == label).nonzero()[0][::-1]  # the youngest first
        apart = np.abs(tracks["centre"][rows, None] - tracks["centre"][rows])
        np.fill_diagonal(apart, np.inf)
        tracks["buried_s"][rows] = 0
        assigned[rows[apart.min(axis=1).argmin()]] *= len(rows) == 1


def _link(
    blobs: Blobs,
    arenas: Ints,
    assigned: Ints,
    guess: np.ndarray,
    tracks: np.ndarray,
    gate: Floats,
    body: Body,
) -> None:
    """Correct `assigned`, the label under each track's `guess`, so that blobs with room get the spare tracks.

    A track goes no further than its `gate`. The cheapest moves are made first. Optimal assignment does
    not apply as it is, because a blob may take several tracks and each move changes the room left.
    """
    area, load = tracks["area"], np.bincount(assigned, minlength=len(blobs) + 1)
    room = np.concatenate([[-np.inf], blobs.area]) - np.bincount(assigned, area, len(load))
    wanted = (room > np.where(load, ROOM * body.area, body.smallest_area / 2)).nonzero()[0]
    if not len(wanted):
        return
    spare = ((load[assigned] > 1) | (room[assigned] < (ROOM - 1) * area)).nonzero()[0]
    distance = np.abs(guess[spare, None] - blobs.centre[wanted - 1])
    distance[tracks["arena"][spare, None] != arenas[wanted]] = np.inf
    # In a blob larger than one body, the place to fill may be far from the centre.
    slack = np.maximum(np.sqrt(3 * blobs.spread[wanted - 1]) - body.length / 2, 0)
    near = (distance - slack < gate[spare, None]) & (room[wanted] > FRAGMENT * area[spare, None])
    if len(wanted) > CHOICES:
        near &= distance <= np.partition(distance, CHOICES, axis=1)[:, CHOICES, None]
    rows, columns = near.nonzero()
    movers, targets = spare[rows], wanted[columns]
    cost = distance[rows, columns] / body.length + SIZE_COST * np.abs(np.log(room[targets] / area[movers]))
    costs = {(int(movers[i]), int(targets[i])): float(cost[i]) for i in cost.argsort()}
    moved: dict[int, int] = {}
    for track, target in costs:
        source, own = assigned[track], area[track]
        if track in moved or source == target or (load[target] and room[target] < ROOM * own):
            continue
        # A lone track leaves its blob only for more room, and no track leaves a blob that needs it.
        if source and load[source] == 1 and room[target] < room[source] + own:
            continue
        if room[source] > (-ROOM * own if load[target] else 0):
            continue
        load[source] -= 1
        room[source] += own
        load[target] += 1
        room[target] -= own
        moved[track] = target
    _exchange(moved, costs)
    assigned[list(moved)] = list(moved.values())


def _exchange(moved: dict[int, int], costs: dict[tuple[int, int], float]) -> None:
    """Let two tracks trade blobs where that is cheaper: the first choice often spoils the second."""
    holder = {target: track for track, target in moved.items()}
    for (track, target), cost in costs.items():
        own, other = moved.get(track), holder.get(target)
        if own is None or other is None or moved[other] != target:
            continue
        if cost + costs.get((other, own), np.inf) < costs[track, own] + costs[other, target]:
            moved[track], moved[other], holder[target], holder[own] = target, own, track, other


def _slide_under(blobs: Blobs, assigned: Ints, guess: np.ndarray, vanished: Bools, body: Body) -> None:
    """Put each track that has just `vanished` into the blob that it touches, if there is one."""
    tracks = vanished.nonzero()[0]
    points = guess[tracks, None] + AROUND * (TOUCH * body.length)
    around = blobs.at(points.ravel()).reshape(points.shape)
    assigned[tracks] = around[np.arange(len(tracks)), (around > 0).argmax(axis=1)]
