import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from arenawatch_trainer.simulation.rendering import render

SIZE = (96, 64)


def last_picture(path, **options):
    paths = np.array(path, float)[:, None]
    *_, frame = render(np.arange(len(paths)), paths, **{"size": SIZE, "noise": 0} | options)
    return frame.pixels.astype(float)


def cover(path, **options):
    contrast = np.abs(last_picture(path, **options) - last_picture([[np.nan] * 2], **options))
    return contrast / max(contrast.max(), 1)


@given(st.floats(20, 76), st.floats(20, 44), st.booleans())
def test_a_body_is_drawn_where_it_is_to_a_fraction_of_a_pixel(x, y, bright):
    moments = cv2.moments(cover([[x, y]], bright=bright))
    assert np.array([moments["m10"], moments["m01"]]) / moments["m00"] == pytest.approx([x, y], abs=0.15)
    assert moments["m00"] == pytest.approx(np.pi * 9 * 3.6, rel=0.12)


@pytest.mark.parametrize("angle", [0.3, 1.2, -0.8])
def test_a_body_lies_along_its_heading_and_keeps_it_at_rest(angle):
    walk = [[48 + step * np.cos(angle), 32 + step * np.sin(angle)] for step in [*range(-40, 1), 0, 0, 0]]
    moments = cv2.moments(cover(walk))
    assert np.arctan2(2 * moments["mu11"], moments["mu20"] - moments["mu02"]) / 2 == pytest.approx(
        angle, abs=0.03
    )


@pytest.mark.parametrize(
    ("xy", "seen"), [((0, 0), True), ((97, 30), True), ((-15, 80), False), ((1e9, 0), False)]
)
def test_a_body_may_cross_the_edge(xy, seen):
    assert cover([xy]).any() == seen


def test_the_arena_is_the_same_for_every_seed_and_the_noise_is_not():
    nobody = [[np.nan] * 2]
    floor = last_picture(nobody)
    assert np.array_equal(floor, last_picture(nobody, seed=9))
    assert not np.array_equal(floor, last_picture(nobody, arena=1))
    change = last_picture(nobody * 2, noise=2) - last_picture(nobody, noise=2)
    assert change.std() == pytest.approx(2 * 2**0.5, rel=0.1)
