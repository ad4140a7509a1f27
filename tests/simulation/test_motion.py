import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arenawatch_trainer.simulation import balls
from arenawatch_trainer.simulation.sampling import joined
from arenawatch_trainer.simulation.scene import Episode, Scene


def speeds(times_s, paths):
    return np.linalg.norm(np.diff(paths, axis=0), axis=2) / np.diff(times_s)[:, None]


@pytest.mark.parametrize("system", ["swarm", "balls"])
@pytest.mark.parametrize("objects", [1, 2, 1000])
def test_every_object_stays_in_the_arena(system, objects):
    times_s, paths = Scene(system, 2, objects=objects, size=(1920, 1080)).paths()
    assert paths.shape == (60, objects, 2)
    assert np.allclose(times_s, np.arange(60) / 30)
    assert paths.min() >= 9 and (paths <= (1911, 1071)).all()


@pytest.mark.parametrize("system", ["swarm", "balls"])
def test_a_seed_is_one_motion_at_any_rate_size_and_duration(system):
    _, paths = Scene(system, 35, objects=5, seed=4).paths()
    _, other = Scene(system, 32, objects=5, seed=4, fps=10, size=(1440, 960), body_px=36).paths()
    assert np.allclose(other, 2 * paths[:960:3])
    assert not np.allclose(Scene(system, 1, objects=5, seed=5).paths()[1], paths[:30])


def test_chunks_join_without_a_seam():
    chunks = list(Scene("swarm", 100, fps=29.97).chunks())
    times_s, paths = joined(chunks)
    assert len(chunks) == 4 and np.allclose(np.diff(times_s), 1 / 29.97)
    jolts = np.linalg.norm(np.diff(paths, 2, axis=0), axis=2).mean(axis=1)
    assert jolts.max() < 4 * np.median(jolts)


def test_the_swarm_walks_in_bouts_and_mostly_keeps_its_distance():
    times_s, paths = Scene("swarm", 600, fps=10).paths()
    walking = speeds(times_s, paths) > 9
    assert 0.6 < walking.mean() < 0.9
    assert (walking[1:] == walking[:-1]).mean() > 0.9
    assert np.ptp(walking.mean(axis=0)) > 0.1
    apart = np.linalg.norm(paths[::5, :, None] - paths[::5, None], axis=3) + 1e3 * np.eye(20)
    by_chance = 19 * np.pi * 14**2 / (720 * 480)
    assert 0.1 * by_chance < (apart.min(axis=2) < 14).mean() < 0.7 * by_chance


def test_the_swarm_starts_as_it_goes_on():
    times_s, paths = Scene("swarm", 120, objects=1000, fps=5, size=(5091, 3394)).paths()
    speed = speeds(times_s, paths).mean(axis=1)
    assert speed[:5].mean() == pytest.approx(speed.mean(), rel=0.06)
    assert paths[0].std(axis=0) == pytest.approx(paths[-1].std(axis=0), rel=0.05)


@pytest.mark.parametrize("disturbances", [(), (Episode("freeze", 2),)])
def test_jitter_leaves_the_motion_alone(disturbances):
    scene = Scene(duration_s=5, jitter_px=0.5, disturbances=disturbances)
    assert (joined(scene.chunks())[1] - scene.paths()[1]).std() == pytest.approx(0.5, rel=0.05)


def test_chunks_are_not_limited_in_number():
    times_s, _ = next(Scene(duration_s=1e9).chunks())
    assert times_s[-1] < 30


@settings(max_examples=20)
@given(st.integers(0, 10**6))
def test_balls_conserve_energy_and_between_them_momentum(seed):
    rng, box = np.random.default_rng(seed), np.array([6.0, 5.0])
    places, velocities = rng.uniform(0.5, box - 0.5, (12, 2)), rng.normal(0, 2, (12, 2))
    energy, collisions = (velocities**2).sum(), 0
    for _ in range(100):
        after = velocities.copy()
        balls.collide(places, after)
        collisions += (after != velocities).any()
        assert after.sum(axis=0) == pytest.approx(velocities.sum(axis=0), abs=1e-9)
        balls.step(places, velocities, box)
        assert (velocities**2).sum() == pytest.approx(energy, rel=1e-12)
    assert collisions > 3


def test_balls_do_not_pass_through_each_other():
    times_s, paths = Scene("balls", 20, objects=8, body_px=50).paths()
    apart = np.linalg.norm(paths[:, :, None] - paths[:, None], axis=3) + 1e3 * np.eye(8)
    assert 42 < apart.min() < 51
    assert np.median((speeds(times_s, paths) ** 2).mean(axis=1)) == pytest.approx((balls.SPEED * 50) ** 2)
