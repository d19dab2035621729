"""A Python function as an operation of XLA's on the CPU, through its C interface (xla/ffi/api/c_api.h).

JAX's own callbacks would do, but a program that has one cannot be stored and loaded again.
"""

import ctypes
from collections.abc import Callable
from ctypes import POINTER, c_char_p, c_int, c_int64, c_size_t, c_void_p
from typing import Any

import jax
import numpy as np

VERSION = 0, 1  # of the interface: the oldest that has all that is used here
TYPES: dict[int, Any] = {4: ctypes.c_int32, 5: c_int64, 11: ctypes.c_float, 12: ctypes.c_double}
ASKS_FOR_METADATA, UNKNOWN_ERROR = 1, 2


def _structure(**fields: Any) -> Any:
    """Each of the interface's starts with its size."""
    return type("Structure", (ctypes.Structure,), {"_fields_": [("size", c_size_t), *fields.items()]})


Version = _structure(extension=c_void_p, major=c_int, minor=c_int)
Extension = _structure(kind=c_int, next=c_void_p, metadata=POINTER(_structure(version=Version)))
Failure = _structure(extension=c_void_p, message=c_char_p, code=c_int)
Api = _structure(extension=c_void_p, version=Version, own=c_void_p, fail=ctypes.CFUNCTYPE(c_void_p, POINTER(Failure)))
Buffer = _structure(extension=c_void_p, kind=c_int, data=c_void_p, rank=c_int64, shape=POINTER(c_int64))
Buffers = _structure(extension=c_void_p, count=c_int64, kinds=c_void_p, buffers=POINTER(POINTER(Buffer)))
Frame = _structure(
    extension=POINTER(Extension), api=POINTER(Api), context=c_void_p, stage=c_int, inputs=Buffers, outputs=Buffers
)

_handlers: list[Any] = []  # XLA has only their addresses


def register(name: str, function: Callable[[list[np.ndarray], list[np.ndarray]], None]) -> None:
    """`function(inputs, outputs)` is given XLA's own buffers. It must not call JAX."""

    @ctypes.CFUNCTYPE(c_void_p, POINTER(Frame))
    def handler(pointer: Any) -> int | None:
        frame = pointer.contents
        try:
            if frame.extension and frame.extension.contents.kind == ASKS_FOR_METADATA:
                frame.extension.contents.metadata.contents.version = Version(ctypes.sizeof(Version), None, *VERSION)
            else:
                function(_arrays(frame.inputs), _arrays(frame.outputs))
        except BaseException as error:  # ctypes would print it, and let XLA go on with unwritten buffers
            return frame.api.contents.fail(Failure(ctypes.sizeof(Failure), None, repr(error).encode(), UNKNOWN_ERROR))
        return None

    _handlers.append(handler)
    jax.ffi.register_ffi_target(name, jax.ffi.pycapsule(handler), platform="cpu")


def _arrays(buffers: Any) -> list[np.ndarray]:
    def view(buffer: Any) -> np.ndarray:
        kind, shape = TYPES[buffer.kind], buffer.shape[: buffer.rank]
        return (
            np.ctypeslib.as_array(ctypes.cast(buffer.data, POINTER(kind)), shape)
            if all(shape)
            else np.empty(shape, kind)
        )

    return [view(pointer.contents) for pointer in buffers.buffers[: buffers.count]]
