"""The paper's simulated system: equal balls that collide elastically in a box."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial import cKDTree

from arenawatch.core.arrays import Floats
from arenawatch.core.errors import InputError

TICK_S = 1 / 60  # a ball moves a twentieth of its width, so none passes through another
BLOCK_TICKS = 300
SPEED = 3.0  # widths a second, root mean square: every seed has the same energy


def collide(places: Floats, velocities: Floats) -> None:
    """Swap, in place, the velocities along the line of centres of balls that touch and are closing."""
    for a, b in sorted(cKDTree(places).query_pairs(1.0)):
        line = places[a] - places[b]
        closing = (velocities[a] - velocities[b]) @ line
        if closing < 0:
            impulse = line * closing / (line @ line)
            velocities[a] -= impulse
            velocities[b] += impulse


def step(places: Floats, velocities: Floats, box: Floats) -> None:
    """Advance one tick in place. Lengths are in ball widths."""
    collide(places, velocities)
    places += velocities * TICK_S
    inside = places.clip(0.5, box - 0.5)
    velocities[inside != places] *= -1
    places[:] = 2 * inside - places


def roll(objects: int, box: Floats, rng: np.random.Generator) -> Iterator[Floats]:
    """Yield blocks of places (ticks, objects, 2), without end."""
    columns, rows = box.astype(int)
    if min(columns, rows) < 2 or objects > columns * rows // 2:
        raise InputError(
            f"{objects} balls have no room to roll; use fewer or smaller ones, or a larger size."
        )
    cells = rng.choice(columns * rows, objects, replace=False)
    places = (np.stack([cells % columns, cells // columns], axis=1) + 0.5) * box / (columns, rows)
    velocities = rng.standard_normal((objects, 2))
    velocities *= SPEED * np.sqrt(objects) / np.linalg.norm(velocities)
    while True:
        block = np.empty((BLOCK_TICKS, objects, 2))
        for tick in range(BLOCK_TICKS):
            step(places, velocities, box)
            block[tick] = places
        yield block
