"""Files that lack a user, an item, ratings or text, against the planted truth."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from planted import SEEDS, planted

import par_ppl as pp
from par_ppl.gaps import cannot_tell
from par_ppl.opinions.pooling import standing
from par_ppl.opinions.record import Heard, SubRatings
from par_ppl.posing import pose
from par_ppl.settings import Settings

REVIEWS, TRUTH = planted()
HOW = {"properties": 3, "aspects": 4, "aspect_words": SEEDS, "progress": False}  # the scorecards' tests compile this
FEW = REVIEWS[["user", "item", "rating", "text"]][:40]


def build(way, frame, folder):
    frame.to_csv(folder / "a.csv", index=False)
    return pp.Corpus.stream(folder / "a.csv") if way == "stream" else pp.Corpus.from_frame(frame)


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.mark.filterwarnings("error::par_ppl.UnusedWarning")
@pytest.mark.parametrize("way", ["memory", "stream"])
@pytest.mark.parametrize("role", list(FEW))
def test_an_absent_column_is_noted_and_one_that_may_be_it_is_named(way, role, tmp_path):
    corpus = build(way, FEW.drop(columns=role), tmp_path)
    users, items = (FEW[side].nunique() for side in ("user", "item"))
    assert (len(corpus.users), len(corpus.items)) == (40 if role == "user" else users, 1 if role == "item" else items)
    assert any(f"no {role}" in note and count == 40 for note, count in corpus.notes.items())
    with pytest.raises(pp.InputError if role == "text" else pp.UnusedWarning, match=f"'odd'.*--{role}-column"):
        build(way, FEW.rename(columns={role: "odd"}), tmp_path)


@pytest.mark.filterwarnings("ignore::par_ppl.UnusedWarning")
@pytest.mark.parametrize("absent", [[], ["user"], ["user", "item"]])
def test_a_row_of_totals_is_no_review(absent):
    frame = FEW.drop(columns=absent).assign(number="1").iloc[:, [-1, *range(4 - len(absent))]]
    totalled = pd.concat([frame, pd.DataFrame({"number": ["Total"], "rating": 120})], ignore_index=True)
    assert pp.Corpus.from_frame(totalled).reviews["rating"].tolist() == FEW["rating"].tolist()


def test_a_total_under_the_texts_is_told_from_a_review_that_says_average():
    frame = pd.DataFrame({"review": ["Fine food", "Dull food", "Average", "Total"], "rating": [5, 3, 3, 11]})
    assert pp.Corpus.from_frame(frame).reviews["rating"].tolist() == [5, 3, 3]


@pytest.fixture(scope="module")
def unrated():
    return pp.fit(pp.models.spar, pp.Corpus.from_frame(REVIEWS[["user", "item", "text", "date"]]), **HOW)


def test_without_ratings_scores_come_from_the_words(unrated):
    fit = unrated
    scores = fit.scores().pivot(index="item", columns="aspect", values="score")
    assert scores[list(SEEDS)].corrwith(TRUTH[list(SEEDS)]).min() > 0.7
    assert scores.abs().max(axis=None) < 1
    assert fit.trend("place 0", "staff")["score"].diff()[1] < -0.2
    assert list(cannot_tell(fit)) == ["rating"]
    with pytest.raises(pp.InputError, match="had none"):
        fit.predict([("diner 1", "place 1")])


def test_added_reviews_may_name_their_dates_otherwise(unrated):
    more = REVIEWS.query("item == 'place 1'")[["user", "text"]].assign(item="new", day="2030-01-31")
    assert set(unrated.fold_in(more, date="day").trend("new")["period"]) == {"2030"}


def of_one_item(fit, **opinions):
    return replace(
        fit,
        encoding=replace(fit.encoding, labels=fit.encoding.labels | {"item": pd.Index(["x"])}, ratings=[1.0, 5.0]),
        rows=replace(fit.rows, item=fit.rows.item * 0, rating=REVIEWS["rating"].to_numpy()),
        opinions=replace(fit.opinions, **opinions),
    )


def test_one_items_sub_ratings_tell_what_sentiment_is_worth(unrated):
    """Half a point, here. The second aspect is liked more by 0.8, and the first is rated 0.2 above what is said."""
    rng, shape = np.random.default_rng(0), (len(REVIEWS), 4)
    sentiment = rng.normal([0, 0.8, 0, 0], 0.3, shape)
    observed = 0.2 + (sentiment[:, :1] - sentiment.mean(1, keepdims=True)) / 2 + rng.normal(0, 0.05, (shape[0], 1))
    told = SubRatings(np.array([0]), ("staff",), np.array([5.0]), None, observed, observed * 0)
    fit = of_one_item(unrated, heard=Heard(np.ones(shape), sentiment, np.ones(shape, bool)), sub_ratings=told)
    scores = fit.scores()
    np.testing.assert_allclose(scores["score"], [0.1, 0.3, -0.1, -0.1], atol=0.02)
    np.testing.assert_allclose((scores["high"] - scores["score"])[1:], 1.645 * 0.2, rtol=0.1)


def test_one_items_aspects_are_measured_from_its_own_average(unrated):
    """The fit's reviews are all given to one item, whose staff are then liked less by 0.3."""
    heard = unrated.opinions.heard
    fit = of_one_item(unrated, heard=heard._replace(sentiment=heard.sentiment - [0.3, 0, 0, 0]))
    scores = fit.scores().set_index("aspect")
    np.testing.assert_allclose(scores["score"], [-0.225, 0.075, 0.075, 0.075], atol=0.04)
    assert scores.at["staff", "high"] < 0
    assert fit.trend(aspect="staff")["score"].mean() == pytest.approx(scores.at["staff", "score"], abs=0.02)
    assert "in sentiment" in cannot_tell(fit)["item"]


def test_one_item_has_one_property():
    corpus = pp.Corpus.from_frame(FEW[["rating", "text"]])
    assert pose(pp.models.spar, corpus, {}, Settings()).options == {"properties": 1}
    with pytest.raises(pp.InputError, match="only one item"):
        pp.fit(pp.models.hft, corpus)


def test_an_aspect_of_few_mentions_stands_near_the_average():
    values = np.random.default_rng(0).normal([0.5, -0.5, 2], 1, (2000, 3))
    mean, variance = standing(values, np.column_stack([np.ones((2000, 2)), np.arange(2000) < 1]), 0.1)
    np.testing.assert_allclose(mean[:2], values.mean(0)[:2], atol=0.005)
    np.testing.assert_allclose(variance, [1 / 2000, 1 / 2000, 0.2], rtol=0.15)
    assert mean[2] == pytest.approx(values[0, 2] * 0.2, rel=0.15)


def test_without_text_the_ratings_are_fitted(tmp_path):
    corpus = pp.Corpus.from_frame(REVIEWS[["item", "rating"]])
    pp.fit(pp.models.spar, corpus, progress=False).save(tmp_path / "a.fit")
    fit = pp.load(tmp_path / "a.fit")
    means = REVIEWS.groupby("item")["rating"].mean()
    assert (fit.scores().set_index("item")["score"] - (means - means.mean())).abs().max() < 0.2
    assert list(cannot_tell(fit)) == ["text", "user"]
    with pytest.raises(pp.InputError, match="have no text"):
        pp.fit(pp.models.spar, corpus, aspects=4)
