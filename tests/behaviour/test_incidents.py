import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from arenawatch.behaviour.incidents.behaviour import BehaviourIncidents
from arenawatch.behaviour.incidents.camera import CameraIncident
from arenawatch.behaviour.incidents.incident import Rules
from arenawatch.behaviour.scorer import Explanation, Verdicts


def step(incidents, time_s, levels, scale="fast", cause="faster", onset_s=0, settled=True):
    """Give each arena, in the order A1, A2, …, or else the whole picture, a score for one cause."""
    causes = np.reshape(levels, (1, -1, 1))
    columns = [f"A{i + 1}" for i in range(len(levels))] if np.ndim(levels) else [None]
    why = Explanation("Why.", onset_s, {})
    verdicts = Verdicts(
        np.array([time_s]),
        causes[..., 0],
        causes,
        causes / 0.65,
        np.full(causes.shape[:2], settled),
        lambda *_: why,
    )
    return incidents.step(scale, [cause], columns, verdicts, 0, ())


def play(levels, settled=True):
    """Feed one score a second."""
    incidents = BehaviourIncidents("tank", Rules(), (), ())
    events = [
        e for time_s, level in enumerate(levels) for e in step(incidents, time_s, level, settled=settled)
    ]
    return events + incidents.finish(len(levels))


def test_what_a_slower_scorer_sees_of_the_same_change_joins_its_incident_and_holds_it_open():
    incidents = BehaviourIncidents("tank", Rules(), (), ())
    events = step(incidents, 100, 1.2, "fast", "stopped", 99) + step(
        incidents, 400, 1.1, "slow", "slower", 60
    )
    events += step(incidents, 500, 0.1, "fast", "stopped")
    assert [event.state for event in events] == ["firing"]
    assert [event.state for event in step(incidents, 900, 0.1, "slow", "slower")] == ["resolved"]


def test_a_sudden_change_during_a_slow_one_is_its_own_incident():
    incidents = BehaviourIncidents("tank", Rules(), (), ())
    events = step(incidents, 4000, 1.1, "slow", "slower", 1000) + step(
        incidents, 5000, 1.2, "fast", "stopped", 4999
    )
    assert [(event.state, event.details["scale"]) for event in events] == [
        ("firing", "slow"),
        ("firing", "fast"),
    ]


def test_one_tank_in_alert_hides_no_slow_change_of_the_whole_rack():
    incidents = BehaviourIncidents("rack", Rules(), ["A1", "A2"], ())
    events = step(incidents, 10, [1.2, 0], onset_s=9) + step(incidents, 60, 1.1, cause="place", onset_s=50)
    events += step(incidents, 9000, 1.1, "slow", "slower", 8000)
    assert [event.reason for event in events] == ["A1: Why.", "The arenas together: Why."]
    assert events[-1].details["scale"] == "slow"


def test_arenas_that_change_together_share_an_incident_and_a_later_one_has_its_own():
    incidents = BehaviourIncidents("rack", Rules(), ["A1", "A2", "A3", "A4"], ())
    events = step(incidents, 10, [1.2, 1.1, 0, 0], onset_s=9) + step(
        incidents, 15, [1.2, 1.1, 1.1, 0], onset_s=9
    )
    events += step(incidents, 300, [1.2, 1.1, 1.1, 1.3], onset_s=299)
    assert [(event.state, event.arena, event.details["arenas"]) for event in events] == [
        ("firing", None, ["A1", "A2"]),
        ("updated", None, ["A1", "A2", "A3"]),
        ("firing", "A4", ["A4"]),
    ]
    assert events[-1].reason == "A4: Why."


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
