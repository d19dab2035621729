"""Stochastic variational inference (Hoffman and others, JMLR 2013), with y and z summed out.

A batch has all the reviews of its users, so their sites and their reviews' are local to it, and take MAP's steps.
Every other site has a Dirichlet or a Gaussian factor, which each batch moves by a natural gradient. The words see
a Dirichlet's mean, as in the collapsed form of Foulds and others (KDD 2013).
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from par_ppl.compiling import compiled
from par_ppl.data import Data
from par_ppl.inference import laplace, loop
from par_ppl.inference import map as mode
from par_ppl.inference.drawn_shares import drawn_sites
from par_ppl.inference.leave_one_out import log_terms, share_factors
from par_ppl.inference.sums import finite_sums, observations
from par_ppl.posterior import Posterior, mapped
from par_ppl.program import Free, Program, total
from par_ppl.start import start

LOCAL = ("user", "review")
FIRST_STEPS, LOCAL_STEPS = 10, 3  # in a batch's first visit, and in each later one
SPEED = 4  # a factor forgets the past this many times a pass; and once, in the settling passes
MEMORY = 2  # a factor outside the item plate forgets faster, down to this many words for each number of the topics
SETTLING_PASSES = 2
SLACK = 8  # on the tolerance, for a pass


class Shared(NamedTuple):
    """The sites that are neither local nor scales."""

    free: Free
    totals: Free
    """Of each mixture's concentrations."""
    precisions: Free
    """Running means that start from zero, like Adam's, and so are divided by `seen`."""
    seen: Free


type Carried = tuple[Shared, list[mode.State], float]


def optimise(
    program: Program,
    batch: Callable[[int], Data],
    count: int,
    *,
    seed: int,
    tolerance: float,
    max_steps: int,
    progress: bool,
    given: Mapping[str, Any],
) -> tuple[Posterior, list[Posterior], loop.Run]:
    """The shared sites' factors, and each batch's own. A step is a pass over the `count` batches.

    In a batch, each review and user has the weight `count`, and each item that times its share in the batch.
    The scales, and the start of all else, come from a MAP fit of the first.
    """
    local = [name for name, site in program.latent.items() if site.rows in LOCAL]
    given = {name: value for name, value in given.items() if name not in local}
    data = _alone(batch(0))
    state, scales, run = mode.optimise(
        program, data, seed=seed, tolerance=tolerance, max_steps=mode.MAX_STEPS, progress=progress, given=given
    )
    free = {name: value for name, value in state.free.items() if name not in local}
    zeros: Any = {name: np.zeros(x.shape, x.dtype) for name, x in free.items() if name not in program.mixtures}
    shared = Shared(free, {name: x for name, x in state.totals.items() if name in free}, zeros, zeros)
    centres = start(program, data, None)
    fresh = mode.init(program, None, {name: centres[name] for name in (*local, *program.scales)})[0]

    remembered = MEMORY * sum(free[name].size for name in program.topic_sites) or math.inf
    fastest = max(SPEED / count, observations(program, data)[1] / remembered)

    def advance(carried: Carried, _: int, rates: tuple[float, float]) -> tuple[Carried, loop.Info]:
        (shared, states, before), loss, size = carried, 0.0, 0.0
        for number, state in enumerate(states):
            data, steps = jax.device_put(batch(number)), LOCAL_STEPS if int(state.steps) else FIRST_STEPS
            state = mode.take_steps(program, None, state, shared.free | scales.free, _alone(data), steps)[0]
            shared, terms = _update(program, shared, state, scales.free, data, np.array(rates, np.float32))
            states[number] = jax.tree.map(np.array, state)
            loss -= sum(finite_sums(program, terms, "log density")) / count
            size += observations(program, _alone(data))[1]
        return (shared, states, loss), loop.Info(loss, (before - loss) / size / (SLACK * tolerance))

    carried: Carried = shared, [jax.tree.map(np.array, fresh)] * count, math.inf
    how: dict[str, Any] = {"round_steps": [1], "progress": progress}
    if run.status != "interrupted":
        carried, run = loop.run(partial(advance, rates=(SPEED / count, fastest)), carried, max_steps=max_steps, **how)
    if run.status == "converged":
        settle = partial(advance, rates=(1 / count, 1 / count))
        carried, last = loop.run(settle, carried, max_steps=SETTLING_PASSES, to_end=True, **how)
        run = run.then(last)
    return *_factors(program, batch, carried[0], carried[1], scales), run


def _alone(data: Data) -> Data:
    """A batch as a corpus of its own."""
    return replace(data, weight=(data.weight > 0).astype(data.rating.dtype), weights={})


@compiled()
def _update(program: Program, shared: Shared, own: mode.State, scales: Free, data: Data, rates: Array) -> Any:
    """Each factor's natural parameters go a share of the way to those that the batch implies.

    `rates` has the share for items, and that for the rest. An item goes further the more of its reviews the batch
    has, and stays where it has none.
    """
    free = program.normalise(shared.free | own.free | scales, data)
    moves = share_factors(program, free, shared.totals | own.totals, own.steps, data)

    def density(moved: Free) -> tuple[Array, Free]:
        return total(terms := log_terms(program, free | moved, moves, data)[0]), terms

    slopes, terms = jax.grad(density, has_aux=True)({name: free[name] for name in shared.free})
    curvatures = laplace.curvatures(program, free, data, list(shared.precisions), {})[0]
    new = Shared({}, {}, {}, {})
    for name, slope in slopes.items():
        x, rate, weight = free[name], rates[1], jnp.ones(())
        if program.sites[name].rows == "item":
            rate, weight = rates[0], data.count("item").reshape(-1, *(1,) * (x.ndim - 1))
        share, weight = jnp.minimum(rate * weight, 0.5), jnp.where(weight > 0, weight, 1)
        if name in program.mixtures:
            # The slope in log x is a count, but for what the rating adds. That part sums to nothing.
            implied = slope + jnp.exp(x) * (jnp.abs(slope) - slope).sum(-1, keepdims=True)
            old = shared.totals[name] * jnp.exp(x)
            concentration = jnp.maximum(old + share * (implied / weight - old), 0.1 * old + 1e-30)
            new.free[name], new.totals[name] = jnp.log(concentration), concentration.sum(-1, keepdims=True)
        else:
            slope -= jnp.exp(x) * slope.sum(-1, keepdims=True) if program.sites[name].link == "softmax" else 0
            new.precisions[name] = (1 - share) * shared.precisions[name] + share * jnp.abs(curvatures[name]) / weight
            new.seen[name] = (1 - share) * shared.seen[name] + share
            step = share * slope / weight * new.seen[name] / (new.precisions[name] + 1e-30)
            new.free[name] = x + jnp.clip(step, -1, 1)
    return new, {name: term for name, term in terms.items() if name not in drawn_sites(program)}


def _factors(
    program: Program, batch: Callable[[int], Data], shared: Shared, states: list[mode.State], scales: mode.Scales
) -> tuple[Posterior, list[Posterior]]:
    """The Gaussians' spreads are Laplace's, from the mean of the batches' curvatures."""
    mean: Any = None
    own = []
    for number, state in enumerate(states):
        found = laplace.at_mode(program, shared.free | state.free | scales.free, batch(number))
        point, diagonals, blocks = jax.device_get(found)
        diagonals, blocks = jax.tree.map(lambda x: x / len(states), (diagonals, blocks))
        theirs = {name: diagonals.pop(name) for name in state.free if name in diagonals}
        their_blocks = {plate: blocks.pop(plate) for plate in LOCAL if plate in blocks}
        factors = laplace.factors(point, theirs, their_blocks, state.totals)
        own.append({name: mapped(np.array, factor) for name, factor in factors.items()})
        mean = jax.tree.map(np.add, mean, (diagonals, blocks)) if number else (diagonals, blocks)
    return laplace.factors(point, mean[0] | jax.device_get(scales.curvature), mean[1], shared.totals), own
