"""A table of reviews, coded and tokenised, with an account of what was left out."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from par_ppl import columns
from par_ppl.errors import InputError
from par_ppl.gaps import NO_TEXT, tell_of_absent_columns, usable_rows
from par_ppl.matrices import Vocabulary, tokens_from_counts
from par_ppl.reader import Reader
from par_ppl.text import PAUSE, Tokens
from par_ppl.word_rules import WordRules, uncounted
lazy from par_ppl.notebook.cards import corpus_card
lazy from par_ppl.streaming import stream

NO_ID = "(none)"
PRESETS: dict[str, dict[str, int]] = {
    "default": {},
    "paper": {"min_reviews": 10, "min_words": 30},
}


@dataclass(frozen=True, repr=False, eq=False)
class Corpus:
    """Reviews, ready to fit. Build one with `Corpus.from_frame`."""

    reviews: pd.DataFrame
    """The rows kept, with their index and all their columns."""
    tokens: Tokens
    """One text for each row of `reviews`."""
    reader: Reader | None
    """How the texts became words; None if the words were given."""
    notes: dict[str, int]
    """What was dropped or changed, and how often."""
    uncut: Tokens | None = None
    """`tokens` with the pauses, the stop words and the rare words, which bear on sentiment."""
    ordered: bool = True
    """Whether `tokens` are in their sentences, as mere counts are not."""

    @classmethod
    def from_frame(
        cls,
        frame: pd.DataFrame,
        *,
        user: str | None = None,
        item: str | None = None,
        rating: str | None = None,
        text: str | None = None,
        language: str | None = None,
        tagger: str | None = None,
        dictionary: Iterable[str] | None = None,
        stop_words: Iterable[str] | None = None,
        built_in_stop_words: bool = True,
        preset: str = "default",
        min_reviews: int | None = None,
        min_words: int | None = None,
    ) -> Corpus:
        """Drop stop words, then words in under `min_reviews` reviews, then reviews under `min_words`.

        `frame` needs only a text or a rating. With no item column, its reviews are all of one item.

        The preset "paper" sets those to 10 and 30. The default keeps every review, and asks 5
        reviews of a word (fewer where there are under 2,000 texts).

        The language, "en" or "ko", is recognised unless it is given. Korean is read by `tagger`: "kiwi",
        or KoNLPy's "komoran", "hannanum" or "okt". Each entry of `dictionary` is kept as one word.
        `stop_words`, which may be inflected, add to the language's unless `built_in_stop_words` is false.
        """
        if preset not in PRESETS:
            raise InputError(f"Unknown preset {preset!r}. Choose from: {', '.join(PRESETS)}.")
        min_reviews = PRESETS[preset].get("min_reviews") if min_reviews is None else min_reviews
        rules = WordRules.checked(language, tagger, dictionary, stop_words, built_in_stop_words, min_reviews)
        reviews = columns.standardise(frame, {"user": user, "item": item, "rating": rating, "text": text})
        tell_of_absent_columns(reviews)
        reviews, notes = usable_rows(reviews)

        reader, uncut = rules.learn(reviews["text"])
        repeated = repeated_texts(reviews["user"], uncut)
        dropped, unfound = rules.stop_list(reader, uncut.vocabulary)
        tokens = uncut.known_to(uncut.vocabulary[~dropped])
        reach = tokens.reach() - tokens.of_texts(repeated).reach()
        vocabulary, rare = rules.common(tokens.vocabulary, reach, np.count_nonzero(tokens.lengths[~repeated]))
        tokens = tokens.known_to(vocabulary)

        min_words = PRESETS[preset].get("min_words", 0) if min_words is None else min_words
        long = tokens.lengths >= min_words
        if not long.any():
            raise InputError(f"No review has {min_words} words left. Lower min_words, or use the default preset.")
        notes |= unfound | {f"rows dropped for having under {min_words} words": (~long).sum()}
        notes |= uncounted((long & (tokens.lengths == 0)).sum(), (long & repeated).sum()) | rare
        if not (long & ~repeated).all():
            tokens = tokens.keep(np.repeat(long & ~repeated, tokens.lengths))
        uncut = uncut.where(np.repeat(~repeated, uncut.lengths)) if repeated.any() else uncut
        if not long.all():
            reviews, tokens, uncut = reviews[long], tokens.of_texts(long), uncut.of_texts(long)
        return cls(reviews, tokens, reader, counted(notes), uncut)

    @classmethod
    def from_tokens(
        cls, frame: pd.DataFrame, tokens: Iterable[Iterable[str] | Iterable[Iterable[str]]], *, min_reviews: int = 1
    ) -> Corpus:
        """From your own words: for each row of `frame`, a list of strings, which is one sentence, or a list of those.

        Every row is kept, and every word that is in `min_reviews` rows. `frame` needs no column: a
        missing user or item is "(none)", and a missing rating is NaN. A fit of it cannot read new text.
        """
        coded = Tokens.of(map(_as_sentences, tokens))
        if len(coded.lengths) != len(frame):
            raise InputError(
                f"Give a list of words for each row: there are {len(frame):,} rows and {len(coded.lengths):,} lists."
            )
        return cls._given(frame, coded, min_reviews, ordered=True)

    @classmethod
    def from_counts(
        cls, frame: pd.DataFrame, counts: Any, vocabulary: Vocabulary = None, *, min_reviews: int = 1
    ) -> Corpus:
        """As `from_tokens`, from a matrix with a row for each row of `frame` and a column for each word.

        It may be an array, a scipy sparse matrix, or a DataFrame whose columns are the words. `vocabulary` lists
        the words, or maps each to its column. Counts have no sentences, so `spar` cannot fit them.
        """
        return cls._given(frame, tokens_from_counts(counts, vocabulary, frame.index), min_reviews, ordered=False)

    @classmethod
    def _given(cls, frame: pd.DataFrame, tokens: Tokens, min_reviews: int, ordered: bool) -> Corpus:
        if not len(frame):
            raise InputError("The frame has no rows. Give one for each review.")
        absent = {"user": NO_ID, "item": NO_ID, "rating": np.nan, "text": ""}
        reviews = columns.standardise(frame)
        reviews = reviews.assign(**{role: cell for role, cell in absent.items() if role not in reviews}).fillna(absent)
        vocabulary, rare = WordRules(min_reviews=min_reviews).common(tokens.vocabulary, tokens.reach(), len(reviews))
        return cls(reviews, tokens.known_to(vocabulary), None, counted(rare), ordered=ordered)

    @staticmethod
    def stream(source: str | os.PathLike[str], **options: Any) -> Corpus:
        """From a file that is too large for memory, to be fitted by minibatch SVI. Its words are kept on disk.

        It takes `batch_size`, in reviews; `read_reviews`'s options; and `from_frame`'s but `preset` and `min_words`.
        """
        return stream(source, **options)

    @property
    def language(self) -> str | None:
        return self.reader.language if self.reader else None

    @property
    def has_text(self) -> bool:
        return NO_TEXT not in self.notes

    @property
    def vocabulary(self) -> pd.Index:
        return self.tokens.vocabulary

    @property
    def n_tokens(self) -> int:
        return len(self.tokens.words)

    @property
    def frequency(self) -> np.ndarray:
        """How often each word is used."""
        return self.tokens.frequency()

    @cached_property
    def users(self) -> pd.Index:
        return pd.Index(self.reviews["user"].unique())

    @cached_property
    def items(self) -> pd.Index:
        return pd.Index(self.reviews["item"].unique())

    @cached_property
    def counts(self) -> csr_array:
        """Word counts, with a row for each review and a column for each word of the vocabulary."""
        return self.tokens.counts()

    def __len__(self) -> int:
        return len(self.reviews)

    def __repr__(self) -> str:
        sizes = describe_sizes({"review": len(self), "item": len(self.items), "user": len(self.users)})
        sizes += f"; {self.n_tokens:,} words, {len(self.vocabulary):,} distinct"
        return "\n".join([sizes, *(f"  {count:,} {note}" for note, count in self.notes.items())])

    def _repr_html_(self) -> str:
        return corpus_card(self)


def describe_sizes(sizes: dict[str, int]) -> str:
    review, item, user = (f"{sizes[dim]:,} {dim}{'s' * (sizes[dim] != 1)}" for dim in ("review", "item", "user"))
    return review if sizes["item"] == sizes["user"] == 1 else f"{review} of {item} by {user}"


def read_new(texts: pd.Series, reader: Reader | None) -> Tokens:
    """Texts that a fit has not seen, read as its own were."""
    if reader is None and (texts.str.strip() != "").any():
        raise InputError(
            "This fit was given its words as tokens or counts, so it cannot read new text. "
            "Leave out the text column, or fit a corpus made by Corpus.from_frame."
        )
    return (reader or Reader()).read(texts)


def _as_sentences(row: Any) -> Any:
    """What is not a list is passed on, for `Tokens.of` to refuse."""
    if isinstance(row, str) or not isinstance(row, Iterable):
        return [row]
    parts = list(row)
    return parts if any(isinstance(part, list | np.ndarray) for part in parts[:1]) else [parts]


def counted(notes: dict[str, Any]) -> dict[str, int]:
    return {note: int(count) for note, count in notes.items() if count}


def repeated_texts(users: pd.Series, tokens: Tokens) -> np.ndarray:
    """Whether the same user had the same words in an earlier row, whatever the case and punctuation."""
    pause, rows = np.asarray(tokens.vocabulary == PAUSE), np.flatnonzero(tokens.lengths)
    marks = np.random.default_rng(0).integers(2**32, size=len(pause), dtype=np.uint32) * ~pause
    # A quick first test, which ignores order.
    sums = np.concatenate(
        tokens.by_block(lambda x: np.add.reduceat(marks[x.words], x.text_offsets[:-1][x.lengths > 0]))
    )
    rows = rows[pd.DataFrame({"user": users.array[rows], "sum": sums}).duplicated(keep=False)]
    hashes, repeated = tokens.take(rows).without_pauses().hashes(), np.zeros(len(users), bool)
    repeated[rows] = same_again(users.array[rows], hashes)
    return repeated


def same_again(users: Any, hashes: np.ndarray) -> np.ndarray:
    return pd.DataFrame({"user": users, "text": hashes}).duplicated().to_numpy() & (hashes != 0)
