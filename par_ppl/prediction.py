"""Ratings for pairs of a user and an item, from any model that keeps the contract.

The model is run as if each pair had a user and an item of its own. Their rows are drawn from the
fit's Gaussian approximation or, for an unknown id, from the prior. All pairs share the same draws,
so a pair's prediction does not depend on what else is asked.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
import pandas as pd
from jax import Array

from par_ppl import columns
from par_ppl import data as data_module
from par_ppl.contract import RATING
from par_ppl.data import Data
from par_ppl.errors import InputError, ModelError
from par_ppl.fitting import program_of
from par_ppl.program import Program, trace
from par_ppl.results import Fit
from par_ppl.sites import Message, base_of, link_of
from par_ppl.tables import Z, moved

SIDES = ["user", "item"]
DRAWS = 128  # at least
CHUNK = 2048  # pairs at a time, which keeps their rows in the cache through all the draws


def predict(fit: Fit, pairs: Any, named: Mapping[str, str | None]) -> pd.DataFrame:
    if not isinstance(pairs, pd.DataFrame | Mapping):
        pairs = list(pairs)
        if any(isinstance(pair, str) or np.shape(pair) != (2,) for pair in pairs):
            raise InputError("predict takes a data frame, or a list of pairs such as [(user, item)].")
        pairs = pd.DataFrame(pairs, columns=SIDES, dtype=object)
    frame = pd.DataFrame([pairs] if isinstance(pairs, Mapping) and all(map(np.isscalar, pairs.values())) else pairs)
    frame = columns.standardise(frame, named, required=SIDES, roles=SIDES).assign(rating=np.nan)
    padded = -(-max(len(frame), 1) // CHUNK) * CHUNK
    program = program_of(fit)
    if RATING not in program.sites or not fit.encoding.ratings:
        lack = "its corpus had no ratings" if RATING in program.sites else f"it has no site called {RATING!r}"
        raise InputError(f"This fit of {fit.model_name} cannot predict: {lack}.")
    data = data_module.build(fit.encoding, frame, sizes={"review": padded})

    prediction, low, high = np.concatenate(list(_chunks(fit, program, data)), -1, dtype=float)[:, : len(frame)]
    if np.isnan(prediction).any():
        raise ModelError(f"The distribution of site {RATING!r} has no mean, so it cannot be used to predict.")
    least, most = fit.encoding.ratings[0], fit.encoding.ratings[-1]
    return frame[SIDES].assign(
        prediction=prediction.clip(least, most),
        low=np.minimum(low, prediction).clip(least, most),
        high=np.maximum(high, prediction).clip(least, most),
        known_user=data.user[: len(frame)] >= 0,
        known_item=data.item[: len(frame)] >= 0,
    )


def _chunks(fit: Fit, program: Program, pairs: Data) -> Iterator[Array]:
    shared = jax.device_put({name: fit.tables[name].value for name in fit.latent if _side(program, name) is None})
    tables = {name: fit.tables[name] for name in fit.latent if name not in shared}
    links = tuple((name, table.link) for name, table in tables.items())
    noise = _noise({name: table.value.shape[1:] for name, table in tables.items()})
    codes = {"user": pairs.user, "item": pairs.item, "review": np.full(pairs.n_reviews, -1)}

    def rows_at(start: int) -> dict[str, tuple[np.ndarray, np.ndarray, np.ndarray]]:
        picked = {side: np.asarray(code)[start : start + CHUNK] for side, code in codes.items()}
        return {n: (t.value[at := picked[t.dims[0]]], t.spread[at], at >= 0) for n, t in tables.items()}

    ladder = _ladder(fit)
    observed, priors = _observed_and_priors(program, shared | {n: row[0] for n, row in rows_at(0).items()}, ladder)
    fresh = _fresh_rows(priors, noise)
    ratings = np.array(fit.encoding.ratings)
    observed = np.asarray(observed)[: len(ratings)]
    if (np.diff(observed) <= 0).any():
        raise ModelError(f"To predict, what site {RATING!r} observes must differ for each rating, and rise with it.")

    unrated = replace(ladder, rating=pairs.rating[:CHUNK], rated=pairs.rated[:CHUNK])
    for start in range(0, pairs.n_reviews, CHUNK):
        data = replace(unrated, covariates={key: x[start : start + CHUNK] for key, x in pairs.covariates.items()})
        yield _predict(program, links, shared, rows_at(start), noise, fresh, data, observed, ratings)


def _side(program: Program, name: str) -> str | None:
    rows = program.sites[name].rows
    return None if rows == "word" else rows


def _noise(shapes: dict[str, tuple[int, ...]]) -> dict[str, np.ndarray]:
    """Normal draws for one row of each site, with mean exactly 0 and covariance exactly the identity."""
    sizes = [int(np.prod(shape)) for shape in shapes.values()]
    half = max(DRAWS // 2, sum(sizes))
    basis = np.linalg.qr(np.random.default_rng(0).standard_normal((half, sum(sizes))))[0] * half**0.5
    parts = np.split(np.concatenate([basis, -basis]), np.cumsum(sizes), -1)
    return {name: part.reshape(-1, *shape) for (name, shape), part in zip(shapes.items(), parts, strict=False)}


def _ladder(fit: Fit) -> Data:
    """A chunk that holds each rating in turn, to see what the model makes of it, such as a level or a z-score."""
    rows = fit.encoding.blank_rows(CHUNK).assign(rating=np.resize(fit.encoding.ratings, CHUNK))
    sizes = dict.fromkeys(data_module.INDEPENDENT, CHUNK) | {"word": len(fit.encoding.labels["word"])}
    own: Any = np.arange(CHUNK, dtype=np.int32)
    data = data_module.build(fit.encoding, rows, lowering="xla", sizes=sizes)
    return replace(data, user=own, item=own, record_inner_sites=False)


@jax.jit
def _observed_and_priors(program: Program, values: dict[str, Array], data: Data) -> tuple[Array, dict[str, Any]]:
    sites = trace(program.model, data, lambda msg: values[msg["name"]])
    return sites[RATING]["value"], {name: base_of(sites[name]["fn"]) for name in values if _side(program, name)}


def _fresh_rows(priors: dict[str, Any], noise: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Draws of a new row from each prior that all rows share. A Normal's are made from `noise` instead.

    The draws are moved to have the prior's own mean, which is most of what a prediction needs. Each
    is used twice, to meet a noise and its negative.
    """
    fresh = {}
    for seed, (name, draws) in enumerate(noise.items()):
        fn, shape = priors[name], (len(draws) // 2, *draws.shape[1:])
        if fn is None or isinstance(fn, dist.Normal) or len(fn.shape()) >= len(shape):
            continue
        if isinstance(fn, dist.Dirichlet):  # in numpy, because JAX's sampler takes seconds to compile
            alpha = np.asarray(fn.concentration)
            rows = np.random.default_rng(seed).gamma(alpha, size=shape) + 1e-30
            for _ in range(20):
                rows *= alpha / rows.mean(0)
                rows /= rows.sum(-1, keepdims=True)
        else:
            rows = np.asarray(fn.sample(jax.random.key(seed), shape[: len(shape) - len(fn.shape())]))
            if link_of(fn.support) == "identity" and hasattr(fn, "loc"):
                rows = rows + np.asarray(fn.loc) - rows.mean(0)
        fresh[name] = np.concatenate([rows, rows])
    return fresh


@partial(jax.jit, static_argnames="links")
def _predict(
    program: Program,
    links: tuple[tuple[str, str], ...],
    shared: dict[str, Array],
    rows: dict[str, tuple[Array, Array, Array]],
    noise: dict[str, Array],
    fresh: dict[str, Array],
    data: Data,
    observed: Array,
    ratings: Array,
) -> Array:
    """The mean and the interval of each pair's rating."""

    def rating(noise: dict[str, Array], fresh: dict[str, Array], key: Array) -> dist.Distribution:
        def value_of(msg: Message) -> Array:
            name, fn = msg["name"], base_of(msg["fn"])
            if name in shared:
                return shared[name]
            (value, spread, known), link = rows[name], dict(links)[name]
            if msg["type"] == "param":
                new = msg["args"][0]
            elif isinstance(fn, dist.Normal):
                new = fn.loc + fn.scale * noise[name]
            else:
                new = (
                    fresh[name] if name in fresh else msg["fn"].sample(jax.random.fold_in(key, list(rows).index(name)))
                )
            old = value if link == "count" else moved(value, spread * noise[name], link, jnp)
            return jnp.where(known.reshape(-1, *(1,) * (value.ndim - 1)), old, new)

        return trace(program.model, data, value_of)[RATING]["fn"]

    def summarise(draw: Any) -> dict[str, Array]:
        fn = rating(*draw)
        if fn.has_enumerate_support:
            outcomes = fn.enumerate_support(expand=False)
            return {"outcomes": outcomes.ravel(), "probabilities": jnp.exp(fn.log_prob(outcomes))}
        return {"mean": fn.mean, "variance": fn.variance}

    def as_rating(x: Array) -> Array:
        return jnp.interp(x, observed, ratings)

    count = len(next(iter(noise.values()))) if noise else 1
    draws = jax.lax.map(summarise, (noise, fresh, jax.random.split(jax.random.key(0), count)))
    if "outcomes" in draws:
        points, probabilities = as_rating(draws["outcomes"][0]), draws["probabilities"].mean(0)
        below = jnp.cumsum(probabilities, 0)
        return jnp.stack(
            [jnp.sum(points[:, None] * probabilities, 0), *(points[jnp.sum(below < q, 0)] for q in (0.05, 0.95))]
        )
    mean = draws["mean"].mean(0)
    reach = jnp.nan_to_num(Z * jnp.sqrt(draws["variance"].mean(0) + draws["mean"].var(0)), nan=jnp.inf)
    return jnp.where(jnp.isnan(mean), jnp.nan, as_rating(jnp.stack([mean, mean - reach, mean + reach])))
