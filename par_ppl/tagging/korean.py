"""What the Korean taggers share: text made safe for them, and offsets that lead back to the original."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from itertools import chain, tee
from typing import NamedTuple

from par_ppl.errors import InputError
from par_ppl.tagging.morphemes import Morpheme, Sentence

type Span = tuple[int, int]

LINE_BREAK = re.compile("[\r\x0b\x0c\x85\u2028\u2029]")
# Controls, unusual spaces, Hangul fillers and lone surrogates.
BLANK = re.compile("[\0-\t\x0e-\x1f\x7f-\xa0\u1680\u2000-\u200a\u202f\u205f\u3000\u3164\ud800-\udfff\ufffe\uffff]")
INVISIBLE = "\xad\u200b\u200c\u200e\u200f\u2060\ufeff"
UNUSUAL = re.compile(f"{LINE_BREAK.pattern[:-1]}{BLANK.pattern[1:-1]}{INVISIBLE}\u1100-\u11ff]")
# A character, and what NFC may compose with it: marks, and a syllable's vowel and final.
CLUSTER = re.compile(f"[^{INVISIBLE}][\u0300-\u036f\u1160-\u11ff\u3099\u309a]{{0,8}}")
KEYBOARD_JAMO = {
    code: unicodedata.lookup(re.sub("CHOSEONG|JUNGSEONG|JONGSEONG", "LETTER", unicodedata.name(chr(code))))
    for code in chain(range(0x1100, 0x1113), range(0x1161, 0x1176), range(0x11A8, 0x11C3))
}


class Cleaned(NamedTuple):
    text: str
    origins: list[Span] | None
    """Where each character was in the original, if any has moved."""


def clean(text: str) -> Cleaned:
    """Composed, with no white space but spaces and line feeds, and nothing invisible."""
    if not isinstance(text, str):
        raise InputError(f"A text must be a string, not {text!r}.")
    if UNUSUAL.search(text):
        text = BLANK.sub(" ", LINE_BREAK.sub("\n", text.replace("\r\n", " \n")))
    if unicodedata.is_normalized("NFC", text) and not UNUSUAL.search(text):
        return Cleaned(text, None)
    parts, origins = [], []
    for found in CLUSTER.finditer(text):
        parts.append(part := unicodedata.normalize("NFC", found[0]))
        start, end = found.span()
        left_over = [(max(at, start), max(at, start) + 1) for at in range(end - len(part) + 1, end)]
        origins += [(start, max(end - len(left_over), start + 1)), *left_over]
    return Cleaned("".join(parts).translate(KEYBOARD_JAMO), origins)


def cut(text: str, start: int, end: int, longest: int) -> Iterator[Span]:
    """Spans that cover `text[start:end]`, each ending at a line, a sentence or a word where it can."""
    while end - start > longest:
        places = (text.rfind(mark, start + 1, start + longest) for mark in ("\n", ". ", " "))
        stop = next((place + 1 for place in places if place > 0), start + longest)
        yield start, stop
        start = stop
    yield start, end


class KoreanTagger(ABC):
    """A library is given pieces of clean text that are short enough for it, whatever the texts are."""

    name: str
    language = "ko"

    def __init__(self, dictionary: tuple[str, ...] = ()) -> None:
        self.dictionary = sorted({" ".join(clean(entry).text.split()) for entry in dictionary} - {""})

    @abstractmethod
    def pieces(self, text: str) -> Iterable[Span]:
        """At least one, so that reading ahead by pieces never reads far ahead in the texts."""

    @abstractmethod
    def analyse(self, pieces: Iterator[str]) -> Iterator[list[list[Morpheme]]]:
        """The morphemes of each sentence of each piece, with offsets into the piece."""

    def tag(self, texts: Iterable[str], *, split: bool = True) -> Iterator[list[Sentence]]:
        if isinstance(texts, str):
            raise InputError("tag takes a list of texts, not one string.")
        cleaned = ((text, *clean(text)) for text in texts)
        ahead, behind = tee((given, text, origins, list(self.pieces(text))) for given, text, origins in cleaned)
        analysed = self.analyse(text[start:end] for _, text, _, spans in ahead for start, end in spans)
        for given, _, origins, spans in behind:
            sentences = [
                _moved(morphemes, start, origins) if start or origins else morphemes
                for start, _ in spans
                for morphemes in next(analysed)
            ]
            if split:
                yield [Sentence(found[0].start, max(m.end for m in found[-3:]), found) for found in sentences]
            else:
                yield [Sentence(0, len(given), list(chain.from_iterable(sentences)))]


def _moved(morphemes: list[Morpheme], by: int, origins: list[Span] | None) -> list[Morpheme]:
    if origins is None:
        return [Morpheme(form, tag, start + by, end + by) for form, tag, start, end in morphemes]
    return [Morpheme(m.form, m.tag, origins[m.start + by][0], origins[m.end + by - 1][1]) for m in morphemes]
