"""Ratings of single aspects, which some reviews have, and the words that foretell them in the others."""

import warnings

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, diags_array

from par_ppl import columns
from par_ppl.encoding import Rows
from par_ppl.errors import InputError, UnusedWarning
from par_ppl.opinions.record import SubRatings
from par_ppl.opinions.ridge import ridge

FOLDS = 3
PENALTY = 5.0


def read_sub_ratings(reviews: pd.DataFrame, names: list[str]) -> np.ndarray:
    """A column for each named aspect; NaN where there is none, or a number below the scale, as in "−1: not rated"."""
    found = np.full((len(reviews), len(names)), np.nan)
    for number, name in enumerate(names):
        if columns.has_column(reviews, name):
            found[:, number] = columns.as_numbers(reviews[columns.named_column(reviews, "sub-rating", name)])
    return np.where(found < min(reviews["rating"].min(), 1), np.nan, found)


def learn_sub_ratings(given: np.ndarray, names: list[str], rows: Rows) -> SubRatings:
    """An item's own are predicted from other items', or the words would seem to know more than they do."""
    present = (~np.isnan(given) & rows.rated[:, None]).any(0)
    if not present.any():
        raise InputError(
            f"Sub-ratings need a column of numbers named as an aspect is: {', '.join(names) or 'none is named'}."
        )
    if not present.all():
        missing = ", ".join(np.array(names)[~present])
        warnings.warn(f"These aspects have no sub-ratings: {missing}.", UnusedWarning, stacklevel=4)
    scales = _top_of_scale(np.nanmax(rows.rating)) / _top_of_scale(np.nanmax(given[:, present], 0))
    observed, features = given[:, present] * scales - rows.rating[:, None], _features(rows.counts)
    weights, predicted = np.zeros((features.shape[1], len(scales)), np.float32), np.zeros(observed.shape, np.float32)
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
    return SubRatings(np.flatnonzero(present), scales, weights, observed.astype(np.float32), predicted)


def with_more(known: SubRatings, given: np.ndarray, rows: Rows) -> SubRatings:
    observed = given[:, known.aspects] * known.scales - rows.rating[:, None]
    return known._replace(
        observed=np.vstack([known.observed, observed], dtype=np.float32),
        predicted=np.vstack([known.predicted, _features(rows.counts) @ known.weights]),
    )


def _top_of_scale(highest: np.ndarray) -> np.ndarray:
    """A column whose best is 4 is still out of 5."""
    tops = np.array([5, 7, 10, 20, 100])
    return np.maximum(tops[np.searchsorted(tops, highest).clip(max=len(tops) - 1)], highest)


def _features(counts: csr_array) -> csr_array:
    return diags_array((np.diff(counts.indptr) + 1.0) ** -0.5, dtype=np.float32) @ (counts > 0).astype(np.float32)
