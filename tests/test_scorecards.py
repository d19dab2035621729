"""SPAR's answers against a planted truth."""

import io
import subprocess
import sys
import unicodedata
from dataclasses import replace

import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
import pytest
from planted import ASPECTS, CUISINES, SEEDS, WEIGHTS, planted
from support import command

import par_ppl as pp
from par_ppl.dates import as_dates
from par_ppl.fitting import pose
from par_ppl.opinions.sub_ratings import learn_sub_ratings
from par_ppl.settings import Settings

REVIEWS, TRUTH = planted()
HOW = {"properties": 3, "aspects": 4, "aspect_words": SEEDS, "progress": False}
ALL_SEEDS = SEEDS | {"parking": ["garage"]}


@pytest.fixture(scope="module")
def corpus():
    return pp.Corpus.from_frame(REVIEWS)


@pytest.fixture(scope="module")
def found(corpus):
    return pp.fit(pp.models.spar, corpus, group_by="chain", **HOW)


@pytest.fixture(scope="module")
def fit(found):
    return found.rename({found.tag("garage valet")["aspect"].item(): "parking"})


def agreement(fit, items=TRUTH.index[1:]):
    return fit.scores().pivot(index="item", columns="aspect", values="score").loc[items].corrwith(TRUTH).dropna()


def test_properties_aspects_and_filler_are_told_apart(found):
    topics = found.topics(6).groupby(["kind", "topic"])["word"].agg(set)
    assert all(topics["aspect", name] == set(ASPECTS[name]) for name in SEEDS)
    [label] = set(topics["aspect"].index) - set(SEEDS)
    assert set(label.split("/")) < topics["aspect", label] == set(ASPECTS["parking"])
    assert all(any(top < set(words) for top in topics["property"]) for words in CUISINES.values())


def test_scores_follow_the_truth_even_where_the_rating_does_not(fit):
    assert len(agreement(fit)) == 4
    assert agreement(fit).min() > 0.85


def test_svi_gives_the_same_scores_and_can_be_added_to(corpus, fit):
    varied = pp.fit(pp.models.spar, corpus, "svi", **HOW)
    np.testing.assert_allclose(varied.scores()["score"], fit.scores()["score"], atol=0.02)
    grown = varied.fold_in(REVIEWS.query("item == 'place 1'").assign(item="new"))
    assert grown.predict([("diner 1", "new"), ("diner 1", "place 1")])["prediction"].diff().abs()[1] < 0.15


@pytest.mark.filterwarnings("ignore::par_ppl.ConvergenceWarning")
def test_nuts_samples_topics_that_are_drawn_by_sentence():
    """One topic a sentence, with nothing shared between them, so the exact posterior is a Dirichlet."""

    def model(data):
        with numpyro.plate("topic", 2):
            words = numpyro.sample("topic_words", dist.Dirichlet(np.ones(data.n_words)))
        with numpyro.plate("review", data.n_reviews):
            pp.observe_words("w", lambda: (words, numpyro.sample("z", dist.Bernoulli(0.5))), data, per="sentence")

    frame = pd.DataFrame({"user": range(9), "item": 0, "rating": 1, "text": "aa bb aa aa bb aa. cc dd cc dd cc dd"})
    fit = pp.fit(model, pp.Corpus.from_frame(frame), "nuts", chains=1, warmup=100, draws=300, progress=False)
    expected = np.array([[1, 1, 28, 28], [37, 19, 1, 1]]) / 58
    np.testing.assert_allclose(sorted(fit.tables["topic_words"].value.tolist()), expected, atol=0.015)
    assert fit.tag(["aa bb", "dd cc", "aa"])["aspect"].factorize()[0].tolist() == [0, 1, 0]
    assert len(fit.scores()) == 2


def test_sub_ratings_are_read_only_when_asked_for_and_help_every_item(corpus):
    how = HOW | {"aspect_words": ALL_SEEDS}
    plain = pp.fit(pp.models.spar, pp.Corpus.from_frame(REVIEWS.assign(parking="not a number")), **how)
    with pytest.warns(pp.UnusedWarning, match="no sub-ratings: staff, price, decor"):
        told = pp.fit(pp.models.spar, corpus, sub_ratings=True, **how)
    withheld, given = TRUTH.index[2::2], TRUTH.index[1::2]
    assert agreement(told, given)["parking"] > agreement(plain, given)["parking"]

    def error(fit):
        scores = fit.scores().query("aspect == 'parking'").set_index("item")["score"]
        return (scores - TRUTH["parking"])[withheld].std()

    assert error(told) < error(plain)


def test_a_scorecard_ranks_among_items_of_its_kind(fit):
    rivals = fit.competitors("Japanese house 1", 19)
    assert set(rivals["item"]) == {f"place {n}" for n in range(4, 60, 3)}
    scores = fit.scores().pivot(index="item", columns="aspect", values="score").loc[["place 1", *rivals["item"]]]
    card = fit.scorecard("place 1", 19).set_index("aspect")
    assert card["rank"].to_dict() == scores.rank(ascending=False).iloc[0].to_dict()
    assert set(card["of"]) == {20}
    assert fit.scorecard("japanese HOUSE 1", ["place 1", "place 2"])["of"].tolist() == [2] * 4


def test_side_by_side(fit):
    best, worst = (TRUTH["price"][1:].idxmax(), TRUTH["price"][1:].idxmin())
    one, other = (fit.versus(*pair).set_index("aspect") for pair in ((worst, best), (best, worst)))
    assert (one.at["price", "verdict"], other.at["price", "verdict"]) == ("loses", "wins")
    np.testing.assert_allclose(one["chance_behind"] + other["chance_behind"], 1)


def test_importance_follows_the_weights_in_the_rating(fit):
    effects = fit.importance().set_index("aspect")["effect"][list(ASPECTS)]
    assert np.corrcoef(effects, WEIGHTS)[0, 1] > 0.97


def test_a_trend_shows_the_fall_and_leads_to_its_sentences(fit):
    before, after = fit.trend("place 0", "staff").itertuples()
    assert (before.period, after.period) == ("2022", "2023")
    assert after.high < before.low
    said = fit.sentences("place 0", "staff", "2023")
    assert said["review"].nunique() == after.mentions
    assert said["sentiment"].mean() < 0 < fit.sentences("place 0", "staff", "2022")["sentiment"].mean()
    assert all(line.sentence in REVIEWS["text"][line.review] for line in said.itertuples())
    steady = fit.trend("place 1").pivot(index="period", columns="aspect")
    assert (steady["high"].min() > steady["low"].max()).all()


def test_groups_pool_their_items(fit):
    scores = fit.scores(group_by="Chain").set_index(["item", "aspect"])
    chains = fit.scores().assign(item=lambda table: table["item"].map(REVIEWS.groupby("item")["chain"].first()))
    assert scores["mentions"].to_dict() == chains.groupby(["item", "aspect"])["mentions"].sum().to_dict()
    assert fit.scorecard("mexican", group_by="chain")["of"].tolist() == [3] * 4
    with pytest.raises(pp.InputError, match="They are: chain"):
        fit.scores(group_by="brand")


def test_tags(fit):
    tags = fit.tag(["The crew was grum. Lovely candles!", None, "The valet was not bad"])
    assert tags[["row", "aspect"]].to_numpy().tolist() == [[0, "staff"], [0, "decor"], [2, "parking"]]
    assert np.sign(tags["sentiment"]).tolist() == [-1, 1, 1]
    assert fit.tag(["valet and crew. valet", ""], "Staff,price", split=False)["aspect"][0] == "staff"
    assert fit.tag("The waiter: valet, curb, lot and meter")["aspect"].item() == "staff"
    assert fit.hide("staff").tag(["The crew", "xyzzy"])["aspect"].tolist() == ["", ""]
    assert fit.tag([]).dtypes.equals(tags.dtypes)


@pytest.mark.filterwarnings("ignore::par_ppl.UnusedWarning")
def test_a_new_item_is_folded_in_and_the_rest_is_held(fit):
    copy = REVIEWS.query("item == 'place 1'").assign(item="new", user=None, item_name=None)
    rival = "The waiter was lovely. This place has a friendlier waiter than Zeta."
    grown = fit.fold_in(pd.concat([copy, pd.DataFrame({"item": ["thin"], "text": rival})]))
    assert grown.properties()[: len(fit.properties())].equals(fit.properties())
    assert grown.competitors("new", 1)["likeness"].item() > 0.99
    assert grown.versus("new", "place 1")["difference"].abs().max() < 0.01
    card = grown.scorecard("thin")
    assert card["rank"].isna().all()
    assert set(card["note"]) == set(grown.versus("thin", "new")["verdict"]) == {"too few mentions"}
    assert grown.comparisons("thin")[["aspect", "preferred", "object"]].to_numpy().tolist() == [
        ["staff", "This place", "Zeta"]
    ]
    with pytest.raises(pp.InputError, match="already has"):
        grown.fold_in(copy)


@pytest.mark.filterwarnings("ignore::par_ppl.UnusedWarning")
def test_what_counts_as_a_review_that_the_fit_has(fit):
    stars = pd.DataFrame({"item": "place 1", "rating": [5, 5], "text": ["", "Great!"], "Review date": "2024-01-01"})
    again = REVIEWS[:3].assign(text=REVIEWS["text"] + " ")
    copies = pd.DataFrame({"user": "fan", "item": ["place 1"] * 9, "rating": 5, "text": "The waiter was great"})
    grown = fit.fold_in(stars).fold_in(pd.concat([stars, again, copies]).drop(columns="Review date"))
    assert len(grown.rows) == len(fit.rows) + 4 + 9
    assert (grown.scores("place 1", "staff")["mentions"] - fit.scores("place 1", "staff")["mentions"]).item() == 1
    assert grown.trend("place 1")["period"].max() == "2024"
    with pytest.raises(pp.InputError, match="out of 5"):
        fit.fold_in(stars.assign(rating=80))


def test_a_handful_of_texts_gives_scores_on_the_scale(fit):
    heard = fit.opinions.heard._replace(weight=fit.opinions.heard.weight * (np.arange(len(REVIEWS)) < 3)[:, None])
    assert replace(fit, opinions=replace(fit.opinions, heard=heard)).scores()["score"].abs().max() < 4


@pytest.mark.parametrize(("stray", "times"), [(55, 1), (6, 1), (99, 500)])
def test_a_sub_rating_off_its_scale_is_refused(stray, times, fit):
    reviews = REVIEWS.assign(parking=REVIEWS["parking"].mask(REVIEWS.index < times, stray))
    with pytest.raises(pp.InputError, match="not a rating out of 5"):
        learn_sub_ratings(reviews, ["parking"], fit.rows)
    single, double = (
        learn_sub_ratings(REVIEWS.assign(parking=n * REVIEWS["parking"]), ["parking"], fit.rows) for n in (1, 2)
    )
    np.testing.assert_array_equal(single.observed, double.observed)


def test_renamed_and_hidden_topics_are_saved(fit, tmp_path):
    fit.hide("decor").rename({"Decor": "looks", "staff": "people"}).save(tmp_path / "f")
    loaded = pp.load(tmp_path / "f")
    assert set(loaded.scores()["aspect"]) == set(loaded.importance()["aspect"]) == {"people", "price", "parking"}
    assert "looks" not in {*loaded.topics()["topic"], *loaded.users()["topic"], *loaded.tag("candles")["aspect"]}
    assert loaded.unhide("looks").scores()["score"].equals(fit.scores()["score"])
    with pytest.raises(pp.InputError, match="not 'price'"):
        fit.rename({"staff": "price"})


def test_seed_words_as_people_type_them(corpus, tmp_path):
    text = '\ufeff[aspects]\r\n직원 태도 = [“Waiters’s”, "WAITER", "the", "valet crew"]'
    text += '\r\n\r\n# cost\r\nprice = ["bill", "dollars",]\r\n'
    (path := tmp_path / "a.toml").write_bytes(unicodedata.normalize("NFD", text).encode())
    with pytest.warns(pp.UnusedWarning, match="'직원 태도'.*: Waiters’s, the, valet crew"):
        encoding = pose(pp.models.spar, corpus, {"aspect_words": path}, Settings()).encoding
    assert encoding.topic_names == {"aspect": ["직원 태도", "price"]}
    assert [list(corpus.vocabulary[row > 0]) for row in encoding.word_priors["seeds"]] == [
        ["waiter"],
        ["bill", "dollars"],
    ]


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("spar", {"aspect_words": {"a": ["xyzzy"]}}, "needs a word"),
        ("spar", {"aspect_words": SEEDS, "aspects": 2}, "more aspects"),
        ("spar", {"aspect_words": SEEDS, "sub_ratings": True}, "named as an aspect"),
        ("par", {"aspect_words": SEEDS}, "takes no aspect words"),
        ("par", {"group_by": "chain"}, "such as spar"),
    ],
)
def test_options_that_cannot_be_honoured_are_refused(model, options, message, corpus):
    with pytest.raises(pp.InputError, match=message):
        pp.fit(getattr(pp.models, model), corpus, **options)


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-02-01", "2024-01-31"],
        ["1/2/2024", "31/1/2024"],
        ["2/1/2024 9:00", "1/31/2024 9:00"],
        ["2024. 2. 1.", "2024년 1월 31일"],
        ["2024-02-01T00:30+09:00", "2024-01-31T23:00:00Z"],
        [1706745600, 1706659200],
        ["February 1, 2024", "January 31, 2024"],
    ],
)
def test_dates_as_people_save_them(cells):
    assert as_dates(pd.Series([*cells, None])).dt.strftime("%m-%d").fillna("").tolist() == ["02-01", "01-31", ""]


def test_the_commands(fit, tmp_path):
    def table(*arguments):
        return pd.read_csv(io.StringIO(command(*arguments, "--csv", cwd=tmp_path).stdout))

    REVIEWS.to_csv(tmp_path / "r.csv", index=False)
    (tmp_path / "a.toml").write_text("\n".join(f"{name} = {words}" for name, words in SEEDS.items()))
    counts = "--properties", 3, "--aspects", 4, "--group-by", "chain", "--polarity", "valet=complaint"
    command("fit", "r.csv", "--aspect-words", "a.toml", *counts, "--out", "f", cwd=tmp_path)
    command("edit", "f", "--rename", "staff=people", "--hide", "decor", cwd=tmp_path)
    scores = table("show", "f", "scores", "--group-by", "chain")
    assert list(scores)[:5] == ["item", "aspect", "score", "low", "high"]
    assert len(scores) == 9
    (tmp_path / "t.txt").write_text("=The crew. The valet.\n")
    tags = table("tag", "f", "t.txt")
    assert list(tags) == ["row", "sentence", "aspect", "probability", "sentiment"]
    assert (tags["sentence"][0], tags["aspect"][0], tags["sentiment"][1] < -0.5) == ("'=The crew.", "people", True)
    worst = TRUTH["staff"][1:].idxmin()
    assert "people: " in command("scorecard", "f", worst, cwd=tmp_path).stdout.partition("\n\n")[2]
    assert "takes no --item" in command("show", "f", "users", "--item", worst, cwd=tmp_path, expect=1).stderr
    code = (
        "import sys, par_ppl.cli as c; sys.exit(c.main(['versus', 'f', 'place 1', 'place 2']) or 'jax' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=False).returncode == 0
