"""The update for learned scales, from the density with the sites that they govern integrated out.

The joint mode of a scale and its variables is at zero, or at infinity where the scale multiplies
them. Laplace's approximation to the integral adds half the log determinant of the variables'
curvature to the loss, which charges for that.
"""

import jax
import jax.numpy as jnp
from jax.scipy.special import digamma
from jaxtyping import Array

from par_ppl.data import INDEPENDENT, Data
from par_ppl.inference.curvature import Hessian, random_signs, smooth_loss
from par_ppl.program import Free, Program
from par_ppl.sites import unit_of

PROBED_REVIEWS = 2**15  # the number of reviews times the columns probed in a wide site stays near this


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
            if program.parents.get(name, frozenset()) & program.scales:
                # A concentration sees the expected logarithm under a Dirichlet, not that of the mode.
                expected = digamma(size * jnp.exp(free[name]) + 1e-6) - digamma(size + 1e-6)
                at_mode, averaged = (program.log_terms(point | {name: x}, data, counts) for x in (free[name], expected))
                loss += (at_mode[name] - averaged[name]).sum()
        return loss

    def addition(scales: Free, stretches: Free) -> Array:
        stretched = {name: free[name] * stretch for name, stretch in stretches.items()}
        point = free | stretched | program.normalise(scales, data)
        return _half_log_determinant(Hessian(program, point, data, counts))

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
    ones = jax.tree.map(jnp.ones_like, scales)
    slopes, second = jax.linearize(jax.grad(joint), scales)
    basis = jnp.eye(len(scales))
    products = jax.vmap(second)({name: jnp.tensordot(basis[n], ones[name], 0) for n, name in enumerate(scales)})
    curvatures = {name: products[name][n] for n, name in enumerate(scales)}
    # A bounded scale's logarithm bends in its free number. Times the count of its variables, that
    # would swamp the curvature that matters.
    if bounded := [name for name in scales if program.sites[name].link in ("logit", "other")]:

        def logs(scales: Free) -> Free:
            sites = program.run(free | scales, data)
            return {
                name: jnp.log(sites[name]["value"])
                for name in bounded
                if sites[name]["value"].shape == free[name].shape
            }

        rises, bends = jax.jvp(lambda x: jax.jvp(logs, (x,), (ones,))[1], (scales,), (ones,))
        curvatures |= {n: curvatures[n] - slopes[n] * jnp.nan_to_num(bends[n] / rises[n]) for n in rises}
    curvatures = {name: jnp.abs(curvature) + 1e-6 for name, curvature in curvatures.items()}
    stretches = {name: jnp.ones(()) for name in _governed(program) if program.sites[name].link == "identity"}
    added, (direct, costs) = jax.value_and_grad(addition, (0, 1))(scales, stretches)
    gradients = jax.tree.map(lambda *parts: sum(parts), slopes, direct, jax.grad(growth)(scales))
    steps = jax.tree.map(lambda g, h: -jnp.log(jnp.clip(1 + 2 * g / h, 0.1, 10)) / 2, gradients, curvatures)
    return added, gradients, curvatures, steps


def _governed(program: Program) -> list[str]:
    """The latent sites, mixtures aside, that share a term of the density with a scale."""
    terms = set(program.terms_with(program.scales))
    return [
        name
        for name in program.latent
        if name not in (*program.scales, *program.mixtures) and terms.intersection(program.terms_with([name]))
    ]


def _half_log_determinant(hessian: Hessian) -> Array:
    """Of the governed sites' Hessian: its diagonal, less what two kinds of overlap count twice.

    A row's bias (its first site with one column) overlaps with its other sites, which are taken
    given the bias; or tastes would be shrunk away. Users' biases overlap with items', which is
    taken to second order; or the users' scale would go to zero where most have one review.
    """
    plates: dict[str, list[str]] = {}
    for name in _governed(hessian.program):
        rows = hessian.program.sites[name].rows
        plates.setdefault(rows if rows in INDEPENDENT else name, []).append(name)

    result, bias_sds = jnp.zeros(()), {}
    for plate, names in plates.items():
        bias = next((name for name in names if hessian.shape(name)[1] == 1), None)
        explained = {name: jnp.zeros(()) for name in names}
        if bias:
            response = hessian.within_rows({bias: jnp.ones(hessian.shape(bias))}, names)
            usable = (hessian.counted(bias) > 0) & (response[bias] > 0)
            curvature = jnp.where(usable, response[bias], 1)
            result += jnp.log(curvature).sum() / 2
            bias_sds[plate] = {bias: usable * jax.lax.rsqrt(curvature)}
            explained = {name: response[name] ** 2 / curvature for name in names if name != bias}
        for name, overlap in explained.items():
            result += _log_diagonal(hessian, name, overlap) / 2

    if "item" in bias_sds and "user" in bias_sds:
        push = {name: sd * random_signs(len(sd), name)[:, None] for name, sd in bias_sds["item"].items()}
        for name, pull in hessian.times(push, bias_sds["user"]).items():
            result -= jnp.square(bias_sds["user"][name] * pull).sum() / 2
    return result


def _log_diagonal(hessian: Hessian, name: str, overlap: Array) -> Array:
    """The sum of log(curvature − overlap). In a large corpus each row gives a few columns, in rotation."""
    rows, columns = hessian.shape(name)
    probes = min(columns, max(PROBED_REVIEWS // hessian.data.n_reviews, 1) if rows > 1 else columns)

    def probe(number: Array | int) -> Array:
        chosen = jax.nn.one_hot((jnp.arange(rows) + number * columns // probes) % columns, columns)
        curvature = ((hessian.within_rows({name: chosen}, [name])[name] - overlap) * chosen).sum(-1)
        usable = ((hessian.counted(name) * chosen).sum(-1) > 0) & (curvature > 0)
        return columns * jnp.log(jnp.where(usable, curvature, 1)).sum()

    return probe(0) if probes == 1 else jax.lax.map(jax.checkpoint(probe), jnp.arange(probes)).mean()
