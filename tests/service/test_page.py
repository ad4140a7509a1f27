"""The page, in a real browser."""

import os
import re
import signal
from contextlib import closing

import pytest
from playwright.sync_api import expect

from arenawatch.service.storage.journal import Journal
from tests.commands import run
from tests.plates import BEREAVED, DEAD, SLOWED, WELLS, plate
from tests.rtsp import free_port
from tests.service.browser import chromium, needs_chromium
from tests.service.running import PATIENCE_S, wait_until, write_config
from tests.service.samples import an_event
from tests.stored.stored import FOLDER, footage

pytestmark = needs_chromium
MARKUP = "<img src=x onerror=alert(1)> & #?%2F"
expect.set_options(timeout=PATIENCE_S * 1000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """A page that keeps its `errors` and the URLs of its `requests`."""
    page = browser.new_page()
    page.errors, page.requests = [], []
    page.set_default_timeout(PATIENCE_S * 1000)
    page.on(
        "console", lambda message: message.type in ("error", "warning") and page.errors.append(message.text)
    )
    page.on("pageerror", lambda error: page.errors.append(str(error)))
    page.on("dialog", lambda dialog: (page.errors.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: page.requests.append(request.url))
    yield page
    page.close()


def until(locator, script):
    wait_until(lambda: locator.evaluate(script), lambda: script)


def test_an_incident_appears_without_a_reload_and_its_clip_plays(page, monitor, scene, frozen):
    running = monitor(frozen, "--model", scene.model, "--loop", "--speed", 3, "--name", MARKUP)
    run("mute", MARKUP, "1h", "--reason", MARKUP, "--http", running.http)
    page.goto(f"http://{running.http}/")
    expect(page.locator("#camera-muted")).to_have_text(re.compile(f"Muted for .* min: {re.escape(MARKUP)}"))
    expect(page.locator("#no-incidents")).to_be_visible()
    page.get_by_role("button", name="Unmute").click()

    expect(page.locator("#headline h1")).to_have_text(f"Unusual behaviour: {MARKUP}")
    expect(page.locator("#camera-state")).to_have_text("Alert")
    expect(page.locator("#equation")).to_contain_text("z1' =")
    until(page.locator("#live img"), "image => image.naturalWidth === 360")
    for line in (
        "#score-chart .observed",
        "#score-chart .threshold",
        "#figure-chart .expected",
        "#figure-chart .band",
    ):
        expect(page.locator(line)).to_have_attribute("d", re.compile(r"^M\d"))
    incident = page.locator(".incident").last
    expect(incident.locator("strong")).to_have_text(MARKUP)
    until(incident.locator("img"), "image => (image.scrollIntoView(), image.naturalWidth === 360)")
    incident.click()
    expect(page.locator("#story")).to_contain_text(running.event(state="firing")["reason"])
    until(page.locator("video"), "video => video.currentTime > 0.5 && video.videoWidth === 360")
    assert page.errors == []
    assert all(url.removeprefix("blob:").startswith(f"http://{running.http}/") for url in page.requests)


def test_a_lost_camera_and_a_dead_monitor_both_show_on_a_phone(page, monitor, scene, tmp_path):
    cameras = {
        MARKUP: {"source": scene.normal, "model": scene.model, "loop": True},
        "unplugged": {"source": f"rtsp://127.0.0.1:{free_port()}/", "model": scene.model},
    }
    running = monitor("--config", write_config(tmp_path, cameras))
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(f"http://{running.http}/")
    expect(page.locator("#headline h1")).to_have_text("Cannot see: unplugged")
    expect(page.locator(".card h2")).to_have_text(["unplugged", MARKUP])
    expect(page.locator(".card .state")).to_have_text(["Cannot see", "Normal"])
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    page.locator(".card").last.click()
    expect(page.locator("#camera-name")).to_have_text(MARKUP)
    page.get_by_role("button", name="Mute…").click()
    page.get_by_role("button", name="Mute", exact=True).click()
    expect(page.locator("#camera-muted")).to_be_visible()
    assert running.metric("muted", camera=MARKUP) == 1
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.errors == []

    running.process.send_signal(signal.SIGSTOP)
    expect(page.locator("#headline h1")).to_have_text("The monitor is not answering")
    running.process.send_signal(signal.SIGCONT)
    expect(page.locator("#camera-state")).to_have_text("Normal")
    running.kill()
    expect(page.locator("#headline h1")).to_have_text("The monitor is not answering")
    expect(page.locator("#camera-state")).to_have_text("Unknown")
    expect(page.locator("#fact-score")).to_have_text("–")


def test_signing_in_with_the_token(page, monitor, tracks_scene):
    env = os.environ | {"ARENAWATCH_TOKEN": "a-token-for-this-test"}
    running = monitor(tracks_scene.normal, "--model", tracks_scene.model, "--loop", env=env)
    page.goto(f"http://{running.http}/")
    page.get_by_label("Token").fill("wrong")
    page.get_by_role("button").click()
    expect(page.locator("#refused")).to_be_visible()
    page.get_by_label("Token").fill(env["ARENAWATCH_TOKEN"])
    page.get_by_role("button").click()
    expect(page.locator("#headline h1")).to_have_text("All is well")
    until(page.locator("#live img"), "image => image.naturalWidth > 0")


def test_downtime_several_open_incidents_and_a_later_cause_all_show(page, monitor, tmp_path):
    footage().write(tmp_path / "calm.csv")
    watched = [tmp_path / "calm.csv", "--model", FOLDER / "tracks.model", "--loop", "--name", "tank"]
    first = monitor(*watched)
    first.until_more_frames(1)
    first.stop()
    with closing(Journal(first.state)) as journal:
        for event in [an_event("a"), an_event("b"), an_event("b", "updated", cause="faster", source_s=60)]:
            journal.append(event)
    picture = next((FOLDER / "state1/evidence").glob("*.jpg")).read_bytes()
    for name in ("b.jpg", "b-60000ms.jpg"):
        (first.state / "evidence" / name).write_bytes(picture)
    second = monitor(*watched, "--speed", 0.1)  # too slow to resolve them meanwhile
    page.goto(f"http://{second.http}/")
    expect(page.locator("#headline p")).to_contain_text("And 1\u00a0more open incident.")
    expect(page.locator(".incident .badge")).to_have_text(["Behaviour · open"] * 2 + ["Monitor down"])
    expect(page.locator(".incident").last).to_contain_text("the monitor was stopped")
    page.locator(".incident").first.click()
    expect(page.locator("#incident-dialog img")).to_have_attribute("src", "evidence/b.jpg")
    page.get_by_role("button", name="Show", exact=True).click()
    expect(page.locator("#incident-dialog img")).to_have_attribute("src", "evidence/b-60000ms.jpg")
    assert page.errors == []


def test_a_plate_is_a_map_on_a_phone_and_a_well_opens_and_mutes(page, monitor, plate_scene, tmp_path):
    table = plate(24, seed=3, trouble_h=-9)
    table.assign(time=(table.time - table.time[0]).dt.total_seconds()).to_csv(tmp_path / "t.csv", index=False)
    running = monitor(tmp_path / "t.csv", "--model", plate_scene.model, "--loop", "--speed", 1200)
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(f"http://{running.http}/")
    expect(page.locator("#notes")).to_contain_text("no time of day")
    expect(page.locator(".cell text")).to_have_text(WELLS)
    first, below, beside = (page.locator(".cell").nth(place).bounding_box() for place in (0, 4, 1))
    assert first["x"] == below["x"] < beside["x"] and first["y"] == beside["y"] < below["y"]
    for line in ("observed", "expected", "band"):
        expect(page.locator(f"#course-chart .{line}")).to_have_attribute("d", re.compile(r"^M\d"))

    page.locator(".cell[data-state=alert]", has_text=BEREAVED).click()
    expect(page.locator("#arena-state")).to_have_text("Alert")
    expect(page.locator("#arena-activity")).to_contain_text("units/s")
    expect(page.locator(".tags").first).to_contain_text(f"Animal {DEAD}")
    page.get_by_label("Arena to open").select_option("A1")
    expect(page.locator("#no-incidents")).to_be_visible()
    page.get_by_role("button", name="Mute this arena").click()
    page.get_by_role("button", name="Mute", exact=True).click()
    expect(page.locator(".cell[data-muted=true] text")).to_have_text(["A1"])
    assert running.metric("arena_muted", arena="A1") == 1 and running.metric("muted") == 0

    page.get_by_label("Colour the map by").select_option("By activity")
    slowest = page.locator(".cell", has_text=SLOWED)
    until(slowest, "cell => cell.style.getPropertyValue('--level') === '0'")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.errors == [] and running.log.count("no time of day") == 1
