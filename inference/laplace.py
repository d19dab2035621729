"""A Gaussian approximation around the mode, which gives every site an interval.

Each item's sites are treated together, because a bias and strengths can trade against each other.
Every other number is taken alone, with the rest held at the mode.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from par_ppl.data import Data
from par_ppl.inference.curvature import Grids, Hessian, random_signs
from par_ppl.program import Free, Program
from par_ppl.tables import Table

LARGEST_BLOCKS = 2**26  # numbers in all the items' blocks; past this their sites are taken alone too
MOST_PROBES = 128


def approximate(program: Program, free: Free, totals: Free, scale_curvature: Free, data: Data) -> dict[str, Table]:
    """A table for each latent and deterministic site, and for each site of `word()`. Padding is still in."""
    diagonals, blocks = jax.device_get(_curvatures(program, free, data))
    sd = {name: _usable(curvature) ** -0.5 for name, curvature in (diagonals | jax.device_get(scale_curvature)).items()}
    factors = _factorise(blocks, free) if blocks else {}
    sd |= {name: np.sqrt(np.square(factor).sum(0)) for name, factor in factors.items()}
    values, variances, inner = jax.device_get(_propagate(program, free, totals, sd, factors, data))

    tables = {}
    for name, site in program.sites.items():
        if name in totals:
            tables[name] = Table(site.dims, values[name], np.asarray(totals[name]), "count")
        elif name in variances:
            tables[name] = Table.from_sd(site.dims, values[name], np.sqrt(variances[name]))
        elif site.role == "latent":
            tables[name] = Table(site.dims, values[name], sd[name], site.link)
    return tables | {name: Table(("review", name), counts, np.zeros(()), "identity") for name, counts in inner.items()}


def _usable(curvature: np.ndarray) -> np.ndarray:
    """Padding has no curvature, and a fit that was stopped early may have the wrong sign."""
    return np.where(curvature == 0, 1, np.abs(curvature))


@jax.jit
def _curvatures(program: Program, free: Free, data: Data) -> tuple[Free, dict[str, Float[Array, "probe item column"]]]:
    free = program.normalise(free, data)
    hessian = Hessian(program, free, data, program.expected_counts(free, data))
    groups: dict[str, list[str]] = {}
    for name, site in sorted(program.latent.items()):
        if name not in (*program.scales, *program.mixtures):
            groups.setdefault(site.rows or name, []).append(name)

    diagonals: Free = {}
    blocks: Free = {}
    for names in groups.values():
        width = sum(hessian.shape(name)[1] for name in names)
        whole = program.sites[names[0]].rows == "item" and data.n_items * width**2 <= LARGEST_BLOCKS

        def probe(found: Grids, column: Array, names: list[str] = names, whole: bool = whole) -> tuple[Grids, Grids]:
            chosen, offset = {}, 0
            for name in names:
                shape = hessian.shape(name)
                chosen[name] = jnp.broadcast_to(jax.nn.one_hot(column - offset, shape[1]), shape)
                offset += shape[1]
            product = hessian.within_rows(chosen, names)
            return (found, product) if whole else ({n: found[n] + product[n] * chosen[n] for n in names}, {})

        found, products = jax.lax.scan(probe, {n: jnp.zeros(hessian.shape(n)) for n in names}, jnp.arange(width))
        blocks |= products
        diagonals |= {} if whole else {name: hessian.from_grid(name, grid) for name, grid in found.items()}
    return diagonals, blocks


def _factorise(blocks: dict[str, np.ndarray], free: Free) -> dict[str, np.ndarray]:
    """For each item site, its part of each column of a square root of the item's covariance."""
    names = sorted(blocks)
    precision = np.concatenate([blocks[name] for name in names], -1).swapaxes(0, 1).astype(np.float64)
    diagonal = np.arange(precision.shape[1])
    precision[:, diagonal, diagonal] = _usable(precision[:, diagonal, diagonal])
    try:
        root = np.linalg.inv(np.linalg.cholesky(precision))
    except np.linalg.LinAlgError:  # not yet at a mode
        values, vectors = np.linalg.eigh(precision)
        root = (vectors * _usable(values)[:, None] ** -0.5).swapaxes(1, 2)
    parts = np.split(root.swapaxes(0, 1), np.cumsum([blocks[name].shape[2] for name in names])[:-1], -1)
    return {n: part.reshape(-1, *free[n].shape).astype(free[n].dtype) for n, part in zip(names, parts, strict=True)}


@jax.jit
def _propagate(
    program: Program, free: Free, totals: Free, sd: Free, factors: Free, data: Data
) -> tuple[Free, Free, Free]:
    """Each site's value, the variances that follow by the delta method, and the inner sites' counts.

    Each probe moves one column of the parents, with random signs. So the variance is exact for a
    function of one row, and unbiased for any other.
    """
    derived = [
        name
        for name, site in program.sites.items()
        if site.role == "deterministic"
        or (site.role == "latent" and name not in totals and site.link in ("other", "softmax"))
    ]
    parents = sorted(set().union(*({n} if n in free else program.parents[n] for n in derived)))
    point = program.normalise(free, data)
    sd = sd | {name: jax.lax.rsqrt(size * jnp.exp(point[name]) + 1e-30) for name, size in totals.items()}

    def values(moved: Free) -> Free:
        sites = program.run(program.normalise(free | moved, data), data)
        return {name: jnp.asarray(sites[name]["value"], float) for name in derived}

    offset = max((len(factors[name]) for name in parents if name in factors), default=0)
    least, columns = offset, {}
    for name in parents:
        if name not in factors:
            shape = free[name].shape[1:] if program.sites[name].rows else free[name].shape
            columns[name] = offset + np.arange(np.prod(shape, dtype=int)).reshape(shape)
            offset += columns[name].size
    probes = max(least, min(offset, MOST_PROBES))

    def probe(variances: Free, number: Array) -> tuple[Free, None]:
        tangent = {name: factors[name].at[number].get(mode="fill", fill_value=0) for name in parents if name in factors}
        for name, column in columns.items():
            signs = random_signs(free[name].size, name).reshape(free[name].shape)
            tangent[name] = jnp.where(column % probes == number, signs * sd[name], 0)
        slopes = jax.jvp(values, ({name: free[name] for name in parents},), (tangent,))[1]
        return {name: variances[name] + slopes[name] ** 2 for name in derived}, None

    sites = program.run(point, data)
    variances = {name: jnp.zeros(jnp.shape(sites[name]["value"])) for name in derived}
    inner: Free = {}
    for name in program.word_sites:
        inner |= sites[name]["fn"].inner_counts(data.words)
    return (
        {name: sites[name]["value"] for name, site in program.sites.items() if site.role != "observed"},
        jax.lax.scan(probe, variances, jnp.arange(probes))[0],
        inner,
    )
