"""What both sweeps need: a list of single words, counts of their topics, and a draw."""

import numba
import numpy as np

from par_ppl.encoding import Rows


def tokens_of(rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """Each token's review and word."""
    entries = rows.counts.tocoo()
    return np.repeat(entries.row, times := entries.data.astype(int)), np.repeat(entries.col, times)


def tally(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    cells = rows.astype(np.int64) * shape[1] + columns
    return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape).astype(float)


@numba.njit(inline="always")
def pick(weights: np.ndarray, uniform: float) -> int:
    """The place at which the running sum of `weights` passes that share of their total."""
    left = uniform * weights.sum()
    for place in range(len(weights) - 1):
        left -= weights[place]
        if left < 0:
            return place
    return len(weights) - 1
