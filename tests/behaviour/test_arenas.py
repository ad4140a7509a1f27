"""A rack of tanks: one model, one pass, and events that say where."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from arenawatch.core.errors import InputError
from arenawatch.model.matching import matched
from arenawatch.observations import Legend, Tracks
from arenawatch.pipeline import Pipeline
from arenawatch_trainer.data.references import Piece
from arenawatch_trainer.training import fit_model
from tests.swarms import swarm

NAMES, EACH = ("A1", "A2", "A3", "A4"), 8


def rack(duration_s, seed, **changes):
    """Four tanks side by side. `changes` gives a tank's disturbance by its name."""
    tanks = [
        swarm(duration_s, seed + i, *filter(None, [changes.get(name)]), objects=EACH, fps=5)
        for i, name in enumerate(NAMES)
    ]
    paths = np.concatenate([paths + np.array([800 * i, 0]) for i, (_, paths) in enumerate(tanks)], axis=1)
    tracks = Tracks.from_paths(tanks[0][0], paths)
    return replace(tracks, arenas=(tracks.ids // EACH).astype(np.int16), legend=Legend(arenas=NAMES))


@cache
def rack_model():
    return fit_model([Piece("rack", rack(300, 10))]).model


def told(tracks, pipeline=None):
    events = (pipeline or Pipeline(rack_model())).push_tracks(matched(rack_model(), tracks)).events
    return [event for event in events if event.state != "updated"]


def test_a_calm_rack_raises_nothing():
    assert told(rack(400, 20)) == []


@pytest.mark.parametrize("name", ["freeze", "slow0.4"])
def test_one_tank_that_stops_or_slows_is_named_in_one_incident(name):
    (event,) = told(rack(90, 20, A3=(name, 40)))
    assert (event.arena, event.details["arenas"]) == ("A3", ["A3"]) and event.reason.startswith("A3: ")
    assert 40 < event.source_s < 50


def test_what_all_tanks_do_together_is_one_incident():
    firing, resolved = told(rack(120, 20, **dict.fromkeys(NAMES, ("freeze", 40, 60))))
    assert (firing.arena, resolved.cause, resolved.details["arenas"]) == (None, "recovered", list(NAMES))


def test_a_tank_that_is_empty_in_the_reference_is_no_obstacle():
    reference, later = (
        tracks.of_rows(np.flatnonzero(tracks.arenas != 1)) for tracks in (rack(90, 10), rack(60, 20))
    )
    assert Pipeline(fit_model([Piece("rack", reference)]).model).push_tracks(later).events == []


def test_an_emptied_tank_is_named():
    tracks = rack(90, 20)
    gone = (tracks.arenas == 1) & (tracks.times_s.repeat(tracks.counts) > 30)
    (event,) = told(tracks.of_rows(np.flatnonzero(~gone)))
    assert event.details["leading_cause"] == "fewer" and event.arena == "A2"


def test_incidents_in_two_tanks_are_open_at_once_and_survive_a_restart():
    tracks, first = rack(150, 20, A1=("freeze", 20), A4=("fast2", 55, 90)), Pipeline(rack_model())
    before = first.push_tracks(tracks.between(0, 70)).events
    assert [event.arena for event in before if event.state == "firing"] == ["A1", "A4"]
    still_open = list({event.incident: event for event in before}.values())
    after = told(
        tracks.between(75, 150), Pipeline(rack_model(), open_incidents=still_open, memory=first.remember())
    )
    assert [(event.arena, event.state, event.incident) for event in after] == [
        ("A4", "resolved", still_open[1].incident)
    ]


def test_a_muted_tank_opens_nothing_and_the_others_still_do():
    pipeline = Pipeline(rack_model())
    pipeline.mute(False, ["A1"])
    events = told(rack(120, 20, A1=("freeze", 20), A4=("fast2", 80)), pipeline)
    assert [event.arena for event in events] == ["A4"]


def test_arenas_are_matched_by_name():
    tracks = rack(70, 20, A3=("freeze", 40))
    reversed_ = replace(tracks, arenas=3 - tracks.arenas, legend=Legend(arenas=NAMES[::-1]))
    assert [event.arena for event in told(reversed_)] == ["A3"]
    with pytest.raises(InputError, match="no arena 'B1'"):
        told(replace(tracks, legend=Legend(arenas=("B1", *NAMES[1:]))))
