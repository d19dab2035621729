"""A fit, or a model's prior, as an arviz DataTree."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.metadata import version
from typing import Any

import numpy as np
import xarray as xr

from par_ppl import replicates
from par_ppl.alignment import orders_between, reordered
from par_ppl.contract import ITEM_SCORES, RATING
from par_ppl.errors import InputError, ModelError
from par_ppl.fitting import recipe_of
from par_ppl.posterior import Draws, centre, sample_shape
from par_ppl.problem import Problem
from par_ppl.replicates import WORD_COUNTS, Replicate
from par_ppl.results import Fit
from par_ppl.settings import check_whole, site_names

LARGEST_SITE = 5000  # numbers; a larger one is left out unless asked for
LARGEST_SCORES = 50_000
MOST_NUMBERS = 2**26  # in the draws, by default: 256 MB
DRAWS, FEWEST_DRAWS, PRIOR_DRAWS = 1000, 100, 200


def to_arviz(fit: Fit, sites: str | Iterable[str], draws: int | None, restarts: int, seed: int) -> xr.DataTree:
    check_whole(1, draws=1 if draws is None else draws)
    check_whole(0, restarts=restarts, seed=seed)
    problem = (recipe := recipe_of(fit)).problem
    moving = [name for name, factor in fit.posterior.items() if not fit.stats or isinstance(factor, Draws)]
    names = _chosen(
        problem, {name: fit.tables[name].value.shape for name in problem.program.depending_on(moving)}, sites
    )
    fits = [fit, *(recipe.again(fit.seed + 1000 * number) for number in range(1, restarts + 1))]
    chains, kept = sample_shape(fit.posterior) or (1, None)
    numbers = 3 * len(fit.rows) + sum(fit.tables[name].value.size for name in names) + fit.encoding.sizes["word"]
    count = draws or int(np.clip(MOST_NUMBERS // (numbers * chains * len(fits)), FEWEST_DRAWS, DRAWS))
    positions = np.arange(count) if kept is None else np.unique(np.arange(count) * kept // count)

    def aligned() -> Iterator[Replicate]:
        for number, each in enumerate(fits):
            ours, theirs = ({name: centre(x) for name, x in f.posterior.items()} for f in (fit, each))
            orders = orders_between(problem.program, ours, theirs, problem.exact) if number else {}
            indices = [(chain, int(position)) for chain in range(chains) for position in positions]
            for one in replicates.from_posterior(problem, each.posterior, names, indices, seed + number):
                yield one._replace(values={n: reordered(x, fit.tables[n].dims, orders) for n, x in one.values.items()})

    drawn = _stacked(aligned(), (chains * len(fits), len(positions)))
    stats = {name: np.concatenate([each.stats[name][:, positions] for each in fits]) for name in fit.stats}
    groups = {
        "posterior": drawn.values,
        "posterior_predictive": drawn.outcomes,
        "log_likelihood": drawn.log_likelihood,
        "sample_stats": stats or {"lp": drawn.log_density},
    }
    with suppress(ModelError):  # not every prior can be drawn from
        groups |= _prior_groups(problem, names, min(PRIOR_DRAWS, chains * len(positions)), seed)
    return _tree(problem, groups, {"model": fit.model_name, "method": fit.method})


def prior_to_arviz(problem: Problem, shapes: dict[str, Any], sites: Any, draws: int, seed: int) -> xr.DataTree:
    check_whole(1, draws=draws)
    check_whole(0, seed=seed)
    return _tree(problem, _prior_groups(problem, _chosen(problem, shapes, sites), draws, seed), {})


def _chosen(problem: Problem, shapes: dict[str, Any], asked: str | Iterable[str]) -> list[str]:
    """Those asked for, and the small ones among `shapes`."""
    names = [name for name, site in problem.program.sites.items() if site.role != "observed"]
    asked = names if asked == "all" else site_names(asked)
    if unknown := [name for name in asked if name not in names]:
        raise InputError(f"The model has no latent or deterministic site {unknown[0]!r}. It has: {', '.join(names)}.")
    limits = dict.fromkeys(names, LARGEST_SITE) | {ITEM_SCORES: LARGEST_SCORES}
    return [name for name in names if name in asked or (name in shapes and math.prod(shapes[name]) <= limits[name])]


def _prior_groups(problem: Problem, names: list[str], count: int, seed: int) -> dict[str, Any]:
    drawn = _stacked(replicates.from_prior(problem, names, count, seed), (1, count))
    return {"prior": drawn.values, "prior_predictive": drawn.outcomes}


def _stacked(draws: Iterable[Replicate], shape: tuple[int, int]) -> Replicate:
    """Filled in place, so that the draws are never in memory twice."""
    whole = Replicate({}, {}, {}, np.empty(shape))
    for index, one in zip(np.ndindex(shape), draws, strict=True):
        whole.log_density[index] = one.log_density
        for arrays, group in zip(whole[:3], one[:3], strict=True):
            for name, x in group.items():
                if name not in arrays:
                    arrays[name] = np.empty(shape + x.shape, x.dtype)
                arrays[name][index] = x
    return whole


def _tree(problem: Problem, groups: dict[str, dict[str, np.ndarray]], attributes: dict[str, str]) -> xr.DataTree:
    encoding, rated = problem.encoding, problem.rows.rated
    reviews = "review" if rated.all() else "rated_review"
    attributes = attributes | {"inference_library": "par-ppl", "inference_library_version": version("par-ppl")}

    def dataset(group: str, arrays: dict[str, np.ndarray]) -> xr.Dataset:
        variables = {}
        for name, array in arrays.items():
            dims = {RATING: (reviews,), WORD_COUNTS: ("word",)}.get(name, problem.program.dims.get(name, ()))
            dims = () if group == "sample_stats" else dims[:1] if group == "log_likelihood" else dims
            dims = dims if group == "observed_data" else ("chain", "draw", *dims)
            # An axis with no name of its own may differ in length from site to site.
            variables[name] = [f"{name}_{dim}" if dim.startswith("axis_") else dim for dim in dims], array
        found = xr.Dataset(variables, attrs=attributes)
        labels = {str(dim): encoding.labels_along(str(dim), size) for dim, size in found.sizes.items()}
        labels |= {reviews: encoding.labels["review"][rated]} if reviews in labels else {}
        return found.assign_coords({dim: np.asarray(index) for dim, index in labels.items()})

    groups = groups | {"observed_data": replicates.observed(problem)}
    return xr.DataTree.from_dict({group: dataset(group, arrays) for group, arrays in groups.items() if arrays})
