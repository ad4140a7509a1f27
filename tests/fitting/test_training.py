import numpy as np
import pytest

from arenawatch.behaviour.fast.settings import Settings
from arenawatch.core.errors import InputError
from arenawatch.model.schema import load_model
from arenawatch_trainer.fitting.regimes import group_pieces
from arenawatch_trainer.simulation.disturbances import Disturbance
from arenawatch_trainer.training import fit_model
from tests.swarms import ONE_ALERT, piece, scan, story, swarm, swarm_model


def test_a_model_is_the_same_after_saving_and_loading(tmp_path):
    swarm_model().save(tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    assert loaded.identity == swarm_model().identity
    np.testing.assert_allclose(scan(*swarm(30, 2), loaded).scores, scan(*swarm(30, 2)).scores, atol=1e-9)


def test_the_forecast_beats_no_change_and_the_mean_on_held_out_footage():
    held_out = swarm_model().regimes[0].held_out
    at_2_s = list(held_out.horizons_s).index(2.0), 0
    assert held_out.errors[at_2_s] < min(held_out.no_change_errors[at_2_s], held_out.mean_errors[at_2_s])


@pytest.mark.parametrize("lengths_s", [[20], [5, 5, 5, 5]])
def test_20_s_in_all_is_enough_to_catch_a_freeze(lengths_s):
    model = fit_model([piece(f"{i}.csv", *swarm(length_s, i)) for i, length_s in enumerate(lengths_s)]).model
    held_out = model.regimes[0].held_out
    assert held_out.errors[-3].mean() < 1.5 * held_out.mean_errors[-3].mean() + 1e-9  # the equation is sane
    outcome = scan(*swarm(70, 9, ("freeze", 60)), model)
    assert story(outcome) == ONE_ALERT
    assert outcome.events[0].source_s > 60


def test_references_that_cannot_teach_anything_are_refused():
    times, paths = swarm(30, 1)
    one_frame_ids = np.full((100, 100, 2), np.nan)
    one_frame_ids[range(100), range(100)] = paths[:100, 0]
    for pieces, message in [
        ([piece("a", *swarm(19, 1))], "19.0 s .* at least 20 s"),
        ([piece("a", times, paths * 0 + paths[0])], "Nothing moves"),
        ([piece("a", times, paths * np.nan)], "followed from frame to frame"),
        ([piece("a", np.arange(100) * 0.3, one_frame_ids)], "followed from frame to frame"),
        ([piece("a", times, paths), piece("b", *swarm(60, 2, fps=1))], "b has only 1 frames a second"),
        ([piece("a", *swarm(2, seed)) for seed in range(15)], "too short"),
    ]:
        with pytest.raises(InputError, match=message):
            fit_model(pieces)


@pytest.mark.parametrize(("objects", "duration_s", "body_px"), [(1, 600, 18), (1000, 30, 3)])
def test_one_object_or_a_thousand(objects, duration_s, body_px):
    shape = {"objects": objects, "body_px": body_px, "fps": 5}
    model = fit_model([piece("a", *swarm(duration_s, 1, **shape))]).model
    outcome = scan(*swarm(50, 2, (Disturbance("", pace=lambda _: 0.0), 20), **shape), model)
    assert story(outcome) == ONE_ALERT
    assert outcome.events[0].source_s > 20


def test_a_frozen_camera_is_caught_even_where_long_rests_are_normal():
    bouts = Disturbance("", pace=lambda t: 1.0 * (t % 40 < 10))
    model = fit_model([piece("a", *swarm(400, 1, (bouts, 0), objects=1))]).model
    times, paths = swarm(120, 2, (bouts, 0), objects=1)
    paths[times > 70] = paths[times > 70][0]
    outcome = scan(times, paths, model)
    assert story(outcome) == ONE_ALERT
    assert 70 < outcome.events[0].source_s < 90
    assert "camera has frozen" in outcome.events[0].reason


@pytest.mark.parametrize("change", ["freeze", "startle"])
def test_a_few_odd_seconds_are_pointed_out_and_do_not_blunt_the_model(change):
    training = fit_model([piece("a.csv", *swarm(240, 1, (change, 100, 106)))])
    (odd,) = training.findings[0].odd
    assert odd.name == "a.csv"
    assert 95 < odd.start_s < 100.5 < odd.end_s < 116
    for again in (change, "slow0.4", "fast2"):
        outcome = scan(*swarm(45, 3, (again, 30)), training.model)
        assert 30 < outcome.events[0].source_s < 36


def test_several_references_are_all_normal_and_so_is_passing_between_them():
    feeding, resting = Disturbance("", pace=lambda _: 2.0), Disturbance("", pace=lambda _: 0.35)
    pieces = [
        piece("day", *swarm(150, 1)),
        piece("day 2", *swarm(60, 5)),
        piece("feeding", *swarm(150, 2, (feeding, 0))),
    ]
    model = fit_model([*pieces, piece("night", *swarm(150, 3, (resting, 0)))]).model
    assert sorted(regime.references for regime in model.regimes) == [
        ("day", "day 2"),
        ("feeding",),
        ("night",),
    ]
    outcome = scan(*swarm(260, 4, (feeding, 40, 90), (resting, 130, 180), ("freeze", 240)), model)
    assert story(outcome) == ONE_ALERT
    assert 240 < outcome.events[0].source_s < 246


def test_hundreds_of_short_files_fall_into_their_regimes():
    times, paths = swarm(1500, 1, fps=5)
    clips = zip(np.split(times, 300), np.split(paths, 300), strict=True)
    pieces = [piece(str(i), t, xy if i % 2 else xy / 10) for i, (t, xy) in enumerate(clips)]
    groups = [[int(each.name) for each in group] for group in group_pieces(pieces, Settings(0.2))]
    assert groups == [list(range(0, 300, 2)), list(range(1, 300, 2))]


def test_a_second_regime_leaves_the_shortest_channels_on():
    resting = Disturbance("", pace=lambda _: 0.35)
    model = fit_model([piece("day", *swarm(300, 1)), piece("night", *swarm(150, 3, (resting, 0)))]).model
    assert len(model.regimes) == 2
    twitch = Disturbance("", pace=lambda t: np.where(t < 0.3, 3.0, 1.0))
    assert 30 < scan(*swarm(40, 4, (twitch, 30)), model).events[0].source_s < 30.9


def test_a_part_of_the_group_stopping_in_the_reference_is_left_out():
    found = fit_model([piece("a.csv", *swarm(400, 1, ("third_stop", 200, 215)))]).findings[0]
    assert [(round(odd.start_s, -1), round(odd.end_s, -1)) for odd in found.odd] == [(200, 220)]


def test_a_freeze_is_caught_in_a_group_of_which_most_often_rest():
    most_rest = Disturbance("", pace=lambda t: 1.0 * (t % 70 > 35), share=0.67)
    model = fit_model([piece("a", *swarm(400, 1, (most_rest, 0), objects=6))]).model
    (alert, *_) = scan(*swarm(140, 2, (most_rest, 0), ("freeze", 120), objects=6), model).events
    assert 120 < alert.source_s < 135
