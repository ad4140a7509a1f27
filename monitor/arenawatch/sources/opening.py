"""From what the user named to footage or tracks. Each reader is imported only when it is needed."""

from pathlib import Path

from arenawatch.errors import InputError
from arenawatch.observations import Tracks
from arenawatch.sources.footage import Footage


def is_live(source: str) -> bool:
    return source.isdecimal() or "://" in source or source.startswith("/dev/video")


def open_source(source: str | Path, *, fps: float | None = None) -> Tracks | Footage:
    path = Path(source)
    if not path.is_file():
        raise InputError(f"{path} does not exist; check the name.")
    if path.suffix.lower() == ".csv":
        import numpy as np
        import pandas as pd

        table = pd.read_csv(path).sort_values("frame", kind="stable")
        frames, first = np.unique(table["frame"].to_numpy(), return_index=True)
        seen = table.dropna()
        offsets = np.append(np.searchsorted(seen["frame"], frames), len(seen))
        times_s = frames / fps if fps else table["time_s"].to_numpy()[first]
        return Tracks(
            frames, times_s, offsets, seen["id"].to_numpy(np.int32), seen[["x", "y"]].to_numpy(np.float32)
        )
    from arenawatch.sources.video import VideoFile

    return VideoFile(path, fps)
