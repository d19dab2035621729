"""Kiwi, the default for Korean. It splits sentences itself, and tags ahead on threads of its own."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import batched, chain
from typing import Any

import kiwipiepy

from par_ppl.cores import cores
from par_ppl.tagging.korean import KoreanTagger, Span, cut
from par_ppl.tagging.morphemes import Morpheme

LONGEST = 4000  # characters; the time grows faster than the length where there are no spaces
PHRASE_SCORE = 5.0  # for each space in a dictionary's entry; any bonus for a single word would let 배 break up 배송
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
        self.workers = cores()
        # The dictionary of names of several words takes half the time to load, and swallows phrases that are titles.
        self.kiwi = kiwipiepy.Kiwi(num_workers=self.workers, load_multi_dict=False)
        for entry in self.dictionary:
            self.kiwi.add_user_word(entry, "NNP", PHRASE_SCORE * entry.count(" "))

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
    sentences: list[list[Morpheme]] = []
    morphemes: list[Morpheme]
    position = None
    new, sejong = tuple.__new__, SEJONG.get  # a NamedTuple's own constructor would double this loop's time
    for token in tokens:
        tag, (start, end) = token.tag, token.span
        if token.sent_position != position:
            position = token.sent_position
            sentences.append(morphemes := [])
        if start == end:  # not written, as the copula of 나무다: it shares a neighbour's syllable
            start, end = (morphemes[-1].end - 1, morphemes[-1].end) if morphemes else (start, end + 1)
        if tag == "XSV" and morphemes and morphemes[-1].form == "비" and token.form == "하":  # Kiwi splits it at times
            morphemes[-1] = Morpheme("비하", "VV", morphemes[-1].start, end)
        else:
            morphemes.append(new(Morpheme, (token.form, sejong(tag, tag), start, end)))
    return sentences
