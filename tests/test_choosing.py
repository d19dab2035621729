"""Held-out scores against hand-made ones; comparing, searching, and a model's outline."""

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
import pytest
from scipy import stats
from support import biases, crossed_ratings, cuisines, tiny_reviews

import par_ppl as pp

QUIET = {"progress": False}


def stars(n=3000, cuts=(-0.5, 0.6, 1.0, 3.0), seed=0):
    """Skewed whole stars, from an ordered logit with items' effects."""
    rng = np.random.default_rng(seed)
    item = rng.integers(40, size=n)
    latent = 3 + rng.normal(0, 1.5, 40)[item] + rng.logistic(size=n)
    return pd.DataFrame({"user": range(n), "item": item, "rating": 1.0 + np.searchsorted(cuts, latent), "text": ""})


def gaussian(data):
    noise = numpyro.sample("noise", dist.HalfNormal(2))
    with numpyro.plate("item", data.n_items):
        level = numpyro.sample("level", dist.Normal(data.rating_mean, 1))
    with numpyro.plate("review", data.n_reviews):
        numpyro.sample("rating", dist.Normal(level[data.item], noise), obs=data.rating)


def ordered(data):
    rank, n_levels = data.rating_levels()
    cuts = dist.transforms.SimplexToOrderedTransform()(numpyro.sample("shares", dist.Dirichlet(jnp.ones(n_levels))))
    with numpyro.plate("item", data.n_items):
        level = numpyro.sample("level", dist.Normal(0, 1.5))
    with numpyro.plate("review", data.n_reviews):
        numpyro.sample("rating", dist.OrderedLogistic(level[data.item], cuts), obs=rank)


@pytest.fixture(scope="module")
def rivals():
    corpus = pp.Corpus.from_frame(stars()[:2000])
    return {model.__name__: pp.fit(model, corpus, "svi", **QUIET) for model in (gaussian, ordered)}


def test_a_gaussian_rating_is_scored_by_its_stars_probability(rivals):
    fit, held_out = rivals["gaussian"], stars()[2000:]
    at = fit.encoding.labels["item"].get_indexer(held_out["item"].astype(str))
    level, rating = fit.tables["level"], held_out["rating"].to_numpy()
    predictive = stats.norm(level.value[at], np.hypot(level.spread[at], fit.tables["noise"].value))
    mass = predictive.cdf(np.where(rating == 5, np.inf, rating + 0.5)) - predictive.cdf(
        np.where(rating == 1, -np.inf, rating - 0.5)
    )
    np.testing.assert_allclose(fit.evaluate(held_out, by_review=True)["lpd"], np.log(mass), atol=0.01)
    found = fit.evaluate(held_out)
    assert found.index.tolist() == ["rmse", "lpd", "coverage", "interval_score"]
    assert found.at["rmse", "value"] == pytest.approx(
        np.sqrt(np.mean((rating - level.value[at].clip(1, 5)) ** 2)), 1e-3
    )
    assert found.at["lpd", "se"] == pytest.approx(stats.sem(np.log(mass)), rel=0.01)


def test_the_randomised_pit_is_uniform_only_for_the_ordinal_model(rivals):
    p = {
        name: stats.kstest(fit.evaluate(stars()[2000:], by_review=True)["pit"], "uniform").pvalue
        for name, fit in rivals.items()
    }
    assert p["ordered"] > 0.05 > 0.001 > p["gaussian"]


def test_intervals_on_skewed_stars_beat_a_constant_one(rivals):
    held_out = stars()[2000:]
    low, high = np.quantile(held_out["rating"], [0.05, 0.95])
    assert (low, high) == (1, 5)
    for fit in rivals.values():
        found = fit.evaluate(held_out)["value"]
        assert found["coverage"] > 0.9
        assert found["interval_score"] < 0.95 * (high - low)


def test_compare_prefers_the_true_likelihood(rivals):
    table = pp.compare(rivals | {"again": rivals["ordered"]}, folds=3, **QUIET)
    assert table.index.tolist() == ["gaussian", "ordered", "again"]
    assert table.at["gaussian", "lpd_gap"] > 5 * table.at["gaussian", "lpd_gap_se"] > 0
    assert table.loc["again", ["lpd_gap", "lpd_gap_se"]].tolist() == [0, 0]
    assert (table["lpd"] < 0).all()


def test_cross_validation_does_not_see_the_held_out_ratings():
    own_user = crossed_ratings(1500).reviews.assign(user=range(1500), item=0)
    fit = pp.fit(biases, pp.Corpus.from_frame(own_user), user_scale=3.0, noise=0.1, **QUIET)
    assert fit.evaluate(own_user).at["rmse", "value"] < 0.05
    assert pp.compare([fit], **QUIET).at["biases", "rmse"] == pytest.approx(own_user["rating"].std(), rel=0.02)


def test_compare_refuses_unlike_corpora():
    reviews = tiny_reviews(n=40)
    fit = pp.fit(biases, pp.Corpus.from_frame(reviews), **QUIET)
    fewer_words = pp.fit(biases, pp.Corpus.from_frame(reviews, stop_words=["w1"]), **QUIET)
    fewer_rows = pp.fit(biases, pp.Corpus.from_frame(reviews[:-1]), **QUIET)
    for other, reason in (fewer_words, "vocabularies differ"), (fewer_rows, "different reviews"):
        with pytest.raises(pp.InputError, match=reason):
            pp.compare([fit, other])
    with pytest.raises(pp.InputError, match="folds must be"):
        pp.compare([fit], folds=1)


def test_perplexity_by_completion_against_em_by_hand():
    """Each held-out text repeats one word, so the halves are known from the number of words scored."""
    corpus = pp.Corpus.from_frame(tiny_reviews(n=60))
    fit = pp.fit(pp.models.lda, corpus, topics=3, alpha=0.2, **QUIET)
    held_out = pd.DataFrame({"item": "new", "text": [f"{word} unknown " * 30 for word in corpus.vocabulary]})
    found, phi = fit.evaluate(held_out, by_review=True), fit.tables["topic_words"].value.T
    assert found["words"].between(6, 24).all()
    theta = np.full((len(phi), 3), 1 / 3)
    for _ in range(2000):
        theta = 0.2 + (30 - found["words"].to_numpy()[:, None]) * theta * phi / (theta * phi).sum(1, keepdims=True)
        theta /= theta.sum(1, keepdims=True)
    expected = found["words"] * np.log((theta * phi).sum(1))
    np.testing.assert_allclose(found["log_probability"], expected, rtol=5e-3)
    perplexity = np.exp(-expected.sum() / found["words"].sum())
    assert fit.evaluate(held_out)["value"].to_dict() == pytest.approx({"perplexity": perplexity}, rel=5e-3)


def test_search_finds_the_planted_numbers(corpus):
    """There are five cuisines. The manual's page searches over PAR, which takes far longer to compile."""
    table = pp.search(cuisines, corpus, properties=[2, 5], folds=2, **QUIET)
    assert table.loc[table["chosen"], "properties"].tolist() == [5]
    with pytest.raises(pp.InputError, match="numbers to try"):
        pp.search(pp.models.par, corpus, properties=5)


@pytest.fixture(scope="module")
def outline(corpus):
    return pp.outline(pp.models.par, corpus, properties=5, aspects=6)


def test_the_outline_gives_sites_shapes_and_priors(outline):
    sites = outline.sites
    assert sites.loc["item_strengths", ["shape", "distribution"]].tolist() == [
        (100, 6),
        "Normal(loc=0, scale=strength_scale)",
    ]
    assert sites.at["aspect_words", "distribution"] == "Dirichlet(concentration=0.1)"
    assert sites.at["z", "parents"] == ["item_properties", "user_aspects", "y"]
    assert "6 aspect × 122 word" in str(outline)


def test_the_diagram_has_plates_and_the_summed_out_sites(outline):
    graph = outline.diagram()
    assert {("aspect_share", "y"), ("y", "z"), ("z", "w"), ("aspect_words", "w")} <= set(graph.edges())
    assert not graph.has_edge("item_bias", "w")
    plates = {plate.graph_attr["label"]: set(plate.nodes()) for plate in graph.subgraphs()}
    assert plates["review"] == {"rating", "aspect_share", "y", "z", "w"}
    assert b"<svg" in graph.draw(format="svg")


def test_the_prior_predictive():
    def with_a_share(data):
        biases(data)
        numpyro.sample("share", dist.Beta(jnp.full(10, 2.0), 0.5).to_event(1))

    drawn = pp.outline(with_a_share, crossed_ratings()).prior_predictive(500)
    assert stats.kstest(drawn.prior["share"].values.ravel(), stats.beta(2, 0.5).cdf).statistic < 0.03
    assert drawn.prior["item_bias"].std().item() == pytest.approx(0.6, rel=0.02)
    assert drawn.prior_predictive["rating"].std().item() == pytest.approx(np.sqrt(0.36 + 0.16 + 0.64), rel=0.02)


def test_a_corpus_from_the_prior(outline, corpus):
    reviews = outline.simulate(seed=1)
    assert reviews[["user", "item"]].equals(corpus.reviews[["user", "item"]])
    assert reviews["text"].str.split().str.len().tolist() == corpus.tokens.lengths.tolist()
    assert set(reviews["rating"]) <= {1, 2, 3, 4, 5}
    assert not reviews["text"].equals(corpus.reviews["text"])


def test_a_star_outside_the_corpuss_range_is_not_given_its_neighbours_probability(rivals):
    for fit in rivals.values():
        found = fit.evaluate(pd.DataFrame({"item": 1, "rating": [0, 1, 5, 100]}), by_review=True)
        assert (found["lpd"] < -16).tolist() == [True, False, False, True]
        assert found["pit"].iloc[[0, 3]].tolist() == pytest.approx([0, 1])


def test_known_rows_of_a_constrained_site_stay_put_when_text_is_folded_in():
    def noisy_users(data):
        words = numpyro.sample("background_words", dist.Dirichlet(jnp.ones(data.n_words)))
        with numpyro.plate("user", data.n_users):
            noise = numpyro.sample("noise", dist.LogNormal(0, 0.3))
        with numpyro.plate("review", data.n_reviews):
            numpyro.sample("rating", dist.Normal(3, noise[data.user]), obs=data.rating)
            pp.observe_words("w", lambda: (words, ()), data)

    fit = pp.fit(noisy_users, pp.Corpus.from_frame(tiny_reviews(n=60)), **QUIET)
    assert fit.evaluate(tiny_reviews(1, n=60, users=9)).at["perplexity", "value"] == pytest.approx(9, rel=0.05)


def test_a_prior_with_a_factor_is_not_drawn_from():
    def pinned(data):
        biases(data)
        numpyro.factor("pin", -((numpyro.sample("x", dist.Normal()) - 3) ** 2))

    with pytest.raises(pp.ModelError, match="factor 'pin'"):
        pp.outline(pinned, crossed_ratings()).prior_predictive()
    assert "prior" not in pp.fit(pinned, crossed_ratings(), **QUIET).to_arviz(draws=2).children
