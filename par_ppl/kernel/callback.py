"""The numba lowering: runs a sweep on XLA's own buffers, on threads, as a differentiable call."""

from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from par_ppl.cores import cores
from par_ppl.kernel import ffi
from par_ppl.kernel.bag import Arrays, Bag, aligned
lazy from par_ppl.kernel.sweep import sweep, sweep_sentences  # numba is slow to import, and a GPU needs none

TARGET = "par_ppl_sweep"
ENTRIES_A_THREAD = 50_000  # fewer are done sooner than a thread wakes


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(cores())


def count_threads(entries: int, input_bytes: int, table_bytes: int) -> int:
    """Each but the first needs a copy of the tables' gradient. On any machine, those never outgrow the inputs."""
    return min(cores(), 1 + entries // ENTRIES_A_THREAD, 1 + input_bytes // table_bytes)


def _on_host(inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
    ends, (kernel, count) = inputs[0], (sweep, 1) if len(outputs) == 3 else (sweep_sentences, 2)
    tables, d_tables = inputs[-count:], outputs[-count:]
    threads = count_threads(int(ends[-1]), *(sum(x.nbytes for x in arrays) for arrays in (inputs, tables)))
    cuts = [0, *np.searchsorted(ends, np.arange(1, threads) * (ends[-1] // threads)), len(ends)]

    for table in d_tables:
        table.fill(0)

    def run(thread: int) -> list[np.ndarray]:
        own = [aligned(table.shape, table.dtype) for table in d_tables] if thread else d_tables
        eights = [(0,) * (table.shape[1] // 8) for table in tables]
        kernel(int(cuts[thread]), int(cuts[thread + 1]), *inputs, *outputs[:-count], *own, *eights)
        return own

    others = [_pool().submit(run, thread) for thread in range(1, threads)]
    try:
        run(0)
    finally:
        wait(others)  # they write to buffers that XLA frees once this returns
    for other in others:
        for table, part in zip(d_tables, other.result(), strict=True):
            table += part


ffi.register(TARGET, _on_host)


def _call(rows: Arrays, tables: Arrays, bag: Bag, scale: Array, *, gradients: bool) -> tuple[Array, Arrays, Arrays]:
    """`rows` have a row for each document, and `tables` one for each word."""
    slopes = jax.tree.map(lambda x: jax.ShapeDtypeStruct((len(x) * gradients, x.shape[1]), x.dtype), (rows, tables))
    shapes, structure = jax.tree.flatten((jax.ShapeDtypeStruct(scale.shape, scale.dtype), *slopes))
    call = jax.ffi.ffi_call(TARGET, shapes, vmap_method="sequential")
    entries = bag.counts.astype(scale.dtype) if len(tables) == 1 else jnp.asarray(bag.sentence_ends)
    return jax.tree.unflatten(structure, call(bag.ends, bag.words, entries, scale, *rows, *tables))


@jax.custom_vjp
def _values(rows: Arrays, tables: Arrays, bag: Bag) -> Array:
    return _call(rows, tables, bag, jnp.ones_like(rows[0][:, 0]), gradients=False)[0]


def _forward(rows: Arrays, tables: Arrays, bag: Bag) -> tuple[Array, Any]:
    values, *gradients = _call(rows, tables, bag, jnp.ones_like(rows[0][:, 0]), gradients=True)
    return values, (rows, tables, bag, *gradients)


def _backward(saved: Any, scale: Array) -> tuple[Arrays, Arrays, None]:
    """The forward pass summed the tables' gradient over documents as if all had the same weight.

    They nearly always do. If not, that sum needs a second pass.
    """
    rows, tables, bag, d_rows, d_tables = saved
    has_words = jnp.diff(bag.ends, prepend=0) > 0
    common = scale[jnp.argmax(has_words)]
    d_tables = jax.lax.cond(
        jnp.all((scale == common) | ~has_words),
        lambda: tuple(common * table for table in d_tables),
        lambda: _call(rows, tables, bag, scale, gradients=True)[2],
    )
    return tuple(scale[:, None] * row for row in d_rows), d_tables, None


_values.defvjp(_forward, _backward)


def _in_lanes(rows: Arrays, tables: Arrays, bag: Bag) -> Array:
    dtype = jnp.result_type(*rows, *tables)

    def padded(x: Array) -> Array:
        """To whole vectors; and past 24 numbers to whole cache lines, which is faster though it is more."""
        width = max(x.shape[1], 1)
        return jnp.pad(x.astype(dtype), ((0, 0), (0, width + -width % (8 if width <= 24 else 16) - x.shape[1])))

    return _values(tuple(map(padded, rows)), tuple(padded(table.T) for table in tables), bag)


def log_likelihood(
    weights: Float[Array, "document topic"], topics: Float[Array, "topic word"], bag: Bag
) -> Float[Array, " document"]:
    return _in_lanes((weights,), (topics,), bag)


sentence_log_likelihood = _in_lanes
