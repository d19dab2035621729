"""PAR: properties, aspects and ratings (Ding and Jiang, RANLP 2015)."""

import jax.numpy as jnp
import numpyro
from jax import Array
from numpyro.distributions import Bernoulli, Beta, Categorical, Dirichlet, Distribution, HalfNormal, Normal, Uniform

from par_ppl import Data, dims, observe_words


def par(data: Data, *, properties: int | None = None, aspects: int | None = None, paper: bool = False) -> None:
    """A word tells of one of the item's properties, or of an aspect that the user cares about.

    In the paper's symbols, property_words is φ, aspect_words ψ, item_properties θ, user_aspects π,
    item_strengths v_i, user_tastes v_u and aspect_share ρ. `paper=True` takes its settings.
    """
    P = properties or (10 if paper else data.suggested_topics // 3)
    A = aspects or (20 if paper else data.suggested_topics * 2 // 3)
    alpha, beta = (2.0, 0.01) if paper else (0.5, 0.1)

    def scale(name: str, prior: Distribution) -> Array | float:
        return 0.1 if paper else numpyro.sample(f"{name}_scale", prior)

    # Unbounded, strengths grow until a reviewer's words explain that one rating, and predict no other.
    wide, bounded = HalfNormal(data.rating_sd / 2), Uniform(0, data.rating_sd / 2)

    with numpyro.plate("property", P):
        property_words = numpyro.sample("property_words", Dirichlet(jnp.full(data.n_words, beta)))
    with numpyro.plate("aspect", A):
        aspect_words = numpyro.sample("aspect_words", Dirichlet(jnp.full(data.n_words, beta)))

    bias = numpyro.sample("bias", Normal(data.rating_mean, data.rating_sd))
    strength = Normal(jnp.zeros(A), scale("strength", bounded)).to_event(1)
    taste = Normal(jnp.zeros(P), scale("taste", bounded)).to_event(1)
    item_scale, user_scale, noise_scale = scale("item", wide), scale("user", wide), scale("noise", HalfNormal(data.rating_sd))

    with numpyro.plate("item", data.n_items):
        item_properties = numpyro.sample("item_properties", Dirichlet(jnp.full(P, alpha)), infer=dims("property"))
        item_strengths = numpyro.sample("item_strengths", strength, infer=dims("aspect"))
        item_bias = numpyro.sample("item_bias", Normal(0, item_scale))
        numpyro.deterministic("item_scores", item_bias[:, None] + item_strengths)
    with numpyro.plate("user", data.n_users):
        user_aspects = numpyro.sample("user_aspects", Dirichlet(jnp.full(A, alpha)), infer=dims("aspect"))
        user_tastes = numpyro.sample("user_tastes", taste, infer=dims("property"))
        user_bias = numpyro.sample("user_bias", Normal(0, user_scale))

    with numpyro.plate("review", data.n_reviews):
        theta, pi = item_properties[data.item], user_aspects[data.user]
        mean = (theta * user_tastes[data.user]).sum(-1) + (pi * item_strengths[data.item]).sum(-1)
        mean += bias + item_bias[data.item] + user_bias[data.user]
        numpyro.sample("rating", Normal(mean, noise_scale), obs=data.rating)
        aspect_share = numpyro.sample("aspect_share", Beta(1.0, 1.0))

        def word() -> tuple[Array, Array]:
            if numpyro.sample("y", Bernoulli(aspect_share)) == 0:
                return property_words, numpyro.sample("z", Categorical(theta))
            return aspect_words, numpyro.sample("z", Categorical(pi))

        observe_words("w", word, data)
