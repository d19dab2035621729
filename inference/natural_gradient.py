"""EM's step for simplex sites, as an optax transformation."""

from typing import Any

import jax
import jax.numpy as jnp
import optax
import os

def natural_gradient(momentum: float = float(os.environ.get("MOM",0.8))) -> optax.GradientTransformationExtraArgs:
    """x ← x − g / N, for parameters log x, where g is the loss's gradient and N a row's total count.

    `update` takes `totals`, which has N for each site. For words and a Dirichlet prior, N is the
    row's expected count plus its concentrations, and the step is EM's. Other terms can ask for a
    negative x, so no step shrinks one more than a hundredfold. Where a step has the direction of
    the last, it gains `momentum` times that one.
    """

    def step(gradient: jax.Array, last: jax.Array, log_x: jax.Array, total: jax.Array) -> jax.Array:
        em = jnp.log(jnp.maximum(1 - gradient / (total * jnp.exp(log_x) + 1e-30), 0.01))
        return em + jnp.where(em * last > 0, momentum * jnp.clip(last, -1, 1), 0)

    def update(gradients: Any, state: Any, params: Any, *, totals: Any, **_: Any) -> tuple[Any, Any]:
        steps = gradients | {name: step(gradients[name], state[name], params[name], totals[name]) for name in totals}
        return steps, steps

    return optax.GradientTransformationExtraArgs(optax.tree.zeros_like, update)
