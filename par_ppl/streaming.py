"""A corpus whose words stay on disk, in batches that each hold all the reviews of their users."""

import os
import shutil
import tempfile
import weakref
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import platformdirs

from par_ppl import columns
from par_ppl.corpus import REPEATS, Corpus, counted, least_reviews, rare_note, stop_list, usable_rows
from par_ppl.errors import InputError
from par_ppl.reader import Reader, tidy_entries
from par_ppl.reading import read_blocks
from par_ppl.settings import check_whole
from par_ppl.text import Tokens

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
    encoding: str = "utf-8",
    min_reviews: int | None = None,
    **reading: Any,
) -> Stream:
    check_whole(1, batch_size=batch_size)
    named = {"user": user, "item": item, "rating": rating, "text": text}
    try:
        return _sorted(
            *_tokenised(read_blocks(source, named, encoding, columns.ROLES, BLOCK), **reading), batch_size, min_reviews
        )
    except OSError as error:
        raise InputError(f"Cannot keep the words on disk, in your cache folder. {error.strerror or error}.") from None


def _tokenised(
    blocks: Iterator[pd.DataFrame],
    *,
    language: str | None = None,
    tagger: str | None = None,
    dictionary: Iterable[str] | None = None,
    stop_words: Iterable[str] | None = None,
    built_in_stop_words: bool = True,
) -> tuple[Corpus, Shelf, np.ndarray, np.ndarray]:
    """Every row and every word, with a file for each block; a hash of each text's words; and which are stop words."""
    shelf, frames, hashes, vocabulary, reader = Shelf(), [], [], pd.Index([], dtype="str"), None
    stop_words, dictionary = tidy_entries("stop_words", stop_words), tidy_entries("dictionary", dictionary)
    for number, block in enumerate(blocks):
        if reader is None:
            reader, tokens = Reader.learn(block["text"], language, tagger, dictionary)
            sizes = block.memory_usage(index=False, deep=True) / len(block)
            prose = [name for name in sizes.index[sizes > LONGEST_KEPT] if name not in columns.ROLES]
        else:
            tokens = reader.read(block["text"])
        vocabulary = vocabulary.append(tokens.vocabulary.difference(vocabulary, sort=False))
        tokens = tokens.without_pauses().known_to(vocabulary)
        shelf.append(number, tokens)
        hashes.append(tokens.hashes())
        written = np.where(columns.is_blank(block["text"]), "", "x")  # all that `usable_rows` asks of a text
        frames.append(block.drop(columns=prose, errors="ignore").assign(text=written))
    assert reader is not None  # a file with no rows is refused
    reviews, notes = usable_rows(pd.concat(frames, ignore_index=True))
    dropped, unfound = stop_list(reader, stop_words, built_in_stop_words, vocabulary)
    corpus = Corpus(reviews.assign(text=""), _blank(vocabulary, len(reviews)), reader, notes | unfound)
    return corpus, shelf, np.concatenate(hashes)[reviews.index], dropped


def _sorted(
    read: Corpus, blocks: Shelf, hashes: np.ndarray, dropped: np.ndarray, batch_size: int, min_reviews: int | None
) -> Stream:
    """With the words that `Corpus.from_frame` would keep, dealt into batches."""
    reviews, users = read.reviews, read.reviews["user"].factorize()[0]
    repeated = pd.DataFrame({"user": users, "text": hashes}).duplicated().to_numpy() & (hashes != 0)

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
    min_reviews = least_reviews(texts) if min_reviews is None else min_reviews
    vocabulary = read.vocabulary[reach >= max(min_reviews, 1)].sort_values()

    shelf, batch, frequency, blank = Shelf(), _deal(users, batch_size), np.zeros(len(vocabulary), int), 0
    for rows, tokens in each_block():
        tokens = tokens.known_to(vocabulary)
        frequency += tokens.frequency()
        blank += int(np.sum((tokens.lengths == 0) & ~repeated[rows]))
        for number in np.unique(batch[rows]):
            shelf.append(number, tokens.take(np.flatnonzero(batch[rows] == number)))
    notes = read.notes | {"reviews kept with no words to count": blank, REPEATS: repeated.sum()}
    notes[rare_note(min_reviews)] = np.count_nonzero(reach) - len(vocabulary)
    batches = np.split(np.argsort(batch, kind="stable"), np.cumsum(np.bincount(batch))[:-1])
    corpus = replace(read, tokens=_blank(vocabulary, len(reviews)), notes=counted(notes))
    return Stream(**vars(corpus), shelf=shelf, batches=batches, word_counts=frequency)


def _deal(users: np.ndarray, batch_size: int) -> np.ndarray:
    """Each review's batch. Users are taken at random, so that a batch is a fair sample however the file is sorted."""
    order = np.random.default_rng(0).permutation(users.max() + 1)
    before = np.zeros(len(order), int)
    before[order[1:]] = np.cumsum(np.bincount(users)[order])[:-1]
    return np.unique(before * -(-len(users) // batch_size) // len(users), return_inverse=True)[1][users]


def _blank(vocabulary: pd.Index, texts: int) -> Tokens:
    return Tokens(vocabulary, np.zeros(0, np.int32), np.zeros(texts + 1, np.int32), np.zeros(1, np.int32))
