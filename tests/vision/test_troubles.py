"""The camera's troubles do not reach the tracks, or else are named."""

from functools import partial

import cv2
import numpy as np
import pytest

from arenawatch.vision.health.ripples import Ripples
from arenawatch.vision.learning.scenes import learn_scenes
from tests.vision.clips import COUNT, FPS, Clip, counts, drawn, faults, followers, rests, walks, watch
from tests.vision.troubles import TROUBLES, Held, grain, mist, troubled


def tank(paths):
    return drawn(paths).changed(lambda p, _: cv2.circle(np.minimum(p, 130), (200, 150), 140, 200, 5))


def spoilt(clip, trouble, onset_s=1):
    return Clip(list(troubled(clip.frames(), trouble, onset_s)))


@pytest.mark.parametrize(
    ("trouble", "step_px"),
    [
        (TROUBLES["ripples, 2 px"], 0.4),
        (TROUBLES["bands, 35%"], 0.1),
        (partial(grain, light=0.4, level=10), 1),
        (lambda pixels, time_s: mist(pixels, 4 * time_s, 0.7), 0.3),
    ],
    ids=["ripples", "bands", "grain", "mist"],
)
def test_still_animals_stay_found_and_still(trouble, step_px):
    paths = rests(5)
    sights = watch(spoilt(drawn(paths), trouble))[2 * FPS :]
    assert not any(faults(sights)) and (followers(sights, paths[2 * FPS :]) >= 0).mean() > 0.98
    places = np.array(
        [
            each.positions.xy[each.positions.ids.argsort()]
            for each in sights
            if len(each.positions.ids) == COUNT
        ]
    )
    assert np.median(np.linalg.norm(np.diff(places, axis=0), axis=2)) < step_px


def test_grain_that_hides_the_animals_is_named():
    sights = watch(spoilt(drawn(walks(3)), partial(grain, light=0.3, level=40)))
    assert set(faults(sights)[-FPS:]) == {"grainy"}


@pytest.mark.parametrize("in_reference", [False, True])
def test_ripples_over_a_plain_floor_are_named_unless_the_reference_had_them(in_reference):
    ripples = TROUBLES["ripples, 0.7 px"]
    reference = spoilt(tank(walks(6, seed=0)), ripples, 0 if in_reference else 99)
    sights = watch(spoilt(tank(walks(3)), ripples), learn_scenes([reference]))
    assert set(faults(sights)[-FPS:]) == {None if in_reference else "rippling"}


def test_shake_over_a_plain_floor_is_no_ripple():
    sights = watch(spoilt(tank(walks(3)), TROUBLES["shake, 3 px"]), learn_scenes([tank(walks(6, seed=0))]))
    assert "rippling" not in faults(sights)


def test_a_camera_that_turns_a_little_is_no_ripple():
    noise = cv2.GaussianBlur(np.random.default_rng(0).normal(0, 300, (300, 400)), (0, 0), 3)
    floor, edges = (128 + noise).clip(0, 255).astype(np.uint8), np.arange(0, noise.size, 601)
    turn = cv2.getRotationMatrix2D((200, 150), 0.4, 1)
    turned = cv2.warpAffine(floor, turn, (400, 300), borderMode=cv2.BORDER_REFLECT)
    assert not Ripples(floor, 40).show_in(floor, turned, 1, edges)
    assert Ripples(floor, 40).show_in(floor, TROUBLES["ripples, 0.7 px"](floor, 0), 1, edges)


def test_a_clock_that_is_switched_on_later_is_not_tracked():
    paths = walks(5) * (1, 0.8) + (0, 50)
    assert set(counts(watch(spoilt(drawn(paths), TROUBLES["clock"])))) == {COUNT}


def test_no_frame_of_a_held_picture_is_judged():
    sights = watch(spoilt(drawn(walks(5)), Held(1.25), 0))
    assert np.flatnonzero([sight.misleading for sight in sights]).tolist() == list(range(31, 49))


def test_frames_that_are_stamped_in_bursts_are_spaced_out():
    frames = troubled(drawn(walks(8), size=(32, 32)).frames(), TROUBLES["bursts"], 1)
    times_s = np.array([frame.time_s for frame in frames])
    assert np.diff(times_s) == pytest.approx(1 / FPS, rel=0.3) and times_s[-1] == pytest.approx(8, abs=0.2)
