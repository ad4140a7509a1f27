"""Each deployment file passes its own tool, and the commands in them are ones that the monitor takes."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys

import kubernetes_validate
import pytest
import yaml

from arenawatch.cli.monitor import command
from arenawatch.service.config import read_config
from tests.service.running import ROOT

DEPLOY = ROOT / "deploy"


def tool(name, *arguments, **options):
    if not shutil.which(name):
        pytest.skip(f"{name} is not on PATH")
    done = subprocess.run([name, *arguments], capture_output=True, text=True, **{"cwd": DEPLOY} | options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def options_of(arguments):
    assert arguments[0] == "monitor"
    return command.make_context("monitor", arguments[1:]).params


def test_prometheus_rules_and_configs():
    assert "SUCCESS" in tool("promtool", "test", "rules", "prometheus/rules.test.yml").stdout
    assert "SUCCESS" in tool("promtool", "check", "config", "prometheus/prometheus.yml").stdout
    assert "SUCCESS" in tool("amtool", "check-config", "alertmanager.yml").stdout


def test_compose_publishes_on_loopback_only(tmp_path):
    copy = shutil.copytree(DEPLOY, tmp_path / "deploy")
    (copy / "cameras.env").touch()
    env = os.environ | {"ARENAWATCH_TOKEN": "a-token-for-this-test", "GRAFANA_PASSWORD": "another"}
    services = json.loads(tool("docker-compose", "config", "--format=json", cwd=copy, env=env).stdout)[
        "services"
    ]
    assert {port["host_ip"] for service in services.values() for port in service["ports"]} == {"127.0.0.1"}
    mounts = [volume for service in services.values() for volume in service["volumes"]]
    assert all((copy / mount["source"]).exists() for mount in mounts if mount["type"] == "bind")
    assert options_of(services["monitor"]["command"])["plain_zmq"]


def test_the_systemd_unit(tmp_path):
    unit = (DEPLOY / "systemd/arenawatch.service").read_text()
    program, *arguments = shlex.split(re.search("ExecStart=(.*)", unit)[1])
    assert options_of(arguments)["state_dir"] == "/var/lib/" + re.search("StateDirectory=(.*)", unit)[1]
    (tmp_path / "arenawatch.service").write_text(unit.replace(program, sys.executable))
    assert "arenawatch" not in tool("systemd-analyze", "verify", tmp_path / "arenawatch.service").stderr


def test_kubernetes_gives_each_pod_its_cameras():
    built = {
        each["kind"]: each for each in yaml.safe_load_all(tool("kubectl", "kustomize", "kubernetes").stdout)
    }
    for resource in built.values():
        kubernetes_validate.validate(resource, kubernetes_validate.latest_version(), strict=True)
    pods = built["StatefulSet"]["spec"]
    assert list(built["ConfigMap"]["data"]) == [f"arenawatch-{n}.toml" for n in range(pods["replicas"])]
    assert options_of(pods["template"]["spec"]["containers"][0]["args"])["keys"]

    upload = yaml.safe_load((DEPLOY / "kubernetes/upload.yaml").read_text())
    kubernetes_validate.validate(upload, kubernetes_validate.latest_version(), strict=True)
    (volume,) = upload["spec"]["volumes"]
    assert volume["persistentVolumeClaim"] == {
        "claimName": built["PersistentVolumeClaim"]["metadata"]["name"]
    }


@pytest.mark.parametrize("path", sorted(DEPLOY.rglob("*.toml")), ids=lambda path: path.name)
def test_the_sample_configs_are_valid(path, monkeypatch):
    for name in re.findall(r"\$\{(\w+)}", path.read_text()):
        monkeypatch.setenv(name, "password")
    assert read_config(path).cameras[0].live


def test_the_dashboard_uses_the_provisioned_data_source():
    (source,) = yaml.safe_load((DEPLOY / "grafana/provisioning/datasources/prometheus.yml").read_text())[
        "datasources"
    ]
    panels = json.loads((DEPLOY / "grafana/dashboards/arenawatch.json").read_text())["panels"]
    assert {panel["datasource"]["uid"] for panel in panels} == {source["uid"]}
