"""Which words count: the rules that a corpus in memory and a stream both follow."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from par_ppl.reader import Reader, tidy_entries
from par_ppl.text import PAUSE, Tokens

REPEATS = "repeats of a user's text: words counted once, ratings kept"


class WordRules(NamedTuple):
    """`Corpus.from_frame` says what each means."""

    language: str | None = None
    tagger: str | None = None
    dictionary: Sequence[str] = ()
    stop_words: Sequence[str] = ()
    built_in_stop_words: bool = True
    min_reviews: int | None = None

    @classmethod
    def checked(
        cls,
        language: str | None = None,
        tagger: str | None = None,
        dictionary: Iterable[str] | None = None,
        stop_words: Iterable[str] | None = None,
        built_in_stop_words: bool = True,
        min_reviews: int | None = None,
    ) -> WordRules:
        lists = tidy_entries("dictionary", dictionary), tidy_entries("stop_words", stop_words)
        return cls(language, tagger, *lists, built_in_stop_words, min_reviews)

    def learn(self, texts: pd.Series) -> tuple[Reader, Tokens]:
        return Reader.learn(texts, self.language, self.tagger, list(self.dictionary))

    def stop_list(self, reader: Reader, vocabulary: pd.Index) -> tuple[np.ndarray, dict[str, Any]]:
        """Which of the vocabulary are stop words or the pause, and a note of any of the user's that are not in it."""
        meant = reader.look_up(list(self.stop_words), vocabulary).values() if self.stop_words else []
        dropped = {PAUSE}.union(reader.stop_words if self.built_in_stop_words else (), *meant)
        unfound = sum(not words for words in meant)
        return vocabulary.isin(list(dropped)), {"of your stop words were not found in the texts": unfound}

    def common(self, vocabulary: pd.Index, reach: np.ndarray, texts: Any) -> tuple[pd.Index, dict[str, Any]]:
        """The words that are in enough of so many `texts`, sorted; and a note of the others."""
        least = min(1 + int(texts) // 500, 5) if self.min_reviews is None else self.min_reviews
        kept = vocabulary[reach >= max(least, 1)].sort_values()
        return kept, {f"distinct words dropped for being in under {least} reviews": np.count_nonzero(reach) - len(kept)}


def uncounted(blank: Any, repeats: Any) -> dict[str, Any]:
    return {"reviews kept with no words to count": blank, REPEATS: repeats}
