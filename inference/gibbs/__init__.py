"""Gibbs-EM, as the papers of PAR and HFT have it: a sweep over the words' topics, then L-BFGS on the rest.

It is derived by hand, in numpy and numba. It reads the priors' settings from the model, but shares no
likelihood code with it, and that is its value: where the two agree, both are likely right.
"""

import math
from collections.abc import Mapping
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from par_ppl.encoding import Rows
from par_ppl.inference import loop
from par_ppl.inference.gibbs.hft import HftChain
from par_ppl.inference.gibbs.par import ParChain
from par_ppl.inference.gibbs.ratings import RatingModel
from par_ppl.inference.gibbs.scales import Scale, rescale

CHAINS: dict[str, type[ParChain | HftChain]] = {"par": ParChain, "hft": HftChain}
ROUNDS = 600
BURN_IN = 30  # rounds before the scales are learned, while the topics are still noise
CHANGING = ("topic", "by_word", "by_side", "x", "value", "determined")  # in the chain, the ratings and the scales
RECENCY = 8  # the estimate is an average in which round t has a weight that grows as t^7


class Estimate(NamedTuple):
    free: dict[str, Any]
    totals: dict[str, Any]
    """The total count in each row of each simplex."""
    scale_curvature: dict[str, Any]


def estimate(
    model: str,
    options: Mapping[str, Any],
    priors: Mapping[str, Any],
    fixed: Mapping[str, float],
    rows: Rows,
    *,
    seed: int,
    tolerance: float,
    max_steps: int,
    progress: bool,
) -> tuple[Estimate, loop.Run]:
    """`priors` has each site's distribution. A step is one round, and all `max_steps` are taken."""
    rng = np.random.default_rng(seed)
    chain = CHAINS[model](rows, priors, options, rng)
    scales = {name: Scale.of(name, priors, fixed) for name in chain.scale_names}
    ratings = RatingModel(rows, priors, chain.parts)
    average: dict[str, np.ndarray] = {}

    def advance(taken: int, count: int) -> tuple[int, loop.Info]:
        for number in range(taken, taken + count):
            counts = chain.sweep(ratings.values)
            sigma = {name: scale.value for name, scale in scales.items()}
            loss = ratings.maximise(counts, sigma)
            if number >= BURN_IN:
                rescale(scales, ratings, counts, rng)
            now = ratings.values | chain.values() | {n: np.array(s.free) for n, s in scales.items() if s.learned}
            now |= {f"{name} total": total for name, total in chain.totals(counts).items()}
            for name, value in now.items():
                average[name] = average.get(name, 0) + (value - average.get(name, 0)) * RECENCY / (number + RECENCY)
        return taken + count, loop.Info(loss + chain.loss())

    changing = [chain, ratings, *scales.values()]

    def snapshot(taken: int) -> Any:
        parts = [{name: x for name, x in vars(part).items() if name in CHANGING} for part in changing]
        return deepcopy([taken, parts, average, rng.bit_generator.state])

    def restore(_: int, saved: Any) -> int:
        taken, parts, averaged, rng.bit_generator.state = saved
        for part, values in zip(changing, parts, strict=True):
            vars(part).update(values)
        average.update(averaged)
        return taken

    how: dict[str, Any] = {"max_steps": max_steps, "progress": progress, "snapshot": snapshot, "restore": restore}
    with threadpool_limits(1):  # L-BFGS's vectors are too short for threads, which only wait on each other
        _, run = loop.run(advance, 0, round_steps=[5], to_end=True, **how)
    if run.status == "converged" and _drifting(run, tolerance * (len(rows) + rows.counts.sum())):
        run = run._replace(status="step limit")

    totals = {name: average.pop(f"{name} total") for name in list(average) if f"{name} total" in average}
    free = average | {name: np.log(average[name]) for name in totals}
    free |= {name: np.log(x / (1 - x)) for name, x in average.items() if name == "aspect_share"}
    curvature = {name: np.array(scale.curvature) for name, scale in scales.items() if scale.learned}
    return Estimate(free, totals, curvature), run


def _drifting(run: loop.Run, limit: float) -> bool:
    """Whether the loss, over the last third of the rounds, fell by far more than `limit` a round or than chance."""
    if run.steps[-1] < 2 * BURN_IN:
        return True
    start = 2 * len(run.steps) // 3
    (slope, _), covariance = np.polyfit(run.steps[start:], run.losses[start:], 1, cov=True)
    return bool(-slope > 5 * limit + 3 * math.sqrt(covariance[0, 0]))
