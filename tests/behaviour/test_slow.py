"""The slow model on made-up days, whose truth is known."""

from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arenawatch.behaviour.measures import Measures, measure_tracks
from arenawatch.behaviour.slow.model import SlowModel
from arenawatch.model import archive
from arenawatch.observations import Activity, Legend, Tracks
from arenawatch_trainer.fitting.slow.training import fit_slow
from arenawatch_trainer.simulation.scene import Scene
from tests.slow_cases import DAY, HOUR, MIDNIGHT, days, rows, scan, scorer_of


@cache
def model():
    return fit_slow([rows(days(2, seed=1), slice(-7))]).model  # a few minutes short


def during(start_h, end_h, factor):
    return lambda t: np.where((t >= start_h * HOUR) & (t < end_h * HOUR), factor, 1)


def test_dawn_dusk_and_the_meal_are_normal_at_their_hours():
    assert model().whole.daily
    assert not scan(model(), days(3, seed=2, first=2)).incidents


@pytest.mark.parametrize("late_min", [10, -10])
def test_a_timer_may_be_ten_minutes_off(late_min):
    assert not scan(model(), days(1, seed=3, late_s=60 * late_min)).incidents


@pytest.mark.parametrize("step_s", [HOUR, -HOUR])
@pytest.mark.parametrize("timer_follows", [True, False])
def test_summer_time_does_not_alert(step_s, timer_follows):
    def moved(times):
        return step_s * (times >= DAY + 2 * HOUR)

    table = days(3, seed=4, late_s=lambda t: -moved(t) * timer_follows)
    assert not scan(model(), replace(table, local_s=table.local_s + moved(table.times_s))).incidents


def test_a_meal_at_the_wrong_hour_alerts_and_resolves():
    result = scan(model(), days(1, seed=5, factor=during(14, 14 + 1 / 3, 2.2)))
    [(opened_s, cause, why)] = result.incidents
    assert cause == "faster"
    assert 14 * HOUR < opened_s <= 14 * HOUR + 300
    assert why.reason.endswith("since about 14:00.")
    assert result.share(15.5 * HOUR) == 0


def test_a_lasting_change_is_one_incident_with_its_size_and_onset():
    result = scan(model(), days(3, seed=6, factor=during(14 + 1 / 6, 99, 0.6)))
    [(opened_s, cause, why)] = result.incidents
    assert cause == "slower"
    assert why.onset_s == pytest.approx(14 * HOUR + 600, abs=300)
    assert why.details["observed"] / why.details["expected"] == pytest.approx(0.6, abs=0.12)
    assert "slower than usual at this hour, since about 14:1" in why.reason
    assert result.share(opened_s) == 1


def test_lights_that_stay_off_are_one_incident_though_the_nights_look_normal():
    result = scan(model(), days(3, seed=7, factor=lambda t: np.where(abs(t % DAY / HOUR - 14) <= 6, 0.25, 1)))
    [(opened_s, _, why)] = result.incidents
    assert opened_s < 9.5 * HOUR
    assert why.onset_s == pytest.approx(8 * HOUR, abs=1800)
    assert result.share(opened_s) == 1


def test_growth_is_followed_to_its_limit_and_a_decline_is_not():
    coarse = fit_slow([days(2, seed=1, bin_s=600, factor=lambda t: 1.05 ** (t / DAY - 2))]).model
    growing = scan(coarse, days(25, seed=8, bin_s=600, factor=lambda t: 1.05 ** (t / DAY)))
    assert growing.share(end_s=12 * DAY) < 0.02  # by when they are 1.8 times as active
    assert growing.share(21 * DAY) == 1
    declining = scan(coarse, days(12, seed=8, bin_s=600, factor=lambda t: 0.95 ** (t / DAY)))
    assert declining.delay_s(0) < 5 * DAY
    assert declining.share(6 * DAY) == 1


def test_one_death_in_a_very_steady_group_is_left_to_the_single_animal_model():
    amounts = np.random.default_rng(0).normal(100, 3, (300, 32))
    amounts[120:, 0] = 0
    table = replace(rows(days(1, seed=0), slice(300)), amounts=amounts)
    assert not scan(fit_slow([rows(table, slice(60))]).model, rows(table, slice(60, None))).incidents


def test_a_short_reference_says_so_and_watches_the_level():
    table = days(1, seed=9, factor=lambda t: 1 - 0.4 * np.clip(t / HOUR - 13, 0, 3) / 3)
    fit = fit_slow([rows(table, slice(600, 780))])
    assert not fit.model.whole.daily
    assert "does not know the daily rhythm" in fit.notes[0]
    result = scan(fit.model, rows(table, slice(780, 1190)))
    assert len(result.incidents) == 1
    assert result.share(15 * HOUR) == 1
    assert not np.any(fit.model.whole.routine(table.local_s))


def test_without_a_time_of_day_only_what_is_odd_at_any_hour_alerts():
    table, scorer = days(2, seed=10, factor=during(38, 48, 0.0)), scorer_of(model())
    result = scan(model(), replace(table, local_s=table.local_s * np.nan), scorer=scorer)
    assert 0 < result.delay_s(0) - 38 * HOUR < 1800
    assert ["--start" in note for note in scorer.notes] == [True]


def test_uneven_bins_gaps_of_days_and_several_references_teach_the_same_day():
    first, rng = days(1, seed=11), np.random.default_rng(0)
    starts = np.flatnonzero(np.append(True, rng.random(1439) < 0.5))
    uneven = replace(
        rows(first, starts),
        widths_s=60.0 * np.diff(starts, append=1440),
        amounts=np.add.reduceat(first.amounts, starts),
    )
    later = days(6, seed=12, first=3)
    fit = fit_slow([uneven, rows(later, (later.times_s < DAY / 2) | (later.times_s >= 5.5 * DAY))])
    assert fit.model.whole.daily
    assert "uneven" in fit.notes[0]
    result = scan(fit.model, rows(days(5, seed=13, factor=during(110, 120, 0.5)), np.r_[:700, 6000:7200]))
    assert 0 < result.delay_s(0) - 110 * HOUR < 1800


@pytest.mark.parametrize("bin_s", [10, 600, 3600])
def test_a_source_may_have_other_bins_than_the_reference(bin_s):
    table = days(2, seed=14, bin_s=bin_s, meal_h=99 if bin_s > 1200 else 9, factor=during(37, 48, 0.5))
    assert 0 < scan(model(), table).delay_s(0) - 37 * HOUR < 1800


def test_routine_knows_dawn_and_dusk():
    fall, rise = model().whole.routine(MIDNIGHT + HOUR * np.array([8, 14, 20]))
    assert (rise > 0.8).tolist() == [True, False, False]
    assert (fall[1:] > 0.8).tolist() == [False, True]
    assert max(fall[1], rise[1]) < 0.15


def test_the_equation_finds_how_fast_a_mood_fades():
    rng, mood = np.random.default_rng(0), np.zeros(4000)
    for i in range(1, len(mood)):
        mood[i] = mood[i - 1] * np.exp(-1 / 40) + rng.normal(0, 0.03)
    times, amounts = 60.0 * np.arange(len(mood)), np.exp(mood + rng.normal(0, 0.03, len(mood)))[:, None]
    table = Activity(times, np.full(len(times), 60.0), times * np.nan, amounts, np.zeros(1, int))
    assert fit_slow([table]).model.whole.steady.equation.coefficients[0, 0] == pytest.approx(
        -60 / 40, rel=0.3
    )


def test_the_course_is_in_the_tables_own_units():
    table, scorer = days(1, seed=15), scorer_of(model())
    list(scorer.push(table))
    course, (times_s, speeds) = scorer.course, model().whole.day()
    assert course.observed[:, 0] * 60 == pytest.approx(table.amounts.mean(axis=1))
    assert np.mean((course.low < course.observed) & (course.observed < course.high)) > 0.97
    assert 60 * speeds[times_s.searchsorted([3 * HOUR, 15 * HOUR])] == pytest.approx([5, 20], rel=0.12)


def test_tracks_and_their_table_judge_each_other_and_jitter_is_no_behaviour():
    times, paths = Scene("swarm", 2400, objects=10, fps=5, seed=1).paths()
    paths[9000:] = paths[9000] + (paths[9000:] - paths[9000]) / 2
    jitter = np.where(times < 1200, 0.1, 2)[:, None, None] * np.random.default_rng(0).normal(size=paths.shape)
    tracks = Tracks.from_paths(times, paths + jitter)
    measures = Measures.joined(bins.per_animal() for bins in measure_tracks([tracks]))
    clock = measures.time_s[::10], measures.width_s[::10], measures.local_s[::10]
    table = Activity(
        *clock, measures.activity.reshape(-1, 10), np.zeros(10, int), Legend(tuple("abcdefghij"))
    )
    means = replace(
        table, amounts=table.amounts.mean(axis=1, keepdims=True), legend=Legend(), arenas=np.zeros(1, int)
    )
    for reference in (tracks.between(0, 1200), rows(table, slice(20)), rows(means, slice(20))):
        for source in (tracks, table, means):
            assert 1800 < scan(fit_slow([reference]).model, source).delay_s(0) <= 2100


def test_arenas_share_a_model_and_alert_apart():
    def plate(table):
        arenas = np.arange(32) // 8
        return replace(table, arenas=arenas, amounts=table.amounts * (1 + arenas / 4))

    shared, table = fit_slow([plate(days(2, seed=1))], arenas=4).model, plate(days(1, seed=16))
    table.amounts[840:, 16:24] //= 2
    assert [len(scan(shared, table, arena=arena).incidents) for arena in range(4)] == [0, 0, 1, 0]
    # What all do together is the room: one incident, in the last column.
    table = plate(days(1, seed=16, factor=during(14, 24, 0.4)))
    assert [len(scan(shared, table, arena=arena).incidents) for arena in range(5)] == [0, 0, 0, 0, 1]


def test_a_looser_budget_raises_the_scores():
    table = rows(days(1, seed=20), slice(300))
    tight, loose = (scan(model(), table, scorer=scorer_of(model(), budget)) for budget in (0.01, 10))
    assert loose.scores.max() > 1.2 * tight.scores.max()


@settings(max_examples=8)
@given(st.lists(st.integers(0, 600), max_size=12), st.sampled_from([45, 60]))
def test_how_rows_are_grouped_changes_nothing(cuts, bin_s):
    table = rows(days(1, seed=17, bin_s=bin_s, factor=during(11, 11.5, 0.4)), slice(400, 1000))
    ends = [0, *sorted(cuts), 600]
    whole, pieces = (
        scan(model(), table),
        scan(model(), *(rows(table, slice(*e)) for e in pairwise(ends))),
    )
    assert pieces.scores == pytest.approx(whole.scores)
    assert [why.reason for *_, why in pieces.incidents] == [why.reason for *_, why in whole.incidents]


def test_an_alert_survives_a_restart_and_bad_memory_is_ignored():
    table, before, after = (
        days(1, seed=18, factor=during(11, 24, 0.6)),
        scorer_of(model()),
        scorer_of(model()),
    )
    [(*_, why)] = scan(model(), rows(table, slice(800)), scorer=before).incidents
    for memory in (b"", b"\x81\xa1a\xc4\x00", before.remember(), before.remember()[:-9]):
        after.recall(memory)
    rest = rows(table, slice(830, None))
    result = scan(model(), replace(rest, times_s=rest.times_s - 830 * 60), scorer=after)
    assert result.share() == 1
    assert result.incidents[0][2].onset_s + 830 * 60 == pytest.approx(why.onset_s)


def test_a_stored_model_gives_the_same_verdicts(tmp_path):
    archive.save(tmp_path / "slow.model", "slow", model())
    loaded, table = archive.load(tmp_path / "slow.model", {"slow": SlowModel}), rows(days(1, 19), slice(600))
    assert scan(loaded, table).scores.tolist() == scan(model(), table).scores.tolist()


@pytest.mark.parametrize("steps", [0, 1, 2, 5])
@pytest.mark.parametrize("amount", [0.0, 3.0, np.nan])
def test_a_tiny_or_lifeless_reference_gives_a_model_or_a_reason(steps, amount):
    table = rows(days(1, seed=0), slice(steps))
    table.amounts[:] = amount
    fit = fit_slow([table])
    assert fit.notes
    assert (fit.model is not None) == (steps > 0 and amount > 0)
    assert not fit.model or not scan(fit.model, table).incidents


@cache
def swarm():
    times, paths = Scene("swarm", 1800, objects=10, fps=5, seed=2).paths()
    return times, paths, fit_slow([Tracks.from_paths(times[:6000], paths[:6000])]).model


@pytest.mark.parametrize("pace", [0, 3])
@pytest.mark.parametrize(("start_s", "length_s"), [(1320, 20), (1380, 60), (1410, 60), (1490, 20)])
def test_a_brief_freeze_or_dash_is_left_to_the_fast_model(pace, start_s, length_s):
    times, paths, steady = swarm()
    paces = np.where((times >= start_s) & (times < start_s + length_s), pace, 1)[1:, None, None]
    tracks = Tracks.from_paths(times[1:], np.cumsum(np.diff(paths, axis=0) * paces, axis=0))
    assert not scan(steady, tracks.between(1200, 1800)).incidents


def test_a_verdict_bears_the_time_of_the_frame_that_brought_it():
    times, paths, steady = swarm()
    tracks, live = Tracks.from_paths(times[:1300], paths[:1300]), scorer_of(steady)
    arrivals = [(times[i], *v.times_s) for i in range(1300) for v in live.push(tracks.cut(i, i + 1))]
    assert arrivals == [(time_s, time_s) for time_s in scan(steady, tracks).times_s]
    assert len(arrivals) == 4


def test_a_reason_gives_the_speed_in_real_units():
    table, scorer = days(1, seed=21, factor=during(14, 24, 0.5)), scorer_of(model(), unit="mm", per_unit=30)
    [(*_, why)] = scan(model(), table, scorer=scorer).incidents
    assert f"({why.details['observed']:.3g} mm/s, against " in why.reason
    assert why.details["expected"] == pytest.approx(30 * 20 / 60, rel=0.1)


def test_wells_that_slow_together_are_named_sooner_than_one_alone():
    def delay_s(seed, slowed):
        table = replace(rows(days(1, seed=0, animals=24), slice(180)), arenas=np.arange(24))
        table.amounts[:] = np.random.default_rng(seed).normal(100, 12, table.amounts.shape)
        table.amounts[:, :slowed] *= 1 - 0.3 * np.clip(table.times_s / HOUR - 1, 0, 1)[:, None]
        shared = fit_slow([rows(table, slice(60))], arenas=24).model
        [verdicts] = scorer_of(shared).push(rows(table, slice(60, None)))
        assert verdicts.scores[:, slowed:24].max() < 1
        return verdicts.times_s[(verdicts.scores[:, :slowed] >= 1).argmax(axis=0)].mean() - HOUR

    together, alone = (np.mean([delay_s(seed, slowed) for seed in range(5)]) for slowed in (4, 1))
    assert together < alone - 120
