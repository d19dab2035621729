"""Whether a guide, or Laplace's approximation, has the right centre and width.

Importance sampling would tell, but fails even good guides past a few hundred dimensions. So each site
is compared with the Gaussian that has the density's whole Hessian, where every site can make up for
every other. The scales, and the sites that words depend on, are held.
"""

from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from par_ppl.checks import Check
from par_ppl.errors import listed
from par_ppl.inference import coordinates, laplace, shared
from par_ppl.inference.curvature import random_signs, smooth_loss
from par_ppl.posterior import Dirichlet, Draws, centre, variance
from par_ppl.problem import Problem
from par_ppl.results import Fit

WIDTHS = 1.4  # intervals may be this many times too narrow or too wide
OFFSET = 1.0  # and estimates this many standard deviations from the centre, as a root mean square


def check_approximation(fit: Fit, problem: Problem) -> Iterator[Check]:
    program, data, name = (
        problem.program,
        jax.device_put(problem.exact),
        "guide" if fit.method == "svi" else "intervals",
    )
    held = {*program.scales, *program.word_parents}
    if not (names := [n for n, site in program.latent.items() if n not in held and site.link != "softmax"]):
        return
    free = {n: centre(factor) for n, factor in fit.posterior.items()}
    totals: Any = {n: getattr(fit.posterior[n], "total", np.ones(())) for n in program.mixtures}
    local = laplace.approximate(program, free, totals, {n: np.ones_like(free[n]) for n in program.scales}, data)
    frame = coordinates.frame_of(program, local, names, data)

    # The mean over a site's numbers of (true variance / the fit's) is a trace, which random signs estimate.
    sd = {n: _sd(fit.posterior[n], local[n]) for n in names}
    probes = {n: random_signs(sd[n].size, n).reshape(sd[n].shape) / sd[n] for n in names}
    slopes = jax.device_get(_slopes(program, tuple(names), free, data))
    rights = {n: np.stack([*(probes[n] * (n == other) for other in names), slopes[n]]) for n in names}
    solved = jax.device_get(shared.solve(program, frame, rights, free, data))
    widths = {n: float(np.sqrt(abs(np.mean(solved[n][k] * probes[n])))) for k, n in enumerate(names)}
    offsets = {n: float(np.sqrt(np.mean((solved[n][-1] / sd[n]) ** 2))) / widths[n] for n in names}

    faults = {n: f"{x:.1f} times too narrow" if x < 90 else "no width" for n, x in widths.items() if not x < WIDTHS}
    faults |= {n: f"{1 / x:.1f} times too wide" for n, x in widths.items() if x < 1 / WIDTHS}
    faults |= {n: f"{x:.1f} sd off centre" for n, x in offsets.items() if x > OFFSET and n not in faults}
    if not faults:
        yield Check(name, "ok", f"The intervals have the right centre and width for {listed(names)}.")
        return
    # Only SVI claims to get global sites right.
    serious = fit.method == "svi" or any(program.sites[n].rows for n in faults)
    advice = "Use the method svi for these intervals."
    if fit.method == "svi":
        advice = "Try the built guide." if "guide" in fit.settings else "Use the method nuts, with sites='rating'."
    finding = f"Intervals are off for {listed(f'{n} ({fault})' for n, fault in faults.items())}."
    yield Check(name, "problem" if serious else "note", finding, advice)


def _sd(factor: Any, local: Any) -> np.ndarray:
    """A point estimate counts as 100 times too narrow."""
    assert not isinstance(factor, Dirichlet)
    own = factor.free.var((-2, -1)) if isinstance(factor, Draws) else variance(factor)
    return np.sqrt(np.maximum(own, 1e-4 * variance(local))).astype(factor.mean.dtype)


@jax.jit(static_argnames="names")
def _slopes(program: Any, names: tuple[str, ...], free: Any, data: Any) -> Any:
    free = program.normalise(free, data)
    return jax.grad(lambda own: smooth_loss(program, free | own, data, {}, names))({n: free[n] for n in names})
