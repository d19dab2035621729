"""HTML, plots and pyLDAvis."""

import io
import json
import warnings
from dataclasses import replace
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import par_ppl as pp
from par_ppl.diagnosis import Diagnosis
from par_ppl.notebook.cards import diagnosis_card

MARKUP, DOLLARS = "<script>alert(1)</script>", r"$5 \oops{ or $6"


def shown(html):
    """The title, and the cells of each row. A user's markup would show as elements, and not as text."""
    card = ElementTree.fromstring(html)
    return card.findtext("p/strong"), [[cell.text or "" for cell in row] for row in card.iterfind("table/tbody/tr")]


def with_first_word(fit, word):
    """In place of the likeliest word of the first topic."""
    words = fit.encoding.labels["word"]
    labels = fit.encoding.labels | {"word": words.where(words != fit.topics(1)["word"][0], word)}
    return replace(fit, encoding=replace(fit.encoding, labels=labels))


def test_a_corpus_as_html():
    frame = pd.DataFrame({"item": ["a", "b"], "rating": [2, 5]})
    title, rows = shown(pp.Corpus.from_tokens(frame, [[MARKUP, "rare"], [MARKUP]], min_reviews=2)._repr_html_())
    assert title.startswith("2 reviews of 2 items")
    assert dict(rows)["commonest words"] == MARKUP
    assert dict(rows)["ratings"] == "2 to 5, mean 3.50"
    assert "under 2 reviews" in dict(rows)["1"]


def test_a_fit_as_html(small_fit):
    fit = small_fit.rename({"staff": MARKUP}).hide("decor")
    title, rows = shown(fit._repr_html_())
    assert title == repr(fit)
    words = ", ".join(fit.topics(10).query("topic == @MARKUP")["word"])
    assert [MARKUP, "aspect", words] in rows
    assert [row for row in rows if row[0] == "decor"] == [["decor", "hidden", ""]]
    assert "Do not rely" not in fit._repr_html_()
    assert "Do not rely" in replace(fit, status="step limit")._repr_html_()


def test_a_fit_says_what_it_cannot_tell(small_fit):
    unrated = replace(small_fit, encoding=replace(small_fit.encoding, ratings=[]))
    assert "With no ratings" in unrated._repr_html_()
    assert "With no ratings" not in small_fit._repr_html_()


def test_a_diagnosis_as_html():
    checks = pd.DataFrame({"verdict": "problem", "finding": MARKUP, "advice": "Use fewer."}, ["topics"])
    card = diagnosis_card(Diagnosis(checks, pd.DataFrame()))
    assert shown(card) == (
        "Do not rely on this fit yet. Problems: topics.",
        [["topics", "PROBLEM", MARKUP, "Use fewer."]],
    )


PLOTS = {
    "topics": lambda fit, **ax: fit.plot_topics(**ax),
    "topic": lambda fit, **ax: fit.plot_topics(DOLLARS, **ax),
    "scorecard": lambda fit, **ax: fit.plot_scorecard("place 1", **ax),
    "trend": lambda fit, **ax: fit.plot_trend("mexican", group_by="chain", **ax),
    "loss": lambda fit, **ax: fit.plot_loss(**ax),
}


@pytest.mark.parametrize("name", PLOTS)
def test_a_plot_draws_korean_and_dollars_on_the_axes_given(name, small_fit):
    fit = with_first_word(small_fit, "맛있다").rename({"price": DOLLARS, "staff": "직원 친절"})
    settings, figures, ax = matplotlib.rcParams.copy(), pyplot.get_fignums(), Figure().subplots()
    assert PLOTS[name](fit, ax=ax) is ax
    with warnings.catch_warnings(action="error"):  # as a missing glyph gives
        ax.figure.savefig(io.BytesIO(), dpi=30)
    assert (matplotlib.rcParams, pyplot.get_fignums()) == (settings, figures)
    assert name == "loss" or DOLLARS in [text.get_text() for text in ax.findobj(matplotlib.text.Text)]


def test_the_scorecard_plot_has_the_tables_figures(small_fit):
    ax = small_fit.plot_scorecard("place 1")
    card = small_fit.scorecard("place 1").set_index("aspect").loc[[text.get_text() for text in ax.get_yticklabels()]]
    [(points, _, [bars])] = ax.containers
    np.testing.assert_allclose(points.get_xydata().astype(float), np.c_[card["score"], range(4)])
    np.testing.assert_allclose(np.array(bars.get_segments())[..., 0], card[["low", "high"]])
    np.testing.assert_allclose(ax.lines[-1].get_xdata(), card["competitors"])
    assert [text.get_text() for text in ax.texts] == [f"{line.rank} of {line.of}" for line in card.itertuples()]
    assert ax.get_title() == "Japanese house 1"
    pyplot.close(ax.figure)


def test_a_model_without_sentences_has_its_scores_plotted(fitted):
    [(points, _, _)] = fitted.plot_scorecard("restaurant 7", ax=Figure().subplots()).containers
    assert list(points.get_xdata()) == sorted(fitted.scores().query("item == 'restaurant 7'")["score"], reverse=True)


def test_a_trend_leaves_room_for_the_periods_with_no_reviews(small_fit):
    line = small_fit.plot_trend("place 0", "staff", "quarter", ax=Figure().subplots()).lines[-1]
    assert list(line.get_xdata()) == [0, 1, 2, 4, 5, 6]
    assert list(line.get_ydata()) == small_fit.trend("place 0", "staff", "quarter")["score"].tolist()


def test_pyldavis_keeps_the_topics_order_names_and_sizes(fitted, corpus):
    fit = with_first_word(fitted, MARKUP).hide(fitted.topic_names("aspect_words")[0])
    prepared, topics = fit.to_pyldavis(lambda_step=0.5), fit.topics(1)
    assert MARKUP not in prepared.to_json()
    places = json.loads(prepared.to_json(), parse_constant=pytest.fail)["mdsDat"]
    assert places["name"] == topics["topic"].tolist()
    assert [prepared.sorted_terms(number)["Term"].iloc[0] for number in places["topics"]] == topics["word"].tolist()
    totals = prepared.topic_info.groupby("Term")["Total"].max()
    assert totals["waiter"] == pytest.approx(corpus.frequency[corpus.vocabulary.get_loc("waiter")], rel=0.05)
    by_size = fit.to_pyldavis(lambda_step=0.5, sort_topics=True).topic_coordinates
    assert by_size["name"].tolist() == [places["name"][n] for n in np.argsort(places["Freq"])[::-1]]
