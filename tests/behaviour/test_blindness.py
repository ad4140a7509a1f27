"""Footage with holes either still shows a change, or raises a camera incident. It never just looks calm."""

from dataclasses import replace

import numpy as np
import pytest

import arenawatch
from arenawatch.behaviour.detector import Outcome
from arenawatch.observations import Tracks
from arenawatch.pipeline import Pipeline
from arenawatch_trainer.simulation.disturbances import DISTURBANCES
from arenawatch_trainer.simulation.rendering import render
from tests.behaviour.test_footage import VIEW, paths_at, watch
from tests.swarms import ONE_ALERT, scan, story, swarm, swarm_model

FOUR_IN_TEN = replace(DISTURBANCES["third_stop"], share=0.4)
RHYTHMS = [(0.25, 4), (1.5, 4), (2.5, 6.3), (2.5, 10), (5, 15), (9, 22)]


def with_holes(times, paths, hole_s, every_s, frames_come):
    hidden = (times > 20) & (times % every_s < hole_s)
    return (
        (times, np.where(hidden[:, None, None], np.nan, paths))
        if frames_come
        else (times[~hidden], paths[~hidden])
    )


@pytest.mark.parametrize("frames_come", [False, True])
@pytest.mark.parametrize(("hole_s", "every_s"), RHYTHMS)
def test_evidence_is_carried_across_short_gaps(hole_s, every_s, frames_come):
    outcome = scan(*with_holes(*swarm(200, 3, (FOUR_IN_TEN, 160)), hole_s, every_s, frames_come))
    alerts = [event for event in outcome.events if (event.kind, event.state) == ("behaviour", "firing")]
    assert [160 < alert.source_s < 190 for alert in alerts] == [True]


@pytest.mark.parametrize("frames_come", [False, True])
@pytest.mark.parametrize(("hole_s", "every_s"), [(2.5, 6.3), (1.6, 2), (14, 24)])
def test_many_short_losses_are_one_camera_incident(hole_s, every_s, frames_come):
    assert story(scan(*with_holes(*swarm(200, 3), hole_s, every_s, frames_come))) == [("camera", "firing")]


def test_a_picture_that_keeps_changing_its_scene_is_a_camera_incident():
    tracks, pipeline, outcome = Tracks.from_paths(*swarm(150, 3)), Pipeline(swarm_model()), Outcome()
    for turn in range(15):
        outcome.extend(
            pipeline.push_tracks(
                replace(tracks.between(10 * turn, 10 * turn + 10), scene=[None, 0][turn % 2])
            )
        )
    assert story(outcome) == [("camera", "firing")]


def test_a_picture_that_goes_black_for_moments_hides_nothing(scene):
    times, paths = paths_at(70, 4)
    paths[times > 40, :5] = paths[times > 40][0, :5]
    outcome = watch(scene.model, render(times, paths, **VIEW), lambda p, t: p * (t < 10 or t % 4 > 0.25))
    assert story(outcome) == ONE_ALERT
    assert 40 < outcome.events[0].source_s < 60


def test_a_fall_to_one_frame_a_second_is_cannot_see_at_once():
    watcher, states = arenawatch.Watcher(swarm_model()), {}
    for frame, (time_s, xy) in enumerate(zip(*swarm(40, 3), strict=True)):
        if time_s < 30 or frame % 15 == 0:
            states[round(time_s, 3)] = watcher.push_positions(xy, time_s).state
    assert states[29] == "normal"
    assert {states[second] for second in range(33, 40)} == {"cannot_see"}
    assert watcher.status.objects == 20
