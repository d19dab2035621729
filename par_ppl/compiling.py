"""`jax.jit` for a fit's large functions. They can compile while others are traced, and are kept on disk."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext
from functools import update_wrapper
from pathlib import Path
from typing import Any

import jax
from jax._src.config import enable_compilation_cache
from jax.sharding import NamedSharding, PartitionSpec

from par_ppl import executables
from par_ppl.cores import cores
from par_ppl.devices import choose_device

MOST_KEPT = 64  # in memory, for each function
SETTINGS = ("enable_x64", "default_matmul_precision", "default_prng_impl", "threefry_partitionable", "debug_nans")
# On a CPU. The library that XLA would hand sums to is slow on short rows, but spares a third of the compiling.
HOT = {"xla_cpu_experimental_ynn_fusion_type": "", "xla_backend_optimization_level": 1}
COLD = {"xla_cpu_scheduler_type": "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED"}  # each call pays for its fresh memory

_pool = ThreadPoolExecutor(cores())


class Compiled:
    """Its arguments are positional, and `static` and `donated` are places among them. It cannot be traced."""

    def __init__(
        self, function: Callable[..., Any], static: tuple[int, ...], donated: tuple[int, ...], hot: bool
    ) -> None:
        update_wrapper(self, function)
        self.function, self.static, self.donated, self.hot = function, static, donated, hot
        self.kept: dict[Any, Future] = {}

    def __call__(self, *arguments: Any) -> Any:
        executable = self.ahead(*arguments).result() or self.ahead(*arguments, afresh=True).result()
        return executable(*self._traced(arguments))

    def ahead(self, *arguments: Any, afresh: bool = False) -> Future:
        """Start to load it on another thread; or else trace it now, and start to compile it."""
        static, (leaves, structure) = [arguments[n] for n in self.static], jax.tree.flatten(self._traced(arguments))
        mesh, device = next((leaf.sharding.mesh for leaf in leaves if _is_spread(leaf)), None), choose_device()[0]
        settings = (getattr(jax.config, f"jax_{name}") for name in SETTINGS)
        shapes = tuple((x.shape, x.dtype.name, x.weak_type) for x in map(jax.typeof, leaves))
        key = *static, *settings, structure, shapes, mesh, device
        if afresh or key not in self.kept:
            named = not mesh and all(isinstance(x, str | bool | tuple | None) for x in static)  # not so an optimiser
            name = f"{self.function.__module__} {self.function.__name__} {key}"
            path = executables.path_of(name, device) if named else None
            if path and path.exists() and not afresh:
                self.kept[key] = _pool.submit(executables.load, path, device)
            else:
                options = (HOT if self.hot else COLD) if device.platform == "cpu" else None
                self.kept[key] = _pool.submit(_compile, self._lowered(arguments, mesh), options, path)
            if len(self.kept) > MOST_KEPT:
                del self.kept[next(iter(self.kept))]
        return self.kept[key]

    def _traced(self, arguments: tuple[Any, ...]) -> list[Any]:
        return [argument for place, argument in enumerate(arguments) if place not in self.static]

    def _lowered(self, arguments: tuple[Any, ...], mesh: Any) -> Any:
        """Where an argument is split across devices, each gets the whole result, so that any host can read it."""
        options: dict[str, Any] = {"static_argnums": self.static, "donate_argnums": self.donated}
        if mesh:
            whole = NamedSharding(mesh, PartitionSpec())
            given = jax.tree.map(lambda x: x.sharding if _is_spread(x) else whole, tuple(self._traced(arguments)))
            options |= {"in_shardings": given, "out_shardings": whole}
        return jax.jit(self.function, **options).lower(*arguments)


def compiled(
    *, static: tuple[int, ...] = (), donated: tuple[int, ...] = (), hot: bool = False
) -> Callable[..., Compiled]:
    """`hot` is for what runs so often that it is worth compiling for longer."""
    return lambda function: Compiled(function, static, donated, hot)


def _is_spread(leaf: Any) -> bool:
    return isinstance(leaf, jax.Array) and leaf.sharding.num_devices > 1


def _compile(lowered: Any, options: dict[str, Any] | None, path: Path | None) -> Any:
    # What JAX's own cache gives back has lost its machine code, and would be stored broken.
    with enable_compilation_cache(False) if path else nullcontext():
        try:
            executable = lowered.compile(options)
        except jax.errors.JaxRuntimeError:  # a later XLA may not know them
            executable = lowered.compile()
    if path:
        executables.store(path, executable)
    return executable
