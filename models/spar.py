"""SPAR: PAR with one aspect for each sentence, and a background for the words that tell of nothing."""

import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist

from par_ppl import Data, dims, observe_words


def spar(data: Data, *, properties: int | None = None, aspects: int | None = None) -> None:
    """A sentence is about one aspect. Each word tells of that, or of one of the item's properties, or is filler."""
    P = properties or data.suggested_topics // 3
    A = aspects or max(data.suggested_topics * 2 // 3, 2 * data.n_seeded)

    unit = data.rating_sd
    bias = numpyro.sample("bias", dist.Normal(data.rating_mean, unit))
    noise_scale = numpyro.sample("noise_scale", dist.HalfNormal(unit))
    item_scale = numpyro.sample("item_scale", dist.HalfNormal(unit / 2))
    user_scale = numpyro.sample("user_scale", dist.HalfNormal(unit / 2))
    # With a wider bound, an item of few reviews takes whichever property explains their ratings.
    taste = dist.Normal(jnp.zeros(P), numpyro.sample("taste_scale", dist.Uniform(0, unit / 4))).to_event(1)

    with numpyro.plate("property", P):  # φ
        property_words = numpyro.sample("property_words", dist.Dirichlet(0.1 + 0.08 * data.anchors(P)))
    with numpyro.plate("aspect", A):  # ψ
        aspect_words = numpyro.sample("aspect_words", dist.Dirichlet(0.1 + 0.07 * data.seeds(A)))
    background_words = numpyro.sample("background_words", dist.Dirichlet(jnp.full(data.n_words, 0.1)))

    with numpyro.plate("item", data.n_items):  # An item has few properties...
        theta = numpyro.sample("item_properties", dist.Dirichlet(jnp.full(P, 0.03)), infer=dims("property"))
        item_bias = numpyro.sample("item_bias", dist.Normal(0, item_scale))
    with numpyro.plate("user", data.n_users):  # ...and a user speaks of every aspect, whatever the item.
        pi = numpyro.sample("user_aspects", dist.Dirichlet(jnp.full(A, 2.0)), infer=dims("aspect"))
        tastes = numpyro.sample("user_tastes", taste, infer=dims("property"))
        user_bias = numpyro.sample("user_bias", dist.Normal(0, user_scale))

    with numpyro.plate("review", data.n_reviews):
        i, u = data.item, data.user
        mean = bias + item_bias[i] + user_bias[u] + (theta[i] * tastes[u]).sum(-1)
        numpyro.sample("rating", dist.Normal(mean, noise_scale), obs=data.rating)

        def word() -> tuple:
            # Left to be learned, the background's share goes to 0, and filler words return to the aspects.
            y = numpyro.sample("y", dist.Categorical(jnp.array([0.2, 0.5, 0.3])))
            if y == 0:
                return property_words, numpyro.sample("z", dist.Categorical(theta[i]))
            if y == 1:
                return aspect_words, numpyro.sample("z", dist.Categorical(pi[u]), infer={"per": "sentence"})
            return background_words, ()

        observe_words("w", word, data)
