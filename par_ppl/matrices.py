"""A user's own matrix of word counts, checked and turned into tokens."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, issparse

from par_ppl.errors import InputError
from par_ppl.text import MOST_WORDS, Tokens

type Vocabulary = Iterable[str] | Mapping[str, int] | None


def tokens_from_counts(counts: Any, vocabulary: Vocabulary, rows: pd.Index) -> Tokens:
    """Each row's words, in the order of the columns, as one sentence. `rows` are the reviews' labels."""
    if isinstance(counts, pd.DataFrame):
        if len(counts) == len(rows) and not any(map(counts.index.equals, (rows, pd.RangeIndex(len(rows))))):
            raise InputError("The counts and the reviews have different indexes. Put their rows in one order first.")
        vocabulary = counts.columns if vocabulary is None else vocabulary
    words, matrix = _words(vocabulary), _sparse(counts)
    if matrix.shape != (len(rows), len(words)):
        turned = " Transpose it." if matrix.shape == (len(words), len(rows)) else ""
        raise InputError(
            f"The counts need a row for each of {len(rows):,} reviews and a column for each of {len(words):,} words, "
            f"not {matrix.shape[0]:,} rows and {matrix.shape[1]:,} columns.{turned}"
        )
    whole = np.isfinite(matrix.data) & (matrix.data >= 0) & (matrix.data == matrix.data.round())
    if not whole.all():
        place = np.argmin(whole)
        raise InputError(
            f"Row {np.searchsorted(matrix.indptr, place, 'right'):,} has {words[matrix.indices[place]]!r} "
            f"{matrix.data[place]:g} times. Give whole counts of 0 or more, and not weights such as TF-IDF."
        )
    if matrix.data.sum() > MOST_WORDS:
        raise InputError(f"The counts add up to {matrix.data.sum():,.0f} words, and the most is {MOST_WORDS:,}.")
    uses = matrix.data.astype(np.int32)
    offsets = np.cumsum(np.append(0, uses), dtype=np.int32)[matrix.indptr]
    return Tokens(words, np.repeat(matrix.indices.astype(np.int32), uses), offsets, np.unique(offsets))


def _words(vocabulary: Vocabulary) -> pd.Index:
    if vocabulary is None or isinstance(vocabulary, str | set | frozenset):
        raise InputError("Give the columns' words in order, as in vocabulary=vectorizer.get_feature_names_out().")
    if isinstance(vocabulary, Mapping):  # scikit-learn's `vocabulary_`, whose keys are not in the columns' order
        if set(vocabulary.values()) != set(range(len(vocabulary))):
            raise InputError("A vocabulary that is a dict must give each word its own column, counting from 0.")
        vocabulary = sorted(vocabulary, key=vocabulary.__getitem__)
    coded = Tokens.of([[vocabulary]])
    if (repeats := coded.vocabulary[coded.frequency() > 1]).size:
        raise InputError(f"The vocabulary has {repeats[0]!r} more than once. Add those columns together.")
    return coded.vocabulary


def _sparse(counts: Any) -> csr_array:
    try:
        if isinstance(counts, pd.DataFrame):
            counts = counts.sparse.to_coo() if hasattr(counts, "sparse") else counts.to_numpy(float, na_value=np.nan)
        matrix = csr_array(counts if issparse(counts) else np.asarray(counts), dtype=float)
    except TypeError, ValueError:
        matrix = None
    if matrix is None or matrix.ndim != 2:
        raise InputError("The counts must be a matrix of numbers alone: a row for each review, a column for each word.")
    return matrix
