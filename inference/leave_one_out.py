"""A word is assigned to topics by the shares that the other words of its review, user or item give.

Left in, a word votes for the topic that it already has, and a short document keeps whatever it began with.
A collapsed sampler takes the word out of the counts; so does CVB0 (Asuncion and others, UAI 2009), at the price
of a stored vector for each word. Here a word's own part is estimated from the count alone.
"""

import jax.numpy as jnp
from jax import Array

from par_ppl.data import INDEPENDENT, Data
from par_ppl.inference.drawn_shares import draw, drawn_sites
from par_ppl.program import Free, Program
from par_ppl.sites import Message, base_of

OWN = 0.5  # of a large count. It is what exp(digamma(n)) takes from n
# A prior that is not sparse already blurs the shares. Without these limits, weak topics become copies of the corpus.
WITH_PRIOR = 0.75  # the most that the own part and the prior's concentration come to together
FROM_STEP = 30  # where that lowers the own part, it also waits for the topics to form


def share_factors(program: Program, free: Free, totals: Free, steps: Array, data: Data) -> Free:
    """For each Dirichlet site of shares, the factors by which they change when a word's own part is taken out.

    That is all of a small count, which one word made, and levels off at `OWN`. A drawn site changes to a draw.

    `free` is normalised, and `totals` has each row's count and concentrations together. The topics are left as
    they are: most of their counts are small, and taking from those makes held-out words less likely.
    """
    if not program.topic_sites:
        return {}  # with the topics held, the plain shares predict better
    sites, found = program.run(free, data), {}
    for name in totals:
        whole = totals[name] * jnp.exp(free[name]) + 1e-30
        if name in drawn_sites(program):
            found[name] = jnp.where(steps > 0, draw(whole, steps) * totals[name] / whole, 1)
        elif program.sites[name].rows in INDEPENDENT and program.sites[name].family == "Dirichlet":
            prior = base_of(sites[name]["fn"]).concentration
            most = jnp.clip(WITH_PRIOR - prior, 0, OWN) * ((steps >= FROM_STEP) | (prior + OWN <= WITH_PRIOR))
            count = jnp.maximum(whole - prior, 0) / jnp.maximum(most, 0.01)
            own = most * (1 - 1 / (1 + count + count**2 / 2))
            left = (1 - own / whole) / (1 - own.sum(-1, keepdims=True) / (totals[name] + 1e-30))
            found[name] = jnp.maximum(left, 1e-6)
    return found


def log_terms(program: Program, free: Free, moves: Free, data: Data) -> tuple[Free, dict[str, Message]]:
    """The density's terms, where the words alone see the shares times these factors; and the trace."""
    sites = program.run(free, data)
    if moves:
        left_out = program.run(free, data, times=moves)
        sites |= {name: left_out[name] for name in program.word_sites}
    return program.terms_of(sites, free, data), sites
