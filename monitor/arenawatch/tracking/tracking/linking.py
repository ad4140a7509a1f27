"""Deciding which blob each track is in."""

import numpy as np

from arenawatch.arrays import Bools, Floats, Ints
from arenawatch.tracking.look import Body
from arenawatch.tracking.segmentation.blobs import Blobs

ROOM = 0.55  # of a body: with this much area unexplained, a blob can take another track
FRAGMENT = 0.35  # of a track's area: it does not move to anything smaller
SIZE_COST = 0.5  # body lengths of distance that weigh as much as an area wrong by a factor of e
TOUCH = 0.35  # body lengths from a blob within which a track with nowhere else to go has slid under it
CHOICES = 4  # blobs considered for a track, which bounds the work in a crowd
AROUND = np.outer([1 / 3, 2 / 3, 1], np.exp(2j * np.pi * np.arange(8) / 8)).ravel()  # nearest first


def link(
    blobs: Blobs, assigned: Ints, guess: np.ndarray, area: Floats, gate: Floats, delay: Floats, body: Body
) -> None:
    """Correct `assigned`, the label under each track's `guess`, so that blobs with room get the spare tracks.

    A track goes no further than its `gate`. `delay` is a cost, in body lengths, that makes it choose later.
    """
    load = np.bincount(assigned, minlength=len(blobs) + 1)
    room = np.concatenate([[-np.inf], blobs.area]) - np.bincount(assigned, area, len(load))
    wanted = (room > np.where(load, ROOM * body.area, body.smallest_area / 2)).nonzero()[0]
    if not len(wanted):
        return
    spare = ((load[assigned] > 1) | (room[assigned] < (ROOM - 1) * area)).nonzero()[0]
    distance = np.abs(guess[spare, None] - blobs.centre[wanted - 1])
    # In a blob larger than one body, the place to fill may be far from the centre.
    slack = np.maximum(np.sqrt(3 * blobs.spread[wanted - 1]) - body.length / 2, 0)
    near = (distance - slack < gate[spare, None]) & (room[wanted] > FRAGMENT * area[spare, None])
    if len(wanted) > CHOICES:
        near &= distance <= np.partition(distance, CHOICES, axis=1)[:, CHOICES, None]
    rows, columns = near.nonzero()
    tracks, targets = spare[rows], wanted[columns]
    cost = distance[rows, columns] / body.length + SIZE_COST * np.abs(np.log(room[targets] / area[tracks]))
    order = (cost + delay[tracks]).argsort()
    pairs = list(zip(tracks[order].tolist(), targets[order].tolist(), strict=True))
    moved: dict[int, int] = {}
    for track, target in pairs:
        source, own = assigned[track], area[track]
        if track in moved or source == target or (load[target] and room[target] < ROOM * own):
            continue
        if source and load[source] == 1 and room[target] < room[source] + own:
            continue
        if room[source] > (-ROOM * own if load[target] else 0):
            continue
        load[source] -= 1
        room[source] += own
        load[target] += 1
        room[target] -= own
        moved[track] = target
    if len(moved) > 1:
        _exchange(moved, dict(zip(pairs, cost[order].tolist(), strict=True)))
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


def slide_under(blobs: Blobs, assigned: Ints, guess: np.ndarray, vanished: Bools, body: Body) -> None:
    """Put each track that has just `vanished` into the blob that it touches, if there is one."""
    tracks = vanished.nonzero()[0]
    points = guess[tracks, None] + AROUND * (TOUCH * body.length)
    around = blobs.at(points.ravel()).reshape(points.shape)
    assigned[tracks] = around[np.arange(len(tracks)), (around > 0).argmax(axis=1)]
