"""The four methods of inference, each from a model and its rows to a posterior and tables."""

from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from types import SimpleNamespace
from typing import Any

import jax
import numpy as np

from par_ppl import posterior as factors
from par_ppl.batches import fit_in_batches
from par_ppl.contract import RATING
from par_ppl.data import Data
from par_ppl.errors import InputError
from par_ppl.inference import laplace, loop
from par_ppl.inference.map import MAX_STEPS, optimise
from par_ppl.mixing import chains_agree
from par_ppl.posterior import Draws, Posterior
from par_ppl.problem import Problem
from par_ppl.program import Program
from par_ppl.settings import Settings
from par_ppl.sites import base_of
from par_ppl.start import run_at_centre
from par_ppl.tables import Table
from par_ppl.tabulation import tabulate, tabulate_draws
lazy from par_ppl.alignment import align_chains
lazy from par_ppl.inference import gibbs, nuts, svi
lazy from par_ppl.inference.guides import Guide

MAX_SVI_STEPS = 10_000


@dataclass(frozen=True, eq=False)
class Outcome:
    """It may still have padding."""

    posterior: Posterior
    tables: dict[str, Table]
    run: loop.Run
    stats: dict[str, np.ndarray] = field(default_factory=dict)


def find_mode(problem: Problem, settings: Settings) -> tuple[Posterior, loop.Run]:
    """Laplace's approximation at the MAP."""
    program, data, how = problem.program, problem.fastest, settings.of_loop(MAX_STEPS)
    how |= {"optimizer": settings.optimizer, "given": problem.start}
    state, scales, run = optimise(
        program, data, meanwhile=lambda free: laplace.at_mode.ahead(program, free, data), **how
    )
    with _finishing(run):
        return laplace.approximate(program, state.free | scales.free, state.totals, scales.curvature, data), run


def _finishing(run: loop.Run) -> Any:
    """A first Ctrl-C is put off when the fit is nearly done."""
    return nullcontext() if run.status == "interrupted" else loop.deferred_interrupt()


def _outcome(program: Program, posterior: Posterior, run: loop.Run, data: Data, seed: int) -> Outcome:
    with _finishing(run):
        tables = tabulate(program, posterior, data) | tabulate_draws(program, posterior, data, seed)
    return Outcome(posterior, tables, run)


def by_map(problem: Problem, settings: Settings) -> Outcome:
    posterior, run = find_mode(problem, settings)
    return _outcome(problem.program, posterior, run, problem.padded, settings.seed)


def by_svi(problem: Problem, settings: Settings) -> Outcome:
    program, data, guide = problem.program, problem.padded, None
    if problem.stream:
        posterior, run = fit_in_batches(problem, problem.stream, settings)
        return Outcome(posterior, tabulate(program, posterior, data, inner_sites=False), run)
    posterior, run = find_mode(problem, replace(settings, optimizer=None, max_steps=None))
    if run.status != "interrupted":
        if settings.guide is not None:
            posterior, data = problem.trimmed(posterior), problem.exact
            guide = Guide.of(settings.guide, problem.options, program, posterior, data)
        posterior, run = svi.optimise(
            program,
            posterior,
            problem.merged(data) if guide else problem.fastest,
            optimizer=settings.optimizer,
            guide=guide,
            **settings.of_loop(MAX_SVI_STEPS),
        )
    return _outcome(program, posterior, run, data, settings.seed)


def by_nuts(problem: Problem, settings: Settings) -> Outcome:
    """With every site sampled, each chain starts from a MAP fit of its own, so that R-hat can see a second mode."""
    program, block = problem.program, _block(problem.program, settings.sites)
    starts, whole = [], len(block) == len(program.latent)
    for number in range(settings.chains if whole else 1):
        start, run = find_mode(problem, replace(settings, seed=settings.seed + number))
        if run.status == "interrupted":
            return _outcome(program, start, run, problem.padded, settings.seed)
        starts.append(problem.trimmed(start))
        if not number:
            nuts.announce(program, starts[0], block, problem.merged(problem.exact), settings)
    starts *= settings.chains // len(starts)
    chains, run = nuts.sample(program, starts, block, problem.merged(problem.exact), settings)

    posterior: Posterior = {name: factors.held(factor) for name, factor in starts[0].items()}
    if whole:
        align_chains(program, chains.free, problem.exact)
    posterior |= {name: Draws.of(free, program.sites[name].link) for name, free in chains.free.items()}
    if run.status == "converged" and not chains_agree(posterior):
        run = run._replace(status="chains disagree")
    with _finishing(run):
        tables = tabulate(program, starts[0] | {name: posterior[name] for name in block}, problem.exact)
        tables |= tabulate_draws(program, posterior, problem.exact, settings.seed)
    return Outcome(posterior, tables, run, chains.stats)


def _block(program: Program, sites: Any) -> list[str]:
    if sites is None:
        return list(program.latent)
    wanted = set(sites)
    if RATING in wanted and RATING in program.sites:
        wanted = wanted - {RATING} | set(program.latent) - set(program.word_parents)
    if not wanted or not wanted <= set(program.latent):
        raise InputError(
            f"sites must name latent sites, or be 'rating' where the rating has sites of its own; not {sites}. "
            f"The model has: {', '.join(program.latent)}."
        )
    return [name for name in program.latent if name in wanted]


def by_gibbs_em(problem: Problem, settings: Settings) -> Outcome:
    program, data, fixed = problem.program, problem.exact, settings.fixed or {}
    if problem.built_in not in gibbs.CHAINS:
        raise InputError(
            "Gibbs-EM is derived by hand for the built-in par and hft, and does not read a model's code, so it would "
            "not fit this one. Use the method map, svi or nuts."
        )
    if others := [name for name in fixed if name not in gibbs.CHAINS[problem.built_in].scale_names]:
        raise InputError(f"Gibbs-EM can fix only scales, not {', '.join(others)}.")
    priors = priors_of(program, data)
    found, run = gibbs.estimate(
        problem.built_in, problem.options, priors, fixed, problem.rows, **settings.of_loop(gibbs.ROUNDS)
    )
    found = jax.tree.map(lambda x: np.asarray(x, jax.dtypes.canonicalize_dtype(float)), found)
    return _outcome(
        program,
        laplace.approximate(program, found.free, found.totals, found.scale_curvature, data),
        run,
        data,
        settings.seed,
    )


def priors_of(program: Program, data: Data) -> dict[str, SimpleNamespace]:
    """Each site's `shape`, and one number for its central `value` and for each of its settings; 0 where it has none."""
    return {
        name: SimpleNamespace(shape=tuple(map(int, shape)), **{key: float(x) for key, x in numbers.items()})
        for name, (shape, numbers) in jax.device_get(_priors(program, data)).items()
    }


@jax.jit
def _priors(program: Program, data: Data) -> dict[str, Any]:
    found = {}
    for name, msg in run_at_centre(program.model, data)[1].items():
        if msg["type"] == "sample" and not program.sites[name].is_words:
            fn = base_of(msg["fn"])
            numbers = {key: getattr(fn, key, 0.0) for key in ("scale", "high")} | {"value": msg["value"]}
            numbers["concentration"] = getattr(fn, "concentration", getattr(fn, "concentration1", 0.0))
            found[name] = np.shape(msg["value"]), {key: jax.numpy.ravel(x)[0] for key, x in numbers.items()}
    return found


BY_NAME = {"map": by_map, "svi": by_svi, "nuts": by_nuts, "gibbs-em": by_gibbs_em}
