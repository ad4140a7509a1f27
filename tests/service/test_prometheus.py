"""A real Prometheus and Alertmanager, with the shipped rules and configs."""

import json
import re
import shutil
import subprocess
import threading
from contextlib import ExitStack, closing, suppress
from itertools import cycle
from urllib.parse import urlencode

import pytest
from flask import abort, request
from werkzeug.serving import make_server

from arenawatch.service.delivery.subscriber import Subscriber
from arenawatch.service.web import metrics
from arenawatch.service.web.server import application
from tests.plates import BEREAVED, SLOWED
from tests.rtsp import RtspCamera, free_port, needs_rtsp
from tests.service.running import PATIENCE_S, ROOT, http, wait_until, write_config
from tests.service.samples import an_event, idle_site

DEPLOY = ROOT / "deploy"
VARIABLES = {"$camera": ".*", "$arena": ".*", "$figure": "speed", "$__rate_interval": "1m"}
PROGRAMS = ("prometheus", "prometheus-alertmanager", "promtool")
needs_prometheus = pytest.mark.skipif(
    not all(map(shutil.which, PROGRAMS)), reason=f"needs {PROGRAMS} on PATH"
)


def start(stack, *command):
    address = f"127.0.0.1:{free_port()}"
    process = subprocess.Popen([*command, f"--web.listen-address={address}", "--log.level=error"])
    stack.callback(process.wait)
    stack.callback(process.kill)
    return address


def answer(address, path):
    with suppress(OSError):
        response = http(address, path)
        return response.status == 200 and json.loads(response.body)


def dashboard_queries():
    dashboard = json.loads((DEPLOY / "grafana/dashboards/arenawatch.json").read_text())
    for variable in dashboard["templating"]["list"]:
        metric, label = variable["query"].removeprefix("label_values(").removesuffix(")").split(", ")
        yield f'{metric}{{{label}!=""}}'
    for query in (target["expr"] for panel in dashboard["panels"] for target in panel["targets"]):
        for name, value in VARIABLES.items():
            query = query.replace(name, value)
        yield query


@needs_rtsp
@needs_prometheus
def test_a_disturbance_reaches_a_subscriber_alertmanager_and_the_dashboard(
    monitor, scene, frozen, plate_scene, tmp_path
):
    with ExitStack() as stack:
        camera = stack.enter_context(RtspCamera(frozen, tmp_path))
        plate = {"source": plate_scene.disturbed, "model": plate_scene.model, "loop": True, "speed": 2000}
        cameras = {'tank "1"': {"source": camera.url, "model": scene.model}, "plate": plate}
        running = monitor("--config", write_config(tmp_path, cameras))
        settings = [f"--config.file={DEPLOY}/alertmanager.yml", f"--storage.path={tmp_path}/alerts"]
        alertmanager = start(stack, "prometheus-alertmanager", *settings, "--cluster.listen-address=")
        config = (DEPLOY / "prometheus/prometheus.yml").read_text().replace("5s", "1s")
        config = config.replace("monitor:9464", running.http).replace("alertmanager:9093", alertmanager)
        (tmp_path / "prometheus.yml").write_text(config)
        shutil.copy(DEPLOY / "prometheus/rules.yml", tmp_path)
        settings = [f"--config.file={tmp_path}/prometheus.yml", f"--storage.tsdb.path={tmp_path}/series"]
        prometheus = start(stack, "prometheus", *settings)

        with Subscriber(running.zmq, since=0) as subscriber:
            events = iter(lambda: subscriber.receive(PATIENCE_S), None)
            assert next(event for event in events if event.kind == "behaviour").state == "firing"
        wanted = {
            'Unusual behaviour on tank "1"',
            f"A slow change on plate: {SLOWED}",
            f"An animal in trouble on plate: {BEREAVED}",
        }

        def summaries():
            alerts = answer(alertmanager, "/api/v2/alerts?filter=alertname=ArenawatchBehaviour") or []
            return {alert["annotations"]["summary"] for alert in alerts}

        wait_until(lambda: wanted <= summaries(), summaries)
        for query in dashboard_queries():
            path = "/api/v1/query?" + urlencode({"query": query})
            wait_until(
                lambda path=path: answer(prometheus, path)["data"]["result"], lambda query=query: query
            )
        subprocess.run(["promtool", "check", "metrics"], input=running.get("/metrics").body, check=True)


def ten_times_faster(text):
    def shorter(found):
        return f"{int(found[1]) * {'s': 100, 'm': 6000, 'h': 360_000, 'd': 8_640_000}[found[2]]}ms"

    return re.sub(r"\b(\d+)([smhd])\b", shorter, text)


class Staff:
    """The service's web application, whose scrapes can be made to fail, and a webhook beside it."""

    def __init__(self, stack, site):
        self.told, self.scrapes, self.answers = [], 0, cycle([True])
        app = application(site)
        app.before_request(self._intercept)
        server = make_server("127.0.0.1", 0, app, threaded=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        stack.enter_context(closing(server.socket))
        stack.callback(server.shutdown)
        self.address = f"127.0.0.1:{server.port}"

    def _intercept(self):
        if request.path == "/webhook":
            self.told += [alert["labels"] | {"status": alert["status"]} for alert in request.json["alerts"]]
            return ""
        self.scrapes += 1
        return None if next(self.answers) else abort(503)

    def heard(self, **labels):
        return any(labels.items() <= alert.items() for alert in self.told)

    def until_told(self, **labels):
        wait_until(lambda: self.heard(**labels), lambda: f"{labels} is not among {self.told}")


@needs_prometheus
def test_every_emergency_is_notified_and_failed_scrapes_resolve_none(tmp_path, monkeypatch):
    monkeypatch.setattr(metrics, "CAUSE_SHOWN_S", metrics.CAUSE_SHOWN_S / 10)
    with ExitStack() as stack:
        site = stack.enter_context(idle_site(tmp_path))
        staff = Staff(stack, site)
        webhook = f"    webhook_configs: [{{url: 'http://{staff.address}/webhook'}}]\n"
        (tmp_path / "am.yml").write_text(
            ten_times_faster((DEPLOY / "alertmanager.yml").read_text()) + webhook
        )
        settings = [f"--config.file={tmp_path}/am.yml", f"--storage.path={tmp_path}/alerts"]
        alertmanager = start(stack, "prometheus-alertmanager", *settings, "--cluster.listen-address=")
        for name in ("prometheus.yml", "rules.yml"):
            text = ten_times_faster((DEPLOY / "prometheus" / name).read_text())
            text = text.replace("monitor:9464", staff.address).replace("alertmanager:9093", alertmanager)
            (tmp_path / name).write_text(text)
        settings = [f"--config.file={tmp_path}/prometheus.yml", f"--storage.tsdb.path={tmp_path}/series"]
        start(stack, "prometheus", *settings, "--rules.alert.resend-delay=6s")
        wait_until(lambda: staff.scrapes)

        site.hub.emit(an_event("brief"))
        site.hub.emit(an_event("brief", "resolved"))
        staff.until_told(incident="brief", status="firing")
        for incident, state, cause in [
            ("lasting", "firing", "slower"),
            ("lasting", "updated", "stopped"),
            ("beside", "firing", "slower"),
        ]:
            site.hub.emit(an_event(incident, state, cause=cause))
            staff.until_told(alertname="ArenawatchBehaviour", incident=incident, cause=cause, status="firing")

        staff.told.clear()
        staff.answers = cycle([False, False, True])
        staff.until_told(alertname="ArenawatchDown", status="firing")
        site.hub.emit(an_event("beside", "resolved"))
        staff.until_told(incident="beside", status="resolved")
        assert not staff.heard(incident="lasting", status="resolved")
