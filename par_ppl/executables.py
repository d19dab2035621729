"""Compiled functions on disk, beside JAX's own cache and only where that is on.

JAX's is looked up by the traced program, and tracing takes longer than a small fit. These are named by all that
could change what is traced, so they need no tracing. Like JAX's, they are code: the folder must be one's own.
"""

import copyreg
import hashlib
import os
import pickle
import uuid
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.experimental.serialize_executable import deserialize_and_load, serialize

MOST_BYTES = 2**28


def _code() -> str:
    packages = (find_spec(name) for name in ("par_ppl", "par_ppl.inference", "par_ppl.models"))
    folders = [Path(package.origin).parent for package in packages if package and package.origin]
    sources = sorted({file.read_bytes() for folder in folders for file in folder.rglob("*.py")})
    versions = [import_module(name).__version__ for name in ("jax", "jaxlib", "numpyro", "optax")]
    return hashlib.sha256(b"".join(sources) + str(versions).encode()).hexdigest()


CODE = _code()
"""Stands for the code that a result comes from. It is taken on import, before a file can be edited."""


def _automatic_layout() -> Any:
    return getattr(jax.typeof(0.0), "layout", None)


# JAX knows it by identity. With a copy, what a loaded function returns would be of no type that JAX can differentiate.
copyreg.pickle(type(_automatic_layout()), lambda _: (_automatic_layout, ()))


def path_of(name: str, device: Any) -> Path | None:
    folder = jax.config.jax_enable_compilation_cache and jax.config.jax_compilation_cache_dir
    if not folder or "://" in folder:
        return None
    machine = device.client.platform_version, device.device_kind, np.show_config("dicts")["SIMD Extensions"]
    whole = f"{name} {CODE} {machine} {os.environ.get('XLA_FLAGS')}"
    return Path(folder, "par-ppl", hashlib.sha256(whole.encode()).hexdigest())


def load(path: Path, device: Any) -> Any:
    """None if it is unfit for any reason, since it can be made again."""
    with suppress(Exception):
        content, inputs, outputs = pickle.loads(path.read_bytes())
        executable = deserialize_and_load(content, inputs, outputs, device.client, [device])
        path.touch()
        return executable
    return None


def store(path: Path, executable: Any) -> None:
    """Unless the disk is full, or the model has a callback of its own. Those least lately used make room."""
    with suppress(OSError, ValueError, TypeError, AttributeError, pickle.PicklingError):
        content = pickle.dumps(serialize(executable))
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        (temporary := path.with_name(uuid.uuid4().hex)).write_bytes(content)
        temporary.replace(path)
        size = 0
        for file in sorted(path.parent.iterdir(), key=lambda file: -file.stat().st_mtime):
            if (size := size + file.stat().st_size) > MOST_BYTES:
                file.unlink()
