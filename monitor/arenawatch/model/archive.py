"""The container of every model file: a zip of one JSON header and plain arrays. Nothing is unpickled."""

import io
import math
import os
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import Any, TypeVar

import msgspec
import numpy as np

from arenawatch.core.errors import InputError
from arenawatch.core.limits import MAX_MODEL_BYTES
from arenawatch.core.output_kinds import MODEL
from arenawatch.core.outputs import check_outputs, replacing
from arenawatch.model.migrations import MIGRATIONS

FORMAT_VERSION = 2
HEADER = "model.json"
MAX_HEADER_BYTES = 16 * 2**20  # parsed, JSON takes many times its size
LARGEST_NUMBER = 1e15  # no weight or position comes near this, and products of a few stay finite
Content = TypeVar("Content")


class _Header(msgspec.Struct):
    format_version: int
    method: str = ""
    content: msgspec.Raw = msgspec.Raw()


def save(path: Path, method: str, content: object, *, overwrite: bool = False) -> None:
    """Write a tree of dataclasses, in which each array becomes a member. Equal trees give equal bytes."""
    check_outputs([(path, MODEL)], overwrite=overwrite)
    members: dict[str, bytes] = {}

    def store(value: object) -> object:
        if isinstance(value, np.generic):
            return value.item()
        name, buffer = f"arrays/{len(members)}.npy", io.BytesIO()
        np.save(buffer, np.ascontiguousarray(value), allow_pickle=False)
        members[name] = buffer.getvalue()
        return name

    body = msgspec.Raw(msgspec.json.encode(content, enc_hook=store))
    members[HEADER] = msgspec.json.format(msgspec.json.encode(_Header(FORMAT_VERSION, method, body)))
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)


def load(path: Path, types: Mapping[str, type[Content]]) -> Content:
    """Read a model as the type that `types` gives for its method, migrating it if it is older.

    The dataclasses check themselves in `__post_init__`; a ValueError from there reads as a damaged file.
    """
    with _opened(path) as (archive, header), np.errstate(over="raise", invalid="raise", divide="raise"):
        unread = {member.filename: member for member in archive.infolist()}

        def fetch(name: Any) -> np.ndarray:
            if isinstance(name, np.ndarray):  # a migration has read it
                return name
            member = unread.pop(name)  # once each, or a small file could fill memory
            return _array(_unpacked(archive, member))

        content = msgspec.json.Decoder(float_hook=_bounded).decode(header.content)
        for version in range(header.format_version, FORMAT_VERSION):
            content = MIGRATIONS[version](header.method, content, fetch)
        return msgspec.convert(content, types[header.method], dec_hook=lambda _type, name: fetch(name))


def _bounded(number: str) -> float:
    if abs(float(number)) >= LARGEST_NUMBER:
        raise ValueError("a number is out of range")
    return float(number)


def _unpacked(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    """Unpack no more than the member's stated size. zipfile can hold to that for these methods only."""
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("a member is packed in an unknown way")
    with archive.open(member) as stream:
        return stream.read(member.file_size)


def _array(data: bytes) -> np.ndarray:
    stream = io.BytesIO(data)
    np.lib.format.read_magic(stream)
    shape, transposed, dtype = np.lib.format.read_array_header_1_0(stream)
    if transposed or dtype.name not in ("float64", "float32", "int64", "int32", "uint8", "bool"):
        raise ValueError("an array is of a kind that is never stored")
    # Viewing the bytes, unlike np.load, cannot be made to allocate whatever size a header claims.
    array = np.frombuffer(data, dtype, math.prod(shape), stream.tell()).reshape(shape).copy()
    if not dtype.isnative or not (np.abs(array) < LARGEST_NUMBER).all():
        raise ValueError("an array does not hold finite numbers")
    return array


@contextmanager
def _opened(path: Path) -> Iterator[tuple[zipfile.ZipFile, _Header]]:
    if not os.path.isfile(path):  # noqa: PTH113 - never raises
        raise InputError(f"There is no model file {path}; make one with `arenawatch train`.")
    too_large = InputError(f"{path} is over the limit of {MAX_MODEL_BYTES >> 20} MB; is it a model file?")
    if path.stat().st_size > MAX_MODEL_BYTES:
        raise too_large
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_MODEL_BYTES:
                raise too_large
            if archive.getinfo(HEADER).file_size > MAX_HEADER_BYTES:
                raise too_large
            header = msgspec.json.decode(_unpacked(archive, archive.getinfo(HEADER)), type=_Header)
            if header.format_version > FORMAT_VERSION:
                raise InputError(
                    f"{path} was made by a newer Arenawatch (format {header.format_version}; this one reads "
                    f"up to {FORMAT_VERSION}); upgrade Arenawatch, or train again."
                )
            yield archive, header
    except PermissionError:
        raise InputError(f"{path} is not readable; check its permissions.") from None
    except (
        *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
        *(msgspec.DecodeError, LookupError, ValueError, TypeError, ArithmeticError, SyntaxError, TokenError),
    ) as error:
        raise InputError(f"{path} is damaged or is not a model; restore a copy, or train again.") from error
