"""A corpus whose words stay on disk, in batches that each hold all the reviews of their users."""

import os
import shutil
import tempfile
import weakref
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import platformdirs

from par_ppl import columns
from par_ppl.corpus import Corpus, counted, same_again
from par_ppl.errors import InputError
from par_ppl.gaps import tell_of_absent_columns, usable_rows, with_all_roles
from par_ppl.reader import Reader
from par_ppl.reading import read_blocks
from par_ppl.settings import check_whole
from par_ppl.text import Tokens
from par_ppl.word_rules import WordRules, uncounted

BLOCK = 2**15  # reviews read at a time
BATCH_SIZE = 2**16
LONGEST_KEPT = 100  # bytes in a column's average cell; a longer one is prose, not a covariate


class Shelf:
    """Texts in temporary files, as their words' codes. A sentence's first code has its bits flipped."""

    def __init__(self) -> None:
        # Not the system's temporary folder, which is often in memory.
        self.folder = Path(tempfile.mkdtemp(dir=platformdirs.user_cache_path("par-ppl", ensure_exists=True)))
        self.lengths: dict[int, list[np.ndarray]] = {}
        self.sentences: Counter[int] = Counter()
        self.checksum = 0
        weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)

    def append(self, number: int, tokens: Tokens) -> None:
        codes = tokens.words.astype(np.int32)
        codes[tokens.sentence_offsets[:-1]] ^= -1
        with (self.folder / str(number)).open("ab") as file:
            file.write(codes.data)
        self.lengths.setdefault(number, []).append(tokens.lengths)
        self.sentences[number] += len(tokens.sentence_offsets) - 1
        self.checksum = zlib.crc32(codes.data, zlib.crc32(tokens.lengths.data, self.checksum))

    def largest(self) -> dict[str, int]:
        """The most that any one file has."""
        tokens = max(sum(int(part.sum()) for part in parts) for parts in self.lengths.values())
        return {"token": tokens, "sentence": max(self.sentences.values())}

    def read(self, number: int, vocabulary: pd.Index) -> Tokens:
        codes = np.fromfile(self.folder / str(number), np.int32)
        starts = np.flatnonzero(codes < 0)
        codes[starts] ^= -1
        offsets = np.cumsum(np.concatenate([[0], *self.lengths[number]]), dtype=np.int32)
        return Tokens(vocabulary, codes, offsets, np.append(starts, len(codes)).astype(np.int32))


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Stream(Corpus):
    """Built by `Corpus.stream`. Its `reviews` have no text, and its `tokens` no words."""

    shelf: Shelf
    batches: list[np.ndarray]
    """Each one's places in `reviews`."""
    word_counts: np.ndarray

    @property
    def frequency(self) -> np.ndarray:
        return self.word_counts

    @property
    def n_tokens(self) -> int:
        return int(self.word_counts.sum())

    def batch(self, number: int) -> Tokens:
        return self.shelf.read(number, self.vocabulary)


def stream(
    source: str | os.PathLike[str],
    *,
    batch_size: int = BATCH_SIZE,
    user: str | None = None,
    item: str | None = None,
    rating: str | None = None,
    text: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    **words: Any,
) -> Stream:
    check_whole(1, batch_size=batch_size)
    named, rules = {"user": user, "item": item, "rating": rating, "text": text}, WordRules.checked(**words)
    try:
        return _sorted(
            _tokenised(read_blocks(source, named, encoding, (), BLOCK, sheet=sheet), rules), rules, batch_size
        )
    except OSError as error:
        folder = platformdirs.user_cache_path("par-ppl")
        raise InputError(f"Cannot keep the stream's words in {folder}. {error.strerror or error}.") from None


class _Read(NamedTuple):
    """Every row and every word of a file."""

    rows: pd.DataFrame
    reader: Reader
    vocabulary: pd.Index
    blocks: Shelf
    hashes: np.ndarray
    """Of each text's words."""


def _tokenised(blocks: Iterator[pd.DataFrame], rules: WordRules) -> _Read:
    shelf, frames, hashes, vocabulary, reader = Shelf(), [], [], pd.Index([], dtype="str"), None
    for number, block in enumerate(blocks):
        texts = with_all_roles(block)["text"]
        if reader is None:
            tell_of_absent_columns(block)
            reader, tokens = rules.learn(texts)
            sizes = block.memory_usage(index=False, deep=True) / len(block)
            prose = [name for name in sizes.index[sizes > LONGEST_KEPT] if name not in columns.ROLES]
        else:
            tokens = reader.read(texts)
        vocabulary = vocabulary.append(tokens.vocabulary.difference(vocabulary, sort=False))
        tokens = tokens.without_pauses().known_to(vocabulary)
        shelf.append(number, tokens)
        hashes.append(tokens.hashes())
        written = np.where(columns.is_blank(texts), "", "x")  # all that `usable_rows` asks of a text
        frames.append(block.drop(columns=prose, errors="ignore").assign(text=written))
    assert reader is not None  # a file with no rows is refused
    return _Read(pd.concat(frames, ignore_index=True), reader, vocabulary, shelf, np.concatenate(hashes))


def _sorted(read: _Read, rules: WordRules, batch_size: int) -> Stream:
    """With the rows and the words that count, dealt into batches."""
    (reviews, notes), (dropped, unfound) = usable_rows(read.rows), rules.stop_list(read.reader, read.vocabulary)
    users, hashes, blocks = reviews["user"].factorize()[0], read.hashes[reviews.index], read.blocks
    repeated = same_again(users, hashes)

    def each_block() -> Iterator[tuple[slice, Tokens]]:
        start = 0
        for number in blocks.lengths:
            tokens = blocks.read(number, read.vocabulary)
            rows = slice(*reviews.index.searchsorted([start, start + len(tokens.lengths)]))
            tokens, start = tokens.take(reviews.index[rows].to_numpy() - start), start + len(tokens.lengths)
            yield rows, tokens.where(~dropped[tokens.words] & np.repeat(~repeated[rows], tokens.lengths))

    reach, texts = np.zeros(len(dropped), int), 0
    for _, tokens in each_block():
        reach, texts = reach + tokens.reach(), texts + int(np.count_nonzero(tokens.lengths))
    vocabulary, rare = rules.common(read.vocabulary, reach, texts)

    shelf, batch, frequency, blank = Shelf(), _deal(users, batch_size), np.zeros(len(vocabulary), int), 0
    for rows, tokens in each_block():
        tokens = tokens.known_to(vocabulary)
        frequency += tokens.frequency()
        blank += int(np.sum((tokens.lengths == 0) & ~repeated[rows]))
        for number in np.unique(batch[rows]):
            shelf.append(number, tokens.take(np.flatnonzero(batch[rows] == number)))
    notes = counted(notes | unfound | uncounted(blank, repeated.sum()) | rare)
    batches = np.split(np.argsort(batch, kind="stable"), np.cumsum(np.bincount(batch))[:-1])
    corpus = reviews.assign(text=""), _blank(vocabulary, len(reviews)), read.reader, notes
    return Stream(*corpus, shelf=shelf, batches=batches, word_counts=frequency)


def _deal(users: np.ndarray, batch_size: int) -> np.ndarray:
    """Each review's batch. Users are taken at random, so that a batch is a fair sample however the file is sorted."""
    order = np.random.default_rng(0).permutation(users.max() + 1)
    before = np.zeros(len(order), int)
    before[order[1:]] = np.cumsum(np.bincount(users)[order])[:-1]
    return np.unique(before * -(-len(users) // batch_size) // len(users), return_inverse=True)[1][users]


def _blank(vocabulary: pd.Index, texts: int) -> Tokens:
    return Tokens(vocabulary, np.zeros(0, np.int32), np.zeros(texts + 1, np.int32), np.zeros(1, np.int32))
