"""HFT: hidden factors as topics (McAuley and Leskovec, RecSys 2013)."""

from typing import Literal

import jax.numpy as jnp
import numpyro
from jax import Array
from jax.nn import softmax
from numpyro.distributions import Categorical, Dirichlet, HalfNormal, Normal, Uniform

from par_ppl import Data, dims, observe_words


def hft(
    data: Data,
    *,
    topics: int | None = None,
    documents: Literal["item", "user"] = "item",
    word_weight: float = 1.0,
    paper: bool = False,
) -> None:
    """An item's (or a user's) rating factors also set the topics of all its reviews.

    In the paper's symbols, topic_words is φ, the factors are γ, peakiness is κ and word_weight µ.
    `paper=True` fixes every scale at 0.1, as PAR's paper does.
    """
    K = topics or data.suggested_topics

    def scale(name: str, share: float) -> Array | float:
        return 0.1 if paper else numpyro.sample(f"{name}_scale", HalfNormal(share * data.rating_sd))

    with numpyro.plate("topic", K):
        topic_words = numpyro.sample("topic_words", Dirichlet(jnp.full(data.n_words, 0.01 if paper else 0.1)))

    bias = numpyro.sample("bias", Normal(data.rating_mean, data.rating_sd))
    peakiness = numpyro.sample("peakiness", Uniform(0, 5))  # more would only make topics one-hot
    bias_scales = {side: scale(side, 0.5) for side in ("item", "user")}
    # The documents' factors have a fixed scale: peakiness and the other side's scale make up for it.
    unit, factor_scale = 0.1 if paper else 1.0, scale("factor", 1 / K)
    noise_scale = scale("noise", 1)

    biases, factors = {}, {}
    for side, size in ("item", data.n_items), ("user", data.n_users):
        with numpyro.plate(side, size):
            biases[side] = numpyro.sample(f"{side}_bias", Normal(0, bias_scales[side]))
            if side == documents:  # κγ is drawn, not γ: the words fix it, whatever κ is
                prior = Normal(jnp.zeros(K), peakiness * unit).to_event(1)
                logits = numpyro.sample(f"{side}_logits", prior, infer=dims("topic"))
                factors[side] = numpyro.deterministic(f"{side}_factors", logits / peakiness)
                shares = numpyro.deterministic(f"{side}_topics", softmax(logits))
            else:
                prior = Normal(jnp.zeros(K), factor_scale).to_event(1)
                factors[side] = numpyro.sample(f"{side}_factors", prior, infer=dims("topic"))
    numpyro.deterministic("item_scores", biases["item"])

    with numpyro.plate("review", data.n_reviews):
        mean = (factors["item"][data.item] * factors["user"][data.user]).sum(-1)
        mean += bias + biases["item"][data.item] + biases["user"][data.user]
        numpyro.sample("rating", Normal(mean, noise_scale), obs=data.rating)

        def word() -> tuple[Array, Array]:
            return topic_words, numpyro.sample("z", Categorical(shares[getattr(data, documents)]))

        with numpyro.handlers.scale(scale=word_weight):
            observe_words("w", word, data)
