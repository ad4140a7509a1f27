"""The image's install steps, run as the Dockerfile gives them, in a clean environment."""

import os
import shutil
import subprocess
import sys

from tests.service.running import ROOT, Monitor


def build(source, venv):
    allowed = (ROOT / ".dockerignore").read_text().splitlines()
    stage = (ROOT / "deploy/Dockerfile").read_text().split("\nFROM ")[1]
    for step, *words in filter(None, map(str.split, stage.splitlines())):
        if step == "COPY":
            (source / words[-1]).mkdir(parents=True, exist_ok=True)
            for name in words[:-1]:
                assert f"!{name}" in allowed
                if (ROOT / name).is_dir():
                    shutil.copytree(ROOT / name, source / words[-1], dirs_exist_ok=True)
                else:
                    shutil.copy(ROOT / name, source / words[-1])
        elif step == "RUN":
            command = [
                sys.executable if word == "python" else word.replace("/venv", str(venv)) for word in words
            ]
            subprocess.run(command, cwd=source, env=os.environ | {"PIP_COMPILE": "false"}, check=True)


def test_the_image_has_no_torch_and_raises_an_alert(scene, tmp_path):
    venv = tmp_path / "venv"
    build(tmp_path / "source", venv)
    shutil.rmtree(tmp_path / "source")
    assert not list(venv.glob("lib/*/site-packages/torch*"))
    arguments = [scene.disturbed, "--model", scene.model, "--loop", "--speed", 10]
    with Monitor(tmp_path, *arguments, program=[venv / "bin/arenawatch"], cwd=tmp_path) as running:
        running.event(kind="behaviour", state="firing")
        assert {running.get(path).status for path in ("/", "/page/app.js", "/healthz")} == {200}
        running.stop()
    shutil.rmtree(venv)
