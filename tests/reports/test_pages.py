"""The reports, in a real browser."""

import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import arenawatch
from arenawatch.behaviour.detector import Outcome
from arenawatch.events import Event
from arenawatch.scanning.job import Job, Summary
from arenawatch.sources.opening import open_source
from arenawatch_trainer.reports.scan import MOST_PICTURED, ScanReport
from tests.plates import SIX_WELLS, plate_table
from tests.service.browser import chromium, needs_chromium

pytestmark = needs_chromium
MARKUP = "<img src=x onerror=alert(1)>{{7*7}}`&amp;"


@pytest.fixture(scope="module")
def opened():
    """Open a report, and check that it fetches nothing, logs nothing and fits a phone."""
    with chromium() as browser:

        def open_report(path):
            page, noise = browser.new_page(viewport={"width": 360, "height": 700}), []
            page.on("console", lambda message: noise.append(message.text))
            page.on("request", lambda request: noise.append(request.url))
            page.goto(Path(path).as_uri())
            assert noise == [Path(path).as_uri()]
            assert page.evaluate("document.documentElement.scrollWidth") == 360
            assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
            assert not page.locator("path[d*=nan], path[d*=inf]").count()
            return page

        yield open_report


def test_the_training_report_opens_with_its_verdict_and_shows_the_evidence(opened, scene):
    page = opened(f"{scene.model}.html")
    assert page.inner_text("main > :first-child h1") == "Fit for a trial"
    assert "Record 30 minutes" in page.inner_text(".advice")
    assert page.locator(".shot img").count() == 4
    titles = page.locator(".chart h3").all_inner_texts()
    assert {"Objects in view", "Held-out score"} < set(titles) and any(t.startswith("z1") for t in titles)
    assert page.locator(".chart path.observed").count() == len(titles)
    model = arenawatch.load_model(scene.model)
    shown = [line.strip() for line in page.locator(".equation:not(.slow) dt").all_inner_texts()]
    assert shown == model.equation_lines() and model.identity in page.inner_text(".footer")
    assert "4 of 4" in page.inner_text(".rates tr:has-text('freeze')")


def test_an_odd_stretch_is_pointed_out_and_names_stay_text(opened, tracks_scene, tmp_path):
    odd = pd.read_csv(tracks_scene.normal)
    shaken = odd.time_s.between(20, 22)
    odd.loc[shaken, "x"] += 25 * np.sin(2 * np.pi * odd.time_s[shaken])
    arenawatch.train({"calm": tracks_scene.reference, MARKUP: odd}, tmp_path / MARKUP)
    page = opened(tmp_path / f"{MARKUP}.html")
    assert MARKUP in page.title() and MARKUP in page.inner_text(".references")
    assert f"{MARKUP} looks odd from 1" in page.inner_text(".advice")
    assert page.locator("path.camera").count() == 1 and not page.locator("[onerror]").count()


def test_the_scan_report_shows_each_incident(opened, scene, tmp_path):
    shutil.copy(scene.disturbed, video := tmp_path / f"{MARKUP}.mp4")
    found = arenawatch.scan(video, scene.model, report=tmp_path / "r.html")
    page = opened(tmp_path / "r.html")
    assert page.inner_text("h1") == "1 behaviour incident" and MARKUP in page.inner_text(".headline")
    page.click(".mark")
    assert page.inner_text(":target h3") == found.events[0].reason
    assert page.get_attribute(":target img", "alt") in ("The tracks at 0:07", "The tracks at 0:08")


@pytest.mark.parametrize(
    ("kept", "title"),
    [
        ("time_s >= 0", "Nothing unusual"),
        ("time_s < 1", "No verdict"),
        ("time_s % 10 < 5", "1 camera incident"),
        ("time_s < 20 or time_s > 29", "Only partly checked"),
    ],
)
def test_what_was_not_seen_is_not_called_normal(opened, tracks_scene, tmp_path, kept, title):
    arenawatch.scan(
        pd.read_csv(tracks_scene.normal).query(kept), tracks_scene.model, report=tmp_path / "r.html"
    )
    assert opened(tmp_path / "r.html").inner_text("h1") == title


def test_a_day_with_thousands_of_incidents_stays_small(opened, tracks_scene, tmp_path):
    model, times_s = arenawatch.load_model(tracks_scene.model), np.arange(0, 86400, 0.2)
    outcome = Outcome(times_s.tolist(), np.random.default_rng(0).uniform(0, 2, len(times_s)).tolist())
    for start_s in range(0, 86400, 20):
        common = {
            "incident": str(start_s),
            "camera": "a",
            "kind": "behaviour",
            "onset_s": start_s,
            "score": 1.5,
        }
        outcome.events += [
            Event(state=state, source_s=start_s + after_s, reason="Moving faster: mean speed 2×.", **common)
            for state, after_s in (("firing", 1), ("resolved", 9))
        ]
    report = ScanReport(model, open_source(tracks_scene.reference), Job("day.csv", "day.csv"))
    report.add(outcome)
    report.write(tmp_path / "r.html", Summary(0, 86400, 86400, Counter(behaviour=4320)))
    page = opened(tmp_path / "r.html")
    assert page.inner_text("h1") == "4,320 behaviour incidents"
    assert page.locator(".incidents li").count() == MOST_PICTURED
    assert page.locator(".later td:first-child").count() == 4320 - MOST_PICTURED
    assert (tmp_path / "r.html").stat().st_size < 4_000_000


def test_a_model_of_days_shows_its_rhythm_its_equation_and_its_rests(opened, days_scene):
    page, model = opened(f"{days_scene.model}.html"), arenawatch.load_model(days_scene.model)
    assert page.inner_text("h1") == "Fit to use" and "knows the daily rhythm" in page.inner_text(".headline")
    assert (page.locator("path.profile").count(), page.locator("path.day").count()) == (1, 2)
    shown = [line.strip() for line in page.locator("#slow .equation dt").all_inner_texts()]
    assert shown == model.equation_lines()[:-1] and shown[0] in days_scene.printed
    assert "Longest usual rest" in page.inner_text("#animals") and "startle" in page.inner_text("main")


def test_a_short_reference_says_why_it_has_no_rhythm(opened, tracks_scene):
    page = opened(f"{tracks_scene.model}.html")
    assert "each time of day twice" in page.inner_text("#slow") and not page.locator("path.profile").count()


def test_a_scan_of_days_dates_and_charts_a_death_and_a_decline(opened, days_scene, tmp_path):
    arenawatch.scan(days_scene.troubled, days_scene.model, report=tmp_path / "r.html")
    page = opened(tmp_path / "r.html")
    decline, death = page.locator(".incidents > li").all_inner_texts()
    assert "Single animal" in death and "animal 3" in death and "6 Mar 12:00:00" in death
    assert "Slow change" in decline and "5 Mar 10:" in decline
    assert page.locator(".incidents path.observed").count() == 2
    assert {"6 Mar", "12:00"} < set(page.locator(".tall .x").all_inner_texts())
    assert not page.locator(".tall path.unjudged").evaluate_all("all => all.some(p => p.getBBox().width > 1)")


def test_what_weakens_a_scan_is_in_its_report(opened, days_scene, tmp_path):
    table = pd.read_csv(days_scene.normal, parse_dates=["time"])
    table = table.assign(time_s=(table.time - table.time[0]).dt.total_seconds()).drop(columns="time")
    arenawatch.scan(table, days_scene.model, report=tmp_path / "r.html")
    assert "no time of day" in opened(tmp_path / "r.html").inner_text(".warning")


def test_the_map_shows_the_arena_in_trouble_and_opens_it(opened, tmp_path):
    wells = [MARKUP, *SIX_WELLS[1:]]
    arenawatch.train(plate_table(60, 0, wells), tmp_path / "m")
    assert sorted(opened(tmp_path / "m.html").locator(".plate text").all_text_contents()) == sorted(wells)
    later = plate_table(40, 1, wells)
    later.loc[(later.arena == "B2") & (later.time.dt.minute >= 20), "activity"] //= 3
    arenawatch.scan(later, tmp_path / "m", report=tmp_path / "r.html")
    page = opened(tmp_path / "r.html")
    assert page.locator(".plate [data-state=alert]").all_text_contents() == ["B2"]
    assert not page.locator(".arena:visible, [onerror]").count()
    page.click(".plate [data-state=alert]")
    assert page.inner_text(".arena:visible strong") == "B2"
    page.click(".arena:visible .badge")
    assert "B2: " in page.inner_text(":target")
