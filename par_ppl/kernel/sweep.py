"""The numba lowering's inner loop: the likelihood and both its gradients, in one pass."""

import math

import numba
import numpy as np
from numpy.typing import NDArray

from par_ppl.kernel.bag import FLOOR
from par_ppl.kernel.vectors import FAST, add_scaled, dot, load, store, zeros

CHUNK = 64  # entries whose rows stay in the first-level cache from one inner loop to the next


@numba.njit(inline="always")
def _log32(x: np.float32) -> np.float32:
    """log(x) to float32's precision, in arithmetic that LLVM vectorises, as it cannot `math.log`.

    With x = 2^e * m and m near 1, log(m) = 2 * atanh(s) for s = (m - 1) / (m + 1).
    """
    f = np.float32
    bits = f(x).view(np.int32)
    exponent = np.int32(np.int32(bits - 0x3F3504F3) >> 23)  # that constant is sqrt(1/2)
    m = np.int32(bits - (exponent << 23)).view(np.float32)
    s = (m - f(1)) / (m + f(1))
    q = s * s
    series = f(2) + q * (f(2 / 3) + q * (f(2 / 5) + q * (f(2 / 7) + q * f(2 / 9))))
    return f(exponent) * f(math.log(2)) + s * series if x < f(np.inf) else f(x)


@numba.njit(nogil=True, cache=True, fastmath=set(FAST), error_model="numpy")
def sweep(
    first: int,
    last: int,
    ends: NDArray,
    words: NDArray,
    counts: NDArray,
    scale: NDArray,
    weights: NDArray,
    topics: NDArray,
    values: NDArray,
    d_weights: NDArray,
    d_topics: NDArray,
    lanes: tuple[int, ...],
) -> None:
    """Fill `values` for documents first..last, and the gradients of `scale · values`.

    `topics` has a row for each word. `d_topics` is added to; if it is empty, no gradient is taken.
    """
    real = weights.dtype.type
    floor = real(FLOOR)
    buffer = np.empty(CHUNK, weights.dtype)
    gradients = len(d_topics) > 0
    for d in range(first, last):
        total, mixture, d_mixture = 0.0, load(weights, d, lanes), zeros(weights, lanes)
        for start in range(ends[d - 1] if d else 0, ends[d], CHUNK):
            size = min(CHUNK, ends[d] - start)
            for n in range(size):
                buffer[n] = dot(mixture, load(topics, words[np.uint64(start + n)], lanes))
            part, factor = real(0), scale[d]
            for n in range(size):
                count, p = counts[np.uint64(start + n)], buffer[n]
                buffer[n] = real(0) if p < floor else factor * count / p
                p = floor if p < floor else p
                part += count * real(_log32(np.float32(p)) if weights.itemsize == 4 else math.log(p))
            total += part
            if gradients:
                for n in range(size):
                    word = words[np.uint64(start + n)]
                    d_mixture = add_scaled(d_mixture, buffer[n], load(topics, word, lanes))
                    store(d_topics, word, add_scaled(load(d_topics, word, lanes), buffer[n], mixture))
        values[d] = total
        if gradients:
            store(d_weights, d, d_mixture)
