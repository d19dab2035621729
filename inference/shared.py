"""How every other site moves when a global one, such as the bias or a slope, moves.

Taken alone, a global site looks far better known than it is, because the items' biases can all make
up for it. Solving with the whole Hessian gives its true spread, and coordinates that move them together.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.sparse.linalg import cg

from par_ppl.compiling import compiled
from par_ppl.data import PADDED, Data
from par_ppl.inference import coordinates
from par_ppl.inference.coordinates import Frame
from par_ppl.inference.curvature import smooth_loss
from par_ppl.posterior import Posterior, centre
from par_ppl.program import Free, Program

MOST_SHARED = 64  # numbers in the global sites
MOST_LOADINGS = 2**23  # those times the numbers that respond
ITERATIONS = 30


def joint_frame(program: Program, laplace: Posterior, names: list[str], data: Data) -> Frame:
    """`coordinates.frame_of`, with shared coordinates for the global sites among `names` where they are few."""
    frame = coordinates.frame_of(program, laplace, names, data)
    movable = sorted(name for name in frame.factors if name not in program.scales)
    leaders = [name for name in movable if set(program.sites[name].dims).isdisjoint(PADDED)]
    terms = set(program.terms_with(leaders))
    plates = {program.sites[n].rows or n for n in movable if terms.intersection(program.terms_with([n]))}
    part = {name: frame.factors[name] for name in movable if (program.sites[name].rows or name) in plates}
    width = sum(frame.factors[name].mean.size for name in leaders)
    if not 0 < width <= min(MOST_SHARED, MOST_LOADINGS // max(sum(f.mean.size for f in part.values()), 1)):
        return frame

    free = {name: centre(factor) for name, factor in laplace.items()}
    ends = np.cumsum([part[name].mean.size for name in leaders])
    units = dict(zip(leaders, np.split(np.eye(width), ends, 1), strict=False))
    rights = {name: x.reshape(width, *part[name].mean.shape) for name, x in units.items()}
    solved = jax.device_get(solve(program, frame._replace(factors=part), rights, free, data))
    columns = {name: np.moveaxis(x, 0, -1) for name, x in solved.items()}
    among = np.concatenate([columns[name].reshape(-1, width) for name in leaders]).astype(float)
    variances, directions = np.linalg.eigh(np.nan_to_num(among + among.T) / 2)
    if variances[0] <= 0:  # not at a mode
        return frame
    whiten = (directions / variances**0.5).astype(columns[leaders[0]].dtype)
    factors = {name: factor._replace(shared=columns[name] @ whiten) for name, factor in part.items()}
    return frame._replace(factors=frame.factors | factors | {n: factors[n]._replace(sd=None) for n in leaders})


@compiled()
def solve(program: Program, frame: Frame, rights: Free, free: Free, data: Data) -> Free:
    """H⁻¹b by conjugate gradients, where H is the Hessian of the frame's sites at `free`.

    There is a b for each place on the first axis of `rights`. A site that is not in it has zeros.
    """
    free = program.normalise(free, data)
    counts = program.expected_counts(free, data)

    def loss(point: Free) -> jax.Array:
        moves = coordinates.offsets(program, frame, point)
        moved = {name: free[name] + move for name, move in moves.items()}
        return smooth_loss(program, free | moved, data, counts, moved, fisher=True) + coordinates.gauge_loss(
            frame, moves
        )

    zero = coordinates.origin(program, frame, data)
    times = jax.linearize(jax.grad(loss), zero)[1]
    to_free, transposed = jax.vjp(lambda point: coordinates.offsets(program, frame, point), zero)

    def one(right: Free) -> Free:
        white = transposed({name: right.get(name, jnp.zeros_like(x)).astype(x.dtype) for name, x in to_free.items()})[0]
        return coordinates.offsets(program, frame, cg(times, white, tol=1e-3, maxiter=ITERATIONS)[0])

    return jax.lax.map(one, rights)
