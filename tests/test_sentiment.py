import numpy as np
import pandas as pd
import pytest
from planted import planted

import par_ppl as pp
from par_ppl.opinions.sentiment import Sentiment, _listed
from par_ppl.opinions.terms import terms_of
from par_ppl.reader import Reader


def learned(frame, **polarity):
    corpus = pp.Corpus.from_frame(frame)
    sentiment = Sentiment.learn(corpus.uncut, corpus.reader, corpus.reviews["rating"].to_numpy())
    sentiment = sentiment.corrected(polarity, corpus.reader, corpus.uncut.vocabulary) if polarity else sentiment

    def signs(*texts):
        terms = terms_of(tokens := corpus.reader.read(pd.Series(texts)), corpus.reader)
        return np.sign(sentiment.of(terms, tokens.texts_of_sentences()[terms.sentences], len(texts))).tolist()

    return signs


def test_a_negator_reaches_three_words_within_its_clause():
    terms = terms_of(
        Reader().read(pd.Series(["It isn't very warm or dry here. No soap but clean", "no", "fine"])), Reader()
    )
    assert terms.vocabulary[terms.words].tolist() == ["not_warm", "dry", "not_soap", "clean", "fine"]


def test_ratings_teach_new_words_and_their_denials():
    signs = learned(planted().reviews)
    assert signs("zesk", "grum", "not zesk", "never grum", "filthy", "not filthy", "xyzzy") == [1, -1, -1, 1, -1, 1, 0]


def test_a_denial_stops_at_a_pause_and_some_deny_nothing():
    signs = learned(planted().reviews)
    assert signs(
        "No wifi, terrible service",
        "No tea - lovely",
        "It couldn't be better",
        "Can't recommend it enough",
        "I can't recommend it",
    ) == [-1, 1, 1, 1, -1]


def test_a_correction_beats_the_ratings_and_the_list():
    signs = learned(planted().reviews, Zesk="complaint", awful="neutral", filthy=" Praise")
    assert signs("zesk", "not zesk", "awful", "filthy", "grum") == [-1, 1, 0, 1, -1]
    with pytest.warns(pp.UnusedWarning, match="'xyzzy'"):
        learned(planted().reviews, xyzzy="praise")
    with pytest.raises(pp.InputError, match="praise, neutral, complaint"):
        learned(planted().reviews, zesk="good")


@pytest.mark.parametrize("rating", [5, np.nan])
def test_korean_needs_no_ratings_to_tell_praise_from_complaint(rating):
    signs = learned(
        pd.DataFrame({"user": range(9), "item": 0, "rating": rating, "text": "자극이 없어요. 배송이 왔어요"})
    )
    assert signs("자극이 없어요", "끈적이지 않아요", "비린내가 전혀 안 나요", "완전 강추합니다") == [1] * 4
    assert signs("자극이 심해요", "직원이 불친절해요", "친절하지 않았어요", "효과가 없어요") == [-1] * 4


@pytest.mark.parametrize("reader", [Reader(), Reader("ko", "kiwi")])
def test_each_list_has_both_kinds(reader):
    assert _listed(reader).value_counts()[[1, -1]].min() > 400
