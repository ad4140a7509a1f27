"""Puts one monitor's events in order, without repeats, and knows which are still owed. No sockets."""

import msgspec

from arenawatch.service.protocol import Heartbeat, Replay, gaps

# Live events kept while earlier ones are fetched. Any beyond these are fetched too.
MAX_HELD = 10_000

Lost = tuple[int, int]


class _Number(msgspec.Struct):
    monitor: str
    seq: int


class Sequence:
    """Each `on_` method returns, in order, the events (as JSON) and lost ranges that have become due.

    `since` is a seq of the identity `monitor`, or else of whichever is heard first.
    """

    def __init__(self, since: int | None, monitor: str = "") -> None:
        self.renumberings = 0  # times that the monitor's seqs turned out not to follow on from ours
        self._since = since
        self._monitor = monitor
        self._last_beat: Heartbeat | None = None
        # The last seq accounted for, by monitor identity.
        self._delivered: dict[str, int] = {monitor: since or 0} if monitor else {}
        self._newest = 0
        self._held: dict[tuple[str, int], bytes] = {}

    @property
    def owed_after(self) -> int | None:
        """The seq after which events must be replayed, or None if none is known to be owed."""
        last = self._delivered.get(self._monitor, 0)
        return last if last < self._newest else None

    def on_heartbeat(self, beat: Heartbeat, listening_s: float) -> list[bytes | Lost]:
        if not self._delivered:
            live = min([beat.seq, *(seq - 1 for monitor, seq in self._held if monitor == beat.monitor)])
            # A monitor that started after we began to listen has published nothing that we should miss.
            default = beat.seq_at_start if beat.uptime_s < listening_s else live
            self._delivered[beat.monitor] = default if self._since is None else self._since
        went_back = beat.seq < self._delivered.setdefault(beat.monitor, 0) or self._rolled_back(beat)
        if went_back:
            self._delivered[beat.monitor] = beat.seq_at_start
        self.renumberings += went_back or self._monitor not in ("", beat.monitor)
        self._monitor, self._newest, self._last_beat = beat.monitor, beat.seq, beat
        return self._release()

    def on_event(self, body: bytes) -> list[bytes | Lost]:
        number = msgspec.json.decode(body, type=_Number)
        if number.seq > self._delivered.get(number.monitor, 0) and len(self._held) < MAX_HELD:
            self._held[number.monitor, number.seq] = body
        if number.monitor == self._monitor:
            self._newest = max(self._newest, number.seq)
        return self._release()

    def on_replay(self, replay: Replay) -> list[bytes | Lost]:
        if replay.monitor != self._monitor or replay.after != self.owed_after:
            return []
        # What the journal lacks may have arrived live, as an event that is not durable.
        found = {
            seq: (monitor, body) for (monitor, seq), body in self._held.items() if monitor == self._monitor
        }
        for raw in replay.events:
            number = msgspec.json.decode(raw, type=_Number)
            found[number.seq] = number.monitor, bytes(raw)
        present = sorted(seq for seq in found if replay.after < seq <= replay.through)
        due: dict[int, bytes | Lost] = {lost[0]: lost for lost in gaps(replay.after, replay.through, present)}
        for seq in present:
            monitor, body = found[seq]  # the journal may hold events from an earlier identity
            if seq > self._delivered.get(monitor, 0):
                due[seq] = body
        self._delivered[self._monitor] = replay.through
        self._held = {
            key: body for key, body in self._held.items() if key[1] > self._delivered.get(key[0], 0)
        }
        return [due[seq] for seq in sorted(due)] + self._release()

    def _rolled_back(self, beat: Heartbeat) -> bool:
        """Say whether the monitor has started again from below a seq that it had reached."""
        last = self._last_beat
        if last is None or last.monitor != beat.monitor:
            return False
        restarted = beat.uptime_s < last.uptime_s or beat.seq_at_start != last.seq_at_start
        return restarted and beat.seq_at_start < last.seq

    def _release(self) -> list[bytes | Lost]:
        due: list[bytes | Lost] = []
        while body := self._held.pop((self._monitor, self._delivered.get(self._monitor, 0) + 1), None):
            self._delivered[self._monitor] += 1
            due.append(body)
        return due
