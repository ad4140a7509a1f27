from dataclasses import fields, replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arenawatch.behaviour.measures import Measures, measure_activity, measure_tracks
from arenawatch.observations import Activity, Tracks
from arenawatch_trainer.simulation.scene import Scene


@cache
def swarm():
    return Scene("swarm", 120, objects=8, fps=30, seed=1).paths()


def shaken(paths, jitter_px, missing=0.0):
    rng = np.random.default_rng(0)
    lost = rng.random(paths.shape[:2])[..., None] < missing
    return np.where(lost, np.nan, paths + rng.normal(0, jitter_px, paths.shape))


def per_arena(times, paths, bin_s=60):
    return Measures.joined(b.per_arena() for b in measure_tracks([Tracks.from_paths(times, paths)], bin_s))


def per_animal(times, paths):
    return Measures.joined(b.per_animal() for b in measure_tracks([Tracks.from_paths(times, paths)]))


def length(paths):
    return np.linalg.norm(np.diff(paths, axis=0), axis=2).sum(axis=0).mean()


@pytest.mark.parametrize("every", [1, 2, 4, 6])
@pytest.mark.parametrize(("jitter_px", "missing"), [(0, 0), (0.3, 0.3), (1, 0), (2, 0.3)])
def test_activity_is_the_true_distance_at_any_frame_rate(every, jitter_px, missing):
    times, paths = swarm()
    measures = per_arena(times[::every], shaken(paths[::every], jitter_px, missing))
    assert measures.activity.sum() == pytest.approx(length(paths[::6]), rel=0.04)
    assert measures.objects.tolist() == [8, 8]
    assert measures.coverage == pytest.approx(1 - missing, abs=0.03)


@pytest.mark.parametrize("noise", ["white", "whole pixels", "lingering"])
def test_a_dead_animal_goes_nowhere(noise):
    times, paths = swarm()
    paths = paths.copy()
    paths[:, 0] = 100.2
    white = shaken(paths, 2)
    lingering = np.apply_along_axis(np.convolve, 0, white - paths, np.ones(6) / 6, "same")
    noisy = {"white": white, "whole pixels": shaken(paths, 0.2).round(), "lingering": paths + lingering}
    measures = per_animal(times, noisy[noise])
    dead = measures.id == 0
    assert measures.activity[dead].mean() < 0.01 * measures.activity[~dead].mean()
    assert measures.moving_share[dead].max() < 0.05 < 0.7 < measures.moving_share[~dead].mean()


def test_hops_and_crawls_count_but_swaps_and_stray_points_do_not():
    times = np.arange(600) / 5
    rng = np.random.default_rng(0)
    hops = np.cumsum(10 * np.exp(2j * np.pi * rng.random((600, 3))) * (rng.random((600, 3)) < 0.15), axis=0)
    points = np.column_stack([hops + 400 * np.arange(3), 400j + times])
    paths = np.stack([points.real, points.imag], axis=2)
    faulty = shaken(paths, 0.3)
    faulty[200:, :2] = faulty[200:, 1::-1].copy()
    faulty[[100, 350, 500], 2] += 300
    measures = per_animal(times, faulty)
    assert measures.activity[measures.id < 3].sum() / 3 == pytest.approx(length(paths[:, :3]), rel=0.04)
    assert measures.activity[measures.id == 3].sum() == pytest.approx(120, rel=0.04)


def test_bins_end_with_a_partial_one_and_skip_a_gap():
    times = np.concatenate([np.arange(0, 50, 0.1), np.arange(86_400, 86_470, 0.1)])
    paths = np.stack([3 * times, 0 * times], axis=1)[:, None]
    measures = per_arena(times, paths)
    assert measures.time_s.tolist() == [0, 86_400, 86_460]
    assert measures.activity == pytest.approx([180, 180, 30], rel=0.01)
    assert measures.coverage == pytest.approx([5 / 6, 1, 1 / 6], rel=0.01)


def test_each_arena_has_its_own_row_and_an_empty_one_is_unknown():
    times = np.arange(300) / 5
    tracks = Tracks.from_paths(times, times[:, None, None] * np.array([[1.0, 0], [0, 4], [0, 6]]))
    tracks = replace(tracks, arenas=np.array([0, 2, 2], np.int16)[tracks.ids], local_s=times + 9 * 3600)
    measures = Measures.joined(bins.per_arena(3) for bins in measure_tracks([tracks]))
    assert measures.speed == pytest.approx([1, np.nan, 5], nan_ok=True, rel=1e-3)
    assert measures.objects.tolist() == [1, 0, 2]
    assert measures.local_s == pytest.approx(9 * 3600)


def test_frames_without_animals_are_no_measure_of_stillness():
    measures = per_arena(np.arange(600) / 5, np.full((600, 2, 2), np.nan))
    assert np.isnan(measures.activity).all()
    assert measures.coverage.tolist() == [0, 0]


@settings(max_examples=15)
@given(st.lists(st.integers(0, 900), max_size=30), st.sampled_from([0.7, 10, 60]))
def test_how_frames_are_grouped_changes_nothing(cuts, bin_s):
    times, paths = swarm()
    tracks = Tracks.from_paths(times[::4], shaken(paths[::4], 1, 0.3))
    ends = [0, *sorted(cuts), 900]
    whole, pieces = (
        Measures.joined(bins.per_animal() for bins in measure_tracks(blocks, bin_s))
        for blocks in ([tracks], map(tracks.cut, ends[:-1], ends[1:]))
    )
    for field in fields(Measures):
        np.testing.assert_allclose(getattr(pieces, field.name), getattr(whole, field.name), atol=1e-6)


def test_a_table_of_uneven_bins_is_shared_out_and_missing_rows_are_allowed_for():
    times, widths = np.array([0.0, 30, 120]), np.array([30.0, 90, 30])
    amounts = np.array([[3, 6], [9, np.nan], [3, 6]])
    table = Activity(times, widths, times + 3600, amounts, np.zeros(2, int))
    measures = measure_activity(table).per_arena()
    assert measures.activity == pytest.approx([8, 6, 4.5])
    assert measures.coverage == pytest.approx([0.75, 1, 0.5])
    assert measures.local_s.tolist() == [3600, 3660, 3720]
