"""Each model and edit against numpyro's own enumeration of y and z for every token, with no padding."""

import sys

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from background import background
from numpyro.contrib.funsor import config_enumerate, enum, log_density
from numpyro.distributions import biject_to, constraints
from ordinal import ordinal
from polarity import polarity
from support import prepare, tiny_reviews
from trend import trend

import par_ppl as pp
from par_ppl import data as data_module

P, A = 2, 3


def sides(v, token):
    """θ and π of each token, laid over the P + A topics."""
    theta, pi = v["item_properties"][token["item"]], v["user_aspects"][token["user"]]
    return jnp.pad(theta, ((0, 0), (0, A))), jnp.pad(pi, ((0, 0), (P, 0)))


def categorical(probs):
    return dist.Categorical(probs + 1e-300, validate_args=False)


def par_token(v, token):
    of_item, of_user = sides(v, token)
    y = numpyro.sample("y", dist.Bernoulli(v["aspect_share"][token["review"]]))
    z = numpyro.sample("z", categorical(jnp.where(y[..., None] == 0, of_item, of_user)))
    return jnp.vstack([v["property_words"], v["aspect_words"]])[z]


def background_token(v, token):
    of_item, of_user = (jnp.pad(side, ((0, 0), (0, 1))) for side in sides(v, token))
    y = numpyro.sample("y", dist.Categorical(v["sources"][token["review"]]))[..., None]
    z = numpyro.sample("z", categorical(jnp.where(y == 0, of_item, jnp.where(y == 1, of_user, jnp.eye(P + A + 1)[-1]))))
    return jnp.vstack([v["property_words"], v["aspect_words"], v["background_words"]])[z]


def polarity_token(v, token):
    of_item, of_user = sides(v, token)
    y = numpyro.sample("y", dist.Bernoulli(v["aspect_share"][token["review"]]))
    z = numpyro.sample("z", categorical(jnp.where(y[..., None] == 0, of_item, of_user)))
    return jnp.vstack([v["property_words"], *v["aspect_words"]])[z + A * (z >= P) * token["pleased"]]


def hft_token(side):
    def draw(v, token):
        logits = v["peakiness"] * v[f"{side}_factors"][token[side]]
        return v["topic_words"][numpyro.sample("z", dist.Categorical(logits=logits))]

    return draw


def lda_token(v, token):
    return v["topic_words"][numpyro.sample("z", dist.Categorical(v["review_topics"][token["review"]]))]


def oracle_loss(free, model, options, draw, corpus, data):
    """The model's other sites are scored as numpyro scores them, on the reviews that have a rating."""
    jacobians = []

    def constrain(site):
        if site["type"] != "sample" or site["is_observed"]:
            return None
        x = free[site["name"]][tuple(map(slice, site["fn"].shape()))]
        if site["fn"].support is constraints.simplex:
            jacobians.append(jax.nn.log_softmax(x).sum())
            return jax.nn.softmax(x)
        transform = biject_to(site["fn"].support)
        jacobians.append(transform.log_abs_det_jacobian(x, transform(x)).sum())
        return transform(x)

    sites = numpyro.handlers.trace(numpyro.handlers.substitute(model, substitute_fn=constrain)).get_trace(
        data, **options
    )
    ratings = corpus.reviews["rating"]
    rest = sum(
        (site["fn"].log_prob(site["value"]) * (ratings.notna().to_numpy() if name == "rating" else 1)).sum()
        for name, site in sites.items()
        if site["type"] == "sample"
    )
    review = np.repeat(np.arange(len(corpus)), corpus.tokens.lengths)
    token = {"review": review, "item": data.item[review], "user": data.user[review]}
    token["pleased"] = ~(ratings < ratings.mean()).to_numpy()[review]

    def tokens():
        with numpyro.plate("token", len(review)):
            topic = draw({name: site["value"] for name, site in sites.items()}, token)
            numpyro.sample("w", dist.Categorical(topic), obs=jnp.asarray(corpus.tokens.words))

    words = log_density(enum(config_enumerate(tokens), -2), (), {}, {})[0]
    return -(rest + sum(jacobians) + options.get("word_weight", 1) * words)


COUNTS = {"properties": P, "aspects": A}
CASES = {
    "par": (pp.models.par, COUNTS, par_token),
    "par-paper": (pp.models.par, COUNTS | {"paper": True}, par_token),
    "hft-item": (pp.models.hft, {"topics": 3}, hft_token("item")),
    "hft-user": (pp.models.hft, {"topics": 3, "documents": "user", "word_weight": 0.1}, hft_token("user")),
    "lda": (pp.models.lda, {"topics": 3}, lda_token),
    "background": (background, COUNTS, background_token),
    "polarity": (polarity, COUNTS, polarity_token),
    "ordinal": (ordinal, COUNTS, par_token),
    "trend": (trend, COUNTS, par_token),
}


@pytest.mark.parametrize("case", CASES)
def test_loss_and_gradients(case, float64, monkeypatch):
    model, options, draw = CASES[case]
    corpus = pp.Corpus.from_frame(tiny_reviews())
    found = []
    for lowering in "numba", "xla":
        program, encoding, data, free = prepare(model, corpus, lowering, **options)
        assert program.merge_by == {"hft-item": "item", "hft-user": "user"}.get(case)
        if program.merge_by and lowering == "numba":
            data = data_module.merge_words(data, corpus.counts, program.merge_by)
        found.append(jax.jit(jax.value_and_grad(program.loss))(free, data))

    sizes = {dim: len(labels) for dim, labels in encoding.labels.items()}
    unpadded = data_module.build(encoding, encoding.encode(corpus.reviews), sizes=sizes)
    monkeypatch.setattr(sys.modules[model.__module__], "observe_words", lambda *_: None)
    loss, gradients = jax.jit(jax.value_and_grad(lambda x: oracle_loss(x, model, options, draw, corpus, unpadded)))(
        free
    )
    for our_loss, our_gradients in found:
        np.testing.assert_allclose(our_loss, loss, rtol=1e-10)
        for name in gradients:
            np.testing.assert_allclose(our_gradients[name], gradients[name], rtol=1e-8, atol=1e-9, err_msg=name)
