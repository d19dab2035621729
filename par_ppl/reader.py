"""How a corpus's texts become words. A fit keeps its reader, to read new texts alike."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from importlib.resources import files

import numpy as np
import pandas as pd

from par_ppl import korean_words
from par_ppl.english_words import tokenize_english
from par_ppl.errors import InputError
from par_ppl.markup import all_without_markup
from par_ppl.tagging import SAMPLED_TEXTS, TAGGERS, choose_tagger, get_tagger
from par_ppl.tagging.english import split_sentences
from par_ppl.text import Tokens

STOP_WORDS = {"en": ["english"], "ko": ["korean", "english"]}


@dataclass(frozen=True)
class Reader:
    language: str = "en"
    tagger: str | None = None
    """None for English, whose words need no tags."""
    dictionary: list[str] = field(default_factory=list)
    compounds: list[str] = field(default_factory=list)
    """Those discovered in the texts that it learned from."""

    @classmethod
    def learn(
        cls, texts: pd.Series, language: str | None, tagger: str | None, dictionary: list[str]
    ) -> tuple[Reader, Tokens]:
        """A reader for these texts, and their words."""
        tagger = choose_tagger(_sample(texts), tagger, language)
        language = TAGGERS[tagger]
        if language == "en":
            return (reader := cls(language, None, dictionary)), reader.read(texts)
        roots = [re.sub("(?<=..)하다$", "", entry) for entry in dictionary]
        reader = cls(language, tagger, roots)
        phrases = reader._phrases(texts)
        reader = replace(reader, compounds=sorted(korean_words.discover_compounds(phrases.values(), reader.entries)))
        return reader, reader._words(texts, phrases)

    def read(self, texts: pd.Series) -> Tokens:
        if self.language == "en":
            return tokenize_english(texts, self.dictionary)
        return self._words(texts, self._phrases(texts))

    def split(self, texts: Collection[str]) -> list[list[str]]:
        """Each text's sentences, as they were written."""
        if self.language == "en":
            return list(map(split_sentences, texts))
        tagged = get_tagger(str(self.tagger), self.dictionary).tag(texts)
        return [[text[one.start : one.end] for one in sentences] for text, sentences in zip(texts, tagged, strict=True)]

    @property
    def entries(self) -> set[str]:
        """The dictionary, spelt as words are."""
        return set(map(_as_word, self.dictionary))

    @property
    def stop_words(self) -> set[str]:
        """The language's own, less the dictionary's."""
        lists = (files("par_ppl").joinpath(f"{name}_stop_words.txt") for name in STOP_WORDS[self.language])
        words = {word for path in lists for word in path.read_text("utf-8").split()}
        return (korean_words.with_negations(words) if self.language == "ko" else words) - self.entries

    def look_up(self, typed: list[str], vocabulary: pd.Index) -> dict[str, list[str]]:
        """The words of `vocabulary` that each entry means: itself, or else what it is read as, so 맛있어요 is 맛있다.

        An entry that is read as more words than were typed means none: 커피맛 is not 커피 and 맛.
        """
        meant = {entry: [_as_word(entry)] for entry in typed}
        inflected = [entry for entry in meant if meant[entry][0] not in vocabulary]
        tokens = self.read(pd.Series(inflected, dtype="str")).without_pauses()
        for entry, start, length in zip(inflected, tokens.text_offsets, tokens.lengths, strict=False):
            words = tokens.vocabulary[tokens.words[start : start + length]]
            meant[entry] = list(words.intersection(vocabulary)) if length <= len(re.findall(r"\w+", entry)) else []
        return meant

    def _phrases(self, texts: pd.Series) -> dict[str, korean_words.Text]:
        written = [text for text in texts if text.strip()]  # ratings alone need no tagger
        return korean_words.read_phrases(written, get_tagger(str(self.tagger), self.dictionary)) if written else {}

    def _words(self, texts: pd.Series, phrases: dict[str, korean_words.Text]) -> Tokens:
        return korean_words.form_words((phrases.get(text, ()) for text in texts), {*self.compounds, *self.entries})


def tidy_entries(option: str, entries: Iterable[str] | None) -> list[str]:
    """A user's list of words, composed, and with no blanks, repeats or stray white space."""
    listed = [] if entries is None else list(entries) if isinstance(entries, Iterable) else [entries]
    if isinstance(entries, str) or not all(isinstance(entry, str) for entry in listed):
        raise InputError(f"{option} takes a list of words, not {entries!r:.60}.")
    tidied = (" ".join(unicodedata.normalize("NFC", entry).replace("\ufeff", "").split()) for entry in listed)
    return sorted(set(tidied) - {""})


def _as_word(entry: str) -> str:
    return entry.lower().replace(" ", "_")


def _sample(texts: pd.Series) -> pd.Series:
    written = np.flatnonzero(texts != "")
    return all_without_markup(texts.iloc[written[:: 1 + len(written) // SAMPLED_TEXTS]])
