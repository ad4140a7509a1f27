"""The pipeline on pictures: what is the camera's fault, what is behaviour, and which scene applies."""

import cv2
import numpy as np
import pytest

from arenawatch.core.errors import InputError
from arenawatch.model.schema import load_model
from arenawatch.observations import Frame
from arenawatch.pipeline import Pipeline
from arenawatch.sources.opening import open_source
from arenawatch_trainer.simulation.disturbances import Disturbance, Paths
from arenawatch_trainer.simulation.rendering import render, write_video
from arenawatch_trainer.simulation.scene import Scene
from tests.commands import run
from tests.swarms import ONE_ALERT, story

VIEW = {"size": (360, 240), "body_px": 12}
NIGHT = {"bright": True, "arena": 1}


def paths_at(duration_s, seed, pace=lambda _: 1.0):
    times, paths = Scene(duration_s=duration_s, objects=12, fps=15, seed=seed, **VIEW).paths()
    return times, Paths(times, paths).disturbed(Disturbance("", pace=pace), 0)


def watch(model, frames, spoil=lambda pixels, _: pixels):
    pipeline = Pipeline(load_model(model))
    return pipeline.push_observations(
        pipeline.see(Frame(f.index, f.time_s, spoil(f.pixels, f.time_s))) for f in frames
    )


@pytest.mark.parametrize(
    "spoil",
    [
        lambda pixels: pixels // 50,
        lambda pixels: np.full_like(pixels, 90),
        lambda pixels: cv2.GaussianBlur(pixels, (0, 0), 6),
        lambda pixels: np.roll(pixels, (25, 30), axis=(0, 1)),
    ],
    ids=["dark", "covered", "defocused", "bumped"],
)
def test_a_spoilt_picture_is_a_camera_incident_with_no_verdict(scene, spoil):
    outcome = watch(
        scene.model, open_source(scene.normal).frames(), lambda p, t: spoil(p) if 10 <= t < 20 else p
    )
    assert story(outcome) == [("camera", "firing"), ("camera", "resolved")]
    assert outcome.events[0].onset_s == pytest.approx(10, abs=1.5)
    scores, times = np.array(outcome.scores), np.array(outcome.times_s)
    assert np.isnan(scores[(times > 11.5) & (times < 20)]).sum() == ((times > 11.5) & (times < 20)).sum() > 30
    assert np.isfinite(scores[times > 25]).all()


def test_a_repeated_picture_is_never_normal_and_names_the_camera(scene):
    frames = list(open_source(scene.normal).frames())[:300]
    outcome = watch(scene.model, frames, lambda pixels, t: frames[150].pixels if t > 10 else pixels)
    (alert, *_) = outcome.events
    assert 10 < alert.source_s < 14
    assert alert.details.get("fault") == "frozen" or "camera has frozen" in alert.reason


@pytest.mark.parametrize(
    "light", [lambda t: 1 - t / 90, lambda t: 0.55 if t % 20 > 10 else 1], ids=["drift", "switch"]
)
def test_changing_light_is_not_behaviour_and_a_freeze_under_it_is(scene, light):
    frames = render(*paths_at(45, 4, lambda t: np.where(t > 35, 0.02, 1)), **VIEW)
    outcome = watch(scene.model, frames, lambda pixels, t: cv2.convertScaleAbs(pixels, alpha=light(t)))
    assert story(outcome) == ONE_ALERT
    assert 35 < outcome.events[0].source_s < 40


def test_an_emptied_arena_under_a_good_picture_is_behaviour(scene):
    times, paths = paths_at(40, 4)
    paths[times > 15] = np.nan
    outcome = watch(scene.model, render(times, paths, **VIEW))
    assert story(outcome) == ONE_ALERT
    assert "0 in view, usually 12" in outcome.events[0].reason


@pytest.mark.parametrize("factor", [0.75, 2])
def test_another_resolution_gives_the_same_alert(scene, factor):
    def resize(pixels, _):
        return cv2.resize(pixels, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)

    assert watch(scene.model, open_source(scene.normal).frames(), resize).events == []
    alert = watch(scene.model, open_source(scene.disturbed).frames(), resize).events[0]
    assert scene.onset_s < alert.source_s < scene.onset_s + 2


def test_another_aspect_ratio_is_refused(scene):
    with pytest.raises(InputError, match="aspect ratio"):
        watch(scene.model, open_source(scene.normal).frames(), lambda pixels, _: pixels[:, :240])


def test_the_picture_chooses_between_day_and_night(tmp_path):
    write_video(tmp_path / "day.mp4", render(*paths_at(70, 1), **VIEW), 15)
    write_video(tmp_path / "night.mp4", render(*paths_at(70, 2, lambda _: 0.25), **VIEW, **NIGHT), 15)
    run("train", tmp_path / "day.mp4", tmp_path / "night.mp4", "-o", tmp_path / "model")
    # Night falls at 25 s and ends at 55 s; from 85 s the animals behave as at night, in daylight.
    times, paths = paths_at(100, 3, lambda t: np.where(((t > 27) & (t < 58)) | (t > 85), 0.25, 1))
    pairs = zip(render(times, paths, **VIEW), render(times, paths, **VIEW, **NIGHT), strict=True)
    outcome = watch(tmp_path / "model", (night if 25 < day.time_s < 55 else day for day, night in pairs))
    assert story(outcome) == ONE_ALERT
    assert 85 < outcome.events[0].source_s < 92


def test_a_camera_that_stalls_for_moments_is_not_behaviour(scene):
    rng, shown = np.random.default_rng(0), []

    def stall(pixels, time_s):
        if time_s < 4 or time_s % 5 > 0.5:
            shown[:] = [pixels]
        return shown[0] | rng.integers(0, 2, pixels.shape, np.uint8)  # as a second encoding changes it

    outcome = watch(scene.model, open_source(scene.normal).frames(), stall)
    assert outcome.events == [] and np.isfinite(outcome.scores[20:]).all()
