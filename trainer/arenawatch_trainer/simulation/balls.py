"""The paper's simulated system: equal balls that collide elastically in a box."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial import cKDTree

from arenawatch.arrays import Floats
from arenawatch.errors import InputError
from arenawatch_trainer.simulation.sampling import Chunk, joined, sample_frames

TICK_S = 1 / 60  # a ball moves a twentieth of its width, so none passes through another
BLOCK_TICKS = 300
SPEED = 3.0  # widths a second, root mean square: every seed has the same energy


def ball_paths(
    duration_s: float,
    *,
    objects: int = 20,
    fps: float = 30,
    size: tuple[int, int] = (720, 480),
    seed: int = 0,
    body_px: float = 18,
    jitter_px: float = 0.0,
) -> Chunk:
    """Return the times and the paths (frames, objects, 2) of balls `body_px` wide."""
    blocks = _roll(objects, np.array(size) / body_px, np.random.default_rng([seed, 0]))
    in_pixels = (block * body_px for block in blocks)
    return joined(sample_frames(in_pixels, TICK_S, duration_s, fps, jitter_px, seed))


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


def _roll(objects: int, box: Floats, rng: np.random.Generator) -> Iterator[Floats]:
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
