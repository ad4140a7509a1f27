"""The causes that an alert can name."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CauseOfAlert:
    """Causes in one `family` are views of the same change, so only the leading one is news.

    A cause's score is multiplied by its `specificity` to choose the leading one: when a third of the group
    stops it is true, but less telling, that the group is slower.
    """

    phrase: str
    family: str
    specificity: float = 1.0
    way: str = ""  # shared by causes that different scorers may give for one change


CAUSES = {
    "faster": CauseOfAlert("Moving faster", "motion"),
    "slower": CauseOfAlert("Moving more slowly", "motion", way="down"),
    "stopped": CauseOfAlert("Stopped moving", "motion", 1.35, way="down"),
    "rhythm": CauseOfAlert("Speeding up and slowing down in a rhythm", "motion", 1.3),
    "gait": CauseOfAlert("Moving in an unusual manner", "motion", 0.8),
    "direction": CauseOfAlert("Moving in an unusual direction", "motion", 1.2),
    "closer": CauseOfAlert("Closer together", "arrangement", 1.4),
    "apart": CauseOfAlert("Further apart", "arrangement"),
    "place": CauseOfAlert("In an unusual place", "arrangement"),
    "fewer": CauseOfAlert("Fewer in view", "count"),
    "more": CauseOfAlert("More in view", "count"),
}
