"""One small scene, and ways to save it."""

import shutil
import subprocess
from contextlib import closing
from itertools import islice

import numpy as np
import pytest

needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg is not on PATH")
FPS, COUNT, WIDTH, HEIGHT = 20, 40, 128, 96
FLOOR, BODY = 220, 30


def place(index):
    return np.array([20 + 2 * (index % COUNT), 20 + index % COUNT])


def picture(index):
    """A dark square that crosses a light floor, and so says which frame this is."""
    pixels = np.full((HEIGHT, WIDTH), FLOOR, np.uint8)
    x, y = place(index)
    pixels[y - 5 : y + 6, x - 5 : x + 6] = BODY
    return pixels


PICTURES = np.stack([picture(index) for index in range(COUNT)])


def shown(frame):
    """Return the number of the scene's picture that a frame shows, having checked its place and levels."""
    errors = np.abs(PICTURES.astype(int) - frame.pixels).mean(axis=(1, 2))
    index = int(errors.argmin())
    x, y = place(index)
    assert errors[index] < 2.5
    assert abs(int(frame.pixels[y, x]) - BODY) < 12
    return index


def assert_scene(footage, times_s=None):
    frames = list(footage.frames())
    assert [shown(frame) for frame in frames] == list(range(COUNT))
    assert [frame.index for frame in frames] == list(range(COUNT))
    assert all(frame.pixels.dtype == np.uint8 for frame in frames)
    expected_s = np.arange(COUNT) / FPS if times_s is None else times_s
    np.testing.assert_allclose([frame.time_s for frame in frames], expected_s, atol=1e-3)


def take(footage, count):
    with closing(footage.frames()) as frames:
        return list(islice(frames, count))


def assert_consecutive(frames):
    first = shown(frames[0])
    assert [shown(frame) for frame in frames] == [(first + i) % COUNT for i in range(len(frames))]
    np.testing.assert_allclose([frame.time_s for frame in frames], np.arange(len(frames)) / FPS, atol=2e-3)


def ffmpeg(*arguments, feed=None):
    subprocess.run(["ffmpeg", "-v", "error", "-y", *map(str, arguments)], input=feed, check=True)


def save(path, options="-pix_fmt yuv420p", pictures=PICTURES):
    """Encode with the system's FFmpeg, which shares no code with the reader's own conversions."""
    kind = "gray" if pictures.dtype == np.uint8 else "gray16le"
    size = f"{pictures.shape[2]}x{pictures.shape[1]}"
    raw = ["-f", "rawvideo", "-pix_fmt", kind, "-s", size, "-r", FPS, "-i", "-"]
    ffmpeg(*raw, *options.split(), f"file:{path}", feed=pictures.tobytes())
    return path


def read_until(error, footage):
    """Return the frames that come before `error`, and its message."""
    frames = []
    with pytest.raises(error) as caught:
        frames.extend(footage.frames())
    return frames, str(caught.value)
