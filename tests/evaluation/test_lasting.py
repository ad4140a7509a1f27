"""Trials of slow changes, single animals and arenas."""

import json
from dataclasses import replace

import numpy as np
import pytest

import arenawatch
from arenawatch.observations import Legend, Tracks
from arenawatch_trainer.data.references import Piece
from arenawatch_trainer.evaluation.trials import stretches
from arenawatch_trainer.simulation.disturbances import DISTURBANCES, Paths
from arenawatch_trainer.simulation.lasting import paced_table, paced_tracks
from tests.casualties import renewed, table
from tests.commands import run
from tests.plates import plate_table
from tests.swarms import swarm


def test_an_activity_table_gets_the_lasting_trials(days_scene):
    done = run("evaluate", days_scene.normal, "-m", days_scene.model, "--onsets", 2, "--json")
    result = json.loads(done.stdout)
    assert result["calm_s"] == 8 * 3600 and not any(rate["trials"] for rate in result["disturbances"])
    named = {rate["name"]: rate["named"] for rate in result["lasting"]}
    assert [named[name] for name in ("lasting_fast2", "one_dies", "one_removed", "one_added")] == [2] * 4
    assert "arena_stops" not in named


def test_a_plate_gets_trials_of_one_arena_and_is_told_what_the_rest_need(tmp_path):
    arenawatch.train(plate_table(60, 0), tmp_path / "m")
    plate_table(40, 1).iloc[::-1].to_csv(tmp_path / "later.csv", index=False)
    lines = run("evaluate", tmp_path / "later.csv", "-m", tmp_path / "m", "--onsets", 2).stdout.splitlines()
    assert [line.count("2 of 2") for line in lines if line.strip().startswith("arena_")] == [2, 2]
    assert "Not tried: ramp0.7. A trial needs 63 minutes of unbroken footage." in lines


def test_counts_stay_whole_and_gaps_stay_gaps():
    amounts = np.random.default_rng(0).poisson(3, (4000, 3)).astype(float)
    amounts[::7] = np.nan
    for pace in (0.7, 2):
        changed = paced_table(table(amounts), np.array([0, 1]), 6000, lambda _, pace=pace: pace).amounts
        np.testing.assert_array_equal(changed % 1, amounts * 0)
        np.testing.assert_array_equal(changed[:100], amounts[:100])
        ratios = np.nansum(changed[100:], axis=0) / np.nansum(amounts[100:], axis=0)
        assert ratios == pytest.approx([pace, pace, 1], rel=0.05) and (changed[100:, 0] % 2 == 1).any()


@pytest.mark.parametrize("ids", [lambda tracks: tracks, renewed])
def test_a_lasting_pace_is_what_is_measured(ids):
    tracks = ids(Tracks.from_paths(*swarm(120, 1, fps=10)))
    slowed = paced_tracks(tracks, np.unique(tracks.ids), 20, lambda _: 0.5)
    before, after = (
        np.nanmean(np.linalg.norm(np.diff(each.between(20, 120).to_paths()[::3], axis=0), axis=2))
        for each in (tracks, slowed)
    )
    assert after / before == pytest.approx(0.5, abs=0.06)


def test_slowing_a_sleeper_leaves_its_jitter_at_two_frames_a_second():
    paths = np.array([[0.0, 0], [300, 60]]) + np.random.default_rng(0).normal(0, 0.3, (400, 2, 2))
    slowed = Paths(np.arange(400) / 2, paths).disturbed(DISTURBANCES["slow0.4"], 0)
    assert np.diff(slowed, axis=0).std() == pytest.approx(np.diff(paths, axis=0).std(), rel=0.1)


@pytest.mark.parametrize("name", DISTURBANCES)
def test_a_trial_keeps_arenas_names_and_dates_and_crosses_no_wall(name):
    times, paths = swarm(60, 1, fps=5, objects=8)
    paths[:, 4:, 0] += 1000
    tracks = Tracks.from_paths(times, paths)
    legend, arenas = Legend(tuple("abcdefghi"), ("left", "right")), (tracks.ids // 4).astype(np.int16)
    tracks = replace(tracks, ids=tracks.ids + 1, arenas=arenas, local_s=times + 1e9, legend=legend)
    (stretch,) = stretches([Piece("rack", tracks)], 1)
    trial = stretch.with_(DISTURBANCES[name])
    assert trial.legend == legend and np.array_equal(trial.local_s, trial.times_s + 1e9)
    assert np.array_equal(trial.arenas, trial.ids > 4) and np.array_equal(trial.arenas, trial.xy[:, 0] > 900)
