"""Kiwi, the default for Korean. It splits sentences itself, and tags ahead on threads of its own."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import batched, chain
from typing import Any

import joblib
import kiwipiepy

from par_ppl.tagging.korean import KoreanTagger, Span, cut
from par_ppl.tagging.morphemes import Morpheme

LONGEST = 4000  # characters; the time grows faster than the length where there are no spaces
DICTIONARY_SCORE = 5.0  # added to an entry's log-probability, so that it beats its own parts
STARTED_BY_A_WORKER, MOST_AHEAD = 16, 2048  # pieces
MATCH = kiwipiepy.Match.ALL & ~kiwipiepy.Match.HASHTAG  # a hashtag's words are tagged
SEJONG = {
    **{f"{tag}-{kind}": tag for tag in ("VV", "VA", "VX", "XSA") for kind in "RI"},
    **dict.fromkeys(["SSO", "SSC"], "SS"),
    **dict.fromkeys(["SB", "Z_CODA", "Z_SIOT", "W_URL", "W_EMAIL", "W_MENTION", "W_EMOJI"], "SW"),
    "W_SERIAL": "SN",
    "XSM": "XSA",
    "UN": "NA",
}


class Kiwi(KoreanTagger):
    name = "kiwi"

    def __init__(self, dictionary: tuple[str, ...] = ()) -> None:
        super().__init__(dictionary)
        self.workers = joblib.cpu_count()
        # The dictionary of names of several words takes half the time to load, and swallows phrases that are titles.
        self.kiwi = kiwipiepy.Kiwi(num_workers=self.workers, load_multi_dict=False)
        for entry in self.dictionary:
            self.kiwi.add_user_word(entry, "NNP", DICTIONARY_SCORE * len(entry.split()))

    def pieces(self, text: str) -> Iterable[Span]:
        return cut(text, 0, len(text), LONGEST)

    def analyse(self, pieces: Iterator[str]) -> Iterator[list[list[Morpheme]]]:
        """Kiwi starts on only a few texts of an iterable, so many short ones are kept in hand.

        The lead grows as results are taken: the first come at once, and later the threads have work
        for as long as a caller spends on a batch.
        """
        started: deque[Iterator[list[Any]]] = deque()
        for number, batch in enumerate(batched(pieces, STARTED_BY_A_WORKER * self.workers)):
            started.append(self.kiwi.tokenize(batch, MATCH, compatible_jamo=True))
            if number % 2 == 0 or len(started) * len(batch) > MOST_AHEAD:
                yield from map(_sentences, started.popleft())
        yield from map(_sentences, chain.from_iterable(started))


def _sentences(tokens: list[Any]) -> list[list[Morpheme]]:
    sentences: dict[int, list[Morpheme]] = {}
    new, sejong = tuple.__new__, SEJONG.get  # a NamedTuple's own constructor would double this loop's time
    for token in tokens:
        tag, (start, end) = token.tag, token.span
        if start == end:  # not written, as the copula of 나무다: it shares the syllable before it
            start, end = max(start - 1, 0), max(end, 1)
        morpheme = new(Morpheme, (token.form, sejong(tag, tag), start, end))
        sentences.setdefault(token.sent_position, []).append(morpheme)
    return list(sentences.values())
