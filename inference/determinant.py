"""An estimate of the log determinant in Laplace's approximation, cheap enough to differentiate."""

import jax
import jax.numpy as jnp
from jaxtyping import Array

from par_ppl.data import INDEPENDENT
from par_ppl.inference import coupled
from par_ppl.inference.curvature import Hessian, random_signs

PROBED_REVIEWS = 2**15  # the number of reviews times the columns probed in a wide site stays near this


def half_log_determinant(hessian: Hessian, sites: list[str]) -> Array:
    """Of these sites' Hessian: its diagonal, less what two kinds of overlap count twice.

    A row's bias (its first site with one column) overlaps with its other sites, which are taken
    given the bias; or tastes would be shrunk away. Users' biases overlap with items', which is
    taken to second order; or the users' scale would go to zero where most have one review.
    """
    plates: dict[str, list[str]] = {}
    result, bias_sds = jnp.zeros(()), {}
    for name in sites:
        if name in coupled.coupled_sites(hessian.program):
            result += coupled.half_log_determinant(hessian, name)
        else:
            rows = hessian.program.sites[name].rows
            plates.setdefault(rows if rows in INDEPENDENT else name, []).append(name)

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
