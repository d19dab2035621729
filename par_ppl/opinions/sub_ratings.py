"""Ratings of single aspects, which some reviews have, and the words that foretell them in the others."""

import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, diags_array

from par_ppl import columns
from par_ppl.encoding import Rows
from par_ppl.errors import InputError, UnusedWarning
from par_ppl.opinions.pooling import Said, sums
from par_ppl.opinions.record import SubRatings
from par_ppl.opinions.ridge import ridge

FOLDS = 6
PENALTY, ITEMS_PENALTY = 3.0, 6.0
TRUSTED = 10  # sub-ratings, at which an item counts half
TOPS = 5, 7, 10, 20, 100


def learn_sub_ratings(reviews: pd.DataFrame, aspects: list[str], rows: Rows) -> SubRatings:
    """An item's own are predicted from other items', or the words would seem to know more than they do."""
    given = _read(reviews, aspects)
    if not (present := given[rows.rated].notna().any().to_numpy()).any():
        named = ", ".join(aspects) or "none is named"
        raise InputError(f"Sub-ratings need a column of numbers named as an aspect is: {named}.")
    if not present.all():
        missing = ", ".join(given.columns[~present])
        warnings.warn(f"These aspects have no sub-ratings: {missing}.", UnusedWarning, stacklevel=4)
    given = given.loc[:, present]
    tops = np.array([top_of_scale(cells) for _, cells in given.items()])
    observed, features = _differences(given, tops, top_of_scale(rows.rating), rows), _features(rows.counts)
    weights, predicted = np.zeros((features.shape[1], len(tops)), np.float32), np.zeros(observed.shape, np.float32)
    labelled = np.unique(rows.item[~np.isnan(observed).all(1)])
    fold = pd.Index(labelled).get_indexer(rows.item)
    fold = np.where(fold < 0, -1, fold % FOLDS)
    for number in range(FOLDS):
        held = features[fold == number]
        for column, target in enumerate(observed.T):
            if (used := (fold != number) & ~np.isnan(target)).any():
                found = ridge(features[used], target[used], PENALTY)
                predicted[fold == number, column] = held @ found
                weights[:, column] += found / FOLDS
    predicted[fold < 0] = features[fold < 0] @ weights
    return SubRatings(np.flatnonzero(present), tuple(given), tops, weights, observed, predicted)


def with_more(known: SubRatings, reviews: pd.DataFrame, rows: Rows, top: float) -> SubRatings:
    return known._replace(
        observed=np.vstack([known.observed, _differences(_read(reviews, known.names), known.tops, top, rows)]),
        predicted=np.vstack([known.predicted, _features(rows.counts) @ known.weights]),
    )


def calibrated(guess: np.ndarray, levels: np.ndarray, sub: SubRatings, item: np.ndarray) -> np.ndarray:
    """How items' `levels` predict their mean of each sub-rating, by ridge regression towards a `guess`."""
    said, unit = Said.of(sub.observed, np.ones(sub.observed.shape)), levels.std(0) + 1e-9
    counts, found = sums(said.weights, item), guess.copy()
    means = sums(said.values * said.weights, item) / counts.clip(1)
    for column, weights in enumerate((counts / (counts + TRUSTED)).T):
        features = (levels - np.average(levels, 0, weights)) / unit
        weighted, left = features.T * weights, means[:, column] - levels @ guess[:, column]
        found[:, column] += (
            np.linalg.solve(weighted @ features + ITEMS_PENALTY * np.eye(len(unit)), weighted @ left) / unit
        )
    return found


def top_of_scale(values: pd.Series | np.ndarray) -> float:
    """A column whose best is 4 is still out of 5, and so is one with a stray 55, or with 99 for "not rated"."""
    values = pd.Series(values).dropna()
    usual = values[values <= 5] if values[values > 5].nunique() == 1 and values.max() > 20 else values
    high = usual.quantile(0.99)
    return float(next((top for top in TOPS if top >= high), values.max()))


def _read(reviews: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """NaN where there is no such column, or a number below the scale, as in "−1: not rated"."""
    present = (name for name in names if columns.has_column(reviews, name))
    found = {name: columns.as_ratings(reviews[columns.named_column(reviews, "sub-rating", name)]) for name in present}
    table = pd.DataFrame(found, reviews.index, names, float)
    return table.mask(table < min(1, reviews["rating"].min()))


def _differences(given: pd.DataFrame, tops: np.ndarray, top: float, rows: Rows) -> np.ndarray:
    for (_, cells), own in zip(given.items(), tops, strict=True):
        columns.refuse(cells, cells > own, f"a rating out of {own:g}")
    return (given.to_numpy() * top / tops - rows.rating[:, None]).astype(np.float32)


def _features(counts: csr_array) -> csr_array:
    return diags_array((np.diff(counts.indptr) + 1.0) ** -0.5, dtype=np.float32) @ (counts > 0).astype(np.float32)
