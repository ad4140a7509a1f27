"""The Watcher with arenas, the caller's own names, activity and the time of day."""

import math
import time

import numpy as np
import pandas as pd
import pytest

import arenawatch
from arenawatch import InputError, Watcher
from arenawatch.api import roster
from arenawatch.api.room_clock import RoomClock
from tests.plates import BEREAVED, DEAD, SLOWED, TANKS, WELLS


def story(events, less_s=0):
    return [(e.state, round(e.source_s - less_s, 3), e.arena, e.reason, e.details.get("ids")) for e in events]


def test_positions_with_named_tanks_and_fish_give_the_events_of_a_scan(rack_scene):
    watcher, events = Watcher(rack_scene.model), []
    frames = pd.read_csv(rack_scene.disturbed).to_numpy().reshape(-1, 20, 5)
    for times_s, tanks, ids, x, y in frames.transpose(0, 2, 1):
        events += watcher.push_positions(np.column_stack([x, y]), times_s[0], ids, arenas=tanks).events
    found = arenawatch.scan(rack_scene.disturbed, rack_scene.model).events
    assert story(events + watcher.finish()) == story(found)
    assert ["fish c"] in [event.details.get("ids") for event in events]


@pytest.mark.parametrize("dated_by", ["start", "at"])
def test_activity_on_any_clock_gives_the_events_of_a_scan(plate_scene, dated_by):
    table, events = pd.read_csv(plate_scene.disturbed).to_numpy().reshape(-1, 48, 4), []
    watcher = Watcher(plate_scene.model, start=table[0, 0, 0] if dated_by == "start" else None)
    for minute, (dates, wells, ids, counts) in enumerate(table.transpose(0, 2, 1)):
        at = dates[0] if dated_by == "at" else None
        events += watcher.push_activity(counts, 1e9 + 60 * minute, "1m", ids, arenas=wells, at=at).events
    status = watcher.status
    found = arenawatch.scan(plate_scene.disturbed, plate_scene.model).events
    assert story(events + watcher.finish(), 1e9) == story(found)
    assert [DEAD] in [event.details.get("ids") for event in events]
    states = {name: arena.state for name, arena in status.arenas.items()}
    assert states == dict.fromkeys(WELLS, "normal") | {SLOWED: "alert", BEREAVED: "alert"}
    assert status.activity.observed == pytest.approx(counts.mean() / 60)
    assert status.activity.expected == pytest.approx(43 / 60, rel=0.1)


def test_an_arena_that_shows_nothing_is_never_normal(plate_scene, caplog):
    watcher, counts = Watcher(plate_scene.model), np.repeat([np.nan] + [30] * 11, 4)
    for minute in range(2):
        watcher.push_activity(counts, -1e6 + 60 * minute, 60, arenas=np.repeat(WELLS, 4))
    empty, *others = watcher.status.arenas.values()
    assert (empty.state, empty.score, empty.activity) == ("cannot_see", None, None)
    assert {arena.state for arena in others} == {"normal"} and caplog.text.count("no time of day") == 1
    watcher.lose_sight(0)
    assert {arena.state for arena in watcher.status.arenas.values()} == {"cannot_see"}


@pytest.mark.parametrize(
    ("push", "message"),
    [
        (lambda w: w.push_activity([1, 2], 60, 60), "arenas="),
        (lambda w: w.push_activity([1, 2], 60, 60, arenas=["A1"]), "arena of each row"),
        (lambda w: w.push_activity([1, 2], 60, 60, arenas=["A1", TANKS[0]]), "no arena 'tank 1'"),
        (lambda w: w.push_activity([1, 2], 60, 60, [7, 7], arenas=["A1", "A1"]), "distinct ids"),
        (lambda w: w.push_activity([-1], 60, 60, arenas=["A1"]), "negative"),
        (lambda w: w.push_activity([1], 60, 0, arenas=["A1"]), "length"),
        (lambda w: w.push_activity([1], 30, 60, arenas=["A1"]), "overlap"),
        (lambda w: w.push_activity([1], 60, 60, arenas=["A1"], at="noon"), "date and time"),
        (lambda w: w.push_positions([[1, 2]], 60, arenas=["A1"]), "make another"),
    ],
)
def test_a_bad_push_is_refused_and_ignored(plate_scene, push, message):
    watcher = Watcher(plate_scene.model)
    watcher.push_activity([30], 0, 60, arenas=["A1"])
    with pytest.raises(InputError, match=message):
        push(watcher)
    assert watcher.push_activity([30], 60, 60, arenas=["A1"]).score is not None


def test_only_times_from_the_computers_clocks_get_its_time_of_day():
    now_s = time.time() + time.localtime().tm_gmtoff
    for clock in time.time, time.monotonic:
        assert RoomClock(None).local_s(clock() - 5, None) == pytest.approx(now_s - 5, abs=2)
    recording = RoomClock(None)
    assert math.isnan(recording.local_s(-1000, None)) and math.isnan(
        recording.local_s(time.monotonic(), None)
    )


def test_ids_that_are_new_for_ever_keep_their_names_in_flat_memory(monkeypatch):
    monkeypatch.setattr(roster, "REMEMBERED_IDS", 6)
    names = roster.Roster(("A", "B"))
    for new in range(50):
        numbers = names.numbered([float(new), "old"], ["B", "A"], [True, True])
        assert [names.legend.ids[n] for n in numbers] == [str(new), "old"]
        assert names.homes[numbers].tolist() == [1, 0] and numbers[1] == 1 and numbers.max() < 6
