"""What to tell the user about the tracking of a whole recording."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from arenawatch.vision.scene.model import SceneModel

DOUBTFUL, FAILED = 0.8, 0.6  # shares of the motion that the bodies explain
WAVERING = 0.05  # the mean distance of the count from its median, as a share of it


class Doubt(NamedTuple):
    finding: str
    serious: bool = False


def doubt_about(scene: SceneModel, counts: Counter[int]) -> Doubt | None:
    """`counts` says in how many frames each number of objects was seen."""
    if scene.motion_only:
        return Doubt(
            "No single animals could be followed, so only the group's motion is measured: the tracks are "
            "points that move with it, and say nothing of counts or of single animals."
        )
    if 0 < scene.explained < DOUBTFUL:
        finding = (
            f"The tracks explain only {scene.explained:.0%} of what moves, with the best settings tried."
        )
        return Doubt(finding, scene.explained < FAILED)
    numbers = np.repeat(list(counts), list(counts.values()))
    usual = max(np.median(numbers), 1) if len(numbers) else 1
    if len(numbers) and np.abs(numbers - usual).mean() > WAVERING * usual:
        low, high = np.quantile(numbers, [0.02, 0.98], method="nearest")
        return Doubt(
            f"The tracker finds between {low} and {high} objects. Unless animals come and go or hide, it "
            "loses some or follows other things."
        )
    return None
