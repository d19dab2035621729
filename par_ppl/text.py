"""Texts as coded words and sentences."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import count, pairwise

import numpy as np
import pandas as pd
from jaxtyping import Int
from scipy.sparse import csc_array, csr_array, vstack

from par_ppl.cores import in_parallel
from par_ppl.errors import InputError

BLOCK_WORDS = 2**20
MOST_WORDS = 2**31 - 2**27  # so that places fit in 32 bits, with padding
PAUSE = ","  # stands for any mark inside a sentence


@dataclass(frozen=True)
class Tokens:
    """The words of many texts, in order. Text t is `words[text_offsets[t]:text_offsets[t + 1]]`.

    `sentence_offsets` cuts `words` likewise. No sentence is empty or crosses texts.
    """

    vocabulary: pd.Index
    words: Int[np.ndarray, " token"]
    text_offsets: Int[np.ndarray, " text+1"]
    sentence_offsets: Int[np.ndarray, " sentence+1"]

    @classmethod
    def of(cls, texts: Iterable[Iterable[Iterable[str]]]) -> Tokens:
        """From the words of each sentence of each text. The vocabulary is in the order of first use."""
        codes: dict[str, int] = defaultdict(count().__next__)
        words, text_offsets, sentence_offsets = array("i"), array("i", [0]), array("i", [0])
        for sentences in texts:
            for sentence in sentences:
                if isinstance(sentence, str) or not isinstance(sentence, Iterable):
                    raise InputError(f"Row {len(text_offsets)} needs a list of words, not {sentence!r:.40}.")
                try:
                    words.extend(map(codes.__getitem__, sentence))
                except TypeError:
                    raise InputError(f"Row {len(text_offsets)} has a list where a word should be.") from None
                if len(words) > sentence_offsets[-1]:
                    sentence_offsets.append(len(words))
            text_offsets.append(len(words))
        if wrong := [word for word in codes if not isinstance(word, str)]:
            raise InputError(f"A word must be a string, not {wrong[0]!r}.")
        storable = [word.encode(errors="backslashreplace").decode() for word in codes]  # Arrow refuses lone surrogates
        return cls(pd.Index(storable, dtype="str"), *map(np.asarray, (words, text_offsets, sentence_offsets)))

    @property
    def lengths(self) -> Int[np.ndarray, " text"]:
        return np.diff(self.text_offsets)

    def texts_of_sentences(self) -> Int[np.ndarray, " sentence"]:
        return np.searchsorted(self.text_offsets, self.sentence_offsets[:-1], "right").astype(np.int32) - 1

    def where(self, kept: np.ndarray) -> Tokens:
        """Only the tokens where `kept` is true."""
        sizes = np.add.reduceat(kept, self.sentence_offsets[:-1], dtype=np.int32)
        before = np.cumsum(np.append(0, sizes), dtype=np.int32)
        texts = before[np.searchsorted(self.sentence_offsets, self.text_offsets)]
        return Tokens(self.vocabulary, self.words[kept], texts, before[np.append(sizes > 0, True)])

    def keep(self, kept: np.ndarray) -> Tokens:
        """As `where`, with only the vocabulary that is still used, sorted."""
        left = self.where(kept)
        return left.known_to(self.vocabulary[left.frequency() > 0].sort_values())

    def frequency(self) -> Int[np.ndarray, " word"]:
        return np.sum(self.by_block(lambda part: np.bincount(part.words, minlength=len(self.vocabulary))), 0)

    def without_pauses(self) -> Tokens:
        return self.known_to(self.vocabulary[self.vocabulary != PAUSE])

    def known_to(self, vocabulary: pd.Index) -> Tokens:
        """Only the words of another vocabulary, with its codes."""
        codes = self._codes_in(vocabulary)

        def recoded(part: Tokens) -> Tokens:
            return replace(part, vocabulary=vocabulary, words=(words := codes[part.words])).where(words >= 0)

        return Tokens.joined(self.by_block(recoded))

    def by_block[T](self, function: Callable[[Tokens], T], millions: int = 1) -> list[T]:
        """On threads, so many million words at a time, so that temporary arrays stay small."""
        cuts = np.searchsorted(self.text_offsets, np.arange(0, len(self.words), millions * BLOCK_WORDS)[1:])

        def of_texts(span: tuple[int, int]) -> T:
            texts = self.text_offsets[span[0] : span[1] + 1]
            first, last = np.searchsorted(self.sentence_offsets, texts[[0, -1]])
            words, sentences = self.words[texts[0] : texts[-1]], self.sentence_offsets[first : last + 1]
            return function(Tokens(self.vocabulary, words, texts - texts[0], sentences - texts[0]))

        return in_parallel(of_texts, pairwise([0, *cuts, len(self.text_offsets) - 1]))

    def _codes_in(self, vocabulary: pd.Index) -> np.ndarray:
        return vocabulary.get_indexer(self.vocabulary).astype(np.int32)

    def of_texts(self, chosen: np.ndarray) -> Tokens:
        """The texts under a mask."""
        return self.take(np.flatnonzero(chosen))

    def take(self, texts: np.ndarray) -> Tokens:
        """The texts at these rising places."""
        starts, lengths = self.text_offsets[texts], self.text_offsets[texts + 1] - self.text_offsets[texts]
        first, last = (np.searchsorted(self.sentence_offsets, x) for x in (starts, starts + lengths))
        offsets = np.cumsum(np.append(0, lengths), dtype=np.int32)
        sentences = self.sentence_offsets[_runs(first, last - first)] + np.repeat(offsets[:-1] - starts, last - first)
        return Tokens(self.vocabulary, self.words[_runs(starts, lengths)], offsets, np.append(sentences, offsets[-1]))

    def hashes(self) -> Int[np.ndarray, " text"]:
        """Of each text's words in their order: 0 for none, and otherwise alike by a chance of about 1e-19."""
        places = (np.arange(len(self.words)) - np.repeat(self.text_offsets[:-1], self.lengths)).astype(np.uint64)
        mixed = pd.util.hash_array((places + 1) << 32 | self.words.astype(np.uint64))
        return np.diff(np.append(np.uint64(0), np.cumsum(mixed))[self.text_offsets])

    def reach(self) -> Int[np.ndarray, " word"]:
        """How many texts have each word."""
        return np.sum(self.by_block(lambda part: np.diff(part._by_word().indptr)), 0)

    @staticmethod
    def joined(parts: Sequence[Tokens]) -> Tokens:
        """The texts of them all, which have one vocabulary."""
        starts = np.cumsum([0, *(len(part.words) for part in parts)])
        if starts[-1] > MOST_WORDS:
            raise InputError(f"Over {MOST_WORDS:,} words cannot be held at once. Stream the file, with --batch-size.")
        offsets = (
            np.concatenate(
                [*(getattr(x, name)[:-1] + n for x, n in zip(parts, starts.tolist(), strict=False)), starts[-1:]],
                dtype=np.int32,
            )
            for name in ("text_offsets", "sentence_offsets")
        )
        return Tokens(parts[0].vocabulary, np.concatenate([part.words for part in parts]), *offsets)

    def by_sentence(self) -> Tokens:
        """With each sentence as a text."""
        return replace(self, text_offsets=self.sentence_offsets)

    def uses(self) -> csr_array:
        """With a row for each text, a column for each word of the vocabulary, and an entry for each token."""
        shape, ones = (len(self.lengths), len(self.vocabulary)), np.ones(len(self.words), np.float32)
        return csr_array((ones, self.words.copy(), self.text_offsets.copy()), shape)  # scipy may sort them in place

    def counts(self) -> csr_array:
        """As `uses`, with one entry for each word of a text."""
        return vstack(self.by_block(lambda part: part._by_word().tocsr()), "csr")

    def _by_word(self) -> csc_array:
        counts = self.uses().tocsc()  # a counting sort
        counts.sum_duplicates()
        return counts


def _runs(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Each start and the places after it, end to end."""
    return np.repeat(starts - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())
