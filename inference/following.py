"""How variables move with their learned scale, so that the two do not make a funnel.

If the logarithms of a Gaussian prior's scales rise by δ, then to first order the posterior's draws
x = m + Rε move by Cδ(x + m), about the prior's mean. C is the posterior's covariance times the
prior's precision: near 0 where the data fix a variable, and near the identity where only the prior
does, as in a non-centred model. The move is made as two shears and a stretch, so its Jacobian is exact.
"""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from par_ppl.posterior import Block

type Grid = Float[Array, "row column"]


class Following(NamedTuple):
    """For one site, or for the sites of a plate side by side."""

    middle: Grid
    """The prior's mean."""
    pull: Grid
    """The posterior's mean, less the prior's."""
    log_scale: Grid
    power: Grid
    """C's diagonal."""
    coupling: Float[Array, "row column column"] | None


def side_by_side(arrays: list[Array], like: list[Array]) -> Grid:
    """`arrays` are broadcast to the shapes in `like`, but for any further axes."""
    rows = len(like[0]) if like[0].ndim else 1
    whole = (jnp.broadcast_to(x, y.shape + x.shape[y.ndim :]) for x, y in zip(arrays, like, strict=True))
    return jnp.concatenate([x.reshape(rows, -1, *x.shape[y.ndim :]) for x, y in zip(whole, like, strict=True)], 1)


def apart(grid: Array, like: list[Array]) -> list[Array]:
    widths = [x.size // len(grid) for x in like]
    parts = jnp.split(grid, [sum(widths[: n + 1]) for n in range(len(like) - 1)], 1)
    return [part.reshape(x.shape + grid.shape[2:]) for part, x in zip(parts, like, strict=True)]


def following_of(factors: list[Any], middles: list[Array], scales: list[Array], learned: list[bool]) -> Following:
    """From the priors' means and scales at the mode. A site whose scale is not learned only responds to the others."""
    means = [factor.mean for factor in factors]
    middle, scale = side_by_side(middles, means), side_by_side(scales, means)
    precision = side_by_side([jnp.asarray(x) for x in learned], means) / scale**2
    pull, coupling = side_by_side(means, means) - middle, None
    if isinstance(factors[0], Block):
        root = side_by_side([factor.root for factor in factors], means)
        coupling = jnp.einsum("rik,rjk->rij", root, root, precision="highest") * precision[:, None]
        power = jnp.diagonal(coupling, 0, 1, 2)
    else:
        power = side_by_side([factors[0].sd], means) ** 2 * precision
    return Following(middle, pull, jnp.log(scale), jnp.minimum(power, 1), coupling)


def follow(following: Following, values: Grid, scales: Grid) -> tuple[Grid, Grid]:
    """The values at these scales, and each one's part of the log Jacobian."""
    rise, x = jnp.log(scales) - following.log_scale, values - following.middle
    gentle = jnp.tanh(rise)  # the terms that are linear in it would overshoot far from the mode
    if following.coupling is not None:
        for half in jnp.triu(following.coupling, 1), jnp.tril(following.coupling, -1):
            x += (half * (gentle * (x + following.pull))[:, None]).sum(-1)
    logs = following.power * rise
    return following.middle + jnp.exp(logs) * (x + following.power * gentle * following.pull), logs
