"""From labelled sentences to a classifier: the default, or the paper's pipeline."""

import os
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from par_ppl.comparatives import learners
from par_ppl.comparatives.classifier import NONE, UNTYPED, Classifier, Example, checksum, features_of
from par_ppl.comparatives.labelled import Table, built_in_keywords, read_keywords, read_labelled
from par_ppl.comparatives.lexicon import TYPES, Keyword, Lexicon
from par_ppl.comparatives.sources import SHIPPED, Source, classifier_for, shipped
from par_ppl.comparatives.weights import Weights
from par_ppl.corpus import Corpus
from par_ppl.errors import InputError, UnusedWarning
from par_ppl.reader import tidy_entries
from par_ppl.settings import check_whole
from par_ppl.tagging import TAGGERS, choose_tagger, get_tagger, is_foreign

PRESETS = ("default", "paper")
RADIUS = 3
OUTRIGHT_PRECISION = 0.9
UNDER_HALF = 0.49  # so that a sentence with no keyword is never judged comparative, as in the paper
SOURCE = "source: "


@dataclass(frozen=True, eq=False)
class Study:
    """Labelled sentences, tagged once, and how to learn from them. Folds take some of its rows."""

    frame: pd.DataFrame
    """The user's rows, then the extra ones."""
    sources: np.ndarray
    """0 for the user's rows, and from 1 for each extra table."""
    tagger: str
    dictionary: list[str]
    keywords: list[Keyword]
    start: Classifier | None
    radius: int | None
    how: dict[str, Any]
    """The arguments of `pp.fit`."""

    @classmethod
    def of(
        cls,
        labelled: Table,
        *,
        start: Source | None = "shipped",
        extra: Iterable[Table] = (),
        preset: str = "default",
        radius: int | None = None,
        keywords: Table | None = None,
        language: str | None = None,
        tagger: str | None = None,
        dictionary: Iterable[str] = (),
        text: str | None = None,
        label: str | None = None,
        encoding: str = "utf-8",
        model: Callable[..., Any] | None = None,
        method: str = "map",
        seed: int = 0,
        device: str | None = None,
        progress: bool = True,
    ) -> Study:
        if preset not in PRESETS or (radius is not None and preset != "paper"):
            raise InputError(f"preset must be one of {', '.join(PRESETS)}, and only paper takes a radius.")
        radius = RADIUS if radius is None and preset == "paper" else radius
        check_whole(0, radius=radius or 0, seed=seed)
        tables = [extra] if isinstance(extra, str | os.PathLike | pd.DataFrame) else list(extra)
        frames = [read_labelled(labelled, text=text, label=label, encoding=encoding)]
        frames += [read_labelled(table, encoding=encoding) for table in tables]
        texts = frames[0]["text"]
        if start is None or start in ("shipped", "none"):
            tagger = choose_tagger(texts, tagger, language)
            first = shipped(tagger) if start == "shipped" and tagger in SHIPPED and radius is None else None
        else:
            first = classifier_for(texts, start, tagger, language)
            tagger = first.tagger
        frames = frames if language else [_in_language(frame, TAGGERS[tagger]) for frame in frames]
        known = first.keywords if first else built_in_keywords(TAGGERS[tagger])
        entries = sorted({*(first.dictionary if first else ()), *tidy_entries("dictionary", dictionary)})
        added = [] if keywords is None else read_keywords(keywords, encoding, get_tagger(tagger, entries))
        study = cls(
            pd.concat(frames, ignore_index=True),
            np.repeat(np.arange(len(frames)), [len(frame) for frame in frames]),
            tagger,
            entries,
            list(dict.fromkeys(known + added)),
            first,
            radius,
            {"model": model, "method": method, "seed": seed, "device": device, "progress": progress},
        )
        used = {match.keyword for example in study.examples for match in example.matches} if added else set()
        if unused := [keyword.keyword for keyword in added if keyword not in used]:
            message = f"These keywords are in no labelled sentence, and so learn no weight: {', '.join(unused)}."
            warnings.warn(message, UnusedWarning, stacklevel=3)
        return study

    @cached_property
    def examples(self) -> list[Example]:
        lexicon, tagger = Lexicon(self.keywords), get_tagger(self.tagger, self.dictionary)
        return [Example.of(one.morphemes, lexicon) for [one] in tagger.tag(self.frame["text"], split=False)]

    @cached_property
    def labels(self) -> np.ndarray:
        return self.frame["label"].to_numpy(str)

    @cached_property
    def kinds(self) -> np.ndarray:
        """Comparative or not."""
        return np.where(self.labels == NONE, NONE, UNTYPED)

    def features(self, rows: Iterable[int], radius: int | None) -> list[set[str]]:
        """An extra table's rows have a feature of their own, which takes up how its mix of labels differs."""
        return [
            features_of(self.examples[row], radius) | ({f"{SOURCE}{self.sources[row]}"} if self.sources[row] else set())
            for row in rows
        ]

    def train(self, rows: np.ndarray) -> Classifier:
        if self.start and (self.start.radius is not None or self.radius is not None):
            raise InputError("The paper's pipeline is always trained from nothing, and cannot be a start.")
        if len(set(self.kinds[rows])) < 2 and not self.start:
            raise InputError("Training needs both comparative sentences and others, labelled none.")
        if self.radius is not None:
            return self.papers(rows, self.radius, lambda *given: learners.maxent(*given, **self.how))
        start, features = self.start, self.features(rows, None)
        detector, types = (start.detector, start.types) if start else (None, None)
        detector = _without_sources(learners.maxent(features, self.kinds[rows].tolist(), detector, **self.how))
        typed = np.flatnonzero(np.isin(self.labels[rows], TYPES))
        labels = self.labels[rows[typed]].tolist()
        # From nothing, a few types among many a plain "yes" would tell less than the keywords' own do.
        if labels and (types or (len(set(labels)) > 1 and len(labels) >= np.sum(self.labels[rows] == UNTYPED))):
            types = _without_sources(learners.maxent([features[n] for n in typed], labels, types, **self.how))
        own = [found for found, row in zip(features, rows, strict=True) if not self.sources[row]]
        threshold = start.threshold if start else _threshold(expit([detector.log_odds(found) for found in own]))
        return Classifier(self.tagger, self.dictionary, self.keywords, detector, types, threshold, self._seen(rows))

    def papers(self, rows: np.ndarray, radius: int, learn: Callable[..., Weights]) -> Classifier:
        """Yang and Ko's: precise keywords accept a sentence outright, and a classifier judges the other candidates."""
        uses = defaultdict(list)
        patterns = [{match.keyword.pattern for match in self.examples[row].matches} for row in rows]
        for row, own in zip(rows, patterns, strict=True):
            for pattern in own:
                uses[pattern].append(self.kinds[row] == UNTYPED)
        outright = {pattern: rate for pattern, x in uses.items() if (rate := float(np.mean(x))) >= OUTRIGHT_PRECISION}
        doubtful = rows[[bool(found) and found.isdisjoint(outright) for found in patterns]]
        if len(set(self.kinds[doubtful])) < 2:
            raise InputError(
                "The paper's pipeline needs more sentences: some of each kind whose keywords are doubtful."
            )
        missed = self.kinds[rows[[not found for found in patterns]]] == UNTYPED
        outright[""] = min(float(missed.sum() / (len(missed) + 1)), UNDER_HALF)
        detector = _without_sources(learn(self.features(doubtful, radius), self.kinds[doubtful].tolist()))
        made = self.tagger, self.dictionary, self.keywords, detector, None, 0.5, self._seen(rows)
        return Classifier(*made, radius, outright)

    def _seen(self, rows: np.ndarray) -> np.ndarray:
        own = np.fromiter(map(checksum, self.frame["text"].iloc[rows]), np.uint32)
        return np.union1d(own, self.start.seen) if self.start else np.unique(own)


def _in_language(frame: pd.DataFrame, language: str) -> pd.DataFrame:
    foreign = np.array([is_foreign(text, language) for text in frame["text"]], bool)
    if foreign.all():
        raise InputError(f"No labelled sentence looks like the language {language!r}. If they are, give the language.")
    if foreign.any():
        message = f"{foreign.sum():,} sentences are not in the language {language!r}, and are left out."
        warnings.warn(f"{message} Give the language to keep them.", UnusedWarning, stacklevel=4)
    return frame[~foreign]


def _without_sources(weights: Weights) -> Weights:
    return weights.only(np.array([not name.startswith(SOURCE) for name in weights.features], bool))


def _threshold(probabilities: np.ndarray) -> float:
    """F1 is best at half its own best value (Lipton and others, 2014), here as these probabilities expect it."""
    found = np.cumsum(np.sort(probabilities)[::-1])
    return float(np.max(found / (np.arange(len(found)) + 1 + found[-1])))


def train(labelled: Table, **options: Any) -> Classifier:
    """Learn from a table or file of sentences, each labelled with its type, `none`, or just `yes` or `no`.

    Args:
        start: The classifier to carry on from: "shipped", one of your own or its file, or None.
        extra: More labelled tables, which may have another mix of labels than the text to be judged.
        preset, radius: "paper" is Yang and Ko's pipeline, with windows of `radius` morphemes (3).
        keywords: A table or file of keywords to add.
        language, tagger, dictionary: As for `Corpus.from_frame`.
        text, label, encoding: The names of the columns, where they are not the usual ones; and the file's encoding.
        model, method, seed, device, progress: As for `pp.fit`. The model is `maxent`, or an edit that keeps its sites.
    """
    study = Study.of(labelled, **options)
    return study.train(np.arange(len(study.frame)))


def corpus(labelled: Table, *, types: bool = False, **options: Any) -> Corpus:
    """The sentences' features, to fit `pp.models.maxent` or an edit of it to. It takes the options of `train`.

    The label is comparative or none; or, with `types`, the type of each comparative sentence.
    """
    options["start"] = None
    study = Study.of(labelled, **options)
    rows = np.flatnonzero(np.isin(study.labels, TYPES)) if types else np.arange(len(study.frame))
    labels = (study.labels if types else study.kinds)[rows].tolist()
    made = learners.corpus_of(study.features(rows, study.radius), labels)
    return replace(made, reviews=made.reviews.assign(text=study.frame["text"].iloc[rows].to_numpy()))
