"""SVI from the MAP fit, with a guide built from the model.

A simplex that mixes words gets a Dirichlet factor. Every other site is Gaussian in `coordinates`,
unless the user's guide draws it. y and z stay summed out, which makes a tighter bound than the usual
one for topic models, where they get factors too. Steps come in pairs, with opposite noise.
"""

import math
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from par_ppl.compiling import compiled
from par_ppl.data import Data, on_device
from par_ppl.inference import coordinates, dirichlet, loop
from par_ppl.inference.coordinates import Frame
from par_ppl.inference.guides import Guide
from par_ppl.inference.shared import joint_frame
from par_ppl.inference.sums import finite_sums, observations, partial_sums
from par_ppl.posterior import Dirichlet, Posterior, centre, mapped
from par_ppl.program import LOG_OF_PADDING, Free, Program, total

ROUND_NUMBERS = 2**24  # a round's steps times the size of one, so that small fits take many steps
SETTLING_ROUNDS = 3
SLACK = 8  # on the tolerance, since slowing down gains far more than further steps at full rate


class State(NamedTuple):
    parameters: dict[str, Any]
    """"shift" and "log_sd" in the frame's coordinates, "log_concentration", and the user's "guide"."""
    optimizer: optax.OptState
    steps: Array


def default_optimizer() -> optax.GradientTransformation:
    """The gradients are natural ones. Adam's large ε leaves the small ones as they are, and clips the large.

    Those of a spread are skewed, so clipping biases them: it takes smaller steps, with a longer memory.
    """
    parts = {
        "shift": optax.adam(0.5, b1=0.6, b2=0.99, eps=1.0),
        "log_sd": optax.adam(0.1, b1=0.6, b2=0.99, eps=1.0),
        "log_concentration": optax.sgd(0.3),
        "guide": optax.adam(0.03),
    }
    return optax.partition(parts, {name: name for name in parts})


def optimise(
    program: Program,
    laplace: Posterior,
    data: Data,
    *,
    seed: int,
    tolerance: float,
    max_steps: int,
    progress: bool,
    optimizer: Any = None,
    guide: Guide | None = None,
) -> tuple[Posterior, loop.Run]:
    """Step at full rate until the ELBO all but stops rising; then slow to a stop."""
    data = on_device(data)
    own = [name for name in program.latent if not (guide and name in guide.sites)]
    frame = jax.device_put(coordinates.with_answers(program, joint_frame(program, laplace, own, data), laplace, data))
    concentrations = {n: f.shares * f.total for n, f in laplace.items() if n in own and isinstance(f, Dirichlet)}
    state = _init(program, optimizer, frame, concentrations, guide.start if guide else {}, data)
    size = optax.tree.size([state.parameters["shift"], concentrations])
    key = jax.random.key(seed, impl="philox2x32")  # twice as fast as the default on a CPU
    steps = 2 * int(np.clip(ROUND_NUMBERS // (2 * (size + data.n_tokens // 4 + data.n_reviews)), 5, 100))
    n_observations = observations(program, data)[1]

    def advance(carried: tuple[State, float], count: int, rates: tuple[float, float]) -> tuple[Any, loop.Info]:
        state, before = carried
        state, terms = _take_steps(
            program, optimizer, guide, state, frame, key, data, count, np.array(rates, np.float32)
        )
        loss = -sum(finite_sums(program, terms, "ELBO"))
        return (state, loss), loop.Info(loss, max(before - loss, 0) / n_observations / count / (SLACK * tolerance))

    carried, run = loop.run(
        partial(advance, rates=(1, 1)), (state, math.inf), round_steps=[steps], max_steps=max_steps, progress=progress
    )
    if run.status == "converged":
        rates = np.linspace(1, 0, SETTLING_ROUNDS + 1) ** 2

        def settle(carried: tuple[State, float], count: int) -> tuple[Any, loop.Info]:
            done = (int(carried[0].steps) - run.steps[-1]) // steps
            return advance(carried, count, (rates[done], rates[done + 1]))

        carried, settling = loop.run(
            settle,
            carried,
            round_steps=[steps],
            max_steps=SETTLING_ROUNDS * steps,
            progress=progress,
            to_end=True,
        )
        run = run.then(settling)
    parameters = carried[0].parameters
    drawn = guide.draws(program, parameters["guide"], data, seed) if guide else {}
    others = {name: centre(factor) for name, factor in (laplace | drawn).items()}
    found = jax.device_get(_factors(program, frame, parameters, others, data)) | drawn
    return {name: mapped(np.asarray, found[name]) for name in program.latent}, run


@compiled(static=(1,))
def _init(program: Program, optimizer: Any, frame: Frame, concentrations: Free, guide: Free, data: Data) -> State:
    parameters = {
        "shift": coordinates.origin(program, frame, data),
        "log_sd": coordinates.origin(program, frame, data),
        "log_concentration": {name: jnp.log(jnp.maximum(a, 1e-4)) for name, a in concentrations.items()},
        "guide": guide,
    }
    return State(parameters, (optimizer or default_optimizer()).init(parameters), jnp.zeros((), int))


@compiled(static=(1, 2), donated=(3,), hot=True)
def _take_steps(
    program: Program,
    optimizer: Any,
    guide: Guide | None,
    state: State,
    frame: Frame,
    key: Array,
    data: Data,
    steps: int,
    rates: Array,
) -> tuple[State, Free]:
    """The rate goes from `rates[0]` to `rates[1]`. Also the ELBO's terms at the last step, or the first not finite."""
    first = state.steps

    @jax.jit
    def one(state: State) -> tuple[State, Free]:
        done = state.steps - first + 1
        gradients, terms = _gradients(program, guide, state, frame, key, data, done == steps)
        updates, carried = (optimizer or default_optimizer()).update(gradients, state.optimizer, state.parameters)
        updates["shift"] = {name: x * jnp.exp(state.parameters["log_sd"][name]) for name, x in updates["shift"].items()}
        rate = rates[0] + (rates[1] - rates[0]) * (done - 0.5) / steps
        return State(optax.tree.add_scale(state.parameters, rate, updates), carried, state.steps + 1), terms

    def going(carried: tuple[State, Free]) -> Array:
        return (carried[0].steps < first + steps) & jnp.isfinite(optax.tree.sum(carried[1]))

    nothing = optax.tree.zeros_like(one.eval_shape(state)[1])
    return jax.lax.while_loop(going, lambda carried: one(carried[0]), (state, nothing))


def _gradients(
    program: Program, guide: Guide | None, state: State, frame: Frame, key: Array, data: Data, report: Array
) -> tuple[dict[str, Any], Free]:
    """Natural gradients of the negative ELBO, and its terms. The Dirichlets' entropy is in only if `report`."""
    parameters = state.parameters
    a = jax.tree.map(jnp.exp, parameters["log_concentration"])
    sd = jax.tree.map(jnp.exp, parameters["log_sd"])
    real: Any = {name: data.count("word") if program.sites[name].dims[-1] == "word" else True for name in a}
    keys, sign = jax.random.split(jax.random.fold_in(key, state.steps // 2), 3), 1 - 2 * (state.steps % 2)
    white, normal = optax.tree.scale(sign, optax.tree.random_like(keys[0], (sd, a)))
    exponential = optax.tree.random_like(keys[1], a, jax.random.exponential)
    conjugate = [name for name in a if program.sites[name].family == "Dirichlet"]

    def elbo(point: Free, logs: Free, a: Free, own: Free) -> tuple[Array, Free]:
        drawn = program.normalise({n: dirichlet.log_gammas(a[n], normal[n], exponential[n]) for n in a}, data)
        theirs, log_q = guide.draw(own, jax.random.fold_in(keys[2], state.steps), data) if guide else ({}, 0.0)
        free, jacobian = coordinates.place(program, frame, point, drawn | theirs, data)
        terms: Free = {}
        for at, wanted in (free, False), (free | logs, True):
            sites = {name: msg for name, msg in program.run(at, data).items() if (name in conjugate) == wanted}
            terms |= program.terms_of(sites, at, data)
        terms["guide"] = jnp.reshape(jacobian - log_q, 1)
        return total(terms), terms

    point = jax.tree.map(lambda shift, sd, x: shift + sd * x, parameters["shift"], sd, white)
    logs = {name: jnp.where(real[name], dirichlet.expected_log(a[name], real[name]), LOG_OF_PADDING) for name in a}
    (slopes, counts, pulls, own), terms = jax.grad(elbo, (0, 1, 2, 3), has_aux=True)(
        point, logs, a, parameters["guide"]
    )

    # The guide's own slope cancels the density's where the two agree (Roeder, Wu and Duvenaud, NeurIPS 2017).
    times = coordinates.counted(program, frame, data)
    rest = {name: slopes[name] * sd[name] + times[name] * white[name] for name in sd}
    wanted = {name: counts[name] + dirichlet.natural(a[name], pulls[name], real[name]) for name in a}
    counted = {name: program.counted(program.sites[name], a[name].ndim, data) > 0 for name in a}
    gradients = {
        "shift": jax.tree.map(jnp.negative, rest),
        "log_sd": {name: -rest[name] * white[name] / 2 for name in sd},
        "log_concentration": {n: counted[n] * -jnp.log(jnp.clip(wanted[n] / a[n], 0.2, 20)) for n in a},
        "guide": jax.tree.map(jnp.negative, own),
    }
    for name, x in white.items():
        terms["guide"] += (times[name] * (parameters["log_sd"][name] + x**2 / 2)).sum()
    for name in a:
        shape = a[name].shape[:-1]
        entropy = jax.lax.cond(report, dirichlet.entropy, lambda *_, s=shape: jnp.zeros(s), a[name], real[name])
        terms[name] += (counted[name].any(-1) * entropy).sum(range(1, entropy.ndim))
    return gradients, jax.tree.map(partial_sums, terms)


@compiled()
def _factors(program: Program, frame: Frame, parameters: dict[str, Any], others: Free, data: Data) -> Posterior:
    sd = jax.tree.map(jnp.exp, parameters["log_sd"])
    posterior = coordinates.factors_at(program, frame, parameters["shift"], sd, others, data)
    for name, log in parameters["log_concentration"].items():
        a = jnp.exp(log) * (data.count("word") if program.sites[name].dims[-1] == "word" else 1)
        posterior[name] = Dirichlet(a / a.sum(-1, keepdims=True), a.sum(-1, keepdims=True))
    return posterior
