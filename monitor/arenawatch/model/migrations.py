"""Bringing the content of an older model file up to today's format. Nothing here reads a default.

A migration takes the parsed JSON of one format and returns that of the next. The values below are what
the release that wrote such files had in its code, and must never change.
"""

import hashlib
from collections.abc import Callable
from typing import Any

import msgspec
import numpy as np

Tree = dict[str, Any]

_FEATURES_1 = [
    "speed", "slow_speed", "fast_speed", "cruising_speed", "relative_speed", "acceleration", "effort",
    "surge", "unevenness", "turning", "still", "progress", "drift_x", "drift_y", "polarisation", "rotation",
    "inflow", "spread", "neighbour", "centre_x", "centre_y", "outward", "rarity",
]  # fmt: skip
_CAUSES_1 = [
    "faster", "slower", "stopped", "rhythm", "gait", "direction", "closer", "apart", "place", "fewer", "more",
]  # fmt: skip
_SETTINGS_1: Tree = {
    "features": _FEATURES_1, "windows_s": [0.4, 1.2, 4, 8, 14], "input_limit": 4,
    "still_s": 1, "progress_s": 3, "still_speed": 0.08, "standstill_speed": 0.01, "jump": 1.5, "sprint": 2,
    "rhythms": 14, "shortest_period_s": 1, "longest_period_s": 5, "rhythm_memory_s": 7,
    "present_s": 4, "brief_s": 16, "small_s": 40,
    "blind_s": 2, "carry_s": 12, "long_window_s": 8, "least_coverage": 0.3, "patience": 3,
    "backing": 2.2, "hold_score": 0.65, "hold_deviations": 3.3, "handover_s": 12, "passage_margin": 1.25,
    "all_still": [0.6, 0.8], "adapts": False,
}  # fmt: skip
_RULES_1 = {
    "calm_s": 5, "longest_calm_s": 20, "steady_s": 10, "longest_steady_s": 300, "relapse_s": 120,
    "worse": 1.6, "update_gap_s": 4, "joining_s": 20, "joining_hold": 1.15, "fault_s": 2,
    "together_s": 120, "longest_lag_s": 3600, "sway": 0.1,
}  # fmt: skip
_WHOLE_NUMBERS_1 = {"width", "height", "count", "max_objects", "gap", "looks"}


def identity_of(content: object) -> str:
    packed = msgspec.msgpack.encode(content, enc_hook=lambda array: array.tobytes())
    return hashlib.sha256(packed).hexdigest()[:12]


def _from_1(method: str, content: Tree, fetch: Callable[[str], np.ndarray]) -> Tree:
    tree: Tree = _loaded_1(content, fetch)
    if method == "paper":
        return tree | {"scenes": tree["looks"]}
    regimes = [
        regime
        | {
            "scenes": regime["looks"],
            "dynamics": regime["dynamics"]
            | {"settings": _SETTINGS_1 | {"tick_s": regime["dynamics"]["tick_s"]}},
            "usual_counts": np.array([regime["usual_count"]]),
            "usual_seen": np.array([regime["usual_seen"]]),
            "origins": np.zeros((1, 2)),
            "levels": np.zeros((1, len(_FEATURES_1))),
            "own_scales": np.ones((1, len(regime["calibration"]["scales"]))),
            "channels": _channels_1(regime["calibration"]),
        }
        for regime in tree["regimes"]
    ]
    return tree | {
        "regimes": regimes,
        "scenes": tree["looks"],
        "rules": _RULES_1,
        "unit": "px" if tree["looks"] else "",
        "identity": identity_of(tree),
    }


def _loaded_1(value: Any, fetch: Callable[[str], np.ndarray], key: str = "") -> Any:
    """Return the content as that release held it, which is what it took the identity from."""
    if isinstance(value, dict):
        return {name: _loaded_1(part, fetch, name) for name, part in value.items()}
    if isinstance(value, list):
        return [_loaded_1(part, fetch, key) for part in value]
    if isinstance(value, str) and key not in ("references", "tracker"):
        return fetch(value)
    return float(value) if type(value) is int and key not in _WHOLE_NUMBERS_1 else value


def _channels_1(arrays: dict[str, np.ndarray]) -> list[Tree]:
    """Name the channels, which were known by their places: mixtures, rhythms, a standstill, two counts."""
    mixtures = arrays["projection"].T.reshape(-1, 6, len(_FEATURES_1))
    kinds: list[tuple[str, int, dict[str, float]]] = [
        ("residual", window, {f: w for f, w in zip(_FEATURES_1, weights[window].tolist(), strict=True) if w})
        for weights, window in zip(mixtures, arrays["windows"].tolist(), strict=False)
    ]
    kinds += [("rhythm", period, {"surge": 1}) for period in range(_SETTINGS_1["rhythms"])]
    kinds += [("standstill", 0, {"speed": 1}), ("count", 0, {"count": -1}), ("count", 0, {"count": 1})]
    columns = {
        "feature": [[*_FEATURES_1, "count"][i] for i in arrays["figures"].tolist()],
        "cause": [_CAUSES_1[i] for i in arrays["causes"].tolist()],
        **{name: arrays[f"{name}s"].tolist() for name in ("age", "scale", "weight")},
        "freedom": arrays["freedom"].tolist(),
        "rate_hz": arrays["rates_hz"].tolist(),
    }
    return [
        dict(zip(["signal", "index", "mixture", *columns], [*kind, *values], strict=True))
        for kind, *values in zip(kinds, *columns.values(), strict=True)
    ]


MIGRATIONS = {1: _from_1}  # by the format that each starts from
