"""The few quick trials, on the reference itself, that follow a training."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from arenawatch.behaviour.measures import measure_tracks
from arenawatch.model.matching import in_arenas
from arenawatch.model.schema import Model
from arenawatch_trainer.data.references import Piece
from arenawatch_trainer.evaluation.long_trials import LastingRate, lasting_rates
from arenawatch_trainer.evaluation.trials import CatchRate, catch_rates

ONSETS = 4  # enough to tell "always" from "sometimes" in a second or two
LONG_S = 2 * 3600.0  # a shorter reference is all of one part of the day
PART_S = 2400.0  # room for a lasting trial, and for the minutes before it
LOOKS = 3  # parts measured for each one kept


def check_up(model: Model, pieces: Sequence[Piece]) -> tuple[list[CatchRate], LastingRate | None]:
    """Try the sudden disturbances. If a freeze is missed, also try whether a lasting one is caught."""
    parts = [replace(p, tracks=in_arenas(p.tracks, model.arenas.names)) for p in waking_parts(pieces, ONSETS)]
    rates = catch_rates(model, parts, ONSETS)
    if all(rate.caught == rate.trials for rate in rates if rate.name == "freeze"):
        return rates, None
    lasting = lasting_rates(model, [part.tracks for part in parts], ONSETS, names=["lasting_freeze"])
    return rates, next((rate for rate in lasting if rate.trials), None)


def waking_parts(pieces: Sequence[Piece], count: int) -> list[Piece]:
    """Return `count` active parts, or all of a short reference. To stop a sleeper shows nothing."""
    total_s = sum(piece.tracks.duration_s for piece in pieces)
    if total_s < LONG_S:
        return list(pieces)
    parts = []
    for piece in pieces:
        tracks = piece.tracks
        looks = round(LOOKS * count * tracks.duration_s / total_s)
        # Frames are counted, so that no part falls in a gap.
        for middle_s in tracks.times_s[((np.arange(looks) + 0.5) / max(looks, 1) * len(tracks)).astype(int)]:
            parts.append(replace(piece, tracks=tracks.between(middle_s - PART_S / 2, middle_s + PART_S / 2)))
    return sorted(parts, key=_speed)[-count:] or list(pieces)


def _speed(piece: Piece) -> float:
    sums = [bins.sums for bins in measure_tracks([piece.tracks])]
    distance, tracked_s = (
        sum(float(each[name].sum()) for each in sums) for name in ("distance", "tracked_s")
    )
    return distance / tracked_s if tracked_s else 0.0
