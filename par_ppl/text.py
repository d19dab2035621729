"""Texts as coded words and sentences, and the tokeniser for English."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import count, pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from jaxtyping import Int
from scipy.sparse import csc_array, csr_array

from par_ppl.cores import cores, in_parallel
from par_ppl.errors import InputError

BLOCK = 4096  # texts split at a time, to bound memory
PAUSE = ","  # stands for any mark inside a sentence
CONTRASTS = ["but", "however", "although", "though", "except", "whereas", "while"]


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
    def of(cls, texts: Iterable[Iterable[Iterable[str]]]) -> "Tokens":
        """From the words of each sentence of each text. The vocabulary is in the order of first use."""
        codes: dict[str, int] = defaultdict(count().__next__)
        words, text_offsets, sentence_offsets = array("i"), array("i", [0]), array("i", [0])
        for sentences in texts:
            for sentence in sentences:
                if isinstance(sentence, str) or not isinstance(sentence, Iterable):
                    raise InputError(f"Row {len(text_offsets)} needs a list of words, not {sentence!r:.40}.")
                words.extend(map(codes.__getitem__, sentence))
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

    def where(self, kept: np.ndarray) -> "Tokens":
        """Only the tokens where `kept` is true."""
        sizes = np.add.reduceat(kept, self.sentence_offsets[:-1], dtype=np.int32)
        before = np.cumsum(np.append(0, sizes), dtype=np.int32)
        texts = before[np.searchsorted(self.sentence_offsets, self.text_offsets)]
        return Tokens(self.vocabulary, self.words[kept], texts, before[np.append(sizes > 0, True)])

    def keep(self, kept: np.ndarray) -> "Tokens":
        """As `where`, with only the vocabulary that is still used, sorted."""
        left, used = self.where(kept), np.zeros(len(self.vocabulary), bool)
        used[left.words] = True
        vocabulary = self.vocabulary[used].sort_values()
        return replace(left, vocabulary=vocabulary, words=self._codes_in(vocabulary)[left.words])

    def without_pauses(self) -> "Tokens":
        return self.known_to(self.vocabulary[self.vocabulary != PAUSE])

    def known_to(self, vocabulary: pd.Index) -> "Tokens":
        """Only the words of another vocabulary, with its codes."""
        words = self._codes_in(vocabulary)[self.words]
        return replace(self, vocabulary=vocabulary, words=words).where(words >= 0)

    def _codes_in(self, vocabulary: pd.Index) -> np.ndarray:
        return vocabulary.get_indexer(self.vocabulary).astype(np.int32)

    def of_texts(self, chosen: np.ndarray) -> "Tokens":
        """The texts under a mask."""
        return self.take(np.flatnonzero(chosen))

    def take(self, texts: np.ndarray) -> "Tokens":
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
        return np.diff(self._by_word().indptr)

    def then(self, later: "Tokens") -> "Tokens":
        """These texts, and more in the same vocabulary."""
        offsets = {
            name: np.append(getattr(self, name), getattr(later, name)[1:] + len(self.words))
            for name in ("text_offsets", "sentence_offsets")
        }
        return replace(self, words=np.append(self.words, later.words), **offsets)

    def by_sentence(self) -> "Tokens":
        """With each sentence as a text."""
        return replace(self, text_offsets=self.sentence_offsets)

    def uses(self) -> csr_array:
        """With a row for each text, a column for each word of the vocabulary, and an entry for each token."""
        shape, ones = (len(self.lengths), len(self.vocabulary)), np.ones(len(self.words), np.float32)
        return csr_array((ones, self.words.copy(), self.text_offsets.copy()), shape)  # scipy may sort them in place

    def counts(self) -> csr_array:
        """As `uses`, with one entry for each word of a text."""
        return self._by_word().tocsr()

    def _by_word(self) -> csc_array:
        counts = self.uses().tocsc()  # a counting sort
        counts.sum_duplicates()
        return counts


def _runs(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Each start and the places after it, end to end."""
    return np.repeat(starts - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())


# Applied in order, to lower-case text with no white space. The result is words, pauses and full stops.
ENGLISH_RULES = [
    (r"[\x{ad}\x{200b}-\x{200d}\x{2060}\x{feff}]", ""),  # invisible, inside words
    (r"[’‘`]|&#0?39;|&#x27;|&apos;", "'"),
    (r"(https?://|www\.).*|&#?\w+;", " "),
    (r"</?(br|p|li|div)(/?>|$)|[.!?]+", " . "),
    (r"</?[a-z]+>", " "),
    (r"'(s|d|m|ll|re|ve)\b", " "),
    (r"[,;:()–—]|--|^-$", f" {PAUSE} "),
    (r"[^\pL\pM\pN'.,]+", " "),
    (r"(^| )'+|'+( |$)", " "),
]


def tokenize_english(texts: pd.Series, phrases: Sequence[str] = ()) -> Tokens:
    """Lower-case words of two or more characters, one of them a letter; and pauses.

    Each of `phrases` is one word: front_desk.
    A sentence ends at a line break or any of `.!?`, and before one of `CONTRASTS`, where its subject tends to change.
    """
    tokens = _words_and_stops(texts)
    if phrases:
        tokens = _with_phrases(tokens, _words_and_stops(pd.Series(phrases, dtype="str")))
    is_word = pc.match_substring_regex(pa.array(tokens.vocabulary, pa.string()), rf"\pL.|.\pL|{PAUSE}")
    return tokens.known_to(tokens.vocabulary[np.asarray(is_word, bool)].sort_values())


def _with_phrases(tokens: Tokens, phrases: Tokens) -> Tokens:
    """The longest phrase at each place, within a sentence."""
    tokens, phrases = (each.keep(~each.vocabulary.isin(["", "."])[each.words]) for each in (tokens, phrases))
    codes = tokens.vocabulary.get_indexer(phrases.vocabulary)[phrases.words].tolist()
    sought = {tuple(codes[a:b]) for a, b in pairwise(phrases.text_offsets) if b - a > 1 and -1 not in codes[a:b]}
    new = {phrase: len(tokens.vocabulary) + number for number, phrase in enumerate(sought)}
    words, kept, longest = tokens.words.copy(), np.ones(len(tokens.words), bool), max(map(len, new), default=0)
    starts = np.flatnonzero(np.isin(words[:-1], [p[0] for p in new]) & np.isin(words[1:], [p[1] for p in new]))
    ends = tokens.sentence_offsets[np.searchsorted(tokens.sentence_offsets, starts, "right")]
    for start, end in zip(starts, np.minimum(ends, starts + longest), strict=True):
        phrase = tuple(words[start:end].tolist()) if kept[start] else ()
        while phrase and phrase not in new:
            phrase = phrase[:-1]
        if phrase:
            words[start], kept[start + 1 : start + len(phrase)] = new[phrase], False
    names = pd.Index(["_".join(tokens.vocabulary[list(phrase)]) for phrase in new], dtype="str")
    return replace(tokens, vocabulary=tokens.vocabulary.append(names), words=words).keep(kept)


def _words_and_stops(texts: pd.Series) -> Tokens:
    """Splitting at white space is many times faster than a regular expression, so the rules run once
    for each distinct piece, not over the texts.
    """
    pieces, piece_offsets, distinct = _split_at_white_space(texts)
    size = -(-len(distinct) // cores()) or 1
    parts = pa.concat_arrays(in_parallel(lambda n: _parts(distinct[n * size :][:size]), range(cores())))
    encoded = parts.flatten().dictionary_encode()
    tokens = pa.ListArray.from_arrays(parts.offsets, encoded.indices).take(pieces)

    words = tokens.flatten().to_numpy()
    text_offsets = tokens.offsets.to_numpy()[piece_offsets]
    vocabulary = pd.Index(encoded.dictionary, dtype="str")
    cuts = np.append(vocabulary.isin([".", *CONTRASTS])[words], True)
    cuts[text_offsets] = True
    return Tokens(vocabulary, words, text_offsets, np.flatnonzero(cuts))


def _parts(pieces: pa.Array) -> pa.Array:
    pieces = pc.utf8_lower(pc.utf8_normalize(pc.replace_substring(pieces, "´", "'"), "NFKC"))
    plain = pc.ascii_is_alpha(pieces)
    cleaned = pieces.filter(pc.invert(plain))
    for pattern, replacement in ENGLISH_RULES:
        cleaned = pc.replace_substring_regex(cleaned, pattern, replacement)
    return pc.ascii_split_whitespace(pc.replace_with_mask(pieces, pc.invert(plain), cleaned))


def _split_at_white_space(texts: pd.Series) -> tuple[pa.Array, np.ndarray, pa.Array]:
    """Each piece as an index into the distinct pieces, each text's offset, and the distinct pieces."""

    def split(start: int) -> tuple[np.ndarray, pa.Array]:
        block = pa.chunked_array(pa.array(texts.iloc[start : start + BLOCK], pa.string())).combine_chunks()
        pieces = pc.utf8_split_whitespace(pc.replace_substring(block, "\n", " . "))
        return pc.list_value_length(pieces).to_numpy(), pieces.flatten().dictionary_encode()

    blocks = in_parallel(split, range(0, len(texts), BLOCK))
    joined = pa.chunked_array([pieces for _, pieces in blocks], pa.dictionary(pa.int32(), pa.string())).combine_chunks()
    return joined.indices, np.cumsum(np.concatenate([[0], *(lengths for lengths, _ in blocks)])), joined.dictionary
