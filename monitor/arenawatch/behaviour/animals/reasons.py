"""Saying which animal, and what is wrong with it."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass

from arenawatch.behaviour.scorer import Explanation
from arenawatch.core.wording import duration

SENTENCES = {
    "stopped": "{who} has not moved for {span}, while others have. It may be dead.",
    "slower": "{who} has been much slower than its group for {span}: {pace:.0%} of their speed, or less.",
    "fewer": "{who} has not been seen for {span}, and the group is one short.",
    "more": "{who} has joined the group: there has been one too many for {span}.",
}


@dataclass(frozen=True, slots=True)
class Finding:
    """One animal in alert. Its `name` is empty if it was never seen, and its `place` NaN if unknown."""

    name: str
    place: complex
    lasted_s: float
    slowness: float
    score: float


def explain(findings: Sequence[Finding], cause: str, now_s: float) -> Explanation:
    sentences = [
        SENTENCES[cause].format(
            who=f"Animal {finding.name}" if finding.name else "One animal",
            span=duration(finding.lasted_s),
            pace=math.exp(-finding.slowness),
        )
        for finding in findings
    ]
    places = [finding.place for finding in findings if cmath.isfinite(finding.place)]
    details = {
        "ids": [finding.name for finding in findings if finding.name],
        "positions": [[round(place.real, 3), round(place.imag, 3)] for place in places],
    }
    lasted_s = max((finding.lasted_s for finding in findings), default=0)
    return Explanation(" ".join(sentences) or "No single animal stands out.", now_s - lasted_s, details)
