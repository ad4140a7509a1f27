"""What is behaviour and what is not, on simulated tracks."""

import re
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arenawatch.behaviour.detector import Outcome
from arenawatch.core.errors import InputError
from arenawatch.model.matching import check_units
from arenawatch.observations import Tracks
from arenawatch.pipeline import Pipeline
from arenawatch_trainer.simulation.disturbances import DISTURBANCES, RAMP_S
from tests.swarms import ONE_ALERT, ONE_INCIDENT, scan, story, swarm, swarm_model


def test_normal_footage_gets_a_verdict_within_5_s_and_no_alert():
    outcome = scan(*swarm(900, seed=2))
    assert outcome.events == []
    assert np.isnan(outcome.scores[0])
    assert np.isfinite(np.array(outcome.scores)[np.array(outcome.times_s) >= 5]).all()


@pytest.mark.parametrize("name", ["freeze", "fast2", "slow0.4", "startle", "pulse", "huddle"])
def test_a_disturbance_is_one_incident_with_its_cause_and_onset(name):
    outcome = scan(*swarm(130, 3, (name, 30, 70)))
    assert story(outcome) == ONE_INCIDENT
    first, last = outcome.events[0], outcome.events[-1]
    assert 30 < first.source_s < 42
    # A rhythm takes some cycles to show, and a huddle slows everything once it is drawn together.
    slowed = name == "huddle" and first.details["leading_cause"] == "slower"
    assert first.onset_s == pytest.approx(30 + RAMP_S * slowed, abs=4)
    telling = outcome.events if name in ("pulse", "huddle") else [first]
    assert {event.details["leading_cause"] for event in telling} & set(DISTURBANCES[name].causes)
    assert last.cause == "recovered"
    assert last.source_s > (33 if name == "startle" else 70)
    assert len({event.incident for event in outcome.events}) == 1


def test_the_reason_gives_the_figures_in_words_and_as_fields():
    alert = scan(*swarm(50, 3, ("slow0.4", 30))).events[0]
    finding = alert.details["findings"][0]
    assert 0.3 < finding["observed"] / finding["expected"] < 0.65
    assert alert.reason.startswith("Moving more slowly: ")
    assert "× expected" in alert.reason


def test_a_rhythm_is_told_by_its_period_and_a_stop_by_how_many_are_still():
    pulse, freeze = (
        " ".join(e.reason for e in scan(*swarm(70, 3, (name, 30))).events) for name in ("pulse", "freeze")
    )
    assert float(re.search(r"speed swings every ([\d.]+) s", pulse)[1]) == pytest.approx(2, rel=0.15)
    assert re.search(r"(1[89]|20) of 20 still", freeze)


@pytest.mark.parametrize("name", ["slow0.4", "huddle", "side"])
def test_a_lasting_change_never_becomes_normal(name):
    assert story(scan(*swarm(900, 4, (name, 30)))) == ONE_ALERT


@pytest.mark.parametrize("name", ["freeze", "fast2", "slow0.4", "huddle"])
def test_a_change_that_is_there_at_the_start_is_caught(name):
    times, paths = swarm(50, 5, (name, 0))
    assert story(scan(times[times > 20], paths[times > 20])) == ONE_ALERT


def swapped(times, paths, rng):
    for frame in rng.integers(len(times), size=120):
        pair = rng.choice(paths.shape[1], 2, replace=False)
        paths[frame:, pair] = paths[frame:, pair[::-1]]
    return times, paths


def all_swapped(times, paths, rng):
    for frame in range(200, len(times), 307):
        paths[frame:] = paths[frame:, rng.permutation(paths.shape[1])]
    return times, paths


def renumbered(times, paths, rng):
    later = (times % 40 > 20)[:, None, None]
    return times, np.concatenate([np.where(later, np.nan, paths), np.where(later, paths, np.nan)], axis=1)


def jumping(times, paths, rng):
    for frame in rng.integers(len(times), size=200):
        paths[frame : frame + rng.integers(1, 8), rng.integers(paths.shape[1])] += rng.uniform(-200, 200, 2)
    return times, paths


def dropped(times, paths, rng):
    kept = rng.random(len(times)) > 0.25
    for frame in rng.integers(len(times), size=12):
        kept[frame : frame + rng.integers(5, 70)] = False
    return times[kept], paths[kept]


def gappy(times, paths, rng):
    for frame in rng.integers(len(times), size=400):
        paths[frame : frame + rng.integers(1, 30), rng.integers(paths.shape[1])] = np.nan
    paths[1000:1040] = np.nan
    return times, paths


@pytest.mark.parametrize("fault", [swapped, all_swapped, renumbered, jumping, dropped, gappy])
def test_faults_of_tracking_are_not_behaviour_and_hide_none(fault):
    outcome = scan(*fault(*swarm(260, 6, ("freeze", 240)), np.random.default_rng(0)))
    assert [part for part in story(outcome) if part[0] == "behaviour"] == ONE_ALERT
    assert 240 < next(event.source_s for event in outcome.events if event.kind == "behaviour") < 247


@pytest.mark.parametrize("fps", [5, 7.5, 10, 12.5, 24, 60])
def test_another_frame_rate_just_works(fps):
    outcome = scan(*swarm(200, 12, ("slow0.4", 180), fps=fps))
    assert story(outcome) == ONE_ALERT
    assert outcome.events[0].source_s > 180


@pytest.mark.parametrize(("fps", "kept"), [(2, lambda t: t >= 0), (15, lambda t: t % 5 < 2)])
def test_far_too_few_frames_is_cannot_see(fps, kept):
    times, paths = swarm(40, seed=7, fps=fps)
    outcome = scan(times[kept(times)], paths[kept(times)])
    assert story(outcome) == [("camera", "firing")]
    assert np.isnan(outcome.scores).all()


@pytest.mark.parametrize(("change", "cause"), [(-1, "fewer"), (-8, "fewer"), (3, "more")])
def test_a_lasting_change_in_the_count_is_behaviour(change, cause):
    times, paths = swarm(150, seed=8, objects=23)
    changed = (times > 40) & (times < 110)
    paths[~changed, 20:] = np.nan
    paths[changed, 20 + change :] = np.nan
    outcome = scan(times, paths)
    assert story(outcome) == ONE_INCIDENT
    assert outcome.events[0].details["leading_cause"] == cause
    assert f"{20 + change} in view, usually 20" in outcome.events[0].reason
    assert outcome.events[0].onset_s == pytest.approx(40, abs=3)


def test_a_freeze_after_one_has_gone_missing_is_its_own_incident():
    times, paths = swarm(220, 9, ("freeze", 100, 115), ("freeze", 190))
    paths[times > 20, 0] = np.nan
    outcome = scan(times, paths)
    assert story(outcome) == [*ONE_ALERT, *ONE_INCIDENT, *ONE_ALERT]
    missing, *freezes = (event for event in outcome.events if event.state == "firing")
    assert missing.details["leading_cause"] == "fewer"
    for onset_s, freeze in zip((100, 190), freezes, strict=True):
        assert onset_s < freeze.source_s < onset_s + 5
        assert freeze.details["leading_cause"] in ("stopped", "slower")


def test_glimpses_too_short_to_judge_are_cannot_see():
    times, paths = swarm(40, seed=7)
    paths[times % 4.5 > 1.5] = np.nan
    outcome = scan(times, paths)
    assert story(outcome) == [("camera", "firing")]
    assert np.isnan(outcome.scores).all()


def test_losing_sight_withholds_the_verdict_and_never_resolves_behaviour():
    times, paths = swarm(160, 10, ("freeze", 20, 50))
    paths[(times > 40) & (times < 90)] = np.nan
    outcome = scan(times, paths)
    assert story(outcome) == [*ONE_ALERT, ("camera", "firing"), ("camera", "resolved"), ONE_INCIDENT[1]]
    assert np.isnan([s for t, s in zip(outcome.times_s, outcome.scores, strict=True) if 43 < t < 90]).all()


def test_after_a_restart_an_open_incident_keeps_its_id_and_does_not_fire_again():
    times, paths = swarm(120, 11, ("freeze", 10, 70))
    before = scan(times[times < 40], paths[times < 40]).events
    after = scan(times[times > 45], paths[times > 45], open_incidents=before[-1:])
    assert story(after) == ONE_INCIDENT[1:]
    assert after.events[-1].incident == before[0].incident
    assert after.events[-1].source_s > 70


def test_a_muted_camera_opens_nothing_until_it_is_unmuted():
    tracks, pipeline = Tracks.from_paths(*swarm(60, 11, ("freeze", 10))), Pipeline(swarm_model())
    pipeline.mute(True)
    assert pipeline.push_tracks(tracks.between(0, 40)).events == []
    pipeline.mute(False)
    assert story(pipeline.push_tracks(tracks.between(40, 60))) == ONE_ALERT


def test_a_larger_budget_lowers_the_threshold():
    strict, usual, loose = (
        np.nanmax(scan(*swarm(30, 2), false_alarms_per_day=r).scores) for r in (0.01, 1, 24)
    )
    assert strict < usual < loose
    with pytest.raises(InputError, match="between"):
        scan(*swarm(5, 2), false_alarms_per_day=float("nan"))


@pytest.mark.parametrize("factor", [0.05, 20])
def test_tracks_in_other_units_are_refused(factor):
    times, paths = swarm(30, 2, ("huddle", 0))
    check_units(swarm_model(), Tracks.from_paths(times, paths))
    with pytest.raises(InputError, match="units"):
        check_units(swarm_model(), Tracks.from_paths(times, paths * factor))


def comparable(outcome):
    return [(e.kind, e.state, e.source_s, e.onset_s, e.reason) for e in outcome.events]


@settings(max_examples=10)
@given(st.lists(st.integers(1, 900), max_size=30), st.integers(0, 5))
def test_frames_give_the_same_results_however_they_are_grouped(cuts, seed):
    rng = np.random.default_rng(seed)
    tracks = Tracks.from_paths(*dropped(*gappy(*swarm(90, seed, ("fast2", 20, 35)), rng), rng))
    whole, parts, pipeline = Pipeline(swarm_model()).push_tracks(tracks), Outcome(), Pipeline(swarm_model())
    edges = sorted({0, *(cut % len(tracks) for cut in cuts), *range(300, 340), len(tracks)})
    for start, stop in pairwise(edges):
        parts.extend(pipeline.push_tracks(tracks.cut(start, stop)))
    assert parts.times_s == whole.times_s
    np.testing.assert_allclose(parts.scores, whole.scores, atol=1e-6)
    assert comparable(parts) == comparable(whole) != []


@settings(max_examples=5)
@given(st.permutations(range(20)))
def test_scores_do_not_depend_on_the_ids(ids):
    tracks = Tracks.from_paths(*swarm(30, seed=2))
    renamed = replace(tracks, ids=np.array(ids, np.int32)[tracks.ids] * 1000)
    first, second = (Pipeline(swarm_model()).push_tracks(each).scores for each in (tracks, renamed))
    np.testing.assert_allclose(first, second, atol=1e-6)


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from([0, 1e-6, 1, 1e3, 1e9]), st.floats(0, 1))
def test_wild_positions_give_a_finite_score_or_no_verdict(seed, size, missing):
    rng = np.random.default_rng(seed)
    paths = (rng.normal(size=(200, rng.integers(1, 60), 2)) * size).cumsum(axis=0)
    paths[rng.random(paths.shape[:2]) < missing] = np.nan
    pipeline = Pipeline(swarm_model())
    outcome = pipeline.push_tracks(Tracks.from_paths(np.arange(200) / 10, paths))
    assert not np.isinf(outcome.scores).any()
    assert all("nan" not in event.reason for event in outcome.events)
    assert (pipeline.status.state in ("normal", "alert")) == np.isfinite(outcome.scores[-1])


@pytest.mark.parametrize(("hidden_s", "events"), [(20, []), (70, ONE_ALERT)])
def test_one_that_is_hidden_at_the_start_is_given_time_to_show(hidden_s, events):
    times, paths = swarm(60, seed=8)
    paths[times < hidden_s, 0] = np.nan
    assert story(scan(times, paths)) == events


def test_each_further_loss_is_reported_with_the_present_count():
    times, paths = swarm(260, seed=8)
    for start_s, missing in [(30, 3), (100, 8), (170, 15)]:
        paths[times > start_s, :missing] = np.nan
    events = [event for event in scan(times, paths).events if event.details["leading_cause"] == "fewer"]
    for start_s, left in [(30, 17), (100, 12), (170, 5)]:
        reasons = [event.reason for event in events if start_s < event.source_s < start_s + 70]
        assert reasons and all(f" {left} in view, usually 20" in reason for reason in reasons)
