"""The XLA lowering: gathers over tiles of entries, differentiated by JAX.

A tile is a run of one document's entries, or one sentence's. Its value and its gradient in the weights are dense sums,
so only the topics' gradient takes an atomic addition for each entry. Padding is given an index out
of range, where additions are dropped; at a real index, they would all queue for one address.
"""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
from jax.ad_checkpoint import checkpoint_name
from jaxtyping import Array, Float, Int

from par_ppl.kernel.bag import FLOOR, Arrays, Bag, owners

TILE, SENTENCE_TILE = 16, 4  # entries
LANES = 32  # numbers in a GPU's cache line; a row of topics is padded so that it straddles none
BLOCK = 2**25  # entries times topics in one block of tiles, which bounds the memory of the gathers
GPU_BLOCK = 2**29  # there the gathers are fused into their sums, and take no memory


@jax.jit
def log_likelihood(
    weights: Float[Array, "document topic"], topics: Float[Array, "topic word"], bag: Bag
) -> Float[Array, " document"]:
    def of_tile(rows: Arrays, tables: Arrays, counts: Array) -> Array:
        probability = checkpoint_name(jnp.sum(rows[0] * tables[0], -1), "kept")
        return jnp.sum(counts * jnp.log(jnp.where(probability < FLOOR, FLOOR, probability)))

    return _sum_by_tiles(of_tile, (weights,), (topics,), bag, bag.ends, jnp.arange(len(weights)), TILE)


@jax.jit
def sentence_log_likelihood(by_document: Arrays, tables: Arrays, bag: Bag) -> Float[Array, " document"]:
    def of_tile(rows: Arrays, tables: Arrays, counts: Array) -> Array:
        (share, mixture), (own, others) = rows, tables
        rest = checkpoint_name(jnp.sum(mixture * others, -1, keepdims=True), "kept")
        return jnp.sum(jnp.where(counts[:, None] > 0, jnp.log(share * own + rest + FLOOR), 0), 0)

    (choice, *rows), ends = by_document, jnp.asarray(bag.sentence_ends)
    starts = jnp.append(0, ends[:-1])
    documents = jnp.where(starts < ends, _rows(owners(bag.ends, len(bag.words)), starts), len(choice))
    logs = _sum_by_tiles(of_tile, tuple(rows), tables, bag, ends, documents, SENTENCE_TILE)[:, : choice.shape[1]]
    top = jax.lax.stop_gradient(logs.max(-1, keepdims=True))
    evidence = jnp.sum(_rows(choice, documents) * jnp.exp(logs - top), -1) + FLOOR
    return jax.ops.segment_sum(jnp.log(evidence) + top[:, 0], documents, len(choice))


def _sum_by_tiles(
    term: Callable[[Arrays, Arrays, Array], Array],
    rows: Arrays,
    tables: Arrays,
    bag: Bag,
    ends: Int[Array, " run"],
    documents: Int[Array, " run"],
    size: int,
) -> Array:
    """For each run of entries, the sum over its tiles of `term`: of its `rows`, and their `tables`' rows and counts."""
    rows = tuple(map(_row_major, rows))
    most, width = len(bag.words) // size + len(ends), sum(row.shape[1] for row in rows)
    blocks = -(-most * size * width // (BLOCK if jax.default_backend() == "cpu" else GPU_BLOCK))
    runs, starts, stops = _tiles(ends, most + -most % blocks, size)

    @partial(jax.checkpoint, prevent_cse=False, policy=jax.checkpoint_policies.save_only_these_names("kept"))
    def of_tile(tile: tuple[Arrays, Array, Array]) -> Array:
        own, start, stop = tile
        entries = start + jnp.arange(size)
        entries = jnp.where(entries < stop, entries, len(bag.words))
        words = _rows(bag.words, entries, tables[0].shape[1])
        # Made here so that each block sums its own gradient: one running sum of millions would lose its small terms.
        return term(own, tuple(_rows(_row_major(table.T), words) for table in tables), _rows(bag.counts, entries))

    by_tile = tuple(_rows(row, _rows(documents, runs, len(row))) for row in rows)
    sums = jax.lax.map(of_tile, (by_tile, starts, stops), batch_size=len(runs) // blocks)
    return jax.ops.segment_sum(sums, runs, len(ends))


def _row_major(table: Array) -> Array:
    """Padded, with each row in one piece. XLA would rather leave a transposed table as it lies."""
    width = table.shape[1]
    table = jnp.pad(table, ((0, 0), (0, -width % min(LANES, 1 << (width - 1).bit_length()) if width else 1)))
    return jax.lax.optimization_barrier(table.ravel()).reshape(table.shape)


def _tiles(ends: Int[Array, " run"], count: int, size: int) -> tuple[Int[Array, " tile"], ...]:
    """Each tile's run, its first entry, and that run's end. Spare tiles are past the last run."""
    lengths = jnp.diff(ends, prepend=0)
    sizes = -(-lengths // size)
    through = jnp.cumsum(sizes)
    runs = owners(through, count)
    places = jnp.arange(count) - _rows(through - sizes, runs)
    return runs, _rows(ends - lengths, runs) + size * places, _rows(ends, runs)


def _rows(table: Array, index: Array, beyond: int = 0) -> Array:
    return table.at[index].get(mode="fill", fill_value=beyond, wrap_negative_indices=False)
