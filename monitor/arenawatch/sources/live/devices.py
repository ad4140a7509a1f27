"""USB cameras: which device a name means on each system, and the mode to open it in."""

import os
import re
import struct
import sys
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import av

from arenawatch.core.errors import InputError

# AVFoundation opens a camera only at a rate that it offers, and cannot be asked which those are.
MAC_RATES = ("30", "60", "25", "15")
# FFmpeg's names for the formats of V4L2.
FORMATS = {
    b"MJPG": "mjpeg",
    b"JPEG": "mjpeg",
    b"H264": "h264",
    b"HEVC": "hevc",
    b"YUYV": "yuyv422",
    b"UYVY": "uyvy422",
    b"YU12": "yuv420p",
    b"NV12": "nv12",
    b"GREY": "gray",
    b"Y16 ": "gray16le",
    b"RGB3": "rgb24",
    b"BGR3": "bgr24",
}
# Each setting of a mode: FFmpeg's option, and the values that it may take.
SETTINGS = {
    "format": ("input_format", "|".join(dict.fromkeys(FORMATS.values()))),
    "size": ("video_size", r"[1-9]\d{0,4}x[1-9]\d{0,4}"),
    "rate": ("framerate", r"(?=.*[1-9])\d{1,5}(\.\d+)?"),
}
# From linux/videodev2.h: each request's number and structure, with only the fields that are read.
GET_FORMAT = 4, struct.Struct("I0P8x4s188x")  # the type, and the format
GET_PARAMETERS = 21, struct.Struct("I8xII184x")  # the type, and the seconds a frame as a fraction
VIDEO_CAPTURE = 1


@dataclass(frozen=True, slots=True)
class Way:
    """The arguments of one attempt to open a camera."""

    address: str
    kind: str | None
    options: dict[str, str]


def chosen_mode(source: str) -> dict[str, str]:
    """Return FFmpeg's options for what follows the ? in a name such as 0?format=mjpeg&size=1280x720."""
    options = {}
    for setting in filter(None, source.partition("?")[2].lower().split("&")):
        key, _, value = setting.partition("=")
        if key not in SETTINGS or not re.fullmatch(SETTINGS[key][1], value):
            raise InputError(
                f"{setting!r} is not part of a camera's mode; write it like "
                f"'0?format=mjpeg&size=1920x1080&rate=30', with one of {SETTINGS['format'][1]}."
            )
        options[SETTINGS[key][0]] = value
    if "input_format" in options and sys.platform in ("darwin", "win32"):
        raise InputError("A camera's format can be chosen only on Linux; give its size and rate alone.")
    return options


def ways_to_open(source: str) -> list[Way]:
    """Return what to try, in order: nothing, if there is no such camera."""
    device, chosen = source.partition("?")[0], chosen_mode(source)
    platform: str = sys.platform
    if platform == "darwin":
        rates = [chosen["framerate"]] if "framerate" in chosen else MAC_RATES
        ways = [Way(f"{device}:none", "avfoundation", chosen | {"framerate": rate}) for rate in rates]
        return ways if device in _cameras("avfoundation") else []
    if platform == "win32":  # DirectShow goes by name, and fails if asked for a rate that it lacks
        name = _cameras("dshow").get(device)
        return [Way(f"video={name}", "dshow", chosen)] if name else []
    path = f"/dev/video{device}" if device.isdecimal() else device
    kept = _current_mode(path)
    if chosen:  # a rate belongs to one format and size
        kept.pop("framerate", None)
    return [Way(path, "v4l2", kept | chosen)]


def _cameras(kind: str) -> dict[str, str]:
    """Return the name of each camera by its number. AVFoundation numbers the screens after the cameras."""
    names = []
    with suppress(av.FFmpegError):
        for device in av.enumerate_input_devices(kind):
            if "video" in device.media_types and "Capture screen" not in device.name + device.description:
                names.append(device.name)
    return {str(number): name for number, name in enumerate(names)}


def _current_mode(path: str) -> dict[str, str]:
    """Left to itself FFmpeg keeps the size, but picks an uncompressed format, which USB carries slowly."""
    mode = {}
    with suppress(OSError):  # FFmpeg will meet the same trouble, and report it
        if name := FORMATS.get(_ask(path, *GET_FORMAT)[0]):
            mode["input_format"] = name
        seconds, frames = _ask(path, *GET_PARAMETERS)
        if seconds and frames:
            mode["framerate"] = f"{frames}/{seconds}"
    return mode


def _ask(path: str, number: int, layout: struct.Struct) -> tuple[Any, ...]:
    import fcntl  # absent on Windows

    request = 3 << 30 | layout.size << 16 | ord("V") << 8 | number  # the kernel's _IOWR
    question = struct.pack("I", VIDEO_CAPTURE).ljust(layout.size, b"\0")
    device = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
    try:
        return layout.unpack(fcntl.ioctl(device, request, question))[1:]
    finally:
        os.close(device)
