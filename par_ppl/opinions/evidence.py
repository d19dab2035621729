"""Sentences with their aspect and sentiment: new ones, and those behind a fit's figures."""

from collections.abc import Iterable, Iterator
from itertools import batched
from typing import Any

import numpy as np
import pandas as pd

from par_ppl import columns
from par_ppl.corpus import read_new
from par_ppl.errors import InputError
from par_ppl.opinions.record import MENTION, has_seed
from par_ppl.opinions.scoring import PERIODS, Scoring
from par_ppl.opinions.terms import terms_of
from par_ppl.reader import Reader
from par_ppl.text import Tokens
lazy from par_ppl.comparatives import find

BLOCK = 4096  # texts
UNSAID = "(unsaid)"


def tag_in_blocks(
    scoring: Scoring, texts: Any, only: str | Iterable[str] | None, split: bool
) -> Iterator[pd.DataFrame]:
    """At least one table, even for no texts."""
    fit, attribution, chosen = scoring.fit, scoring.opinions.attribution, list(range(len(scoring.aspects)))
    if only is not None:
        chosen = sorted(set(map(scoring.find_aspect, only.split(",") if isinstance(only, str) else only)))
    if not chosen:
        raise InputError("There is no aspect to choose from.")
    if only is not None and fit.rows.sentences:
        attribution = attribution.among(chosen, fit.rows.sentences.by_sentence().uses())

    def tagged(block: Iterable[str], first: int) -> pd.DataFrame:
        table = sentences_of(scoring, pd.Series(block, dtype="str").rename(lambda row: first + row), split)
        tokens = read_new(table["sentence"], fit.encoding.reader)
        known = tokens.known_to(fit.encoding.labels["word"]).uses()
        shares, seeded = (
            attribution.posterior(known)[:, chosen],
            has_seed(known, fit.encoding, len(scoring.aspects))[:, chosen],
        )
        shares = np.where(seeded.any(1, keepdims=True), (shares + 1e-30) * seeded, shares).astype(float)
        shares /= np.where(seeded.any(1), shares.sum(1), 1)[:, None]
        terms = terms_of(tokens, fit.encoding.reader)
        sentiment = scoring.opinions.sentiment.of(terms, tokens.texts_of_sentences()[terms.sentences], len(table))
        aspect = scoring.aspects[chosen][shares.argmax(1)]
        told = ~aspect.isin(fit.hidden) & ((np.diff(known.indptr) > 0) | (only is not None))
        return table.assign(
            aspect=aspect.where(told, ""), probability=np.where(told, shares.max(1), np.nan), sentiment=sentiment
        )

    blocks = batched(columns.each_text(texts), BLOCK)
    yield tagged(next(blocks, ()), 0)
    yield from (tagged(block, number * BLOCK) for number, block in enumerate(blocks, 1))


def sentences_of(scoring: Scoring, texts: pd.Series, split: bool = True) -> pd.DataFrame:
    if split:
        texts = (
            pd.Series((scoring.fit.encoding.reader or Reader()).split(texts), texts.index, object).explode().dropna()
        )
    return pd.DataFrame({"row": texts.index.astype(int), "sentence": texts.astype("str").array})


def behind(scoring: Scoring, item: object, aspect: str | None, period: str | None) -> pd.DataFrame:
    aspects = scoring.shown if aspect is None else np.array([scoring.find_aspect(aspect)])
    table = sentences_of(scoring, _texts(scoring, item, period, scoring.opinions.heard.mentioned[:, aspects].any(1)))
    found = mentions_in(scoring, read_new(table["sentence"], scoring.fit.encoding.reader), aspects)
    found = _with_reviews(scoring, found.join(table, on="text")[["row", "aspect", "sentiment", "sentence"]])
    return found.sort_values("sentiment", kind="stable", ignore_index=True)


def mentions_in(scoring: Scoring, tokens: Tokens, aspects: np.ndarray) -> pd.DataFrame:
    """Each text's mentions of those aspects: its number as `text`, the `aspect`, its `share` and the `sentiment`.

    `whole` is the mean sentiment of the text's clauses, whatever they are about.
    """
    text, shares, sentiment = scoring.opinions.clauses(tokens, scoring.fit.encoding)
    clause, place = np.nonzero(shares[:, aspects] >= MENTION)
    found = {"text": text[clause], "aspect": scoring.aspects[aspects[place]]}
    found |= {"share": shares[clause, aspects[place]], "sentiment": sentiment[clause]}
    found |= {"whole": pd.Series(sentiment).groupby(text).transform("mean").to_numpy()[clause]}
    return pd.DataFrame(found).groupby(["text", "aspect"], as_index=False).mean()


def comparisons(scoring: Scoring, item: object) -> pd.DataFrame:
    texts = _texts(scoring, item, None, scoring.opinions.heard.weight.any(1))
    return comparisons_in(scoring, texts).drop(columns=["probability", "sentiment"]).reset_index(drop=True)


def comparisons_in(scoring: Scoring, texts: pd.Series) -> pd.DataFrame:
    """`texts` are indexed by their places in the fit, and so is the result."""
    found = find(texts).query("comparative").reset_index(drop=True)
    tags = pd.concat(tag_in_blocks(scoring, found["sentence"], None, split=False), ignore_index=True)
    sides = {"better": found["subject"].replace("", UNSAID), "worse": found["object"].replace("", UNSAID)}
    preferred = np.select([found["preference"] == side for side in sides], list(sides.values()), "")
    found = found.assign(row=texts.index[found["row"]], preferred=preferred, **tags[["aspect", "sentiment"]])
    kept = ["row", "aspect", "preference", "preferred", "subject", "object", "type", "sentence"]
    found = _with_reviews(scoring, found[[*kept, "probability", "sentiment"]]).set_axis(found["row"])
    order = scoring.aspects.get_indexer(found["aspect"]) % (len(scoring.aspects) + 1)
    return found.iloc[np.lexsort([found["preference"], order])]


def _texts(scoring: Scoring, item: object, period: str | None, chosen: np.ndarray) -> pd.Series:
    if item is not None:
        chosen = chosen & (scoring.codes == scoring.units.find(item))
    if period is not None:
        inside = np.any([scoring.periods(kind).astype("str") == str(period).upper() for kind in PERIODS], 0)
        if not inside.any():
            raise InputError(f"No review is from {period!r}. Write a period as a trend does: 2024, 2024Q1 or 2024-01.")
        chosen = chosen & inside
    return scoring.opinions.texts.where(chosen)


def _with_reviews(scoring: Scoring, table: pd.DataFrame) -> pd.DataFrame:
    fit, rows = scoring.fit, table["row"].to_numpy()
    about = {"review": fit.encoding.labels["review"][rows], "item": fit.encoding.labels["item"][fit.rows.item[rows]]}
    about |= {"date": scoring.opinions.reviews["date"].to_numpy()[rows]} if "date" in scoring.opinions.reviews else {}
    return pd.DataFrame(about | {"rating": fit.rows.rating[rows]}, table.index).join(table.drop(columns="row"))
