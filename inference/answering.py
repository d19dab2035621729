"""The users' rows answer each draw of the items' rows, or the reverse where items are the more numerous.

A guide that draws the two apart pays for the correlation that it leaves out, and pays least when the
users' scale is zero. So where most users have one review, that scale would collapse. Here their rows
take a Newton step towards their best values given the rest of the draw.
"""

import jax
import jax.numpy as jnp

from par_ppl.data import Data
from par_ppl.posterior import Block, Posterior
from par_ppl.program import Free, Program, total


def answering_sites(program: Program, factors: Posterior, data: Data) -> tuple[str, ...]:
    """The plate's block; or without one its bias alone, since steps taken apart would overshoot."""
    plate = max(("user", "item"), key=lambda side: int(data.real_sizes[side]))
    own = [name for name in sorted(factors) if program.sites[name].rows == plate and name not in program.scales]
    biases = [name for name in own if program.sites[name].dims == (plate,)]
    return tuple([name for name in own if isinstance(factors[name], Block)] or biases[:1])


def slopes(program: Program, names: tuple[str, ...], free: Free, data: Data) -> Free:
    """Of the terms that these sites are parents of, words aside."""
    terms = [name for name in program.terms_with(names) if name not in (*names, *program.word_sites)]

    def density(own: Free) -> jax.Array:
        sites = program.run(free | own, data)
        return total(program.terms_of({name: sites[name] for name in terms}, free | own, data))

    return jax.grad(density)({name: free[name] for name in names})


def answer(program: Program, factors: Posterior, at_mode: Free, free: Free, data: Data) -> Free:
    """How far each site in `at_mode`, which has its `slopes` there, moves from where it is in `free`."""
    pushes = {name: x - at_mode[name] for name, x in slopes(program, tuple(at_mode), free, data).items()}
    roots = {name: factor.root for name in pushes if isinstance(factor := factors[name], Block)}
    if not roots:
        return {name: factors[name][1] ** 2 * push for name, push in pushes.items()}
    white = sum((root * pushes[name][..., None]).sum(range(1, root.ndim - 1)) for name, root in roots.items())
    return {name: (root * jnp.expand_dims(white, range(1, root.ndim - 1))).sum(-1) for name, root in roots.items()}
