"""Choosing among models by K-fold cross-validation, each scored on the same reviews and the same words."""

import itertools
import warnings
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import fields
from typing import Any

import jax
import numpy as np
import pandas as pd
from tqdm import tqdm

from par_ppl.contract import TOPIC_DIMS
from par_ppl.corpus import Corpus
from par_ppl.devices import choose_device
from par_ppl.errors import ConvergenceWarning, InputError
from par_ppl.evaluation import measures, score_reviews, standard_error
from par_ppl.fitting import Recipe, pose, recipe_of
from par_ppl.program import Model
from par_ppl.results import Fit
from par_ppl.settings import Settings, check_whole
from par_ppl.streaming import Stream

BETTER = {"rmse": min, "lpd": max, "label_lpd": max, "perplexity": min}


def compare(
    fits: Mapping[str, Fit] | Iterable[Fit], *, folds: int = 5, seed: int = 0, progress: bool = True
) -> pd.DataFrame:
    """Fit each again to all but one fold of its corpus, in turn, and score the rest.

    There is a row for each fit. For each of `rmse`, `lpd`, `label_lpd` and `perplexity` that applies,
    there are four columns: the value; `_se`, its standard error; `_gap`, how far it is behind the best; and `_gap_se`.
    A gap of under twice its standard error may be chance.
    """
    if not isinstance(fits, Mapping):
        listed = list(fits) if isinstance(fits, Iterable) else [fits]
        names = [getattr(fit, "model_name", "") for fit in listed]
        fits = {
            f"{n} {k}" if names.count(n) > 1 else n: fit for k, (n, fit) in enumerate(zip(names, listed, strict=True))
        }
    if not fits or not all(isinstance(fit, Fit) for fit in fits.values()):
        raise InputError("compare takes a list of fits, or a dict that names them.")
    (first_name, first), *others = fits.items()
    for name, fit in others:
        if reason := _difference(first, fit):
            raise InputError(f"{first_name} and {name} cannot be compared: {reason}. Fit both to one Corpus.")
    return _cross_validate({name: recipe_of(fit) for name, fit in fits.items()}, folds, seed, progress).rename_axis(
        "fit"
    )


def _difference(a: Fit, b: Fit) -> str | None:
    if not a.encoding.labels["word"].equals(b.encoding.labels["word"]):
        return "their vocabularies differ, and so do the words that they are scored on"
    same = all(
        np.array_equal(getattr(a.rows, x), getattr(b.rows, x), equal_nan=True) for x in ("user", "item", "rating")
    )
    return None if same and not (a.rows.counts != b.rows.counts).nnz else "they were fitted to different reviews"


def search(
    model: Model,
    corpus: Corpus,
    method: str = "map",
    *,
    folds: int = 3,
    seed: int = 0,
    progress: bool = True,
    **options: Any,
) -> pd.DataFrame:
    """Cross-validate every combination of the lists given as `properties`, `aspects` or `topics`.

    Other arguments are those of `pp.fit`. The result is `compare`'s, with a row for each
    combination. `chosen` marks the one with the fewest topics whose perplexity is within one
    standard error of the best; or whose lpd is, for a model without words.
    """
    grid = {name: list(options.pop(name)) for name in TOPIC_DIMS.values() if isinstance(options.get(name), Iterable)}
    if not grid or not all(grid.values()):
        raise InputError("search needs lists of numbers to try, for properties and aspects, or for topics.")
    if isinstance(corpus, Stream):
        raise InputError("search needs a corpus in memory. Search on a sample of the reviews.")
    how = {field.name: options.pop(field.name) for field in fields(Settings) if field.name in options}
    settings = Settings.checked(method, seed=seed, **how)
    recipes: dict[Any, Recipe] = {}
    for counts in itertools.product(*grid.values()):
        problem = pose(model, corpus, options | dict(zip(grid, counts, strict=True)), settings)
        recipes[counts] = Recipe(model, problem, method, settings, corpus.notes)
    table = _cross_validate(recipes, folds, seed, progress).rename_axis(list(grid))
    measure = next(name for name in ("perplexity", "lpd", "label_lpd") if name in table)
    close = table.index[table[f"{measure}_gap"] <= table[f"{measure}_gap_se"].fillna(0)]
    chosen = min(close, key=lambda counts: (sum(counts), table.loc[counts, f"{measure}_gap"]))
    return table.assign(chosen=table.index.isin([chosen])).reset_index()


def _cross_validate(recipes: Mapping[Any, Recipe], folds: int, seed: int, progress: bool) -> pd.DataFrame:
    size = len(next(iter(recipes.values())).problem.rows)
    check_whole(2, folds=folds)
    check_whole(0, seed=seed)
    if folds > size:
        raise InputError(f"folds must be at most the number of reviews, {size:,}.")
    fold_of = np.random.default_rng(seed).permutation(size) % folds
    parts: dict[Hashable, list[pd.DataFrame]] = {name: [] for name in recipes}
    unfinished = set()
    for name, fold in tqdm(list(itertools.product(recipes, range(folds))), "Folds", leave=False, disable=not progress):
        problem, encoding, rows = (recipe := recipes[name]).problem.split(fold_of == fold)
        fit = recipe._replace(problem=problem).again(recipe.settings.seed)
        with jax.default_device(choose_device(recipe.settings.device, recipe.settings.kernel)[0]):
            parts[name].append(score_reviews(fit, problem, encoding, rows, seed + fold))
        unfinished |= set() if fit.converged else {str(name)}
    if unfinished:
        warnings.warn(f"Some folds did not converge, for {', '.join(sorted(unfinished))}.", ConvergenceWarning, 3)

    found = {name: measures(pd.concat(scores)) for name, scores in parts.items()}
    table: dict[Hashable, dict[str, float]] = {name: {} for name in found}
    for measure, better in BETTER.items():
        scored = {name: each[measure] for name, each in found.items() if measure in each}
        for name, (value, influence) in scored.items():
            best = better(scored.values(), key=lambda pair: pair[0])
            numbers = value, standard_error(influence), abs(value - best[0]), standard_error(influence - best[1])
            table[name] |= {measure + end: x for end, x in zip(("", "_se", "_gap", "_gap_se"), numbers, strict=True)}
    return pd.DataFrame(list(table.values()), pd.Index(list(table)))
