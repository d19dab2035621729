import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
import pytest
from support import biases, crossed_ratings, score_coverage, tiny_reviews

import par_ppl as pp
from par_ppl.tables import Z


def test_tables_have_the_users_labels(fitted, corpus):
    expected = {
        "topics": (["topic", "kind", "rank", "word", "probability"], 11 * 15),
        "properties": (["item", "topic", "weight"], 100 * 5),
        "scores": (["item", "aspect", "score"], 100 * 6),
        "users": (["user", "topic", "kind", "value"], 400 * 11),
    }
    for name, (columns, rows) in expected.items():
        table = getattr(fitted, name)()
        assert (list(table), len(table)) == ([*columns, "low", "high"], rows)
        assert table[columns[-1]].between(table["low"], table["high"], inclusive="neither").all()
    assert set(fitted.scores()["item"]) == set(corpus.reviews["item"])
    assert set(fitted.users()["topic"]) == set(fitted.topics()["topic"])
    np.testing.assert_allclose(fitted.properties().groupby("item")["weight"].sum(), 1, atol=1e-5)
    np.testing.assert_allclose(fitted.topics(1000).groupby("topic")["probability"].sum(), 1, atol=1e-5)
    np.testing.assert_allclose(fitted.table("y").groupby("review")["value"].sum(), corpus.tokens.lengths, rtol=1e-4)


def test_an_items_properties_are_what_its_reviews_say(fitted, restaurants):
    topic = pp.match_factors(fitted, restaurants.factors).pairs.set_index("reference").loc["mexican", "topic"]
    words = restaurants.reviews.set_index("item")["text"].str.split().explode()
    said = words.isin(restaurants.factors["property"]["mexican"]).groupby("item").mean()
    weights = fitted.properties().set_index(["topic", "item"]).loc[topic, "weight"]
    assert weights.corr(said) > 0.98


def test_scores_and_their_intervals_hold_the_truth(fitted, restaurants):
    scores = restaurants.beside(fitted)
    assert scores["score"].corr(scores["planted"]) > 0.8
    assert 0.8 < score_coverage(fitted, restaurants) < 0.95


def test_intervals_equal_the_exact_posterior_where_items_are_independent():
    def slopes(data):
        x = data.number("x")
        with numpyro.plate("item", data.n_items):
            level = numpyro.sample("level", dist.Normal())
            slope = numpyro.sample("slope", dist.Normal(jnp.zeros(2), 0.5).to_event(1))
            numpyro.deterministic("item_scores", level[:, None] + slope)
        with numpyro.plate("review", data.n_reviews):
            mean = level[data.item] + slope[data.item, 0] * (1 + x) + slope[data.item, 1]
            numpyro.sample("rating", dist.Normal(mean, 0.8), obs=data.rating)

    reviews = crossed_ratings().reviews.assign(x=np.random.default_rng(0).normal(size=1500))
    fit = pp.fit(slopes, pp.Corpus.from_frame(reviews), progress=False)
    x = ((reviews["x"] - reviews["x"].mean()) / reviews["x"].std(ddof=0))[reviews["item"] == "7"]
    rows = np.column_stack([np.ones(len(x)), 1 + x, np.ones(len(x))])
    covariance = np.linalg.inv(rows.T @ rows / 0.8**2 + np.diag([1, 4, 4]))
    for site, contrasts in ("level", [[1, 0, 0]]), ("item_scores", [[1, 1, 0], [1, 0, 1]]):
        table = fit.table(site).query("item == '7'")
        expected = np.diag(contrasts @ covariance @ np.transpose(contrasts)) ** 0.5
        np.testing.assert_allclose((table["high"] - table["value"]) / Z, expected, rtol=1e-3)


@pytest.mark.parametrize(("model", "options"), [("hft", {}), ("hft", {"documents": "user"}), ("lda", {})])
def test_hft_and_lda_find_the_side_that_their_documents_show(model, options, corpus, restaurants):
    fit = pp.fit(getattr(pp.models, model), corpus, topics=11, progress=False, **options)
    kind = "aspect" if options else "property"
    found = pp.match_factors(fit, {kind: restaurants.factors[kind]}, words=25)
    assert found.recall >= 0.8
    assert set(fit.topics()["kind"]) == set(fit.users()["kind"]) == {"topic"}
    shares = fit.users().groupby("user")["value"] if options else fit.properties().groupby("item")["weight"]
    np.testing.assert_allclose(shares.sum(), 1, atol=1e-5)
    if model == "hft":
        overall = fit.scores().set_index("item")["score"]
        assert overall.corr(restaurants.scores.mean(axis=1)) > 0.85
    else:
        with pytest.raises(pp.InputError, match="cannot predict"):
            fit.predict(corpus.reviews)


def test_a_missing_table_is_explained():
    fit = pp.fit(biases, crossed_ratings(), progress=False)
    with pytest.raises(pp.InputError, match="item_scores"):
        fit.scores()
    with pytest.raises(pp.InputError, match="item_bias, user_bias"):
        fit.table("typo")


def test_matching():
    words = {
        ("p0", "property"): "a b c x",
        ("p1", "property"): "k l m n",
        ("a0", "aspect"): "a b c d",
        ("a1", "aspect"): "k l y z",
    }
    topics = pd.DataFrame(
        [(*key, rank, word) for key, text in words.items() for rank, word in enumerate(text.split(), 1)],
        columns=["topic", "kind", "rank", "word"],
    )
    reference = {"property": {"one": list("abcde"), "unfound": list("qrs")}, "aspect": {"two": list("KLMNO")}}
    matching = pp.match_factors(topics, reference)
    assert (matching.precision, matching.recall) == (3 / 4, 2 / 3)
    assert matching.confusion.to_dict("index") == {
        "property": {"property": 1, "aspect": 1},
        "aspect": {"property": 1, "aspect": 0},
    }
    assert matching.recovered == 1
    assert pp.match_factors(topics, {"property": {"one": ["a"], "two": ["b"]}}).recovered == 1
    assert pp.match_factors(topics, reference, words=2).recall == 0


def test_topics_from_logits_give_nothing_to_padding():
    def logistic(data):
        logits = numpyro.sample("logits", dist.Normal(jnp.zeros(data.n_words), 1).to_event(1))
        words = numpyro.deterministic("background_words", jax.nn.softmax(logits))
        with numpyro.plate("review", data.n_reviews):
            pp.observe_words("w", lambda: (words, ()), data)

    corpus = pp.Corpus.from_frame(tiny_reviews(n=400))
    found = pp.fit(logistic, corpus, progress=False).table("background_words")["value"]
    np.testing.assert_allclose(found, corpus.counts.sum(0) / corpus.counts.sum(), atol=1e-3)
