"""`jax.jit` for a fit's large functions, which compile side by side, and need no tracing in a later process.

JAX's own cache on disk is looked up by the traced program, and tracing takes longer than most fits. Where that
cache is on, this one keeps whole executables beside it, under all that could change what is traced.
"""

import hashlib
import os
import pickle
import uuid
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache, update_wrapper
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.experimental.serialize_executable import deserialize_and_load, serialize
from jax.sharding import NamedSharding, PartitionSpec

from par_ppl.cores import cores
from par_ppl.devices import choose_device

MOST_BYTES = 2**28
# The library that XLA would hand sums to is slow on short rows, and LLVM's higher levels gain nothing here.
ON_CPU = {"xla_cpu_experimental_ynn_fusion_type": "", "xla_backend_optimization_level": 1}


class Compiled:
    """Its arguments are positional. `static` and `donated` are places among them."""

    def __init__(self, function: Callable[..., Any], static: tuple[int, ...], donated: tuple[int, ...]) -> None:
        update_wrapper(self, function)
        self.function, self.static, self.donated = function, static, donated
        self.executables: dict[Any, Future] = {}

    def __call__(self, *arguments: Any) -> Any:
        return self.ahead(*arguments).result()(*self._traced(arguments))

    def ahead(self, *arguments: Any) -> Future:
        """Load it, or else trace it now and compile it on another thread.

        Where an argument is split across devices, each of them gets the whole result, so that any host can read it.
        """
        static, (leaves, structure) = [arguments[n] for n in self.static], jax.tree.flatten(self._traced(arguments))
        mesh, device = next((leaf.sharding.mesh for leaf in leaves if _is_spread(leaf)), None), choose_device()[0]
        key = *static, structure, tuple(str(jax.typeof(leaf)) for leaf in leaves), mesh, device, _settings()
        if key not in self.executables:
            folder = not mesh and jax.config.jax_enable_compilation_cache and jax.config.jax_compilation_cache_dir
            path = None
            if folder and all(
                isinstance(x, str | bool | tuple | None) for x in static
            ):  # a user's optimiser has no name
                name = (
                    f"{self.function.__module__} {self.function.__name__} {key} {device.device_kind} {installation()}"
                )
                path = Path(folder, "par-ppl", hashlib.sha256(name.encode()).hexdigest())
            self.executables[key] = _load(path, device) or _pool().submit(
                _compile, self._lowered(arguments, mesh), device, path
            )
        return self.executables[key]

    def _traced(self, arguments: tuple[Any, ...]) -> list[Any]:
        return [argument for place, argument in enumerate(arguments) if place not in self.static]

    def _lowered(self, arguments: tuple[Any, ...], mesh: Any) -> Any:
        options: dict[str, Any] = {"static_argnums": self.static, "donate_argnums": self.donated}
        if mesh:
            whole = NamedSharding(mesh, PartitionSpec())
            given = jax.tree.map(lambda x: x.sharding if _is_spread(x) else whole, tuple(self._traced(arguments)))
            options |= {"in_shardings": given, "out_shardings": whole}
        return jax.jit(self.function, **options).lower(*arguments)


def _is_spread(leaf: Any) -> bool:
    return isinstance(leaf, jax.Array) and leaf.sharding.num_devices > 1


def compiled(*, static: tuple[int, ...] = (), donated: tuple[int, ...] = ()) -> Callable[..., Compiled]:
    return lambda function: Compiled(function, static, donated)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(cores())


def _settings() -> str:
    names = ["enable_x64", "default_matmul_precision", "default_prng_impl", "threefry_partitionable"]
    return str([getattr(jax.config, f"jax_{name}") for name in names])


@cache
def installation() -> tuple[str, str]:
    """Stands for the code that a result would come from; and for the processor."""
    home = Path(__file__).parent
    folders = {home, *(Path(import_module(f"par_ppl.{n}").__path__[0]) for n in ("inference", "models"))}
    code = hashlib.sha256(b"".join(sorted(file.read_bytes() for folder in folders for file in folder.rglob("*.py"))))
    versions = [version(name) for name in ("jax", "jaxlib", "numpyro", "optax")]
    return f"{code.hexdigest()}{versions}", f"{np.show_config('dicts')['SIMD Extensions']}{os.environ.get('XLA_FLAGS')}"


def _load(path: Path | None, device: Any) -> Future | None:
    if path is None or not path.exists():
        return None
    found: Future = Future()
    try:
        found.set_result(deserialize_and_load(*pickle.loads(path.read_bytes()), device.client, [device]))
        path.touch()
    except Exception:  # whatever is wrong with it, it can be made again
        return None
    return found


def _compile(lowered: Any, device: Any, path: Path | None) -> Any:
    executable = lowered.compile(ON_CPU if device.platform == "cpu" else None)
    if path:  # the disk may be full, or the model may have a callback of its own, which cannot be stored
        with suppress(OSError, ValueError, TypeError, AttributeError, pickle.PicklingError):
            _store(path, pickle.dumps(serialize(executable)))
    return executable


def _store(path: Path, content: bytes) -> None:
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    (temporary := path.with_name(uuid.uuid4().hex)).write_bytes(content)
    temporary.replace(path)
    size = 0
    for file in sorted(path.parent.iterdir(), key=lambda file: -file.stat().st_mtime):
        if (size := size + file.stat().st_size) > MOST_BYTES:
            file.unlink()
