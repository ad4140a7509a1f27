"""Whatever a file holds, it gives sound tracks or frames, or one of our own errors in one line."""

import os

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from arenawatch.core.errors import EndedEarlyError, InputError
from arenawatch.observations import Tracks
from arenawatch.sources.opening import open_source
from arenawatch.sources.tables.tracks_csv import write_tracks
from tests.sources.scenes import PICTURES, needs_ffmpeg, save
from tests.sources.test_exports import PATHS, save_hdf5, save_trex
from tests.sources.test_tables import SAME

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "40"))
TOKENS = [
    b",", b";", b"\t", b"\n", b"\r", b'"', b" ", b"-", b".", b":", b"\0", b"\xff", b"nan", b"inf", b"1e308",
    b"9" * 25, b"True", b"x", b"frame", b"2025-01-01", "²٣".encode(),
]  # fmt: skip
POSES = "scorer,n,n,n,n\nbodyparts,a,a,b,b\ncoords,x,y,x,y\n0,1,2,3,4\n1,2,3,,\n"
BOXES = "1,4,10,20,6,8,1,-1,-1,-1\n2,4,12,20,6,8,1,-1,-1,-1\n"
TABLES = [text if isinstance(text, bytes) else text.encode() for text in [*SAME.values(), POSES, BOXES]]


def damage(content, random, text=False):
    content = bytearray(content)
    for _ in range(random.integers(1, 5)):
        # Headers are where readers are most easily fooled.
        at = int(random.integers(len(content) if random.random() < 0.6 else min(len(content), 300)))
        piece = TOKENS[random.integers(len(TOKENS))] if text else random.bytes(random.integers(1, 4))
        content[at : at + (random.integers(4) if text else len(piece))] = piece
    return content[: random.integers(1, len(content) + 1)] if random.random() < 0.2 else content


def check(source, fps):
    try:
        opened = open_source(source, fps=fps)
        if isinstance(opened, Tracks):
            assert np.isfinite(opened.xy).all() and np.isfinite(opened.times_s).all()
            assert (np.diff(opened.times_s) > 0).all()
            assert (opened.offsets[0], opened.offsets[-1]) == (0, len(opened.ids))
            assert all(len(set(seen.ids)) == len(seen.ids) for seen in opened)
        else:
            assert all(opened.bursts(3, 2))
            last_s = -1
            for frame in opened.frames():
                assert frame.time_s > last_s and (frame.pixels.ndim, frame.pixels.dtype) == (2, np.uint8)
                last_s = frame.time_s
    except (InputError, EndedEarlyError) as error:
        assert "\n" not in str(error)


def fuzz(path, source=None):
    original, random = path.read_bytes(), np.random.default_rng(0)
    for _ in range(ROUNDS):
        path.write_bytes(damage(original, random))
        check(source or path, 10)


def test_text_tables(tmp_path):
    random = np.random.default_rng(0)
    for i in range(ROUNDS * 10):
        (tmp_path / "a.csv").write_bytes(damage(TABLES[i % len(TABLES)], random, text=True))
        check(tmp_path / "a.csv", 10 if random.random() < 0.5 else None)


def test_array_tables(tmp_path):
    fuzz(save_hdf5(tmp_path / "a.h5", {"frames_per_second": 10}, trajectories=PATHS))
    fuzz(save_hdf5(tmp_path / "b.h5", tracks=np.ones((2, 2, 2, 3)), node_names=[b"head", b"tail"]))
    fuzz(save_trex(tmp_path) / "bugs_id0.npz", tmp_path)
    np.save(tmp_path / "a.npy", PATHS)
    fuzz(tmp_path / "a.npy")


def test_pictures(tmp_path):
    small = PICTURES[:4, :16, :16]
    for options in ({"imagej": True}, {"compression": "zlib", "photometric": "minisblack"}):
        tifffile.imwrite(tmp_path / "a.tif", small, **options)
        fuzz(tmp_path / "a.tif")
    for suffix in ("png", "jpg", "tif"):
        (folder := tmp_path / suffix).mkdir()
        for i, pixels in enumerate(small):
            Image.fromarray(pixels).save(folder / f"{i}.{suffix}")
        fuzz(folder / f"1.{suffix}", folder)


@needs_ffmpeg
@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi", "ts"])
def test_videos(tmp_path, suffix):
    fuzz(save(tmp_path / f"a.{suffix}", "-pix_fmt yuv420p -g 4", PICTURES[:10, :32, :32].copy()))


@given(st.integers(0, 2**32))
def test_any_tracks_survive_being_written_and_shuffled(tmp_path_factory, seed):
    random, path = np.random.default_rng(seed), tmp_path_factory.getbasetemp() / "shuffled.csv"
    paths = random.integers(-4000, 4000, (random.integers(1, 9), random.integers(1, 5), 2)) / 4
    paths[random.random(paths.shape[:2]) < 0.4] = np.nan
    tracks = Tracks.from_paths(np.cumsum(random.integers(1, 9, len(paths))) / 8, paths)
    write_tracks(path, tracks)
    header, *rows = path.read_text().splitlines()
    path.write_text("\n".join([header, *random.permutation(rows)]))
    read = open_source(path)
    for field in ("frames", "times_s", "offsets", "ids", "xy"):
        np.testing.assert_array_equal(getattr(read, field), getattr(tracks, field))
