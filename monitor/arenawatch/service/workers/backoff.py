"""Paced retries."""

import time

FIRST_WAIT_S = 0.25
# Short enough that a camera which has come back is not left unwatched for long.
LONGEST_WAIT_S = 10.0
# An attempt that lasted this long was a success, and the next failure starts afresh.
STEADY_S = 30.0


class Backoff:
    def __init__(self) -> None:
        self._wait_s = 0.0
        self._tried_at = time.monotonic()

    def next_wait_s(self) -> float:
        """Call after each failure; the next attempt is taken to start when the wait ends."""
        now = time.monotonic()
        doubled_s = min(max(2 * self._wait_s, FIRST_WAIT_S), LONGEST_WAIT_S)
        self._wait_s = FIRST_WAIT_S if now - self._tried_at > STEADY_S else doubled_s
        self._tried_at = now + self._wait_s
        return self._wait_s
