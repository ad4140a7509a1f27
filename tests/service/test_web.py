"""HTTP: who may see what, muting, and health."""

import json
import mimetypes
import os
from types import SimpleNamespace

import pytest

from arenawatch.service.delivery.subscriber import Subscriber
from arenawatch.service.site import Site
from arenawatch.service.web.access import guard
from arenawatch.service.web.server import application
from tests.commands import refusal, run
from tests.service.running import PATIENCE_S, Monitor, http
from tests.service.samples import locked

PRIVATE = [
    "/",
    "/api/status",
    "/api/events",
    "/api/incidents",
    "/api/cameras/camera/picture",
    "/evidence/a.jpg",
]
PUBLIC = ["/metrics", "/healthz"]


def statuses(running, paths, **headers):
    return {running.get(path, **headers).status for path in paths}


@pytest.fixture(scope="module")
def local(tmp_path_factory, tracks_scene):
    with Monitor(
        tmp_path_factory.mktemp("local"), tracks_scene.normal, "-m", tracks_scene.model, "--loop"
    ) as running:
        running.until_more_frames(1)
        yield running


def test_on_loopback_a_foreign_host_gets_only_metrics_and_health(local):
    assert statuses(local, PRIVATE, Host="rebound.example") == {403}
    assert statuses(local, PUBLIC, Host="rebound.example") == {200}
    assert statuses(local, PRIVATE[:-1], Host="localhost:9464") == {200}


def test_evidence_is_all_that_is_served_of_the_state_folder(local):
    assert statuses(
        local, ["/evidence/../journal.sqlite", "/evidence/..%2Fjournal.sqlite", "/page/../web.py"]
    ) == {404}


@pytest.mark.parametrize(
    ("body", "content_type", "status"),
    [
        ('{"seconds": 60}', "text/plain", 415),
        ('{"seconds": -1}', "application/json", 400),
        ('{"seconds": 1e9}', "application/json", 400),
        ("{", "application/json", 400),
    ],
)
def test_a_bad_request_mutes_nothing(local, body, content_type, status):
    response = http(local.http, "/api/cameras/camera/mute", "POST", body, Content_Type=content_type)
    assert response.status == status and json.loads(response.body)["error"]
    assert local.metric("muted") == 0


def test_mute_names_what_is_wrong(local):
    assert "the cameras are camera" in refusal("mute", "tank", "5m", "--http", local.http)
    assert "Cannot mute" in refusal("mute", "camera", "8d", "--http", local.http)
    assert "too long" in refusal("mute", "camera", "5m", "--reason", "x" * 5000, "--http", local.http)
    assert "No monitor answers" in refusal("mute", "camera", "5m", "--http", local.http.replace(".", "..", 1))
    not_utf8 = os.fsdecode(b"B\xe4cken")
    assert "no camera" in refusal("mute", not_utf8, "5m", "--reason", not_utf8, "--http", local.http)


def test_muting_is_visible_outlasts_a_restart_and_runs_out(monitor, scene, frozen):
    first = monitor(scene.normal, "--model", scene.model, "--loop")
    run("mute", "camera", "1h", "--reason", "cleaning", "--http", first.http)
    first.kill()
    assert "No monitor answers" in refusal("mute", "camera", "off", "--http", first.http)
    second = monitor(frozen, "--model", scene.model, "--loop", "--speed", 4)
    second.until(lambda: (second.metric("anomaly_score") or 0) > 1)
    second.until_more_frames(30)
    assert second.metric("muted") == 1 and not second.events()
    assert second.json("/api/status")["cameras"][0]["muted"]["reason"] == "cleaning"
    run("mute", "camera", "1s", "--http", second.http)
    assert second.event()["state"] == "firing" and second.metric("muted") == 0


def test_beyond_loopback_without_a_token_only_metrics_and_health_are_served(monitor, scene):
    running = monitor(scene.normal, "--model", scene.model, "--loop", "--http", "0.0.0.0:0")
    assert (statuses(running, PRIVATE), statuses(running, PUBLIC)) == ({403}, {200})


def test_one_command_makes_what_guards_both_ports(monitor, scene, frozen, tmp_path):
    keys = tmp_path / "keys"
    run("keys", keys, "pager")
    made = {path.name: path.read_bytes() for path in keys.iterdir()}
    run("keys", keys, "pager", "laptop")
    assert made.items() < {path.name: path.read_bytes() for path in keys.iterdir()}.items()
    assert {path.stat().st_mode & 0o077 for path in keys.iterdir()} == {0}

    everywhere = ["--http", "0.0.0.0:0", "--zmq", "tcp://0.0.0.0:0", "--keys", keys]
    running = monitor(frozen, "--model", scene.model, "--loop", "--speed", 4, *everywhere)
    with Subscriber(running.zmq, since=0, key=keys / "pager.key") as subscriber:
        assert subscriber.receive(PATIENCE_S).state == "firing"
    token = (keys / "token").read_text().strip()
    assert statuses(running, PRIVATE) == statuses(running, PRIVATE, Authorization="Bearer wröng") == {401}
    assert statuses(running, PUBLIC, Host="monitor.example") == {200}
    assert statuses(running, PRIVATE[:-1], Host="monitor.example", Authorization=f"Bearer {token}") == {200}
    assert "token" in refusal("mute", "camera", "5m", "--http", running.http)
    run("mute", "camera", "5m", "--http", running.http, env=os.environ | {"ARENAWATCH_TOKEN": token})
    assert token not in running.log


def test_health_fails_when_the_main_loop_stops_turning():
    site = Site(SimpleNamespace(), SimpleNamespace(), {})
    client = application(site).test_client()
    assert client.get("/healthz").status_code == 200
    site.ticked_at -= 60
    assert client.get("/healthz").status_code == 503


@pytest.mark.parametrize("token", ["abcdef=ghijkl", "abcdefghijkl==", 'a="b",c=d;e\\fghi'])
def test_a_token_may_hold_any_printable_character(token):
    app = application(Site(SimpleNamespace(), SimpleNamespace(), {}))
    guard(app, False, token)
    for given, status in [(token, 404), (token[:-1], 401)]:
        answer = app.test_client().get("/api/cameras/absent", headers={"Authorization": f"Bearer {given}"})
        assert answer.status_code == status


def test_scripts_are_served_as_scripts_whatever_the_system_says():
    mimetypes.add_type("text/plain", ".js")
    client = application(Site(SimpleNamespace(), SimpleNamespace(), {})).test_client()
    with client.get("/page/app.js") as answer:
        assert answer.mimetype == "text/javascript"


def test_a_mute_that_cannot_be_stored_is_refused_and_an_unmute_still_holds(local):
    with locked(local.state):
        assert "refused" in refusal("mute", "camera", "1h", "--http", local.http)
        assert local.metric("muted") == 0
    run("mute", "camera", "1h", "--http", local.http)
    with locked(local.state):
        assert "restart may mute" in refusal("mute", "camera", "off", "--http", local.http)
        assert local.metric("muted") == 0
