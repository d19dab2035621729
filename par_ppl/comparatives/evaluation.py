"""How well a classifier does on sentences that it has not seen."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from tqdm import tqdm

from par_ppl import columns
from par_ppl.comparatives import features, learners
from par_ppl.comparatives.classifier import NONE, UNTYPED, Classifier, Verdict, checksum
from par_ppl.comparatives.labelled import Table
from par_ppl.comparatives.lexicon import TYPES
from par_ppl.comparatives.sources import Source
from par_ppl.comparatives.training import Study
from par_ppl.errors import InputError, OverlapWarning
from par_ppl.settings import check_whole

RADII = (2, 3, 4)
BINS = 10
CHANCE_OVERLAP = 0.05  # short sentences recur from corpus to corpus


def evaluate(
    labelled: Table,
    *,
    folds: int = 5,
    weights: Source | None = None,
    by: str | None = None,
    by_sentence: bool = False,
    **options: Any,
) -> pd.DataFrame:
    """Cross-validate `train(labelled, **options)`; or, given `weights`, score those as they are.

    The columns are `sentences, comparative, precision, recall, f1, type_accuracy, calibration_error`,
    for all rows and for each value of the column `by`. `by_sentence` gives each row's verdict instead.
    """
    if weights:
        options["start"] = weights
    study = Study.of(labelled, **options)
    rows = np.flatnonzero(study.sources == 0)
    groups = by and columns.named_column(study.frame, "groups", by)
    overlap = np.isin(_checksums(study, rows), study.start.seen).mean() if study.start else 0
    if weights:
        if study.start is None:
            raise InputError(f"No weights are shipped for the tagger {study.tagger!r} and that preset.")
        if overlap > CHANCE_OVERLAP:
            raise InputError(f"These weights were trained on {overlap:.0%} of those sentences, so that is no test.")
        verdicts = _verdicts(study.start, study, rows)
    else:
        if overlap > CHANCE_OVERLAP:
            message = (
                f"The starting weights were trained on {overlap:.0%} of these sentences; the folds start from none."
            )
            warnings.warn(message, OverlapWarning, stacklevel=2)
            study = replace(study, start=None)
        verdicts = pd.concat(_verdicts(study.train(kept), study, held) for kept, held in _folds(study, folds))
    judged = study.frame.iloc[rows].drop(columns=list(Verdict._fields), errors="ignore").join(verdicts)
    if by_sentence:
        return judged
    parts = [("all", judged), *(judged.groupby(study.frame[groups].iloc[rows], dropna=False) if groups else ())]
    return pd.DataFrame([{"rows": name} | score(part) for name, part in parts]).set_index("rows")


def paper_table(labelled: Table, *, folds: int = 5, **options: Any) -> pd.DataFrame:
    """Yang and Ko's five systems, cross-validated: `system, radius, precision, recall, f1`."""
    options["start"] = None
    study = Study.of(labelled, **options)
    methods: dict[str, Callable[..., Any]] = {
        "naive Bayes": learners.naive_bayes,
        "MaxEnt": partial(learners.maxent, **study.how),
    }
    words = [features.unigrams(example.context) for example in study.examples]
    said: dict[tuple[str, int | None], np.ndarray] = {}
    for kept, held in _folds(study, folds):
        found: dict[tuple[str, int | None], Any] = {}
        for name, learn in methods.items():
            fitted = learn([words[row] for row in kept], study.kinds[kept].tolist())
            found[f"unigram {name}", None] = expit([fitted.log_odds(words[row]) for row in held]) >= 0.5
        found["keywords alone", None] = [bool(study.examples[row].matches) for row in held]
        for name, learn in methods.items():
            for radius in RADII:
                classifier = study.papers(kept, radius, learn)
                found[f"keywords + {name}", radius] = _verdicts(classifier, study, held)["comparative"]
        for system, values in found.items():
            said.setdefault(system, np.zeros(np.sum(study.sources == 0), bool))[held] = values
    truth = study.labels[study.sources == 0] != NONE
    lines = [{"system": name, "radius": radius} | _detection(truth, x) for (name, radius), x in said.items()]
    return pd.DataFrame(lines).astype({"radius": "Int64"})


def score(judged: pd.DataFrame) -> dict[str, float]:
    """Of rows with a `label` and a verdict. The calibration error is the mean gap over ten bins of equal width."""
    truth, probability = (judged["label"] != NONE).to_numpy(), judged["probability"].to_numpy()
    typed = judged[judged["label"].isin(TYPES)]
    gaps = np.bincount(np.minimum(probability * BINS, BINS - 1).astype(int), truth - probability)
    return {
        "sentences": len(judged),
        "comparative": int(truth.sum()),
        **_detection(truth, judged["comparative"].to_numpy()),
        "type_accuracy": (typed["label"] == typed["type"]).mean(),
        "calibration_error": np.abs(gaps).sum() / len(judged),
    }


def _detection(truth: np.ndarray, said: np.ndarray) -> dict[str, float]:
    totals = {"precision": said.sum(), "recall": truth.sum(), "f1": (said.sum() + truth.sum()) / 2}
    return {name: (truth & said).sum() / total if total else np.nan for name, total in totals.items()}


def _verdicts(classifier: Classifier, study: Study, rows: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame([classifier.judge(study.examples[row], always_type=True) for row in rows], rows)


def _checksums(study: Study, rows: Iterable[int]) -> np.ndarray:
    return np.array([checksum(study.frame["text"].iat[row]) for row in rows], np.uint32)


def _folds(study: Study, folds: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The rows to train on and to judge. Copies of a sentence, extra ones too, are held out together."""
    check_whole(2, folds=folds)
    _, first, copies = np.unique(_checksums(study, range(len(study.frame))), return_index=True, return_inverse=True)
    own = np.flatnonzero(study.sources[first] == 0)
    if (fewest := min(np.sum(study.kinds[first[own]] == kind) for kind in (NONE, UNTYPED))) < folds:
        raise InputError(f"{folds} folds need that many comparative sentences, and that many others; not {fewest}.")
    shuffled = np.random.default_rng(study.how["seed"]).permutation(own)
    fold = np.full(len(first), -1)
    fold[shuffled[np.argsort(study.kinds[first[shuffled]], kind="stable")]] = np.arange(len(own)) % folds
    for number in tqdm(range(folds), "Fold", disable=not study.how["progress"], leave=False):
        yield np.flatnonzero(fold[copies] != number), np.flatnonzero((fold[copies] == number) & (study.sources == 0))
