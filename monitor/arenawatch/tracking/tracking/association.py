"""Giving each track the label of its blob: the one where it is expected, or else one searched for."""

import numpy as np

from arenawatch.arrays import Bools, Floats, Ints
from arenawatch.tracking.look import HASTE, Look
from arenawatch.tracking.segmentation.blobs import Blobs
from arenawatch.tracking.tracking.linking import link, slide_under
from arenawatch.tracking.tracking.manager import LARGEST, is_debris
from arenawatch.tracking.tracking.tracks import CANDIDATE

GATE_BODIES = 1.0  # how far from where it was expected a body may always be
SEARCH_BODIES, SEARCH_S = 2.0, 5.0  # how much further a hidden body is looked for, and for how long
SPACINGS = 0.3  # of the mean distance between objects: the most by which a track is searched off its course
REMNANT = 0.2  # of a track's area: a smaller blob is something that it left behind
BURIED_S = 3.0  # animals lie on each other for this long; after it, the one below is no longer reported
EXTRA_BURIED_S = 0.2  # the same with more tracks than usual, when it is probably a body that fell apart


def associate(
    tracks: np.ndarray, blobs: Blobs, travel: np.ndarray, unseen_s: Floats, step_s: float, look: Look
) -> Ints:
    """Set the tracks' labels, given how far each is expected to `travel`. Return each label's load."""
    body, guess = look.body, tracks["centre"] + travel
    present, areas = tracks["label"] > 0, np.concatenate([[0], blobs.area])
    assigned = blobs.at(guess)
    share = areas[assigned] / tracks["area"]
    # A guess that is carried further than a body may as well land on a stranger.
    assigned *= present & (share > REMNANT) & (np.abs(travel) < body.length)
    load = np.bincount(assigned, minlength=len(areas))
    if not load[0] and np.count_nonzero(load) == len(tracks) and not np.count_nonzero(share > LARGEST):
        tracks["label"], tracks["buried_s"] = assigned, 0
        return load
    named = tracks["id"] != CANDIDATE
    debris = ~named
    if np.count_nonzero(debris):
        debris = is_debris(tracks, tracks["seen_s"].max(), body.length)
    gate = _gates(tracks, assigned, areas, unseen_s, step_s, look) * ~debris
    link(blobs, assigned, guess, tracks["area"], gate, 0.5 * ~present + 0.25 * ~named, body)
    if load[0] and np.count_nonzero(vanished := (assigned == 0) & present & named):
        slide_under(blobs, assigned, guess, vanished, body)
    # A young candidate that meets an animal is a part of it. Debris keeps its place, or the animal's
    # track might stay behind on it.
    assigned[~named & ~debris & (np.bincount(assigned, named)[assigned] > 0)] = 0
    _release(tracks, assigned, areas[assigned], named, step_s, look)
    tracks["label"] = assigned
    return np.bincount(assigned, minlength=len(areas))


def _gates(
    tracks: np.ndarray, assigned: Ints, areas: Floats, unseen_s: Floats, step_s: float, look: Look
) -> Floats:
    top_speed, length = HASTE * look.speed, look.body.length
    reach = np.minimum(top_speed * unseen_s, top_speed * step_s + SEARCH_BODIES * length)
    reach[unseen_s > SEARCH_S + step_s] = 0
    # In a dense scene some stranger is always within reach of a track whose own body has faded.
    near = (
        SPACINGS * (look.roi.size / max(look.count, len(areas))) ** 0.5 + np.abs(tracks["velocity"]) * step_s
    )
    reach = np.where(tracks["id"] == CANDIDATE, reach, np.minimum(reach, near))
    # What lay in a clump comes out of it nearby, and a candidate must show steady motion.
    missing = np.bincount(assigned, tracks["area"])[assigned] - areas[assigned]
    clumped = (tracks["touched_s"] == tracks["seen_s"]) & (missing < 0.75 * tracks["area"])
    reach[clumped | ((tracks["id"] == CANDIDATE) & (tracks["velocity"] != 0))] *= 0.25
    return np.asarray(reach + GATE_BODIES * length)


def _release(
    tracks: np.ndarray, assigned: Ints, area: Floats, named: Bools, step_s: float, look: Look
) -> None:
    """Take tracks out of the blobs, of the given `area`, in which they cannot be seen."""
    own = tracks["area"]
    filled = np.bincount(assigned, own)[assigned]
    assigned[(area > LARGEST * np.maximum(filled, look.body.area)) | (area < REMNANT * own)] = 0
    # Bodies in a clump overlap by up to a fifth, and one that shows under 0.4 of itself besides is buried.
    buried = (assigned > 0) & (filled > own) & (area < 0.8 * filled - 0.4 * own)
    tracks["buried_s"] = (tracks["buried_s"] + step_s) * buried
    if not np.count_nonzero(buried):
        return
    limit_s = EXTRA_BURIED_S if np.count_nonzero(assigned[named]) > look.count else BURIED_S
    for label in set(assigned[tracks["buried_s"] > limit_s].tolist()):
        rows = (assigned == label).nonzero()[0][::-1]  # the youngest first
        apart = np.abs(tracks["centre"][rows, None] - tracks["centre"][rows])
        np.fill_diagonal(apart, np.inf)
        tracks["buried_s"][rows] = 0
        assigned[rows[apart.min(axis=1).argmin()]] *= len(rows) == 1
