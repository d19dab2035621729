"""A fit's ratings for pairs of a user and an item, with intervals."""

from collections.abc import Mapping, Sized
from typing import Any

import jax
import numpy as np
import pandas as pd
from scipy.special import ndtr

from par_ppl import columns, propagation
from par_ppl.encoding import Rows
from par_ppl.errors import InputError
from par_ppl.fitting import program_of
from par_ppl.gaps import with_all_roles, with_item_of
from par_ppl.posterior import Draws
from par_ppl.predictive import CHUNK, Forecast, check_can_predict, forecast, ladder_of
from par_ppl.program import Program
from par_ppl.results import Fit
from par_ppl.tables import Z

SIDES = ["user", "item"]
MANY = 32 * CHUNK  # pairs
CLOSE = 0.02  # in the rating's standard deviations, for an interval's end; a twentieth of that for the prediction


def predict(fit: Fit, pairs: Any, named: Mapping[str, str | None]) -> pd.DataFrame:
    check_can_predict(fit)
    if not isinstance(pairs, pd.DataFrame | Mapping):
        pairs = list(pairs)
        if any(isinstance(pair, str) or not isinstance(pair, Sized) or len(pair) != 2 for pair in pairs):
            raise InputError("predict takes a data frame, or a list of pairs such as [(user, item)].")
        pairs = pd.DataFrame(pairs, columns=SIDES, dtype=object)
    frame = pd.DataFrame([pairs] if isinstance(pairs, Mapping) and all(map(np.isscalar, pairs.values())) else pairs)
    frame = columns.standardise(frame, named, required=["user"] if fit.encoding.returning else [], roles=SIDES)
    frame = with_all_roles(with_item_of(fit, frame)).assign(rating=np.nan)
    program, rows = program_of(fit), fit.encoding.encode(frame)
    prediction, low, high = in_rating_points(
        fit, forecast(fit, program, rows) if len(rows) < MANY else _of_many(fit, program, rows)
    )
    return frame[SIDES].assign(
        prediction=prediction, low=low, high=high, known_user=rows.user >= 0, known_item=rows.item >= 0
    )


def _of_many(fit: Fit, program: Program, pairs: Rows) -> Forecast:
    """Known pairs by `propagation`, if that agrees with the draws on a sample; and each other pair once."""
    known, found = (pairs.user >= 0) & (pairs.item >= 0), np.empty((3, len(pairs)))
    sample = known & (np.cumsum(known) % (1 + known.sum() // CHUNK) == 0)
    drawn = forecast(fit, program, pairs[sample])
    if drawn.discrete or not sample.any() or any(isinstance(factor, Draws) for factor in fit.posterior.values()):
        known[:] = False
    else:
        found[:, known] = _propagated(fit, program, pairs[known])
        gaps = np.abs(found[:, sample] - drawn[:3]).max(1) / ((drawn.high - drawn.low).mean() / (2 * Z))
        known &= bool(np.all(gaps * [20, 1, 1] < CLOSE))
    rest = pairs[~known]
    group = (
        pd.DataFrame({"user": rest.user, "item": rest.item} | rest.covariates)
        .groupby([*SIDES, *rest.covariates], sort=False)
        .ngroup()
    )
    found[:, ~known] = np.array(forecast(fit, program, rest[~group.duplicated().to_numpy()])[:3])[:, group]
    return drawn._replace(mean=found[0], low=found[1], high=found[2])


def _propagated(fit: Fit, program: Program, pairs: Rows) -> np.ndarray:
    posterior, data = jax.device_put((fit.posterior, ladder_of(fit.encoding)))
    point, parts = propagation.points(program, posterior, data), []
    for start in range(0, len(pairs), MANY):
        given = {"user": pairs.user, "item": pairs.item, "review": pairs.user * 0}, pairs.covariates
        chunks = jax.tree.map(lambda x, start=start: np.resize(x[start : start + MANY], (MANY // CHUNK, CHUNK)), given)
        parts.append(propagation.moments(program, posterior, point, *chunks, data))
    mean, variance = np.concatenate(parts).swapaxes(0, 1).reshape(2, -1)[:, : len(pairs)]
    return mean + np.outer([0, -Z, Z], np.sqrt(variance))


def in_rating_points(fit: Fit, found: Forecast) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The prediction and its interval, within the corpus's range.

    Stars are skewed and come in steps, so a continuous distribution's ends are in the wrong places.
    Each end goes to the rating that has the same rank in the corpus as the end has in a Normal with
    the corpus's mean and spread.
    """
    ratings, seen = np.array(fit.encoding.ratings), fit.rows.rating[fit.rows.rated]
    mean, low, high = (np.interp(x, found.observed, ratings) for x in (found.mean, found.low, found.high))
    if not found.discrete and len(ratings) > 1 and fit.encoding.is_stepped(seen):
        shares = np.bincount(fit.encoding.levels_of(seen), minlength=len(ratings)) / len(seen)
        middle = shares @ found.observed
        spread = max(np.sqrt(shares @ (found.observed - middle) ** 2), 1e-30)
        cuts = shares.cumsum()[:-1]
        low, high = (ratings[np.searchsorted(cuts, ndtr((x - middle) / spread))] for x in (found.low, found.high))
    return mean, np.minimum(low, mean), np.maximum(high, mean)
