"""Curvature for sites such as a classifier's weights, whose rows all meet in the same observations.

Features that come together share their evidence, so the Hessian is far from its diagonal. Taking
the diagonal would count that evidence once for each, and shrink the weights far too much.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from par_ppl.inference.curvature import Hessian, random_signs
from par_ppl.program import Program
from par_ppl.sites import unit_of

LANCZOS_STEPS = 30
DETERMINANT_PROBES, DIAGONAL_PROBES = 2, 128


def coupled_sites(program: Program) -> list[str]:
    """The real sites of the word plate that an observation other than the words depends on."""
    observed = [name for name, site in program.sites.items() if site.role == "observed" and not site.is_words]
    return [
        name
        for name, site in program.latent.items()
        if site.rows == "word" and site.link == "identity" and any(name in program.parents[x] for x in observed)
    ]


def half_log_determinant(hessian: Hessian, name: str) -> Array:
    """Of a site's whole block H, by stochastic Lanczos quadrature (Ubaru, Chen and Saad, 2017).

    With A as H in units of the prior, and random signs z, the value is from zᵀ log(A) z. The gradient
    is that of (A⁻¹z)ᵀ A z with A⁻¹z held, which estimates tr(A⁻¹ dA).
    """
    held = Hessian(hessian.program, *jax.lax.stop_gradient((hessian.free, hessian.data, hessian.counts)))
    unit = _unit(held, name)

    def one(signs: Array) -> Array:
        probe = signs * (unit > 0)
        solved, quadrature = _lanczos(_whitened(held, name, unit), probe)
        tangent = jnp.sum(solved * _whitened(hessian, name, unit)(probe))
        return quadrature + tangent - jax.lax.stop_gradient(tangent)

    signs = random_signs(DETERMINANT_PROBES * unit.size, name).reshape(-1, *unit.shape)
    return jax.vmap(one)(signs.astype(unit.dtype)).mean() / 2 - jnp.log(jnp.where(unit > 0, unit, 1)).sum()


def diagonal(hessian: Hessian, name: str) -> Array:
    """Of a site's block, by Hutchinson's estimate; never under half of the prior's."""
    unit = _unit(hessian, name)
    times = _whitened(hessian, name, unit)

    def add(found: Array, key: Array) -> tuple[Array, None]:
        signs = jax.random.rademacher(key, unit.shape, unit.dtype)
        return found + signs * times(signs), None

    found = jax.lax.scan(add, jnp.zeros_like(unit), jax.random.split(jax.random.key(0), DIAGONAL_PROBES))[0]
    return hessian.from_grid(name, jnp.maximum(found / DIAGONAL_PROBES, 0.5) / jnp.where(unit > 0, unit, 1) ** 2)


def _unit(hessian: Hessian, name: str) -> Float[Array, "row column"]:
    """The prior's scale, or 0 for padding."""
    sites = hessian.program.run(hessian.free, hessian.data)
    return hessian.to_grid(name, jnp.asarray(unit_of(sites[name]))) * hessian.counted(name)


def _whitened(hessian: Hessian, name: str, unit: Array) -> Callable[[Array], Array]:
    return lambda direction: unit * hessian.times({name: unit * direction}, [name])[name]


def _lanczos(times: Callable[[Array], Array], probe: Array) -> tuple[Array, Array]:
    """A⁻¹z and zᵀ log(A) z, from A's tridiagonal form on the vectors z, Az, A²z, ..."""

    def step(carried: tuple[Array, Array, Array], _: None) -> tuple[tuple[Array, Array, Array], tuple[Array, ...]]:
        last, vector, link = carried
        rest = times(vector) - link * last
        own = jnp.sum(rest * vector)
        rest -= own * vector
        size = jnp.sqrt(jnp.sum(rest**2))
        link = jnp.where(size > 1e-4 * own, size, 0)  # a small problem runs out of directions
        return (vector, jnp.where(link > 0, rest / size, 0), link), (vector, own, link)

    norm = jnp.sqrt(jnp.sum(probe**2))
    first = jnp.zeros_like(probe), probe / norm, jnp.zeros((), probe.dtype)
    basis, own, links = jax.lax.scan(step, first, length=LANCZOS_STEPS)[1]
    values, vectors = jnp.linalg.eigh(jnp.diag(own) + jnp.diag(links[:-1], 1) + jnp.diag(links[:-1], -1))
    values = jnp.where(values > 1e-6, values, 1)
    mixture = norm * (vectors * vectors[0] / values).sum(-1)
    return (mixture[:, None, None] * basis).sum(0), norm**2 * jnp.sum(vectors[0] ** 2 * jnp.log(values))
