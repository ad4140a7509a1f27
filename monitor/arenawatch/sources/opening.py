"""From what the user named to footage, tracks or activity. Each reader is imported only when it is needed."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from arenawatch.core.dates import Start, local_s_of
from arenawatch.core.errors import InputError
from arenawatch.core.redaction import redact_name
from arenawatch.observations import Activity, Tracks
from arenawatch.sources.dating import DatedFootage, dated_table
from arenawatch.sources.footage import Footage, check_fps
from arenawatch.sources.names import is_live as is_live

TEXT_TABLES = {".csv", ".tsv", ".txt", ".tab"}
STACKS = {".tif", ".tiff", ".btf"}
PICTURES = {".png", ".jpg", ".jpeg", ".bmp", ".pgm", ".ppm", ".webp"}
# Files that people will try, and what to give instead.
INSTEAD = {
    **dict.fromkeys(PICTURES, "a single picture; give a video, or the folder of pictures"),
    **dict.fromkeys([".xlsx", ".xls", ".ods", ".numbers"], "a spreadsheet; save it as 'CSV UTF-8'"),
    **dict.fromkeys([".pickle", ".pkl"], "a pickle, which could run any code; use the tracker's CSV export"),
    **dict.fromkeys([".gz", ".zip", ".bz2", ".xz", ".7z"], "an archive; unpack it first"),
    **dict.fromkeys(
        [".json", ".xml", ".parquet", ".feather"], "not a kind of table that is read; export a CSV"
    ),
    ".mat": "a MATLAB file; use idTracker's trajectories.txt, or export a CSV",
    ".slp": "a SLEAP project; use its 'Export Analysis HDF5'",
    ".pv": "TRex's own video; use the folder of npz or CSV files that TRex exports",
}


def open_source(
    source: str | Path, *, fps: float | None = None, start: Start = None
) -> Tracks | Activity | Footage:
    """Read a table whole, or return footage. `fps` overrides the source's own clock, and `start` its dates.

    A camera is not contacted until its frames are asked for.
    """
    check_fps(fps)
    if start is None:
        return _open(source, fps)
    local_s, opened = local_s_of(start), _open(source, fps)
    if isinstance(opened, Tracks | Activity):
        return dated_table(opened, local_s)
    if opened.live:
        raise InputError(f"{opened.name} is a camera, whose time is the computer's; leave out the start.")
    return DatedFootage(opened, local_s)


def with_positions(source: Tracks | Activity | Footage, name: object) -> Tracks | Footage:
    """Refuse an activity table, for work that has to know where the animals are."""
    if isinstance(source, Activity):
        raise InputError(
            f"{redact_name(str(name))} is an activity table, with no positions; give a video or tracks."
        )
    return source


def _open(source: str | Path, fps: float | None) -> Tracks | Activity | Footage:
    if is_live(str(source)) and (isinstance(source, str) or source.is_absolute()):
        from arenawatch.sources.live.camera import Camera

        return Camera(str(source), fps)
    path = path_of(source)
    with _readable(source):
        return _open_folder(path, fps) if path.is_dir() else _open_file(path, fps)


def path_of(source: str | Path) -> Path:
    """Refuse the name of a recording that is not there."""
    path = Path(os.path.expanduser(source))  # noqa: PTH111 - never raises
    with _readable(source):
        if not str(source) or not path.exists():
            raise InputError(f"{redact_name(str(source)) or 'The source'} does not exist; check the name.")
    return path


@contextmanager
def _readable(source: str | Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"{redact_name(str(source))} cannot be read ({error.strerror}); check its name and permissions."
        ) from None


def _open_file(path: Path, fps: float | None) -> Tracks | Activity | Footage:
    if not path.is_file():
        raise InputError(
            f"{path} is a pipe or a device, which cannot be read twice; save it to a file first."
        )
    with path.open("rb") as file:
        if not file.read(1):
            raise InputError(f"{path} is empty; copy or export it again.")
    suffix = path.suffix.lower()
    if suffix == ".gz" and Path(path.stem).suffix.lower() in TEXT_TABLES:
        suffix = ".csv"
    if suffix in INSTEAD:
        raise InputError(f"{path} is {INSTEAD[suffix]}.")
    if suffix in TEXT_TABLES:
        from arenawatch.sources.tables.text import read_text_table

        return read_text_table(path, fps)
    if suffix in (".h5", ".hdf5", ".npy", ".npz"):
        from arenawatch.sources.tables.arrays import read_hdf5, read_npy, read_trex

        if suffix == ".npz":
            return read_trex(path, [path], fps)
        return read_npy(path, fps) if suffix == ".npy" else read_hdf5(path, fps)
    if suffix in STACKS:
        from arenawatch.sources.images.albums import Stack
        from arenawatch.sources.images.series import Images

        return Images(Stack(path), fps)
    from arenawatch.sources.video.file import VideoFile

    video = VideoFile(path, fps)
    return video if video.start_s is None else DatedFootage(video, video.start_s)


def _open_folder(folder: Path, fps: float | None) -> Tracks | Footage:
    files = sorted(path for path in folder.iterdir() if not path.name.startswith(".") and path.is_file())
    for suffix in ("npz", "csv"):
        individual = re.compile(rf"(?!.*_(posture|recognition|visual_field)_).*_(id|fish)\d+\.{suffix}", re.I)
        if exports := [path for path in files if individual.fullmatch(path.name)]:
            from arenawatch.sources.tables.arrays import read_trex

            return read_trex(folder, exports, fps)
    pictures = [path for path in files if path.suffix.lower() in PICTURES | STACKS]
    if len(pictures) < 2:
        raise InputError(
            f"{folder} holds no series of pictures and no TRex exports; name a file in it instead."
        )
    from arenawatch.sources.images.albums import Folder
    from arenawatch.sources.images.series import Images

    return Images(Folder(folder, pictures), fps)
