"""MAP: the mode of the latent sites given the scales, and the scales by empirical Bayes."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array

from par_ppl.compiling import compiled
from par_ppl.data import Data, on_device
from par_ppl.errors import ModelError
from par_ppl.inference import loop
from par_ppl.inference.coupled import coupled_sites, damping
from par_ppl.inference.drawn_shares import drawn_sites
from par_ppl.inference.empirical_bayes import assess_scales
from par_ppl.inference.leave_one_out import FROM_STEP, log_terms, share_factors
from par_ppl.inference.natural_gradient import natural_gradient
from par_ppl.inference.secant import secant
from par_ppl.inference.sums import finite_sums, observations, partial_sums
from par_ppl.program import Free, Program, total
from par_ppl.sites import unit_of
from par_ppl.start import start

# Steps between updates of the scales: enough for the sites that they govern to catch up, and more
# once the scales have made their large moves. The last number repeats.
ROUND_STEPS = (5,) * 8 + (10,)
LBFGS_ROUND_STEPS = (20,)
WARM_UP = 15  # steps
MAX_STEPS = 2000
DRAWN_SLACK = 4  # on the tolerance where shares are drawn: the loss goes on falling after the topics have settled
FEWEST_DRAWS = 130  # in a small corpus their noise soon hides the loss's fall
AVERAGED_STEPS = 24
SCALE_OPTIMIZER = secant(largest_step=0.7, largest_rate=10, growth=1.5)
SMALLEST_SCALE = 1e-4  # of its start; equal ratings would otherwise shrink the noise until it underflows


class State(NamedTuple):
    free: Free
    """Every latent site but the scales."""
    optimizer: optax.OptState
    totals: Free
    """The total count in each row of each mixture."""
    steps: Array


class Sums(NamedTuple):
    """By site, from before a step's update."""

    terms: Free
    gradients: Free


class Scales(NamedTuple):
    free: Free
    optimizer: optax.OptState
    floor: Free
    curvature: Free


def default_optimizer(program: Program) -> optax.GradientTransformationExtraArgs:
    if _by_lbfgs(program):
        search = optax.scale_by_backtracking_linesearch(20, decrease_factor=0.3, increase_factor=10, atol=1e-3)
        # At the mode its curvature is rounding noise, and can overflow. The search then takes 0 times that direction.
        return optax.chain(optax.lbfgs(linesearch=search), optax.zero_nans())
    rules = {"mixture": natural_gradient(), "other": secant()}
    kinds = dict.fromkeys(program.mixtures, "mixture")
    if drawn := drawn_sites(program):  # whose noise would pass for overshooting
        rules |= {"drawn": natural_gradient(momentum=0, backoff=1), "topics": natural_gradient(backoff=1)}
        kinds |= dict.fromkeys(drawn, "drawn") | dict.fromkeys(program.topic_sites, "topics")
    return optax.partition(rules, lambda free: {name: kinds.get(name, "other") for name in free})


def _by_lbfgs(program: Program) -> bool:
    """Coupled weights that each took their own step would overshoot together."""
    return bool(coupled_sites(program)) and not program.mixtures


def _held(program: Program) -> list[str]:
    """The review sites that wait out the warm-up: those that mix words along with user or item sites.

    Left free, they pick up the split between the two sides before either side has found its words,
    and can as well have it backwards.
    """
    parents = program.word_parents
    if not any(program.sites[name].rows in ("user", "item") for name in parents):
        return []
    return [name for name in parents if program.sites[name].rows == "review"]


@compiled(static=(1,))
def init(program: Program, optimizer: Any, free: Free) -> tuple[State, Scales]:
    stepped, scales = ({n: x for n, x in free.items() if (n in program.scales) == wanted} for wanted in (False, True))
    totals = {name: jnp.ones_like(free[name][..., :1]) for name in program.mixtures if name in free}
    floor = {
        name: value + (math.log(SMALLEST_SCALE) if program.sites[name].link == "log" else -math.inf)
        for name, value in scales.items()
    }
    return (
        State(stepped, (optimizer or default_optimizer(program)).init(stepped), totals, jnp.zeros((), int)),
        Scales(scales, SCALE_OPTIMIZER.init(scales), floor, optax.tree.ones_like(scales)),
    )


@compiled(static=(1,), donated=(2,), hot=True)
def take_steps(
    program: Program, optimizer: Any, state: State, scales: Free, data: Data, steps: int
) -> tuple[State, Sums]:
    """Stops early at a step whose sums are not finite, before that spreads to every site.

    The loop is compiled too because each call into XLA pays for fresh memory: a third of a step.
    """
    if optimizer is None and _by_lbfgs(program):  # what it remembers was at other scales
        state = state._replace(optimizer=default_optimizer(program).init(state.free))
    one = jax.jit(lambda state: step(program, optimizer, state, scales, data))

    def going(carried: tuple[State, Sums]) -> Array:
        return (carried[0].steps < state.steps + steps) & jnp.isfinite(optax.tree.sum(carried[1]))

    nothing = optax.tree.zeros_like(one.eval_shape(state)[1])
    return jax.lax.while_loop(going, lambda carried: one(carried[0]), (state, nothing))


def step(program: Program, optimizer: Any, state: State, scales: Free, data: Data) -> tuple[State, Sums]:
    """One update, with the scales held, and any other site that is given with them.

    The optimiser works in units of each site's prior scale, so that it need not know the rating scale.
    """
    free, scales = program.normalise(state.free, data), program.normalise(scales, data)
    moves = share_factors(program, free | scales, state.totals, state.steps, data)

    def log_density(free: Free) -> tuple[Array, tuple[Free, Free]]:
        terms, sites = log_terms(program, free | scales, moves, data)
        return total(terms), (terms, {name: jnp.asarray(unit_of(sites[name])) for name in free})

    slopes, (terms, units) = jax.grad(log_density, has_aux=True)(free)
    for name in coupled_sites(program):
        units[name] *= damping(jnp.broadcast_to(units[name], free[name].shape), data)
    gradients = {name: -slopes[name] * units[name] for name in free}
    # A mixture's slope in log x is a count, unless a term such as the rating's makes it negative.
    totals = {name: jnp.abs(slopes[name]).sum(-1, keepdims=True) for name in state.totals}
    for name in free:
        if program.sites[name].link == "softmax":
            gradients[name] += jnp.exp(free[name]) * slopes[name].sum(-1, keepdims=True)
    gradients |= {name: gradients[name] * (state.steps >= WARM_UP) for name in _held(program)}
    update = optax.with_extra_args_support(optimizer or default_optimizer(program)).update

    def rise(point: Free, totals: Any = None) -> Array:
        """For a line search, which passes on every extra argument. Term by term, or float32 would lose it."""
        there = log_density(program.normalise({name: point[name] * units[name] for name in free}, data))[1][0]
        return total(optax.tree.sub(terms, there))

    extras = {"totals": totals, "value": jnp.zeros(()), "grad": gradients, "value_fn": rise}
    steps, carried = update(gradients, state.optimizer, {n: free[n] / units[n] for n in free}, **extras)
    moved = {name: free[name] + steps[name] * units[name] for name in free}
    sums = {name: totals.get(name, slopes[name]).sum() for name in free}
    # The density of drawn shares at their mean swings with the concentration, and tells nothing of progress.
    terms = {name: partial_sums(term) for name, term in terms.items() if name not in drawn_sites(program)}
    return State(moved, carried, totals, state.steps + 1), Sums(terms, sums)


@compiled()
def step_scales(program: Program, state: State, scales: Scales, data: Data) -> tuple[Scales, dict[str, Any]]:
    """One update of the scales. Also Laplace's addition to the loss, the gain expected, and any faults."""
    free = program.normalise(state.free | scales.free, data)
    faults = {
        f"In site {name!r}, {message}": jnp.sum(where & (data.weight > 0))
        for name, words in program.words(free, data).items()
        for message, where in words.faults().items()
    }
    if not program.scales:
        return scales, {"addition": 0.0, "gains": {}, "faults": faults}
    addition, gradients, curvature, proposed = assess_scales(program, free, data, state.totals)
    steps, carried = SCALE_OPTIMIZER.update(jax.tree.map(jnp.negative, proposed), scales.optimizer)
    moved = jax.tree.map(jnp.maximum, optax.apply_updates(scales.free, steps), scales.floor)
    gains = {name: jnp.abs(gradients[name] * (moved[name] - scales.free[name])).sum() for name in moved}
    return Scales(moved, carried, scales.floor, curvature), {"addition": addition, "gains": gains, "faults": faults}


def optimise(
    program: Program,
    data: Data,
    *,
    seed: int,
    tolerance: float,
    max_steps: int,
    progress: bool,
    optimizer: Any = None,
    given: Mapping[str, Any] | None = None,
    meanwhile: Callable[[Free], object] = lambda _: None,
) -> tuple[State, Scales, loop.Run]:
    """Step until the loss falls by under `tolerance` a step for each observation.

    Ratings are far fewer than words, and would be lost in that test. So the gain from the scales
    must also be under `tolerance` for each review. The sites in `given` start there.
    `meanwhile` is called with the start, while the steps are being compiled.
    """
    data = on_device(data)
    n_reviews, n_observations = observations(program, data)
    noisy = {scale for name in drawn_sites(program) for scale in program.parents[name]}
    least_steps = FEWEST_DRAWS if noisy else WARM_UP if _held(program) else 0

    def advance(carried: tuple[State, Scales, float], steps: int) -> tuple[tuple[State, Scales, float], loop.Info]:
        state, scales, before = carried
        state, sums = take_steps(program, optimizer, state, scales.free, data, steps)
        try:
            loss = -sum(finite_sums(program, sums.terms, "log density"))
            finite_sums(program, sums.gradients, "gradient")
        except ModelError:  # a faulty word() is better told as that
            _check_faults(step_scales(program, *init(program, optimizer, first), data)[1]["faults"])
            raise
        scales, report = step_scales(program, state, scales, data)
        _check_faults(report["faults"])
        loss += float(report["addition"])
        gains = {name: gain for name, gain in report["gains"].items() if name not in noisy}
        gain = sum(finite_sums(program, gains, "gradient"))
        moved = (before - loss) / DRAWN_SLACK if noisy else abs(before - loss)
        unrest = max(moved / n_observations, gain / n_reviews) / steps / tolerance
        if int(state.steps) <= least_steps:
            unrest = max(unrest, 1)
        return (state, scales, loss), loop.Info(loss, unrest)

    state, scales = init(program, optimizer, first := start(program, data, seed) | dict(given or {}))
    if given and set(given) >= set(program.word_parents):
        state = state._replace(steps=state.steps + max(WARM_UP, FROM_STEP))
    take_steps.ahead(program, optimizer, state, scales.free, data, 1)
    step_scales.ahead(program, state, scales, data)
    meanwhile(state.free | scales.free)
    round_steps = LBFGS_ROUND_STEPS if _by_lbfgs(program) else ROUND_STEPS
    (state, scales, _), run = loop.run(
        advance, (state, scales, math.inf), round_steps=round_steps, max_steps=max_steps, progress=progress
    )
    if noisy and run.status == "converged":
        state, averaging = _average_draws(program, optimizer, state, scales, data, progress)
        run = run.then(averaging)
    return state, scales, run


def _average_draws(
    program: Program, optimizer: Any, state: State, scales: Scales, data: Data, progress: bool
) -> tuple[State, loop.Run]:
    """The state with each mixture at its mean over some further steps."""
    addition = float(step_scales(program, state, scales, data)[1]["addition"])

    def advance(carried: tuple[State, Free, int], steps: int) -> tuple[tuple[State, Free, int], loop.Info]:
        state, mean, count = carried
        state, sums = take_steps(program, optimizer, state, scales.free, data, steps)
        loss = addition - sum(finite_sums(program, sums.terms, "log density"))
        return (state, _log_mean(program, mean, state.free, float(count), data), count + 1), loop.Info(loss)

    first = state, {name: jnp.zeros_like(state.free[name]) for name in state.totals}, 0
    how: dict[str, Any] = {"round_steps": [AVERAGED_STEPS // 8], "max_steps": AVERAGED_STEPS, "to_end": True}
    (state, mean, _), run = loop.run(advance, first, progress=progress, **how)
    return state._replace(free=state.free | mean), run


@compiled()
def _log_mean(program: Program, mean: Free, free: Free, count: float, data: Data) -> Free:
    """Of `count` earlier values and a new one."""
    new = program.normalise({name: free[name] for name in mean}, data)
    return {name: jnp.logaddexp(mean[name] + jnp.log(count), new[name]) - jnp.log1p(count) for name in mean}


def _check_faults(faults: dict[str, Array]) -> None:
    for message, reviews in faults.items():
        if count := int(reviews):
            raise ModelError(f"{message}, for {count:,} of the reviews.")
