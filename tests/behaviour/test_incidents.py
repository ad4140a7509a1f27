from hypothesis import given
from hypothesis import strategies as st

from arenawatch.behaviour.incidents.behaviour import BehaviourIncident
from arenawatch.behaviour.incidents.camera import CameraIncident
from arenawatch.behaviour.incidents.incident import Rules
from arenawatch.behaviour.scorer import Explanation


def play(levels, settled=True):
    """Feed one score a second for the cause `faster`."""
    incidents, events = BehaviourIncident("tank", Rules()), []
    for time_s, level in enumerate(levels):
        scores, holds = {"faster": level}, {"faster": level / 0.65}
        events += incidents.step(time_s, scores, holds, settled, lambda _: Explanation("Why.", 0, {}))
    return events + incidents.finish(len(levels))


def test_a_score_that_hovers_at_the_threshold_is_one_incident():
    events = play([0.3, *[1.1, 0.7] * 50, *[0.3] * 10])
    assert [(event.state, event.cause) for event in events] == [("firing", None), ("resolved", "recovered")]


def test_a_startle_every_minute_is_reported_every_time():
    assert sum(event.state == "firing" for event in play([1.5, 1.5, *[0.3] * 58] * 10)) == 10


def test_only_a_clearly_worse_score_is_an_update():
    assert [event.score for event in play([1.1] * 9 + [1.4] * 9 + [2.0] * 9)] == [1.1, 2.0, None]


def test_nothing_recovers_until_the_windows_have_filled():
    assert play([1.1, *[0] * 60], settled=False)[-1].cause == "source_ended"


@given(st.lists(st.floats(0, 3), max_size=200))
def test_every_incident_fires_once_and_resolves_once_in_order(levels):
    events = play(levels)
    assert bool(events) == any(level >= 1 for level in levels)
    assert [event.source_s for event in events] == sorted(event.source_s for event in events)
    for incident in {event.incident for event in events}:
        first, *middle, last = (event.state for event in events if event.incident == incident)
        assert (first, last) == ("firing", "resolved")
        assert set(middle) <= {"updated"}


def test_a_flapping_camera_is_one_incident():
    incidents, events = CameraIncident("tank"), []
    for time_s in range(1000):
        down = time_s < 600 and time_s % 12 < 4
        events += incidents.lost(time_s, "no_frames", "Gone.") if down else incidents.seen(time_s)
    assert [event.state for event in events] == ["firing", "resolved"]
