"""Corpora of a user's own counts and sentences."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import coo_array, csc_array, csr_matrix

import par_ppl as pp

WORDS = ["pear", "apple", "unused", "fig"]
COUNTS = np.array([[2, 1, 0, 0], [0, 0, 0, 0], [1, 0, 0, 3]])
FRAME = pd.DataFrame({"item": ["a", "b", "a"], "rating": [5, 3, 1]}, index=[7, 8, 9])
TABLE = pd.DataFrame(COUNTS, FRAME.index, WORDS)


@pytest.mark.parametrize(
    "given",
    [
        (COUNTS.tolist(), WORDS),
        (COUNTS * 1.0, np.array(WORDS)),
        (csr_matrix(COUNTS), {"apple": 1, "fig": 3, "pear": 0, "unused": 2}),
        (csc_array(COUNTS.astype(np.uint8)), iter(WORDS)),
        (coo_array(([1, 1, 1, 0, 1, 3], ([0, 0, 0, 1, 2, 2], [0, 1, 0, 2, 0, 3]))), WORDS),
        (TABLE,),
        (TABLE.astype("Int64").reset_index(drop=True),),
        (pd.DataFrame.sparse.from_spmatrix(csr_matrix(COUNTS), columns=WORDS),),
        (pd.DataFrame.sparse.from_spmatrix(csr_matrix(COUNTS * 1.0), columns=WORDS),),
    ],
)
def test_every_kind_of_matrix_gives_the_same_corpus(given):
    corpus = pp.Corpus.from_counts(FRAME, *given)
    assert corpus.vocabulary.tolist() == ["apple", "fig", "pear"]
    assert corpus.counts.toarray().tolist() == [[1, 0, 2], [0, 0, 0], [0, 3, 1]]
    assert corpus.reviews["rating"].to_dict() == {7: 5, 8: 3, 9: 1}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ((COUNTS,), "Give the columns' words"),
        ((COUNTS, set(WORDS)), "in order"),
        ((COUNTS.T, WORDS), "Transpose"),
        ((COUNTS, WORDS[:3]), "each of 3 words, not 3 rows and 4 columns"),
        ((COUNTS[0], WORDS), "a matrix of numbers"),
        ((TABLE.assign(item=FRAME["item"]),), "numbers alone"),
        ((COUNTS / 2, WORDS), "Row 1 has 'apple' 0.5 times.*TF-IDF"),
        ((COUNTS * [1, 1, 1, -1], WORDS), "Row 3 has 'fig' -3 times"),
        ((TABLE.where(TABLE != 3),), "Row 3 has 'fig' nan"),
        ((COUNTS * 10**9, WORDS), "add up to 7,000,000,000"),
        ((COUNTS, ["a", "b", "a", "c"]), "'a' more than once"),
        ((COUNTS, dict.fromkeys(WORDS, 0)), "its own column"),
        ((pd.DataFrame(COUNTS),), "a string, not 0"),
        ((TABLE[::-1],), "different indexes"),
    ],
)
def test_a_bad_matrix_is_refused(given, message):
    with pytest.raises(pp.InputError, match=message):
        pp.Corpus.from_counts(FRAME, *given)


def test_counts_are_fitted_as_their_texts_are(corpus, fitted):
    counted = pp.Corpus.from_counts(corpus.reviews.drop(columns="text"), corpus.counts, corpus.vocabulary)
    fit = pp.fit(pp.models.par, counted, properties=5, aspects=6, progress=False)
    np.testing.assert_allclose(fit.scores()["score"], fitted.scores()["score"], atol=1e-3)
    with pytest.raises(pp.InputError, match="counts have no sentences"):
        pp.fit(pp.models.spar, counted)


def test_tokens_may_come_in_sentences():
    tokens = pp.Corpus.from_tokens(FRAME, [[["b", "a"], [], ["c"]], [], ["a", "c"]]).tokens
    assert tokens.words.tolist() == [1, 0, 2, 0, 2]
    assert (tokens.text_offsets.tolist(), tokens.sentence_offsets.tolist()) == ([0, 3, 3, 5], [0, 2, 3, 5])
    for mixed in [["a"], "b"], ["a", ["b"]]:
        with pytest.raises(pp.InputError, match="Row 2"):
            pp.Corpus.from_tokens(FRAME, [[], mixed, []])
