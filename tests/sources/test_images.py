import numpy as np
import pytest
import tifffile
from PIL import Image

from arenawatch.core.errors import EndedEarlyError, InputError
from arenawatch.sources import footage
from arenawatch.sources.opening import open_source
from tests.sources.scenes import COUNT, FPS, PICTURES, assert_scene, read_until, shown

DEEP = PICTURES.astype(np.uint16)
COLOUR = np.stack([PICTURES] * 3, axis=-1)


def fill(folder, pattern="img{}.png", pictures=PICTURES, **options):
    for index, pixels in enumerate(pictures):
        Image.fromarray(pixels).save(folder / pattern.format(index), **options)
    return folder


@pytest.mark.parametrize(
    ("pattern", "pictures"),
    [
        ("img{}.png", PICTURES),
        ("été {}.JPG", COLOUR),
        ("{:04}.bmp", COLOUR),
        ("t{}.png", DEEP * 257),
        ("t{}.TIF", DEEP * 16),
    ],
)
def test_a_folder_is_read_in_natural_order_past_strays(tmp_path, pattern, pictures):
    fill(tmp_path, pattern, pictures, quality=95)
    for stray in ("Thumbs.db", "notes.txt", "log.csv", "._img1.png", ".DS_Store"):
        (tmp_path / stray).write_text("not a picture")
    (tmp_path / "old").mkdir()
    Image.fromarray(PICTURES[0]).save(tmp_path / "background.png")
    assert_scene(open_source(tmp_path, fps=FPS))
    bursts = open_source(tmp_path, fps=FPS).bursts(2, 2)
    assert [[shown(frame) for frame in burst] for burst in bursts] == [[0, 1], [20, 21]]
    with pytest.raises(InputError, match="--fps"):
        open_source(tmp_path)


def test_photographs_are_turned_upright(tmp_path):
    tags = Image.Exif()
    tags[0x0112] = 6
    fill(tmp_path, "{}.jpg", np.rot90(PICTURES, axes=(1, 2)), exif=tags, quality=95)
    assert_scene(open_source(tmp_path, fps=FPS))


def test_a_damaged_or_odd_picture_is_skipped_and_named(tmp_path):
    fill(tmp_path)
    (tmp_path / "img7.png").write_bytes((tmp_path / "img7.png").read_bytes()[:80])
    Image.fromarray(PICTURES[9, :50]).save(tmp_path / "img9.png")
    frames, message = read_until(EndedEarlyError, open_source(tmp_path, fps=FPS))
    assert "2 of its pictures" in message and "img7.png" in message
    assert [frame.index for frame in frames] == [i for i in range(COUNT) if i not in (7, 9)]
    assert all(frame.time_s == shown(frame) / FPS for frame in frames)


def test_two_series_in_one_folder_are_not_mixed(tmp_path):
    fill(fill(tmp_path, "left{}.png"), "right{}.png")
    with pytest.raises(InputError, match="more than one series"):
        open_source(tmp_path, fps=FPS)


@pytest.mark.parametrize(
    ("pictures", "options"),
    [
        (PICTURES, {}),
        (PICTURES, {"compression": "zlib", "bigtiff": True}),
        (PICTURES, {"ome": True, "metadata": {"axes": "TYX"}}),
        (255 - PICTURES, {"photometric": "miniswhite"}),
        (COLOUR, {"photometric": "rgb"}),
        (DEEP * 4, {}),
        (DEEP * 16, {"byteorder": ">", "imagej": True}),
        (DEEP * 257, {"imagej": True, "truncate": True}),  # as ImageJ writes past 4 GB
        (PICTURES / np.float32(255), {}),
    ],
)
def test_a_tiff_stack(tmp_path, pictures, options):
    tifffile.imwrite(tmp_path / "a.tif", pictures, **options)
    assert_scene(open_source(tmp_path / "a.tif", fps=FPS))
    with pytest.raises(InputError, match="--fps"):
        open_source(tmp_path / "a.tif")


@pytest.mark.parametrize("pictures", [PICTURES, DEEP * 16])
def test_an_lzw_stack(tmp_path, pictures):
    first, *rest = map(Image.fromarray, pictures)
    first.save(tmp_path / "a.tiff", save_all=True, append_images=rest, compression="tiff_lzw")
    assert_scene(open_source(tmp_path / "a.tiff", fps=FPS))


def test_imagejs_frame_interval_is_a_clock(tmp_path):
    metadata = {"axes": "TYX", "finterval": 50, "tunit": "ms"}
    tifffile.imwrite(tmp_path / "a.tif", PICTURES, imagej=True, metadata=metadata)
    assert_scene(open_source(tmp_path / "a.tif"))


def test_channels_are_not_taken_for_frames(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.stack([PICTURES] * 2, 1), imagej=True, metadata={"axes": "TCYX"})
    with pytest.raises(InputError, match="channels"):
        open_source(tmp_path / "a.tif", fps=FPS)


@pytest.mark.parametrize("options", [{"compression": "zlib"}, {"imagej": True}, {}])
def test_a_cut_off_stack_ends_early(tmp_path, options):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, PICTURES, **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    frames, message = read_until(EndedEarlyError, open_source(path, fps=FPS))
    assert "ended early" in message
    assert [shown(frame) for frame in frames][:15] == list(range(15))


def test_oversized_pictures_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(footage, "MAX_FRAME_PIXELS", 1000)
    tifffile.imwrite(tmp_path / "a.tif", PICTURES)
    for source in (tmp_path / "a.tif", fill(tmp_path)):
        with pytest.raises(InputError, match="128×96, over the limit"):
            open_source(source, fps=FPS)
