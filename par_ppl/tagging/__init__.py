"""Texts to sentences of tagged morphemes. A tagger's library is imported only when it is asked for."""

import re
from collections.abc import Iterable, Sized
from functools import lru_cache
from importlib import import_module
from itertools import islice

from par_ppl.errors import InputError
from par_ppl.tagging.morphemes import Morpheme, Sentence, Tagger

__all__ = [
    "DEFAULT_TAGGERS",
    "TAGGERS",
    "Morpheme",
    "Sentence",
    "Tagger",
    "choose_tagger",
    "get_tagger",
    "is_foreign",
    "recognise_language",
]

TAGGERS = {"kiwi": "ko", "komoran": "ko", "hannanum": "ko", "okt": "ko", "english": "en"}
DEFAULT_TAGGERS = {"ko": "kiwi", "en": "english"}

KOREAN_WORD = re.compile("[가-힣ㄱ-ㅣ\u1100-\u11ff]+")
LATIN_WORD = re.compile("[A-Za-z]{2,}")
SAMPLED_TEXTS, SAMPLED_CHARACTERS = 2000, 300


def get_tagger(name: str, dictionary: Iterable[str] = ()) -> Tagger:
    """One of `TAGGERS`. A Korean one keeps each entry of `dictionary` whole, as a noun."""
    if name not in TAGGERS:
        raise InputError(f"Unknown tagger {name!r}. Choose from: {', '.join(TAGGERS)}.")
    if isinstance(dictionary, str):
        raise InputError("dictionary takes a list of words, not one string.")
    entries = tuple(sorted(set(dictionary)))
    if entries and TAGGERS[name] != "ko":
        raise InputError(f"The tagger {name!r} takes no dictionary.")
    return _tagger(name, entries)


@lru_cache(maxsize=len(TAGGERS) + 1)  # each holds a model of hundreds of megabytes
def _tagger(name: str, dictionary: tuple[str, ...]) -> Tagger:
    kind = getattr(import_module(f"{__name__}.{name}"), name.capitalize())
    return kind(dictionary) if dictionary else kind()


def choose_tagger(texts: Iterable[str], tagger: str | None, language: str | None) -> str:
    """The one named; or the default for the language, which is recognised from the texts unless it is given."""
    for option, value, choices in ("language", language, DEFAULT_TAGGERS), ("tagger", tagger, TAGGERS):
        if value is not None and value not in choices:
            raise InputError(f"Unknown {option} {value!r}. Choose from: {', '.join(choices)}.")
    if tagger and language not in (None, TAGGERS[tagger]):
        raise InputError(f"The tagger {tagger!r} reads the language {TAGGERS[tagger]!r}, not {language!r}.")
    return tagger or DEFAULT_TAGGERS[language or recognise_language(texts)]


def is_foreign(text: str, language: str) -> bool:
    """Whether one text has words, and they are of the other language."""
    if language == "en":
        return not text.isascii() and recognise_language([text]) == "ko"
    return bool(LATIN_WORD.search(text)) and recognise_language([text]) == "en"


def recognise_language(texts: Iterable[str]) -> str:
    """Korean if a quarter of the words are, and else English. Of an iterator, only the first texts are taken."""
    step = max(1, len(texts) // SAMPLED_TEXTS) if isinstance(texts, Sized) else 1
    written = (text for text in texts if isinstance(text, str) and text.strip())
    sample = " ".join(text[:SAMPLED_CHARACTERS] for text in islice(written, 0, step * SAMPLED_TEXTS, step))
    korean = len(KOREAN_WORD.findall(sample))
    return "ko" if korean and 3 * korean >= len(LATIN_WORD.findall(sample)) else "en"
