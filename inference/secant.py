"""Gradient descent in which each number finds its own learning rate."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax


class SecantState(NamedTuple):
    rate: optax.Params
    gradient: optax.Updates


def secant(largest_step: float = 0.5, largest_rate: float = 1.0, growth: float = 1.3) -> optax.GradientTransformation:
    """step = −rate · g, where rate ← rate / (1 − g / g_last), starting from 1.

    That is the rate at which the last step would have brought the gradient to zero. Other numbers
    moved too, so the rate may only halve, or grow by `growth`, at a time. In units of a Normal
    prior's scale, a rate of 1 is Newton's for a number that the data say nothing about, and data
    can only lower it. The gradients must be exact, not from minibatches.
    """

    def init(params: optax.Params) -> SecantState:
        return SecantState(optax.tree.ones_like(params), optax.tree.zeros_like(params))

    def next_rate(rate: jax.Array, last: jax.Array, gradient: jax.Array) -> jax.Array:
        share = jnp.where(last == 0, 1, 1 - gradient / last)
        rate = jnp.minimum(rate / jnp.clip(share, 1 / growth, 2), largest_rate)
        return jnp.minimum(rate, largest_step / jnp.abs(gradient))

    def update(gradients: optax.Updates, state: Any, params: Any = None) -> tuple[optax.Updates, SecantState]:
        rates = jax.tree.map(next_rate, state.rate, state.gradient, gradients)
        return jax.tree.map(lambda rate, g: -rate * g, rates, gradients), SecantState(rates, gradients)

    return optax.GradientTransformation(init, update)
