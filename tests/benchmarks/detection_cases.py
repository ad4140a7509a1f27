"""The recordings, and further disturbances that played no part in choosing the defaults."""

import os
from functools import cache
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter1d

from arenawatch.sources.opening import open_source
from arenawatch_trainer.data.references import Piece
from arenawatch_trainer.evaluation.labels import read_labels
from arenawatch_trainer.simulation.disturbances import Disturbance

MAIN = ["ants20", "zebrafish5", "zebrafish6_a", "zebrafish6_b"]
CALM = ["ants20", "termites8", "zebrafish5", "zebrafish6_a", "zebrafish6_b", "larvae_r5"]
SET_ASIDE = [
    "robotfish_3",
    "robotfish_5",
    "robotfish_6",
    "zebrafish6_b",
    "termites8",
    "larvae_r5",
    "larvae_r6",
]
SHADOWED = ["larvae_r1", "larvae_r4", "larvae_r6"]


def folder():
    return Path(os.environ["ARENAWATCH_DATA"]) / "tracks"


@cache
def recording(name):
    tracks = open_source(next(folder().glob(f"{name}.csv*")))
    return tracks.between(-np.inf, 1495) if name == "larvae_r5" else tracks


def halves(name):
    tracks = recording(name)
    return Piece(name, tracks.cut(0, len(tracks) // 2)), Piece(
        name, tracks.cut(len(tracks) // 2, len(tracks))
    )


def shadows(name):
    """Return the shadows' times, and whether the dive speed over the next 3 s stood out from calm time."""
    tracks = recording(name)
    times = tracks.times_s
    starts = np.array([label.start_s for label in read_labels(folder() / "larvae_stimuli.csv", [name])])
    dive = np.nanmean(np.diff(tracks.to_paths()[..., 1], axis=0), axis=1) / np.diff(times)
    ends = np.searchsorted(times, times[:-1] + 3, "right") - 1
    ahead = np.array([np.nanmean(dive[i : max(end, i + 1)]) for i, end in enumerate(ends)])
    usual = ahead[is_calm(times[:-1], starts)]
    return starts, ahead[np.searchsorted(times, starts - 0.01)] > np.nanmean(usual) + 2 * np.nanstd(usual)


def is_calm(times, starts):
    return np.all([(times < start - 2) | (times > start + 30) for start in starts], axis=0)


def _usual_speed(paths, since):
    return np.nanmean(np.linalg.norm(np.diff(paths, axis=0), axis=2)) / np.diff(since).max()


def _erratic(paths, since, _left):
    wobble = gaussian_filter1d(
        np.random.default_rng(0).normal(size=paths.shape), 0.2 / np.diff(since).max(), axis=0
    )
    return paths + wobble * 0.7 * _usual_speed(paths, since) / _usual_speed(wobble, since)


def _current(paths, since, _left):
    return paths + np.array([0, 0.15 * _usual_speed(paths, since)]) * since[:, None, None]


def _shaken(paths, since, _left):
    return paths + (0.15 * _usual_speed(paths, since) * np.sin(5 * since))[:, None, None]


def _milling(paths, since, _left):
    points = paths @ [1, 1j]
    centre = np.nanmean(points, axis=1, keepdims=True)
    turn = 0.7 * _usual_speed(paths, since) / np.nanmean(np.abs(points - centre)) * np.maximum(since - 5, 0)
    turned = centre + (points - centre) * np.exp(1j * turn)[:, None]
    return np.stack([turned.real, turned.imag], axis=-1)


def _scattered(paths, _since, _left):
    return paths + 0.6 * (paths - np.nanmean(paths, axis=1, keepdims=True))


INVENTED = {
    "erratic": Disturbance("each wobbles on its own", move=_erratic),
    "current": Disturbance("all are carried slowly one way", move=_current),
    "shaken": Disturbance("all sway together", move=_shaken),
    "milling": Disturbance("they circle their centre", move=_milling),
    "scatter": Disturbance("1.6 times the spread", move=_scattered),
    "half_fast": Disturbance("half of them 2.5 times as fast", pace=lambda _: 2.5, share=0.5),
    "fading": Disturbance("slowing steadily to 0.3", pace=lambda t: np.maximum(1 - 0.07 * t, 0.3)),
    "hiccup": Disturbance("all stop for 0.6 s in every 4", pace=lambda t: 1.0 * (t % 4 > 0.6)),
}
