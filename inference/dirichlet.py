"""What a Dirichlet factor needs in each step, in forms far cheaper than JAX's own."""

import jax.numpy as jnp
from jax.scipy.special import gammaln
from jaxtyping import Array, Float

type Simplexes = Float[Array, "*row value"]

SHIFT = 3  # steps of the recurrence before the asymptotic series, for an error under 1e-6


def digamma(a: Array) -> Array:
    r = 1 / (a + SHIFT)
    series = r / 2 + r**2 * (1 / 12 - r**2 * (1 / 120 - r**2 / 252))
    return jnp.log(a + SHIFT) - series - sum(1 / (a + n) for n in range(SHIFT))


def trigamma(a: Array) -> Array:
    r = 1 / (a + SHIFT)
    return r + r**2 / 2 + r**3 * (1 / 6 - r**2 * (1 / 30 - r**2 / 42)) + sum(1 / (a + n) ** 2 for n in range(SHIFT))


def expected_log(a: Simplexes, real: Array | bool) -> Simplexes:
    """`real` is false along the last axis where that is padding."""
    return digamma(a) - digamma((real * a).sum(-1, keepdims=True))


def entropy(a: Simplexes, real: Array | bool) -> Float[Array, "*row"]:
    """Of the logarithms, the basis in which `Program` takes a simplex's density."""
    return (real * (gammaln(a) - a * expected_log(a, real))).sum(-1) - gammaln((real * a).sum(-1))


def log_gammas(a: Simplexes, normal: Simplexes, exponential: Simplexes) -> Simplexes:
    """A differentiable draw, once normalised: Gamma(a) = Gamma(a + 1) U^(1/a).

    Gamma(a + 1) is Wilson and Hilferty's cube of a Normal, whose mean is exact to a part in 700.
    """
    third = 1 / (3 * jnp.sqrt(a + 1))
    return jnp.log((a + 1) * jnp.maximum(1 - third**2 + third * normal, 0.02) ** 3) - exponential / a


def natural(a: Simplexes, gradient: Simplexes, real: Array | bool) -> Simplexes:
    """A gradient in the concentrations, times the inverse of Fisher's information diag(ψ'(a)) − ψ'(Σa)."""
    inverse, total = real / trigamma(a), (real * a).sum(-1, keepdims=True)
    # This tends to (K − 1) / 2 as the concentrations grow, and rounding could take it to zero.
    rest = jnp.maximum(1 / trigamma(total) - inverse.sum(-1, keepdims=True), 1e-5 * total)
    return inverse * (gradient + (inverse * gradient).sum(-1, keepdims=True) / rest)
