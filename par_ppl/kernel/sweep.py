"""The numba lowering's inner loops: a likelihood and all its gradients, in one pass."""

import math

import numba
import numpy as np
from numpy.typing import NDArray

from par_ppl.kernel import vectors as v
from par_ppl.kernel.bag import FLOOR
from par_ppl.kernel.vectors import FAST, dot, load, multiply_add, store, zeros

CHUNK = 3072  # numbers in the rows that stay in the first-level cache from one inner loop to the next
AHEAD = 8  # words. Sentences are too short for the processor to look past their ends by itself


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
    eights: tuple[int, ...],
) -> None:
    """Fill `values` for documents first..last, and the gradients of `scale · values`.

    `topics` has a row for each word. `d_topics` is added to; if it is empty, no gradient is taken.
    """
    real = weights.dtype.type
    floor = real(FLOOR)
    chunk = max(min(CHUNK // (8 * len(eights)), 64), 4)
    buffer = np.empty(chunk, weights.dtype)
    gradients = len(d_topics) > 0
    for d in range(first, last):
        total, mixture, d_mixture = 0.0, load(weights, d, eights), zeros(weights, eights)
        for start in range(ends[d - 1] if d else 0, ends[d], chunk):
            size = min(chunk, ends[d] - start)
            for n in range(size):
                word = words[np.uint64(start + n)]
                buffer[n] = dot(mixture, load(topics, word, eights))
                if len(eights) > 4:  # narrower tables stay in the cache
                    v.prefetch(d_topics, word, eights)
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
                    d_mixture = multiply_add(load(topics, word, eights), buffer[n], d_mixture)
                    store(d_topics, word, multiply_add(mixture, buffer[n], load(d_topics, word, eights)))
        values[d] = total
        if gradients:
            store(d_weights, d, d_mixture)


@numba.njit(nogil=True, cache=True, fastmath=set(FAST), error_model="numpy")
def sweep_sentences(
    first: int,
    last: int,
    ends: NDArray,
    words: NDArray,
    sentence_ends: NDArray,
    scale: NDArray,
    choices: NDArray,
    shares: NDArray,
    weights: NDArray,
    own: NDArray,
    others: NDArray,
    values: NDArray,
    d_choices: NDArray,
    d_shares: NDArray,
    d_weights: NDArray,
    d_own: NDArray,
    d_others: NDArray,
    eights: tuple[int, ...],
    other_eights: tuple[int, ...],
) -> None:
    """As `sweep`, for `sentence_log_likelihood`.

    A sentence's product under each topic is kept as a mantissa and an exponent. So it never underflows, and
    takes one logarithm a sentence, not one for each word and topic.
    """
    real, nothing, gradients = choices.dtype.type, zeros(choices, eights), len(d_own) > 0
    floor, start = real(FLOOR), ends[first - 1] if first else np.int32(0)
    sentence = np.searchsorted(sentence_ends, start)
    for d in range(first, last):
        choice, share, mixture = load(choices, d, eights), load(shares, d, eights), load(weights, d, other_eights)
        total, d_choice, d_share, d_mixture = 0.0, nothing, nothing, zeros(weights, other_eights)
        while start < ends[d]:
            while sentence_ends[sentence] <= start:
                sentence += 1
            mantissa, exponent = v.add(nothing, real(1)), nothing
            for n in range(start, sentence_ends[sentence]):
                word, coming = words[np.uint64(n)], words[np.uint64(min(n + AHEAD, len(words) - 1))]
                v.prefetch(own, coming, eights)
                v.prefetch(others, coming, other_eights)
                if gradients:
                    v.prefetch(d_own, coming, eights)
                    v.prefetch(d_others, coming, other_eights)
                rest = dot(mixture, load(others, word, other_eights)) + floor
                product = v.multiply(mantissa, multiply_add(share, load(own, word, eights), rest))
                mantissa, exponent = v.mantissa(product), v.add(exponent, v.exponent(product))
            top = v.largest(exponent)
            likelihood = v.multiply(mantissa, v.power_of_two(v.add(exponent, -top)))
            evidence = dot(choice, likelihood) + floor
            total += math.log(evidence) + top * math.log(2)
            if gradients:
                ratio = v.multiply(likelihood, scale[d] / evidence)
                d_choice, posterior = v.add(d_choice, ratio), v.multiply(ratio, choice)
                for n in range(start, sentence_ends[sentence]):
                    word = words[np.uint64(n)]
                    row, other_row = load(own, word, eights), load(others, word, other_eights)
                    slope = v.divide(posterior, multiply_add(share, row, dot(mixture, other_row) + floor))
                    d_rest, d_share = v.total(slope), multiply_add(slope, row, d_share)
                    d_mixture = multiply_add(other_row, d_rest, d_mixture)
                    store(d_own, word, multiply_add(slope, share, load(d_own, word, eights)))
                    store(d_others, word, multiply_add(mixture, d_rest, load(d_others, word, other_eights)))
            start = sentence_ends[sentence]
        values[d] = total
        if gradients:
            store(d_choices, d, d_choice)
            store(d_shares, d, d_share)
            store(d_weights, d, d_mixture)
