import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
import pytest
from support import biases, crossed_ratings

import par_ppl as pp
from par_ppl import prediction
from par_ppl.tables import Z


def test_par_predicts_its_formula_and_the_prior_for_strangers(fitted):
    v = {name: table.value for name, table in fitted.tables.items()}
    user, item = fitted.encoding.labels["user"][-1], fitted.encoding.labels["item"][-1]
    found = fitted.predict([(user, item), ("new", item), (user, "new"), ("new", "new")])
    strengths, tastes = v["item_strengths"][-1], v["user_tastes"][-1]
    of_item, of_user = v["item_bias"][-1], v["user_bias"][-1]
    expected = [
        of_item + of_user + v["item_properties"][-1] @ tastes + v["user_aspects"][-1] @ strengths,
        of_item + strengths.mean(),
        of_user + tastes.mean(),
        0,
    ]
    np.testing.assert_allclose(found["prediction"], v["bias"] + np.array(expected), atol=1e-3)
    assert found[["known_user", "known_item"]].to_numpy().tolist() == [[1, 1], [0, 1], [1, 0], [0, 0]]


def test_intervals_add_the_priors_spread():
    fit = pp.fit(biases, crossed_ratings(), progress=False)
    found = fit.predict([("new", "new"), ("new", fit.encoding.labels["item"][0])])
    variances = 0.8**2 + 0.4**2 + np.array([0.6, fit.tables["item_bias"].spread[0]]) ** 2
    np.testing.assert_allclose(found["high"] - found["prediction"], Z * variances**0.5, rtol=1e-4)


def test_a_strangers_share_has_its_priors_mean():
    def model(data):
        with numpyro.plate("user", data.n_users):
            share = numpyro.sample("share", dist.Beta(2.0, 6.0))
        with numpyro.plate("review", data.n_reviews):
            numpyro.sample("rating", dist.Normal(1 + 4 * share[data.user], 0.8), obs=data.rating)

    found = pp.fit(model, crossed_ratings(), progress=False).predict([("new", "new")])
    np.testing.assert_allclose(found["prediction"], 1 + 4 * 2 / 8, atol=1e-4)


def test_rows_keep_their_order_stay_in_the_scale_and_ignore_each_other(fitted, corpus):
    rows = corpus.reviews.sample(frac=1, random_state=0).rename(columns={"user": "Reviewer ID"})
    found = fitted.predict(rows.assign(rating="not read"))
    assert found.index.equals(rows.index)
    assert found["item"].equals(rows["item"])
    assert (found["low"].min(), found["high"].max()) == (1, 5)
    assert found["prediction"].between(found["low"], found["high"]).all()
    pd.testing.assert_frame_equal(fitted.predict(rows.iloc[5000:5002]), found.iloc[5000:5002], atol=1e-5)
    assert fitted.predict([]).empty
    assert fitted.predict({"user": "diner 1", "item": "restaurant 1"})["known_user"].tolist() == [True]
    with pytest.raises(pp.InputError, match="list of pairs"):
        fitted.predict(("ab", "cd"))


def test_held_out_ratings(restaurants):
    train, held_out = restaurants.reviews[:5000], restaurants.reviews[5000:]
    fit = pp.fit(pp.models.par, pp.Corpus.from_frame(train), properties=5, aspects=6, progress=False)
    found = fit.predict(held_out)
    rounding = 1 / 12
    assert (found["prediction"] - held_out["rating"]).std() < 1.15 * (0.5**2 + rounding) ** 0.5
    assert held_out["rating"].between(found["low"], found["high"]).mean() > 0.9
    assert held_out["rating"].between(found["low"], found["high"], inclusive="neither").mean() < 0.9  # whole stars


def test_a_rating_that_the_model_rescales_comes_back_in_rating_points():
    def standardised(data):
        with numpyro.plate("item", data.n_items):
            level = numpyro.sample("level", dist.StudentT(5, 0, 10))
        with numpyro.plate("review", data.n_reviews):
            numpyro.sample("rating", dist.Normal(level[data.item]), obs=(data.rating - 3) / data.rating_sd)

    corpus = crossed_ratings()
    means = corpus.reviews.groupby("item")["rating"].mean()
    found = pp.fit(standardised, corpus, progress=False).predict([("", item) for item in [*means.index, "new"]])
    np.testing.assert_allclose(found["prediction"], [*means, 3], atol=0.01)


def test_a_category_is_labelled_and_an_unseen_one_gets_the_prior():
    def by_style(data):
        style, n_styles = data.category("style")
        effect = numpyro.sample("effect", dist.Normal(3, 10).expand([n_styles]).to_event(1))
        with numpyro.plate("review", data.n_reviews):
            numpyro.sample("rating", dist.Normal(effect[style]), obs=data.rating)

    reviews = pd.DataFrame(
        {"user": 1, "item": 1, "text": "", "style": ["ale", "07", None] * 50, "rating": [1, 2, 5] * 50}
    )
    fit = pp.fit(by_style, pp.Corpus.from_frame(reviews), progress=False)
    expected = {"ale": 1, "07": 2, "(missing)": 5, "(unseen)": 3}
    assert fit.table("effect").set_index("style")["value"].to_dict() == pytest.approx(expected, abs=0.02)
    found = fit.predict({"user": 1, "item": 1, "style": ["ale", "7", None]})
    np.testing.assert_allclose(found["prediction"], [1, 3, 5], atol=0.02)
    with pytest.raises(pp.InputError, match="No column is called 'style'"):
        fit.predict([(1, 1)])


def bent(data):
    with numpyro.plate("item", data.n_items):
        level = numpyro.sample("level", dist.Normal(0, 2))
    with numpyro.plate("review", data.n_reviews):
        numpyro.sample("rating", dist.Normal(1 + 4 * jax.nn.sigmoid(level[data.item])), obs=data.rating)


@pytest.mark.parametrize("linear", [True, False])
def test_many_pairs_get_what_few_would(linear, fitted, monkeypatch):
    fit = fitted if linear else pp.fit(bent, crossed_ratings(200, 40, 20), progress=False)
    ids, rng = fit.encoding.labels, np.random.default_rng(0)
    pairs = pd.DataFrame({side: rng.choice([*ids[side], "new"], 70_000) for side in ("user", "item")})
    few, real, sizes = fit.predict(pairs[::20]), prediction.forecast, []
    monkeypatch.setattr(prediction, "forecast", lambda *given: sizes.append(len(given[2])) or real(*given))
    pd.testing.assert_frame_equal(fit.predict(pairs)[::20], few, atol=1e-4)
    assert sum(sizes) < 3000  # a sample, and each other pair once
