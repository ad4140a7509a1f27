"""Finding the clock or caption that a camera burns into its picture, so that it is not tracked."""

from collections.abc import Sequence

import cv2
import numpy as np

from arenawatch.core.arrays import Ints, Picture
from arenawatch.observations import Frame
from arenawatch.vision.scene.pictures import grown, resized

BAND = 0.12  # of the picture's height, at the top and at the bottom
INK = 15  # grey levels from pure white or pure black
OFTEN = 0.15  # share of the pictures in which a pixel of text is inked
SHORTEST = 0.15  # of the picture's width, for a line that is judged from one picture
LEAST_INK = 0.003  # of the picture; with less foreground at its top and bottom, no new text is looked for
THICKEST = 1 / 120  # of the picture's height: a stroke of text is thinner


def later_caption(frame: Frame, foreground: Ints, empty: Picture, known: Picture | None) -> Picture | None:
    """Return a mask, in the cells of the `empty` scene, of text that was switched on after the reference."""
    heights = foreground / empty.size
    if known is None and np.count_nonzero(np.abs(heights - 0.5) > 0.5 - BAND) < LEAST_INK * empty.size:
        return None
    picture, blank = frame.pixels, np.full(frame.shape, 128, np.uint8)
    new = np.where(cv2.absdiff(picture, resized(empty, picture.shape)) > INK, picture, blank)
    mask = caption_mask([new, new, blank])
    if np.count_nonzero(mask, axis=1).max() < SHORTEST * mask.shape[1]:
        return None
    text = grown(resized(mask, empty.shape) > 0, 2) * np.uint8(255)
    return text if known is None else text | known


def caption_mask(pictures: Sequence[Picture]) -> Picture:
    """Return a mask that is 255 over lines of changing text: thin strokes of an ink used nowhere else."""
    height, width = pictures[0].shape
    band, mask = max(1, round(BAND * height)), np.zeros((height, width), np.uint8)
    stroke = np.ones((max(4, round(THICKEST * height)),) * 2, np.uint8)
    for low, high in ((255 - INK, 255), (0, INK)):
        elsewhere = 4 * max(
            np.count_nonzero(cv2.inRange(picture[band:-band:2, ::2], np.array(low), np.array(high)))
            for picture in pictures[::4]
        )
        for rows in (slice(None, band), slice(-band, None)):
            inked = np.zeros((band, width), np.uint8)
            for picture in pictures:
                inked += (cv2.inRange(picture[rows], np.array(low), np.array(high)) > 0).view(np.uint8)
            text = (inked > max(1, OFTEN * len(pictures))).view(np.uint8)
            words = cv2.dilate(text, np.ones((len(stroke), 6 * len(stroke)), np.uint8))
            for outline in cv2.findContours(words, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
                x, y, wide, high_px = cv2.boundingRect(outline)
                box = np.s_[y : y + high_px, x : x + wide]
                ink = np.count_nonzero(text[box])
                changing = np.count_nonzero(text[box] & (inked[box] < 0.8 * len(pictures)))
                thin = np.count_nonzero(cv2.erode(text[box], stroke)) < 0.15 * ink
                if thin and changing > max(20, 0.02 * ink) and ink > elsewhere / 2:
                    mask[rows][box] = 255
    return mask
