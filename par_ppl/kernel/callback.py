"""The numba lowering: runs the sweep on XLA's own buffers, on threads, as a differentiable call."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import jax
import jax.numpy as jnp
import joblib
import numpy as np
from jax.experimental.buffer_callback import buffer_callback
from jaxtyping import Array, Float

from par_ppl.kernel.bag import Bag
from par_ppl.kernel.sweep import sweep
from par_ppl.kernel.vectors import LANES

MOST_THREADS = 8  # each has its own copy of the topics' gradient
ENTRIES_A_THREAD = 50_000  # fewer are done sooner than a thread wakes


@cache
def _pool() -> tuple[ThreadPoolExecutor, int]:
    threads = min(joblib.cpu_count(), MOST_THREADS)  # honours affinity and container limits
    return ThreadPoolExecutor(threads), threads


def _on_host(_: Any, outputs: Any, *inputs: Any) -> None:
    """Runs inside a compiled program, so it must not call JAX."""
    values, d_weights, d_topics = map(np.asarray, outputs)
    ends, *rest = map(np.asarray, inputs)
    pool, most = _pool()
    threads = min(most, 1 + ends[-1] // ENTRIES_A_THREAD)
    cuts = [0, *np.searchsorted(ends, np.arange(1, threads) * (ends[-1] // threads)), len(ends)]
    lanes = (0,) * d_weights.shape[1]

    def run(thread: int) -> np.ndarray:
        own = _aligned_like(d_topics) if thread else d_topics
        own.fill(0)
        sweep(int(cuts[thread]), int(cuts[thread + 1]), ends, *rest, values, d_weights, own, lanes)
        return own

    others = pool.map(run, range(1, threads))
    run(0)
    for own in others:
        d_topics += own


def _aligned_like(array: np.ndarray) -> np.ndarray:
    """Numpy aligns to 16 bytes, which would make every row straddle one more cache line."""
    memory = np.empty(array.nbytes + 64, np.uint8)
    return memory[-memory.ctypes.data % 64 :][: array.nbytes].view(array.dtype).reshape(array.shape)


def _call(weights: Array, by_word: Array, bag: Bag, scale: Array, *, gradients: bool) -> list[Array]:
    shapes = [scale.shape, *((len(x) * gradients, x.shape[1]) for x in (weights, by_word))]
    outputs = [jax.ShapeDtypeStruct(shape, weights.dtype) for shape in shapes]
    call = buffer_callback(_on_host, outputs, vmap_method="sequential")
    return call(bag.ends, bag.words, bag.counts.astype(weights.dtype), scale, weights, by_word)


@jax.custom_vjp
def _values(weights: Array, by_word: Array, bag: Bag) -> Array:
    return _call(weights, by_word, bag, jnp.ones_like(weights[:, 0]), gradients=False)[0]


def _forward(weights: Array, by_word: Array, bag: Bag) -> tuple[Array, Any]:
    values, *gradients = _call(weights, by_word, bag, jnp.ones_like(weights[:, 0]), gradients=True)
    return values, (weights, by_word, bag, *gradients)


def _backward(saved: Any, scale: Array) -> tuple[Array, Array, None]:
    """The forward pass summed the topics' gradient over documents as if all had the same weight.

    They nearly always do. If not, that sum needs a second pass.
    """
    weights, by_word, bag, d_weights, d_topics = saved
    has_words = jnp.diff(bag.ends, prepend=0) > 0
    common = scale[jnp.argmax(has_words)]
    d_topics = jax.lax.cond(
        jnp.all((scale == common) | ~has_words),
        lambda: common * d_topics,
        lambda: _call(weights, by_word, bag, scale, gradients=True)[2],
    )
    return scale[:, None] * d_weights, d_topics, None


_values.defvjp(_forward, _backward)


def log_likelihood(
    weights: Float[Array, "document topic"], topics: Float[Array, "topic word"], bag: Bag
) -> Float[Array, " document"]:
    dtype = jnp.result_type(weights, topics)
    padding = ((0, 0), (0, -len(topics) % LANES))
    return _values(jnp.pad(weights.astype(dtype), padding), jnp.pad(topics.T.astype(dtype), padding), bag)
