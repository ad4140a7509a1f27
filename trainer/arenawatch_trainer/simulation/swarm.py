"""Animals that walk in bouts, pause, turn, and steer clear of the walls and of each other.

Lengths are in bodies, so a larger picture with larger bodies shows the same motion. Every seed draws
from the same population: a model trained on one fits the others.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from scipy.signal import lfilter
from scipy.spatial import cKDTree
from scipy.special import expit, ndtri

from arenawatch.core.arrays import Floats
from arenawatch.core.errors import InputError

TICK_S = 0.1
BLOCK_TICKS = 300
WARM_UP_BLOCKS = 2  # a minute, in which each animal crosses the arena and the start is forgotten
WALKING_SPEED = 3.0  # bodies a second
SPEED_SPREAD, PACE_SPREAD = 0.2, 0.25  # of the logarithm: between animals, and from moment to moment
URGE_MEAN, URGE_SPREAD = 0.55, 0.25  # an animal walks while its urge is above zero: 70% of the time
URGE_SHARPNESS = 8.0  # starting and stopping take a few tenths of a second
URGE_S, PACE_S, TURN_S = 0.6, 0.5, 0.3  # how long each wandering quantity remembers
TURNING = 0.45  # radians for each body length walked
NEIGHBOURS, NEIGHBOUR_TICKS = 6, 10  # each animal heeds its nearest few, looked up once a second
PERSONAL_SPACE = 1.5  # bodies between centres
AVOIDANCE = 0.6  # weak enough that bodies still touch now and then
WALL_REACH, WALL_GAP = 2.0, 0.7  # bodies from a wall: where steering away begins, and the nearest
WALL_STEERING = 1.2


def walk(objects: int, arena: Floats, rng: np.random.Generator, groups: int = 1) -> Iterator[Floats]:
    """Yield blocks of places (ticks, groups × objects, 2), without end. The first is in the steady state.

    Each group has an arena of its own, in the same coordinates, and heeds no other.
    """
    if arena.min() < 2 * WALL_REACH:
        raise InputError("The bodies have no room to walk; use smaller ones or a larger size.")
    return islice(_from_random_places(objects, groups, arena, rng), WARM_UP_BLOCKS, None)


def _wandering(objects: int, memory_s: float, rng: np.random.Generator) -> Iterator[Floats]:
    """Yield blocks (ticks, objects) of smooth Gaussian noise with variance 1."""
    keep = np.exp(-TICK_S / memory_s)
    gain = np.sqrt((1 - keep**2) ** 3 / (1 + keep**2))
    state = np.zeros((2, objects))
    while True:
        white = rng.standard_normal((BLOCK_TICKS, objects))
        block, state = lfilter([gain], [1, -2 * keep, keep**2], white, axis=0, zi=state)
        yield block


def _intentions(objects: int, rng: np.random.Generator) -> Iterator[tuple[Floats, Floats]]:
    """Yield blocks of each animal's stride in bodies and its turn in radians, for each tick."""
    traits = rng.permutation(ndtri((np.arange(objects) + 0.5) / objects))
    wandering = [_wandering(objects, memory_s, rng) for memory_s in (URGE_S, PACE_S, TURN_S)]
    for urge, pace, turn in zip(*wandering, strict=True):
        walking = expit(URGE_SHARPNESS * (urge + URGE_MEAN + URGE_SPREAD * traits))
        strides = WALKING_SPEED * TICK_S * walking * np.exp(SPEED_SPREAD * traits + PACE_SPREAD * pace)
        yield strides, TURNING * strides * turn


def _from_random_places(
    members: int, groups: int, arena: Floats, rng: np.random.Generator
) -> Iterator[Floats]:
    """Places and headings are complex numbers, for speed."""
    objects = members * groups
    apart_by_group = np.arange(groups).repeat(members)[:, None] * 2 * arena.max()
    xy = rng.uniform(WALL_GAP, arena - WALL_GAP, (objects, 2))
    flat, place = xy.reshape(-1), xy.view(np.complex128)[:, 0]  # two more views of the same memory
    heading = np.exp(2j * np.pi * rng.random(objects))
    far = np.tile(arena, objects)
    far_reach, far_gap = far - WALL_REACH, far - WALL_GAP
    ranks = list(range(1, min(NEIGHBOURS + 1, members) + 1))  # the nearest is itself, and pushes nowhere
    weights = np.full(len(ranks), AVOIDANCE, complex)
    for strides, turns in _intentions(objects, rng):
        block = np.empty((BLOCK_TICKS, objects, 2))
        for tick, (stride, turn) in enumerate(zip(strides.astype(complex), np.exp(1j * turns), strict=True)):
            if tick % NEIGHBOUR_TICKS == 0:
                spread = xy + apart_by_group
                neighbours = np.asarray(cKDTree(spread).query(spread, ranks)[1]).T
            apart = place - place[neighbours]
            push = weights @ (apart * (PERSONAL_SPACE / np.clip(abs(apart), 1e-9, PERSONAL_SPACE) - 1))
            inward = (np.minimum(np.maximum(flat, WALL_REACH), far_reach) - flat).view(np.complex128)
            heading = np.sign(heading * turn + stride * (push + WALL_STEERING * inward))
            place += stride * np.sign(heading + push)
            np.minimum(np.maximum(flat, WALL_GAP), far_gap, out=flat)
            block[tick] = xy
        yield block
