"""Second derivatives of the log density, a column of a site at a time.

Given the rest, the rows of a site in the user, item or review plate are independent. So one
Hessian-vector product, with a 1 in every row, gives exact entries for all the rows at once.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jaxtyping import Array, Float

from par_ppl.data import INDEPENDENT, Data
from par_ppl.program import Free, Program, total
from par_ppl.sites import base_of
from par_ppl.words import Counts

type Grids = dict[str, Float[Array, "row column"]]

MOST_COLUMNS = 32  # of a site that is in no plate; a larger one is folded into rows


# The Fisher information about `loc`, times the squared scale, of families whose own second
# derivative is zero or can be negative.
INFORMATION: dict[type, Callable[[Any], Any]] = {
    dist.Laplace: lambda _: 1.0,
    dist.Cauchy: lambda _: 0.5,
    dist.StudentT: lambda fn: (fn.df + 1) / (fn.df + 3),
}


def smooth_loss(
    program: Program, free: Free, data: Data, counts: Mapping[str, Counts], of: Iterable[str], *, fisher: bool = False
) -> Array:
    """The terms of the loss that the sites `of` are in, with EM's bound for the words.

    The bound has the words' own gradient, and a curvature that needs no kernel. With `fisher`, a
    heavy-tailed term gives way to the Normal that has its expected curvature.
    """
    return _loss(program, free, data, counts, program.terms_with(of), fisher)


@partial(jax.jit, static_argnames=("terms", "fisher"))
def _loss(
    program: Program, free: Free, data: Data, counts: Mapping[str, Counts], terms: tuple[str, ...], fisher: bool
) -> Array:
    free = free | program.normalise({name: x for name, x in free.items() if name not in program.mixtures}, data)
    sites = program.run(free, data)
    for name in terms:
        if fisher and type(fn := base_of(sites[name]["fn"])) in INFORMATION:
            normal = dist.Normal(fn.loc, fn.scale / INFORMATION[type(fn)](fn) ** 0.5, validate_args=False)
            sites[name]["fn"] = normal.expand(sites[name]["fn"].shape()).to_event(sites[name]["fn"].event_dim)
    return -total(program.terms_of({name: sites[name] for name in terms}, free, data, counts))


@dataclass(frozen=True)
class Hessian:
    """Of `smooth_loss` at a normalised point, with each site's free numbers laid out as a grid."""

    program: Program
    free: Free
    data: Data
    counts: Mapping[str, Counts]

    def shape(self, name: str) -> tuple[int, int]:
        value = self.free[name]
        if self.program.sites[name].rows:
            return len(value), value.size // len(value)
        columns = min(value.size, MOST_COLUMNS)
        return -(-value.size // columns), columns

    def to_grid(self, name: str, value: Array) -> Float[Array, "row column"]:
        flat = jnp.broadcast_to(value, self.free[name].shape).ravel()
        return jnp.pad(flat, (0, math.prod(self.shape(name)) - flat.size)).reshape(self.shape(name))

    def from_grid(self, name: str, grid: Float[Array, "row column"]) -> Array:
        return grid.ravel()[: self.free[name].size].reshape(self.free[name].shape)

    def counted(self, name: str) -> Float[Array, "row column"]:
        """Zero where a cell is padding."""
        return self.to_grid(name, self.program.counted(self.program.sites[name], self.free[name].ndim, self.data))

    def times(self, direction: Grids, read: Iterable[str]) -> Grids:
        """The product with a vector that is zero outside `direction`, at the sites in `read`."""

        def gradient(moved: Free) -> Free:
            point = self.free | moved
            part = {name: point[name] for name in read}
            return jax.grad(lambda x: smooth_loss(self.program, point | x, self.data, self.counts, part, fisher=True))(
                part
            )

        tangent = {name: self.from_grid(name, grid) for name, grid in direction.items()}
        product = jax.jvp(gradient, ({name: self.free[name] for name in tangent},), (tangent,))[1]
        return {name: self.to_grid(name, value) for name, value in product.items()}

    def within_rows(self, direction: Grids, read: Iterable[str]) -> Grids:
        """The product with each row's own block of the Hessian, for sites that share their rows.

        Where the contract does not make rows independent they get random signs, so that what they
        share cancels on average.
        """
        name = next(iter(direction))
        independent = self.program.sites[name].rows in INDEPENDENT
        signs = 1 if independent else random_signs(self.shape(name)[0], name)[:, None]
        product = self.times({name: signs * grid for name, grid in direction.items()}, read)
        return {name: signs * grid for name, grid in product.items()}


def random_signs(size: int, name: str) -> np.ndarray:
    """The same in every step, so that what is estimated with them has a fixed point."""
    return np.random.default_rng(list(name.encode())).choice(np.array([-1, 1], np.int8), size)
