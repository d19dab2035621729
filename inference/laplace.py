"""A Gaussian approximation around the mode, with a Dirichlet for each simplex that mixes words.

Each item's sites are treated together, because a bias and strengths can trade against each other.
So are each user's, where there is room. Every other number is taken alone, with the rest at the mode.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from par_ppl.data import Data
from par_ppl.inference import coupled
from par_ppl.inference.curvature import Grids, Hessian
from par_ppl.posterior import Block, Dirichlet, Normal, Posterior
from par_ppl.program import Free, Program

LARGEST_BLOCKS = {"item": 2**26, "user": 2**20}  # numbers in all a plate's blocks; past this it has none


def approximate(program: Program, free: Free, totals: Free, scale_curvature: Free, data: Data) -> Posterior:
    """`totals` has the total count of each row of each mixture."""
    point, diagonals, blocks = jax.device_get(_curvatures(program, free, data))
    curvatures = diagonals | jax.device_get(scale_curvature)
    posterior: Posterior = {name: Normal(point[name], _usable(value) ** -0.5) for name, value in curvatures.items()}
    for block in blocks.values():
        posterior |= {name: Block(point[name], root) for name, root in _factorise(block, point).items()}
    posterior |= {name: Dirichlet(np.exp(point[name]), np.asarray(total)) for name, total in totals.items()}
    return {name: posterior[name] for name in program.latent}


def _usable(curvature: np.ndarray) -> np.ndarray:
    """Padding has no curvature, and a fit that was stopped early may have the wrong sign."""
    return np.where(curvature == 0, 1, np.abs(curvature))


@jax.jit
def _curvatures(
    program: Program, free: Free, data: Data
) -> tuple[Free, Free, dict[str, dict[str, Float[Array, "probe row column"]]]]:
    free = program.normalise(free, data)
    hessian = Hessian(program, free, data, program.expected_counts(free, data))
    diagonals = {name: coupled.diagonal(hessian, name) for name in coupled.coupled_sites(program)}
    groups: dict[str, list[str]] = {}
    for name, site in sorted(program.latent.items()):
        if name not in (*program.scales, *program.mixtures, *diagonals):
            # A softmax's logits can all shift, which would make a block singular.
            groups.setdefault(site.rows if site.rows and site.link != "softmax" else name, []).append(name)

    blocks: dict[str, Free] = {}
    for plate, names in groups.items():
        width = sum(hessian.shape(name)[1] for name in names)
        whole = width > 1 and hessian.shape(names[0])[0] * width**2 <= LARGEST_BLOCKS.get(plate, 0)

        def probe(found: Grids, column: Array, names: list[str] = names, whole: bool = whole) -> tuple[Grids, Grids]:
            chosen, offset = {}, 0
            for name in names:
                shape = hessian.shape(name)
                chosen[name] = jnp.broadcast_to(jax.nn.one_hot(column - offset, shape[1]), shape)
                offset += shape[1]
            product = hessian.within_rows(chosen, names)
            return (found, product) if whole else ({n: found[n] + product[n] * chosen[n] for n in names}, {})

        found, products = jax.lax.scan(probe, {n: jnp.zeros(hessian.shape(n)) for n in names}, jnp.arange(width))
        blocks |= {plate: products} if whole else {}
        diagonals |= {} if whole else {name: hessian.from_grid(name, grid) for name, grid in found.items()}
    return free, diagonals, blocks


def _factorise(blocks: dict[str, np.ndarray], free: Free) -> dict[str, np.ndarray]:
    """For each site of a plate, its rows of a square root of each item's or user's covariance."""
    names = sorted(blocks)
    precision = np.concatenate([blocks[name] for name in names], -1).swapaxes(0, 1).astype(np.float64)
    diagonal = np.arange(precision.shape[1])
    precision[:, diagonal, diagonal] = _usable(precision[:, diagonal, diagonal])
    try:
        root = np.linalg.inv(np.linalg.cholesky(precision))
    except np.linalg.LinAlgError:  # not yet at a mode
        values, vectors = np.linalg.eigh(precision)
        root = (vectors * _usable(values)[:, None] ** -0.5).swapaxes(1, 2)
    parts = np.split(root.swapaxes(1, 2), np.cumsum([blocks[name].shape[2] for name in names])[:-1], 1)
    return {n: part.reshape(*free[n].shape, -1).astype(free[n].dtype) for n, part in zip(names, parts, strict=True)}
