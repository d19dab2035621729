"""From a fitted model of sentences to its reviews' opinions. Sentiment has no say in the topics."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
lazy from scipy.optimize import linear_sum_assignment  # slow to import, and most models never ask

from par_ppl import columns
from par_ppl.compiling import compiled
from par_ppl.continuing import places_in, relabelled
from par_ppl.corpus import Corpus
from par_ppl.data import Data
from par_ppl.dates import as_dates
from par_ppl.errors import InputError, UnusedWarning
from par_ppl.opinions.attribution import Attribution
from par_ppl.opinions.kept import USUAL, chosen_columns, kept_columns
from par_ppl.opinions.record import Heard, Opinions, SubRatings
from par_ppl.opinions.sentiment import Sentiment
from par_ppl.opinions.sub_ratings import learn_sub_ratings
from par_ppl.opinions.texts import Texts
from par_ppl.posterior import centre
from par_ppl.problem import Problem
from par_ppl.program import Free, Program
from par_ppl.results import Fit
from par_ppl.sentences import Sentences


class Prepared(NamedTuple):
    """All that needs no topics, so that a fault in it is told before the fit."""

    sentiment: Sentiment
    columns: dict[str, str]
    reviews: pd.DataFrame
    texts: Texts
    sub_ratings: SubRatings | None


def prepare(
    corpus: Corpus,
    problem: Problem,
    *,
    sub_ratings: bool = False,
    polarity: Mapping[str, str] | None = None,
    group_by: str | Iterable[str] = (),
    name: str | None = None,
    date: str | None = None,
) -> Prepared:
    reviews, encoding, tokens = corpus.reviews, problem.encoding, corpus.uncut or corpus.tokens
    chosen = chosen_columns(reviews, group_by, name, date)
    kept = kept_columns(reviews, chosen)
    if not date and (usual := columns.first_of(reviews, USUAL["date"])):
        try:
            kept["date"], chosen["date"] = as_dates(reviews[usual]).to_numpy(), usual
        except InputError as error:
            warnings.warn(f"The fit will have no trends. {error}", UnusedWarning, stacklevel=3)
    names = encoding.topic_names.get("aspect", [])
    learned = learn_sub_ratings(reviews, names, problem.rows) if sub_ratings else None
    sentiment = Sentiment.learn(tokens, encoding.reader, problem.rows.rating)
    if polarity:
        sentiment = sentiment.corrected(polarity, encoding.reader, tokens.vocabulary)
    return Prepared(sentiment, chosen, kept, Texts.of(reviews["text"]), learned)


def listen(fit: Fit, problem: Problem, corpus: Corpus, prepared: Prepared) -> Fit:
    if (attribution := _attribution(fit, problem)) is None:
        return fit
    nothing = np.zeros((0, attribution.aspects.max() + 1), bool)
    opinions = Opinions(attribution, heard=Heard(nothing, nothing, nothing), **prepared._asdict())
    return replace(fit, opinions=opinions.hearing(corpus.uncut or corpus.tokens, fit.encoding))


def _attribution(fit: Fit, problem: Problem) -> Attribution | None:
    """None if the model's topics have no aspects among them."""
    tables = [fit.tables[site] for site in fit.topic_sites]
    dim = next((dim for dim in ("aspect", "topic") if any(dim in table.dims for table in tables)), None)
    data = problem.padded
    padded = places_in(fit.encoding.labels, fit.encoding.labels, data.sizes)
    padded["review"] = np.where(np.arange(data.n_reviews) < len(fit.rows), np.arange(data.n_reviews), -1)
    free = {
        name: np.nan_to_num(relabelled(centre(factor), fit.tables[name].dims, padded))
        for name, factor in fit.posterior.items()
    }
    found = dim and jax.device_get(_typical(problem.program, free, data))
    if not (dim and found):
        return None
    real = fit.encoding.sizes["word"]
    own, choice, words = found[0][:, :real], found[1], found[2][:, :real]
    # word() may draw from any mixture of the model's tables, so a row is known by its likeness.
    stacked = np.concatenate([table.value.reshape(-1, own.shape[1]) for table in tables]).clip(0)
    places = [
        np.indices(t.value.shape[:-1])[t.dims.index(dim)] if dim in t.dims else np.full(t.value.shape[:-1], -1)
        for t in tables
    ]
    rows, nearest = linear_sum_assignment(np.sqrt(own) @ np.sqrt(stacked).T, maximize=True)
    aspects = np.full(len(own), -1)
    aspects[rows] = np.concatenate([place.ravel() for place in places])[nearest]
    logs = (np.log(x.T + 1e-30, order="C") for x in (choice, words))
    return Attribution(dim, aspects, *logs) if aspects.max() >= 0 else None


@compiled()
def _typical(program: Program, free: Free, data: Data) -> Any:
    """The topics that a sentence draws, how often, and the words of such a sentence, over the corpus's words."""
    for words in program.words(program.normalise(free, data), data).values():
        if isinstance(words, Sentences):
            lengths = jnp.diff(data.words.ends, prepend=0)[:, None]
            choice, share, weights = words.parts((lengths * words.factors).sum(0, keepdims=True) / lengths.sum())
            own, others = (words.topics[rows] for rows in words.rows)
            return own, choice[0], share.T * own + weights @ others
    return None
