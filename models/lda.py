"""Latent Dirichlet allocation (Blei, Ng and Jordan, JMLR 2003)."""

import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist
from jax.ops import segment_sum

from par_ppl import Data, dims, observe_words


def lda(data: Data, *, topics: int | None = None, alpha: float | None = None, beta: float = 0.02) -> None:
    """Each review has its own mixture of topics (θ, review_topics). Ratings play no part.

    Unless `alpha` is given, each topic has its own, which is learned.
    An item's or a user's topics are the mean of its reviews'.
    """
    K = topics or data.suggested_topics

    with numpyro.plate("topic", K):
        topic_words = numpyro.sample("topic_words", dist.Dirichlet(jnp.full(data.n_words, beta)))
        prior = numpyro.sample("alpha", dist.LogNormal(-2.3, 1.5)) if alpha is None else jnp.full(K, alpha)

    with numpyro.plate("review", data.n_reviews):
        review_topics = numpyro.sample("review_topics", dist.Dirichlet(prior), infer=dims("topic"))

        def word() -> tuple:
            return topic_words, numpyro.sample("z", dist.Categorical(review_topics))

        observe_words("w", word, data)

    for side, ids, size in ("item", data.item, data.n_items), ("user", data.user, data.n_users):
        summed = segment_sum(data.weight[:, None] * review_topics, ids, size) + 1e-9
        numpyro.deterministic(f"{side}_topics", summed / summed.sum(-1, keepdims=True))
