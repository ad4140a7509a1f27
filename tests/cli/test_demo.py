import json
import re
import signal
import subprocess
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import psutil
import pytest

from arenawatch_trainer import demo
from tests.commands import ARENAWATCH, refusal


def test_the_demo_alerts_says_where_to_look_and_keeps_its_page_until_ctrl_c(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    (here := tmp_path / "here").mkdir(0o555)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with psutil.Popen([*ARENAWATCH, "demo", "--keep"], cwd=here, text=True, **pipes) as process:
        try:
            said = ""
            while "On your own footage" not in said:
                said += (line := process.stderr.readline())
                assert line, said
            page = re.search(r"Live page +(http\S+)", said)[1]
            metrics = build_opener(ProxyHandler({})).open(f"{page}metrics").read().decode()
            children = process.children(recursive=True)
        finally:
            process.send_signal(signal.SIGINT)
        alert = json.loads(process.stdout.readline())
        assert process.wait() == 0
    assert (alert["kind"], alert["state"]) == ("behaviour", "firing")
    assert demo.FREEZE.start_s < alert["source_s"] < demo.FREEZE.start_s + 3
    assert 'arenawatch_frames_total{camera="demo"}' in metrics
    assert [Path(path).is_file() for path in re.findall(r"file://(\S+)", said)] == [True, True]
    assert not list(here.iterdir())
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in psutil.wait_procs(children, 5)[1])


def test_a_monitor_that_ends_without_an_alert_is_an_error(tmp_path):
    with pytest.raises(demo.DemoError, match=demo.LOG), demo.monitoring(tmp_path, loop=False) as monitor:
        next(monitor.events())


def test_a_folder_in_use_is_refused(tmp_path):
    (tmp_path / demo.REFERENCE).write_text("mine")
    assert "not empty" in refusal("demo", "--dir", tmp_path)
