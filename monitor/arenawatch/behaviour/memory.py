"""A scorer's state as bytes, so that it survives a restart. Nothing is pickled."""

import io
from typing import TypeVar

import msgspec
import numpy as np

State = TypeVar("State")


def pack(state: object) -> bytes:
    def saved(array: np.ndarray) -> bytes:
        np.save(buffer := io.BytesIO(), array, allow_pickle=False)
        return buffer.getvalue()

    return msgspec.msgpack.encode(state, enc_hook=saved)


def unpack(memory: bytes, kind: type[State]) -> State | None:
    """Return None for bytes that are not such a state: the scorer then starts afresh."""
    try:
        return msgspec.msgpack.decode(memory, type=kind, dec_hook=lambda _, data: np.load(io.BytesIO(data)))
    except (msgspec.DecodeError, EOFError):
        return None
