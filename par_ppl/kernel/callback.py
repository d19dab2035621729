"""The numba lowering: runs a sweep on XLA's own buffers, on threads, as a differentiable call."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import jax
import jax.numpy as jnp
import joblib
import numpy as np
from jax.experimental.buffer_callback import buffer_callback
from jaxtyping import Array, Float

from par_ppl.kernel.bag import Arrays, Bag
from par_ppl.kernel.sweep import sweep, sweep_sentences
from par_ppl.kernel.vectors import LANES

MOST_THREADS = 8  # each has its own copy of the topics' gradient
ENTRIES_A_THREAD = 50_000  # fewer are done sooner than a thread wakes


@cache
def _pool() -> tuple[ThreadPoolExecutor, int]:
    threads = min(joblib.cpu_count(), MOST_THREADS)  # honours affinity and container limits
    return ThreadPoolExecutor(threads), threads


def _on_host(_: Any, outputs: Any, *inputs: Any) -> None:
    """Runs inside a compiled program, so it must not call JAX."""
    values, d_rows, d_tables = jax.tree.map(np.asarray, outputs)
    (ends, *entries), scale, rows, tables = jax.tree.map(np.asarray, inputs)
    pool, most = _pool()
    threads = min(most, 1 + ends[-1] // ENTRIES_A_THREAD)
    cuts = [0, *np.searchsorted(ends, np.arange(1, threads) * (ends[-1] // threads)), len(ends)]
    kernel, lanes = sweep if len(tables) == 1 else sweep_sentences, [(0,) * table.shape[1] for table in tables]

    def run(thread: int) -> list[np.ndarray]:
        own = [_aligned_like(table) if thread else table for table in d_tables]
        for table in own:
            table.fill(0)
        span = int(cuts[thread]), int(cuts[thread + 1])
        kernel(*span, ends, *entries, scale, *rows, *tables, values, *d_rows, *own, *lanes)
        return own

    others = pool.map(run, range(1, threads))
    run(0)
    for own in others:
        for table, part in zip(d_tables, own, strict=True):
            table += part


def _aligned_like(array: np.ndarray) -> np.ndarray:
    """Numpy aligns to 16 bytes, which would make every row straddle one more cache line."""
    memory = np.empty(array.nbytes + 64, np.uint8)
    return memory[-memory.ctypes.data % 64 :][: array.nbytes].view(array.dtype).reshape(array.shape)


def _call(rows: Arrays, tables: Arrays, bag: Bag, scale: Array, *, gradients: bool) -> tuple[Array, Arrays, Arrays]:
    """`rows` have a row for each document, and `tables` one for each word."""
    slopes = jax.tree.map(lambda x: jax.ShapeDtypeStruct((len(x) * gradients, x.shape[1]), x.dtype), (rows, tables))
    call = buffer_callback(
        _on_host, (jax.ShapeDtypeStruct(scale.shape, scale.dtype), *slopes), vmap_method="sequential"
    )
    entries = bag.counts.astype(scale.dtype) if len(tables) == 1 else bag.sentence_ends
    return call((bag.ends, bag.words, entries), scale, rows, tables)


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
        return jnp.pad(x.astype(dtype), ((0, 0), (0, -x.shape[1] % LANES if x.shape[1] else LANES)))

    return _values(tuple(map(padded, rows)), tuple(padded(table.T) for table in tables), bag)


def log_likelihood(
    weights: Float[Array, "document topic"], topics: Float[Array, "topic word"], bag: Bag
) -> Float[Array, " document"]:
    return _in_lanes((weights,), (topics,), bag)


sentence_log_likelihood = _in_lanes
