"""Tracks saved as arrays: HDF5 (idtracker.ai, SLEAP) and NumPy (TRex). Nothing is unpickled."""

import math
import re
import tokenize
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np

from arenawatch.core.arrays import Floats
from arenawatch.core.errors import InputError
from arenawatch.observations import Tracks
from arenawatch.sources.footage import no_clock
from arenawatch.sources.tables.clock import Timing
from arenawatch.sources.tables.poses import body_centres, central_parts
from arenawatch.sources.tables.rows import CHUNK_ROWS, Rows, assemble, check_row_count, rows_of_paths

MOST_BODY_PARTS = 1000
# What h5py, zipfile and NumPy raise between them for a damaged file.
DAMAGE = (
    OSError, ValueError, KeyError, TypeError, RuntimeError, EOFError, OverflowError, SyntaxError,
    zipfile.BadZipFile, zlib.error, tokenize.TokenError,
)  # fmt: skip


def read_hdf5(path: Path, fps: float | None) -> Tracks:
    import h5py

    with _refusing_damage(path), h5py.File(path, "r", locking=False) as file:
        paths, poses = (file.get(key) for key in ("trajectories", "tracks"))
        if _is_array(paths, 3) and paths.shape[2] == 2:
            rate = float(np.squeeze(file.attrs.get("frames_per_second", 0)))
            return _assemble(
                path, len(paths), paths.shape[1], lambda frames: paths[frames], fps or rate, first_id=1
            )
        if _is_array(poses, 4) and poses.shape[1] == 2 and 0 < poses.shape[2] <= MOST_BODY_PARTS:
            objects, _, parts, length = poses.shape
            named = "node_names" in file and file["node_names"].shape == (parts,)
            central = central_parts(
                list(file["node_names"].asstr(errors="replace")) if named else [""] * parts
            )

            def centres(frames: slice) -> Floats:
                return np.stack(
                    [body_centres(one.T[:, central]) for one in poses[..., frames].astype(float)], 1
                )

            return _assemble(path, length, objects, centres, fps, parts=parts)
    raise InputError(
        f"{path} is neither idtracker.ai's trajectories nor a SLEAP analysis file; "
        "from DeepLabCut and other tools, use the CSV export."
    )


def read_npy(path: Path, fps: float | None) -> Tracks:
    with _refusing_damage(path):
        with path.open("rb") as file:
            _, kind = _array_header(file)
        if kind.hasobject:
            raise InputError(
                f"{path} is a pickle, which could run any code, so it is not opened; "
                "use idtracker.ai's trajectories.h5 or trajectories.csv instead."
            )
        paths = np.load(path, mmap_mode="r", allow_pickle=False)
        if not _is_array(paths, 3) or paths.shape[2] != 2:
            raise InputError(f"{path} is not an array of frames × objects × 2; export the tracks as CSV.")
        return _assemble(path, len(paths), paths.shape[1], lambda frames: paths[frames], fps)


def read_trex(name: Path, files: Sequence[Path], fps: float | None) -> Tracks:
    """Read TRex's exports, npz or CSV, of which each holds one individual."""
    timing = Timing(fps)

    def chunks() -> Iterator[Rows]:
        for path in files:
            label = str(int(number[0])) if (number := re.search(r"\d{1,9}$", path.stem)) else "0"
            if path.suffix.lower() == ".npz":
                yield _trex_npz(path, label)
            else:
                from arenawatch.sources.tables.text import text_rows

                yield from (
                    replace(rows, labels=[label] * len(rows.labels)) for rows in text_rows(path, timing)
                )

    return assemble(chunks(), str(name), timing)


def _trex_npz(path: Path, label: str) -> Rows:
    with _refusing_damage(path), zipfile.ZipFile(path) as archive:

        def column(*keys: str) -> Floats | None:
            for member in (f"{key}.npy" for key in keys if f"{key}.npy" in archive.namelist()):
                with archive.open(member) as file:
                    check_row_count(str(path), math.prod(_array_header(file, numeric=True)[0]))
                    file.seek(0)
                    return np.lib.format.read_array(file, allow_pickle=False).astype(np.float64).ravel()
            return None

        x, y, frames = column("X#wcentroid", "X"), column("Y#wcentroid", "Y"), column("frame")
        if x is None or y is None or frames is None:
            raise InputError(f"{path} lacks TRex's frame, X and Y; export those fields, or use a CSV.")
        times_s, rate = column("time"), column("frame_rate")
        # Single-precision times are too coarse after some hours, so exact ones replace them if they agree.
        if rate is not None and rate.size == 1 and rate[0] > 0:
            exact_s = frames / rate[0]
            times_s = exact_s if times_s is None or np.allclose(times_s, exact_s, atol=1e-3) else times_s
        table = np.column_stack([frames, frames * np.nan if times_s is None else times_s, x, y])
        return Rows(table[:, 0], table[:, 1], [label], np.zeros(len(table), np.int8), table[:, 2:], unit="cm")


def _assemble(
    path: Path,
    length: int,
    objects: int,
    read: Callable[[slice], Floats],
    fps: float | None,
    *,
    first_id: int = 0,
    parts: int = 1,
) -> Tracks:
    """`read` gives the paths (frames, objects, 2) of a range of frames."""
    check_row_count(str(path), length * objects)
    if not length * objects or objects * parts > CHUNK_ROWS:
        raise InputError(f"{path} holds {length:,} frames of {objects:,} tracks; export the tracks again.")
    if not fps or not 0 < fps < math.inf:
        raise no_clock(str(path))
    labels, step = [str(first_id + i) for i in range(objects)], CHUNK_ROWS // (objects * parts)

    def chunks() -> Iterator[Rows]:
        for start in range(0, length, step):
            frames = np.arange(start, min(length, start + step), dtype=np.float64)
            yield rows_of_paths(frames, frames * np.nan, labels, read(slice(start, start + step)))

    return assemble(chunks(), str(path), Timing(fps))


def _is_array(item: Any, dimensions: int) -> bool:
    return len(getattr(item, "shape", None) or ()) == dimensions and item.dtype.kind in "fiu"


def _array_header(file: IO[bytes], numeric: bool = False) -> tuple[tuple[int, ...], np.dtype[Any]]:
    old = np.lib.format.read_magic(file) == (1, 0)
    shape, _, kind = (np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0)(
        file
    )
    if numeric and kind.kind not in "fiu":
        raise ValueError("a field does not hold numbers")
    return shape, kind


@contextmanager
def _refusing_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except DAMAGE as error:
        cause = " ".join(str(error).split())[:100]
        raise InputError(
            f"{path} is damaged or of another kind ({cause}); export the tracks again."
        ) from None
