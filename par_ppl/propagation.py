"""A rating's mean and variance for known pairs, from two gradients in place of a hundred draws.

For a standard Normal ε and a quadratic f, Var f = |∇f|² + |Hε|² / 2 on average, which is the mean of |∇f|² at
±ε / √2. So this is exact where a rating is linear in the Gaussian sites, and close where two of them multiply.
"""

from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from par_ppl.compiling import compiled
from par_ppl.contract import RATING
from par_ppl.data import Data
from par_ppl.inference.curvature import random_signs
from par_ppl.posterior import Block, Normal, Posterior, centre
from par_ppl.program import Free, Program


@compiled()
def points(program: Program, posterior: Posterior, data: Data) -> tuple[Free, Free]:
    """The centre; and for each Gaussian site of users or items, its move at ε / √2, where ε has fixed signs."""
    moves = {}
    for name, factor in posterior.items():
        if (plate := program.sites[name].rows) in ("user", "item") and isinstance(factor, Block):
            moves[name] = (factor.root * random_signs(factor.root.shape[-1], plate)).sum(-1) / 2**0.5
        elif plate in ("user", "item") and isinstance(factor, Normal):
            moves[name] = factor.sd * random_signs(factor.sd[0].size, name).reshape(factor.sd.shape[1:]) / 2**0.5
    return program.normalise({name: centre(factor, jnp) for name, factor in posterior.items()}, data), moves


@compiled(hot=True)
def moments(
    program: Program,
    posterior: Posterior,
    point: tuple[Free, Free],
    codes: dict[str, Int[Array, "chunk pair"]],
    covariates: dict[str, Array],
    data: Data,
) -> Float[Array, "chunk 2 pair"]:
    """The mean, and the variance with the rating's own. In `data`, each pair has its own user and item."""

    def of_chunk(chunk: tuple[dict[str, Array], dict[str, Array]]) -> Array:
        def rows(name: str, array: Array) -> Array:
            return array[chunk[0][plate]] if (plate := program.sites[name].rows) in chunk[0] else array

        free, moves = ({name: rows(name, x) for name, x in each.items()} for each in point)

        def rating(moved: Free) -> Any:
            return program.run(free | moved, replace(data, covariates=chunk[1]))[RATING]["fn"]

        variance = rating({}).variance
        for sign in 1, -1:
            slopes = jax.grad(lambda x: rating(x).mean.sum())(
                {name: free[name] + sign * x for name, x in moves.items()}
            )
            loadings: dict[str | None, Array] = {}
            for name, slope in slopes.items():
                factor, axes = posterior[name], range(1, slope.ndim)
                if isinstance(factor, Block):
                    plate = program.sites[name].rows
                    loadings[plate] = loadings.get(plate, 0) + (slope[..., None] * rows(name, factor.root)).sum(axes)
                else:
                    variance += ((slope * rows(name, factor[1])) ** 2).sum(axes) / 2
            variance += sum((x**2).sum(-1) for x in loadings.values()) / 2
        return jnp.stack(jnp.broadcast_arrays(rating({}).mean, variance))

    return jax.lax.map(of_chunk, (codes, covariates))
