"""`arenawatch mute`"""

from pathlib import Path

import click

from arenawatch.core import wording
from arenawatch.core.durations import FORMS, duration_s
from arenawatch.core.errors import InputError
from arenawatch.service.addresses import DEFAULT_HTTP, parse_address

TIMEOUT_S = 10


@click.command()
@click.argument("camera")
@click.argument("duration")
@click.option("--arena", metavar="NAME", help="Mute only this arena, such as A1.")
@click.option("--reason", default="", help="Shown on the page, for example 'cleaning'.")
@click.option("--http", default=DEFAULT_HTTP, metavar="ADDRESS", help="The monitor's HTTP address.")
@click.option("--keys", type=Path, metavar="DIR", help="A folder with the token; or set ARENAWATCH_TOKEN.")
def command(camera: str, duration: str, arena: str | None, reason: str, http: str, keys: Path | None) -> None:
    """Keep CAMERA from opening incidents for DURATION (90, 20m, 1h30m). `off` ends the muting."""
    from http.client import HTTPConnection, HTTPException
    from urllib.parse import quote

    import msgspec

    from arenawatch.service.delivery.keys import read_token
    from arenawatch.service.muting import MAX_MUTE_S, MAX_REASON_LENGTH, MuteRequest

    seconds = 0 if duration.lower() == "off" else duration_s(duration)
    if seconds is None or seconds > MAX_MUTE_S:
        raise InputError(f"Cannot mute for {duration!r}; write `off`, or up to 7d as {FORMS}.")
    if len(reason) > MAX_REASON_LENGTH:
        raise InputError(f"The reason is too long; keep it to {MAX_REASON_LENGTH} characters.")
    address, token = parse_address(http, "http"), read_token(keys)
    headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})
    path = f"/api/cameras/{quote(camera, safe='', errors='replace')}/mute"
    arena = arena and arena.encode(errors="replace").decode()
    body = msgspec.json.encode(MuteRequest(seconds, reason.encode(errors="replace").decode(), arena))
    try:
        connection = HTTPConnection(address.host, address.port, TIMEOUT_S)
        connection.request("POST", path, body, headers)
        response = connection.getresponse()
        answer = msgspec.json.decode(response.read(), type=dict)
    except (OSError, UnicodeError, HTTPException, msgspec.DecodeError):
        raise InputError(
            f"No monitor answers at {address}; start it, or give its address with --http."
        ) from None
    if response.status == 401:
        raise InputError("The token is missing or wrong; set ARENAWATCH_TOKEN, or give --keys DIR.")
    if response.status != 200:
        raise InputError(answer.get("error", response.reason))
    what = camera if arena is None else f"Arena {arena} of {camera}"
    click.echo(f"{what} is muted for {wording.duration(seconds)}." if seconds else f"{what} is not muted.")
