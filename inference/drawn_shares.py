"""Stochastic EM, for shares whose concentration is learned: in each step the words see a draw of them.

At the mode, a word is spread thinly over many topics. Those fractions of a count say nothing true of how
concentrated the shares are, and a sparse prior keeps each document in the topics that it began with.
Drawn from their Dirichlet, as a Gibbs sampler has them, the shares do neither. z stays summed out.
"""

import jax
import jax.numpy as jnp
from jax import Array
from jax.scipy.special import gammaln

from par_ppl.data import INDEPENDENT
from par_ppl.inference import dirichlet
from par_ppl.program import Program

SMALLEST_LOG = -25.0  # of a drawn share, so that every word keeps a probability


def drawn_sites(program: Program) -> list[str]:
    """The Dirichlet shares with a learned concentration that only words depend on, while topics are learned."""
    return [
        name
        for name in program.mixtures
        if program.topic_sites
        and (program.sites[name].rows in INDEPENDENT and program.sites[name].family == "Dirichlet")
        and program.parents[name] & program.scales
        and set(program.terms_with([name])) <= {name, *program.word_sites}
    ]


def draw(concentration: Array, step: Array) -> Array:
    """Each random number gives two of 16 bits, and a uniform stands in for the Normal: the bits cost the most."""
    bits = jax.random.bits(jax.random.key(step, impl="philox2x32"), concentration.shape, jnp.uint32)
    first, second = ((half + 0.5) / 2**16 for half in (bits >> 16, bits & 0xFFFF))
    logs = dirichlet.log_gammas(concentration, (first - 0.5) * 12**0.5, -jnp.log(second))
    return jnp.exp(jnp.maximum(jax.nn.log_softmax(logs), SMALLEST_LOG))


def log_evidence(prior: Array, posterior: Array) -> Array:
    """For each row, a bound on the counts' probability with the shares integrated out, which has its gradient.

    The bound is Minka's, through each topic's expected number of tables in the Chinese restaurant process.
    An expected count is taken as a Poisson's mean (Teh, Kurihara and Welling, NIPS 2007).
    """
    alpha = jax.lax.stop_gradient(prior)
    counts = jnp.maximum(posterior - alpha, 1e-6)
    used = -jnp.expm1(-counts)
    tables = used * alpha * (dirichlet.digamma(alpha + counts / used) - dirichlet.digamma(alpha))
    whole = prior.sum(-1)
    return (tables * jnp.log(prior)).sum(-1) + gammaln(whole) - gammaln(whole + counts.sum(-1))
