"""The arenas of a reference, each as footage of its own, so that like arenas can be learnt from together."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from arenawatch.core.arrays import Floats
from arenawatch_trainer.data.references import Piece, total_s

MOST_S, LEAST_EACH_S = 6 * 3600.0, 120.0  # of all arenas together, which bounds the time to train
SAMPLE_ROWS = 2_000_000


def origins_of(pieces: Sequence[Piece], arenas: int) -> Floats:
    """Return (arenas, 2): the middle of where each arena's animals went."""
    low, high = np.full((arenas, 2), np.inf), np.full((arenas, 2), -np.inf)
    step = sum(len(piece.tracks.ids) for piece in pieces) // SAMPLE_ROWS | 1
    for tracks in (piece.tracks for piece in pieces):
        if tracks.arenas is not None:
            np.minimum.at(low, tracks.arenas[::step], tracks.xy[::step])
            np.maximum.at(high, tracks.arenas[::step], tracks.xy[::step])
    seen = np.isfinite(low)
    origins: Floats = (np.where(seen, low, 0) + np.where(seen, high, 0)) / 2
    return origins


def by_arena(pieces: Sequence[Piece], origins: Floats) -> list[Piece]:
    """Of a long reference each arena gives a part, and each a different one."""
    share = min(1, max(MOST_S / len(origins), LEAST_EACH_S) / total_s(pieces))
    parts = []
    for arena, origin in enumerate(origins):
        for piece in pieces:
            start = round((1 - share) * len(piece.tracks) * arena / len(origins))
            tracks = piece.tracks.cut(start, min(start + round(share * len(piece.tracks)), len(piece.tracks)))
            if tracks.arenas is not None and len(own := np.flatnonzero(tracks.arenas == arena)) > 1:
                tracks = tracks.of_rows(own)
                parts.append(
                    Piece(piece.name, replace(tracks, xy=tracks.xy - origin.astype(np.float32)), arena)
                )
    return parts
