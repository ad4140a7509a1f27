from dataclasses import replace
from itertools import islice

import cv2
import numpy as np
import pytest

from arenawatch.core.errors import EndedEarlyError, InputError
from arenawatch.observations import Frame
from arenawatch.sources.opening import open_source
from arenawatch.sources.video.encoding import VideoWriter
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
    reference,
    rests,
    shifted,
    walks,
    watch,
)


def grain(pixels, level):
    return np.random.default_rng(int(pixels.sum())).normal(level, 1.5, pixels.shape)


def half_covered(pixels, _):
    pixels[:, : pixels.shape[1] // 2] = 6
    return pixels


def elsewhere(pixels, _):
    tiles = np.random.default_rng(0).integers(60, 220, (9, 13), np.uint8)
    return cv2.resize(tiles, pixels.shape[::-1], interpolation=cv2.INTER_NEAREST) + grain(pixels, 0)


def spray(pixels, _):
    drops = np.random.default_rng(int(pixels.sum())).random(pixels.shape) < 0.012
    return np.where(cv2.dilate(drops.view(np.uint8), np.ones((5, 5), np.uint8)), 40, pixels)


FAULTS = {
    "lights out": (lambda p, t: 0.02 * p + grain(p, 0), {"dark"}),
    "cloth": (lambda p, t: grain(p, 110), {"covered"}),
    "half covered": (half_covered, {"covered"}),
    "washed out": (lambda p, t: p * 8.0, {"glare"}),
    "blur": (lambda p, t: cv2.GaussianBlur(p, (0, 0), p.shape[1] / 120) + grain(p, 0), {"defocused"}),
    "bump": (lambda p, t: shifted(p, p.shape[1] / 40, p.shape[1] / 70), {"bumped"}),
    "sideways bump": (lambda p, t: shifted(p, -p.shape[1] / 30, 0), {"bumped"}),
    "another scene": (elsewhere, {"wrong_scene"}),
    "spray": (spray, {"crowded", "covered", "wrong_scene"}),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_named_and_still_animals_are_found_again_after_it(name):
    change, codes = FAULTS[name]
    paths = rests(7)
    sights = watch(drawn(paths).changed(change, 2.2, 5))
    assert set(faults(sights)[36:75]) <= codes and not counts(sights)[36:75].any()
    good = np.r_[:33, 80 : len(paths)]
    assert_follows([sights[i] for i in good], paths[good])


def test_a_fault_that_is_there_from_the_start_is_seen():
    assert set(faults(watch(drawn(walks(2), arena=1)))) == {"wrong_scene"}


def test_a_slight_shift_is_followed():
    def lines(pixels, _):
        return pixels * (1 - 0.6 * (np.indices(pixels.shape) % 100 // 2 == 20).any(axis=0))

    paths, known = walks(6), learn_scenes([reference().changed(lines)])
    sights = watch(drawn(paths).changed(lines).changed(lambda p, t: shifted(p, 2, -2), 2), known)
    assert_follows(sights, paths)


def test_specks_that_leave_the_scene_visible_are_crowded():
    def specks(pixels, _):
        places = (np.indices(pixels.shape) + 6) % 15
        return np.where((places[0] < 4) & (places[1] < 5), 40, pixels)

    codes = faults(watch(drawn(walks(3)).changed(specks, 1, 2)))
    assert set(codes[FPS : 2 * FPS]) == {"crowded"} and not any(codes[:FPS] + codes[-5:])


def test_a_floor_that_changes_over_two_hours_is_no_fault():
    before, after = (drawn(rests(1), arena=arena).pictures for arena in (0, 1))
    vision = FrontEnd(looks())
    for i, share in enumerate(np.linspace(0, 1.2, 3000).clip(max=1)):
        pixels = cv2.addWeighted(before[i % FPS].pixels, 1 - share, after[i % FPS].pixels, share, 0)
        assert len(vision.see(Frame(i, 3.0 * i, pixels)).positions.ids) == COUNT


@pytest.mark.parametrize("encoding", [{"crf": 15, "preset": "ultrafast"}, {"crf": 33}])
def test_another_encoder_is_no_fault_and_a_compressed_freeze_is_not_frozen(encoding, tmp_path):
    def encoded(clip, name, **options):
        with VideoWriter(tmp_path / name, FPS, **options) as writer:
            for frame in clip.frames():
                writer.write(frame.pixels)
        return open_source(tmp_path / name)

    paths = walks(8)
    paths[45:] = paths[45]
    known = learn_scenes([encoded(reference(), "reference.mp4", crf=23)])
    assert_follows(watch(encoded(drawn(paths), "later.mp4", **encoding), known), paths)


def test_a_card_over_one_side_covers():
    def card(pixels, _):
        pixels[:, :170] = grain(pixels, 150)[:, :170]
        return pixels

    assert set(faults(watch(drawn(walks(1)).changed(card)))) == {"covered"}


def test_an_arena_from_which_all_have_gone_is_no_fault():
    paths = walks(5)
    paths[30:] = np.nan
    sights = watch(drawn(paths))
    assert not any(faults(sights)) and not counts(sights)[30:].any()


def test_a_huddle_is_no_fault():
    paths = walks(12)
    middle = paths.mean(axis=1, keepdims=True)
    paths = middle + (paths - middle) * np.interp(np.arange(len(paths)), [0, 75], [1, 0.12])[:, None, None]
    sights = watch(drawn(paths))
    assert not any(faults(sights)) and np.median(counts(sights)[-30:]) >= COUNT - 1


def repeating(clip):
    return clip.changed(lambda p, t: clip.pictures[30].pixels, 2)


def test_a_noisy_camera_that_repeats_is_frozen():
    sights = watch(repeating(drawn(walks(4))))
    assert set(faults(sights)[40:]) == {"frozen"} and sights[40].repeated and not sights[29].repeated


@pytest.mark.parametrize(("frozen_s", "seed"), [(3, 5), (100, 1)], ids=["moved meanwhile", "long asleep"])
def test_still_animals_are_found_again_after_a_freeze(frozen_s, seed):
    before, paths = drawn(rests(2)).pictures, rests(2, seed)
    frozen = [replace(before[-1], time_s=2 + i / 2) for i in range(2 * frozen_s)]
    after = [replace(frame, time_s=frame.time_s + 2 + frozen_s) for frame in drawn(paths, seed=1).pictures]
    sights = watch(Clip(before + frozen + after))
    assert faults(sights)[-len(after) - 1] == "frozen"
    assert_follows(sights[-20:], paths[-20:])


def test_repeats_prove_nothing_if_the_reference_had_no_noise():
    sights = watch(repeating(drawn(walks(4), noise=0)), looks(noise=0))
    assert not any(faults(sights)) and all(sight.repeated for sight in sights[31:])
    assert (counts(sights)[31:] == COUNT).all()


def test_repeats_prove_nothing_if_the_source_has_lost_its_noise():
    assert not any(faults(watch(repeating(drawn(walks(4), noise=0)))))


@pytest.mark.parametrize("scale", [0.5, 0.75, 1.5, 4])
def test_another_resolution_gives_positions_in_its_own_pixels(scale):
    paths = (walks(4) + 0.5) * scale - 0.5
    clip = drawn(paths, size=tuple(round(side * scale) for side in SIZE), body_px=BODY * scale)
    sights = watch(clip)
    assert_follows(sights, paths, radius=BODY * scale / 2)
    assert (followers(sights, paths, radius=scale) >= 0).mean() > 0.9


def test_another_frame_rate():
    paths = walks(15)
    assert_follows(watch(Clip(drawn(paths).pictures[::3])), paths[::3])


def test_another_aspect_ratio_is_refused():
    with pytest.raises(InputError, match=r"400×225.*400×300.*aspect ratio"):
        watch(drawn(walks(1), size=(400, 225)))


@pytest.mark.parametrize("night", ["dim", "infrared"])
def test_the_picture_chooses_the_look_and_ids_carry_over(night):
    def by_night(paths):
        return drawn(paths).changed(lambda p, t: p * 0.4) if night == "dim" else drawn(paths, bright=True)

    known = learn_scenes([reference(), by_night(walks(20, seed=2)), drawn(walks(10, seed=3))])
    assert len(known) == 2
    for paths in (walks(6), rests(6)):
        day, dark = drawn(paths).pictures, by_night(paths).pictures
        sights = watch(Clip(day[:33] + dark[33:66] + day[66:]), known)
        assert [sight.scene for sight in sights] == [0] * 33 + [1] * 33 + [0] * 24
        assert_follows(sights, paths)


def test_a_night_in_which_all_sleep_can_be_learnt_beside_a_day():
    def night(seed):
        return drawn(rests(3, seed)).changed(lambda p, t: p * 0.4)

    sights = watch(night(5), learn_scenes([night(4), reference()]))
    assert_follows(sights, rests(3, 5))


REAL = ["ant1.mp4", "mouse1.mp4", "crowd_take1.mp4", "zebrafish8_a.avi", "spiders2.mp4"]


@pytest.mark.parametrize("name", REAL)
def test_faults_in_real_scenes(data, name):
    footage = open_source(data / "video" / name)
    known, frames = learn_scenes([footage]), list(islice(footage.frames(), 30, 34))
    clip = Clip([replace(frame, time_s=i * 2 / FPS) for i, frame in enumerate(frames)])
    seen = {key: faults(watch(clip.changed(FAULTS[key][0], 0.1), known)) for key in FAULTS if key != "spray"}
    assert not any(codes[0] for codes in seen.values())
    assert {key: codes[-1] for key, codes in seen.items() if codes[-1] not in FAULTS[key][1]} == {}


def told(sight):
    return sight.fault, sight.repeated, sight.positions.ids.tolist(), sight.positions.xy.round(6).tolist()


@pytest.mark.parametrize("name", FAULTS)
def test_reading_ahead_changes_nothing(name):
    clip, vision = drawn(walks(5)).changed(FAULTS[name][0], 1.3, 2.9), FrontEnd(looks())
    assert [told(sight) for sight in watch(clip)] == [told(vision.see(frame)) for frame in clip.frames()]


def test_frames_that_were_read_ahead_are_not_lost_when_the_source_fails():
    def frames():
        yield from drawn(walks(2)).pictures[:8]
        raise EndedEarlyError("cut")

    seen = []
    with pytest.raises(EndedEarlyError):
        for frame, sight in FrontEnd(looks()).see_all(frames(), whole=True):
            seen.append((frame.index, frame.shape[::-1], len(sight.positions.ids)))
    assert seen == [(index, SIZE, COUNT) for index in range(8)]


def test_a_trembling_camera_does_not_move_the_animals():
    rng, clip = np.random.default_rng(0), drawn(walks(6))
    trembling = clip.changed(lambda pixels, _: shifted(pixels, *rng.uniform(-1, 1, 2)), 1)
    steady, shaken = ([np.sort(s.positions.xy, axis=0) for s in watch(each)] for each in (clip, trembling))
    errors = [(a - b).mean(axis=0) for a, b in zip(steady, shaken, strict=True) if len(a) == len(b)]
    assert len(errors) > 80 and np.diff(errors[20:], axis=0).std() < 0.4  # half of the shake's own


def test_only_a_repeat_that_passes_is_a_stall():
    paths = walks(7)
    paths[20:24], paths[60:] = paths[19], paths[59]
    stalled = np.flatnonzero([sight.misleading for sight in watch(drawn(paths))]).tolist()
    assert stalled[:4] == [20, 21, 22, 23] and stalled[4] == 60 and stalled[-1] <= 60 + 1.4 * FPS


def test_a_black_floor_without_its_lamp_is_dark():
    def infrared(pixels, _):
        lit = cv2.circle(np.maximum(pixels - (np.median(pixels) - 10), 0) / 2 + 5, (200, 150), 145, 35, 5)
        return lit + grain(pixels, 0) * 4

    known = learn_scenes([reference(bright=True).changed(infrared)])
    clip = drawn(walks(3), bright=True).changed(infrared).changed(lambda p, t: grain(p, 0.7) * 7, 1)
    assert set(faults(watch(clip, known))[:FPS]) == {None} and faults(watch(clip, known))[-1] == "dark"


def test_a_group_that_stops_and_goes_on_without_a_jump_is_believed_the_next_time():
    moving = np.arange(8 * FPS) % (2 * FPS) < 1.4 * FPS
    misleading = [sight.misleading for sight in watch(drawn(walks(9)[moving.cumsum()]))]
    assert any(misleading[: 2 * FPS]) and not any(misleading[2 * FPS + 1 :])


def test_rolling_bands_of_light_are_no_shake():
    def walls(pixels, _):
        return cv2.rectangle(pixels, (4, 4), (SIZE[0] - 5, SIZE[1] - 5), 120, 3)

    def bands(pixels, time_s):
        return pixels * (1 + 0.08 * np.sin(2 * np.pi * (np.arange(SIZE[1]) / 117 + 4 * time_s)))[:, None]

    clip = drawn(rests(4)).changed(walls).changed(bands)
    sights = watch(clip, learn_scenes([reference().changed(walls)]))
    assert np.ptp([sight.positions.xy.mean(axis=0) for sight in sights[5:]], axis=0).max() < 0.2


@pytest.mark.parametrize("end_s", [2.2, 4])
def test_the_frames_of_a_knock_are_not_judged(end_s):
    def tiles(pixels, _):
        return pixels * (1 - 0.15 * (np.indices(pixels.shape) % 50 < 2).any(axis=0))

    clip = drawn(walks(4)).changed(tiles).changed(lambda pixels, _: shifted(pixels, 3, 2), 2, end_s)
    sights = watch(clip, learn_scenes([reference().changed(tiles)]))
    misleading = np.flatnonzero([sight.misleading for sight in sights])
    assert not any(faults(sights)) and misleading[0] == 2 * FPS and misleading[-1] < 2.6 * FPS
