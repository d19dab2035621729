"""New reviews folded into a fit: their own sites are fitted, and those of new users and items. The rest is held."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from par_ppl import columns
from par_ppl.continuing import places_in, relabelled
from par_ppl.corpus import read_new
from par_ppl.data import INDEPENDENT, Data
from par_ppl.encoding import Encoding, Rows, labels_of_rows
from par_ppl.errors import InputError
from par_ppl.fitting import problem_of, warn_unless_converged
from par_ppl.methods import by_map
from par_ppl.problem import Problem
from par_ppl.program import LOG_OF_PADDING
from par_ppl.results import Fit
from par_ppl.settings import Settings
from par_ppl.text import Tokens


def refit_reviews(fit: Fit, reviews: pd.DataFrame) -> Fit:
    """Only the text is needed."""
    reviews = completed(columns.standardise(reviews, required=["text"]))
    if reviews.empty or not fit.observes_words:
        raise InputError("Refitting needs at least one review, and a model that observes words.")
    return fit_locally(fit, reviews, read_new(reviews["text"], fit.encoding.reader))


def fit_locally(fit: Fit, reviews: pd.DataFrame, tokens: Tokens) -> Fit:
    """A fit of these reviews alone, with only the sites of their users, their items and themselves."""
    problem = folded_in(fit, problem_of(fit), *encode_new(fit, reviews, tokens))
    outcome = by_map(problem, Settings(seed=fit.seed, progress=False))
    tables = {name: table.trimmed(problem.encoding.sizes) for name, table in outcome.tables.items()}
    found: dict[str, Any] = {"tables": tables, "posterior": problem.trimmed(outcome.posterior), "opinions": None}
    result = replace(
        fit, encoding=problem.encoding, rows=problem.rows, status=outcome.run.status, steps=outcome.run.steps, **found
    )
    warn_unless_converged(result)
    return result


def completed(reviews: pd.DataFrame) -> pd.DataFrame:
    """With all four columns. A review with no user or item gets one of its own."""
    reviews = reviews.assign(
        **{role: "" if role == "text" else np.nan for role in columns.ROLES if role not in reviews}
    )
    own = pd.Series([f"(new {number})" for number in range(len(reviews))], dtype="str").to_numpy()
    return reviews.assign(**{side: np.where(reviews[side].isna(), own, reviews[side]) for side in ("user", "item")})


def encode_new(fit: Fit, reviews: pd.DataFrame, tokens: Tokens | None = None) -> tuple[Encoding, Rows]:
    """Coded by their own ids, and by the fit's words."""
    encoding = replace(fit.encoding, labels=fit.encoding.labels | labels_of_rows(reviews))
    tokens = (tokens or read_new(reviews["text"], encoding.reader)).known_to(encoding.labels["word"])
    return encoding, encoding.encode(reviews, tokens.counts(), tokens)


def folded_in(fit: Fit, whole: Problem, encoding: Encoding, rows: Rows) -> Problem:
    """The problem whose free numbers are those of these rows alone."""
    program = whole.program.holding(name for name, site in whole.program.latent.items() if site.rows not in INDEPENDENT)

    def with_values(data: Data) -> Data:
        given: dict[str, Any] = {}
        places = places_in(fit.encoding.labels, encoding.labels, data.sizes)
        for name, site in whole.program.latent.items():
            if site.rows != "review":
                value = fit.tables[name].value
                gap = np.exp(LOG_OF_PADDING) if site.link == "softmax" else value.mean()
                value = np.nan_to_num(relabelled(value, site.dims, {"word": places["word"]}), nan=gap)
                given[name] = relabelled(value, site.dims, {side: places[side] for side in ("user", "item")})
        known = {name: given.pop(name) for name in program.latent if name in given}
        return replace(data, held=given, known=known)

    return replace(whole, program=program, encoding=encoding, rows=rows, sizes=None, prepare=with_values)
