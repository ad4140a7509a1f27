"""Hard scenes: real paths drawn over real backgrounds, with one difficulty at one of three strengths."""

from functools import cache

import cv2
import numpy as np

from arenawatch.sources.opening import open_source
from arenawatch_trainer.simulation.rendering import DARK_ON_BRIGHT, render
from tests.benchmarks.tracking_scenes import data

SIZE, BODY, FPS, SECONDS, WALL = (360, 240), 14, 15, 24, 30
Y, X = np.mgrid[: SIZE[1], : SIZE[0]].astype(np.float32)
# The paths, and the video and the part of it that give the floor. The last set is kept aside while tuning.
SETS = {
    "ants": ("ants20", "ant1.mp4", np.s_[:, 100:900]),
    "termites": ("termites8", "crowd_take1.mp4", np.s_[20:180, 30:270]),
    "fish": ("zebrafish5", "zebrafish8_a.avi", np.s_[:, :]),
}


@cache
def real_paths(table):
    found = open_source(data(f"tracks/{table}.csv")).to_paths()[: 2 * FPS * SECONDS : 2, :12].copy()
    for column in found.reshape(len(found), -1).T:
        seen = np.flatnonzero(np.isfinite(column))
        column[:] = np.interp(np.arange(len(column)), seen, column[seen])
    found -= found.min(axis=(0, 1))
    return found * (np.subtract(SIZE, 2 * WALL + BODY) / found.max(axis=(0, 1))) + WALL + BODY / 2


@cache
def real_floor(name):
    _, video, part = SETS[name]
    pictures = [burst[0].pixels[part] for burst in open_source(data(f"video/{video}")).bursts(15, 1)]
    floor = cv2.resize(np.median(pictures, axis=0), SIZE, interpolation=cv2.INTER_AREA)
    return (floor * (170 / np.median(floor))).astype(np.float32)


def covers(paths, body_px=BODY, **shape):
    """Yield for each frame the share of each pixel that a body covers."""
    floor = next(render([0], paths[:1] * np.nan, size=SIZE, noise=0)).pixels.astype(np.float32)
    for frame in render(np.arange(len(paths)), paths, size=SIZE, body_px=body_px, noise=0, **shape):
        yield (floor - frame.pixels) / (floor - DARK_ON_BRIGHT[1])


def drawn_over(floor, paths, shade=50):
    return (floor + cover * (shade - floor) for cover in covers(paths))


def plain(floor, paths, _):
    return drawn_over(floor, paths)


def sunlit(floor, paths, level):
    """A patch of sun with a hard edge, in a room that is ever darker."""
    patch = cv2.GaussianBlur((abs(X + 0.5 * Y - 230) < 60).astype(np.float32), (0, 0), 1.5)
    light = np.interp(patch, [0, 1], [(0.6, 0.3, 0.15)[level], (1.3, 1.7, 2.2)[level]])
    return (picture * light for picture in drawn_over(floor, paths))


def two_floors(floor, paths, level):
    """Grey animals, darker than one floor and brighter than the other."""
    dark = (X > 180, (X // 120 + Y // 120) % 2, (X // 60 + Y // 60) % 2)[level]
    return drawn_over(np.where(dark, floor * 0.2, floor * 1.15), paths, 115)


def pied(floor, paths, level):
    """Dark animals with a white saddle."""
    saddles = covers(paths, BODY * (0.35, 0.5, 0.65)[level], aspect=(0.8, 0.8, 0.65)[level])
    pictures = zip(drawn_over(floor * 0.75, paths, 30), saddles, strict=True)
    return (picture + saddle * (240 - picture) for picture, saddle in pictures)


def wells(floor, paths, level):
    """A black plate with a bright well for each animal. The paths are moved into them."""
    radius, index = (34, 26, 18)[level], np.arange(paths.shape[1])
    centres = np.column_stack([45 + 90 * (index % 4), 40 + 80 * (index // 4)])
    paths -= (paths.min(axis=0) + paths.max(axis=0)) / 2
    paths *= (radius - BODY / 3) / np.linalg.norm(paths, axis=2).max(axis=0)[:, None]
    paths += centres
    lit = (radius - np.min([np.hypot(X - x, Y - y) for x, y in centres], axis=0)).clip(0, 2) / 2
    return (12 + picture * lit for picture in drawn_over(floor, paths))


def gravel(floor, paths, level):
    rng, stones = np.random.default_rng(1), np.zeros_like(floor)
    for x, y, long, turn, shade in rng.random((4000, 5)):
        axes = round(3 + 4 * long), 3
        cv2.ellipse(stones, (int(x * SIZE[0]), int(y * SIZE[1])), axes, 180 * turn, 0, 360, shade - 0.6, -1)
    return drawn_over(floor * (1 + (0.3, 0.6, 0.9)[level] * cv2.GaussianBlur(stones, (0, 0), 0.7)), paths)


def plants(floor, paths, level):
    """Dark leaves that sway, behind the animals."""
    for index, cover in enumerate(covers(paths)):
        leaves, up = np.zeros(floor.shape, np.uint8), np.linspace(0, 1, 12)
        for leaf in range((3, 6, 9)[level]):
            sway = (2, 4, 7)[level] * np.sin(index / FPS * (2 + leaf / 5) + leaf)
            stem = np.column_stack(
                [50 + 7 * leaf + (sway + 3 * leaf - 8) * up**2, 239 - (70 + 4 * leaf) * up]
            )
            cv2.polylines(leaves, [(16 * stem).astype(np.int32)], False, 255, 3, cv2.LINE_AA, 4)
        behind = floor + leaves / 255 * (85 - floor)
        yield behind + cover * (50 - behind)


def bubbles(floor, paths, level):
    """A stream of dark rings that rises through the arena."""
    stream = np.random.default_rng(2).random(((8, 16, 30)[level], 3))
    for index, picture in enumerate(drawn_over(floor, paths)):
        rings = np.zeros(floor.shape, np.uint8)
        for start, pace, size in stream:
            risen = start + index / FPS * (0.4 + 0.3 * pace)
            centre = int(16 * (290 + 5 * np.sin(9 * risen + 40 * size))), int(16 * 240 * (1 - risen % 1))
            cv2.circle(rings, centre, int(16 * (1.5 + (1 + level) * size * 0.8)), 255, 1, cv2.LINE_AA, 4)
        yield picture + rings / 255 * (70 - picture)


def reflections(floor, paths, level):
    strength = np.pad(
        np.ones(np.subtract(floor.shape, 2 * WALL)), WALL, constant_values=(0.4, 0.6, 0.9)[level]
    )
    for cover in covers(paths):
        mirrored = strength * np.pad(cover[WALL:-WALL, WALL:-WALL], WALL, "symmetric")
        yield floor + mirrored * (50 - floor)


def faint(floor, paths, level):
    return (floor * (1 - (0.25, 0.15, 0.09)[level] * cover) for cover in covers(paths))


DIFFICULTIES = (sunlit, two_floors, pied, wells, gravel, plants, bubbles, reflections, faint)


def filmed(pictures):
    """Add a sensor's noise, which grows with the light."""
    rng = np.random.default_rng(3)
    for picture in pictures:
        noise = np.sqrt(1 + picture.clip(0) / 50) * rng.standard_normal(picture.shape, np.float32)
        yield (picture + noise).clip(0, 255).round().astype(np.uint8)
