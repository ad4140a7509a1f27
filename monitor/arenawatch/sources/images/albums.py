"""The two kinds of album: a folder of pictures and a TIFF stack."""

import logging
import math
import re
import struct
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any
from warnings import catch_warnings

import numpy as np
from natsort import natsorted, ns
from numpy.typing import NDArray
from PIL import Image, ImageOps

from arenawatch.core.errors import InputError
from arenawatch.sources.footage import check_size
from arenawatch.sources.tables.layouts import SECONDS_IN

if TYPE_CHECKING:
    from tifffile import TiffFile

log = logging.getLogger(__name__)

Levels = NDArray[Any]
# Fewer pictures than this under one naming pattern are strays, such as a mask or a background.
SHORTEST_SERIES = 3
LUMA_WEIGHTS = np.array([0.299, 0.587, 0.114], np.float32)
# What Pillow and tifffile raise between them for a damaged file.
DAMAGE = (
    OSError, ValueError, LookupError, TypeError, ArithmeticError, EOFError, SyntaxError, RuntimeError,
    struct.error, zlib.error,
)  # fmt: skip


class Folder:
    """The numbered pictures of a folder, in natural order."""

    fps: float | None = None
    cut_short = False

    def __init__(self, folder: Path, pictures: Sequence[Path]) -> None:
        self.name = str(folder)
        self._paths = natsorted(_series(folder, pictures), key=lambda path: path.stem, alg=ns.IGNORECASE)
        self.count = len(self._paths)
        if strays := sorted(set(pictures) - set(self._paths)):
            log.info("%s: left out %d stray pictures, such as %s.", folder, len(strays), strays[0].name)

    def read(self, start: int, stop: int) -> Iterator[Levels | None]:
        for path in self._paths[start:stop]:
            levels = None
            try:
                with suppress(*DAMAGE), catch_warnings(action="ignore"), Image.open(path) as image:
                    check_size(str(path), *image.size)
                    if getattr(image, "is_animated", False) and image.format == "TIFF":
                        raise InputError(
                            f"{path} is a stack of its own; name that file instead of its folder."
                        )
                    levels = _levels(image)
            except Image.DecompressionBombError:
                raise InputError(
                    f"{path} is far over the limit on a picture's size; scale or crop it."
                ) from None
            yield levels

    def describe(self, index: int) -> str:
        return self._paths[index].name


def _series(folder: Path, pictures: Sequence[Path]) -> list[Path]:
    suffixes = Counter(path.suffix for path in pictures)
    by_stem = {path.stem: path for path in sorted(pictures, key=lambda path: suffixes[path.suffix])}
    patterns: dict[str, list[Path]] = {}
    for stem, path in sorted(by_stem.items()):
        patterns.setdefault(re.sub(r"\d+", "0", stem.lower()), []).append(path)
    series = [paths for paths in patterns.values() if len(paths) >= SHORTEST_SERIES]
    if len(series) > 1:
        raise InputError(
            f"{folder} holds more than one series of pictures ({series[0][0].name}, {series[1][0].name}); "
            "put each in a folder of its own."
        )
    return series[0] if series else list(by_stem.values())


def _levels(image: Image.Image) -> Levels:
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith(("I", "F")):
        return np.asarray(image, np.float32)
    return np.asarray(image.convert("L"))


class Stack:
    """A multi-page TIFF. ImageJ's frame interval, if it is set, is the clock."""

    def __init__(self, path: Path) -> None:
        import tifffile

        logging.getLogger("tifffile").setLevel(logging.CRITICAL)  # damage is reported once, by us
        self.name, self._path = str(path), path
        self._decodable = tifffile.TIFF.DECOMPRESSORS
        try:
            # Kept open, because finding a page means walking past all those before it.
            self._file = tifffile.TiffFile(path, is_scanimage=False)
            self._inspect(self._file)
        except DAMAGE:
            raise InputError(f"{path} is not a TIFF stack, or is damaged; export it again.") from None
        finally:
            if hasattr(self, "_file"):
                self._file.filehandle.close()

    def _inspect(self, file: "TiffFile") -> None:
        first, imagej = file.pages.first, file.imagej_metadata or {}
        check_size(self.name, first.imagewidth, first.imagelength)
        self.count = len(file.pages)
        # ImageJ and tifffile put the pictures end to end, and describe all but the first after them: so a
        # file that was cut off, or that ImageJ wrote past 4 GB, seems to hold one.
        stated = int(imagej.get("images", 1))
        if self.count == 1 and file.shaped_metadata:
            stated = math.prod(file.shaped_metadata[0]["shape"]) // first.size
        self._packed = self.count == 1 and stated > 1 and first.is_final
        if self._packed:
            room = (file.filehandle.size - first.dataoffsets[0]) // first.nbytes
            self.count = min(stated, room)
            self.cut_short = self.count < stated
        else:
            file.filehandle.seek(file.pages.next_page_offset or 0)
            self.cut_short = file.filehandle.read(file.tiff.offsetsize) != bytes(file.tiff.offsetsize)
        if self.count < 2 and not self.cut_short:
            raise InputError(f"{self.name} is a single picture; give a stack, or the folder of pictures.")
        axes = file.series[0].axes if file.is_ome or (file.is_imagej and not self.cut_short) else ""
        if len(set(axes) - set("YXS")) > 1:
            raise InputError(
                f"{self.name} has several channels or planes ({axes}); save one as its own stack."
            )
        interval_s = float(imagej.get("finterval", 0)) * SECONDS_IN.get(imagej.get("tunit", "s"), 0)
        self.fps = 1 / interval_s if 0 < interval_s < np.inf else None

    def read(self, start: int, stop: int) -> Iterator[Levels | None]:
        with ExitStack() as stack:
            pillow = None
            for index in range(start, stop):
                levels = None
                with suppress(*DAMAGE, Image.DecompressionBombError), catch_warnings(action="ignore"):
                    self._file.filehandle.open()
                    levels = self._plain_page(index)
                    if levels is None:
                        pillow = pillow or stack.enter_context(Image.open(self._path))
                        pillow.seek(index)
                        levels = _levels(pillow)
                self._file.filehandle.close()
                yield levels

    def _plain_page(self, index: int) -> Levels | None:
        """Return None for a page that needs Pillow's codecs, such as LZW and JPEG, or its colour models."""
        page = self._file.pages.get(0 if self._packed else index, aspage=True).aspage()
        check_size(self.name, page.imagewidth, page.imagelength * page.imagedepth)
        simple = page.photometric in (1, 2) and page.bitspersample in (8, 16, 32, 64)
        if not simple or page.samplesperpixel > 4 or page.compression not in self._decodable:
            return None
        if self._packed:
            self._file.filehandle.seek(page.dataoffsets[0] + index * page.nbytes)
            levels = self._file.filehandle.read_array(
                f"{self._file.byteorder}{np.dtype(page.dtype).char}", page.size
            )
        else:
            levels = page.asarray(maxworkers=1)
        levels = levels.reshape(page.shape)
        if "S" in page.axes:
            colours = np.moveaxis(levels, page.axes.index("S"), -1)
            grey = colours[..., :3] @ LUMA_WEIGHTS if page.photometric == 2 else colours[..., 0]
            levels = grey.round().astype(np.uint8) if levels.dtype == np.uint8 else grey
        levels = levels.reshape(page.imagelength, page.imagewidth)
        return levels if levels.dtype in (np.uint8, np.uint16) else levels.astype(np.float32)

    def describe(self, index: int) -> str:
        return f"page {index + 1}"
