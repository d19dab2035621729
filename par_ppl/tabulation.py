"""From a posterior to a table for each latent and deterministic site, and for each site of `word()`."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from par_ppl.compiling import compiled
from par_ppl.data import Data
from par_ppl.inference.curvature import random_signs
from par_ppl.posterior import Block, Dirichlet, Draws, Normal, Posterior, centre, draw, sample_shape, variance
from par_ppl.program import Free, Program
from par_ppl.sites import constrain, support_of
from par_ppl.tables import ENDS, Table, Z

MOST_PROBES = 128


def tabulate(program: Program, posterior: Posterior, data: Data, *, inner_sites: bool = True) -> dict[str, Table]:
    """By the delta method, where a site is not a factor itself. Draws count only by their mean."""
    posterior = {n: Normal(f.mean, np.zeros_like(f.mean)) if isinstance(f, Draws) else f for n, f in posterior.items()}
    values, variances, bounds, inner = jax.device_get(_propagate(program, posterior, data, inner_sites))
    tables = {}
    for name, site in program.sites.items():
        factor = posterior.get(name)
        if isinstance(factor, Dirichlet):
            tables[name] = Table(site.dims, factor.shares, factor.total, "count")
        elif name in bounds:
            tables[name] = Table(site.dims, values[name], bounds[name], "bounds")
        elif name in variances:
            tables[name] = Table.from_sd(site.dims, values[name], np.sqrt(variances[name]))
        elif factor is not None:
            sd = np.sqrt(variance(factor))
            tables[name] = Table(site.dims, factor[0] if site.link == "identity" else values[name], sd, site.link)
    return tables | {name: Table(("review", name), counts, np.zeros(()), "identity") for name, counts in inner.items()}


def tabulate_draws(program: Program, posterior: Posterior, data: Data, seed: int) -> dict[str, Table]:
    """The mean and the quantiles of each site that the kept draws reach."""
    if (shape := sample_shape(posterior)) is None:
        return {}
    names = tuple(program.depending_on(name for name, factor in posterior.items() if isinstance(factor, Draws)))
    rng, data = np.random.default_rng(seed), jax.device_put(data)
    found: dict[str, np.ndarray] = {}
    for number, (chain, index) in enumerate(np.ndindex(shape)):
        for name, value in values_at(program, names, draw(posterior, program.dims, rng, (chain, index)), data).items():
            if not number:
                found[name] = np.empty((shape[0] * shape[1], *value.shape), np.float32)
            found[name][number] = value
    return {
        name: Table(
            program.sites[name].dims,
            np.asarray(found[name].mean(0, np.float64), np.float32),
            np.moveaxis(np.quantile(found[name], ENDS, 0, overwrite_input=True), 0, -1).astype(np.float32),
            "bounds",
        )
        for name in names
    }


@partial(jax.jit, static_argnames="names")
def values_at(program: Program, names: tuple[str, ...], free: Free, data: Data) -> Free:
    sites = program.run(program.normalise(free, data), data)
    return {name: jnp.asarray(sites[name]["value"], float) for name in names}


@compiled(static=(3,))
def _propagate(program: Program, posterior: Posterior, data: Data, inner_sites: bool) -> tuple[Free, Free, Free, Free]:
    """Each site's value; the variances or the bounds of those that need them; and the inner sites' counts.

    Each probe moves one column of the parents, with random signs. So the variance is exact for a
    function of one row, and unbiased for any other.
    """
    free = {name: centre(factor, jnp) for name, factor in posterior.items()}
    sites = program.run(program.normalise(free, data), data)
    bounds = {
        name: jnp.sort(
            jnp.stack([constrain(support, factor.mean + z * variance(factor) ** 0.5)[0] for z in (-Z, Z)], -1)
        )
        for name, factor in posterior.items()
        if isinstance(factor, Normal | Block)
        and program.sites[name].link == "other"
        and not (support := support_of(sites[name])).event_dim
    }
    derived = tuple(
        name
        for name, site in program.sites.items()
        if site.role == "deterministic"
        or (site.link in ("other", "softmax") and name not in bounds and not isinstance(posterior[name], Dirichlet))
    )
    parents = sorted(set().union(*({n} if n in free else program.parents[n] for n in derived)))

    # Loadings that sites have in common come first, with probes of their own: by plate, then those that all share.
    loadings = {name: _loadings(program, name, posterior[name]) for name in parents}
    widths = {group: array.shape[-1] for found in loadings.values() for group, array in found.items()}
    starts = dict(zip(widths, np.cumsum([0, *widths.values()]), strict=False))
    offset, columns = (least := sum(widths.values())), {}
    for name in parents:
        if not isinstance(posterior[name], Block):
            shape = free[name].shape[1:] if program.sites[name].rows else free[name].shape
            columns[name] = offset + np.arange(np.prod(shape, dtype=int)).reshape(shape)
            offset += columns[name].size
    probes = least + min(offset - least, MOST_PROBES)

    def move(name: str, number: Array) -> Array:
        factor, moved = posterior[name], jnp.zeros_like(free[name])
        for group, array in loadings[name].items():
            moved += array.at[..., number - starts[group]].get(mode="fill", fill_value=0, wrap_negative_indices=False)
        if isinstance(factor, Block):
            return moved
        sd = jax.lax.rsqrt(factor.total * factor.shares + 1e-30) if isinstance(factor, Dirichlet) else factor[1]
        signs = random_signs(free[name].size, name).reshape(free[name].shape)
        return moved + jnp.where(least + columns[name] % (probes - least) == number, signs * sd, 0)

    def probe(variances: Free, number: Array) -> tuple[Free, None]:
        point, tangent = {name: free[name] for name in parents}, {name: move(name, number) for name in parents}
        slopes = jax.jvp(lambda moved: values_at(program, derived, free | moved, data), (point,), (tangent,))[1]
        return {name: variances[name] + slopes[name] ** 2 for name in derived}, None

    variances = {name: jnp.zeros(jnp.shape(sites[name]["value"])) for name in derived}
    inner: Free = {}
    for name in program.word_sites if inner_sites else ():
        inner |= sites[name]["fn"].inner_counts(data.words)
    return (
        {name: sites[name]["value"] for name, site in program.sites.items() if site.role != "observed"},
        jax.lax.scan(probe, variances, jnp.arange(probes))[0],
        bounds,
        inner,
    )


def _loadings(program: Program, name: str, factor: Any) -> dict[str | None, Array]:
    found = {program.sites[name].rows: factor.root} if isinstance(factor, Block) else {}
    return found if getattr(factor, "shared", None) is None else found | {None: factor.shared}
