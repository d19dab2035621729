"""The files that par-ppl writes: a zip of one JSON header and plain `.npy` arrays."""

import io
import json
import os
import shutil
import uuid
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from par_ppl.errors import InputError
from par_ppl.limits import check_size

type Member = Callable[[Any], str]
"""Adds an array to the file, and gives its name there."""

DAMAGE = zipfile.BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError, AttributeError, RuntimeError


class Format(NamedTuple):
    noun: str
    header: str
    suffix: str
    version: int
    compression: int
    """Of the arrays."""

    def write(self, path: str | os.PathLike[str], header_of: Callable[[Member], dict[str, Any]]) -> None:
        self.check_destination(path)
        arrays: list[np.ndarray] = []
        places: dict[Any, int] = {}

        def member(array: Any) -> str:
            """Two parts of a fit often view the same memory, which is then written once."""
            array = np.asarray(array)
            place = places.setdefault((array.ctypes.data, array.shape, array.strides, array.dtype), len(arrays))
            arrays[place : place + 1] = [array]
            return f"{place}.npy"

        header = json.dumps({"format": self.version} | header_of(member))
        with replacing(Path(path)) as file, zipfile.ZipFile(file, "w", self.compression) as archive:
            archive.writestr(zipfile.ZipInfo(self.header), header, zipfile.ZIP_DEFLATED, 6 if self.compression else 1)
            for number, array in enumerate(arrays):
                with archive.open(f"{number}.npy", "w", force_zip64=True) as out:
                    np.save(out, array, allow_pickle=False)

    def check_destination(self, destination: str | os.PathLike[str]) -> None:
        def is_ours(path: Path) -> bool:
            if path.suffix == self.suffix:
                return True
            with path.open("rb") as file:  # a zip's first name starts at byte 30
                return file.read(30 + len(self.header))[30:] == self.header.encode()

        check_replaceable(destination, self.noun, is_ours)

    @contextmanager
    def reading(self, path: str | os.PathLike[str]) -> Iterator[tuple[dict[str, Any], Callable[[str], np.ndarray]]]:
        """The header, and a function from a name in it to the array. What they lack is told as damage."""
        try:
            with zipfile.ZipFile(file := Path(path).expanduser()) as archive:
                _check_size(archive, file)
                header = json.loads(archive.read(self.header))
                if (version := header["format"]) > self.version:
                    raise InputError(f"{path} has format {version}, from a newer par-ppl. Upgrade to open it.")
                yield header, cache(lambda name: np.load(io.BytesIO(archive.read(name)), allow_pickle=False))
        except InputError:
            raise
        except OSError as error:
            raise InputError(f"Cannot read {path}. {error.strerror or error}.") from None
        except DAMAGE as error:
            raise InputError(f"{path} is not a par-ppl {self.noun}, or is cut short or damaged ({error}).") from None


FIT = Format("fit", "par-ppl.json", ".fit", 1, zipfile.ZIP_STORED)
CLASSIFIER = Format("classifier", "comparatives.json", ".weights", 1, zipfile.ZIP_DEFLATED)
CHECKPOINT = Format("checkpoint", "checkpoint.json", ".checkpoint", 1, zipfile.ZIP_STORED)


def _check_size(archive: zipfile.ZipFile, path: Path) -> None:
    try:
        check_size(sum(member.file_size for member in archive.infolist()), path.stat().st_size)
    except InputError as error:
        raise InputError(f"Cannot read {path}. {error}") from None


def pack(value: Any, member: Member) -> Any:
    """A value as JSON. A container is tagged with its type, so that it comes back as it was."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if type(value) in (list, tuple, dict):
        items = value.items() if isinstance(value, dict) else value
        return {type(value).__name__: [pack(item, member) for item in items]}
    if hasattr(value, "__array_namespace__") and np.asarray(value).dtype.kind in "biuf":
        return {"array": member(value)}
    raise TypeError


def unpack(value: Any, member: Callable[[str], np.ndarray]) -> Any:
    if not isinstance(value, dict):
        return value
    [(tag, content)] = value.items()
    if tag == "array":
        return member(content)
    return {"list": list, "tuple": tuple, "dict": dict}[tag](unpack(item, member) for item in content)


def check_replaceable(destination: str | os.PathLike[str], noun: str, is_ours: Callable[[Path], bool]) -> None:
    """A file may replace an empty one or another of its kind, but never a user's other files, such as the reviews."""
    path = Path(destination).expanduser()
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise InputError(f"Cannot write {path}. Its folder must exist and be writable.")
    with suppress(OSError, *DAMAGE):
        if not path.exists() or (path.is_file() and (not path.stat().st_size or is_ours(path))):
            return
    raise InputError(f"{path} exists and is not a {noun}, so it is left as it is. Choose another name.")


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file beside `path` that takes its place once it is whole and on the disk."""
    path = path.expanduser().resolve()
    temporary = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with temporary.open("xb") as file:
            if path.exists():
                shutil.copymode(path, temporary)
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}. {error.strerror or error}.") from None
    finally:
        temporary.unlink(missing_ok=True)
