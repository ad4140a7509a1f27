"""The manual's examples run, and its tables match the product."""

import re
import subprocess
import sys

from arenawatch.service.config import Camera, Config, read_config
from tests.service.running import ROOT

EVENTS, SERVICE = ((ROOT / "docs" / name).read_text() for name in ("events.md", "service.md"))


def test_the_subscribers_print_events_and_every_metric_is_described(monitor, tracks_scene):
    running = monitor(tracks_scene.disturbed, "--model", tracks_scene.model, "--loop", "--speed", 30)
    examples = re.findall(r"```python\n(.*?)```", EVENTS, re.DOTALL)
    assert len(examples) == 2
    for example in examples:
        command = [sys.executable, "-u", "-c", example.replace("tcp://127.0.0.1:5556", running.zmq)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as subscriber:
            line = subscriber.stdout.readline()
            subscriber.kill()
        assert re.match(r"\d+ camera (firing|updated|resolved) ", line)
    names = set(re.findall(r"# TYPE arenawatch_(?!process)(\w+)", running.get("/metrics").body.decode()))
    assert len(names) > 20 and {name for name in names if f"`{name}`" not in EVENTS} == set()


def test_the_sample_config_reads_and_every_key_is_described(tmp_path, monkeypatch):
    monkeypatch.setenv("TANK_PASSWORD", "password")
    (tmp_path / "cameras.toml").write_text(re.search(r"```toml\n(.*?)```", SERVICE, re.DOTALL)[1])
    assert len(read_config(tmp_path / "cameras.toml").cameras) == 2
    keys = {*Camera.__struct_fields__, *Config.__struct_fields__} - {"cameras"}
    assert {key for key in keys if f"`{key}`" not in SERVICE} == set()
