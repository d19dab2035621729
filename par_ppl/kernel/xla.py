"""The XLA lowering: gathers over blocks of entries, differentiated by JAX."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from par_ppl.kernel.bag import FLOOR, Bag

BLOCK = 2**25  # entries times topics in one block, which bounds the memory of the gathers


def log_likelihood(
    weights: Float[Array, "document topic"], topics: Float[Array, "topic word"], bag: Bag
) -> Float[Array, " document"]:
    by_word = topics.T
    starts = jnp.zeros_like(bag.words).at[bag.ends[:-1]].add(1, mode="drop")
    documents = jnp.cumsum(starts)

    @jax.checkpoint
    def log_probability(entry: tuple[Array, Array]) -> Array:
        # Not a matrix product, which a GPU would round to 10 bits.
        probability = jnp.sum(weights[entry[0]] * by_word[entry[1]])
        return jnp.log(jnp.where(probability < FLOOR, FLOOR, probability))

    block = min(BLOCK // len(topics), len(documents))
    terms = bag.counts * jax.lax.map(log_probability, (documents, bag.words), batch_size=block)
    return jax.ops.segment_sum(terms, documents, len(weights), indices_are_sorted=True)
