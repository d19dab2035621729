"""A fit's ratings for pairs of a user and an item, with intervals."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from par_ppl import columns
from par_ppl.errors import InputError
from par_ppl.fitting import program_of
from par_ppl.predictive import Forecast, check_can_predict, forecast
from par_ppl.results import Fit

SIDES = ["user", "item"]


def predict(fit: Fit, pairs: Any, named: Mapping[str, str | None]) -> pd.DataFrame:
    check_can_predict(fit)
    if not isinstance(pairs, pd.DataFrame | Mapping):
        pairs = list(pairs)
        if any(isinstance(pair, str) or np.shape(pair) != (2,) for pair in pairs):
            raise InputError("predict takes a data frame, or a list of pairs such as [(user, item)].")
        pairs = pd.DataFrame(pairs, columns=SIDES, dtype=object)
    frame = pd.DataFrame([pairs] if isinstance(pairs, Mapping) and all(map(np.isscalar, pairs.values())) else pairs)
    frame = columns.standardise(frame, named, required=SIDES, roles=SIDES).assign(rating=np.nan)
    program, rows = program_of(fit), fit.encoding.encode(frame)
    prediction, low, high = in_rating_points(fit, forecast(fit, program, rows))
    return frame[SIDES].assign(
        prediction=prediction, low=low, high=high, known_user=rows.user >= 0, known_item=rows.item >= 0
    )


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
