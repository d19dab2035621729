"""The word-mixture likelihood, where a fit spends its time: one operation, with two lowerings."""

from jaxtyping import Array, Float

from par_ppl.kernel.bag import Bag, Lowering

__all__ = ["Bag", "Lowering", "log_likelihood"]


def log_likelihood(
    weights: Float[Array, "document topic"], topics: Float[Array, "topic word"], bag: Bag
) -> Float[Array, " document"]:
    """For each document d, the sum over words v of count[d, v] * log(weights[d] · topics[:, v]).

    The numba lowering runs on the CPU and has first derivatives in reverse mode. The XLA lowering
    runs anywhere and has them all.
    """
    if bag.lowering == "xla":
        from par_ppl.kernel import xla

        return xla.log_likelihood(weights, topics, bag)
    from par_ppl.kernel import callback  # importing numba takes a third of a second

    return callback.log_likelihood(weights, topics, bag)
