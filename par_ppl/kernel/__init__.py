"""The likelihoods of words and of sentences, where a fit spends its time. Each has two lowerings.

The numba lowering runs on the CPU and has first derivatives in reverse mode. The XLA lowering runs
anywhere and has them all.
"""

from importlib import import_module
from typing import Any

from jaxtyping import Array, Float

from par_ppl.kernel.bag import Bag, Lowering

__all__ = ["Bag", "Lowering", "log_likelihood", "sentence_log_likelihood"]


def log_likelihood(
    weights: Float[Array, "document topic"], topics: Float[Array, "topic word"], bag: Bag
) -> Float[Array, " document"]:
    """For each document d, the sum over words v of count[d, v] * log(weights[d] · topics[:, v])."""
    return _lowering(bag).log_likelihood(weights, topics, bag)


def sentence_log_likelihood(
    by_document: tuple[Float[Array, "document own"], Float[Array, "document own"], Float[Array, "document other"]],
    tables: tuple[Float[Array, "own word"], Float[Array, "other word"]],
    bag: Bag,
) -> Float[Array, " document"]:
    """A sentence picks one topic k of its own, and each of its words v comes from that or from one of the others.

    With `choice, share, weights = by_document` and `own, others = tables`, this is for each document d the sum
    over its sentences of log Σ_k choice[d, k] Π_v (share[d, k] * own[k, v] + weights[d] · others[:, v]).
    """
    return _lowering(bag).sentence_log_likelihood(by_document, tables, bag)


def _lowering(bag: Bag) -> Any:
    """Importing numba takes a third of a second."""
    return import_module(f"{__name__}.{'xla' if bag.lowering == 'xla' else 'callback'}")
