"""A trained classifier of sentences, and its file."""

import os
import re
import unicodedata
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import tanh
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import UInt32

from par_ppl.archives import CLASSIFIER, Member
from par_ppl.comparatives import features
from par_ppl.comparatives.lexicon import Keyword, Lexicon, Match
from par_ppl.comparatives.weights import Weights
from par_ppl.tagging import Morpheme

NONE, UNTYPED = "none", "comparative"  # the labels other than the six types


class Example(NamedTuple):
    """A sentence as a classifier sees it."""

    context: features.Context
    matches: list[Match]

    @classmethod
    def of(cls, morphemes: Sequence[Morpheme], lexicon: Lexicon) -> Example:
        morphemes = features.without_final_marks(morphemes)
        return cls(features.Context(morphemes), lexicon.matches(morphemes))


class Verdict(NamedTuple):
    comparative: bool
    probability: float
    type: str
    """The likeliest type if the sentence is comparative, whether or not it is judged so."""
    keyword: str


@dataclass(frozen=True, repr=False, eq=False)
class Classifier:
    """What `train` and `load` return."""

    tagger: str
    dictionary: list[str]
    keywords: list[Keyword]
    detector: Weights
    """Its classes are "comparative" and "none"."""
    types: Weights | None
    """Without them, a sentence has the type of its keyword."""
    threshold: float
    seen: UInt32[np.ndarray, " sentence"]
    """The `checksum` of each sentence that it was trained on."""
    radius: int | None = None
    """Of the paper's windows, if it is the paper's pipeline."""
    outright: dict[str, float] = field(default_factory=dict)
    """The paper's CKL1: the precision of each pattern that accepts a sentence. "" has the rate with no keyword."""

    @cached_property
    def lexicon(self) -> Lexicon:
        return Lexicon(self.keywords)

    def judge(self, example: Example, *, always_type: bool = False) -> Verdict:
        """The type and keyword of a sentence that is not comparative are left empty, unless `always_type`."""
        found = features_of(example, self.radius)
        if (probability := self._ruled(example)) is None:
            probability = (1 + tanh(self.detector.log_odds(found) / 2)) / 2 if example.context.words else 0.0
        if probability < self.threshold and not always_type:
            return Verdict(False, probability, NONE, "")
        kind = self.types.classes[self.types.logits(found).argmax()] if self.types else None
        keyword = self._deciding(example, kind)
        kind = kind or (keyword.type if keyword else UNTYPED)
        return Verdict(probability >= self.threshold, probability, kind, keyword.keyword if keyword else "")

    def reasons(self, example: Example) -> dict[str, float]:
        """What each feature adds to the log odds of being comparative. Empty where a keyword alone decides."""
        known, found = self.detector.differences, features_of(example, self.radius)
        return {name: known[name] for name in sorted(found) if name in known} if self._ruled(example) is None else {}

    def _ruled(self, example: Example) -> float | None:
        """The paper's first two steps."""
        if self.radius is None:
            return None
        patterns = [match.keyword.pattern for match in example.matches] or [""]
        return max((self.outright[pattern] for pattern in patterns if pattern in self.outright), default=None)

    def _deciding(self, example: Example, kind: str | None) -> Keyword | None:
        """Of the keywords of that type, if there are any, the one whose features add most."""

        def strength(match: Match) -> tuple[float, float]:
            own = features.of_keyword(example.context, match, self.radius)
            return self.outright.get(match.keyword.pattern, 0), self.detector.log_odds(own)

        matches = [match for match in example.matches if match.keyword.type == kind] or example.matches
        return (max(matches, key=strength) if len(matches) > 1 else matches[0]).keyword if matches else None

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file, whole or not at all."""

        def header(member: Member) -> dict[str, Any]:
            def packed(weights: Weights | None) -> Any:
                return weights and {
                    **{name: getattr(weights, name) for name in ("classes", "features", "scales")},
                    **{name: member(getattr(weights, name)) for name in ("matrix", "bias")},
                }

            plain = ("tagger", "dictionary", "keywords", "threshold", "radius", "outright")
            arrays = {"detector": packed(self.detector), "types": packed(self.types), "seen": member(self.seen)}
            return {name: getattr(self, name) for name in plain} | arrays

        CLASSIFIER.write(path, header)

    def __repr__(self) -> str:
        kind = "default" if self.radius is None else f"the paper's, radius {self.radius}"
        return (
            f"Comparative classifier ({kind}) for the tagger {self.tagger}: {len(self.keywords):,} keywords and "
            f"{len(self.detector.features):,} features, trained on {len(self.seen):,} distinct sentences"
        )


def features_of(example: Example, radius: int | None) -> set[str]:
    return features.of_sentence(example.context, example.matches, radius)


def checksum(sentence: str) -> int:
    """Of its letters and digits alone."""
    return zlib.crc32(re.sub(r"\W", "", unicodedata.normalize("NFC", sentence)).lower().encode())


def load(path: str | os.PathLike[str]) -> Classifier:
    """Open a saved classifier. This runs no code that the file names."""
    with CLASSIFIER.reading(path) as (header, member):

        def unpacked(stored: Any) -> Any:
            return stored and Weights(**stored | {name: member(stored[name]) for name in ("matrix", "bias")})

        header |= {name: unpacked(header[name]) for name in ("detector", "types")}
        header |= {"keywords": [Keyword(*row) for row in header["keywords"]], "seen": member(header["seen"])}
        return Classifier(**{name: value for name, value in header.items() if name != "format"})
