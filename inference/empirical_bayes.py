"""The update for learned scales, from the density with the sites that they govern integrated out.

The joint mode of a scale and its variables is at zero, or at infinity where the scale multiplies
them. Laplace's approximation to the integral adds half the log determinant of the variables'
curvature to the loss, which charges for that.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax.scipy.special import digamma
from jaxtyping import Array

from par_ppl.data import Data
from par_ppl.inference.coupled import coupled_sites
from par_ppl.inference.curvature import Hessian, smooth_loss
from par_ppl.inference.determinant import half_log_determinant
from par_ppl.inference.drawn_shares import drawn_sites, log_evidence
from par_ppl.program import Free, Program
from par_ppl.sites import Message, base_of, unit_of


def assess_scales(program: Program, free: Free, data: Data, totals: Free) -> tuple[Array, Free, Free, Free]:
    """Laplace's addition to the loss; and for each scale a gradient g, a curvature h and a step.

    g is the whole objective's, and h the joint loss's alone. The step is −log(1 + 2g/h) / 2. For a
    Normal's scale that is MacKay's update, σ² ← Σμ² / Σ(1 − variance/σ²). `free` is normalised, and
    `totals` has the total count of each row of each mixture.
    """
    counts = program.expected_counts(free, data)

    def joint(scales: Free) -> Array:
        point = free | program.normalise(scales, data)
        loss = smooth_loss(program, point, data, counts, scales)
        for name, size in totals.items():
            if name in drawn_sites(program):
                prior = base_of(program.run(point, data)[name]["fn"]).concentration
                evidence = log_evidence(prior, size * jnp.exp(free[name]))
                loss += program.log_terms(point, data, counts)[name].sum()
                loss -= (program.counted(program.sites[name], evidence.ndim, data) * evidence).sum()
            elif program.parents.get(name, frozenset()) & program.scales:
                # A concentration sees the expected logarithm under a Dirichlet, not that of the mode.
                expected = digamma(size * jnp.exp(free[name]) + 1e-6) - digamma(size + 1e-6)
                at_mode, averaged = (program.log_terms(point | {name: x}, data, counts) for x in (free[name], expected))
                loss += (at_mode[name] - averaged[name]).sum()
        return loss

    def addition(scales: Free, stretches: Free) -> Array:
        stretched = {name: free[name] * stretch for name, stretch in stretches.items()}
        point = free | stretched | program.normalise(scales, data)
        return half_log_determinant(Hessian(program, point, data, counts), _governed(program))

    def growth(scales: Free) -> Array:
        """Where two sites multiply, a larger one adds to the other's curvature, which the mode ignores.

        So a scale is charged for that, as if its variables grew as σ², as weakly informed ones do.
        Without it, factor models overfit.
        """
        sites = program.run(free | program.normalise(scales, data), data)
        return sum(
            (2 * jnp.maximum(cost, 0) * jnp.log(unit_of(sites[name])).mean() for name, cost in costs.items()),
            jnp.zeros(()),
        )

    scales = {name: free[name] for name in sorted(program.scales)}
    slopes, curvatures = _slopes_and_curvatures(joint, scales, lambda x: program.run(free | x, data), program)
    # One stretch cannot be shared out among the many scales of a coupled site.
    real = (name for name in _governed(program) if program.sites[name].link == "identity")
    stretches = {name: jnp.ones(()) for name in real if name not in coupled_sites(program)}
    added, (direct, costs) = jax.value_and_grad(addition, (0, 1))(scales, stretches)
    gradients = jax.tree.map(lambda *parts: sum(parts), slopes, direct, jax.grad(growth)(scales))
    steps = jax.tree.map(lambda g, h: -jnp.log(jnp.clip(1 + 2 * g / h, 0.1, 10)) / 2, gradients, curvatures)
    return added, gradients, curvatures, steps


def _slopes_and_curvatures(
    joint: Callable[[Free], Array], scales: Free, run: Callable[[Free], dict[str, Message]], program: Program
) -> tuple[Free, Free]:
    ones = jax.tree.map(jnp.ones_like, scales)
    slopes, second = jax.linearize(jax.grad(joint), scales)
    basis = jnp.eye(len(scales))
    products = jax.lax.map(second, {name: jnp.tensordot(basis[n], ones[name], 0) for n, name in enumerate(scales)})
    curvatures = {name: products[name][n] for n, name in enumerate(scales)}

    # A bounded scale's logarithm bends in its free number. Times the count of its variables, that
    # would swamp the curvature that matters.
    if bounded := [name for name in scales if program.sites[name].link in ("logit", "other")]:

        def logs(scales: Free) -> Free:
            sites = run(scales)
            return {n: jnp.log(sites[n]["value"]) for n in bounded if sites[n]["value"].shape == scales[n].shape}

        rises, bends = jax.jvp(lambda x: jax.jvp(logs, (x,), (ones,))[1], (scales,), (ones,))
        curvatures |= {n: curvatures[n] - slopes[n] * jnp.nan_to_num(bends[n] / rises[n]) for n in rises}
    return slopes, {name: jnp.abs(curvature) + 1e-6 for name, curvature in curvatures.items()}


def _governed(program: Program) -> list[str]:
    """The latent sites, mixtures aside, that share a term of the density with a scale."""
    terms = set(program.terms_with(program.scales))
    return [
        name
        for name in program.latent
        if name not in (*program.scales, *program.mixtures) and terms.intersection(program.terms_with([name]))
    ]
