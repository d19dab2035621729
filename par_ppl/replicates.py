"""Draws of a model's sites from its posterior or its prior, each with the corpus that it would produce."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax import Array

from par_ppl.contract import RATING
from par_ppl.data import Data
from par_ppl.errors import ModelError
from par_ppl.inference.dirichlet import log_gammas
from par_ppl.inference.sums import partial_sums
from par_ppl.posterior import Posterior, draw
from par_ppl.problem import Problem
from par_ppl.program import Free, Program, trace
from par_ppl.sites import Message, base_of
from par_ppl.start import run_at_centre

WORD_COUNTS = "word_counts"
EDGE = 1e-7  # a Beta's draw stays this far from 0 and 1, where its logit is infinite


class Replicate(NamedTuple):
    values: dict[str, Any]
    """Of the sites asked for."""
    outcomes: dict[str, Any]
    """A rating for each rated review, in rating points; how often each word is used; and any labels."""
    log_likelihood: dict[str, Any]
    """For each observed site of the review plate, by review."""
    log_density: Any


def from_posterior(
    problem: Problem, posterior: Posterior, names: Collection[str], indices: Iterable[tuple[int, int]], seed: int
) -> Iterator[Replicate]:
    """One for each of `indices`, the chain and the draw to take of those that are kept."""
    program, data, rng = problem.program, jax.device_put(problem.exact), np.random.default_rng(seed)
    for index in indices:
        free = draw(posterior, program.dims, rng, index)
        yield _finish(problem, _at_draw(program, free, data, rng.integers(2**31)), names, rng)


def from_prior(problem: Problem, names: Collection[str], count: int, seed: int) -> Iterator[Replicate]:
    data, rng = jax.device_put(problem.exact), np.random.default_rng(seed)
    for _ in range(count):
        yield _finish(problem, _at_prior(problem.program, data, rng.integers(2**31)), names, rng)


def observed(problem: Problem) -> dict[str, np.ndarray]:
    """The corpus's own outcomes."""
    rows, found = problem.rows, {}
    if RATING in problem.program.sites and rows.rated.any():
        found[RATING] = _typed(problem, rows.rating[rows.rated])
    if problem.program.word_sites:
        found[WORD_COUNTS] = np.bincount(rows.counts.indices, rows.counts.data, rows.counts.shape[1]).astype(np.int32)
    if problem.program.label_sites:
        found |= {name: x for name, (x, _) in jax.device_get(labels_at_centre(problem.program, problem.exact)).items()}
    return found


@jax.jit
def labels_at_centre(program: Program, data: Data) -> dict[str, tuple[Array, Array]]:
    """Each review's labels, and their log probabilities with every site that `data` does not give at its centre."""
    sites = run_at_centre(program.model, data)[1]
    return {n: (sites[n]["value"], sites[n]["fn"].log_prob(sites[n]["value"])) for n in program.label_sites}


def _finish(problem: Problem, found: Replicate, names: Collection[str], rng: np.random.Generator) -> Replicate:
    """The sites are chosen only here, so that one compiled function serves any choice."""
    found, rows = jax.device_get(found._replace(values={name: found.values[name] for name in names})), problem.rows
    outcomes = {name: found.outcomes[name] for name in problem.program.label_sites}
    if RATING in found.outcomes and rows.rated.any():
        outcomes[RATING] = _typed(problem, as_ratings(problem, *found.outcomes[RATING])[rows.rated])
    if WORD_COUNTS in found.outcomes:
        expected = found.outcomes[WORD_COUNTS].astype(float)
        outcomes[WORD_COUNTS] = rng.multinomial(
            round(rows.counts.data.sum(dtype=float)), expected / expected.sum()
        ).astype(np.int32)
    by_review = {name: x[rows.rated] if name == RATING else x for name, x in found.log_likelihood.items()}
    log_density = sum(x.sum(dtype=float) for x in found.log_density.values())
    return Replicate(found.values, outcomes, {name: x for name, x in by_review.items() if len(x)}, log_density)


def _typed(problem: Problem, ratings: np.ndarray) -> np.ndarray:
    """Whole stars are integers, for which arviz has plots of their own."""
    whole = problem.stepped and all(float(level).is_integer() for level in problem.encoding.ratings)
    return ratings.astype(np.int32 if whole else np.float32)


def as_ratings(problem: Problem, drawn: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """From the scale that the model observes, on which the corpus's ratings are `seen`. Stars stay whole stars."""
    rated = problem.rows.rated
    ratings, first = np.unique(problem.rows.rating[rated], return_index=True)
    points = seen[rated][first].astype(float)
    if problem.stepped:
        return ratings[np.searchsorted((points[1:] + points[:-1]) / 2, drawn)]
    slope = np.ptp(ratings) / np.ptp(points) if len(ratings) > 1 else 1
    return np.interp(drawn, points, ratings) + slope * (drawn - drawn.clip(points[0], points[-1]))


@jax.jit
def _at_draw(program: Program, free: Free, data: Data, seed: Array) -> Replicate:
    free = program.normalise(free, data)
    sites, by_review = program.run(free, data), {}
    for name, site in program.sites.items():
        if site.role == "observed" and site.rows == "review":
            fn, value = sites[name]["fn"], sites[name]["value"]
            by_review[name] = (
                fn.log_mass(value) if site.is_words else fn.log_prob(value).reshape(data.n_reviews, -1).sum(-1)
            )
    terms = program.terms_of({n: msg for n, msg in sites.items() if n not in program.word_sites}, free, data)
    terms |= {n: by_review[n] * (1 if sites[n]["scale"] is None else sites[n]["scale"]) for n in program.word_sites}
    values, outcomes = _values_and_outcomes(program, sites, data, jax.random.key(seed))
    return Replicate(values, outcomes, by_review, jax.tree.map(partial_sums, terms))


@jax.jit
def _at_prior(program: Program, data: Data, seed: Array) -> Replicate:
    keys = jax.random.split(jax.random.key(seed))
    return Replicate(*_values_and_outcomes(program, run_prior(program, data, keys[0]), data, keys[1]), {}, {})


def run_prior(program: Program, data: Data, key: Array) -> dict[str, Message]:
    """The trace at a draw of the latent sites. `data` has no padding."""
    for name, site in program.sites.items():
        if site.family == "Unit" and site.rows != "review":
            raise ModelError(f"The factor {name!r} is part of the prior, which therefore cannot be drawn from.")

    def value_of(msg: Message) -> Array:
        if msg["type"] == "param":
            return msg["args"][0]
        own, fn = jax.random.fold_in(key, list(program.latent).index(msg["name"])), base_of(msg["fn"])
        shape = msg["fn"].shape(sample_shape := msg["kwargs"].get("sample_shape", ()))
        if isinstance(fn, dist.Dirichlet):
            return _dirichlet(own, fn.concentration, shape)
        if isinstance(fn, dist.Beta):
            both = jnp.stack(jnp.broadcast_arrays(fn.concentration1, fn.concentration0), -1)
            return _dirichlet(own, both, (*shape, 2))[..., 0].clip(EDGE, 1 - EDGE)
        try:
            return msg["fn"].sample(own, sample_shape)
        except NotImplementedError:
            raise ModelError(f"Site {msg['name']!r} has a prior that cannot be drawn from.") from None

    return trace(program.model, replace(data, record_inner_sites=False), value_of)


def _dirichlet(key: Array, concentration: Array, shape: tuple[int, ...]) -> Array:
    """JAX's own sampler takes seconds to compile, and a second for each draw of a large corpus."""
    keys = jax.random.split(key)
    noise = jax.random.normal(keys[0], shape), jax.random.exponential(keys[1], shape)
    return jax.nn.softmax(log_gammas(concentration, *noise))


def _values_and_outcomes(
    program: Program, sites: dict[str, Message], data: Data, key: Array
) -> tuple[Free, dict[str, Any]]:
    outcomes = {
        name: sites[name]["fn"].sample(jax.random.fold_in(key, n)) for n, name in enumerate(program.label_sites)
    }
    if RATING in sites:
        outcomes[RATING] = sites[RATING]["fn"].sample(key), sites[RATING]["value"]
    if program.word_sites:
        words = sites[program.word_sites[0]]["fn"]
        outcomes[WORD_COUNTS] = (words.topic_sizes()[:, None] * words.topics).sum(0)
    names = (name for name, site in program.sites.items() if site.role != "observed")
    return {name: jnp.asarray(sites[name]["value"], float) for name in names}, outcomes
