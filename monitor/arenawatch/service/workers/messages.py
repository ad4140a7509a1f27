"""What the service and a camera's worker say to each other, over the worker's stdin and stdout."""

import threading
from collections.abc import Iterator
from typing import IO, Any, Literal

import msgspec

from arenawatch.behaviour.fast.features import Figure
from arenawatch.behaviour.status import ArenaStatus, State
from arenawatch.events import Event
from arenawatch.service.config import Camera
from arenawatch.service.storage.database import Remembered

REPORT_EVERY_S = 0.25
LATENCY_BUCKETS_S = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0)


class SetMuted(msgspec.Struct, tag=True):
    camera: bool = False
    arenas: list[str] = []


class Assignment(msgspec.Struct, tag=True, kw_only=True):
    """The first message to a worker. Closing its stdin tells it to stop."""

    camera: Camera
    evidence_dir: str | None
    models_dir: str  # where a copy of the model is kept, for the workers that follow
    open_incidents: list[Event]
    running_model: str | None  # the identity of the model that an earlier worker of this run had
    earlier_model: str
    remembered: Remembered | None
    start_s: float  # the source's clock begins no earlier
    assigned_at: float  # time.monotonic, when a camera's clock read `start_s`
    played_s: float | None  # how far a recording had come when its last worker died
    muted: SetMuted
    strict: bool  # whether a camera that connects but does not fit is refused, rather than an incident


class WantPicture(msgspec.Struct, tag=True):
    arena: str | None = None  # to be pointed out


class Arena(msgspec.Struct):
    name: str
    group: str
    outline: tuple[tuple[float, float], ...]


class Ready(msgspec.Struct, tag=True):
    model: str
    equations: list[list[str]]  # for each scene
    arenas: list[Arena]
    pictures: bool  # an activity table has none
    unit: str  # of activity
    step_s: float | None  # of the slow scorer, if there is one

    @property
    def arena_names(self) -> list[str]:
        return [arena.name for arena in self.arenas]


class Happened(msgspec.Struct, tag=True):
    event: Event


class Reading(msgspec.Struct, kw_only=True):
    source_s: float
    state: State
    score: float | None = None
    objects: int | None = None
    coverage: float | None = None
    scene: int = 0
    figures: dict[str, Figure] = {}
    latent: list[float] = []
    latent_forecast: list[float] = []
    scores: dict[str, float] = {}
    activity: Figure | None = None
    arenas: dict[str, ArenaStatus] = {}


class SlowStep(msgspec.Struct, tag=True):
    """A step of the slow scorer, packed by `course`. It has each arena, and then all together."""

    source_s: float  # its end
    local_s: float
    places: bytes


class Counts(msgspec.Struct):
    frames: int = 0
    drops: int = 0
    reconnects: int = 0
    latency_sum_s: float = 0.0
    latencies: list[int] = msgspec.field(default_factory=lambda: [0] * (len(LATENCY_BUCKETS_S) + 1))

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(
            self.frames + other.frames,
            self.drops + other.drops,
            self.reconnects + other.reconnects,
            self.latency_sum_s + other.latency_sum_s,
            [a + b for a, b in zip(self.latencies, other.latencies, strict=True)],
        )


class Report(msgspec.Struct, tag=True):
    """Sent from the loop that reads frames, so it also shows that the worker is not stuck."""

    reading: Reading
    counts: Counts  # since the last report
    notes: list[str] = []  # on how the source is judged


class Jpeg(msgspec.Struct, tag=True):
    data: bytes | None
    arena: str | None = None


class Ended(msgspec.Struct, tag=True):
    how: Literal["finished", "damaged", "refused"]
    reason: str = ""


ToWorker = Assignment | SetMuted | WantPicture
FromWorker = Ready | Happened | Report | SlowStep | Remembered | Jpeg | Ended


class Sender:
    """Safe to share between threads. A closed pipe is no error: the other end's reader notices it."""

    def __init__(self, pipe: IO[bytes]) -> None:
        self._pipe = pipe
        self._lock = threading.Lock()

    def send(self, message: ToWorker | FromWorker) -> None:
        body = msgspec.msgpack.encode(message)
        with self._lock:
            try:
                self._pipe.write(len(body).to_bytes(4) + body)
                self._pipe.flush()
            except (OSError, ValueError):
                pass


def received(pipe: IO[bytes], kinds: Any) -> Iterator[Any]:
    """Yield messages until the pipe ends, which it may do in the middle of one."""
    decoder = msgspec.msgpack.Decoder(kinds)
    while len(head := pipe.read(4)) == 4 and len(body := pipe.read(size := int.from_bytes(head))) == size:
        yield decoder.decode(body)
