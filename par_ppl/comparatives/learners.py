"""From sets of features and their labels to weights."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

import par_ppl as pp
from par_ppl.comparatives.weights import Weights
from par_ppl.corpus import Corpus
from par_ppl.encoding import families_of
from par_ppl.errors import ModelError

FEWEST_USES = 2  # of a feature, once there are enough sentences to be choosy
CHOOSY_FROM = 500
NEGLIGIBLE = 0.01  # a feature that moves the odds by under 1% is dropped
KNOWN = "known_"
KNOWN_SCALE = 0.25  # of its family's: how far a weight may move that the start has already learned


def corpus_of(features: Sequence[set[str]], labels: Sequence[str]) -> Corpus:
    fewest = FEWEST_USES if len(labels) >= CHOOSY_FROM else 1
    return Corpus.from_tokens(pd.DataFrame({"label": labels}), map(sorted, features), min_reviews=fewest)


def maxent(
    features: Sequence[set[str]], labels: Sequence[str], start: Weights | None = None, model: Any = None, **how: Any
) -> Weights:
    """The centre of the posterior. From a `start`, what is learned is the change to it, under its own scales."""
    classes, known = sorted({*labels, *(start.classes if start else ())}), start.rows if start else {}
    marked = [{KNOWN * (name in known) + name for name in found} for found in features]
    corpus = corpus_of(marked, pd.Categorical(labels, classes))
    families = families_of(corpus.vocabulary)[1]
    if start:
        logits = pd.DataFrame(map(start.logits, features), columns=start.classes)
        offsets = logits.reindex(columns=classes, fill_value=0).add_prefix("start_")
        corpus = replace(corpus, reviews=corpus.reviews.join(offsets))
        narrowed = {KNOWN + family: KNOWN_SCALE * scale for family, scale in start.scales.items()}
        scales = [(start.scales | narrowed).get(family, 1.0) for family in families]
        how |= {"offsets": list(offsets), "fixed": {"weight_scale": scales}}
    fit = pp.fit(model or pp.models.maxent, corpus, **how)
    if missing := [name for name in ("weights", "bias", "weight_scale") if name not in fit.families | fit.tables]:
        raise ModelError(f"A classifier's model needs a site called {missing[0]!r}, shaped as in maxent.")
    spread = np.array([[-0.5, 0.5]]) if len(classes) == 2 else np.eye(len(classes))
    matrix, bias = fit.tables["weights"].value @ spread, fit.tables["bias"].value @ spread
    learned = {} if start else dict(zip(families, fit.tables["weight_scale"].value.tolist(), strict=True))
    weights = Weights(classes, corpus.vocabulary.str.removeprefix(KNOWN).tolist(), matrix, bias, learned)
    weights = start.plus(weights) if start else weights
    return weights.only(np.ptp(weights.matrix, axis=1) >= NEGLIGIBLE)


def naive_bayes(features: Sequence[set[str]], labels: Sequence[str]) -> Weights:
    """Multinomial, with Laplace's smoothing: the paper's baseline."""
    corpus = corpus_of(features, labels)
    members = pd.get_dummies(corpus.reviews["label"], dtype=float)
    counts = corpus.counts.T @ members.to_numpy() + 1
    log_priors = np.log(members.mean().to_numpy())
    return Weights(members.columns.tolist(), corpus.vocabulary.tolist(), np.log(counts / counts.sum(0)), log_priors, {})
