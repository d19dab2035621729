"""The words of a sentence that can bear sentiment, with those that are denied marked as such."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Int

from par_ppl.korean_phrases import CANNOT, NOT
from par_ppl.reader import Reader
from par_ppl.text import PAUSE, Tokens

DENIED = "not_"
DENIAL = re.compile(f"^(?:{DENIED}|{NOT}|{CANNOT})(?=.)|(?<=.)없다$")
NEGATORS = (
    "not no never nothing without hardly barely neither nor none cannot cant dont didnt doesnt isnt wasnt werent "
    "arent wont wouldnt couldnt shouldnt havent hasnt"
)
# Together these deny nothing: "couldn't be better", "can't praise it enough".
UNABLE, UTMOST = "can't cannot cant couldn't couldnt", "better more enough happier nicer friendlier beat"
REACH = 3  # words from a negator
TELLING = "too again never nothing least less well 않다 못하다 다시 들다 안_되다 그냥 그저"  # though stop words
# Denying one of these denies the word before it: 냄새가 안 나요, 마음에 안 들어요.
LIGHT_VERBS = "하다 찾다 나다 들다 생기다 느끼다 느껴지다 주다 되다 보이다 남다 나오다 올라오다 오다 받다 일어나다"


class Terms(NamedTuple):
    vocabulary: pd.Index
    words: Int[np.ndarray, " term"]
    sentences: Int[np.ndarray, " term"]


def terms_of(tokens: Tokens, reader: Reader | None) -> Terms:
    """Korean words come denied from their reader. An English one is denied by a negator just before it."""
    vocabulary, words, lengths = tokens.vocabulary, tokens.words, np.diff(tokens.sentence_offsets)
    sentences = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
    negators = vocabulary.isin(NEGATORS.split()) | vocabulary.str.endswith("n't")
    dropped = negators | vocabulary.isin([PAUSE, *(reader.stop_words if reader else ())])
    marked, places = words.copy(), np.flatnonzero(negators[words])
    reach = np.where(np.asarray(vocabulary == PAUSE)[words], -1, sentences)

    def following(places: np.ndarray, most: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The places that have a word so far after them, with no pause between; and those words."""
        for distance in range(1, most + 1):
            places = places[places + distance < len(words)]
            places = places[reach[places + distance] == reach[places]]
            yield places, places + distance

    unable, utmost = vocabulary.isin(UNABLE.split()), vocabulary.isin(UTMOST.split())
    idioms = [at[utmost[words[near]]] for at, near in following(places[unable[words[places]]], 2 * REACH)]
    for _, near in following(np.setdiff1d(places, np.concatenate(idioms)), REACH):
        marked[near] = words[near] + len(vocabulary)
    hollow = vocabulary.isin(["없다", "아니다", *(no + verb for no in (NOT, CANNOT) for verb in LIGHT_VERBS.split())])
    places = np.flatnonzero(hollow[words[1:]] if hollow.any() else [])
    for _ in range(REACH):
        places = places[(places >= 0) & (sentences[places] == sentences[places + 1])]
        near, places = places[~dropped[words[places]]], places[dropped[words[places]]] - 1
        marked[near] = words[near] + len(vocabulary)
    kept = (~dropped | vocabulary.isin(TELLING.split()))[words]
    codes, distinct = vocabulary.append(DENIED + vocabulary).factorize()
    return Terms(distinct, codes.astype(np.int32)[marked[kept]], sentences[kept])


def affirmed(words: pd.Index) -> pd.Index:
    """Each word without its denial, if it has one."""
    return pd.Index([DENIAL.sub("", word, 1) for word in words], dtype="str")
