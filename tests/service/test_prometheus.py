"""From an RTSP camera to Alertmanager, through a real Prometheus that runs the shipped rules and config."""

import json
import shutil
import subprocess
from contextlib import ExitStack, suppress
from urllib.parse import urlencode

import pytest

from arenawatch.service.subscriber import Subscriber
from tests.rtsp import RtspCamera, free_port, needs_rtsp
from tests.service.running import PATIENCE_S, ROOT, http, wait_until

DEPLOY = ROOT / "deploy"
VARIABLES = {"$camera": ".*", "$figure": "speed", "$__rate_interval": "1m"}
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
def test_a_disturbance_reaches_a_subscriber_alertmanager_and_the_dashboard(monitor, scene, frozen, tmp_path):
    with ExitStack() as stack:
        camera = stack.enter_context(RtspCamera(frozen, tmp_path))
        running = monitor(camera.url, "--model", scene.model, "--name", 'tank "1"')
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
        alerts = wait_until(
            lambda: answer(alertmanager, "/api/v2/alerts?filter=alertname=ArenawatchBehaviour")
        )
        assert alerts[0]["annotations"]["summary"] == 'Unusual behaviour on tank "1"'
        for query in dashboard_queries():
            path = "/api/v1/query?" + urlencode({"query": query})
            wait_until(
                lambda path=path: answer(prometheus, path)["data"]["result"], lambda query=query: query
            )
        subprocess.run(["promtool", "check", "metrics"], input=running.get("/metrics").body, check=True)
