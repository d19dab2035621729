"""Curvature for sites such as a classifier's weights, whose rows all meet in the same observations.

Features that come together share their evidence, so the Hessian is far from its diagonal. Taking
the diagonal would count that evidence once for each, and shrink the weights far too much.
"""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from par_ppl.data import Data
from par_ppl.inference.curvature import Hessian
from par_ppl.program import Program, total
from par_ppl.sites import unit_of

LANCZOS_STEPS = 25
CURVATURE_OF_A_USE = 0.005  # about the best for labels; 20 times as much still helps
DETERMINANT_PROBES, DIAGONAL_PROBES = 2, 128


def coupled_sites(program: Program) -> list[str]:
    """The real sites of the word plate that an observation other than the words depends on."""
    real = (name for name, site in program.latent.items() if site.rows == "word" and site.link == "identity")
    return [name for name in real if _observations_of(program, name)]


def _observations_of(program: Program, name: str) -> list[str]:
    observed = (n for n, site in program.sites.items() if site.role == "observed" and site.rows == "review")
    return [n for n in observed if name in program.parents[n] and not program.sites[n].is_words]


def damping(unit: Float[Array, "word *column"], data: Data) -> Float[Array, "word *column"]:
    """A preconditioner, which shortens the steps of common features. It changes the speed, and no result."""
    uses = jnp.zeros(data.n_words).at[data.words.words].add(data.words.counts**2)
    return jax.lax.rsqrt(1 + CURVATURE_OF_A_USE * unit**2 * uses.reshape(-1, *(1,) * (unit.ndim - 1)))


def half_log_determinant(hessian: Hessian, name: str) -> Array:
    """Of a site's whole block. In units of the prior that is A = I + B, and z has random signs.

    The value is from zᵀ log(A) z (Ubaru, Chen and Saad, 2017). The gradient, tr(A⁻¹ dA), is that of
    zᵀAz − mᵀAm, where m has the covariance I − A⁻¹: it is the estimate from data simulated at z. So
    its noise shrinks with a family's scale. That of the usual (A⁻¹z)ᵀAz drives weak families to zero.
    """
    held = Hessian(hessian.program, *jax.lax.stop_gradient((hessian.free, hessian.data, hessian.counts)))
    unit = _unit(held, name)
    times, moving = _whitened(held, name, unit), _whitened(hessian, name, unit)

    def simulated(key: Array) -> tuple[Array, Array]:
        keys = jax.random.split(key)
        signs = jax.random.rademacher(keys[0], unit.shape, unit.dtype) * (unit > 0)
        return signs, times(signs) - signs + unit * _simulated_slope(held, name, keys[1])

    signs, slopes = jax.vmap(simulated)(jax.random.split(jax.random.key(0), DETERMINANT_PROBES))
    steps = damping(unit, held.data)
    solve = partial(_lanczos, _whitened(held, name, unit * steps))
    solved, quadratures = jax.vmap(solve)(jnp.concatenate([signs[:1], steps * slopes]))
    forms = jax.vmap(lambda x: jnp.sum(x * moving(x)))(jnp.concatenate([signs, steps * solved[1:]])).reshape(2, -1)
    tangent = (forms[0] - forms[1]).mean()
    estimate = quadratures[0] + (tangent - jax.lax.stop_gradient(tangent))
    return estimate / 2 - jnp.log(jnp.where(unit > 0, unit * steps, 1)).sum()


def _simulated_slope(hessian: Hessian, name: str, key: Array) -> Float[Array, "row column"]:
    """That of the likelihood of observations drawn from the model. Its covariance is their Fisher information."""
    program, data = hessian.program, hessian.data

    def log_likelihood(value: Array) -> Array:
        free = hessian.free | {name: value}
        sites = {n: msg for n, msg in program.run(free, data).items() if n in _observations_of(program, name)}
        for msg, own in zip(sites.values(), jax.random.split(key, len(sites)), strict=True):
            msg["value"] = jax.lax.stop_gradient(msg["fn"].sample(own))
        return total(program.terms_of(sites, free, data))

    return hessian.to_grid(name, jax.grad(log_likelihood)(hessian.free[name]))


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
