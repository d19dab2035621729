"""EM's step for the simplex sites that mix words, as an optax transformation."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import optax
from jaxtyping import Array, Float


class SiteState(NamedTuple):
    step: Float[Array, "*row value"]
    slope: Float[Array, "*row 1"]
    """Of the loss along `step`, where the step began."""
    damping: Float[Array, "*row 1"]


def natural_gradient(momentum: float = 0.9, backoff: float = 2) -> optax.GradientTransformationExtraArgs:
    """x ← x − g / N, for parameters log x, where g is the loss's gradient and N a row's total count.

    `update` takes `totals`, which has N for each site to step. For words and a Dirichlet prior, N is
    the row's expected count plus its concentrations, and the step is EM's. Where a step has the
    direction of the last, it gains `momentum` times that one.

    Other terms can make the step too long. So none shrinks an x more than a hundredfold, and a row
    that lands on a steeper slope than it left is damped for a while, by the factor `backoff`.
    """

    def init(params: Any) -> dict[str, SiteState]:
        return {
            name: SiteState(jnp.zeros_like(x), jnp.zeros_like(x[..., :1]), jnp.ones_like(x[..., :1]))
            for name, x in params.items()
            if not isinstance(x, optax.MaskedNode)
        }

    def advance(gradient: Array, last: SiteState, log_x: Array, total: Array) -> SiteState:
        overshot = jnp.sum(gradient * last.step, -1, keepdims=True) > -last.slope
        damping = jnp.clip(last.damping * jnp.where(overshot, backoff, 0.85), 1, 1e6)
        em = jnp.log(jnp.maximum(1 - gradient / (damping * total * jnp.exp(log_x) + 1e-30), 0.01))
        step = em + jnp.where(em * last.step > 0, momentum * jnp.clip(last.step, -1, 1), 0)
        return SiteState(step, jnp.sum(gradient * step, -1, keepdims=True), damping)

    def update(gradients: Any, state: Any, params: Any, *, totals: Any, **_: Any) -> tuple[Any, Any]:
        state = {name: advance(gradients[name], last, params[name], totals[name]) for name, last in state.items()}
        return gradients | {name: site.step for name, site in state.items()}, state

    return optax.GradientTransformationExtraArgs(init, update)
