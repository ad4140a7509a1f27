from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arenawatch.core.limits import MAX_OBJECTS
from arenawatch.observations import Frame
from arenawatch.vision.front_end import FrontEnd
from arenawatch.vision.learning.scenes import learn_scenes
from tests.vision.clips import (
    BODY,
    COUNT,
    FPS,
    SIZE,
    Clip,
    assert_follows,
    counts,
    drawn,
    faults,
    followers,
    looks,
    rests,
    walks,
    watch,
)


def line(start, end, seconds):
    return np.linspace(start, end, round(seconds * FPS))


def test_later_footage_is_followed_to_a_fraction_of_a_pixel():
    paths = walks(15)
    sights = watch(drawn(paths, seed=1))
    assert_follows(sights, paths)
    assert (followers(sights, paths, radius=0.5) >= 0).mean() > 0.9


@pytest.mark.parametrize("angle", [40, 90, 135, 180])
def test_two_that_cross_keep_their_ids(angle):
    way = 60 * np.array([np.cos(np.radians(angle)), np.sin(np.radians(angle))])
    middle = np.array([200, 150])
    paths = np.stack([line((140, 152), (260, 152), 3), line(middle - way, middle + way, 3)], axis=1)
    ids = followers(watch(drawn(paths)), paths)
    assert ids[0].tolist() == ids[-1].tolist() and len(set(ids[0]) - {-1}) == 2


def test_those_that_touch_from_the_start_are_told_apart():
    paths = rests(2)
    paths[:, :3] = [(50, 50), (61, 52), (55, 58)]
    sights = watch(drawn(paths))
    assert (counts(sights) == COUNT).all()


def test_a_swap_that_motion_cannot_show_is_undone_by_size():
    def picture(large, small):
        pixels = looks()[0].background.copy()
        for x, axes in ((large, (9, 4)), (small, (7, 3))):
            cv2.ellipse(pixels, (x, 150), axes, 90, 0, 360, 45, -1)
        return cv2.add(pixels, rng.integers(3, size=pixels.shape, dtype=np.uint8))

    rng = np.random.default_rng(0)
    frames = [Frame(i, i / FPS, picture(*((190, 204) if i < 75 else (204, 190)))) for i in range(100)]
    for frame in frames[73:75]:  # they touch just before
        frame.pixels[148:153, 190:204] = 45
    sights = watch(Clip(frames))
    large = [
        sight.positions.ids[np.abs(sight.positions.xy[:, 0] - x).argmin()]
        for sight, x in ((sights[0], 190), (sights[-1], 204))
    ]
    assert large[0] == large[1]


@pytest.mark.parametrize("times", [2, 4])
def test_links_hold_when_all_go_faster_than_in_the_reference(times):
    paths = walks(6 * times)[::times]
    ids = followers(watch(drawn(paths)), paths)
    assert ((ids[1:] == ids[:-1]) & (ids[1:] >= 0)).mean() > 0.97


def test_dropped_frames_keep_the_ids():
    paths = walks(15)
    kept = np.flatnonzero(
        (np.random.default_rng(0).random(len(paths)) > 0.3) & (np.arange(len(paths)) % 60 < 54)
    )
    frames = drawn(paths).pictures
    assert_follows(watch(Clip([frames[i] for i in kept])), paths[kept])


def test_one_that_is_hidden_is_not_reported_and_comes_back_as_itself():
    paths = walks(10)
    paths[60:75, 0] = np.nan
    sights = watch(drawn(paths))
    assert_follows(sights, paths)
    assert (counts(sights)[60:75] == COUNT - 1).all()


def test_one_removed_is_no_longer_reported_and_one_added_is():
    paths = np.concatenate([walks(12), line((20, 20), (380, 30), 12)[:, None]], axis=1)
    paths[:30, -1] = paths[120:, :2] = np.nan
    seen = counts(watch(drawn(paths)))
    assert [np.median(part) for part in (seen[:30], seen[40:120], seen[120:])] == [
        COUNT,
        COUNT + 1,
        COUNT - 1,
    ]


def test_one_removed_while_it_touches_another_is_no_longer_reported():
    paths = rests(8)
    paths[:, :2] = [(50, 50), (56, 55)]
    paths[30:, 1] = np.nan
    seen = counts(watch(drawn(paths)))
    assert (seen[:30] == COUNT).all() and (seen[-15:] == COUNT - 1).all()


def test_those_that_rest_for_an_hour_in_drifting_light_stay_tracked():
    frames, vision = drawn(rests(2)).pictures, FrontEnd(looks())
    slope = np.linspace(-1, 1, SIZE[0], dtype=np.float32)
    for second in range(3600):
        light = 0.85 + 0.2 * np.sin(second / 400) + 0.15 * np.sin(second / 700) * slope
        pixels = (frames[second % 30].pixels * light).clip(0, 255).astype(np.uint8)
        assert sorted(vision.see(Frame(second, second, pixels)).positions.ids) == list(range(COUNT))


def test_those_that_rest_stay_tracked_in_a_time_lapse():
    paths = rests(1)
    frames = [Frame(frame.index, 120.0 * frame.index, frame.pixels) for frame in drawn(paths).pictures]
    assert_follows(watch(Clip(frames)), paths)


@pytest.mark.parametrize("size", [1.0, 1.6], ids=["like the others", "too large to be recognised asleep"])
def test_one_that_slept_through_the_reference_leaves_no_ghost(size):
    def with_sleeper(clip, speed):
        axes = (round(size * BODY / 2), round(size * BODY / 5))
        return clip.changed(lambda p, t: cv2.ellipse(p, (round(30 + speed * t), 12), axes, 0, 0, 360, 45, -1))

    known = learn_scenes([with_sleeper(drawn(walks(20, seed=0)), 0)])
    assert known[0].count == COUNT + (size == 1)
    sights = watch(with_sleeper(drawn(walks(10)), 25), known)[3 * FPS :]
    assert np.median(counts(sights)) == COUNT + 1 and not any(faults(sights))
    assert all(np.linalg.norm(s.positions.xy - (30, 12), axis=1).min() > 5 for s in sights)


def test_debris_does_not_pile_up():
    rng = np.random.default_rng(0)
    crumbs = np.column_stack([rng.integers(10, SIZE, (60, 2)), rng.integers(1, 6, 60)]).tolist()

    def litter(pixels, time_s):
        for x, y, radius in crumbs[: int(time_s)]:
            cv2.circle(pixels, (x, y), radius, 60, -1)
        return pixels

    sights = watch(drawn(walks(60)).changed(litter, start_s=1))
    assert not any(faults(sights))
    assert np.median(counts(sights)[-150:]) == COUNT and (counts(sights) > COUNT).mean() < 0.05


def specks(pixels, time_s):
    for x, y in np.random.default_rng(round(time_s * FPS)).integers(0, SIZE, (15, 2)).tolist():
        cv2.circle(pixels, (x, y), 1, 30, -1)
    return pixels


def soft_spot(time_s):
    ys, xs = np.ogrid[: SIZE[1], : SIZE[0]]
    return np.exp(-((xs - 60 * time_s) ** 2 + (ys - 150) ** 2) / 60**2)


NUISANCES = {
    "flicker": lambda p, t: p * (1 + 0.15 * np.sin(40 * t)),
    "exposure drift": lambda p, t: p * (1 - 0.08 * t),
    "lights dimmed": lambda p, t: p * 0.3,
    "lights raised": lambda p, t: p * 1.35,
    "one lamp off": lambda p, t: p * np.linspace(0.35, 1, SIZE[0]),
    "hard shadow": lambda p, t: p * np.where(np.arange(SIZE[0]) < 170, 0.55, 1),
    "passing shadow": lambda p, t: p * (1 - 0.5 * soft_spot(t)),
    "glare": lambda p, t: p + 70 * soft_spot(t),
    "noise": lambda p, t: p + np.random.default_rng(round(t * FPS)).normal(0, 8, p.shape),
    "specks": specks,
}


@pytest.mark.parametrize("motion", [walks, rests])
@pytest.mark.parametrize("nuisance", NUISANCES)
def test_light_and_noise_change_nothing(nuisance, motion):
    paths = motion(9)
    assert_follows(watch(drawn(paths).changed(NUISANCES[nuisance], 1, 7)), paths)


def test_cast_shadows_are_not_bodies():
    def with_shadows(paths):
        shadows = drawn(paths + 9, noise=0).pictures
        floor = drawn(paths[:1] * np.nan, noise=0).pictures[0].pixels
        return drawn(paths).changed(lambda p, t: p * (0.7 + 0.3 * shadows[round(t * FPS)].pixels / floor))

    paths = walks(10)
    clip = with_shadows(paths)
    assert_follows(watch(clip, learn_scenes([clip])), paths)


@pytest.mark.parametrize("objects", [1, 1000])
def test_few_or_many(objects):
    size = (1920, 1080) if objects > 1 else SIZE
    paths = walks(4, objects=objects, size=size)
    clip = drawn(paths, size=size)
    known = learn_scenes([clip])
    ids = followers(watch(clip, known), paths)
    assert known[0].count == pytest.approx(objects, rel=0.02)
    assert ((ids == ids[0]) & (ids >= 0)).mean() > 0.97


@settings(max_examples=25)
@given(st.integers(0, 2**32 - 1))
def test_any_pictures_give_distinct_ids_at_finite_places(seed):
    rng, vision, time_s = np.random.default_rng(seed), FrontEnd(looks()), 0.0
    shapes = rng.uniform((0, 0, 0, 0), (*SIZE, 14, 6), (rng.integers(40), 4))
    for index in range(25):
        time_s += rng.choice([1e-4, 0.03, 0.07, 5])
        shapes[:, :2] += rng.normal(0, 5, (len(shapes), 2))
        pixels = looks()[0].background.copy()
        for x, y, long, short in (
            shapes[rng.random(len(shapes)) < rng.choice([0, 0.9, 1])].astype(int).tolist()
        ):
            cv2.ellipse(pixels, (x, y), (long, short), x, 0, 360, 40, -1)
        seen = vision.see(Frame(index, time_s, pixels)).positions
        assert len(set(seen.ids)) == len(seen.xy) and (seen.ids >= 0).all()
        assert ((seen.xy > -1) & (seen.xy < SIZE)).all()


def test_a_newcomer_far_away_gets_a_new_id_after_thousands_have_been_issued():
    def passers_by(start_s):
        """A hundred cross a part of the picture and vanish."""
        return [(start_s + i / FPS, grid + np.array([3 * i, 0])) for i in range(10)]

    grid = np.mgrid[20:380:36, 20:290:27].reshape(2, -1).T
    moments = [each for wave in range(24) for each in (*passers_by(20.0 * wave), (20.0 * wave + 10, []))]
    # Then two at the left vanish, and one appears at the right.
    moments += [(500 + i / FPS, [(40 + 3 * i, 100), (40 + 3 * i, 200)]) for i in range(10)]
    moments += [(501 + i / FPS, [(340 + 3 * i, 150)] * (i > 2)) for i in range(15)]
    vision, seen = FrontEnd([replace(looks()[0], count=2)]), []
    for index, (time_s, places) in enumerate(moments):
        pixels = looks()[0].background + np.uint8(index % 2)
        for x, y in places:
            cv2.ellipse(pixels, (int(x), int(y)), (BODY // 2, 3), 0, 0, 360, 45, -1)
        seen.append(vision.see(Frame(index, time_s, pixels)).positions.ids)
    earlier = set(np.concatenate(seen[:-15]).tolist())
    assert len(earlier) > MAX_OBJECTS and len(seen[-1]) == 1 and seen[-1][0] not in earlier
