"""SVI and NUTS against posteriors that are known exactly."""

import os
import signal
import warnings

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import optax
import pandas as pd
import pytest
from numpyro.infer.autoguide import AutoMultivariateNormal, AutoNormal
from scipy import special, stats
from support import biases, crossed_ratings, design, tiny_reviews

import par_ppl as pp
from par_ppl import posterior
from par_ppl.inference import dirichlet, nuts
from par_ppl.tables import Z

QUIET = {"progress": False}
CORPUS = crossed_ratings(600, users=400, items=30)  # most users have one review


def hierarchy(data):
    bias = numpyro.sample("bias", dist.Normal(3, 2))
    user_scale = numpyro.sample("user_scale", dist.HalfNormal(1))
    with numpyro.plate("item", data.n_items):
        item_bias = numpyro.sample("item_bias", dist.Normal(0, 0.6))
        numpyro.deterministic("item_scores", bias + item_bias)
    with numpyro.plate("user", data.n_users):
        user_bias = numpyro.sample("user_bias", dist.Normal(0, user_scale))
    with numpyro.plate("review", data.n_reviews):
        numpyro.sample("rating", dist.Normal(bias + item_bias[data.item] + user_bias[data.user], 0.8), obs=data.rating)


@pytest.fixture(scope="module")
def exact():
    """The mean and sd of `hierarchy`'s sites: a Gaussian for each scale on a grid, weighted by its evidence."""
    items, users = design(CORPUS)
    both, ratings = np.hstack([np.ones((600, 1)), items, users]), CORPUS.reviews["rating"].to_numpy() - 3
    wanted = np.eye(both.shape[1])[:31]
    wanted = np.vstack([wanted, wanted[1:] + wanted[0]])
    grid, logs, moments = np.linspace(0.01, 0.9, 90), [], []
    for scale in grid:
        prior = np.repeat([2, 0.6, scale], [1, 30, users.shape[1]]) ** -2.0
        covariance = np.linalg.inv(both.T @ both / 0.64 + np.diag(prior))
        mean = covariance @ (pull := both.T @ ratings / 0.64)
        logs.append((mean @ pull + np.linalg.slogdet(covariance)[1] + np.log(prior).sum() - scale**2) / 2)
        first = np.append(wanted @ mean + 3 * wanted[:, 0], scale)
        moments.append([first, first**2 + np.append(np.diag(wanted @ covariance @ wanted.T), 0)])
    mean, square = np.tensordot(special.softmax(logs), moments, 1)
    places = {"bias": 0, "item_bias": slice(1, 31), "item_scores": slice(31, 61), "user_scale": 61}
    return {name: (mean[place], np.sqrt(square - mean**2)[place]) for name, place in places.items()}


def assert_matches(fit, exact, offset, width):
    for name, (mean, sd) in exact.items():
        table = fit.table(name)
        assert (np.abs(table["value"] - mean) < offset * sd).all(), name
        assert ((table["high"] - table["low"]) / (2 * Z * sd)).mean() == pytest.approx(1, abs=width), name


@pytest.fixture(scope="module")
def sampled():
    return pp.fit(hierarchy, CORPUS, "nuts", chains=2, draws=1000, **QUIET)


def test_nuts_has_the_exact_posterior(sampled, exact):
    assert sampled.converged
    assert not sampled.stats["diverging"].any()
    assert_matches(sampled, exact, 0.12, 0.08)


def test_svi_is_close_to_it_though_most_users_have_one_review(exact):
    fit = pp.fit(hierarchy, CORPUS, "svi", **QUIET)
    assert fit.converged
    assert_matches(fit, exact, 0.3, 0.15)
    draws = fit.to_arviz(draws=2000).posterior
    np.testing.assert_allclose(draws["item_scores"].std(["chain", "draw"]), exact["item_scores"][1], rtol=0.12)


def test_draws_are_saved_and_predict(sampled, exact, tmp_path):
    sampled.save(tmp_path / "nuts.fit")
    loaded = pp.load(tmp_path / "nuts.fit", hierarchy)
    pd.testing.assert_frame_equal(loaded.scores(), sampled.scores())
    found = loaded.predict([("new", item) for item in CORPUS.items])
    np.testing.assert_allclose(found["prediction"], exact["item_scores"][0], atol=0.03)
    assert (loaded.stats["energy"] == sampled.stats["energy"]).all()


def test_a_block_is_sampled_given_the_rest():
    fit = pp.fit(biases, CORPUS, "nuts", sites="item_bias", chains=2, **QUIET)
    items, users = design(CORPUS)
    precision = items.sum(0) / 0.64 + 1 / 0.36
    mean = items.T @ (CORPUS.reviews["rating"] - 3 - users @ fit.tables["user_bias"].value) / 0.64 / precision
    assert_matches(fit, {"item_bias": (mean, precision**-0.5)}, 0.15, 0.06)
    assert np.ptp(fit.to_arviz("user_bias", draws=5).posterior["user_bias"].values, (0, 1)).max() == 0
    assert list(fit.to_arviz(draws=5).posterior) == ["item_bias"]
    assert (fit.table("user_bias").eval("high - low") > 0.5).all()  # the MAP's intervals stay


def unigrams(data):
    words = numpyro.sample("background_words", dist.Dirichlet(jnp.full(data.n_words, 0.3)))
    level, n_levels = data.rating_levels()
    shares = numpyro.sample("shares", dist.Dirichlet(jnp.ones(n_levels)))
    with numpyro.plate("review", data.n_reviews):
        numpyro.sample("rating", dist.Categorical(shares), obs=level)
        pp.observe_words("w", lambda: (words, ()), data)


@pytest.mark.parametrize(("method", "settings"), [("svi", {}), ("nuts", {"chains": 2, "draws": 1000})])
def test_simplexes_get_their_conjugate_posterior(method, settings):
    reviews = tiny_reviews(n=60)
    reviews.loc[0, "text"] = "rare"
    corpus = pp.Corpus.from_frame(reviews)
    fit = pp.fit(unigrams, corpus, method, **settings, **QUIET)
    levels = reviews["rating"].value_counts().sort_index().to_numpy()
    for site, a in ("background_words", corpus.counts.sum(0) + 0.3), ("shares", levels + 1.0):
        exact, table = stats.beta(a, a.sum() - a), fit.table(site)
        for column, expected in ("value", exact.mean()), ("low", exact.ppf(0.05)), ("high", exact.ppf(0.95)):
            assert (np.abs(table[column] - expected) < 0.25 * exact.std()).all(), (site, column)


def test_the_fast_dirichlet_functions(float64):
    a = np.array([[0.01, 0.1, 0.7, 3, 40, 2000]])
    np.testing.assert_allclose(dirichlet.digamma(a), special.digamma(a), atol=1e-6)
    np.testing.assert_allclose(dirichlet.trigamma(a), special.polygamma(1, a), rtol=1e-5)
    fisher = np.diag(special.polygamma(1, a[0])) - special.polygamma(1, a.sum())
    np.testing.assert_allclose(dirichlet.natural(a, a**-0.5, True)[0], np.linalg.solve(fisher, a[0] ** -0.5), rtol=1e-4)
    jacobian = (special.digamma(a) - special.digamma(a.sum())).sum()
    assert dirichlet.entropy(a, True)[0] == pytest.approx(stats.dirichlet(a[0]).entropy() - jacobian, abs=1e-3)
    rng = np.random.default_rng(0)
    gammas = np.exp(dirichlet.log_gammas(a, rng.normal(size=(50_000, 6)), rng.exponential(size=(50_000, 6))))
    for column in range(1, 6):
        assert stats.kstest(gammas[:, column], stats.gamma(a[0, column]).cdf).statistic < 0.012


def own_guide(data):
    with numpyro.plate("item", data.n_items):
        loc = numpyro.param("loc", jnp.zeros(data.n_items))
        scale = numpyro.param("scale", jnp.full(data.n_items, 0.5), constraint=dist.constraints.positive)
        numpyro.sample("item_bias", dist.Normal(loc, scale))


@pytest.mark.parametrize("guide", [own_guide, AutoNormal, AutoMultivariateNormal])
def test_a_guide_of_the_users(guide, tmp_path):
    corpus = crossed_ratings(600, users=12, items=30)
    both = np.hstack(design(corpus))
    precision = both.T @ both / 0.64 + np.diag(np.repeat([0.6, 0.4], [30, 12]) ** -2.0)
    covariance = np.linalg.inv(precision)
    mean = covariance @ both.T @ (corpus.reviews["rating"] - 3) / 0.64
    variance = 1 / np.diag(precision) if guide is AutoNormal else np.diag(covariance)
    fit = pp.fit(biases, corpus, "svi", guide=guide, **QUIET)
    assert isinstance(fit.posterior["item_bias"], posterior.Draws)
    assert_matches(fit, {"item_bias": (mean[:30], variance[:30] ** 0.5)}, 0.3, 0.15)
    fit.save(tmp_path / "guided.fit")
    with pytest.raises(pp.InputError, match="could not hold this fit's guide"):
        pp.compare([pp.load(tmp_path / "guided.fit", biases)], progress=False)


def test_a_guide_for_another_model():
    with pytest.raises(pp.ModelError, match="no latent site of that name"):
        pp.fit(biases, CORPUS, "svi", guide=lambda data: numpyro.sample("typo", dist.Normal()), **QUIET)


def test_svi_steps_with_the_optimizer_given():
    start, still = (
        pp.fit(biases, CORPUS, **QUIET),
        pp.fit(biases, CORPUS, "svi", optimizer=optax.set_to_zero(), **QUIET),
    )
    np.testing.assert_allclose(still.tables["item_bias"].spread, start.tables["item_bias"].spread, rtol=1e-5)


def test_a_long_run_is_announced_before_it_starts(monkeypatch):
    monkeypatch.setattr(nuts, "sample", lambda *_: pytest.fail("it started"))
    with warnings.catch_warnings(action="error"), pytest.raises(pp.SlowWarning, match=r"will take roughly [\d,]+ h"):
        pp.fit(hierarchy, CORPUS, "nuts", draws=10**9, **QUIET)


def test_ctrl_c_keeps_the_draws_so_far(sampled, monkeypatch):
    real = nuts._step

    def interrupted(*arguments):
        if int(arguments[3].i) == 317 and signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
            os.kill(os.getpid(), signal.SIGINT)
        return real(*arguments)

    monkeypatch.setattr(nuts, "_step", interrupted)
    with pytest.warns(pp.ConvergenceWarning, match="interrupted"):
        fit = pp.fit(hierarchy, CORPUS, "nuts", chains=1, **QUIET)
    assert fit.posterior["bias"].free.shape == (1, fit.steps[-1] - 300)
    assert not jax.config.jax_enable_x64


@pytest.mark.filterwarnings("ignore::par_ppl.ConvergenceWarning")  # the chains are short
def test_draws_are_thinned_to_a_budget(sampled, monkeypatch):
    monkeypatch.setattr(posterior, "MOST_NUMBERS", 2 * 50 * sum(f.mean.size for f in sampled.posterior.values()))
    fit = pp.fit(hierarchy, CORPUS, "nuts", chains=2, draws=100, **QUIET)
    np.testing.assert_array_equal(fit.posterior["bias"].free, sampled.posterior["bias"].free[:, 1:100:2])


@pytest.mark.parametrize(
    ("method", "settings", "message"),
    [
        ("map", {"chains": 2}, "chains is for the method nuts"),
        ("nuts", {"guide": AutoNormal}, "guide is for the method svi"),
        ("nuts", {"draws": 0}, "draws must be"),
        ("nuts", {"sites": ["typo"]}, "The model has: item_bias, user_bias"),
        ("map", {"fixed": {"item_bias": 0}}, "fixed takes sample sites"),
        ("map", {"fixed": {"typo": 0}}, "fixed takes sample sites"),
    ],
)
def test_bad_settings(method, settings, message):
    with pytest.raises(pp.InputError, match=message):
        pp.fit(biases, CORPUS, method, **settings)


@pytest.mark.parametrize("value", ["abc", (0, 5), None, -1, np.inf])
def test_a_site_cannot_be_fixed_outside_its_range(value):
    with pytest.raises(pp.InputError, match="user_scale cannot be fixed"):
        pp.fit(hierarchy, CORPUS, fixed={"user_scale": value})


def test_a_scale_may_be_fixed_past_its_priors_bound():
    def bounded(data):
        biases(data, item_scale=numpyro.sample("scale", dist.Uniform(0, 0.1)))

    fixed, plain = pp.fit(bounded, CORPUS, fixed={"scale": 0.6}, **QUIET), pp.fit(biases, CORPUS, **QUIET)
    np.testing.assert_allclose(fixed.tables["item_bias"].value, plain.tables["item_bias"].value, atol=1e-5)
    with pytest.raises(pp.InputError, match="cannot be fixed"):
        pp.fit(bounded, CORPUS, fixed={"scale": -0.6})
