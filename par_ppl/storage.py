"""The fit file: a zip of one JSON header and plain `.npy` arrays. docs/files.md has the format."""

import io
import json
import os
import shutil
import uuid
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from par_ppl.encoding import Covariate, Encoding, Rows
from par_ppl.errors import InputError
from par_ppl.posterior import FACTORS
from par_ppl.reader import Reader
from par_ppl.tables import Table

FORMAT = 1
HEADER = "par-ppl.json"
PLAIN_FIELDS = ("model_name", "built_in", "method", "seed", "status", "steps", "losses", "notes", "families")
NOT_SAVED = "(not saved)"


def write(path: str | os.PathLike[str], fit: dict[str, Any]) -> None:
    check_destination(path)
    arrays: list[np.ndarray] = []
    places: dict[Any, int] = {}

    def member(array: Any) -> str:
        """A table and a factor often view the same memory, which is then written once."""
        array = np.asarray(array)
        place = places.setdefault((array.ctypes.data, array.shape, array.strides, array.dtype), len(arrays))
        arrays[place : place + 1] = [array]
        return f"{place}.npy"

    header: dict[str, Any] = {"format": FORMAT} | {name: fit[name] for name in PLAIN_FIELDS}
    header |= {"options": {}, "unsaved_options": list(fit["unsaved_options"])}
    for name, value in fit["options"].items():
        try:
            header["options"][name] = _pack(value, member)
        except TypeError:
            header["unsaved_options"].append(name)
    header["settings"] = {name: _pack_or_mark(value, member) for name, value in fit["settings"].items()}
    header["stats"] = {name: member(values) for name, values in fit["stats"].items()}
    header["rows"] = _pack_rows(fit["rows"], member)
    header["posterior"] = {
        name: {
            "kind": type(factor).__name__.lower(),
            "arrays": [member(array) for array in factor if array is not None],
        }
        for name, factor in fit["posterior"].items()
    }
    encoding: Encoding = fit["encoding"]
    header["encoding"] = vars(encoding) | {
        "labels": {dim: labels.tolist() for dim, labels in encoding.labels.items()},
        "reader": encoding.reader and asdict(encoding.reader),
        "covariates": [asdict(covariate) for covariate in encoding.covariates],
    }
    header["tables"] = {
        name: {"dims": table.dims, "link": table.link, "value": member(table.value), "spread": member(table.spread)}
        for name, table in fit["tables"].items()
    }
    with _replacing(Path(path)) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(HEADER), json.dumps(header), zipfile.ZIP_DEFLATED, 1)
        for number, array in enumerate(arrays):
            with archive.open(f"{number}.npy", "w", force_zip64=True) as out:
                np.save(out, array, allow_pickle=False)


def check_destination(destination: str | os.PathLike[str]) -> None:
    """A fit may replace another fit, but never a user's other files, such as the reviews themselves."""
    path = Path(destination).expanduser()
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise InputError(f"Cannot write {path}. Its folder must exist and be writable.")
    # A zip's first name starts at byte 30.
    if path.is_file() and path.suffix != ".fit" and path.stat().st_size:
        with path.open("rb") as file:
            replaceable = file.read(30 + len(HEADER)).endswith(HEADER.encode())
    else:
        replaceable = path.is_file() or not path.exists()
    if not replaceable:
        raise InputError(f"{path} exists and is not a fit, so it is left as it is. Choose another name.")


def read(path: str | os.PathLike[str]) -> dict[str, Any]:
    try:
        with zipfile.ZipFile(Path(path).expanduser()) as archive:
            header = json.loads(archive.read(HEADER))
            if header["format"] > FORMAT:
                raise InputError(f"{path} has format {header['format']}, from a newer par-ppl. Upgrade to open it.")

            @cache
            def member(name: str) -> np.ndarray:
                return np.load(io.BytesIO(archive.read(name)), allow_pickle=False)

            encoding = header["encoding"] | {
                "labels": {dim: pd.Index(labels) for dim, labels in header["encoding"]["labels"].items()},
                "reader": header["encoding"]["reader"] and Reader(**header["encoding"]["reader"]),
                "covariates": tuple(Covariate(**covariate) for covariate in header["encoding"]["covariates"]),
            }
            return {name: header[name] for name in (*PLAIN_FIELDS, "unsaved_options")} | {
                "options": {name: _unpack(value, member) for name, value in header["options"].items()},
                "settings": {name: _unpack(value, member) for name, value in header["settings"].items()},
                "stats": {name: member(place) for name, place in header["stats"].items()},
                "encoding": Encoding(**encoding),
                "rows": _unpack_rows(header["rows"], member, len(encoding["labels"]["word"])),
                "posterior": {
                    name: FACTORS[factor["kind"]](*map(member, factor["arrays"]))
                    for name, factor in header["posterior"].items()
                },
                "tables": {
                    name: Table(tuple(table["dims"]), member(table["value"]), member(table["spread"]), table["link"])
                    for name, table in header["tables"].items()
                },
            }
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}. {error.strerror or error}.") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{path} is not a par-ppl fit, or is damaged ({error}).") from None


def _pack_rows(rows: Rows, member: Callable[[Any], str]) -> dict[str, Any]:
    sparse = {"starts": rows.counts.indptr, "words": rows.counts.indices, "counts": rows.counts.data}
    return {
        **{name: member(getattr(rows, name)) for name in ("user", "item", "rating")},
        **{name: member(x.astype(np.min_scalar_type(int(x.max(initial=0))))) for name, x in sparse.items()},
        "covariates": {key: member(values) for key, values in rows.covariates.items()},
    }


def _unpack_rows(stored: dict[str, Any], member: Callable[[str], np.ndarray], n_words: int) -> Rows:
    user, item, rating = (member(stored[name]) for name in ("user", "item", "rating"))
    sparse = member(stored["counts"]).astype(np.float32), member(stored["words"]), member(stored["starts"])
    counts = csr_array(sparse, (len(user), n_words))
    counts.check_format()  # the kernel trusts its indices
    return Rows(user, item, rating, {key: member(place) for key, place in stored["covariates"].items()}, counts)


def _pack_or_mark(value: Any, member: Callable[[Any], str]) -> Any:
    try:
        return _pack(value, member)
    except TypeError:
        return NOT_SAVED


def _pack(value: Any, member: Callable[[Any], str]) -> Any:
    """An option as JSON. A container is tagged with its type, so that it comes back as it was."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if type(value) in (list, tuple, dict):
        items = value.items() if isinstance(value, dict) else value
        return {type(value).__name__: [_pack(item, member) for item in items]}
    if hasattr(value, "__array_namespace__") and np.asarray(value).dtype.kind in "biuf":
        return {"array": member(value)}
    raise TypeError


def _unpack(value: Any, member: Callable[[str], np.ndarray]) -> Any:
    if not isinstance(value, dict):
        return value
    [(tag, content)] = value.items()
    if tag == "array":
        return member(content)
    return {"list": list, "tuple": tuple, "dict": dict}[tag](_unpack(item, member) for item in content)


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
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
