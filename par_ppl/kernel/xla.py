"""The XLA lowering: gathers over tiles of entries, differentiated by JAX.

A tile is a run of one document's entries. Its value and its gradient in the weights are dense sums,
so only the topics' gradient takes an atomic addition for each entry. Padding is given an index out
of range, where additions are dropped; at a real index, they would all queue for one address.
"""

from functools import partial

import jax
import jax.numpy as jnp
from jax.ad_checkpoint import checkpoint_name
from jaxtyping import Array, Float, Int

from par_ppl.kernel.bag import FLOOR, Bag

TILE = 16  # entries
LANES = 32  # numbers in a GPU's cache line; a row of topics is padded so that it straddles none
BLOCK = 2**25  # entries times topics in one block of tiles, which bounds the memory of the gathers
GPU_BLOCK = 2**29  # there the gathers are fused into their sums, and take no memory


@jax.jit
def log_likelihood(
    weights: Float[Array, "document topic"], topics: Float[Array, "topic word"], bag: Bag
) -> Float[Array, " document"]:
    weights = _row_major(weights)
    most = len(bag.words) // TILE + len(weights)
    blocks = -(-most * TILE * weights.shape[1] // (BLOCK if jax.default_backend() == "cpu" else GPU_BLOCK))
    documents, starts, ends = _tiles(bag.ends, most + -most % blocks)

    @partial(jax.checkpoint, prevent_cse=False, policy=jax.checkpoint_policies.save_only_these_names("probability"))
    def of_tile(tile: tuple[Array, Array, Array]) -> Array:
        mixture, start, end = tile
        # Made here so that each block sums its own gradient: one running sum of millions would lose its small terms.
        by_word = _row_major(topics.T)
        entries = start + jnp.arange(TILE)
        entries = jnp.where(entries < end, entries, len(bag.words))
        words = _rows(bag.words, entries, len(by_word))
        probability = checkpoint_name(jnp.sum(mixture * _rows(by_word, words), -1), "probability")
        return jnp.sum(_rows(bag.counts, entries) * jnp.log(jnp.where(probability < FLOOR, FLOOR, probability)))

    sums = jax.lax.map(of_tile, (_rows(weights, documents), starts, ends), batch_size=len(documents) // blocks)
    return jax.ops.segment_sum(sums, documents, len(weights))


def _row_major(table: Array) -> Array:
    """Padded, with each row in one piece. XLA would rather leave a transposed table as it lies."""
    width = table.shape[1]
    table = jnp.pad(table, ((0, 0), (0, -width % min(LANES, 1 << (width - 1).bit_length()))))
    return jax.lax.optimization_barrier(table.ravel()).reshape(table.shape)


def _tiles(ends: Int[Array, " document"], count: int) -> tuple[Int[Array, " tile"], ...]:
    """Each tile's document, its first entry, and that document's end. Spare tiles are past the last document."""
    lengths = jnp.diff(ends, prepend=0)
    sizes = -(-lengths // TILE)
    through = jnp.cumsum(sizes)
    documents = jnp.cumsum(jnp.zeros(count, ends.dtype).at[through].add(1, mode="drop"))
    places = jnp.arange(count) - _rows(through - sizes, documents)
    return documents, _rows(ends - lengths, documents) + TILE * places, _rows(ends, documents)


def _rows(table: Array, index: Array, beyond: int = 0) -> Array:
    return table.at[index].get(mode="fill", fill_value=beyond, wrap_negative_indices=False)
