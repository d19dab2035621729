"""What a fit keeps of its reviews' opinions."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float, Int
from scipy.sparse import csr_array

from par_ppl.encoding import Encoding
from par_ppl.opinions.attribution import Attribution
from par_ppl.opinions.pooling import sums
from par_ppl.opinions.sentiment import Sentiment
from par_ppl.opinions.terms import terms_of
from par_ppl.opinions.texts import Texts
from par_ppl.text import Tokens

MENTION = 0.5  # the share from which a sentence counts as a mention


class Clauses(NamedTuple):
    text: Int[np.ndarray, " clause"]
    shares: Float[np.ndarray, "clause aspect"]
    sentiment: Float[np.ndarray, " clause"]


class Heard(NamedTuple):
    """By review and aspect."""

    weight: Float[np.ndarray, "review aspect"]
    """How many sentences are about it."""
    sentiment: Float[np.ndarray, "review aspect"]
    """Their mean."""
    mentioned: Bool[np.ndarray, "review aspect"]


class SubRatings(NamedTuple):
    """Each is taken as its difference from the review's rating."""

    aspects: Int[np.ndarray, " column"]
    names: tuple[str, ...]
    tops: Float[np.ndarray, " column"]
    """Of their scales."""
    weights: Float[np.ndarray, "word column"]
    observed: Float[np.ndarray, "review column"]
    predicted: Float[np.ndarray, "review column"]


@dataclass(frozen=True, eq=False)
class Opinions:
    attribution: Attribution
    sentiment: Sentiment
    columns: dict[str, str]
    """For each column of `reviews`, its name in the user's table."""
    reviews: pd.DataFrame
    """Any `date`, `name` and `group <column>`."""
    texts: Texts
    heard: Heard
    sub_ratings: SubRatings | None = None

    def clauses(self, tokens: Tokens, encoding: Encoding) -> Clauses:
        """One that has a seed word is wholly about that aspect, whatever else it is about. `tokens` are uncut."""
        known, terms = tokens.by_sentence().known_to(encoding.labels["word"]).uses(), terms_of(tokens, encoding.reader)
        shares = self.attribution.posterior(known) * (np.diff(known.indptr) > 0)[:, None]
        shares[has_seed(known, encoding, shares.shape[1])] = 1
        return Clauses(tokens.texts_of_sentences(), shares, self.sentiment.of(terms, terms.sentences, len(shares)))

    def hearing(self, tokens: Tokens, encoding: Encoding) -> Opinions:
        """With these texts after those that it has."""

        def hear(part: Tokens) -> tuple[np.ndarray, ...]:
            text, shares, sentiment = self.clauses(part, encoding)
            weight, total = (sums(shares, text, len(part.lengths), times) for times in (1, sentiment))
            mentions = sums((shares >= MENTION).astype(np.float32), text, len(part.lengths))
            return weight.astype(np.float16), (total / (weight + 1e-30)).astype(np.float16), mentions > 0

        return replace(self, heard=Heard(*map(np.concatenate, zip(self.heard, *tokens.by_block(hear, 4), strict=True))))


def has_seed(counts: csr_array, encoding: Encoding, aspects: int) -> Bool[np.ndarray, "sentence aspect"]:
    seeds = encoding.word_priors.get("seeds", np.zeros((0, counts.shape[1])))
    return np.pad((counts @ csr_array(seeds.T > 0)).toarray() > 0, ((0, 0), (0, aspects - len(seeds))))
