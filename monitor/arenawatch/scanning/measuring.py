"""Any recording to tidy rows of measures, a few bins at a time."""

import logging
from collections import Counter
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass

import numpy as np
import pandas as pd

from arenawatch.behaviour.measures import Bins, Measurer, measure_activity
from arenawatch.core.errors import EndedEarlyError, InputError
from arenawatch.core.limits import MAX_TABLE_ROWS
from arenawatch.observations import Activity, Legend, Positions, Tracks
from arenawatch.scanning.recording import TABLE_FRAMES, VIDEO_FRAMES, check_recording, observations_of
from arenawatch.sources.footage import Footage
from arenawatch.sources.tables.legends import WHOLE_PICTURE
from arenawatch.vision.scene.model import Overrides, SceneModel

log = logging.getLogger(__name__)

SHORTEST_BIN_S, LONGEST_BIN_S = 1, 7 * 86400
MOST_SHARED_ROWS = MAX_TABLE_ROWS // 10  # an activity table is shared out in one piece, at 150 bytes a row


@dataclass(frozen=True)
class Measuring:
    """What `measure` is asked for."""

    bin_s: float
    per: str
    overrides: Overrides

    def __post_init__(self) -> None:
        if not SHORTEST_BIN_S <= self.bin_s <= LONGEST_BIN_S:
            raise InputError(f"A bin of {self.bin_s:g} s cannot be measured; give one from 1 s to 7 days.")
        if self.per not in ("arena", "animal"):
            raise InputError(f'per is {self.per!r}; give "arena" or "animal".')


def measure_source(
    source: Tracks | Activity | Footage, name: str, wanted: Measuring
) -> Generator[pd.DataFrame, None, None]:
    """Yield at least one table. Of a damaged recording all that can be read comes before the error."""
    px_per_mm = wanted.overrides.px_per_mm
    all_bins: Iterable[Bins]
    if isinstance(source, Activity):
        legend, all_bins = source.legend, [_shared_out(source, name, wanted)]
    elif isinstance(source, Tracks):
        legend = Legend(source.legend.ids, source.legend.arenas, source.legend.unit or "px")
        blocks = (source.cut(start, start + TABLE_FRAMES) for start in range(0, len(source), TABLE_FRAMES))
        all_bins = _binned(blocks, wanted.bin_s)
    else:
        from arenawatch.vision.learning.scenes import learn_scenes

        check_recording(source)
        scenes = learn_scenes([source], wanted.overrides)
        log.info("%s: found %s.", name, scenes[0].summary)
        legend, px_per_mm = Legend((), scenes[0].layout.names, "px"), scenes[0].layout.px_per_mm
        all_bins = _binned(_tracked(source, scenes, name), wanted.bin_s)
    if isinstance(source, Tracks | Activity) and (wanted.overrides.arenas or wanted.overrides.arena_mm):
        log.warning("%s is a table, so its arenas come from its column `arena`, and have no size.", name)
    if px_per_mm and legend.unit not in ("", "px"):
        log.warning("%s is in %s, and stays so.", name, legend.unit)
        px_per_mm = None
    bins = None
    for bins in all_bins:
        rows = _rows(bins, name, legend, wanted.per, px_per_mm)
        if isinstance(source, Activity) and not legend.ids:
            rows["objects"] = pd.array([None] * len(rows), "Int64")  # a group's mean does not say
        yield rows
    if bins is None:
        raise InputError(f"Nothing in {name} could be measured; check it with `arenawatch track --overlay`.")


def _shared_out(table: Activity, name: str, wanted: Measuring) -> Bins:
    if wanted.per == "animal" and not table.legend.ids:
        raise InputError(
            f"{name} has no column named id, so it tells no animals apart; measure it per arena."
        )
    if table.widths_s.sum() / wanted.bin_s * len(table.arenas) > MOST_SHARED_ROWS:
        raise InputError(f"{name} would make over {MOST_SHARED_ROWS:,} bins × animals; give a longer bin.")
    if (width_s := np.median(table.widths_s)) > 1.5 * wanted.bin_s:
        log.warning(
            "%s has bins of %g s, whose activity is shared out evenly over shorter ones.", name, width_s
        )
    return measure_activity(table, wanted.bin_s)


def _binned(blocks: Iterable[Tracks], bin_s: float) -> Iterator[Bins]:
    measurer = Measurer(bin_s)
    try:
        for block in blocks:
            yield from measurer.push(block)
    except EndedEarlyError:
        yield from measurer.finish()
        raise
    yield from measurer.finish()


def _tracked(footage: Footage, scenes: tuple[SceneModel, ...], name: str) -> Iterator[Tracks]:
    """Frames in which the camera could not see are left out, so that they lower coverage and not activity."""
    from tqdm import tqdm

    batch, faults, damage = list[Positions](), Counter[str](), None
    try:
        with closing(observations_of(footage, scenes, whole=False)) as frames:
            for _, seen in tqdm(frames, "Measuring", footage.frame_count, leave=False, disable=None):
                if seen.fault:
                    faults[seen.fault.reason] += 1
                elif not seen.misleading:
                    batch.append(seen.positions)
                if len(batch) == VIDEO_FRAMES:
                    yield Tracks.from_positions(batch)
                    batch.clear()
    except EndedEarlyError as error:
        damage = error
    yield Tracks.from_positions(batch)
    for reason, count in faults.items():
        log.warning("%s: %d frames were not measured. %s", name, count, reason)
    if damage:
        raise damage


def _rows(bins: Bins, name: str, legend: Legend, per: str, px_per_mm: float | None) -> pd.DataFrame:
    arenas, scale = np.array(legend.arenas or [WHOLE_PICTURE]), 1 / (px_per_mm or 1)
    found = bins.per_animal() if per == "animal" else bins.per_arena(len(arenas))
    ids = {"id": _own_ids(found.id.tolist(), legend)} if per == "animal" else {}
    return pd.DataFrame(
        {
            "source": name,
            "time_s": found.time_s.astype(np.float64),
            "time": pd.to_datetime(np.floor(found.local_s + 0.5), unit="s").as_unit("s"),
            "arena": arenas[found.arena],
            **ids,
            "objects": found.objects.astype(np.int64),
            "coverage": found.coverage,
            "activity": found.activity * scale,
            "speed": found.speed * scale,
            "moving_share": found.moving_share,
            "moving_speed": found.moving_speed * scale,
            "turn_deg": found.turn_deg,
            "mean_x": found.x * scale,
            "mean_y": found.y * scale,
            "spread": found.spread * scale,
            "bin_s": found.width_s.astype(np.float64),
            "unit": "mm" if px_per_mm else legend.unit,
        }
    )


def _own_ids(ids: list[int], legend: Legend) -> "pd.Series[int] | pd.Series[str]":
    """Return the source's own ids, which are numbers if it has no others."""
    names = [legend.ids[i] for i in ids] if legend.ids else ids
    if all(label.isdecimal() and len(label) < 10 for label in legend.ids):
        return pd.Series(list(map(int, names)), dtype=np.int64)
    return pd.Series(list(map(str, names)), dtype=str)
