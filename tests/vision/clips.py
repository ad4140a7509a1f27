"""Drawn footage held in memory, and ways to judge what was seen in it."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from arenawatch.observations import Frame
from arenawatch.vision.front_end import FrontEnd
from arenawatch.vision.learning.scenes import learn_scenes
from arenawatch_trainer.simulation.rendering import render
from arenawatch_trainer.simulation.scene import Scene

SIZE, BODY, FPS, COUNT = (400, 300), 16, 15, 8


@dataclass
class Clip:
    pictures: list[Frame]
    name = "the clip"
    live = False

    def frames(self):
        yield from self.pictures

    def bursts(self, count, length):
        for start in np.unique(np.linspace(0, len(self.pictures) - length, count).clip(0).astype(int)):
            yield self.pictures[start : start + length]

    def changed(self, change, start_s=0.0, end_s=np.inf):
        """Apply `change(pixels, seconds since start_s)` to a stretch of the frames."""

        def apply(frame):
            pixels = change(frame.pixels.copy(), frame.time_s - start_s)
            return Frame(frame.index, frame.time_s, np.clip(pixels, 0, 255).astype(np.uint8))

        return Clip([apply(frame) if start_s <= frame.time_s < end_s else frame for frame in self.pictures])


def walks(seconds, seed=1, objects=COUNT, size=SIZE, body_px=BODY):
    return Scene("swarm", seconds, objects, FPS, size, body_px, seed=seed).paths()[1]


def rests(seconds, seed=1):
    return walks(1, seed)[:1].repeat(round(seconds * FPS), axis=0)


def drawn(paths, **options):
    options = {"size": SIZE, "body_px": BODY} | options
    return Clip(list(render(np.arange(len(paths)) / FPS, paths, **options)))


@cache
def reference(**options):
    return drawn(walks(20, seed=0), **options)


@cache
def looks(**options):
    return learn_scenes([reference(**options)])


def watch(clip, known=None):
    vision = FrontEnd(known or looks())
    return [sight for _, sight in vision.see_all(clip.frames())]


def counts(sights):
    return np.array([len(sight.positions.ids) for sight in sights])


def faults(sights):
    return [sight.fault and sight.fault.code for sight in sights]


def followers(sights, paths, radius=BODY / 2):
    """Return (frames, objects): the id reported nearest to each true position, or -1."""
    ids = np.full(paths.shape[:2], -1)
    for row, sight, truth in zip(ids, sights, paths, strict=True):
        if len(sight.positions.ids):
            distances = np.linalg.norm(truth[:, None] - sight.positions.xy, axis=2)
            row[:] = np.where(
                distances.min(axis=1) < radius, sight.positions.ids[distances.argmin(axis=1)], -1
            )
    return ids


def assert_follows(sights, paths, radius=BODY / 2):
    """Each object keeps one id, and nothing else is reported."""
    ids, there = followers(sights, paths, radius), np.isfinite(paths[..., 0])
    assert not any(faults(sights))
    for column, present in zip(ids.T, there.T, strict=True):
        assert (column[present] == np.median(column[present])).mean() > 0.95
        assert np.median(column[present]) >= 0
    assert (counts(sights) > there.sum(axis=1)).mean() < 0.02


def shifted(pixels, right, down):
    move = np.float32([[1, 0, right], [0, 1, down]])
    return cv2.warpAffine(pixels, move, pixels.shape[::-1], borderMode=cv2.BORDER_REFLECT)
