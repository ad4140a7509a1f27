"""The monitor's settings, and the TOML file that holds them for several cameras."""

import difflib
import re
import tomllib
from collections import Counter
from datetime import date, time
from pathlib import Path
from typing import Any, Self

import msgspec

from arenawatch.core.dates import local_s_of
from arenawatch.core.errors import InputError
from arenawatch.core.names import check_camera_name
from arenawatch.core.redaction import redact_name
from arenawatch.service.addresses import DEFAULT_HTTP, parse_address
from arenawatch.service.protocol import DEFAULT_ENDPOINT
from arenawatch.sources.names import ANY_CERTIFICATE, is_live
from arenawatch.sources.passwords import filled_in

MAX_CAMERAS = 256
MAX_CONFIG_BYTES = 2**20
WINDOWS_HINT = r"write a Windows path in single quotes, as 'C:\tanks\a.model'"


class Camera(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    name: str
    source: str
    model: str
    fps: float | None = None
    start: str | None = None
    loop: bool = False
    speed: float = 1.0
    false_alarms_per_day: float | None = None
    certificate: str | None = None

    def __post_init__(self) -> None:
        check_camera_name(self.name)
        if self.start is not None:
            local_s_of(self.start)
        for key in ("fps", "false_alarms_per_day", "speed"):
            value = getattr(self, key)
            if value is not None and not (0 < value < float("inf") or (key == "speed" and value > 0)):
                raise InputError(f"{key} is {value} for {self.name!r}; give a number above 0.")

    @property
    def live(self) -> bool:
        return is_live(filled_in(self.source))

    def under(self, folder: Path) -> Self:
        is_path = (
            not self.live and not self.source.startswith("${") and redact_name(self.source) == self.source
        )
        source = _under(folder, self.source) if is_path else self.source
        certificate = self.certificate
        if certificate and certificate != ANY_CERTIFICATE:
            certificate = _under(folder, certificate)
        return msgspec.structs.replace(
            self, source=source, model=_under(folder, self.model), certificate=certificate
        )


class Config(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    cameras: list[Camera] = msgspec.field(name="camera", default_factory=list)
    state_dir: str | None = None
    zmq: str = DEFAULT_ENDPOINT
    http: str = DEFAULT_HTTP
    keys: str | None = None
    plain_zmq: bool = False
    evidence_mb: float = 1000

    def __post_init__(self) -> None:
        if not 0 < len(self.cameras) <= MAX_CAMERAS:
            raise InputError(f"There must be 1 to {MAX_CAMERAS} cameras; give each a [[camera]] section.")
        name, count = Counter(camera.name for camera in self.cameras).most_common(1)[0]
        if count > 1:
            raise InputError(f"{count} cameras are named {name!r}; give each its own name.")
        if not 0 <= self.evidence_mb < float("inf"):
            raise InputError(f"evidence_mb is {self.evidence_mb}; give 0 or more megabytes.")
        parse_address(self.http, "http")
        parse_address(self.zmq, "tcp")

    @property
    def keys_folder(self) -> Path | None:
        return Path(self.keys) if self.keys else None

    @property
    def curve_keys(self) -> Path | None:
        """The keys that guard ZeroMQ, if any."""
        return None if self.plain_zmq else self.keys_folder


def read_config(path: Path) -> Config:
    """Paths in the file are relative to its folder."""
    try:
        table = _parsed(path)
        _check_keys(table, Config, "")
        if not isinstance(cameras := table.get("camera", []), list):
            raise InputError("Each camera's section must start with [[camera]], in double brackets.")
        for place, camera in enumerate(cameras, 1):
            if isinstance(camera, dict):
                _check_keys(camera, Camera, f" in camera {place}")
                # A USB camera or a tank is often just a number.
                camera |= {
                    key: str(camera[key]) for key in ("name", "source") if type(camera.get(key)) is int
                }
                if isinstance(camera.get("start"), date | time):  # TOML reads it without quotes
                    camera["start"] = camera["start"].isoformat()
        config = msgspec.convert(table, Config)
        folder = path.absolute().parent
        return msgspec.structs.replace(
            config,
            cameras=[camera.under(folder) for camera in config.cameras],
            state_dir=_under(folder, config.state_dir or f"{path.stem}-state"),
            keys=config.keys and _under(folder, config.keys),
        )
    except msgspec.ValidationError as error:
        where = re.sub(r"`\$\.camera\[(\d+)]\.?(\w*)`", _camera_place, str(error)).replace("`$.", "`")
        remedy = (
            "add it" if "missing" in where else "write text in quotes, and numbers, true and false without"
        )
        raise InputError(f"{path}: {where.replace(' | null', '')}; {remedy}.") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _parsed(path: Path) -> dict[str, Any]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_CONFIG_BYTES + 1)
        if len(text) > MAX_CONFIG_BYTES:
            raise InputError("The file is too large to be a config; name a TOML file.")
        return tomllib.loads(text)
    except OSError as error:
        raise InputError(f"{error.strerror}; name a readable TOML file.") from None
    except UnicodeError:
        raise InputError("The file is not UTF-8 text; save it with the encoding UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        # The line itself is not shown, because it may hold a password.
        number = re.search(r"line (\d+)", str(error))
        line = text.split("\n")[int(number[1]) - 1] if number else text.rstrip().rpartition("\n")[2]
        raise InputError(f"Not valid TOML: {error}; {_remedy(line)}.") from None


def _remedy(line: str) -> str:
    if re.search("[\u2018\u2019\u201c\u201d\u201e\u00a0]", line):
        return "retype the curly quotes or non-breaking spaces as plain ones"
    if "\\" in line:
        return WINDOWS_HINT
    if re.match(r"\s*\[\s*camera\s*]", line):
        return "start each camera's section with [[camera]]"
    return 'write key = "text", key = 1.5 or key = true, each key once, and start comments with #'


def _check_keys(table: dict[str, Any], kind: type[Camera] | type[Config], place: str) -> None:
    known = kind.__struct_encode_fields__
    for key, value in table.items():
        if key not in known:
            close = difflib.get_close_matches(key.lower(), known, 1)
            remedy = f"did you mean {close[0]!r}?" if close else f"the keys are {', '.join(known)}."
            if key in Config.__struct_encode_fields__:
                remedy = "move it above the first [[camera]]."
            elif key in Camera.__struct_encode_fields__:
                remedy = "move it below a [[camera]] line."
            raise InputError(f"Unknown key {redact_name(key)!r}{place}; {remedy}")
        if isinstance(value, str) and re.search(r"[\x00-\x1f]", value):
            raise InputError(f"A backslash in {key}{place} became a control character; {WINDOWS_HINT}.")


def _camera_place(found: re.Match[str]) -> str:
    return f"{f'`{found[2]}` of ' if found[2] else ''}camera {int(found[1]) + 1}"


def _under(folder: Path, path: str) -> str:
    path = redact_name(path) if "://" in path else path  # a URL here is a mistake, which errors will quote
    try:
        return str(folder / Path(path).expanduser())
    except RuntimeError:  # ~name is not a user's home
        return str(folder / path)
