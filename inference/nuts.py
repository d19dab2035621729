"""NUTS, numpyro's, on a block of sites with the others held, in float64.

It leaves out the terms that do not depend on the block, and works in `coordinates`. A simplex that
mixes words is sampled as independent gammas, whose sum is given a Gamma prior to fix its free
direction. Chains run on threads.
"""

import math
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from jax.flatten_util import ravel_pytree
from numpyro.infer.hmc import HMCState, hmc

from par_ppl.cores import cores
from par_ppl.data import Data
from par_ppl.devices import choose_device, full_precision
from par_ppl.errors import SlowWarning
from par_ppl.inference import coordinates, loop
from par_ppl.inference.shared import joint_frame
from par_ppl.inference.sums import finite_sums
from par_ppl.posterior import Dirichlet, Posterior, centre, draws_to_keep
from par_ppl.program import Free, Program, total
from par_ppl.settings import Settings

ROUND_STEPS = 5
LONG = 3600  # seconds; a run that is expected to take longer is announced
TREE_DEPTH = 9
ACCEPTANCE = 0.85


class Target(NamedTuple):
    frame: coordinates.Frame
    gammas: Free
    """The concentrations of the block's mixtures at the mode."""
    held: Free


class Chains(NamedTuple):
    free: dict[str, np.ndarray]
    """The block's normalised free numbers, by chain and draw."""
    stats: dict[str, np.ndarray]
    """By chain and draw, with arviz's names."""


def announce(program: Program, start: Posterior, block: list[str], data: Data, settings: Settings) -> None:
    """Warn if sampling would take hours. An iteration's gradients grow as the fourth root of the block's size."""
    with jax.enable_x64():
        data = _in_float64(data)
        target, seconds = _target(program, _in_float64(start), block, data), []
        position = np.zeros(optax.tree.size(_origin(program, target, data)))
        for _ in range(4):
            began = time.perf_counter()
            terms = jax.block_until_ready(_terms_and_gradient(program, target, position, data))[1]
            seconds.append(time.perf_counter() - began)
    finite_sums(program, terms, "log density")
    at_once = cores() if choose_device()[0].platform == "cpu" else 1  # chains take turns on a GPU
    iterations = (settings.warmup + settings.draws) * math.ceil(settings.chains / at_once)
    expected = min(seconds) * min(12 * position.size**0.25, 2**TREE_DEPTH) * iterations
    if expected > LONG:
        warnings.warn(
            f"NUTS on {position.size:,} numbers will take roughly {expected / 3600:,.0f} h; Ctrl-C stops it. To be "
            "done sooner, sample only some sites, such as 'rating', or use fewer reviews, or the method svi.",
            SlowWarning,
            stacklevel=5,
        )


def sample(
    program: Program, starts: list[Posterior], block: list[str], data: Data, settings: Settings
) -> tuple[Chains, loop.Run]:
    """A chain from each of `starts`, which are Laplace's approximations. `data` has no padding."""
    device, warmup, draws = jax.config.jax_default_device, settings.warmup, settings.draws
    with jax.enable_x64():
        data = _in_float64(data)
        targets = [_target(program, _in_float64(start), block, data) for start in starts]
        size = optax.tree.size(_origin(program, targets[0], data))
        points = np.random.default_rng(settings.seed).uniform(-1.5, 1.5, (len(starts), size))
        keys = jax.random.split(jax.random.PRNGKey(settings.seed), len(starts))
        states = [_init(program, warmup, *each, data) for each in zip(targets, points, keys, strict=True)]
        _step(program, warmup, targets[0], states[0], data)  # numpyro's handlers cannot be traced on two threads
    thin = math.ceil(draws / draws_to_keep(draws, len(starts), size))
    kept: list[list[Any]] = [[] for _ in starts]

    def extend(chain: int, state: HMCState, count: int) -> HMCState:
        """Until there is a draw to keep, the latest stands in, so that Ctrl-C leaves something."""
        with jax.enable_x64(), jax.default_device(device), full_precision():  # all are set for each thread
            for _ in range(count):
                state, record = _step(program, warmup, targets[chain], state, data)
                if (number := int(state.i) - warmup) <= thin:
                    kept[chain] = [record]
                elif number % thin == 0:
                    kept[chain].append(jax.device_get(record))
        return state

    def advance(states: list[HMCState], count: int) -> tuple[list[HMCState], loop.Info]:
        states = list(pool.map(partial(extend, count=count), range(len(states)), states))
        return states, loop.Info(float(np.mean([np.asarray(state.potential_energy) for state in states])))

    def snapshot(states: list[HMCState]) -> Any:
        return jax.device_get([jax.tree.leaves(states), [list(chain) for chain in kept]])

    def restore(states: list[HMCState], saved: Any) -> list[HMCState]:
        kept[:] = saved[1]
        return jax.tree.unflatten(jax.tree.structure(states), saved[0])

    with ThreadPoolExecutor(min(cores(), len(starts))) as pool:
        _, run = loop.run(
            advance,
            states,
            round_steps=[ROUND_STEPS],
            max_steps=warmup + draws,
            progress=settings.progress,
            to_end=True,
            snapshot=snapshot,
            restore=restore,
        )
    records = [record for chain in kept for record in chain]
    return Chains(*jax.tree.map(lambda *x: np.stack(x).reshape(len(kept), -1, *x[0].shape), *records)), run


def _in_float64(tree: Any) -> Any:
    return jax.tree.map(lambda x: jnp.asarray(x, float if np.issubdtype(x.dtype, np.floating) else None), tree)


def _target(program: Program, laplace: Posterior, block: list[str], data: Data) -> Target:
    gammas = {n: f.shares * f.total for n, f in laplace.items() if n in block and isinstance(f, Dirichlet)}
    held = {name: centre(factor, jnp) for name, factor in laplace.items() if name not in block}
    return Target(joint_frame(program, laplace, block, data), gammas, held)


def _origin(program: Program, target: Target, data: Data) -> tuple[Free, Free]:
    return coordinates.origin(program, target.frame, data), jax.tree.map(jnp.zeros_like, target.gammas)


def _log_gamma(a: Array, at: Array) -> Array:
    """A map under which the logarithm of a Gamma(a) has gentle tails on both sides.

    A word that a topic may or may not have would otherwise run from a long plain on the left into a
    wall on the right. The row's smallest concentration stands for its prior's.
    """
    x = a + jnp.sqrt(a + 1) * at
    return jnp.log(jax.nn.softplus(x)) + jnp.maximum(1 / a.min(-1, keepdims=True) - 1, 0) * jax.nn.log_sigmoid(x)


@jax.jit
def _terms(program: Program, target: Target, position: Array, data: Data) -> tuple[Free, Free]:
    """The log density's terms, and the block's free numbers."""
    point, gammas = ravel_pytree(_origin(program, target, data))[1](position)
    free, extra = dict(target.held), jnp.zeros(())
    for name, a in target.gammas.items():
        logs, slopes = jax.jvp(partial(_log_gamma, a), (gammas[name],), (jnp.ones_like(a),))
        log_sum = jax.nn.logsumexp(logs, -1, keepdims=True)
        free[name] = logs - log_sum
        size = a.sum(-1, keepdims=True)
        excess = log_sum - jnp.log(size)
        extra += jnp.log(slopes).sum() + (size * (excess - jnp.expm1(excess))).sum()
    free, jacobian = coordinates.place(program, target.frame, point, free, data)
    block = [*target.gammas, *target.frame.factors]
    sites = program.run(free, data)
    terms = program.terms_of({name: sites[name] for name in program.terms_with(block) if name in sites}, free, data)
    return terms | {"coordinates": extra + jacobian}, {name: free[name] for name in block}


def _potential(program: Program, target: Target, data: Data) -> Callable[[Array], Array]:
    return lambda position: -total(_terms(program, target, position, data)[0])


@jax.jit
def _terms_and_gradient(program: Program, target: Target, position: Array, data: Data) -> tuple[Array, Free]:
    return jax.grad(lambda x: (total(terms := _terms(program, target, x, data)[0]), terms), has_aux=True)(position)


def _kernel(program: Program, warmup: int, target: Target, position: Array, key: Array, data: Data) -> tuple[Any, Any]:
    init, step = hmc(_potential(program, target, data), algo="NUTS")
    options = {"step_size": 0.1, "target_accept_prob": ACCEPTANCE, "max_tree_depth": TREE_DEPTH}
    return init(position, warmup, trajectory_length=None, rng_key=key, **options), step


@partial(jax.jit, static_argnames="warmup")
def _init(program: Program, warmup: int, target: Target, position: Array, key: Array, data: Data) -> HMCState:
    return _kernel(program, warmup, target, position, key, data)[0]


@partial(jax.jit, static_argnames="warmup")
def _step(program: Program, warmup: int, target: Target, state: HMCState, data: Data) -> tuple[HMCState, Any]:
    state = _kernel(program, warmup, target, state.z, state.rng_key, data)[1](state)
    stats = {
        "diverging": state.diverging,
        "energy": state.energy,
        "lp": -state.potential_energy,
        "n_steps": state.num_steps,
        "reached_max_treedepth": state.num_steps >= 2**TREE_DEPTH - 1,
        "acceptance_rate": state.accept_prob,
        "step_size": state.adapt_state.step_size,
    }
    free = _terms(program, target, state.z, data)[1]
    return state, ({name: x.astype(jnp.float32) for name, x in free.items()}, stats)
