import cv2
import numpy as np
import pytest

from arenawatch.observations import Frame
from arenawatch.vision.scene.pictures import grown
from arenawatch.vision.segmentation.blobs import find_blobs
from arenawatch.vision.segmentation.foreground import Limit


def patches(labels):
    return {frozenset(np.flatnonzero(labels == label).tolist()) for label in range(1, labels.max() + 1)}


@pytest.mark.parametrize("seed", range(40))
def test_blobs_are_the_patches_that_opencv_finds(seed):
    rng = np.random.default_rng(seed)
    shape, gap = tuple(rng.integers(1, 40, 2).tolist()), seed % 3
    masks = [rng.random(shape) < share for share in rng.choice([0, 0.01, 0.05, 0.3, 0.5, 1], 5)]
    limit = Limit(np.full(shape, 100, np.uint8), False, 20)
    found = find_blobs([limit.passed_in(Frame(0, 0, mask * np.uint8(200))) for mask in masks], gap)
    y, x = np.indices(shape)
    for mask, blobs in zip(masks, found, strict=True):
        expected = cv2.connectedComponents(grown(mask, gap))[1]
        assert patches(blobs.at((x + 1j * y).ravel())) == patches(expected)
        own = [blobs.flat[blobs.rows(blob)] for blob in range(len(blobs))]
        assert {frozenset(cells.tolist()) for cells in own} == patches(expected * mask)
        assert np.allclose(blobs.centre, [(x + 1j * y).take(cells).mean() for cells in own])
        assert np.array_equal(blobs.at(blobs.cells), np.repeat(np.arange(len(blobs)) + 1, blobs.sizes))


@pytest.mark.parametrize("dark", [True, False])
def test_video_levels_give_the_same_blobs_as_their_stretched_picture(dark):
    limits, luma = np.indices((256, 256), np.uint8)
    limit, frame = Limit(limits, dark, 20), Frame(0, 0, luma, 16, 235)
    raw, stretched = (
        find_blobs([limit.passed_in(each)], 0)[0] for each in (frame, Frame(0, 0, frame.pixels))
    )
    assert len(raw.cells) > 30_000
    for field in ("cells", "weights", "shade", "centre"):
        assert np.array_equal(getattr(raw, field), getattr(stretched, field))
