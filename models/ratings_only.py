"""What stands in for a built-in model where the reviews have no text."""

import numpyro
import numpyro.distributions as dist

from par_ppl import Data


def ratings_only(data: Data) -> None:
    """A rating is the mean, plus how good the item is, plus how generous the user is."""
    unit = data.rating_sd
    bias = numpyro.sample("bias", dist.Normal(data.rating_mean, unit))
    noise_scale = numpyro.sample("noise_scale", dist.HalfNormal(unit))
    item_scale, user_scale = (numpyro.sample(f"{side}_scale", dist.HalfNormal(unit / 2)) for side in ("item", "user"))

    with numpyro.plate("item", data.n_items):
        item_bias = numpyro.sample("item_bias", dist.Normal(0, item_scale))
        numpyro.deterministic("item_scores", item_bias)
    with numpyro.plate("user", data.n_users):
        user_bias = numpyro.sample("user_bias", dist.Normal(0, user_scale))

    with numpyro.plate("review", data.n_reviews):
        mean = bias + item_bias[data.item] + user_bias[data.user]
        numpyro.sample("rating", dist.Normal(mean, noise_scale), obs=data.rating)
