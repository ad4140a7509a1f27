"""What travels over ZeroMQ. docs/events.md describes it for subscribers in other languages."""

import msgspec

from arenawatch.events import Event

ALERTS, HEARTBEATS, REPLAYS = b"alert/", b"heartbeat/", b"replay/"
DEFAULT_ENDPOINT = "tcp://127.0.0.1:5556"
HEARTBEAT_EVERY_S = 1.0
MAX_SEQ_DIGITS = 18  # any such number fits the journal's 64-bit integers


class Published(Event, frozen=True, kw_only=True):
    """An event as the monitor sends it. One that is not durable is not in the journal."""

    durable: bool = True


class Heartbeat(msgspec.Struct, frozen=True, kw_only=True):
    schema: int = 1
    monitor: str
    seq: int
    time: str
    uptime_s: float
    seq_at_start: int
    durable: bool
    cameras: dict[str, str]
    muted: list[str]


class Replay(msgspec.Struct, frozen=True, kw_only=True):
    """Accounts for every seq above `after` up to `through`: as an event, or in an inclusive missing range."""

    monitor: str
    after: int
    through: int
    events: list[msgspec.Raw]
    missing: list[tuple[int, int]]


def cause_of(event: Event) -> str:
    """Return what an event is about: the leading cause of a behaviour, or a camera's fault."""
    return str(event.details.get("leading_cause") or event.details.get("fault") or "unknown")


def alert_topic(camera: str) -> bytes:
    return ALERTS + camera.encode() + b"/"


def replay_topic(request: str, after: int) -> bytes:
    return REPLAYS + f"{request}/{after}/".encode()


def replay_start(topic: bytes) -> int | None:
    """Return the seq after which a topic asks for events, or None if it is not a request."""
    parts = topic.split(b"/")
    is_request = topic.startswith(REPLAYS) and len(parts) == 4 and parts[2].isdigit()
    return int(parts[2]) if is_request and len(parts[2]) <= MAX_SEQ_DIGITS else None


def gaps(after: int, through: int, present: list[int]) -> list[tuple[int, int]]:
    """Return the inclusive ranges above `after` up to `through` that the rising `present` leaves out."""
    edges = zip([after, *present], [*present, through + 1], strict=True)
    return [(low + 1, high - 1) for low, high in edges if high - low > 1]
