"""Days of a simulated scene, as dated tracks or as an activity table. Neither is ever held whole."""

import json
import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from arenawatch.core.arrays import Floats
from arenawatch.core.errors import InputError
from arenawatch.core.output_kinds import TRUTH, OutputKind
from arenawatch.core.outputs import check_outputs, replacing
from arenawatch_trainer.simulation.routine import MOST_PACE, Routine
from arenawatch_trainer.simulation.sampling import Chunk
from arenawatch_trainer.simulation.scene import Scene

TRACKS_HEADER, ACTIVITY_HEADER = "frame,time,id,x,y", "time,id,activity"
MAX_ROWS = 100_000_000  # some 5 GB
MAX_DURATION_S = 400 * 86400
BLOCK_ROWS = 100_000
BASE_FPS = 10.0  # at which the scene's own motion is read, before it is played at the routine's pace
SAMPLE_FPS, SAMPLE_BINS, SAMPLE_S = 5.0, 20, 30.0  # a table's amounts are like those measured on this much
PACE_SAMPLES = 12  # in a bin


@dataclass(frozen=True)
class Days:
    """With `bin_s`, what is written is an activity table."""

    scene: Scene
    routine: Routine
    bin_s: float | None = None

    def __post_init__(self) -> None:
        if self.scene.disturbances:
            raise InputError("--disturb is for short scenes; in days, change the pace with --ramp.")
        self.routine.check(self.scene.duration_s, len(self.scene.arenas))
        if (
            not 2 <= self._steps <= MAX_ROWS / len(self.scene.arenas)
            or self.scene.duration_s > MAX_DURATION_S
        ):
            raise InputError(
                f"Days need 2 frames or bins, and hold up to 400 days and {MAX_ROWS:,} rows; change the "
                "duration, the frame rate or the number of objects."
            )

    def chunks(self) -> Iterator[Chunk]:
        """Yield times and paths. The scene's motion is played at the routine's pace; the dead stay put."""
        scene, noise = self.scene, np.random.default_rng([self.scene.seed, 1])
        base = replace(scene, duration_s=MOST_PACE * scene.duration_s + 1, fps=BASE_FPS, jitter_px=0).chunks()
        ends_s, held = self.routine.ends_s(len(scene.arenas)), next(base)[1]
        played, last = 0.0, held[0]  # the place in `held`, in its frames
        for times_s in self._blocks(int(BLOCK_ROWS * min(scene.fps / BASE_FPS, 1))):
            advances = self.routine.pace(times_s, scene.seed) * BASE_FPS / scene.fps
            places, parts = played + np.cumsum(advances) - advances, [held]
            played += advances.sum()
            while sum(map(len, parts)) < played + 2:
                parts.append(next(base)[1])
            held, before, weights = np.concatenate(parts), places.astype(int), (places % 1)[:, None, None]
            paths = held[before] * (1 - weights) + held[before + 1] * weights
            held, played = held[int(played) :], played % 1
            for animal in np.flatnonzero(ends_s <= times_s[-1]):
                first = times_s.searchsorted(ends_s[animal])
                paths[first:, animal] = paths[first - 1, animal] if first else last[animal]
            last = paths[-1]
            yield times_s, paths + noise.normal(0, scene.jitter_px, paths.shape)

    def amounts(self) -> Iterator[Chunk]:
        """Yield the bins' starts and (bins, animals) distances, drawn to be like the scene's own."""
        assert self.bin_s
        scene, rng = self.scene, np.random.default_rng([self.scene.seed, 1])
        sample = replace(
            scene, duration_s=SAMPLE_BINS * SAMPLE_S + 1 / SAMPLE_FPS, fps=SAMPLE_FPS, jitter_px=0
        )
        strides = np.linalg.norm(np.diff(sample.paths()[1], axis=0), axis=2)
        distances = strides.reshape(SAMPLE_BINS, -1, len(scene.arenas)).sum(axis=1)
        # Distance adds up from independent bouts, so its variance grows with its mean, as a gamma's does.
        speeds, scale = (
            distances.mean(axis=0) / SAMPLE_S,
            distances.var(axis=0).sum() / distances.mean(0).sum(),
        )
        for times_s in self._blocks(BLOCK_ROWS):
            moments_s = times_s[:, None] + self.bin_s * (np.arange(PACE_SAMPLES) + 0.5) / PACE_SAMPLES
            pace = self.routine.pace(moments_s.ravel(), scene.seed).reshape(moments_s.shape).mean(axis=1)
            alive_s = np.clip(self.routine.ends_s(len(scene.arenas)) - times_s[:, None], 0, self.bin_s)
            yield times_s, rng.gamma(pace[:, None] * alive_s * speeds / scale, scale)

    def write(self, path: str | Path, *, overwrite: bool = False) -> list[Path]:
        """Write the CSV and the truth beside it, and return both names."""
        path, truth = Path(path), Path(f"{path}.truth.json")
        if path.suffix.lower() != ".csv":
            raise InputError(f"Days are written as a table, and {path} names none; end it with .csv.")
        # Only the truth beside it shows that a table is simulated, and not one of real animals.
        start = f"({TRACKS_HEADER}|{ACTIVITY_HEADER})(,arena)?\n".encode()
        kind = OutputKind("a table of days", start, replaceable=os.path.exists(truth))  # noqa: PTH110
        check_outputs([(path, kind), (truth, TRUTH)], overwrite=overwrite)
        with (
            replacing(path) as scratch,
            scratch.open("w", encoding="ascii", newline="") as table,
            tqdm(desc="Simulating", total=self._steps, leave=False, unit="step", disable=None) as progress,
        ):
            table.write(ACTIVITY_HEADER if self.bin_s else TRACKS_HEADER)
            table.write(",arena\n" if self.scene.plate else "\n")
            for times_s, values in self.amounts() if self.bin_s else self.chunks():
                table.writelines(self._rows(times_s, values))
                progress.update(len(times_s))
        with replacing(truth) as scratch:
            settings = asdict(self.scene) | asdict(self.routine) | {"bin_s": self.bin_s}
            scratch.write_text(json.dumps(settings, indent=2) + "\n")
        return [path, truth]

    @property
    def _step_s(self) -> float:
        return self.bin_s or 1 / self.scene.fps

    @property
    def _steps(self) -> int:
        return round(self.scene.duration_s / self._step_s)

    def _blocks(self, rows: int) -> Iterator[Floats]:
        size = max(1, rows // len(self.scene.arenas))
        return (
            np.arange(i, min(i + size, self._steps), dtype=np.float64) * self._step_s
            for i in range(0, self._steps, size)
        )

    def _rows(self, times_s: Floats, values: Floats) -> Iterator[str]:
        unit = "ms" if self._step_s % 1 else "s"
        moments = np.rint(1000 * (self.routine.start_s + times_s)).astype("datetime64[ms]")
        dates = np.datetime_as_string(moments.astype(f"datetime64[{unit}]")).tolist()
        plate, numbers = self.scene.plate, ",%.2f" * (values.ndim - 1)
        homes = [f",{plate.names[arena]}" if plate else "" for arena in self.scene.arenas]
        form = "".join(f"@,{animal}{numbers}{home}\n" for animal, home in enumerate(homes))
        for time_s, date, row in zip(times_s, dates, values.reshape(len(dates), -1).tolist(), strict=True):
            frame = "" if self.bin_s else f"{round(time_s / self._step_s)},"
            # R reads a date with a T in it as midnight.
            yield form.replace("@", frame + date.replace("T", " ")) % tuple(row)
