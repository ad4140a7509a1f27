"""A simulated scene with timed disturbances, written out with its ground truth."""

import json
import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Literal, Self

import numpy as np
from tqdm import tqdm

from arenawatch.core.arrays import Floats, Ints
from arenawatch.core.durations import span_s
from arenawatch.core.errors import InputError
from arenawatch.core.limits import MAX_FRAME_PIXELS, MAX_OBJECTS
from arenawatch.core.output_kinds import TRACKS, TRUTH, VIDEO
from arenawatch.core.outputs import check_outputs, replacing
from arenawatch.observations import Legend, Tracks
from arenawatch.sources.tables.tracks_csv import write_tracks
from arenawatch.sources.video.encoding import CONTAINERS
from arenawatch_trainer.simulation import balls, swarm
from arenawatch_trainer.simulation.disturbances import DISTURBANCES, Paths
from arenawatch_trainer.simulation.plates import Plate
from arenawatch_trainer.simulation.rendering import BODY_ASPECT, render, write_video
from arenawatch_trainer.simulation.sampling import Chunk, joined, sample_frames

MAX_POSITIONS = 20_000_000  # a day of 20 objects at 10 frames a second
BODIES_ACROSS, ROOMY_OBJECTS = 40, 100  # along the longer side; more objects than this are made smaller
STARTLE_GAIN_S = 3.0  # how far ahead a startle takes the paths; no other disturbance more than doubles time


@dataclass(frozen=True)
class Episode:
    """A disturbance, and when it acts. Without an end it lasts, and without arenas it acts on all."""

    name: str
    start_s: float
    end_s: float | None = None
    arenas: tuple[str, ...] = ()

    @classmethod
    def parse(cls, text: str) -> Self:
        name, _, span = text.partition("@")
        span, _, arenas = span.partition("@")
        name, (start_s, end_s) = name.strip().lower(), span_s(span if "-" in span else f"{span}-", repr(text))
        if start_s < 0:
            raise InputError(f"{text!r} has no start; write it like freeze@30-45.")
        if name not in DISTURBANCES:
            raise InputError(f"There is no disturbance {name!r}; choose from {', '.join(DISTURBANCES)}.")
        return cls(name, start_s, end_s if end_s < math.inf else None, names_in(arenas))


@dataclass(frozen=True)
class Scene:
    system: Literal["swarm", "balls"] = "swarm"
    duration_s: float = 60.0
    objects: int = 20
    fps: float = 30.0
    size: tuple[int, int] = (720, 480)
    body_px: float = 18.0
    bright: bool = False
    jitter_px: float = 0.0
    seed: int = 0
    disturbances: tuple[Episode, ...] = ()
    plate: Plate | None = None  # `objects` are then those of each arena

    def __post_init__(self) -> None:
        if math.prod(self.size) > MAX_FRAME_PIXELS:
            raise InputError(
                f"The picture is over the limit of {MAX_FRAME_PIXELS:,} pixels; make it smaller."
            )
        if self.plate and (self.system != "swarm" or len(self.arenas) > MAX_OBJECTS):
            raise InputError(
                f"Arenas hold a swarm of at most {MAX_OBJECTS} in all; change --system or --objects."
            )
        for episode in self.disturbances:
            if episode.arenas and not self.plate:
                raise InputError(f"{episode.name} names arenas, but there are none; add --arenas.")
            if episode.start_s >= self.duration_s:
                raise InputError(
                    f"{episode.name} starts at {episode.start_s:g} s of only {self.duration_s:g}; "
                    "start it earlier, or raise --duration."
                )

    @property
    def arenas(self) -> Ints:
        """The arena of each object, as an index into the plate's names."""
        return np.repeat(self.plate.stocked if self.plate else [0], self.objects)

    def paths(self) -> Chunk:
        """Return the times and the true paths (frames, objects, 2)."""
        if not 2 <= self.duration_s * self.fps <= MAX_POSITIONS / len(self.arenas):
            raise InputError(
                f"A simulation needs 2 frames and holds up to {MAX_POSITIONS:,} positions (frames × "
                "objects); change the duration, the frame rate or the number of objects."
            )
        # Paths that are played faster need more of them.
        spare_s = sum(
            min(episode.end_s or math.inf, self.duration_s) - episode.start_s + STARTLE_GAIN_S
            for episode in self.disturbances
        )
        times_s, paths = joined(self._undisturbed(self.duration_s + spare_s))
        for episode in sorted(self.disturbances, key=lambda episode: episode.start_s):
            change, end_s = DISTURBANCES[episode.name], episode.end_s or math.inf
            chosen = self.plate.indices(episode.arenas) if self.plate else []
            # A change of place acts within each arena, and one of pace on all of them as one group.
            for group in (
                [[each] for each in chosen or np.unique(self.arenas)]
                if change.move
                else [chosen or self.arenas]
            ):
                if (inside := np.isin(self.arenas, group)).any():
                    paths[:, inside] = Paths(times_s, paths[:, inside]).disturbed(
                        change, episode.start_s, end_s, self.seed
                    )
        frames = round(self.duration_s * self.fps)
        return self._placed((times_s[:frames], paths[:frames]))

    def chunks(self) -> Iterator[Chunk]:
        """Yield the paths with their jitter, in parts. Without disturbances this takes constant memory."""
        return self._jittered(
            [self.paths()] if self.disturbances else map(self._placed, self._undisturbed(self.duration_s))
        )

    def tracks(self, times_s: Floats, paths: Floats) -> Tracks:
        """Return this scene's paths as tracks, with their arenas if it has a plate."""
        tracks = Tracks.from_paths(times_s, paths)
        if not self.plate:
            return tracks
        return replace(
            tracks, arenas=self.arenas.astype(np.int16)[tracks.ids], legend=Legend(arenas=self.plate.names)
        )

    def write(self, path: str | Path, *, overwrite: bool = False) -> list[Path]:
        """Write a video or a tracks CSV, by suffix, and the truth beside it. Return the files written."""
        path = Path(path)
        table = path.suffix.lower() == ".csv"
        if not table and path.suffix.lower() not in CONTAINERS:
            raise InputError(f"{path} names neither tracks nor a video; end it with .csv or .mp4.")
        description, true_tracks = Path(f"{path}.truth.json"), Path(f"{path}.truth.csv")
        written = [path, description] if table and not self.jitter_px else [path, description, true_tracks]
        # Only the truth beside them shows that tracks are simulated, and not those of real animals.
        tracks = replace(TRACKS, replaceable=os.path.exists(description))  # noqa: PTH110 - never raises
        kinds = [tracks if table else VIDEO, TRUTH, tracks]
        check_outputs(zip(written, kinds, strict=False), overwrite=overwrite)
        times_s, paths = self.paths()
        _, shown = next(self._jittered([(times_s, paths)]))
        names = self.plate.names if self.plate else ()
        if table:
            write_tracks(path, self.tracks(times_s, shown), names)
        else:
            self._film(path, times_s, shown, overwrite)
        if true_tracks in written:
            write_tracks(true_tracks, self.tracks(times_s, paths), names)
        with replacing(description) as scratch:
            truth = asdict(self) | {"true_tracks": (true_tracks if true_tracks in written else path).name}
            scratch.write_text(json.dumps(truth, indent=2) + "\n")
        return written

    def _undisturbed(self, duration_s: float) -> Iterator[Chunk]:
        """On a plate, the paths are from the centres of their arenas."""
        rng = np.random.default_rng([self.seed, 0])
        if self.plate:
            blocks = self.plate.walk(self.objects, self.size, self.body_px, rng)
            return sample_frames(blocks, swarm.TICK_S, duration_s, self.fps)
        move, tick_s = (swarm.walk, swarm.TICK_S) if self.system == "swarm" else (balls.roll, balls.TICK_S)
        blocks = move(self.objects, np.array(self.size) / self.body_px, rng)
        return sample_frames((block * self.body_px for block in blocks), tick_s, duration_s, self.fps)

    def _placed(self, chunk: Chunk) -> Chunk:
        return (chunk[0], self.plate.placed(chunk[1], self.arenas, self.size)) if self.plate else chunk

    def _jittered(self, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
        noise = np.random.default_rng([self.seed, 1])
        for times_s, paths in chunks:
            yield times_s, paths + noise.normal(0, self.jitter_px, paths.shape) if self.jitter_px else paths

    def _film(self, path: Path, times_s: Floats, paths: Floats, overwrite: bool) -> None:
        aspect = BODY_ASPECT if self.system == "swarm" else 1.0
        frames = render(
            times_s,
            paths,
            size=self.size,
            body_px=self.body_px,
            seed=self.seed,
            aspect=aspect,
            bright=self.bright,
            shading=self.plate.shading(self.size) if self.plate else 1.0,
        )
        shown = tqdm(frames, "Drawing", len(times_s), leave=False, unit="frame", disable=None)
        write_video(path, shown, self.fps, overwrite=overwrite)


def names_in(text: str) -> tuple[str, ...]:
    """Read arenas' names, such as "b2, C3"."""
    return tuple(text.upper().replace(",", " ").split())


def fitting_body_px(size: tuple[int, int], objects: int) -> float:
    """Return a body's length that leaves so many objects room to move."""
    return max(size) / BODIES_ACROSS / math.sqrt(max(1, objects / ROOMY_OBJECTS))
