"""HFT: hidden factors as topics (McAuley and Leskovec, RecSys 2013)."""

import jax
import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist

from par_ppl import Data, InputError, dims, observe_words


def hft(
    data: Data, *, topics: int | None = None, documents: str = "item", word_weight: float = 1.0, paper: bool = False
) -> None:
    """An item's (or a user's) rating factors γ also set the topics of all its reviews. `word_weight` is µ."""
    if documents not in ("item", "user") or not word_weight > 0:
        raise InputError("documents must be 'item' or 'user', and word_weight above 0.")
    K = topics or data.suggested_topics

    def scale(name: str, prior: dist.Distribution) -> jax.Array | float:  # σ
        return 0.1 if paper else numpyro.sample(f"{name}_scale", prior)

    bias = numpyro.sample("bias", dist.Normal(data.rating_mean, data.rating_sd))
    noise_scale = scale("noise", dist.HalfNormal(data.rating_sd))
    # Unbounded, and with short texts, the documents' γ leaves its words to fit the ratings' noise.
    factor_scale = scale("factor", dist.Uniform(0, data.rating_sd / (4 * K**0.5)))
    bias_scales = {side: scale(side, dist.HalfNormal(data.rating_sd / 2)) for side in ("item", "user")}
    # The documents' own γ needs no learned scale: κ and the other side's scale stand in for it.
    unit = 0.1 if paper else 1.0
    peakiness = numpyro.sample("peakiness", dist.Uniform(0, 5 / unit))  # κ; more would only make θ one-hot

    with numpyro.plate("topic", K):
        topic_words = numpyro.sample("topic_words", dist.Dirichlet(jnp.full(data.n_words, 0.01 if paper else 0.1)))  # φ

    biases, factors = {}, {}
    for side, size in ("item", data.n_items), ("user", data.n_users):
        with numpyro.plate(side, size):
            biases[side] = numpyro.sample(f"{side}_bias", dist.Normal(0, bias_scales[side]))
            if side == documents:  # κγ is drawn rather than γ, because the words fix it whatever κ is
                prior = dist.Normal(jnp.zeros(K), peakiness * unit).to_event(1)
                logits = numpyro.sample(f"{side}_logits", prior, infer=dims("topic"))
                factors[side] = numpyro.deterministic(f"{side}_factors", logits / peakiness)
                theta = numpyro.deterministic(f"{side}_topics", jax.nn.softmax(logits))
            else:
                prior = dist.Normal(jnp.zeros(K), factor_scale).to_event(1)
                factors[side] = numpyro.sample(f"{side}_factors", prior, infer=dims("topic"))
    numpyro.deterministic("item_scores", biases["item"])

    with numpyro.plate("review", data.n_reviews):
        i, u = data.item, data.user
        mean = (factors["item"][i] * factors["user"][u]).sum(-1) + biases["item"][i] + biases["user"][u]
        numpyro.sample("rating", dist.Normal(mean + bias, noise_scale), obs=data.rating)

        def word() -> tuple:
            return topic_words, numpyro.sample("z", dist.Categorical(theta[i if documents == "item" else u]))

        with numpyro.handlers.scale(scale=word_weight):
            observe_words("w", word, data)
