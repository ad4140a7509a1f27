"""The monitor on plates and racks: activity tables, saying where, muting one arena, and restarts."""

import json

import cv2
import numpy as np
import pytest
from msgspec import convert
from msgspec.structs import replace

import arenawatch
from arenawatch.model.matching import matched
from arenawatch.pipeline import Pipeline
from arenawatch.service.news import Told
from arenawatch.service.storage.evidence_folder import evidence_path
from arenawatch.sources.tables.dataframes import read_dataframe
from arenawatch.vision.marks import MARK_COLOUR
from tests.commands import run
from tests.plates import BEREAVED, DEAD, SLOWED, TANKS, WELLS, plate
from tests.service.running import http
from tests.service.samples import an_event


def story(events):
    return [(e["state"], e["source_s"], e["onset_s"], e["arena"], e["reason"]) for e in events]


def scanned(scene):
    return story(json.loads(e.to_json()) for e in arenawatch.scan(scene.disturbed, scene.model).events)


def test_an_activity_table_gives_the_events_of_a_scan(monitor, plate_scene):
    running = monitor(plate_scene.disturbed, "--model", plate_scene.model, "--speed", "inf")
    running.wait()
    assert story(running.events()) == scanned(plate_scene)
    assert "since about 09:0" in running.event(arena=SLOWED)["reason"]
    assert running.event(arena=BEREAVED)["details"]["ids"] == [DEAD]


def test_tracks_name_the_tank_and_the_fish_and_the_snapshot_marks_them(monitor, rack_scene):
    running = monitor(rack_scene.disturbed, "--model", rack_scene.model, "--speed", "inf")
    running.wait()
    assert story(running.events()) == scanned(rack_scene)
    dead = next(event for event in running.events() if event["details"]["scale"] == "animal")
    frozen = running.event(arena=TANKS[1])
    assert (dead["arena"], dead["details"]["ids"]) == (TANKS[2], ["fish c"])
    # The tanks are drawn two by two, in the order of their names: 1, 3, 4 and then the one with markup.
    for event, quarter in (dead, (0, 1)), (frozen, (1, 1)):
        snapshot = evidence_path(running.state / "evidence", convert(event, arenawatch.Event), ".jpg")
        picture = cv2.imread(snapshot)
        marks = np.argwhere(np.abs(picture[..., ::-1] - np.array(MARK_COLOUR)).max(axis=2) < 40)
        assert len(marks) > 1000 and tuple(np.median(marks, axis=0) * 2 // picture.shape[:2]) == quarter
        assert snapshot.with_suffix(".mp4").exists()


def test_slow_and_single_animal_incidents_and_a_muted_well_survive_a_crash(monitor, plate_scene, tmp_path):
    plate(24, seed=3, trouble_h=0).to_csv(tmp_path / "falling ill.csv", index=False)
    plate(24, seed=4, trouble_h=-9).to_csv(tmp_path / "ill.csv", index=False)
    watched = ["--model", plate_scene.model, "--loop", "--speed"]
    first = monitor(tmp_path / "falling ill.csv", *watched, 3000)
    muted = run("mute", "camera", "1h", "--arena", "A1", "--http", first.http)
    assert "Arena A1 of camera is muted" in muted.stdout
    first.until(lambda: len(first.events(kind="behaviour", state="firing")) >= 2)
    first.until_more_frames(5)
    first.kill()
    still_open = {event["incident"] for event in first.events(kind="behaviour")}

    second = monitor(tmp_path / "ill.csv", *watched, 1)  # so that it sees one row
    second.until_judging()
    assert second.metric("frames_total") == 1 and second.metric("arena_muted", arena="A1") == 1
    assert min(second.metric("scale_score", scale=scale) for scale in ("slow", "animal")) >= 1
    assert second.metric("incident_cause", scale="animal", arena=BEREAVED, animal=DEAD) == 1
    assert second.metric("incident_cause", scale="slow", arena=SLOWED) == 1
    states = {name: second.metric("arena_state", arena=name) for name in WELLS}
    assert states == dict.fromkeys(WELLS, 0) | {SLOWED: 3, BEREAVED: 3}
    assert second.metric("arena_activity_expected", arena=SLOWED) == pytest.approx(37.5 / 60, rel=0.1)
    assert second.metric("arena_activity", arena=SLOWED) == pytest.approx(0.4 * 37.5 / 60, rel=0.3)
    second.stop()

    third = monitor(tmp_path / "ill.csv", *watched, "inf")
    third.until_more_frames(300)
    later = second.events(kind="behaviour") + third.events(kind="behaviour")
    # The well of the dead fly is a quarter less active, which may in time be news of its own.
    others = [e for e in later if (e["arena"], e["details"]["scale"]) != (BEREAVED, "slow")]
    assert {event["state"] for event in others} <= {"updated"}
    assert {event["incident"] for event in third.json("/api/status")["cameras"][0]["open"]} >= still_open


def test_an_incident_of_several_animals_fires_for_none_again_after_a_long_stop(plate_scene):
    table, model = plate(3, seed=5), arenawatch.load_model(plate_scene.model)
    table.loc[(table.id == DEAD) & table.arena.isin(["A1", "A2", "A3"]), "activity"] = 0
    rows, before = matched(model, read_dataframe(table, fps=None)), Pipeline(model, binned=True)
    told = {event.incident: event for event in before.push_tracks(rows.cut(0, 20)).events}
    assert [event.details["arenas"] for event in told.values()] == [["A1", "A2", "A3"]]
    after = Pipeline(model, binned=True, open_incidents=[*told.values()], memory=before.remember())
    events = after.push_tracks(rows.cut(120, 180)).events
    assert [event for event in events if event.details.get("scale") == "animal"] == []


def test_a_muted_well_alerts_only_once_it_is_unmuted(monitor, plate_scene):
    running = monitor(plate_scene.disturbed, "--model", plate_scene.model, "--loop")

    def mute(**wanted):
        path = "/api/cameras/camera/mute"
        return http(running.http, path, "POST", json.dumps(wanted), Content_Type="application/json")

    refused = mute(seconds=60, arena="Z9")
    assert refused.status == 404 and b"from 'A1' to 'C4'" in refused.body
    assert running.get("/api/cameras/camera/course?arena=Z9").status == 404
    assert list(json.loads(mute(seconds=600, arena=SLOWED).body)["muted_arenas"]) == [SLOWED]
    running.stop()
    running = monitor(plate_scene.disturbed, "--model", plate_scene.model, "--loop", "--speed", 4000)
    running.event(arena=BEREAVED)
    assert not any(SLOWED in event["reason"] for event in running.events())
    course = running.json(f"/api/cameras/camera/course?arena={SLOWED}")["samples"]
    ratios = np.array([sample["observed"] / sample["expected"] for sample in course])
    assert (ratios[:60].mean(), ratios[60:180].mean()) == pytest.approx((1, 0.4), abs=0.05)
    mute(seconds=0, arena=SLOWED)
    running.until(lambda: any(SLOWED in event["reason"] for event in running.events()))


def test_a_change_that_spreads_over_384_wells_is_news_only_a_few_times():
    wells, told = [f"well {number}" for number in range(384)], Told()
    events = (
        replace(an_event(), details={"leading_cause": "slower", "arenas": wells[:count]})
        for count in [1, 1, 7, *range(8, 385)]
    )
    arenas = [news.arena for news in map(told.news_in, events) if news]
    assert arenas[:2] == ["well 0", "well 1, well 2, well 3, well 4 and 2 more"] and len(arenas) < 10
    assert told.news_in(an_event(cause="stopped")).cause == "stopped"
