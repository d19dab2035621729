"""The likelihoods of words and of sentences, where a fit spends its time. Each has two lowerings.

The numba lowering runs on the CPU and has first derivatives in reverse mode. The XLA lowering runs
anywhere and has them all.
"""

from typing import Any

import jax
from jax.sharding import PartitionSpec
from jaxtyping import Array, Float

from par_ppl.kernel import callback, xla
from par_ppl.kernel.bag import AXIS, Bag, Lowering

__all__ = ["Bag", "Lowering", "log_likelihood", "sentence_log_likelihood"]


def log_likelihood(
    weights: Float[Array, "document topic"], topics: Float[Array, "topic word"], bag: Bag
) -> Float[Array, " document"]:
    """For each document d, the sum over words v of count[d, v] * log(weights[d] · topics[:, v])."""
    return _lowered("log_likelihood", weights, topics, bag)


def sentence_log_likelihood(
    by_document: tuple[Float[Array, "document own"], Float[Array, "document own"], Float[Array, "document other"]],
    tables: tuple[Float[Array, "own word"], Float[Array, "other word"]],
    bag: Bag,
) -> Float[Array, " document"]:
    """A sentence picks one topic k of its own, and each of its words v comes from that or from one of the others.

    With `choice, share, weights = by_document` and `own, others = tables`, this is for each document d the sum
    over its sentences of log Σ_k choice[d, k] Π_v (share[d, k] * own[k, v] + weights[d] · others[:, v]).
    """
    return _lowered("sentence_log_likelihood", by_document, tables, bag)


def _lowered(name: str, rows: Any, tables: Any, bag: Bag) -> Array:
    function = getattr(xla if bag.lowering == "xla" else callback, name)
    if bag.mesh is not None:
        split, whole = PartitionSpec(AXIS), PartitionSpec()
        function = jax.shard_map(
            function, mesh=bag.mesh, in_specs=(split, whole, split), out_specs=split, check_vma=False
        )
    return function(rows, tables, bag)
