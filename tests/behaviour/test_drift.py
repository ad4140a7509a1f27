"""The seconds are judged against the last minutes, and a lasting change is one incident."""

import numpy as np
import pytest

from arenawatch.observations import Tracks
from arenawatch.pipeline import Pipeline
from arenawatch_trainer.simulation.disturbances import Disturbance
from tests.swarms import ONE_ALERT, ONE_INCIDENT, scan, story, swarm, swarm_model

FADING = Disturbance("", pace=lambda t: np.maximum(1 - 0.5 * t / 1500, 0.5))


def firings(outcome):
    return [event for event in outcome.events if event.state == "firing"]


@pytest.mark.parametrize("name", ["fast2", "slow0.4"])
def test_a_drift_is_one_slow_incident_and_blunts_nothing(name):
    outcome = scan(*swarm(1830, 5, (FADING, 0), (name, 1800), fps=5))
    drift, sudden = firings(outcome)
    assert (drift.details["scale"], sudden.details["scale"]) == ("slow", "fast")
    assert story(outcome) == 2 * ONE_ALERT


def test_a_second_emergency_during_a_lasting_change_is_its_own_and_the_recovery_is_none():
    outcome = scan(*swarm(1500, 5, ("slow0.4", 60, 700), ("freeze", 500, 520), fps=5))
    assert story(outcome) == [*ONE_ALERT, *ONE_INCIDENT, ONE_INCIDENT[1]]
    assert [round(event.onset_s, -1) for event in firings(outcome)] == [60, 500]
    assert outcome.events[-1].source_s > 700


def test_a_stop_that_lasts_is_one_incident_though_the_picture_freezes_now_and_then():
    times, paths = swarm(900, 5, ("freeze", 60), fps=5)
    for start_s in (400, 600):
        held = (times > start_s) & (times < start_s + 40)
        paths[held] = paths[held][0]
    assert story(scan(times, paths)) == ONE_ALERT


def test_a_brief_freeze_raises_nothing_afterwards():
    outcome = scan(*swarm(700, 5, ("freeze", 100, 140), fps=5))
    assert story(outcome) == ONE_INCIDENT and outcome.events[-1].source_s < 200


@pytest.mark.parametrize("name", ["huddle", "slow0.4", "one missing"])
def test_a_lasting_change_survives_a_restart(name):
    times, paths = swarm(800, 4, *[(name, 30)] * (name != "one missing"), fps=5)
    paths[times > 30, : int(name == "one missing")] = np.nan
    tracks, first = Tracks.from_paths(times, paths), Pipeline(swarm_model())
    last = first.push_tracks(tracks.between(0, 500)).events[-1]
    second = Pipeline(swarm_model(), open_incidents=[last], memory=first.remember())
    assert story(second.push_tracks(tracks.between(530, 800))) == []


def jittered(times, paths, px, start_s=0):
    noise = np.random.default_rng(0).normal(0, px, paths.shape)
    return times, paths + noise * (times >= start_s)[:, None, None]


@pytest.mark.parametrize(("px", "start_s"), [(1.3, 0), (2.6, 0), (2, 100)])
def test_more_jitter_is_not_behaviour(px, start_s):
    assert scan(*jittered(*swarm(300, 6), px, start_s)).events == []


def test_a_stop_under_much_jitter_is_told_as_one():
    outcome = scan(*jittered(*swarm(90, 6, ("freeze", 40)), 2.6))
    assert story(outcome) == ONE_ALERT and 40 < outcome.events[0].source_s < 50
    assert outcome.events[0].details["leading_cause"] in ("stopped", "slower")
