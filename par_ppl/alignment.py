"""Topics swap labels between chains and restarts. This puts them back in one order."""

from collections.abc import Mapping
from typing import Any

import jax
import numpy as np
from scipy.optimize import linear_sum_assignment

from par_ppl.data import PADDED, Data
from par_ppl.posterior import Draws
from par_ppl.program import Free, Program
from par_ppl.tabulation import values_at

type Orders = dict[str, np.ndarray]
"""For each dimension to reorder, the old place of what goes in each new one."""


def orders_between(program: Program, reference: Mapping[str, Any], other: Mapping[str, Any], data: Data) -> Orders:
    """How to reorder `other` so that its topics are most like those of `reference`. Both are free numbers.

    A dimension is reordered only if the density shows that the model does not tell its values apart,
    as it does for seeded topics or a polarity. `data` has no padding.
    """
    names = tuple(n for n, site in program.sites.items() if site.dims[-1:] == ("word",) and site.role != "observed")
    ours, theirs = (jax.device_get(values_at(program, names, dict(free), data)) for free in (reference, other))
    likeness: dict[str, np.ndarray] = {}
    for name in names:
        if (ours[name] >= 0).all() and (theirs[name] >= 0).all():
            for axis, dim in enumerate(program.sites[name].dims):
                if dim not in PADDED:
                    a, b = (
                        np.sqrt(np.moveaxis(x[name], axis, 0)).reshape(x[name].shape[axis], -1) for x in (ours, theirs)
                    )
                    likeness[dim] = likeness.get(dim, 0) + a @ b.T

    orders: Orders = {}
    for dim, matrix in likeness.items():
        order = linear_sum_assignment(matrix, maximize=True)[1]
        if (order != np.arange(len(order))).any():
            moved = {name: reordered(x, program.sites[name].dims, {dim: order}) for name, x in other.items()}
            before, after = (jax.device_get(_log_terms(program, dict(free), data)) for free in (other, moved))
            if all(np.isclose(before[n].sum(dtype=float), after[n].sum(dtype=float), 1e-5, 0.01) for n in before):
                orders[dim] = order
    return orders


@jax.jit
def _log_terms(program: Program, free: Free, data: Data) -> Free:
    return program.log_terms(program.normalise(free, data), data)


def reordered(array: np.ndarray, dims: tuple[str | None, ...], orders: Orders) -> np.ndarray:
    """An axis of length 1 stands for all the values, and is left."""
    for axis, dim in enumerate(dims[: array.ndim]):
        if dim in orders and array.shape[axis] > 1:
            array = array.take(orders[str(dim)], axis)
    return array


def align_chains(program: Program, chains: dict[str, np.ndarray], data: Data) -> None:
    """`chains` has every site's free numbers by chain and draw. The first chain sets the order."""

    def middle(chain: int) -> dict[str, np.ndarray]:
        return {name: Draws.of(x[chain : chain + 1], program.sites[name].link).mean for name, x in chains.items()}

    first = middle(0)
    for chain in range(1, len(next(iter(chains.values())))):
        orders = orders_between(program, first, middle(chain), data)
        for name, x in chains.items():
            x[chain] = reordered(x[chain], (None, *program.sites[name].dims), orders)
