"""The examples of docs/api.md, run in order."""

import re
import shutil
from pathlib import Path

from arenawatch.service.protocol import DEFAULT_ENDPOINT
from arenawatch.sources.opening import open_source
from arenawatch_trainer import demo

PAGE = (Path(__file__).parents[2] / "docs" / "api.md").read_text("utf-8")


def test_the_examples_run_and_find_the_freeze(scene, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    copies = {"normal.mp4": scene.reference, "today.mp4": scene.disturbed}
    for name, original in (copies | {demo.STREAM: scene.disturbed, demo.MODEL: scene.model}).items():
        shutil.copy(original, name)
    frames = open_source(scene.disturbed).frames()
    names = {
        "camera": [(frame.pixels.copy(), frame.time_s) for frame in frames if frame.time_s < scene.end_s]
    }
    printed = []
    with demo.monitoring(tmp_path, loop=True) as monitor:
        for example in re.findall(r"```python\n(.*?)```", PAGE, re.S):
            exec(example.replace(DEFAULT_ENDPOINT, monitor.endpoint), names)
            printed.append(capsys.readouterr().out)
    equation, _, own_camera, own_tracker, scan, track, measure, subscriber = printed
    assert equation.startswith("z1' = ") and Path("tank.model.html").exists()
    assert open_source("reference.mp4").frame_count == len(names["camera"])
    assert own_camera.startswith("firing ") and "demo firing " in subscriber
    assert scene.onset_s < float(own_tracker.split()[0]) < scene.onset_s + 3
    assert re.match(r"A verdict 9\d% of the time\n\[[67]\.\d+]", scan) and Path("today.html").exists()
    assert "2027-03-01 09:00:40" in measure
    assert len(track.splitlines()) > 5
