"""R-hat and the effective sample size of a posterior's kept draws."""

from typing import NamedTuple

import numpy as np
lazy from arviz_stats.base import array_stats

from par_ppl.posterior import Draws, Posterior

MOST_CELLS = 200  # of one site, evenly spaced
WORST_SHARE = 0.02  # of a site's cells, since among hundreds a few look bad by chance
LARGEST_R_HAT = 1.05
FEWEST_DRAWS = 8


class Mixing(NamedTuple):
    r_hat: float
    ess: float


def mixing(posterior: Posterior) -> dict[str, Mixing]:
    """For each sampled site that moves, the rank-normalised split R-hat and the bulk ESS of its worst cells."""
    found = {}
    for name, factor in posterior.items():
        if not isinstance(factor, Draws) or (length := factor.free.shape[-1]) < FEWEST_DRAWS:
            continue
        chosen = np.unique(np.linspace(0, factor.mean.size - 1, MOST_CELLS).astype(int))
        cells = factor.free[None][np.unravel_index(chosen, (1, *factor.mean.shape))].astype(float)
        if not len(cells := cells[np.ptp(cells, (1, 2)) > 0]):  # such as a simplex of one value
            continue
        chains = cells if cells.shape[1] > 1 else cells[..., length % 2 :].reshape(len(cells), 2, -1)
        with np.errstate(all="ignore"):  # a chain that is stuck has no variance
            r_hat, ess = np.nan_to_num(array_stats.rhat(chains), nan=99, posinf=99), array_stats.ess(cells)
        found[name] = Mixing(float(np.quantile(r_hat, 1 - WORST_SHARE)), float(np.quantile(ess, WORST_SHARE)))
    return found


def chains_agree(posterior: Posterior) -> bool:
    found = mixing(posterior)
    return bool(found) and all(site.r_hat <= LARGEST_R_HAT for site in found.values())
