"""Calibration, arviz and `diagnose`, which share their fits of the simulated restaurants."""

import arviz as az
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
import pytest
from scipy import stats
from support import biases, crossed_ratings, cuisines, score_coverage

import par_ppl as pp
from par_ppl.alignment import orders_between
from par_ppl.fitting import pose
from par_ppl.settings import Settings

COUNTS = {"properties": 5, "aspects": 6, "progress": False}


@pytest.fixture(scope="module")
def tree(diagnose_notebook):
    return diagnose_notebook.tree


def test_score_intervals_cover_the_truth_under_svi(varied, restaurants):
    """The notebook's test does the same for NUTS, and compares the two."""
    assert 0.8 < score_coverage(varied, restaurants) < 0.95


def test_the_tree_has_every_group_and_the_users_labels(tree, varied, corpus):
    groups = "posterior prior posterior_predictive prior_predictive observed_data log_likelihood sample_stats"
    assert set(tree.children) == set(groups.split())
    assert tree.posterior["item_scores"].dims == ("chain", "draw", "item", "aspect")
    assert tree.posterior["item"].values.tolist() == corpus.items.tolist()
    assert tree.posterior["word"].values.tolist() == corpus.vocabulary.tolist()
    assert "aspect_share" not in tree.posterior
    assert "aspect_share" in varied.to_arviz("aspect_share", draws=2).posterior
    for site in "item_scores", "aspect_words", "strength_scale":
        table, draws = varied.table(site), tree.posterior[site].values[0].reshape(200, -1)
        inside = (table["low"].values < draws) & (draws < table["high"].values)
        assert inside.mean() == pytest.approx(0.9, abs=0.05 if len(table) > 1 else 0.085)  # 4 sd of one share


def test_the_log_likelihood_is_pointwise_and_apart(varied, corpus):
    tree = varied.to_arviz("all", draws=2)
    v = {name: x.values[0, 1].astype(float) for name, x in tree.posterior.items()}
    i, u = corpus.items.get_indexer(corpus.reviews["item"]), corpus.users.get_indexer(corpus.reviews["user"])
    theta, pi, share = v["item_properties"][i], v["user_aspects"][u], v["aspect_share"][:, None]
    mean = (theta * v["user_tastes"][u]).sum(1) + (pi * v["item_scores"][i]).sum(1) + v["user_bias"][u] + v["bias"]
    words = (1 - share) * theta @ v["property_words"] + share * pi @ v["aspect_words"]
    found = tree.log_likelihood.isel(chain=0, draw=1)
    ratings = stats.norm(mean, v["noise_scale"]).logpdf(corpus.reviews["rating"])
    np.testing.assert_allclose(found["rating"], ratings, atol=1e-3)
    np.testing.assert_allclose(found["w"], (corpus.counts.toarray() * np.log(words)).sum(1), rtol=1e-4)


@pytest.mark.filterwarnings("ignore:Estimated shape", "ignore:Variables .* look discrete", "ignore::FutureWarning")
def test_arviz_works_on_it(tree, fitted, tmp_path):
    """The notebook draws other plots."""
    summary = az.summary(tree.isel(item=[0, 1, 2], missing_dims="ignore"), var_names=["bias", "item_bias"], round_to=4)
    assert summary.at["bias", "mean"] == pytest.approx(3.3, abs=0.05)
    assert summary.index[1] == f"item_bias[{fitted.encoding.labels['item'][0]}]"
    trees = {"svi": tree, "map": fitted.to_arviz(draws=100)}
    some = {name: each.isel(review=slice(600), missing_dims="ignore") for name, each in trees.items()}
    table = az.compare(some, var_name="rating")
    assert (table.loc[["svi", "map"], "elpd"] / 600).between(-1.1, -0.85).all()
    for plot in az.plot_ppc_dist(some["svi"], num_samples=5), az.plot_prior_posterior(tree, var_names="item_scale"):
        plot.savefig(tmp_path / "plot.png", dpi=50)
        assert (tmp_path / "plot.png").stat().st_size > 3000


def assert_aligned(tree, sites):
    means = tree.posterior.mean("draw")
    assert means.sizes["chain"] == 2
    for site in sites:
        assert np.corrcoef(means[site].values.reshape(2, -1))[0, 1] > 0.9, site


@pytest.mark.filterwarnings("ignore::par_ppl.ConvergenceWarning")  # the chains are short
def test_topics_are_aligned_across_chains(corpus):
    tree = pp.fit(cuisines, corpus, "nuts", chains=2, warmup=20, draws=10, progress=False).to_arviz()
    assert_aligned(tree, ["property_words", "item_properties"])
    assert {"diverging", "energy", "lp"} <= set(tree.sample_stats)


def test_topics_are_aligned_across_restarts(fitted):
    tree = fitted.to_arviz(draws=20, restarts=1)
    assert_aligned(tree, ["aspect_words", "property_words", "user_aspects", "item_properties", "item_scores"])


def test_topics_that_the_model_tells_apart_are_not_swapped(corpus):
    def mixture(data, *, alpha):
        with numpyro.plate("topic", 2):
            words = numpyro.sample("topic_words", dist.Dirichlet(jnp.ones(data.n_words)))
        theta = numpyro.sample("theta", dist.Dirichlet(jnp.array(alpha)), infer=pp.dims("topic"))
        with numpyro.plate("review", data.n_reviews):
            pp.observe_words("w", lambda: (words, numpyro.sample("z", dist.Categorical(theta))), data)

    one = {
        "topic_words": np.random.default_rng(0).normal(size=(2, len(corpus.vocabulary))),
        "theta": np.array([0, 2.0]),
    }
    other = {name: x[::-1] for name, x in one.items()}
    for alpha, expected in ((1.0, 1.0), {"topic": [1, 0]}), ((1.0, 5.0), {}):
        problem = pose(mixture, corpus, {"alpha": alpha}, Settings())
        orders = orders_between(problem.program, one, other, problem.exact)
        assert {dim: order.tolist() for dim, order in orders.items()} == expected


def test_missing_ratings_are_left_out_of_the_tree():
    reviews = crossed_ratings().reviews
    reviews.loc[[3, 7], "rating"], reviews["text"] = np.nan, "fine"
    tree = pp.fit(biases, pp.Corpus.from_frame(reviews), progress=False).to_arviz(draws=5)
    assert tree.log_likelihood["rating"]["rated_review"].values.tolist() == reviews.dropna().index.tolist()
    np.testing.assert_allclose(tree.observed_data["rating"], reviews["rating"].dropna(), rtol=1e-6)


def test_a_good_fit_passes(diagnose_notebook, fitted):
    diagnosis = diagnose_notebook.diagnosis
    assert set(diagnosis.checks["verdict"]) == {"ok"}
    assert ",".join(diagnosis.checks.index) == "convergence,guide,topics,stability,topic count,ratings,words"
    assert "R-hat" not in str(diagnosis)
    assert diagnosis.topics["stability"].min() > 0.95
    assert diagnosis.topics["share"].sum() == pytest.approx(1, abs=1e-4)
    by_map = fitted.diagnose(restarts=0)
    assert by_map.ok
    assert "bias" in by_map.checks.at["intervals", "finding"]


def test_a_fit_stopped_early_is_caught(corpus):
    with pytest.warns(pp.ConvergenceWarning):
        limited = pp.fit(pp.models.par, corpus, max_steps=12, **COUNTS)
    hasty = pp.fit(pp.models.par, corpus, tolerance=1.0, **COUNTS)
    for fit in limited, hasty:
        diagnosis = fit.diagnose(restarts=0)
        assert "convergence" in diagnosis.problems
        assert str(diagnosis).startswith("Do not rely")


def test_far_too_many_topics_are_caught(restaurants):
    """Mixing up the words of some topics leaves three of each kind, in a corpus whose shape is already compiled."""
    twins, rng = {}, np.random.default_rng(0)
    for named in restaurants.factors.values():
        lists = list(named.values())
        twins |= {
            word: pair for pairs in map(zip, lists[:3], lists[3:], strict=False) for pair in pairs for word in pair
        }
    texts = [
        " ".join(twins.get(word, [word] * 2)[rng.random() < 0.5] for word in text.split())
        for text in restaurants.reviews["text"]
    ]
    corpus = pp.Corpus.from_frame(restaurants.reviews.assign(text=texts))
    diagnosis = pp.fit(pp.models.par, corpus, **COUNTS).diagnose(restarts=1)
    assert "topic count" in diagnosis.problems
    assert "repeat another" in diagnosis.checks.at["topics", "finding"]


def test_a_dead_topic_is_named(corpus):
    def lopsided(data):
        with numpyro.plate("topic", 3):
            words = numpyro.sample("topic_words", dist.Dirichlet(jnp.ones(data.n_words)))
        theta = jnp.array([0.6, 1e-4, 0.3999])
        with numpyro.plate("review", data.n_reviews):
            pp.observe_words("w", lambda: (words, numpyro.sample("z", dist.Categorical(theta))), data)

    fit = pp.fit(lopsided, corpus, progress=False)
    assert f"unused ({fit.topic_names('topic_words')[1]})" in fit.diagnose(restarts=0).checks.at["topics", "finding"]


def test_chains_that_disagree_are_caught():
    def two_modes(data):
        root = numpyro.sample("root", dist.Normal(0, 3))
        with numpyro.plate("review", data.n_reviews):
            numpyro.sample("rating", dist.Normal(root**2, 1), obs=data.rating)

    with pytest.warns(pp.ConvergenceWarning, match="chains disagree"):
        fit = pp.fit(two_modes, crossed_ratings(), "nuts", chains=6, draws=100, warmup=100, progress=False)
    diagnosis = fit.diagnose()
    assert diagnosis.problems == ["chains"]
    assert "disagree about root" in str(diagnosis)


def test_a_likelihood_that_fits_badly_is_caught():
    corpus = crossed_ratings()
    assert pp.fit(biases, corpus, progress=False).diagnose().ok
    spread = corpus.reviews.assign(rating=4 * corpus.reviews["rating"] - 9)
    assert "ratings" in pp.fit(biases, pp.Corpus.from_frame(spread), progress=False).diagnose().problems
    love_or_hate = corpus.reviews.assign(
        rating=np.random.default_rng(0).choice(range(1, 6), 1500, p=[0.4, 0.04, 0.04, 0.04, 0.48])
    )
    assert (
        "ratings" in pp.fit(biases, pp.Corpus.from_frame(love_or_hate), noise=1.9, progress=False).diagnose().problems
    )


def test_wrong_word_frequencies_are_caught(corpus):
    def flattened(data):
        words = numpyro.sample("background_words", dist.Dirichlet(jnp.full(data.n_words, 1e4)))
        with numpyro.plate("review", data.n_reviews):
            pp.observe_words("w", lambda: (words, ()), data)

    skewed = corpus.reviews.assign(text=lambda frame: frame["text"] + " tacos" * 20)
    checks = pp.fit(flattened, pp.Corpus.from_frame(skewed), progress=False).diagnose(restarts=0).checks
    assert checks.at["words", "verdict"] == "problem"
    assert "'tacos'" in checks.at["words", "finding"]


def test_a_poor_guide_is_caught():
    reviews = pd.concat([crossed_ratings(600, users=4, items=3).reviews] * 2, ignore_index=True)
    fit = pp.fit(biases, pp.Corpus.from_frame(reviews), "svi", guide=numpyro.infer.autoguide.AutoNormal, progress=False)
    assert "too narrow" in fit.diagnose().checks.query("verdict == 'problem'").at["guide", "finding"]
