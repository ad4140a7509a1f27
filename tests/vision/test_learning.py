from contextlib import suppress
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arenawatch.core.errors import InputError
from arenawatch.model import archive
from arenawatch.observations import Frame
from arenawatch.sources.opening import open_source
from arenawatch.sources.video.encoding import VideoWriter
from arenawatch.vision.learning.scenes import learn_scenes
from arenawatch.vision.scene.levels import ranked
from arenawatch.vision.scene.model import Overrides, SceneModel
from tests.vision.clips import (
    BODY,
    COUNT,
    FPS,
    SIZE,
    Clip,
    assert_follows,
    counts,
    drawn,
    looks,
    reference,
    rests,
    walks,
    watch,
)


@pytest.mark.parametrize("bright", [False, True])
@pytest.mark.parametrize(("body_px", "aspect"), [(5, 1), (BODY, 0.4), (36, 0.2), (30, 1)])
def test_shade_size_and_count_are_learnt(bright, body_px, aspect):
    clip = drawn(walks(12, objects=5, body_px=body_px), bright=bright, body_px=body_px, aspect=aspect)
    (look,) = learn_scenes([clip])
    assert (look.body.dark, look.count) == (not bright, 5)
    assert look.body_px == pytest.approx(body_px, rel=0.15)


def test_animals_that_mostly_rest_are_not_background():
    paths = rests(20)
    paths[-30:, :2] = walks(2)[:, :2]
    clip = drawn(paths)
    assert_follows(watch(clip, learn_scenes([clip])), paths)


@pytest.mark.parametrize(
    "change", [lambda p, t: p, lambda p, t: p * (1 + 0.1 * np.sin(t)), lambda p, t: p * 0]
)
def test_footage_in_which_nothing_moves_is_refused(change):
    with pytest.raises(InputError, match="Nothing moves in the clip"):
        learn_scenes([drawn(rests(5)).changed(change)])


def test_references_of_two_aspect_ratios_are_refused():
    with pytest.raises(InputError, match="aspect ratio"):
        learn_scenes([reference(), drawn(walks(1), size=(400, 200))])


def test_a_few_dark_seconds_do_not_spoil_the_look():
    (look,) = learn_scenes([reference().changed(lambda p, t: p * 0, 0, 4)])
    assert look.count == COUNT and np.abs(look.background - looks()[0].background.astype(int)).mean() < 1


@pytest.mark.parametrize("ink", [0, 255])
def test_a_burnt_in_clock_is_not_tracked(ink):
    def clock(pixels, time_s):
        return cv2.putText(pixels, f"12:30:{time_s:04.1f}", (8, 16), cv2.FONT_HERSHEY_SIMPLEX, 0.5, ink)

    paths = walks(15) * (1, 0.9) + (0, 30)
    clip = drawn(paths).changed(clock)
    assert_follows(watch(clip, learn_scenes([clip])), paths)


def test_one_recording_of_day_and_night_gives_two_looks():
    known = learn_scenes([reference().changed(lambda p, t: 255 - p, 12)])
    assert [(look.body.dark, look.count) for look in known] == [(True, COUNT), (False, COUNT)]


def test_an_animal_that_is_mostly_out_of_sight_is_learnt():
    paths = walks(20, objects=1)
    paths[75:] = np.nan
    assert learn_scenes([drawn(paths)])[0].body_px == pytest.approx(BODY, rel=0.15)


@pytest.mark.parametrize("name", ["crowd_take1.mp4", "mouse1.mp4", "bacteria.mp4"])
def test_a_real_scene_that_stands_still_is_refused(data, name, tmp_path):
    pixels, rng = next(open_source(data / "video" / name).frames()).pixels, np.random.default_rng(0)
    with VideoWriter(tmp_path / "still.mp4", 10, crf=26) as writer:
        for _ in range(60):
            writer.write((pixels + rng.normal(0, 3, pixels.shape)).clip(0, 255).astype(np.uint8))
    with pytest.raises(InputError, match="Nothing moves"):
        learn_scenes([open_source(tmp_path / "still.mp4")])


def test_objects_caps_what_is_reported():
    sights = watch(reference(), learn_scenes([reference()], Overrides(objects=5)))
    assert counts(sights).max() == 5 == len({i for sight in sights for i in sight.positions.ids})


@pytest.mark.parametrize(("threshold", "seen"), [(None, COUNT), (15, COUNT + 1)])
def test_a_lower_threshold_finds_a_faint_animal(threshold, seen):
    def faint(pixels, time_s):
        body = cv2.ellipse(np.zeros_like(pixels), (round(40 + 15 * time_s), 15), (8, 3), 0, 0, 360, 30, -1)
        return cv2.subtract(pixels, body)

    clip = drawn(walks(8)).changed(faint)
    assert np.median(counts(watch(clip, learn_scenes([clip], Overrides(threshold=threshold))))) == seen


def test_the_polarity_chooses_between_dark_and_bright_animals():
    dark, bright = walks(8, objects=3), walks(8, seed=2, objects=2)

    def with_bright(pixels, time_s):
        for x, y in bright[round(time_s * FPS)].round().astype(int).tolist():
            cv2.circle(pixels, (x, y), 5, 255, -1)
        return pixels

    clip = drawn(dark).changed(with_bright)
    for polarity, paths in (("dark", dark), ("bright", bright)):
        assert_follows(watch(clip, learn_scenes([clip], Overrides(polarity=polarity))), paths)


def test_a_given_body_length_chooses_among_two_kinds():
    def with_large(pixels, time_s):
        return cv2.circle(pixels, (round(40 + 30 * time_s), 150), 16, 45, -1)

    clip = drawn(walks(8, objects=2)).changed(with_large)
    small, large = (learn_scenes([clip], Overrides(body_px=px))[0] for px in (BODY, 32))
    assert large.body.area * large.cell_px**2 > 4 * small.body.area * small.cell_px**2


def test_a_longer_step_keeps_the_id_of_one_that_leaps():
    paths = walks(3, objects=1, size=(200, 300))
    paths[20:] += (45, 0)
    slow = [drawn(walks(1, objects=1).repeat(8, axis=0))]
    missed = [
        (counts(watch(drawn(paths), learn_scenes(slow, Overrides(max_step_px=px)))) == 0).sum()
        for px in (None, 60)
    ]
    assert missed[1] == 0 < missed[0]


@pytest.mark.parametrize("form", ["rectangle", "circle", "mask", "transparent mask"])
def test_only_the_region_is_tracked_in_pixels_of_the_whole_picture(form, tmp_path):
    inside = walks(10, objects=3, size=(140, 140)) + np.array([220, 80])
    paths = np.concatenate([inside, walks(10, objects=3, size=(150, 300))], axis=1)
    mask = cv2.rectangle(np.zeros((150, 200, 4), np.uint8), (100, 0), (200, 150), (255,) * 4, -1)
    mask[..., :3] |= np.uint8(255 * (form == "transparent mask"))
    cv2.imwrite(tmp_path / "mask.png", mask if form == "transparent mask" else mask[..., 0])
    roi = {"rectangle": "200, 0, 200, 300", "circle": "290,150,105"}.get(form, str(tmp_path / "mask.png"))
    clip = drawn(paths)
    assert_follows(watch(clip, learn_scenes([clip], Overrides(roi=roi))), inside)


@pytest.mark.parametrize(
    "roi", ["", "1,2", "left", "500,500,10,10", "10,10,-5", "nan,1,1", __file__, "x" * 300]
)
def test_a_bad_region_is_refused(roi):
    with pytest.raises(InputError, match=r"region|mask"):
        learn_scenes([reference()], Overrides(roi=roi))


def test_a_stored_look_sees_the_same(tmp_path):
    archive.save(tmp_path / "look", "look", looks()[0])
    clip, stored = drawn(walks(2)), archive.load(tmp_path / "look", {"look": SceneModel})
    assert np.array_equal(watch(clip, [stored])[-1].positions.xy, watch(clip)[-1].positions.xy)


@pytest.mark.parametrize(
    "damage", [{"width": 1}, {"count": 0}, {"speed": -1}, {"roi": np.ones(SIZE, np.uint8)}, {"height": 0}]
)
def test_a_look_checks_itself(damage):
    with pytest.raises(ValueError):
        replace(looks()[0], **damage)


@given(st.integers(1, 40), st.floats(0, 1))
def test_ranked_is_a_sort(count, share):
    stack = np.random.default_rng(count).integers(0, 256, (count, 4, 5), np.uint8)
    assert np.array_equal(ranked(stack, share), np.sort(stack, axis=0)[min(int(share * count), count - 1)])


@settings(max_examples=80)
@given(st.integers(1, 90), st.integers(1, 700), st.integers(1, 9), st.integers(1, 30), st.integers(0, 99))
def test_any_footage_is_tracked_or_refused(height, width, length, coarse, seed):
    rng = np.random.default_rng(seed)
    stack = (rng.random((length, height // coarse + 1, width // coarse + 1)) ** (1 + seed) * 255).astype(
        np.uint8
    )
    clip = Clip([Frame(i, i / 10, cv2.resize(picture, (width, height))) for i, picture in enumerate(stack)])
    overrides = Overrides(body_px=rng.choice([None, 1, 900]), threshold=rng.choice([None, None, 1, 254]))
    with suppress(InputError):
        assert all(np.isfinite(s.positions.xy).all() for s in watch(clip, learn_scenes([clip], overrides)))


def test_a_group_that_mostly_lies_in_a_heap_is_not_one_animal():
    look = {"body_px": 30, "aspect": 0.6}
    paths = walks(20, objects=4, body_px=30)
    heap = np.array([[0, 0], [15, 2], [2, 11], [16, 12]])
    paths[90:] = heap + np.linspace([60, 60], [200, 120], len(paths) - 90)[:, None]
    (learnt,) = learn_scenes([drawn(paths, **look)])
    assert learnt.count == 4 and learnt.body_px == pytest.approx(30, rel=0.15)


def test_a_heap_that_mostly_lies_in_one_place_is_not_background():
    paths = walks(20, objects=4, body_px=44)
    paths[80:] = np.array([[0, 0], [22, 3], [3, 20], [24, 21]]) + 120
    (learnt,) = learn_scenes([drawn(paths, body_px=44, aspect=0.7)])
    x, y = (round(place / learnt.cell_px) for place in (132, 131))
    assert learnt.background[y, x] > 0.9 * np.median(learnt.background)
