"""PAR with a third value of y, for filler words that belong to no property or aspect.

    par-ppl fit reviews.csv --model examples/background.py:background

Lines marked "edit" differ from models/par.py.
"""

import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist
from jax import Array

from par_ppl import Data, dims, observe_words


def background(data: Data, *, properties: int | None = None, aspects: int | None = None, paper: bool = False) -> None:
    """A word tells of one of the item's properties, or of an aspect that the user cares about."""
    P = properties or (10 if paper else data.suggested_topics // 3)
    A = aspects or (20 if paper else data.suggested_topics * 2 // 3)
    alpha, beta = (2.0, 0.01) if paper else (0.5, 0.1)

    def scale(name: str, prior: dist.Distribution) -> Array | float:  # σ
        return 0.1 if paper else numpyro.sample(f"{name}_scale", prior)

    unit = data.rating_sd
    bias = numpyro.sample("bias", dist.Normal(data.rating_mean, unit))
    noise_scale = scale("noise", dist.HalfNormal(unit))
    item_scale, user_scale = (scale(name, dist.HalfNormal(unit / 2)) for name in ("item", "user"))
    # Unbounded, these scales grow until a reviewer's words explain that one rating, and predict no other.
    bound = unit * (2 + data.returning) / 6  # tighter where few users have a second review
    strength = dist.Normal(jnp.zeros(A), scale("strength", dist.Uniform(0, bound))).to_event(1)
    taste = dist.Normal(jnp.zeros(P), scale("taste", dist.Uniform(0, unit / 2))).to_event(1)

    topic = dist.Dirichlet(jnp.full(data.n_words, beta))
    with numpyro.plate("property", P):
        property_words = numpyro.sample("property_words", topic)  # φ
    with numpyro.plate("aspect", A):
        aspect_words = numpyro.sample("aspect_words", topic)  # ψ
    background_words = numpyro.sample("background_words", topic)  # edit

    with numpyro.plate("item", data.n_items):  # θ_i, v_i, b_i
        theta = numpyro.sample("item_properties", dist.Dirichlet(jnp.full(P, alpha)), infer=dims("property"))
        strengths = numpyro.sample("item_strengths", strength, infer=dims("aspect"))
        item_bias = numpyro.sample("item_bias", dist.Normal(0, item_scale))
        numpyro.deterministic("item_scores", item_bias[:, None] + strengths)
    with numpyro.plate("user", data.n_users):  # π_u, v_u, b_u
        pi = numpyro.sample("user_aspects", dist.Dirichlet(jnp.full(A, alpha)), infer=dims("aspect"))
        tastes = numpyro.sample("user_tastes", taste, infer=dims("property"))
        user_bias = numpyro.sample("user_bias", dist.Normal(0, user_scale))

    with numpyro.plate("review", data.n_reviews):
        i, u = data.item, data.user
        mean = (theta[i] * tastes[u]).sum(-1) + (pi[u] * strengths[i]).sum(-1) + item_bias[i] + user_bias[u]
        numpyro.sample("rating", dist.Normal(mean + bias, noise_scale), obs=data.rating)
        sources = numpyro.sample("sources", dist.Dirichlet(jnp.ones(3)), infer=dims("source"))  # edit

        def word() -> tuple:
            y = numpyro.sample("y", dist.Categorical(sources))  # edit
            if y == 2:  # edit
                return background_words, ()  # edit
            if y == 0:
                return property_words, numpyro.sample("z", dist.Categorical(theta[i]))
            return aspect_words, numpyro.sample("z", dist.Categorical(pi[u]))

        observe_words("w", word, data)
