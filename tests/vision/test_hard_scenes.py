"""Scenes that no one shade and threshold can segment, and the checks on the tracker."""

from collections import Counter

import cv2
import numpy as np
import pytest

from arenawatch.observations import Frame
from arenawatch.sources.opening import open_source
from arenawatch.vision.front_end import FrontEnd
from arenawatch.vision.health.doubts import doubt_about
from arenawatch.vision.learning.scenes import learn_scenes
from tests.benchmarks import tracking_hard_scenes as hard
from tests.vision.clips import (
    COUNT,
    FPS,
    SIZE,
    Clip,
    counts,
    drawn,
    faults,
    followers,
    looks,
    rests,
    walks,
    watch,
)


def doubt(scenes, sights):
    return doubt_about(scenes[0], Counter(counts(sights).tolist()))


@pytest.mark.parametrize(
    "difficulty", [hard.two_floors, hard.wells, hard.plants, hard.bubbles, hard.reflections]
)
def test_a_hard_scene_is_tracked_with_no_options_and_no_warning(difficulty):
    inner = tuple(side - 2 * hard.WALL for side in hard.SIZE)
    paths = walks(16, size=inner, body_px=hard.BODY)[::2] + hard.WALL
    floor = np.float32(170) + hard.X / 20
    clip = Clip(
        [Frame(i, 2 * i / FPS, each) for i, each in enumerate(hard.filmed(difficulty(floor, paths, 1)))]
    )
    scenes = learn_scenes([clip])
    sights = watch(clip, scenes)
    assert scenes[0].count == COUNT and np.abs(counts(sights) - COUNT).mean() < 0.3
    assert (followers(sights, paths) >= 0).mean() > 0.95 and not doubt(scenes, sights)


def test_a_plate_of_resting_animals_has_no_mirrors():
    grid = np.mgrid[50:400:100, 50:300:100].reshape(2, -1).T
    [scene] = learn_scenes(
        [drawn(grid + (walks(5, objects=12) - walks(5, objects=12)[0]).clip(-5, 5), aspect=1)]
    )
    assert scene.roi.all()


def test_flies_in_backlit_wells_are_found(data):
    [scene] = learn_scenes([open_source(data / "video" / "flies48_wells.mp4")])
    assert scene.body.dark and 45 <= scene.count <= 48 and scene.clutter is None and scene.roi.all()


@pytest.mark.parametrize("objects", [300, 1500])
def test_a_swarm_that_cannot_be_tracked_still_gives_its_speed_and_its_stop(objects):
    rng, size = np.random.default_rng(0), (200, 150)
    heading = rng.uniform(0, 7, objects) + rng.normal(0, 0.1, (90, objects)).cumsum(axis=0)
    steps = 1.5 * np.dstack([np.cos(heading), np.sin(heading)]) * (np.arange(90) < 60)[:, None, None]
    clip = drawn(
        (rng.random((objects, 2)) * size + steps.cumsum(axis=0)) % size,
        size=size,
        body_px=10 if objects > 999 else 14,
    )
    scenes = learn_scenes([Clip(clip.pictures[:60])])
    sights = watch(clip, scenes)

    def step(frame):
        before, after = (sights[i].positions for i in (frame - 1, frame))
        _, one, other = np.intersect1d(before.ids, after.ids, return_indices=True)
        return np.median(np.linalg.norm(before.xy[one] - after.xy[other], axis=1))

    assert scenes[0].motion_only and "only the group's motion" in doubt(scenes, sights).finding
    assert not any(faults(sights)) and 0.4 < step(50) < 2 and step(85) < 0.1


def test_animals_that_turn_to_the_other_shade_are_a_fault_until_they_turn_back():
    paths = walks(12)
    floor = drawn(paths[:1] * np.nan).pictures[0].pixels * 1.0
    sights = watch(drawn(paths).changed(lambda pixels, _: floor + (floor - pixels) / 2, 1, 8))
    assert set(faults(sights)[6 * FPS : 8 * FPS]) == {"untracked"} and not any(faults(sights)[-FPS:])


def test_a_count_that_wavers_is_doubted():
    assert not doubt_about(looks()[0], Counter({8: 90, 7: 10}))
    assert "between 5 and 12" in doubt_about(looks()[0], Counter({8: 50, 5: 25, 12: 25})).finding


def algae(pixels, share):
    patches = cv2.resize(np.random.default_rng(0).random((12, 16)), SIZE, interpolation=cv2.INTER_CUBIC)
    return pixels * (1 - 0.6 * share * patches)


def dirt(pixels, share):
    floor = np.full_like(pixels, 255)
    for x, y in (np.random.default_rng(0).random((150, 2)) * SIZE).astype(int)[: round(150 * share)].tolist():
        cv2.circle(floor, (x, y), 2, 60, -1)
    return np.minimum(pixels, floor)


def falling_water(pixels, share):
    depth = np.arange(SIZE[1])[:, None] - 30 * share
    return pixels * np.where(depth < 0, 1.2, np.where(depth < 3, 0.5, 1))


def infrared(pixels, share):
    """It switches on halfway: a lamp by the lens, under which the shades are flatter."""
    y, x = np.indices(pixels.shape)
    return pixels if share < 0.5 else 9 * pixels**0.6 * (1 - np.hypot(x - 200, y - 150) / 450)


@pytest.mark.parametrize("change", [algae, dirt, falling_water, infrared])
def test_the_background_follows_the_tank_and_never_swallows_a_dead_animal(change):
    """Ten minutes pass between two frames."""
    paths = walks(16)
    paths[:, 0] = rests(1)[0, 0]
    front_end, sights = FrontEnd(looks()), []
    for i, frame in enumerate(drawn(paths).frames()):
        pixels = change(frame.pixels, i / len(paths)).clip(0, 255).astype(np.uint8)
        sights.append(front_end.see(Frame(i, 600.0 * i, pixels)))
    assert sum(map(bool, faults(sights))) <= 1 and (followers(sights, paths)[-30:, 0] >= 0).all()
    assert np.abs(counts(sights) - COUNT)[-60:].mean() < 0.5
