"""Running means of how far the latents are from their forecasts. The trainer sets their limits."""

import numpy as np

from arenawatch.behaviour.slow.latent import ACTIVITY
from arenawatch.behaviour.slow.model import HOUR_S, Normal, Rules
from arenawatch.core.arrays import Floats


def departures_of(latents: Floats, bounds: Floats, rules: Rules) -> tuple[Floats, Floats]:
    """Return how far each arena is from all that is normal for it, and where the room would have it be.

    `latents` is (arenas, ..., latents), and `bounds` stacks the usual, least and most. An arena is normal
    anywhere from its own bounds to where its neighbours have gone, for what all do together is the room.
    """
    usual, low, high = bounds
    room = np.zeros_like(latents)
    if len(latents) > 1:
        ranked, count = np.sort(latents, axis=0), np.isfinite(latents).sum(axis=0, keepdims=True)
        lower, upper = (np.take_along_axis(ranked, i, 0) for i in (np.maximum(count - 1, 0) // 2, count // 2))
        # Of two middle arenas take the further, so that one of a pair is not its own neighbour.
        room = np.where(count > 1, np.where(latents >= upper, lower, upper) - usual, 0)
        far = usual + rules.with_the_room * room
        low, high = np.minimum(low, far), np.maximum(high, far)
    return latents - np.minimum(np.maximum(latents, low), high), usual + room


class Evidence:
    """The arithmetic of one step. The caller keeps the state: `recent` (..., forecasts, latents), which is
    each forecast's departure from the profile, `trust` (..., forecasts, 1), which is how much of its memory
    each has filled, and `means` (..., forecasts, windows, latents).
    """

    def __init__(self, normal: Normal, rules: Rules, step_s: float) -> None:
        self.normal = normal
        # The equation is linear, so one step of it is a matrix.
        self._carry = normal.equation.advance(np.eye(normal.equation.size), step_s / HOUR_S, 1 / 600)
        self._follow = np.array([[0], [-np.expm1(-step_s / rules.memory_s)]])
        self._needs_none = np.array([[1.0], [0.0]])
        self.gains = -np.expm1(-step_s / np.maximum(rules.windows_s, step_s))[:, None]

    def errors(self, departure: Floats, usual: Floats, recent: Floats) -> tuple[Floats, Floats]:
        """Return each forecast's error, and the noise that is usual at the activity that it forecasts."""
        noise = self.normal.noise(usual[..., None, ACTIVITY, None] + recent[..., ACTIVITY, None])
        return departure[..., None, :] - recent, noise

    def surprise(self, errors: Floats, noise: Floats, trust: Floats) -> Floats:
        """Return what the means take in. Just after a start there are no recent minutes to depart from."""
        surprise: Floats = errors * (trust + self._needs_none) / noise
        return surprise[..., None, :]

    def forecast(self, recent: Floats, trust: Floats, errors: Floats) -> tuple[Floats, Floats]:
        """Correct the forecasts by their errors, and carry them a step on by the equation."""
        trust = trust + self._follow * (1 - trust)
        return (recent + self._follow / (trust + self._needs_none) * errors) @ self._carry, trust
