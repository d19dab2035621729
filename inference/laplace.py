"""A Gaussian approximation around the mode, with a Dirichlet for each simplex that mixes words.

Each item's sites are treated together, because a bias and strengths can trade against each other.
So are each user's, where there is room. Every other number is taken alone, with the rest at the mode.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from par_ppl.compiling import compiled
from par_ppl.cores import in_parallel
from par_ppl.data import Data
from par_ppl.inference import coupled
from par_ppl.inference.curvature import Grids, Hessian
from par_ppl.posterior import Block, Dirichlet, Normal, Posterior
from par_ppl.program import Free, Program

type Blocks = dict[str, dict[str, Float[Array, "probe row column"]]]

LARGEST_BLOCKS = {"item": 2**26, "user": 2**20}  # numbers in all a plate's blocks; past this it has none
ROWS = 512  # factorised at a time


def approximate(program: Program, free: Free, totals: Free, scale_curvature: Free, data: Data) -> Posterior:
    """`totals` has the total count of each row of each mixture."""
    point, diagonals, blocks = jax.device_get(at_mode(program, free, data))
    posterior = factors(point, diagonals | jax.device_get(scale_curvature), blocks, totals)
    return {name: posterior[name] for name in program.latent}


def factors(point: Free, diagonals: Free, blocks: Blocks, totals: Free) -> Posterior:
    posterior: Posterior = {name: Normal(point[name], _usable(value) ** -0.5) for name, value in diagonals.items()}
    for block in blocks.values():
        posterior |= {name: Block(point[name], root) for name, root in _factorise(block, point).items()}
    return posterior | {name: Dirichlet(np.exp(point[name]), np.asarray(total)) for name, total in totals.items()}


def _usable(curvature: Any) -> np.ndarray:
    """Padding has no curvature, and a fit that was stopped early may have the wrong sign."""
    return np.where(curvature == 0, 1, np.abs(curvature))


@compiled()
def at_mode(program: Program, free: Free, data: Data) -> tuple[Free, Free, Blocks]:
    names = [name for name in program.latent if name not in (*program.scales, *program.mixtures)]
    return (free := program.normalise(free, data)), *curvatures(program, free, data, names, LARGEST_BLOCKS)


def curvatures(program: Program, free: Free, data: Data, sites: list[str], room: dict[str, int]) -> tuple[Free, Blocks]:
    """Of these sites, at a normalised point: a plate's blocks if they fit in its `room`, or else the diagonal."""
    hessian = Hessian(program, free, data, program.expected_counts(free, data))
    diagonals = {name: coupled.diagonal(hessian, name) for name in coupled.coupled_sites(program)}
    groups: dict[str, list[str]] = {}
    for name, site in sorted(program.latent.items()):
        if name in sites and name not in diagonals:
            # A softmax's logits can all shift, which would make a block singular.
            groups.setdefault(site.rows if site.rows and site.link != "softmax" else name, []).append(name)

    blocks: dict[str, Free] = {}
    for plate, names in groups.items():
        width = sum(hessian.shape(name)[1] for name in names)
        whole = width > 1 and hessian.shape(names[0])[0] * width**2 <= room.get(plate, 0)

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
    return diagonals, blocks


def _factorise(blocks: dict[str, Any], free: Free) -> dict[str, np.ndarray]:
    """For each site of a plate, its rows of a square root of each item's or user's covariance."""
    names = sorted(blocks)

    def of_rows(start: int) -> np.ndarray:
        precision = np.concatenate([blocks[name][:, start : start + ROWS] for name in names], -1, dtype=np.float64)
        precision, diagonal = precision.swapaxes(0, 1), np.arange(len(precision))
        precision[:, diagonal, diagonal] = _usable(precision[:, diagonal, diagonal])
        try:
            root = np.linalg.inv(np.linalg.cholesky(precision))
        except np.linalg.LinAlgError:  # not yet at a mode
            values, vectors = np.linalg.eigh(precision)
            root = (vectors * _usable(values)[:, None] ** -0.5).swapaxes(1, 2)
        return root.swapaxes(1, 2).astype(free[names[0]].dtype)

    roots = np.concatenate(in_parallel(of_rows, range(0, len(free[names[0]]), ROWS)))
    parts = np.split(roots, np.cumsum([blocks[name].shape[2] for name in names])[:-1], 1)
    return {n: part.reshape(*free[n].shape, -1) for n, part in zip(names, parts, strict=True)}
