"""Deciding which blob each track is in."""

import numpy as np

from arenawatch.arrays import Bools, Floats, Ints
from arenawatch.tracking.blobs import Blobs
from arenawatch.tracking.look import Body

ROOM = 0.55  # of a body: with this much area unexplained, a blob can take another track
FRAGMENT = 0.35  # of a track's area: it does not move to anything smaller
SIZE_COST = 0.5  # body lengths of distance that weigh as much as an area wrong by a factor of e
TOUCH = 0.35  # body lengths from a blob within which a track with nowhere else to go has slid under it
CHOICES = 4  # blobs considered for a track, which bounds the work in a crowd


def link(
    blobs: Blobs, claim: Ints, guess: np.ndarray, area: Floats, gate: Floats, delay: Floats, body: Body
) -> None:
    """Correct `claim`, the label under each track's `guess`, so that blobs with room get the spare tracks.

    A track goes no further than its `gate`. `delay` is a cost, in body lengths, that makes it choose later.
    """
    load = np.bincount(claim, minlength=len(blobs) + 1)
    room = blobs.area - np.bincount(claim, area, len(load))[1:]
    wanted = np.where(load[1:], room > ROOM * body.area, blobs.area > body.smallest_area / 2).nonzero()[0]
    load[0] = 2
    spare = (load[claim] > 1).nonzero()[0]
    if not (len(wanted) and len(spare)):
        return
    distance = np.abs(guess[spare, None] - blobs.centre[wanted])
    # In a blob larger than one body, the place to fill may be far from the centre.
    slack = np.maximum(np.sqrt(3 * blobs.spread[wanted]) - body.length / 2, 0)
    near = distance - slack < gate[spare, None]
    near &= room[wanted] > FRAGMENT * area[spare, None]
    if len(wanted) > CHOICES:
        near &= distance <= np.partition(distance, CHOICES, axis=1)[:, CHOICES, None]
    rows, columns = near.nonzero()
    tracks, targets = spare[rows], wanted[columns]
    misfit = np.abs(np.log(room[targets] / area[tracks]))
    cost = distance[rows, columns] / body.length + SIZE_COST * misfit + delay[tracks]
    moved = set()
    for pair in cost.argsort().tolist():
        track, target = tracks[pair], targets[pair]
        source, own = claim[track] - 1, area[track]
        if track in moved or source == target or (load[target + 1] and room[target] < ROOM * own):
            continue
        if source >= 0:
            if load[source + 1] < 2 or room[source] > (-ROOM * own if load[target + 1] else 0):
                continue
            load[source + 1] -= 1
            room[source] += own
        claim[track] = target + 1
        load[target + 1] += 1
        room[target] -= own
        moved.add(track)


def slide_under(blobs: Blobs, claim: Ints, guess: np.ndarray, vanished: Bools, body: Body) -> None:
    """Put each track that has just `vanished` into the blob that it touches, if there is one."""
    tracks = vanished.nonzero()[0]
    ring = np.exp(2j * np.pi * np.arange(8) / 8) * (TOUCH * body.length)
    points = guess[tracks, None] + np.concatenate([ring / 3, ring * (2 / 3), ring])
    around = blobs.at(points.ravel()).reshape(points.shape)
    claim[tracks] = around[np.arange(len(tracks)), (around > 0).argmax(axis=1)]
