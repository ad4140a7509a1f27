import json
import os
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arenawatch.cli.main import COMMANDS, arenawatch, main
from arenawatch.core.redaction import redact, redact_name
from arenawatch.sources.names import identity
from tests.commands import ARENAWATCH, run
from tests.rtsp import free_port
from tests.service.running import Monitor, write_config

HOST = f"127.0.0.1:{free_port()}"
LEAKY = [
    f"rtsp://lab user:s3cret@{HOST}/a",
    f"rtsp://lab/user:s3cret@{HOST}/a",
    f"rtsp://me:s3cret://s3cret@{HOST}/a",
    f"http://{HOST}/video?p=s3cret s3cret",
    f"http://s3cret@{HOST}",
    f"rtsp://{HOST}/s3cret/s3cret.sdp",
]


@pytest.mark.parametrize(
    ("text", "safe"),
    [
        ("rtsp://me@lab.org:pw@cam:554/a is lost.", "rtsp://cam:554 is lost."),
        ("'http://[::1]:88/cgi?usr=me&pwd=pw', twice", "'http://[::1]:88', twice"),
        ("No /lab/rtsp:/my name:pw@cam/a.toml.", "No /lab/rtsp://cam."),
        ("http://cam/cgi?pwd=p@w", "http://***"),
        ("rtsp://admin:pw192.168.1.9/a", "rtsp://***"),
        ("Page: http://127.0.0.1:9464/", None),
        ("Events: tcp://*:5556", None),
        ("start it with rtsp:// or http://.", None),
        (r"tank: 3@lab.mp4, C://a/b.mp4 and C:\a@b", None),
    ],
)
def test_only_the_scheme_host_and_port_are_left_in_a_sentence(text, safe):
    assert redact(text) == redact(redact(text)) == (safe or text)


def test_files_keep_their_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "12:30@tank.mp4").touch()
    for name in ["12:30@tank.mp4", "a.mp4@0:10-0:20", r"C:\a@b.mp4", "t=20/a.csv", "${CAMERA}", "0?rate=5"]:
        assert redact_name(name) == name


SECRETS = st.text("Z@:/\\#?%&= '\"", max_size=8).map(lambda text: f"Z{text}Z")
SHAPES = ["rtsp://{}:{}@cam/a", "https://{}@cam/{}", "http://cam/{}?p={}", "rtsp:/{}:{}@cam", "{}:{}@cam/a"]


@pytest.mark.parametrize("shape", SHAPES)
@given(first=SECRETS, second=SECRETS)
def test_no_part_of_a_secret_survives(shape, first, second):
    source = shape.format(f"u{first}", second)
    assert "Z" not in redact(f"{source} and {source!r} are lost", [source]).upper()


def slots():
    """Each place in a command line where a URL could be put by mistake."""
    for name in sorted(COMMANDS.keys() - {"demo"}):
        yield [name, "URL", "URL", "URL", "--no-such-option=URL"]
    yield from (
        ["URL"],
        ["monitor", "URL", "URL"],
        ["monitor", "--config", "URL"],
        ["monitor", "--config=URL"],
    )
    yield from (["monitor", "URL", "-m", "URL"], ["monitor", "a", "-m", "a", "--name", "URL"])
    yield from (["monitor", "a", "-m", "a", option, "URL"] for option in ("--fps", "--http", "--zmq"))
    yield from (["forecast", "URL"], ["inspect", "URL"], ["scan", "URL", "-m", "URL"])
    yield from (["record", "97", "-o", "URL"], ["track", "a", "-o", "URL"])


@pytest.mark.parametrize("words", list(slots()), ids=" ".join)
def test_an_error_never_echoes_a_password(words, monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    for url in [*LEAKY, f"me:s3cret@{HOST}/a"]:
        monkeypatch.setattr(sys, "argv", [arenawatch.name, *(word.replace("URL", url) for word in words)])
        with pytest.raises(SystemExit) as ending:
            main()
        said = "".join(capsys.readouterr())
        assert ending.value.code == 2 and "Error: " in said and "s3cret" not in said, said


def test_a_monitor_shows_and_stores_no_password(scene, tmp_path):
    cameras = {f"tank{i}": {"source": url, "model": scene.model} for i, url in enumerate(LEAKY)}
    checked = run("monitor", "--config", write_config(tmp_path, cameras), "--check").stdout
    assert f"tank0: rtsp://{HOST} with" in checked and "s3cret" not in checked
    two = {name: cameras[name] for name in ("tank0", "tank3")}
    with Monitor(tmp_path, "--config", write_config(tmp_path, two)) as monitor:
        for name in two:
            assert f"{HOST} cannot be opened" in monitor.event(camera=name, kind="camera")["reason"]
        shown = [monitor.get(path).body for path in ("/api/status", "/metrics")]
        monitor.stop()
    shown += [monitor.log.encode(), json.dumps(monitor.events()).encode()]
    shown += [path.read_bytes() for path in monitor.state.rglob("*") if path.is_file()]
    assert b"s3cret" not in b"".join(shown)


def test_a_camera_finds_the_state_folder_that_the_first_release_gave_it(scene, tmp_path):
    source = "rstp://me:s3cret@127.0.0.1/left?token=s3cret"  # mistyped, so that the monitor soon ends
    assert identity(source) == identity(source.replace("s3cret", "new")) != identity(source + "&channel=2")
    ports = ["--http", "127.0.0.1:0", "--zmq", "tcp://127.0.0.1:0"]
    command = [*ARENAWATCH, "monitor", source, "-m", scene.model, *ports]
    subprocess.run(
        command, env=os.environ | {"XDG_STATE_HOME": str(tmp_path)}, capture_output=True, timeout=90
    )
    assert [path.name for path in (tmp_path / "arenawatch").iterdir()] == ["322fe62e8bd2"]
