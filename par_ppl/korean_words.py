"""Korean texts to words in their dictionary forms, with compounds that are discovered from the texts."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Set
from functools import cache
from itertools import chain, pairwise

from tqdm.auto import tqdm

from par_ppl.korean_phrases import CANNOT, NOT, OF_HAVING, Part, Phrase, find_phrases
from par_ppl.markup import without_markup
from par_ppl.tagging import Tagger
from par_ppl.text import Tokens

type Text = tuple[tuple[Phrase, ...], ...]

LEAST_USES = 5
MOST_PARTS = 4
# Of two neighbours: the least share of their meetings that are written with no space, and the least
# share of the rarer one's uses that are such meetings. 이 + 크림 is often written solid, and is no word.
OF_NOUNS, OF_FRAGMENTS = (0.5, 0.1), (0.9, 0.3)

OTHER_TAG = re.compile("</?[a-z]+>")
SPELLINGS = {
    spelling: word
    for word, spellings in {
        "재미있다": "재밌다 재밋다 재밋 재미잇 재미잇다 잼있다 잼나다 재미나다",
        "재미없다": "잼없다",
        "맛있다": "맛잇다 맛잇 마싯다 마싯 맛나다",
        "예쁘다": "이쁘다",
        "좋다": "조아",
        "비추천": "비추",
        "안_좋다": "안좋다",
        "먹다": "드시다 드세다",
        "마음": "맘",
    }.items()
    for spelling in spellings.split()
}
# 친절하다 and 친절히 are 친절. 편하다 has no such root, and 좋아하다 is not 좋아.
ROOT = re.compile("(.+[^어아워뻐퍼해못_])(?:하다|히)")


def read_phrases(texts: Collection[str], tagger: Tagger) -> dict[str, Text]:
    """Of each distinct text."""
    distinct: dict[Phrase, Phrase] = {}  # so that a large corpus holds each phrase once
    texts = dict.fromkeys(texts)
    plain = (OTHER_TAG.sub(" ", without_markup(text)) for text in texts)
    tagged = tqdm(tagger.tag(plain), "Tagging", len(texts), leave=False, unit=" texts", delay=2, disable=None)
    return {
        text: tuple(tuple([distinct.setdefault(p, p) for p in find_phrases(s.morphemes)]) for s in sentences)
        for text, sentences in zip(texts, tagged, strict=True)
    }


def discover_compounds(texts: Iterable[Text], dictionary: Set[str]) -> set[str]:
    """Neighbours that are mostly written as one word, and that meet too often for chance.

    Each round may lengthen the last round's compounds. The dictionary's entries are joined to nothing.
    """
    runs = Counter(phrase.parts for text in texts for phrase in chain.from_iterable(text))
    compounds: set[str] = set()
    for _ in range(MOST_PARTS - 1):
        compounds |= _likely_pairs(runs, dictionary | compounds, dictionary)
    return compounds


def _likely_pairs(runs: Mapping[tuple[Part, ...], int], known: Set[str], dictionary: Set[str]) -> set[str]:
    uses: Counter[str] = Counter()
    solid, apart, of_nouns = (Counter[tuple[str, str]]() for _ in range(3))
    for run, count in runs.items():
        parts = _joined(run, known)
        for part in parts:
            uses[part.form] += count
        for left, right in pairwise(parts):
            (apart if right.is_apart else solid)[left.form, right.form] += count
            of_nouns[left.form, right.form] += count * (left.is_noun and right.is_noun and not right.is_apart)
    found = set()
    for (first, second), count in solid.items():
        if count >= LEAST_USES and first != second and dictionary.isdisjoint((first, second)):
            written_solid, bound = OF_NOUNS if of_nouns[first, second] > 0.9 * count else OF_FRAGMENTS
            together = count + uses[first + second]  # the tagger may leave it whole in some sentences
            if together >= max(
                written_solid * (together + apart[first, second]), bound * min(uses[first], uses[second])
            ):
                found.add(first + second)
    return found


def form_words(texts: Iterable[Text], compounds: Set[str]) -> Tokens:
    @cache
    def words(phrase: Phrase) -> list[str]:
        *parts, last = _joined(phrase.parts, compounds)
        if phrase.ending and phrase.parts[-1].form in OF_HAVING:  # 커피 맛없다 has no 커피맛
            parts, last = _joined(phrase.parts[:-1], compounds), phrase.parts[-1]
        found = [_spelt(part.form) for part in parts if part.is_word]
        if last.is_word:
            return [*found, phrase.negation + _spelt(last.form + phrase.ending)]
        return found + ["없다"] * bool(phrase.negation or phrase.ending == "없다")  # 한 번도 없다 still denies

    return Tokens.of((chain.from_iterable(map(words, sentence)) for sentence in text) for text in texts)


def with_negations(stop_words: Set[str]) -> set[str]:
    """A word that says little says little when it is denied, but for never going back."""
    denied = {form for word in stop_words - {"가다", "오다"} for form in (NOT + word, CANNOT + word, word + "없다")}
    return {*stop_words, *denied}


def _joined(parts: tuple[Part, ...], compounds: Set[str]) -> list[Part]:
    """The longest compound at each place. Only one that starts with a noun may have spaces in it."""
    joined, start = [], 0
    while start < len(parts):
        best, form, stop = parts[start], parts[start].form, start + 1
        for end, part in enumerate(parts[stop : start + MOST_PARTS], stop + 1):
            if part.is_apart and not (best.is_noun and part.is_noun):
                break
            if (form := form + part.form) in compounds:
                best, stop = Part(form, True, True, best.is_apart), end
        joined.append(best)
        start = stop
    return joined


def _spelt(word: str) -> str:
    word = root[1] if (root := ROOT.fullmatch(word)) else word
    return SPELLINGS.get(word, word)
