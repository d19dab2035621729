"""A user's own numpyro guide, for some or all of a model's sites."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from jax import Array
from numpyro import handlers
from numpyro.distributions import biject_to
from numpyro.infer import init_to_value
from numpyro.infer.autoguide import AutoGuide

from par_ppl.data import Data
from par_ppl.errors import InputError, ModelError
from par_ppl.posterior import Draws, Posterior, centre, draws_to_keep
from par_ppl.program import Free, Program, signature_of
from par_ppl.sites import constrain, support_of, unconstrain

DRAWS = 1000


@dataclass(frozen=True, eq=False)
class Guide:
    function: Callable[[Data], Any]
    supports: dict[str, Any]
    """Of the model's sites that it draws."""
    constraints: dict[str, Any]
    start: Free
    """Its parameters, unconstrained."""

    @classmethod
    def of(cls, given: Any, options: Mapping[str, Any], program: Program, laplace: Posterior, data: Data) -> Guide:
        """`given` is a function `guide(data, **options)`, or an autoguide's class. `data` has no padding.

        A class is made to start from the MAP fit, and leaves the simplexes that mix words to Dirichlet factors.
        """
        data = jax.device_put(replace(data, record_inner_sites=False))
        sites = program.run({name: jnp.asarray(centre(factor)) for name, factor in laplace.items()}, data)
        kind = getattr(given, "func", given)
        if isinstance(kind, type) and issubclass(kind, AutoGuide):
            values = {name: sites[name]["value"] for name in program.latent}
            wanted = [name for name in values if name not in program.mixtures and sites[name]["type"] == "sample"]
            model = handlers.substitute(program.model, {n: x for n, x in values.items() if n not in wanted})
            model = handlers.block(model, hide_fn=lambda msg: msg["type"] != "plate" and msg["name"] not in wanted)
            function = given(model, init_loc_fn=init_to_value(values=values))
        elif isinstance(given, AutoGuide) and program.mixtures:
            raise InputError(
                f"Pass the class, guide={type(given).__name__}, so that the topics keep Dirichlet factors."
            )
        else:
            try:
                signature_of(given).bind(data, **options)
            except TypeError as error:
                raise InputError(f"The guide is called as the model is, with its options, but {error}.") from None
            function = partial(given, **options)
        with numpyro.validation_enabled(False):
            found = handlers.trace(handlers.seed(function, 0)).get_trace(data)
        drawn = [n for n, msg in found.items() if msg["type"] == "sample" and not msg["infer"].get("is_auxiliary")]
        for name in drawn:
            if name not in program.latent or jnp.shape(found[name]["value"]) != jnp.shape(sites[name]["value"]):
                raise ModelError(f"The guide draws {name!r}, but the model has no latent site of that name and shape.")
            if not found[name]["fn"].has_rsample and not isinstance(found[name]["fn"], numpyro.distributions.Delta):
                raise ModelError(f"The guide's site {name!r} has a distribution that cannot be reparameterised.")
        if not drawn:
            raise ModelError("The guide draws none of the model's sites.")
        parameters = {name: msg for name, msg in found.items() if msg["type"] == "param"}
        constraints = {name: support_of(msg) for name, msg in parameters.items()}
        start = {n: jax.tree.map(biject_to(constraints[n]).inv, msg["value"]) for n, msg in parameters.items()}
        start = jax.tree.map(lambda x: jnp.asarray(x, float), start)
        return cls(function, {name: support_of(sites[name]) for name in drawn}, constraints, start)

    @property
    def sites(self) -> list[str]:
        return list(self.supports)

    def draw(self, parameters: Free, key: Array, data: Data) -> tuple[Free, Any]:
        """Its sites' free numbers, and their log density."""
        values = {name: jax.tree.map(biject_to(self.constraints[name]), x) for name, x in parameters.items()}
        with numpyro.validation_enabled(False):
            found = handlers.trace(handlers.seed(handlers.substitute(self.function, values), key)).get_trace(data)
        log_q = sum(msg["fn"].log_prob(msg["value"]).sum() for msg in found.values() if msg["type"] == "sample")
        free = {name: unconstrain(support, found[name]["value"]) for name, support in self.supports.items()}
        return free, log_q + sum(constrain(self.supports[name], x)[1].sum() for name, x in free.items())

    def draws(self, program: Program, parameters: Free, data: Data, seed: int) -> Posterior:
        """The draws to keep, as one chain."""
        one = jax.jit(lambda key, parameters, data: self.draw(parameters, key, data)[0])
        shapes = one.eval_shape(key := jax.random.key(seed + 1), parameters, data)
        count = draws_to_keep(DRAWS, 1, sum(x.size for x in shapes.values()))
        kept = {name: np.empty((1, count, *x.shape), np.float32) for name, x in shapes.items()}
        for number, each in enumerate(jax.random.split(key, count)):
            for name, x in one(each, parameters, data).items():
                kept[name][0, number] = x
        return {name: Draws.of(x, program.sites[name].link) for name, x in kept.items()}
