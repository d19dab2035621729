import itertools
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import par_ppl as pp
from par_ppl import english_words, text
from par_ppl.corpus import read_new
from par_ppl.encoding import Covariate, Encoding
from par_ppl.markup import all_without_markup


def frame(*rows):
    return pd.DataFrame(rows, columns=["user", "item", "rating", "text"])


def pieces(tokens, offsets):
    return [" ".join(tokens.vocabulary[tokens.words[a:b]]) for a, b in itertools.pairwise(offsets)]


@pytest.mark.parametrize(
    ("written", "words"),
    [
        ("The HOTEL's staff—didn’t care,really", "the hotel staff , didn't care , really"),
        ("cafe\u0301 CAFÉ ｗｉｆｉ", "café café wifi"),
        ("a 5 star, 2nd 'floor' $100 😀", "star , 2nd floor"),
        ("good<br />view &amp; <b>bed</b> http://example.com/x", "good view bed"),
        ("guitarr&oacute;n didn&#8217;t, sweet&sour; ok", "guitarrón didn't , sweet sour , ok"),
        ("non\u00a0breaking\tcom\u00adfort", "non breaking comfort"),
        ("", ""),
        (" ...", ""),
    ],
)
def test_english_words(written, words):
    tokens = english_words.tokenize_english(pd.Series(["", written, "end"]))
    assert pieces(tokens, tokens.text_offsets) == ["", words, "end"]


@pytest.mark.parametrize(
    ("saved", "seen"),
    [
        ("&#34;12&quot; &amp; caf&eacute;&#x21;&nbsp;It&#146;s", '"12" & café! It’s'),
        ("&amp;quot;a&amp;amp;b&lt;br /&gt;", '"a&b\n'),
        ('a<br />b<BR>c</p><a href="http://a.example/?b=1&amp;c=2">Li<b>nk</b></a>', "a\nb\nc\nLink"),
        ("&lt;script&gt;&#27;[2J&#55357;", "<script>[2J\ufffd"),
        *((text, text) for text in ["R&D; AT&T a&copy b&notes; a.example/?a=1&reg=1", "<a bit sweet> a<b, c>d <3"]),
    ],
)
def test_a_web_pages_markup(saved, seen):
    texts = pd.Series(["", saved, "a & b"], [2, 0, 0])
    assert all_without_markup(texts).tolist() == ["", seen, "a & b"]
    assert texts.iloc[1] == saved


def test_sentences():
    tokens = pp.Corpus.from_frame(frame((1, 1, 5, "Big room.Nice bed! It is.\nQuiet"), (2, 1, 5, "Cheap? yes"))).tokens
    assert pieces(tokens, tokens.sentence_offsets) == ["big room", "nice bed", "quiet", "cheap"]


@pytest.mark.parametrize(("preset", "min_reviews", "min_words"), [("paper", 10, 30), ("default", 2, 0)])
def test_presets_against_plain_python(preset, min_reviews, min_words, monkeypatch):
    monkeypatch.setattr(english_words, "BLOCK", 64)
    monkeypatch.setattr(text, "BLOCK_WORDS", 100)
    rng = np.random.default_rng(0)
    texts = [[f"w{n}" for n in rng.zipf(1.4, rng.integers(60))] for _ in range(600)]
    corpus = pp.Corpus.from_frame(frame(*((n, 0, 3, " the ".join(t)) for n, t in enumerate(texts))), preset=preset)
    reviews_of = Counter(word for words in texts for word in set(words))
    kept = {n: [word for word in words if reviews_of[word] >= min_reviews] for n, words in enumerate(texts)}
    kept = {n: words for n, words in kept.items() if len(words) >= min_words}
    assert corpus.reviews.index.tolist() == list(kept)
    assert pieces(corpus.tokens, corpus.tokens.text_offsets) == [" ".join(words) for words in kept.values()]
    assert corpus.counts.toarray().tolist() == [[words.count(w) for w in corpus.vocabulary] for words in kept.values()]
    assert corpus.notes.get("rows dropped for having under 30 words", 0) == 600 - len(kept)


def test_a_repeated_text_counts_its_words_once_and_its_ratings_all():
    rows = (
        ("a", "x", 5, "Great fries"),
        ("a", "y", 4, "great  fries!"),
        ("a", "x", 5, "Great fries"),
        ("b", "x", 1, "Great fries"),
    )
    corpus = pp.Corpus.from_frame(frame(*rows), min_words=2)
    assert corpus.tokens.lengths.tolist() == [2, 0, 0, 2]
    assert corpus.reviews["rating"].tolist() == [5, 4, 5, 1]
    assert "2 repeats" in repr(corpus)


def test_every_row_is_accounted_for():
    rows = (
        ("007", "x", 5, None),
        ("7", " ", 5, "ok"),
        ("7", "x", None, ""),
        (None, "x", "N/A", "ok"),
        ("", "x", 2, "ok"),
    )
    corpus = pp.Corpus.from_frame(frame(*rows))
    assert corpus.users.tolist() == ["007", "(anonymous 1)", "(anonymous 2)"]
    assert corpus.notes == {
        "rows dropped for having no item": 1,
        "rows dropped for having neither rating nor text": 1,
        "reviews with no user, each given one of its own": 2,
        "reviews kept with no rating": 1,
        "reviews kept with no words to count": 1,
    }


def test_topics_suit_the_size(corpus):
    assert Encoding.of(pp.Corpus.from_frame(corpus.reviews[:100])).suggested_topics == 6
    assert Encoding.of(corpus).suggested_topics == 18


def test_dates_read_alike_as_text_and_are_never_guessed():
    typed = pd.DataFrame({"date": ["2020-01-01", "2020-01-03T00:00:00Z", ""]})
    parsed = pd.DataFrame({"date": pd.to_datetime(["2020-01-01", "2020-01-03", None])})
    for learned, used in itertools.product([typed, parsed], repeat=2):
        assert Covariate.learn(learned, "date", "number").encode(used).tolist() == [-1, 1, 0]
    with pytest.raises(pp.InputError, match="'01/02/2024'"):
        Covariate.learn(pd.DataFrame({"date": ["01/02/2024"]}), "date", "number")


def test_given_words_are_taken_as_they_are():
    lists = [["the", "A b", "the"], [], ["the", "A b", "the"], ["", "x\0y", "x\0z", "\ud800"]]
    corpus = pp.Corpus.from_tokens(pd.DataFrame(index=[3, 3, 1, 0]), iter(lists))
    assert corpus.vocabulary.tolist() == ["", "A b", "\\ud800", "the", "x\0y", "x\0z"]
    assert corpus.counts.toarray().tolist() == [[0, 1, 0, 2, 0, 0], [0] * 6, [0, 1, 0, 2, 0, 0], [1, 0, 1, 0, 1, 1]]
    assert corpus.tokens.sentence_offsets.tolist() == [0, 3, 6, 10]
    assert (len(corpus.users), len(corpus.items), corpus.reviews["rating"].count()) == (1, 1, 0)
    assert pp.Corpus.from_tokens(corpus.reviews, lists, min_reviews=2).vocabulary.tolist() == ["A b", "the"]
    with pytest.raises(pp.InputError, match="cannot read new text"):
        read_new(pd.Series(["the"]), Encoding.of(corpus).reader)


@pytest.mark.parametrize(
    ("lists", "message"),
    [([["a"]], "2 rows and 1 lists"), ([["a"], "b c"], "Row 2 needs a list"), ([["a"], [7]], "a string, not 7")],
)
def test_given_words_must_be_a_list_for_each_row(lists, message):
    with pytest.raises(pp.InputError, match=message):
        pp.Corpus.from_tokens(pd.DataFrame(index=range(2)), lists)


def test_labels_have_no_spare_level():
    def column(*cells):
        return pd.DataFrame({"kind": cells})

    labels = Covariate.learn(column("b", "a", "b"), "kind", "labels")
    assert labels.labels == ["a", "b"]
    assert labels.encode(column("b", "a")).tolist() == [1, 0]
    assert labels.encode(column(np.nan)[:0]).tolist() == []
    with pytest.raises(pp.InputError, match="'c', which is not among"):
        labels.encode(column("a", "c"))
    for cells, message in (["a", " ", "b"], "data row 2"), (["a", "a"], "not 1"), (range(102), "not 102"):
        with pytest.raises(pp.InputError, match=message):
            Covariate.learn(column(*cells), "kind", "labels")
