"""How far a sentence praises or complains: from the corpus's own ratings, and from a general list of words."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib.resources import files

import numpy as np
import pandas as pd
from jaxtyping import Float, Int
from scipy.sparse import csr_array, diags_array, hstack

from par_ppl.errors import InputError, UnusedWarning
from par_ppl.opinions.ridge import ridge
from par_ppl.opinions.terms import Terms, affirmed, terms_of
from par_ppl.reader import Reader, tidy_entries
from par_ppl.text import Tokens

POLARITIES = {"praise": 1, "neutral": 0, "complaint": -1}
FEWEST_USES = 5
MOST_WORDS = 25_000_000  # to learn from; a larger corpus is sampled
FLIP = -0.6  # a denied word has its own weight, and this much of the plain word's
PENALTY = 2.5
LISTED, ADDED = 1.5, 0.5  # a listed word's weight before the ratings are seen, and what is added to it after
DENIAL = -0.3  # of a denied word that is not listed: 안 되다, not work
CORRECTED = 3.0
DILUTION = 0.75  # the power of a sentence's length by which its words' sum is divided


@dataclass(frozen=True, eq=False)
class Sentiment:
    words: pd.Index
    weights: Float[np.ndarray, " word"]
    """Of a denied word, the whole weight."""
    pairs: Int[np.ndarray, " pair"]
    """Neighbours, as first * len(words) + second."""
    pair_weights: Float[np.ndarray, " pair"]

    @classmethod
    def learn(cls, tokens: Tokens, reader: Reader | None, ratings: np.ndarray) -> Sentiment:
        """By ridge regression of the standardised ratings, towards the general list."""
        if len(tokens.words) > MOST_WORDS:
            sample = np.flatnonzero(np.random.default_rng(0).random(len(ratings)) < MOST_WORDS / len(tokens.words))
            tokens, ratings = tokens.take(sample), ratings[sample]
        listed, terms = _listed(reader), terms_of(tokens, reader)
        uses = np.bincount(terms.words, minlength=len(terms.vocabulary))
        common = terms.vocabulary[uses >= FEWEST_USES]
        words = common.append([affirmed(common), listed.index]).unique()
        blank = cls(words, np.zeros(len(words)), np.zeros(0, np.int64), np.zeros(0))
        codes, pairs = pd.factorize(blank._neighbours(terms)[1])
        blank = replace(blank, pairs=pairs[np.bincount(codes) >= FEWEST_USES])

        plain = words.get_indexer(affirmed(words))
        denied = np.flatnonzero((plain != np.arange(len(words))) & (plain >= 0) & ~words.isin(listed.index))
        tied = csr_array((np.full(len(denied), FLIP, np.float32), (denied, plain[denied])), (len(words),) * 2)
        tied += diags_array(np.ones(len(words), np.float32))
        prior = listed.reindex(words, fill_value=0).to_numpy(np.float32, copy=True)
        prior[denied[prior[plain[denied]] == 0]] = DENIAL

        review = tokens.texts_of_sentences()[terms.sentences]
        lengths, rated = np.bincount(review, minlength=len(ratings)), np.flatnonzero(~np.isnan(ratings))
        singles, doubles = blank._counts(terms, review, len(ratings))
        features = diags_array((2 * lengths + 1.0) ** -0.5, dtype=np.float32) @ hstack([singles @ tied, doubles], "csr")
        weights = np.append(LISTED * prior, np.zeros(len(blank.pairs), np.float32))
        if len(rated := rated[lengths[rated] > 0]) and ratings[rated].std():
            features = features[rated] if len(rated) < len(ratings) else features
            weights += ridge(features, ratings[rated] / ratings[rated].std() - features @ weights, PENALTY)
        return replace(
            blank, weights=tied @ (weights[: len(words)] + ADDED * prior), pair_weights=weights[len(words) :]
        )

    def corrected(self, polarity: Mapping[str, str], reader: Reader | None, vocabulary: pd.Index) -> Sentiment:
        """A corrected word has one weight wherever it stands, and its denial has the opposite sign."""
        known, given = self.words.append(vocabulary).unique(), {}
        for typed, kind in polarity.items():
            if (value := POLARITIES.get(str(kind).strip().lower())) is None:
                raise InputError(f"The polarity of {typed!r} must be one of {', '.join(POLARITIES)}; not {kind!r}.")
            meant = (reader or Reader()).look_up(tidy_entries("polarity", [typed]), known)
            if len(words := [word for found in meant.values() for word in found]) != 1:
                message = f"The polarity of {typed!r} is not used: that is not one word of the reviews."
                warnings.warn(message, UnusedWarning, stacklevel=5)
                continue
            given[words[0]] = CORRECTED * value
        words = self.words.append(pd.Index(list(given), dtype="str")).unique()
        values = pd.Series(words.map(given), dtype=float).fillna(
            FLIP * pd.Series(affirmed(words).map(given), dtype=float)
        )
        first, second = np.divmod(self.pairs, len(self.words))
        kept = values.isna().to_numpy()[first] & values.isna().to_numpy()[second]
        weights = values.fillna(pd.Series(self.weights)).to_numpy(np.float32)
        return Sentiment(words, weights, (first * len(words) + second)[kept], self.pair_weights[kept])

    def of(self, terms: Terms, rows: Int[np.ndarray, " term"], count: int) -> Float[np.ndarray, " count"]:
        """From −1 to 1, for `count` sentences or texts, where `rows` has each term's."""
        used, by_word = np.flatnonzero(np.bincount(terms.words)), np.zeros(len(terms.vocabulary))
        by_word[used] = self.of_words(terms.vocabulary[used])
        places, pairs = self._neighbours(terms)
        by_pair = np.append(self.pair_weights, 0)[pd.Index(self.pairs).get_indexer(pairs)]
        total = np.bincount(rows, by_word[terms.words], count) + np.bincount(rows[places], by_pair, count)
        return np.tanh(total / (2 * np.bincount(rows, minlength=count) + 1) ** DILUTION)

    def of_words(self, words: pd.Index) -> Float[np.ndarray, " word"]:
        """A denial that was too rare to learn from has its weight from the plain word's."""
        known, plain = pd.Series(self.weights, self.words), affirmed(words)
        other = known.reindex(plain, fill_value=0).to_numpy()
        guess = (FLIP * other + DENIAL * (np.abs(other) < LISTED)) * (plain != words)
        return np.where(words.isin(self.words), known.reindex(words), guess)

    def _neighbours(self, terms: Terms) -> tuple[np.ndarray, np.ndarray]:
        """Where two known words follow each other in a sentence, and those pairs."""
        codes = self.words.get_indexer(terms.vocabulary)[terms.words]
        places = np.flatnonzero((terms.sentences[1:] == terms.sentences[:-1]) & (codes[1:] >= 0) & (codes[:-1] >= 0))
        return places, codes[places] * len(self.words) + codes[places + 1]

    def _counts(self, terms: Terms, rows: np.ndarray, count: int) -> tuple[csr_array, csr_array]:
        def matrix(rows: np.ndarray, columns: np.ndarray, width: int) -> csr_array:
            rows, columns = rows[columns >= 0], columns[columns >= 0].astype(np.int32)
            starts = np.searchsorted(rows, np.arange(count + 1)).astype(np.int32)
            return csr_array((np.ones(len(rows), np.float32), columns, starts), (count, width))

        places, pairs = self._neighbours(terms)
        return (
            matrix(rows, self.words.get_indexer(terms.vocabulary)[terms.words], len(self.words)),
            matrix(rows[places], pd.Index(self.pairs).get_indexer(pairs), len(self.pairs)),
        )


def _listed(reader: Reader | None) -> pd.Series:
    """1 for each word of the language's general list that praises, and −1 for each that complains."""
    values, value = {}, 0
    text = files(__package__).joinpath(f"polarity_{reader.language if reader else 'en'}.txt").read_text("utf-8")
    for word in (word for line in text.splitlines() for word in line.partition("#")[0].split()):
        if word.startswith("["):
            value = POLARITIES[word.strip("[]")]
        else:
            values[word] = value
    return pd.Series(values)
