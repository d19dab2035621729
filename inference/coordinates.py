"""Coordinates in which a posterior is nearly a standard Normal. SVI and NUTS both work in them.

A Gaussian approximation supplies the centre and the spread, and `following` takes out the funnels.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from par_ppl.compiling import compiled
from par_ppl.data import Data
from par_ppl.inference.answering import answer, answering_sites, slopes
from par_ppl.inference.following import Following, apart, follow, following_of, side_by_side
from par_ppl.posterior import Block, Normal, Posterior, centre, variance
from par_ppl.program import Free, Program
from par_ppl.sites import base_of, unit_of

compiled_slopes = compiled(static=(1,))(slopes)

SHARED = "(shared)"  # the coordinates that move every site that has loadings on them


class Frame(NamedTuple):
    factors: dict[str, Any]
    """Normals and Blocks. A Normal's `sd` is None if only the shared coordinates move it."""
    following: dict[tuple[str, ...], Following]
    """For the sites that have a learned scale: each alone, or with the others of its plate."""
    gauges: Free
    """For each softmax, the weights of the sum of logits that is given a standard Normal prior.

    Shifting them all changes nothing else, so without it there would be no distribution to find.
    """
    answering: Free
    """For each site that answers the others, its slope at the mode."""


def frame_of(program: Program, laplace: Posterior, names: list[str], data: Data) -> Frame:
    """For the Gaussian sites among `names`."""
    factors: dict[str, Any] = {n: f for n, f in laplace.items() if n in names and isinstance(f, Normal | Block)}
    broken = {_group(program, n, f) for n, f in laplace.items() if isinstance(f, Block) and n not in factors}
    factors |= {n: Normal(f.mean, variance(f) ** 0.5) for n, f in factors.items() if _group(program, n, f) in broken}
    gauges = {
        name: factor.sd**-2 / (factor.sd**-2).sum(-1, keepdims=True) ** 0.5
        for name, factor in factors.items()
        if program.sites[name].link == "softmax"
    }
    following = _following(program, factors, {name: centre(factor) for name, factor in laplace.items()}, data)
    return Frame(factors, following, gauges, {})


def with_answers(program: Program, frame: Frame, laplace: Posterior, data: Data) -> Frame:
    """For a guide. A sampler finds the correlation by itself."""
    names, free = answering_sites(program, frame.factors, data), {n: centre(f) for n, f in laplace.items()}
    return frame._replace(answering=compiled_slopes(program, names, free, data)) if names else frame


@compiled()
def _following(program: Program, factors: Posterior, free: Free, data: Data) -> dict[tuple[str, ...], Following]:
    sites = program.run(program.normalise(free, data), data)
    groups: dict[str, list[str]] = {}
    for name, factor in factors.items():
        if name not in program.scales:
            groups.setdefault(_group(program, name, factor), []).append(name)
    following = {}
    for names in groups.values():
        moving = program.scales & set(factors)
        learned = [program.sites[n].link == "identity" and bool(program.parents.get(n, set()) & moving) for n in names]
        if any(learned):
            middles = [jnp.asarray(getattr(base_of(sites[n]["fn"]), "loc", 0.0), float) for n in names]
            scales = [jnp.asarray(unit_of(sites[n]), float) for n in names]
            following[tuple(names)] = following_of([factors[n] for n in names], middles, scales, learned)
    return following


def _group(program: Program, name: str, factor: Any) -> str:
    return f"{program.sites[name].rows} plate" if isinstance(factor, Block) else name


def counted(program: Program, frame: Frame, data: Data) -> Free:
    """The coordinates: an array for each site, or each plate whose sites go together. 1, or 0 for padding."""
    found = {}
    for name, factor in frame.factors.items():
        site = program.sites[name]
        if isinstance(factor, Block):
            found[_group(program, name, factor)] = data.count(site.dims[0])[:, None] * jnp.ones(factor.root.shape[-1])
        elif factor.sd is not None:
            found[name] = program.counted(site, factor.mean.ndim, data) * jnp.ones(factor.mean.shape)
        if factor.shared is not None:
            found[SHARED] = jnp.ones(factor.shared.shape[-1])
    return found


def origin(program: Program, frame: Frame, data: Data) -> Free:
    return jax.tree.map(jnp.zeros_like, counted(program, frame, data))


def stretched(program: Program, frame: Frame, by: Free) -> dict[str, Any]:
    """The factors, with each one's weight on each coordinate multiplied by that coordinate's number in `by`."""
    factors = {}
    for name, factor in frame.factors.items():
        own = by.get(_group(program, name, factor), jnp.zeros((1, 1) if isinstance(factor, Block) else ()))
        shared = None if factor.shared is None else factor.shared * by[SHARED]
        if isinstance(factor, Block):
            own = jnp.expand_dims(own, range(1, factor.mean.ndim))
        spread = jnp.zeros_like(factor.mean) if factor[1] is None else factor[1] * own
        factors[name] = factor._make([factor.mean, spread, shared])
    return factors


def offsets(program: Program, frame: Frame, point: Free) -> Free:
    """How far `point` is from each factor's mean."""
    return {
        name: (f.root.sum(-1) if isinstance(f, Block) else f.sd) + (0 if f.shared is None else f.shared.sum(-1))
        for name, f in stretched(program, frame, point).items()
    }


def gauge_loss(frame: Frame, moves: Free) -> Array:
    parts = (jnp.square((frame.gauges[n] * moves[n]).sum(-1)).sum() / 2 for n in moves if n in frame.gauges)
    return sum(parts, jnp.zeros(()))


def place(program: Program, frame: Frame, point: Free, others: Free, data: Data) -> tuple[Free, Array]:
    """The normalised free numbers at `point`, and what the log density gains from the change of coordinates.

    `others` has the free numbers of the sites that are not in the frame.
    """
    moves = offsets(program, frame, point)
    free = others | program.normalise({name: frame.factors[name].mean + x for name, x in moves.items()}, data)
    gain = -gauge_loss(frame, moves)
    answers: Free = {}
    if frame.answering:
        shared = offsets(program, frame, {SHARED: point[SHARED]} if SHARED in point else {})
        before = {name: frame.factors[name].mean + shared[name] for name in frame.answering}
        answers = answer(program, frame.factors, frame.answering, free | before, data)
        free |= {name: free[name] + x for name, x in answers.items()}
    for names, scales in _scales(program, frame, free, data).items():
        like, following = [free[name] for name in names], frame.following[names]
        pull = following.pull + side_by_side([answers.get(name, jnp.zeros(())) for name in names], like)
        values, logs = follow(following._replace(pull=pull), side_by_side(like, like), scales)
        for name, value, log in zip(names, apart(values, like), apart(logs, like), strict=True):
            free[name] = value
            gain += (program.counted(program.sites[name], log.ndim, data) * log).sum()
    return free, gain


def factors_at(program: Program, frame: Frame, point: Free, sd: Free, others: Free, data: Data) -> Posterior:
    """The sites' distributions, where the coordinates have these means and spreads, and the scales keep to theirs."""
    free = place(program, frame, point, others, data)[0]
    factors = {name: factor._replace(mean=free[name]) for name, factor in stretched(program, frame, sd).items()}
    for names, scales in _scales(program, frame, free, data).items():
        like, following = [free[name] for name in names], frame.following[names]
        linear = jax.linearize(lambda x, f=following, s=scales: follow(f, x, s)[0], following.middle)[1]
        for field in factors[names[0]]._fields[1:]:
            if getattr(factors[names[0]], field) is not None:
                grid = side_by_side([getattr(factors[name], field) for name in names], like)
                moved = apart(linear(grid) if field == "sd" else jax.vmap(linear, -1, -1)(grid), like)
                factors |= {name: factors[name]._replace(**{field: x}) for name, x in zip(names, moved, strict=True)}
    return factors


def _scales(program: Program, frame: Frame, free: Free, data: Data) -> dict[tuple[str, ...], Array]:
    """The priors' scales. What follows them is kept at its mean, so that it has no say in its own Jacobian."""
    means = {name: frame.factors[name].mean for names in frame.following for name in names}
    sites = program.run(free | means, data) if means else {}
    return {
        names: side_by_side([jnp.asarray(unit_of(sites[n]), float) for n in names], [means[n] for n in names])
        for names in frame.following
    }
