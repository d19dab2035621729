"""What every tagger gives."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Protocol


class Morpheme(NamedTuple):
    """For English, a word or a punctuation mark."""

    form: str
    """Korean: composed, with a lone consonant as on a keyboard (ㄴ), and a stem without 다. English: lower case."""
    tag: str
    """Korean: a Sejong tag, such as NNG, VA or JKB. English: a Penn Treebank tag."""
    start: int
    end: int
    """`text[start:end]` is where it is written. Morphemes that share a syllable overlap."""


class Sentence(NamedTuple):
    start: int
    end: int
    """`text[start:end]` is the sentence, as it was given."""
    morphemes: list[Morpheme]


class Tagger(Protocol):
    name: str
    language: str

    def tag(self, texts: Iterable[str], *, split: bool = True) -> Iterator[list[Sentence]]:
        """Each text's sentences, lazily and in order. A blank text has none.

        Without `split`, every text, even a blank one, is exactly one sentence.
        """
        ...
