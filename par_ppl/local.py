"""A fit's review sites, refitted for new reviews with every other site held."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from par_ppl import columns
from par_ppl import data as data_module
from par_ppl.corpus import count_known_words
from par_ppl.data import PADDED
from par_ppl.encoding import labels_of_rows
from par_ppl.errors import InputError
from par_ppl.fitting import MAX_STEPS, TOLERANCE, choose_device, estimate, program_of
from par_ppl.program import LOG_OF_PADDING
from par_ppl.results import Fit


def refit_reviews(fit: Fit, reviews: pd.DataFrame) -> Fit:
    """Only the text is needed. A user or item that is absent or unknown takes its prior's mean."""
    reviews = columns.standardise(reviews, required=["text"])
    reviews = reviews.assign(**{role: np.nan for role in columns.ROLES if role not in reviews})
    reviews = reviews.assign(**{side: reviews[side].astype("str").fillna("") for side in ("user", "item")})
    whole = program_of(fit)
    program = whole.holding(name for name, site in whole.latent.items() if site.rows != "review")
    if reviews.empty or not program.word_sites:
        raise InputError("Refitting needs at least one review, and a model that observes words.")

    labels = fit.encoding.labels | labels_of_rows(reviews)
    encoding = replace(fit.encoding, labels=labels)
    counts = count_known_words(reviews["text"], encoding.language, labels["word"])
    data = data_module.build(encoding, reviews, counts, lowering=choose_device(None, None)[1])
    held: dict[str, Any] = {}
    for name in set(fit.latent) - set(program.latent):
        value = fit.tables[name].value
        for axis, dim in enumerate(fit.tables[name].dims):
            if dim in PADDED:
                codes = fit.encoding.labels[dim].get_indexer(labels[dim])
                codes = np.pad(codes, (0, data.sizes[dim] - len(codes)), constant_values=-1)
                # Padding words have no probability; other gaps are for the prior to fill.
                gap = np.exp(LOG_OF_PADDING) if dim == "word" and whole.sites[name].link == "softmax" else np.nan
                value = np.insert(value, value.shape[axis], gap, axis).take(codes, axis)
        held[name] = value
    data = replace(data, held=held)
    tables, _ = estimate(
        program, encoding, data, data, seed=fit.seed, tolerance=TOLERANCE, max_steps=MAX_STEPS, progress=False
    )
    return replace(fit, encoding=encoding, tables=tables)
