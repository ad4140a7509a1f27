import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from arenawatch.sources.video.clock import ArrivalStamps, Clock


def times(stamps_s, rate=10, waited_s=None):
    clock = Clock(rate)
    return [clock.tick(stamp_s, waited_s) for stamp_s in stamps_s]


@pytest.mark.parametrize(
    "stamps_s",
    [
        [50, 50.1, 50.2, 50.3, 50.4],
        [None, 7, 7.1, None, 7.3],
        [9, 9.1, 0, 0.1, 0.2],
        [0, 900, 900.1, 900.2, 900.3],
        [0, 0.1, 5000, 0.3, 0.4],
        [3, 3, 3, 3, 3],
    ],
)
def test_broken_timestamps_are_stepped_over(stamps_s):
    assert times(stamps_s) == pytest.approx([0, 0.1, 0.2, 0.3, 0.4])


def test_a_real_pause_and_a_time_lapse_are_kept():
    assert times([0, 0.1, 4.1, 4.2]) == pytest.approx([0, 0.1, 4.1, 4.2])
    assert times([0, 60, 120], rate=1 / 60) == [0, 60, 120]
    assert np.diff(times(range(0, 600, 60), rate=25))[-5:] == pytest.approx(60)


def test_a_cameras_pause_is_real_only_if_the_wait_was():
    assert times([0, 0.1, 4.1], waited_s=4)[-1] == pytest.approx(4.1)
    assert times([0, 0.1, 4.1], waited_s=0.1)[-1] == pytest.approx(0.2)


@given(st.lists(st.none() | st.floats(-1e6, 1e6), min_size=1))
def test_any_timestamps_give_a_clock_that_rises_from_zero(stamps_s):
    times_s = times(stamps_s)
    assert times_s[0] == 0
    assert (np.diff(times_s) > 0).all()


def test_arrival_times_lose_their_jitter_and_keep_their_pace_and_pauses():
    sent_s = 1000 + np.arange(400) / 12 + 3 * (np.arange(400) >= 200)
    arrived_s = sent_s + np.random.default_rng(0).uniform(0, 0.04, 400)
    stamps_s = np.array(list(map(ArrivalStamps(), arrived_s)))
    assert abs(stamps_s - sent_s).max() < 0.05
    assert np.diff(stamps_s[250:]).std() < np.diff(arrived_s[250:]).std() / 5
