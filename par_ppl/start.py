"""Where a fit starts: near the centre of each site's prior."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from par_ppl.compiling import compiled
from par_ppl.data import Data
from par_ppl.program import Free, Model, Program, trace
from par_ppl.sites import Message, centre, constrain, support_of, unit_of

JITTER = {"softmax": 1.0, "identity": 0.1}  # in units; enough to tell topics apart


@compiled()
def _centres_and_units(program: Program, data: Data) -> tuple[Free, Free]:
    free, sites = run_at_centre(program.model, data)
    return free, {name: jnp.asarray(unit_of(sites[name])) for name in free}


def run_at_centre(model: Model, data: Data) -> tuple[Free, dict[str, Message]]:
    free = {}

    def value_of(msg: Message) -> Array:
        free[msg["name"]] = centre(msg)
        return constrain(support_of(msg), free[msg["name"]])[0]

    return free, trace(model, replace(data, record_inner_sites=False), value_of)


def start(program: Program, data: Data, seed: int | None) -> dict[str, np.ndarray]:
    """The noise comes from numpy, so that it needs no compiling and is the same on every device. None adds none."""
    centres, units = jax.device_get(_centres_and_units(program, data))
    rng = np.random.default_rng(seed)
    free = {}
    for name, site in program.latent.items():
        jitter = 0 if name in program.scales or seed is None else JITTER.get(site.link, 0) * units[name]
        noise = rng.standard_normal(centres[name].shape, np.float32)
        free[name] = (centres[name] + jitter * noise).astype(centres[name].dtype)
    return free
