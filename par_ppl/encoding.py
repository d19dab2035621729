"""How a corpus's labels and covariates map to numbers. A fit keeps this, to read new rows alike."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array, vstack

from par_ppl import columns
from par_ppl.contract import TOPIC_DIMS
from par_ppl.corpus import Corpus
from par_ppl.dates import as_dates
from par_ppl.errors import InputError
from par_ppl.reader import Reader
from par_ppl.text import Tokens

type Kind = Literal["number", "raw", "category", "labels", "levels"]

MOST_LEVELS = 101
MISSING, UNSEEN = "(missing)", "(unseen)"


@dataclass(frozen=True)
class Covariate:
    """A column that a model asked for: a number or date, standardised or raw, a category, or rating levels.

    Labels are a category that the model observes, so that every review must have one of those that were fitted.
    """

    column: str
    kind: Kind
    labels: list = field(default_factory=list)
    is_date: bool = False
    mean: float = 0.0
    sd: float = 1.0

    @classmethod
    def learn(cls, reviews: pd.DataFrame, column: str, kind: Kind) -> Covariate:
        cells = _cells(reviews, column)
        if kind == "category":
            labels = sorted(columns.as_labels(cells).fillna(MISSING).unique())
            return cls(column, kind, [*labels, UNSEEN])  # no review informs the last, so it keeps its prior
        if kind == "labels":
            declared = cells.cat.categories.to_series() if cells.dtype == "category" else cells  # some may be unused
            labels = sorted(_filled(declared.rename(column)).unique())
            if not 2 <= len(labels) <= MOST_LEVELS:
                raise InputError(f"Column {column!r} needs 2 to {MOST_LEVELS} distinct labels, not {len(labels):,}.")
            return cls(column, kind, labels)
        if kind == "levels":
            levels = sorted(cells.dropna().unique().tolist())
            if not 2 <= len(levels) <= MOST_LEVELS:
                raise InputError(f"An ordinal rating needs 2 to {MOST_LEVELS} distinct values, not {len(levels):,}.")
            return cls(column, kind, levels)
        if kind == "raw":
            return cls(column, kind)
        is_date = bool(cells.astype("str").str.match(r"\s*\d+[-/]\d+[-/]\d+").any())
        numbers = _as_days(cells) if is_date else columns.as_numbers(cells)
        return cls(column, kind, [], is_date, *_mean_and_sd(numbers))

    @property
    def key(self) -> str:
        return f"{self.kind}:{self.column}"

    def encode(self, reviews: pd.DataFrame) -> np.ndarray:
        cells = _cells(reviews, self.column)
        if self.kind in ("number", "raw"):
            numbers = _as_days(cells) if self.is_date else columns.as_numbers(cells)
            return ((numbers - self.mean) / self.sd).fillna(0).to_numpy(float)
        if self.kind == "category":
            cells = columns.as_labels(cells).fillna(MISSING)
        if self.kind == "labels":
            cells = _filled(cells, self.labels)
        return (pd.Index(self.labels).get_indexer(cells) % len(self.labels)).astype(np.int32)


@dataclass(frozen=True, eq=False)
class Rows:
    """Reviews as numbers. An id that the encoding lacks has the code -1, and a missing rating is NaN."""

    user: np.ndarray
    item: np.ndarray
    rating: np.ndarray
    covariates: dict[str, np.ndarray]
    counts: csr_array
    sentences: Tokens | None = None
    """The same words in order, for a model that draws a site once a sentence."""

    def __len__(self) -> int:
        return len(self.user)

    def __getitem__(self, chosen: np.ndarray) -> Rows:
        """Those under a mask."""
        covariates = {key: values[chosen] for key, values in self.covariates.items()}
        words = self.counts[chosen], self.sentences and self.sentences.of_texts(chosen)
        return Rows(self.user[chosen], self.item[chosen], self.rating[chosen], covariates, *words)

    def then(self, later: Rows) -> Rows:
        user, item, rating = (np.append(getattr(self, x), getattr(later, x)) for x in ("user", "item", "rating"))
        covariates = {key: np.append(values, later.covariates[key]) for key, values in self.covariates.items()}
        sentences = Tokens.joined([self.sentences, later.sentences]) if self.sentences and later.sentences else None
        return Rows(user, item, rating, covariates, vstack([self.counts, later.counts], "csr"), sentences)

    @property
    def rated(self) -> np.ndarray:
        return ~np.isnan(self.rating)


@dataclass(frozen=True, eq=False)
class Encoding:
    labels: dict[str, pd.Index]
    """The ids along the dimensions `user`, `item`, `review` and `word`."""
    reader: Reader | None
    """None where the words were given, not read from text."""
    rating_mean: float
    rating_sd: float
    ratings: list[float]
    """The distinct ratings, rising; or, if they are very many, an even grid over their range."""
    suggested_topics: int
    returning: float
    """The share of the reviews that are not their user's first."""
    n_tokens: int
    covariates: tuple[Covariate, ...] = ()
    by_sentence: bool = False
    streamed: bool = False
    """Whether the words stayed on disk, so that the rows have none."""
    word_priors: dict[str, np.ndarray] = field(default_factory=dict)
    """Any "anchors" and "seeds", as `Data` gives them."""
    topic_names: dict[str, list[str]] = field(default_factory=dict)
    """Of the first topics along a dimension, or of all."""

    @classmethod
    def of(cls, corpus: Corpus) -> Encoding:
        ratings = corpus.reviews["rating"].dropna()
        labels = labels_of_rows(corpus.reviews) | {"word": corpus.vocabulary}
        levels = np.unique(ratings)
        if len(levels) > MOST_LEVELS:
            levels = np.linspace(levels[0], levels[-1], MOST_LEVELS)
        # A multiple of 3, for PAR's 1:2 split: 6 up to 20,000 words, 30 from a million.
        topics = 3 * int(np.clip(round(np.cbrt(corpus.n_tokens) / 11), 2, 10))
        returning = 1 - len(labels["user"]) / len(labels["review"])
        return cls(labels, corpus.reader, *_mean_and_sd(ratings), levels.tolist(), topics, returning, corpus.n_tokens)

    @property
    def sizes(self) -> dict[str, int]:
        return {dim: len(labels) for dim, labels in self.labels.items()}

    @cached_property
    def families(self) -> tuple[np.ndarray, pd.Index]:
        return families_of(self.labels["word"])

    def encode(self, reviews: pd.DataFrame, counts: csr_array | None = None, tokens: Tokens | None = None) -> Rows:
        """Without `counts`, and the `tokens` that they count, the rows have no words."""
        user, item = (_places(reviews[side], self.labels[side]) for side in ("user", "item"))
        covariates = {covariate.key: covariate.encode(reviews) for covariate in self.covariates}
        counts = csr_array((len(reviews), 1)) if counts is None else counts
        sentences = (tokens or Tokens.of([[]] * len(reviews))) if self.by_sentence else None
        return Rows(user, item, reviews["rating"].to_numpy(float), covariates, counts, sentences)

    def subset(self, rows: Rows, chosen: np.ndarray) -> tuple[Encoding, Rows]:
        """The rows under a mask, with their own ids and ratings' moments, and the same words and covariates."""
        part, labels = rows[chosen], self.labels | {"review": self.labels["review"][chosen]}
        codes = {}
        for side in "user", "item":
            present, codes[side] = np.unique(getattr(part, side), return_inverse=True)
            labels[side] = self.labels[side][present]
        (mean, sd), tokens = _mean_and_sd(pd.Series(part.rating)), int(part.counts.data.sum(dtype=float))
        part = replace(part, user=codes["user"].astype(np.int32), item=codes["item"].astype(np.int32))
        return replace(self, labels=labels, rating_mean=mean, rating_sd=sd, n_tokens=tokens), part

    def labels_along(self, dim: str, size: int) -> pd.Index:
        """For any axis of a site."""
        if dim in self.labels:
            return self.labels[dim]
        if dim == "family" and len(self.families[1]) == size:
            return self.families[1]
        for covariate in self.covariates:
            # Of two classes, the second alone may have weights.
            if covariate.column == dim and len(covariate.labels) - size in (0, covariate.kind == "labels"):
                return pd.Index(covariate.labels[-size:])
        named = self.topic_names.get(dim, [])[:size]
        return pd.Index(named + [f"{dim}_{n}" for n in range(len(named), size)] if dim in TOPIC_DIMS else range(size))

    def is_stepped(self, ratings: np.ndarray) -> bool:
        """Whether these are all among `self.ratings`, and repeat, as stars do."""
        return len(ratings) >= 2 * len(self.ratings) and bool(np.isin(ratings, self.ratings).all())

    def levels_of(self, ratings: np.ndarray) -> np.ndarray:
        """Each rating's nearest place in `self.ratings`."""
        return np.searchsorted(np.convolve(self.ratings, [0.5, 0.5])[1:-1], ratings)

    def blank_rows(self, count: int) -> pd.DataFrame:
        """Rows with every column that is encoded, and nothing in them but the first label where one is needed."""
        cells = dict.fromkeys(["user", "item", "rating", *(covariate.column for covariate in self.covariates)], np.nan)
        cells |= {covariate.column: covariate.labels[0] for covariate in self.covariates if covariate.kind == "labels"}
        return pd.DataFrame(cells, range(count))

    def with_prior(self, name: str, prior: np.ndarray) -> Encoding:
        return replace(self, word_priors=self.word_priors | {name: prior.astype(np.float32)})

    def with_covariate(self, reviews: pd.DataFrame, column: str, kind: Kind) -> Encoding:
        return replace(self, covariates=(*self.covariates, Covariate.learn(reviews, column, kind)))


def families_of(words: pd.Index) -> tuple[np.ndarray, pd.Index]:
    """Each word's family, and their names. "pair: a b" is in the family "pair", and a plain word in "word"."""
    prefixes = pc.struct_field(pc.extract_regex(pa.array(words.astype("str"), pa.string()), r"^(?P<family>\w+): "), 0)
    codes, names = pd.Series(prefixes, dtype="str").fillna("word").factorize()
    return codes.astype(np.int32), names


def labels_of_rows(reviews: pd.DataFrame) -> dict[str, pd.Index]:
    index = reviews.index
    plain = index if index.dtype == int else pd.Index([str(label) for label in index])
    return {side: pd.Index(reviews[side].unique()) for side in ("user", "item")} | {"review": plain}


def _places(ids: pd.Series, known: pd.Index) -> np.ndarray:
    codes, distinct = ids.factorize(use_na_sentinel=False)  # since pandas makes a Python string of each that it seeks
    return known.get_indexer(distinct).astype(np.int32)[codes]


def _cells(reviews: pd.DataFrame, column: str) -> pd.Series:
    return reviews[columns.named_column(reviews, "model's covariate", column)]


def _filled(cells: pd.Series, known: list | None = None) -> pd.Series:
    labels = columns.as_labels(cells)
    if (blank := labels.isna()).any():
        raise InputError(f"Column {cells.name!r} has no label in data row {np.argmax(blank) + 1}. Every row needs one.")
    if known is not None and len(new := labels[~labels.isin(known)]):
        raise InputError(f"Column {cells.name!r} has {new.iloc[0]!r}, which is not among the labels fitted: {known}.")
    return labels


def _mean_and_sd(numbers: pd.Series) -> tuple[float, float]:
    known = numbers.dropna().to_numpy(float)
    return (float(known.mean()), float(known.std()) if np.ptp(known) else 1.0) if len(known) else (0.0, 1.0)


def _as_days(cells: pd.Series) -> pd.Series:
    return (as_dates(cells) - pd.Timestamp(0)) / pd.Timedelta(days=1)
