"""Which tagger and which weights serve some texts."""

import os
from collections.abc import Iterable
from functools import cache
from importlib.resources import as_file, files

from par_ppl.comparatives.classifier import Classifier, load
from par_ppl.errors import InputError
from par_ppl.tagging import TAGGERS, choose_tagger, recognise_language

type Source = Classifier | str | os.PathLike[str]
"""A classifier, its file, or "shipped"."""

SHIPPED = ("kiwi", "komoran", "english")


@cache
def shipped(tagger: str) -> Classifier:
    if tagger not in SHIPPED:
        others = " or ".join(name for name in SHIPPED if TAGGERS[name] == TAGGERS[tagger])
        raise InputError(f"No weights are shipped for the tagger {tagger!r}. Choose {others}, or train your own.")
    with as_file(files(__package__) / "shipped" / f"{tagger}.weights") as path:
        return load(path)


def classifier_for(texts: Iterable[str], weights: Source, tagger: str | None, language: str | None) -> Classifier:
    """Weights are refused for any tagger but their own."""
    if weights == "shipped":
        return shipped(choose_tagger(texts, tagger, language))
    classifier = weights if isinstance(weights, Classifier) else load(weights)
    if tagger not in (None, classifier.tagger):
        raise InputError(f"These weights are for the tagger {classifier.tagger!r}, and would misread {tagger!r}.")
    choose_tagger(texts, classifier.tagger, language)
    own, worded = TAGGERS[classifier.tagger], [text for text in texts if any(map(str.isalpha, text))]
    if worded and not (tagger or language) and recognise_language(worded) != own:
        raise InputError(
            f"These weights are for the language {own!r}, and the text does not look like it. If it is, give that "
            "as the language."
        )
    return classifier
