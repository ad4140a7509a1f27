"""Single animals in simulated tanks, plates and activity tables."""

from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arenawatch.behaviour.animals.model import AnimalModel
from arenawatch.behaviour.animals.scorer import AnimalScorer
from arenawatch.model import archive
from arenawatch.observations import Legend, Tracks
from arenawatch_trainer.fitting.animals import USUAL_BUDGET, fit_animals
from arenawatch_trainer.simulation.casualties import CASUALTIES, one_dies, one_dies_in_table, one_removed
from tests.casualties import DAY_S, by_the_minute, cases, renewed, swapped, table

FPS, ONSET_S, HOUR_S = 5, 103, 3600
TRACKERS = {"true": lambda tracks: tracks, "swapped": swapped, "renewed": renewed}


def swim(duration_s, seed, animals=6, pace=lambda _: 1, missing=0.3):
    """Animals that wander at 60 px/s in a tank of 500 px. `pace` maps times (frames, 1) to a factor."""
    rng, times_s = np.random.default_rng(seed), np.arange(duration_s * FPS) / FPS
    headings = rng.normal(0, 0.3, (len(times_s), animals)).cumsum(axis=0) + rng.uniform(0, 7, animals)
    moves = 60 / FPS * pace(times_s[:, None]) * np.exp(1j * headings)
    free = np.stack([moves.real, moves.imag], axis=2).cumsum(axis=0) + rng.uniform(0, 500, (animals, 2))
    paths = np.abs(free % 1000 - 500) + rng.normal(0, 0.5, free.shape)
    paths[rng.random(paths.shape[:2]) < missing] = np.nan
    return Tracks.from_paths(times_s, paths)


def pausing(start_s, end_s, who):
    return lambda times_s: 1 - ((times_s >= start_s) & (times_s < end_s)) * np.isin(np.arange(6), who)


@cache
def tank():
    return fit_animals([swim(400, seed=1)])


def flies(days, seed, animals=16):
    """Return beam crossings a minute: bouts and naps by day, and far longer sleep at night."""
    rng, minutes = np.random.default_rng(seed), np.arange(days * 1440)
    waking = np.where(minutes % 1440 < 720, 0.1, 0.01)
    awake, amounts = np.ones(animals, bool), np.zeros((len(minutes), animals))
    for minute in minutes:
        awake ^= rng.random(animals) < np.where(awake, 0.1, waking[minute])
        amounts[minute] = awake * rng.poisson(3, animals)
    return table(amounts)


@cache
def tubes():
    return fit_animals([flies(2, seed=1)])


def story(found):
    return [(case.cause, case.ids, case.end_s == np.inf) for case in found]


@pytest.mark.parametrize("tracker", TRACKERS)
@pytest.mark.parametrize("name", CASUALTIES)
def test_each_casualty_is_one_lasting_alert_whatever_the_tracker_does_with_ids(name, tracker):
    befall, cause = CASUALTIES[name]
    (case,) = cases(tank(), TRACKERS[tracker](befall(swim(700, seed=2), 3, ONSET_S, 0)))
    assert (case.cause, case.end_s) == (cause, np.inf)
    assert case.start_s - ONSET_S < (500 if cause == "slower" else 300)
    if tracker == "true":
        assert case.ids == ["6" if cause == "more" else "3"]
        assert abs(case.told.onset_s - ONSET_S) < 40


@pytest.mark.parametrize("tracker", TRACKERS)
def test_a_rest_of_two_minutes_names_nobody(tracker):
    assert cases(tank(), TRACKERS[tracker](swim(600, seed=3, pace=pausing(100, 220, [1, 4])))) == []


@pytest.mark.parametrize("who", [range(6), range(5)])
def test_a_group_that_stops_names_nobody(who):
    assert cases(tank(), swim(900, seed=3, pace=pausing(100, 900, who))) == []


def test_an_empty_picture_gets_no_verdict():
    (verdicts,) = AnimalScorer(tank()).push(swim(400, seed=3, missing=1))
    assert np.isnan(verdicts.scores).all()
    assert not verdicts.settled.any()
    assert not verdicts.holds.any()


@pytest.mark.parametrize("befall", [one_dies, one_removed])
def test_the_event_has_the_source_s_own_name_and_the_last_place(befall):
    tracks = befall(replace(swim(400, seed=4), legend=Legend(tuple("abcdef"))), 2, ONSET_S)
    (case,) = cases(tank(), tracks)
    until = tracks.between(0, case.start_s)
    assert case.ids == ["c"]
    assert case.told.reason.startswith("Animal c has not ")
    assert np.allclose(case.told.details["positions"], until.xy[until.ids == 2][-1:], atol=0.01)


def test_an_alert_ends_when_the_animal_moves_and_does_not_teach_such_rests():
    first, second = pausing(100, 500, [2, 3]), pausing(600, 900, [4])
    found = cases(tank(), swim(900, seed=5, pace=lambda times_s: first(times_s) * second(times_s)))
    assert sorted(story(found)) == [
        ("stopped", ["2"], False),
        ("stopped", ["3"], False),
        ("stopped", ["4"], True),
    ]
    assert 500 < found[0].end_s <= 540


def test_each_further_death_is_its_own_alert_and_a_body_taken_out_is_not():
    tracks = swim(1100, seed=6)
    for animal in range(3):
        tracks = one_dies(tracks, animal, 50 + 250 * animal, seed=animal)
    found = cases(tank(), one_removed(tracks, 0, 400))
    assert story(found) == [("stopped", [name], True) for name in "012"]
    assert len({case.subject for case in found}) == 3


def test_an_animal_that_was_never_there_is_missed_without_a_name():
    assert story(cases(tank(), swim(300, seed=7, animals=5))) == [("fewer", [], True)]


@pytest.mark.parametrize("befall", [one_dies, one_removed])
def test_an_alert_survives_a_restart_with_new_ids_and_a_new_clock(befall):
    tracks, before, after = befall(swim(600, seed=8), 1, 50), AnimalScorer(tank()), AnimalScorer(tank())
    (case,) = cases(None, tracks.between(0, 400), scorer=before)
    after.recall(before.remember())
    later = tracks.between(400, 600)
    (again,) = cases(None, replace(later, times_s=later.times_s - 400, ids=5 - later.ids), scorer=after)
    assert (again.subject, again.cause, again.ids) == (case.subject, case.cause, ["1"])
    assert (again.start_s, again.end_s) == (10, np.inf)
    assert again.told.onset_s == pytest.approx(50 - 400, abs=20)


def test_a_damaged_memory_is_ignored():
    scorer = AnimalScorer(tank())
    blank = scorer.remember()
    for memory in b"", b"\xc1 nonsense", blank[:-9], AnimalScorer(tubes()).remember():
        scorer.recall(memory)
        assert scorer.remember() == blank


def test_memory_does_not_grow_with_new_ids():
    scorer, tracks = AnimalScorer(tank()), renewed(swim(900, seed=9), every_s=5)
    cases(None, tracks.between(0, 100), scorer=scorer)
    size = len(scorer.remember())
    assert cases(None, tracks.between(100, 900), scorer=scorer) == []
    assert len(scorer.remember()) < size + 20


@settings(max_examples=8)
@given(st.lists(st.floats(0, 1), max_size=12), st.booleans())
def test_verdicts_do_not_depend_on_how_the_input_is_cut(cuts, as_table):
    source = swapped(one_dies(swim(350, seed=10), 0, 20))
    source = by_the_minute(source) if as_table else source

    def scores(edges_s):
        scorer = AnimalScorer(tank())
        blocks = [v for span_s in pairwise(edges_s) for v in scorer.push(source.between(*span_s))]
        return np.concatenate([np.c_[v.times_s, v.causes[:, 0], v.holds[:, 0]] for v in blocks])

    assert np.array_equal(scores([0, 350]), scores([0, *350 * np.sort(cuts), 350]))


def test_on_a_plate_the_other_wells_are_the_group():
    def plate(seed):
        tracks = swim(400, seed, animals=24)
        return replace(tracks, arenas=tracks.ids.astype(np.int16), legend=Legend(("1",) * 24))

    model = fit_animals([plate(1)])
    (verdicts,) = AnimalScorer(model).push(one_removed(one_dies(plate(2), 17, 50), 5, 50))
    alerts = [(arena, AnimalScorer.causes[cause]) for arena, cause, _ in verdicts.subjects(-1)]
    assert alerts == [(5, "fewer"), (17, "stopped")]
    assert np.flatnonzero(verdicts.scores[-1] >= 1).tolist() == [5, 17]


def test_in_a_rack_each_tank_is_its_own_group():
    def rack(seed, pace=lambda _: 1):
        tracks = swim(400, seed, animals=12, pace=pace)
        return replace(tracks, arenas=(tracks.ids // 4).astype(np.int16))

    asleep = rack(2, pace=lambda _: np.arange(12) >= 4)
    assert story(cases(fit_animals([rack(1)]), one_dies(asleep, 9, 50))) == [("stopped", ["9"], True)]


def test_a_model_judges_the_other_kind_of_source_too():
    tracks = swim(600, seed=11, pace=pausing(ONSET_S, 600, [3]))
    from_table = fit_animals([by_the_minute(swim(900, seed=1))])
    amounts = by_the_minute(tracks).amounts
    amounts[2:, 3] = 0.02 * amounts[0, 3]  # `measure` leaves a dead animal this much at most
    assert (
        story(cases(from_table, tracks)) == story(cases(tank(), table(amounts))) == [("stopped", ["3"], True)]
    )


def test_flies_may_sleep_for_hours_and_a_death_is_named_within_a_day():
    found = cases(tubes(), one_dies_in_table(flies(4, seed=2), 7, 1.5 * DAY_S))
    (case,) = (case for case in found if case.ids == ["7"])
    assert len(found) - 1 <= 4 * USUAL_BUDGET
    assert (case.cause, case.ids, case.end_s) == ("stopped", ["7"], np.inf)
    assert case.start_s < 2.5 * DAY_S
    assert case.told.details["positions"] == []


def test_deaths_in_the_reference_do_not_raise_the_limit():
    reference = flies(2, seed=1)
    for animal, onset_s in enumerate([0, 0.5 * DAY_S, 1.4 * DAY_S]):
        reference = one_dies_in_table(reference, animal, onset_s)
    reference.amounts[-5, 1] = 1  # a stray crossing in one of their tubes
    assert fit_animals([reference]).rest_limit_s < 1.1 * tubes().rest_limit_s


def test_a_reference_of_one_morning_does_not_cry_wolf_all_night():
    days = flies(2, seed=3)
    assert len(cases(fit_animals([days.between(0, 3 * HOUR_S)]), days.between(3 * HOUR_S, np.inf))) <= 1


def test_a_smaller_budget_waits_longer():
    assert fit_animals([swim(400, seed=1)], 0.01).rest_limit_s > tank().rest_limit_s


def test_there_is_no_model_without_a_group():
    nameless = replace(table(np.ones((50, 1))), legend=Legend())
    for reference in (
        swim(60, 1, animals=1),
        swim(60, 1, missing=1),
        swim(1, 1),
        nameless,
        table(np.zeros((50, 4))),
    ):
        assert fit_animals([reference]) is None


def test_the_model_is_stored_whole(tmp_path):
    archive.save(tmp_path / "model", "animals", tank())
    loaded = archive.load(tmp_path / "model", {"animals": AnimalModel})
    tracks = one_dies(swim(400, seed=2), 0, 20)
    assert cases(loaded, tracks) == cases(tank(), tracks) != []


def test_a_missing_animal_that_had_been_slow_does_not_take_the_id_of_another_that_lags():
    def pace(times_s):
        return 1 - 0.7 * np.where(
            times_s < 100, np.arange(6) == 0, (np.arange(6) == 1) & (times_s % 200 < 40)
        )

    tracks = one_removed(swim(1500, seed=12, pace=pace), 0, 100)
    assert story(cases(tank(), tracks)) == [("fewer", ["0"], True)]
