"""The posterior predictive distribution of ratings, for any model that keeps the contract.

The model is run as if each pair had a user and an item of its own. Their rows are drawn from the
posterior or, for an unknown id, from the prior. All pairs share the same draws, so a pair's
prediction does not depend on what else is asked.
"""

from dataclasses import replace
from operator import itemgetter
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax import Array

from par_ppl import data as data_module
from par_ppl.compiling import compiled
from par_ppl.contract import RATING
from par_ppl.data import INDEPENDENT, Data
from par_ppl.encoding import Encoding, Rows
from par_ppl.errors import InputError, ModelError
from par_ppl.posterior import Block, Draws, Factor, Normal, Posterior, centre, mapped
from par_ppl.program import Free, Program, trace
from par_ppl.results import Fit
from par_ppl.sites import Message, base_of, constrain, link_of, support_of
from par_ppl.tables import ENDS, Z

DRAWS = 128  # at least
CHUNK = 2048  # pairs at a time, which keeps their rows in the cache through all the draws
SHARED = "(shared)"


class Forecast(NamedTuple):
    """For each pair, on the scale that the model observes."""

    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray
    below: np.ndarray
    """The probability of a lower level than that of the pair's own rating, if it has one."""
    through: np.ndarray
    """The same, with its own level."""
    observed: np.ndarray
    """What the model makes of each of the corpus's distinct ratings."""
    discrete: bool


def can_predict(fit: Fit) -> bool:
    return RATING in fit.families and bool(fit.encoding.ratings)


def check_can_predict(fit: Fit) -> None:
    if not can_predict(fit):
        lack = "its corpus had none" if RATING in fit.families else f"it has no site called {RATING!r}"
        raise InputError(f"This fit of {fit.model_name} cannot predict ratings: {lack}.")


def forecast(fit: Fit, program: Program, pairs: Rows) -> Forecast:
    check_can_predict(fit)
    size = -(-max(len(pairs), 1) // CHUNK) * CHUNK
    codes = {"user": pairs.user, "item": pairs.item, "review": np.full(len(pairs), -1)}
    codes = {side: np.pad(code, (0, size - len(code))) for side, code in codes.items()}
    covariates = {key: np.pad(x, (0, size - len(x))) for key, x in pairs.covariates.items()}
    levels = np.pad(fit.encoding.levels_of(pairs.rating), (0, size - len(pairs))) if pairs.rated.any() else None

    sides = {name: site.dims[0] for name, site in program.latent.items() if site.rows in INDEPENDENT}
    shapes = {name: fit.posterior[name][0].shape[1:] for name in sorted(sides)}
    loadings = (getattr(factor, "shared", None) for factor in fit.posterior.values())
    noise = _noise(shapes | {SHARED: next((x.shape[-1:] for x in loadings if x is not None), (0,))})
    factors = {name: _with_draws(factor, len(noise[SHARED])) for name, factor in fit.posterior.items()}
    whole = jax.device_put({name: factor for name, factor in factors.items() if name not in sides})

    ladder = ladder_of(fit.encoding)
    observed, priors = _ladder_run(fit, program, ladder)
    fresh = _fresh_rows(priors, noise)
    unrated: Any = {"rating": np.full(CHUNK, fit.encoding.rating_mean), "rated": np.zeros(CHUNK, bool)}
    parts = []
    for start in range(0, size, CHUNK):
        chunk = itemgetter(slice(start, start + CHUNK))
        rows = {name: mapped(itemgetter(chunk(codes[side])), factors[name]) for name, side in sides.items()}
        known = {name: chunk(codes[side]) >= 0 for name, side in sides.items()}
        data = replace(ladder, covariates=jax.tree.map(chunk, covariates), **unrated)
        parts.append(_forecast(program, whole | rows, known, noise, fresh, data, observed, jax.tree.map(chunk, levels)))
    found = np.concatenate([part[0] for part in parts], -1, dtype=float)[:, : len(pairs)]
    if np.isnan(found[0]).any():
        raise ModelError(f"The distribution of site {RATING!r} has no mean, so it cannot be used to predict.")
    return Forecast._make([*found, observed.astype(float), bool(parts[0][1])])


def _with_draws(factor: Factor, count: int) -> Factor:
    """Kept draws are thinned or repeated to this many, along one axis, and moved to have the mean of them all."""
    if not isinstance(factor, Draws):
        return factor
    shape = factor.free.shape[-2:]
    chosen = factor.free[..., *np.unravel_index(np.arange(count) * (shape[0] * shape[1]) // count, shape)]
    return Draws(factor.mean, chosen + (factor.free.mean((-2, -1)) - chosen.mean(-1))[..., None])


def _noise(shapes: dict[str, tuple[int, ...]]) -> dict[str, np.ndarray]:
    """Normal draws for one row of each site, with mean exactly 0 and covariance exactly the identity."""
    sizes = [int(np.prod(shape)) for shape in shapes.values()]
    half = max(DRAWS // 2, sum(sizes))
    basis = np.linalg.qr(np.random.default_rng(0).standard_normal((half, sum(sizes))))[0] * half**0.5
    parts = np.split(np.concatenate([basis, -basis]), np.cumsum(sizes), -1)
    return {name: part.reshape(2 * half, *shape) for (name, shape), part in zip(shapes.items(), parts, strict=False)}


def ladder_of(encoding: Encoding) -> Data:
    """A chunk that holds each rating in turn."""
    rows = encoding.encode(encoding.blank_rows(CHUNK).assign(rating=np.resize(encoding.ratings, CHUNK)))
    sizes = dict.fromkeys(INDEPENDENT, CHUNK) | {"word": len(encoding.labels["word"])}
    own: Any = np.arange(CHUNK, dtype=np.int32)
    data = data_module.build(encoding, rows, lowering="xla", sizes=sizes)
    return replace(data, user=own, item=own, record_inner_sites=False)


def _ladder_run(fit: Fit, program: Program, ladder: Data) -> tuple[np.ndarray, dict[str, Any]]:
    first = np.zeros(CHUNK, int)
    free = {
        name: centre(mapped(lambda x: x[:1], factor))[first]
        if program.sites[name].rows in INDEPENDENT
        else centre(factor)
        for name, factor in fit.posterior.items()
    }
    observed, priors = _observed_and_priors(program, free, ladder)
    observed = np.asarray(observed)[: len(fit.encoding.ratings)]
    if (np.diff(observed) <= 0).any():
        raise ModelError(f"To predict, what site {RATING!r} observes must differ for each rating, and rise with it.")
    return observed, priors


@jax.jit  # numpyro orders a distribution's fields anew in each process, so this cannot be stored
def _observed_and_priors(program: Program, free: dict[str, Array], data: Data) -> tuple[Array, dict[str, Any]]:
    sites = program.run(program.normalise(free, data), data)
    rows = [name for name in free if program.sites[name].rows in INDEPENDENT]
    return sites[RATING]["value"], {
        name: base_of(sites[name]["fn"]) for name in rows if sites[name]["type"] == "sample"
    }


def _fresh_rows(priors: dict[str, Any], noise: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Draws of a new row from each prior that all rows share. A Normal's are made from `noise` instead.

    The draws are moved to have the prior's own mean, which is most of what a prediction needs. Each
    is used twice, to meet a noise and its negative.
    """
    fresh = {}
    for seed, (name, fn) in enumerate(priors.items()):
        shape = (len(noise[name]) // 2, *noise[name].shape[1:])
        if isinstance(fn, dist.Normal) or len(fn.shape()) >= len(shape):
            continue
        if isinstance(fn, dist.Dirichlet):
            rows = _shares(np.asarray(fn.concentration), shape, seed)
        elif isinstance(fn, dist.Beta):
            alpha = np.stack(np.broadcast_arrays(fn.concentration1, fn.concentration0), -1)
            rows = _shares(alpha, (*shape, 2), seed)[..., 0]
        else:
            rows = np.asarray(fn.sample(jax.random.key(seed), shape[: len(shape) - len(fn.shape())]))
            if link_of(fn.support) == "identity" and hasattr(fn, "loc"):
                rows = rows + np.asarray(fn.loc) - rows.mean(0)
        fresh[name] = np.concatenate([rows, rows])
    return fresh


def _shares(alpha: np.ndarray, shape: tuple[int, ...], seed: int) -> np.ndarray:
    """Draws of a Dirichlet, with its mean. In numpy, because JAX's sampler takes seconds to compile."""
    rows = np.random.default_rng(seed).gamma(alpha, size=shape) + 1e-30
    for _ in range(20):
        rows *= alpha / rows.mean(0)
        rows /= rows.sum(-1, keepdims=True)
    return rows


def _block_moves(program: Program, factors: Posterior, noise: dict[str, Array]) -> dict[str, Array]:
    """For all the draws at once, as one matrix product. A plate's sites lend their noise to its block."""
    roots = {name: factor.root for name, factor in sorted(factors.items()) if isinstance(factor, Block)}
    moves = {}
    for name, root in roots.items():
        plate = [
            noise[other].reshape(len(noise[other]), -1)
            for other in roots
            if program.dims[other][0] == program.dims[name][0]
        ]
        moves[name] = jnp.einsum("dk,...k->d...", jnp.concatenate(plate, 1), root, precision="highest")
    return moves


def _drawn(factors: Posterior, noise: dict[str, Array], moves: dict[str, Array], number: Array) -> dict[str, Array]:
    """Free numbers. A Dirichlet stays at its mean, as does a site outside the plates but for its shared part."""

    def of(name: str, factor: Any) -> Array:
        if isinstance(factor, Draws):
            return factor.free[..., number]
        free = centre(factor, jnp)
        if isinstance(factor, Block):
            free += moves[name]
        elif isinstance(factor, Normal) and name in noise:
            free += factor.sd * noise[name]
        return free if getattr(factor, "shared", None) is None else free + (factor.shared * noise[SHARED]).sum(-1)

    return {name: of(name, factor) for name, factor in factors.items()}


@compiled()
def _forecast(
    program: Program,
    factors: Posterior,
    known: dict[str, Array],
    noise: dict[str, Array],
    fresh: dict[str, Array],
    data: Data,
    observed: Array,
    levels: Array | None,
) -> tuple[Array, bool]:
    """The first five of `Forecast`'s fields, and whether the rating is discrete."""
    cuts = jnp.pad((observed[1:] + observed[:-1]) / 2, 1, constant_values=(-jnp.inf, jnp.inf))
    edges = None if levels is None else cuts[jnp.stack([levels, levels + 1]).clip(max=len(observed))]

    def summarise(noise: Free, moves: Free, fresh: Free, number: Array) -> dict[str, Array]:
        free = program.normalise(_drawn(factors, noise, moves, number), data)

        def value_of(msg: Message) -> Array:
            name, fn = msg["name"], base_of(msg["fn"])
            old = constrain(support_of(msg), free[name])[0]
            if name not in known:
                return old
            if msg["type"] == "param":
                new = msg["args"][0]
            elif isinstance(fn, dist.Normal):
                new = fn.loc + fn.scale * noise[name]
            elif name in fresh:
                new = fresh[name]
            else:
                new = msg["fn"].sample(jax.random.fold_in(jax.random.key(list(known).index(name)), number))
            return jnp.where(known[name].reshape(-1, *(1,) * (old.ndim - 1)), old, new)

        fn = trace(program.model, data, value_of)[RATING]["fn"]
        if fn.has_enumerate_support:
            outcomes = fn.enumerate_support(expand=False)
            return {"outcomes": outcomes.ravel(), "probabilities": jnp.exp(fn.log_prob(outcomes))}
        return {"mean": fn.mean, "variance": fn.variance} | ({} if edges is None else {"cdf": _cdf(fn, edges)})

    each = noise, _block_moves(program, factors, noise), fresh, jnp.arange(len(noise[SHARED]))
    draws = jax.lax.map(lambda one: summarise(*one), each)
    cdf = jnp.full((2, data.n_reviews), jnp.nan)
    if "outcomes" in draws:
        points, probabilities = draws["outcomes"][0][:, None], draws["probabilities"].mean(0)
        ends = (points[jnp.sum(jnp.cumsum(probabilities, 0) < end, 0), 0] for end in ENDS)
        cdf = cdf if edges is None else ((points < edges[:, None]) * probabilities).sum(1)
        return jnp.stack([jnp.sum(points * probabilities, 0), *ends, *cdf]), True
    mean = draws["mean"].mean(0)
    reach = jnp.nan_to_num(Z * jnp.sqrt(draws["variance"].mean(0) + draws["mean"].var(0)), nan=jnp.inf)
    return jnp.stack([mean, mean - reach, mean + reach, *(cdf if edges is None else draws["cdf"].mean(0))]), False


def _cdf(fn: dist.Distribution, edges: Array) -> Array:
    """Where numpyro has none, that of a Normal with the same mean and variance."""
    inside = jnp.nan_to_num(edges, posinf=1, neginf=1)
    try:
        found = base_of(fn).cdf(jnp.floor(inside) if fn.support.is_discrete else inside)
    except NotImplementedError:
        found = jax.scipy.special.ndtr((inside - fn.mean) / jnp.sqrt(fn.variance))
    return jnp.where(jnp.isinf(edges), edges > 0, found)
