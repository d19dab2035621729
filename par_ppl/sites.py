"""A model's sites: what each is, and how a latent one maps to and from free real numbers."""

from dataclasses import dataclass
from typing import Any, Literal

import jax.numpy as jnp
import numpyro.distributions as dist
from jax import Array
from numpyro.distributions import biject_to, constraints

from par_ppl.data import PADDED
from par_ppl.errors import ModelError

type Message = dict[str, Any]
type Link = Literal["identity", "log", "logit", "softmax", "other"]


@dataclass(frozen=True)
class Site:
    name: str
    role: Literal["latent", "observed", "deterministic"]
    dims: tuple[str, ...]
    family: str
    """The name of its distribution, or "param" or "deterministic"."""
    link: Link = "identity"
    """How a latent site's value maps to free numbers."""
    is_words: bool = False

    @property
    def rows(self) -> str | None:
        """The padded dimension that the site's first axis runs along, if any."""
        return self.dims[0] if self.dims and self.dims[0] in PADDED else None


def is_latent(msg: Message) -> bool:
    return msg["type"] == "param" or (msg["type"] == "sample" and not msg["is_observed"])


def support_of(msg: Message) -> constraints.Constraint:
    return msg["kwargs"].get("constraint", constraints.real) if msg["type"] == "param" else msg["fn"].support


def _elementary(support: constraints.Constraint) -> constraints.Constraint:
    while isinstance(support, constraints.independent):
        support = support.base_constraint
    return support


def link_of(support: constraints.Constraint) -> Link:
    links: list[tuple[Any, Link]] = [
        (constraints.real, "identity"),
        (constraints.positive, "log"),
        (constraints.nonnegative, "log"),
        (constraints.unit_interval, "logit"),
        (constraints.simplex, "softmax"),
    ]
    return next((link for known, link in links if type(_elementary(support)) is type(known)), "other")


def constrain(support: constraints.Constraint, free: Array) -> tuple[Array, Array]:
    """The value, and the log Jacobian of the map to it.

    A simplex's free numbers are its logarithms. In that basis a Dirichlet has a mode whatever its
    concentration, and the mode is what EM gives with the concentration as a pseudo-count.
    """
    if link_of(support) == "softmax":
        return jnp.exp(free), free.sum(-1)
    transform = biject_to(_elementary(support))
    value = transform(free)
    return value, transform.log_abs_det_jacobian(free, value)


def unconstrain(support: constraints.Constraint, value: Array) -> Array:
    return jnp.log(value) if link_of(support) == "softmax" else biject_to(support).inv(value)


def unit_of(msg: Message) -> Array | float:
    """The size of a typical move in a site's free numbers: its prior's scale if it is real, or else 1."""
    return getattr(base_of(msg["fn"]), "scale", 1.0) if link_of(support_of(msg)) == "identity" else 1.0


def centre(msg: Message) -> Array:
    """A site's free numbers at its prior mean, or at 0 where it has none."""
    support = support_of(msg)
    if support.is_discrete:
        raise ModelError(
            f"Site {msg['name']!r} is discrete, and only the sites inside word() are summed out. "
            "Move it there, or observe it, or make it continuous."
        )
    if msg["type"] == "param":
        return unconstrain(support, jnp.asarray(msg["args"][0], float))
    shape, fn = msg["fn"].shape(msg["kwargs"].get("sample_shape", ())), base_of(msg["fn"])
    try:
        free = unconstrain(support, jnp.broadcast_to(jnp.asarray(fn.mean, float), shape))
    except NotImplementedError:
        return jnp.zeros(shape if link_of(support) == "softmax" else biject_to(support).inverse_shape(shape))
    middle = getattr(fn, "loc", 0.0) if link_of(support) == "identity" else 0.0
    return jnp.where(jnp.isfinite(free), free, middle)


def base_of(fn: dist.Distribution) -> dist.Distribution:
    """The distribution without its `expand` and `to_event`."""
    while isinstance(fn, dist.Independent | dist.ExpandedDistribution):
        fn = fn.base_dist
    return fn
