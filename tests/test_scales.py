"""Learned scales, in models that the package has never heard of."""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
import pytest
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import approx_fprime, minimize
from scipy.stats import dirichlet, dirichlet_multinomial
from support import biases, crossed_ratings, design

import par_ppl as pp
from par_ppl.inference import drawn_shares

NAMES = "a", "b", "c"


def centred(data):
    a, b, c = (numpyro.sample(name, dist.HalfCauchy(2.0)) for name in NAMES)
    biases(data, item_scale=a, user_scale=b, noise=c)


def logarithms(data):
    logs = numpyro.sample("logs", dist.Normal(0, 3).expand([3]).to_event(1))
    a, b, c = (numpyro.deterministic(name, jnp.exp(logs[n])) for n, name in enumerate(NAMES))
    biases(data, item_scale=a, user_scale=b, noise=c)


def parameters(data):
    a, b, c = (numpyro.param(name, 1.0, constraint=dist.constraints.positive) for name in NAMES)
    biases(data, item_scale=a, user_scale=b, noise=c)


def non_centred(data):
    a = numpyro.sample("a", dist.Uniform(0, 3))
    b = numpyro.deterministic("b", jnp.exp(numpyro.sample("log_b", dist.Normal(0, 3))))
    c = numpyro.sample("c", dist.Exponential(0.5))
    with numpyro.plate("item", data.n_items):
        item = a * numpyro.sample("item_raw", dist.Normal())
    with numpyro.plate("user", data.n_users):
        user = b * numpyro.sample("user_raw", dist.Normal())
    with numpyro.plate("review", data.n_reviews):
        numpyro.sample("rating", dist.Normal(3 + item[data.item] + user[data.user], c), obs=data.rating)


def exact_scales(corpus):
    """The maximum of the dense marginal likelihood."""
    items, users = design(corpus)
    both, y = np.hstack([items, users]), corpus.reviews["rating"].to_numpy() - 3
    gram = both.T @ both

    def loss(logs):
        ratios = np.repeat(np.exp(logs[:2] - logs[2]), [items.shape[1], users.shape[1]])
        root, pull = cho_factor(np.eye(len(gram)) + gram * np.outer(ratios, ratios)), ratios * (y @ both)
        misfit = (y @ y - pull @ cho_solve(root, pull)) / np.exp(2 * logs[2])
        return 2 * np.log(root[0].diagonal()).sum() + 2 * len(y) * logs[2] + misfit

    return np.exp(minimize(loss, np.zeros(3), method="L-BFGS-B").x)


@pytest.mark.parametrize("model", [centred, logarithms, parameters, non_centred])
def test_scales_maximise_the_marginal_likelihood(model):
    corpus = crossed_ratings()
    fit = pp.fit(model, corpus, progress=False)
    assert fit.converged
    np.testing.assert_allclose([fit.tables[name].value for name in NAMES], exact_scales(corpus), rtol=0.05)


def test_the_users_scale_survives_when_most_have_one_review():
    corpus = crossed_ratings(n=1500, users=1200, items=400)
    fit = pp.fit(centred, corpus, progress=False)
    np.testing.assert_allclose([fit.tables[name].value for name in NAMES], exact_scales(corpus), rtol=0.12)


def test_tastes_and_strengths_are_not_shrunk_away(fitted):
    planted = pp.simulation.SCALES
    for name in "taste_scale", "strength_scale", "item_scale", "user_scale":
        assert fitted.tables[name].value == pytest.approx(planted[name], rel=0.35), name


def test_a_factor_model_beats_biases_on_held_out_ratings():
    def factors(data):
        spread, noise = (numpyro.sample(name, dist.HalfNormal(0.7)) for name in ("spread", "noise"))
        prior = dist.Normal(jnp.zeros(6), spread).to_event(1)
        with numpyro.plate("item", data.n_items):
            item = numpyro.sample("q", prior)
        with numpyro.plate("user", data.n_users):
            user = numpyro.sample("p", prior)
        with numpyro.plate("review", data.n_reviews):
            numpyro.sample("rating", dist.Normal((item[data.item] * user[data.user]).sum(1), noise), obs=data.rating)

    rng = np.random.default_rng(0)
    user, item = rng.integers(300, size=11_000), rng.integers(200, size=11_000)
    rating = (rng.normal(0, 0.6, (300, 3))[user] * rng.normal(0, 0.6, (200, 3))[item]).sum(1) + rng.normal(
        0, 0.6, 11_000
    )
    frame = pd.DataFrame({"user": user, "item": item, "rating": rating, "text": ""})
    fit, held_out = pp.fit(factors, pp.Corpus.from_frame(frame[:10_000]), progress=False), frame[10_000:]
    assert (fit.predict(held_out)["prediction"] - held_out["rating"]).std() < 0.87 * held_out["rating"].std()
    assert fit.tables["noise"].value == pytest.approx(0.6, rel=0.1)


def test_concentrations_are_learned_from_short_texts():
    def lda(data):
        pp.models.lda(data, topics=4, beta=numpyro.sample("beta", dist.LogNormal(0, 2)))

    rng, alpha = np.random.default_rng(0), np.array([0.15, 0.25, 0.4, 0.6])
    shares = rng.dirichlet(alpha, 3000)
    counts = rng.multinomial(25, shares @ rng.dirichlet(np.full(200, 0.05), 4))
    words = [np.repeat([f"w{n}" for n in range(200)], row) for row in counts]
    fit = pp.fit(lda, pp.Corpus.from_tokens(pd.DataFrame(index=range(3000)), words), progress=False)
    order = fit.tables["alpha"].value.argsort()
    assert fit.converged
    np.testing.assert_allclose(fit.tables["alpha"].value[order], alpha, rtol=0.15)
    assert 0.05 < fit.tables["beta"].value < 0.2  # from 1; the words that were never drawn are not in the corpus
    assert np.abs(fit.tables["review_topics"].value[:, order] - shares).mean() < 0.05


def test_drawn_shares_have_the_moments_of_their_dirichlet():
    concentration = np.array([0.02, 0.3, 1.5, 6.0], np.float32)
    drawn, exact = drawn_shares.draw(np.tile(concentration, (200_000, 1)), 1), dirichlet(concentration)
    np.testing.assert_allclose(drawn.mean(0), exact.mean(), rtol=0.05)
    np.testing.assert_allclose(drawn.std(0), np.sqrt(exact.var()), rtol=0.12)


def test_the_bound_on_the_evidence_has_its_gradient():
    alpha, counts = np.array([0.05, 0.4, 2.0]), np.array([0, 9, 14])
    expected = approx_fprime(alpha, lambda alpha: dirichlet_multinomial.logpmf(counts, alpha, 23))
    np.testing.assert_allclose(jax.grad(drawn_shares.log_evidence)(alpha, alpha + counts), expected, atol=2e-3)


@pytest.mark.parametrize("model", [pp.models.par, pp.models.hft])
def test_the_rating_scale_does_not_matter(model, restaurants):
    stars = restaurants.reviews[:1500]
    found = []
    for frame in stars, stars.assign(rating=200 * stars["rating"] - 300):
        found.append(pp.fit(model, pp.Corpus.from_frame(frame), progress=False).predict(stars)["prediction"])
    assert ((found[1] + 300) / 200 - found[0]).std() < 0.03


def test_equal_ratings():
    corpus = pp.Corpus.from_frame(crossed_ratings().reviews.assign(rating=3.0))
    assert (pp.fit(centred, corpus, progress=False).predict(corpus.reviews)["prediction"] == 3).all()


@pytest.mark.parametrize("where", ["biases", "rating"])
@pytest.mark.parametrize("family", ["laplace", "student"])
def test_heavy_tailed_scales_are_found(family, where):
    rng = np.random.default_rng(0)
    heavy = {
        "laplace": (dist.Laplace, lambda n: rng.laplace(size=n)),
        "student": (lambda loc, scale: dist.StudentT(4, loc, scale), lambda n: rng.standard_t(4, n)),
    }[family]
    normal = dist.Normal, rng.standard_normal
    (prior, effects), (likelihood, errors) = (heavy, normal) if where == "biases" else (normal, heavy)

    def model(data):
        a, b, c = (numpyro.sample(name, dist.HalfNormal(1.0)) for name in NAMES)
        with numpyro.plate("item", data.n_items):
            item = numpyro.sample("item_bias", prior(0, a))
        with numpyro.plate("user", data.n_users):
            user = numpyro.sample("user_bias", prior(0, b))
        with numpyro.plate("review", data.n_reviews):
            numpyro.sample("rating", likelihood(item[data.item] + user[data.user], c), obs=data.rating)

    user, item = rng.integers(900, size=2000), rng.integers(250, size=2000)
    rating = 0.5 * (effects(900)[user] + effects(250)[item] + errors(2000))
    corpus = pp.Corpus.from_frame(pd.DataFrame({"user": user, "item": item, "rating": rating, "text": ""}))
    fit = pp.fit(model, corpus, progress=False)
    assert fit.converged
    np.testing.assert_allclose([fit.tables[name].value for name in NAMES], 0.5, rtol=0.3)


@pytest.mark.parametrize("prior", [lambda c: dist.LogNormal(jnp.log(c), 0.5), dist.HalfNormal])
def test_a_noise_scale_for_each_user_does_not_collapse(prior):
    def model(data):
        a, b, c = (numpyro.sample(name, dist.HalfNormal(1.0)) for name in NAMES)
        with numpyro.plate("user", data.n_users):
            noise = numpyro.sample("noise", prior(c))
        biases(data, item_scale=a, user_scale=b, noise=noise[data.user])

    fit = pp.fit(model, crossed_ratings(n=2000, users=1000), progress=False)
    assert np.median(fit.tables["noise"].value) == pytest.approx(0.8, rel=0.3)
    assert 0.15 < fit.tables["b"].value < 0.5  # of 0.4; each user's own noise takes up a part
