from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arenawatch.core.errors import InputError
from arenawatch.service.addresses import parse_address
from arenawatch.service.config import read_config
from arenawatch.sources.passwords import filled_in, hidden

CLEAN = """\
http = "127.0.0.1:9000"

[[camera]]
name = "Bäcken 1"
source = "rtsp://viewer:hunter2@127.0.0.1/a"
model = "models/a.model"

[[camera]]
name = "usb"
source = "0"
model = "b.model"
fps = 25
"""


def read(folder, content):
    (folder / "site.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_config(folder / "site.toml")


def test_paths_are_relative_to_the_file(tmp_path):
    config = read(tmp_path, CLEAN)
    assert config.state_dir == str(tmp_path / "site-state")
    assert config.cameras[0].model == str(tmp_path / "models" / "a.model")
    assert [camera.source for camera in config.cameras] == ["rtsp://viewer:hunter2@127.0.0.1/a", "0"]


@pytest.mark.parametrize(
    "saved",
    ["\ufeff" + CLEAN, CLEAN.replace("\n", "\r\n"), CLEAN.replace("\n", "\r"), CLEAN.replace('"0"', "0")],
    ids=["byte-order mark", "CRLF", "CR", "bare number"],
)
def test_a_file_as_editors_save_it_reads_the_same(tmp_path, saved):
    assert read(tmp_path, saved) == read(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("fps", "FPS", "'FPS' in camera 2; did you mean 'fps'"),
        ("[[camera]]", "[[Cameras]]", "did you mean 'camera'"),
        ("[[camera]]", "[camera]", "with [[camera]]"),
        ("fps = 25", "zmq = '5556'", "above the first [[camera]]"),
        ("fps = 25", "colour = true", "the keys are name, source"),
        ("fps = 25", "fps = '25'", "`fps` of camera 2"),
        ("fps = 25", "fps = 2,5", "line 12"),
        ("fps = 25", "fps = nan", "a number above 0"),
        ('model = "b.model"', "", "missing required field `model`"),
        ("b.model", r"C:\Users\lab\b.model", "single quotes"),
        ("b.model", r"D:\tanks\new.model", "single quotes"),
        ('"usb"', "\u201cusb\u201d", "curly quotes"),
        ('/a"', "/a", "line 5"),
        ("usb", "Bäcken 1", "2 cameras are named"),
        ("usb", "room/2", "no /"),
        (":9000", ":90000", "not an address"),
        ("hunter2", "${UNSET_PASSWORD}", "${UNSET_PASSWORD}, which is not set"),
        (CLEAN, "", "[[camera]] section"),
    ],
)
def test_a_mistake_gets_one_line_with_its_cause(tmp_path, old, new, cause):
    with pytest.raises(InputError) as refusal:
        read(tmp_path, CLEAN.replace(old, new))
    message = str(refusal.value)
    assert cause in message and "site.toml" in message
    assert "\n" not in message and "hunter2" not in message


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_is_named(tmp_path, encoding):
    with pytest.raises(InputError, match="UTF-8"):
        read(tmp_path, CLEAN.encode(encoding))


@given(start=st.integers(0, len(CLEAN)), length=st.integers(0, 20), text=st.text("\"'[]=.\\\n~${}ab1 \0"))
def test_any_edit_gives_a_config_or_our_own_error(tmp_path_factory, start, length, text):
    with suppress(InputError):
        assert read(tmp_path_factory.getbasetemp(), CLEAN[:start] + text + CLEAN[start + length :]).cameras


def test_values_from_the_environment_are_escaped_and_never_shown(monkeypatch):
    monkeypatch.setenv("PASSWORD", "p@ss/w#rd")
    monkeypatch.setenv("STREAM", "s3cret")
    source = "rtsp://viewer:${PASSWORD}@127.0.0.1/${STREAM}"
    assert filled_in(source) == "rtsp://viewer:p%40ss%2Fw%23rd@127.0.0.1/s3cret"
    assert hidden(f"{filled_in(source)} is lost.", source) == "rtsp://127.0.0.1 is lost."
    assert hidden("rtsp://s3cret:554 is lost.", "rtsp://${STREAM}:554/a") == "rtsp://${STREAM}:554 is lost."


@pytest.mark.parametrize(
    ("typed", "meant", "loopback"),
    [
        ("9464", "127.0.0.1:9464", True),
        (":9464", "127.0.0.1:9464", True),
        ("HTTP://Localhost:9464/", "localhost:9464", True),
        ("[::1]:9464", "[::1]:9464", True),
        ("*:9464", "0.0.0.0:9464", False),
    ],
)
def test_addresses_as_typed(typed, meant, loopback):
    address = parse_address(typed, "http")
    assert (str(address), address.loopback) == (meant, loopback)
