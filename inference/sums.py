"""Adding up a density's terms in float64: a total near 5e7 moves in steps of 4 in float32."""

import math

import numpy as np
from jax import Array

from par_ppl.compiling import compiled
from par_ppl.data import Data
from par_ppl.errors import ModelError
from par_ppl.program import Free, Program


def observations(program: Program, data: Data) -> tuple[float, float]:
    """How many reviews the density is summed over; and how many reviews and words."""
    reviews, words = map(float, _sizes(data))
    return reviews, reviews + words * bool(program.word_sites)


@compiled()
def _sizes(data: Data) -> tuple[Array, Array]:
    return data.weight.sum(), data.words.counts.sum()


def partial_sums(term: Array) -> Array:
    """Short sums, for the host to finish."""
    return term.reshape(-1, math.gcd(term.size, 64)).sum(-1)


def finite_sums(program: Program, parts: Free, what: str) -> list[float]:
    """Each part's sum. The error names the first site, in the model's order, that is not finite."""
    names = dict.fromkeys([*(name for name in program.sites if name in parts), *parts])
    sums = {name: float(np.asarray(parts[name]).sum(dtype=np.float64)) for name in names}
    if wrong := [name for name, value in sums.items() if not math.isfinite(value)]:
        others = f" (nor is that of {', '.join(map(repr, wrong[1:]))})" if wrong[1:] else ""
        raise ModelError(
            f"The {what} of site {wrong[0]!r} is not finite{others}. Look there for a parameter out of its "
            "range, a logarithm, root or division at zero, or a scale that has shrunk onto tied values. With "
            "your own optimiser, try smaller steps."
        )
    return list(sums.values())
