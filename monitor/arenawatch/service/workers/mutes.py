"""For how long a camera, or one of its arenas, is muted. An arena of None is the camera itself."""

import threading
import time
from collections.abc import Callable

from arenawatch.service.storage.database import CameraMemory, Mute
from arenawatch.service.workers.messages import SetMuted


class Mutes:
    """Safe to share between threads."""

    def __init__(self, memory: CameraMemory) -> None:
        self._memory, self._lock = memory, threading.Lock()
        # By time.monotonic, so that a step of the wall clock changes nothing.
        self._until = {
            arena: time.monotonic() + min(mute.until - time.time(), mute.duration_s)
            for arena, mute in self._stored.items()
        }

    @property
    def now(self) -> SetMuted:
        now = time.monotonic()
        muted = [arena for arena, until in self._until.items() if until > now]
        return SetMuted(None in muted, [arena for arena in muted if arena is not None])

    def left_s(self, arena: str | None = None) -> float:
        return max(0.0, self._until.get(arena, 0.0) - time.monotonic())

    def summary(self, arena: str | None = None) -> dict[str, float | str] | None:
        left_s = self.left_s(arena)
        mute = self._stored.get(arena) if left_s else None
        return {"remaining_s": round(left_s, 1), "reason": mute.reason} if mute else None

    def change(self, arena: str | None, duration_s: float, reason: str, store: Callable[[], bool]) -> bool:
        """Say whether the change was stored. If not, a mute is refused, but an unmute still holds."""
        with self._lock:
            before = self._stored
            others = {each: mute for each, mute in before.items() if each != arena and self.left_s(each)}
            mute = Mute(duration_s, time.time() + duration_s, reason)
            self._put(others | {arena: mute} if duration_s else others)
            stored = store()
            if stored or not duration_s:
                self._until = self._until | {arena: time.monotonic() + duration_s}
            else:
                self._put(before)
            return stored

    @property
    def _stored(self) -> dict[str | None, Mute]:
        mutes = [(None, self._memory.mute), *self._memory.arena_mutes.items()]
        return {arena: mute for arena, mute in mutes if mute}

    def _put(self, mutes: dict[str | None, Mute]) -> None:
        self._memory.mute = mutes.get(None)
        self._memory.arena_mutes = {arena: mute for arena, mute in mutes.items() if arena is not None}
