"""A tagged Korean sentence as words: a stem with its particles or endings.

Taggers cut a stem differently (촉촉하, 촉촉+하) and disagree on fine tags, but agree on this much.
"""

from dataclasses import dataclass, replace
from functools import lru_cache

from par_ppl.comparatives.relations.polarity import word_classes
from par_ppl.tagging.morphemes import Morpheme, Sentence

DENYING = ("않", "못하", "말")
SUFFIXES = ("", "하", "되", "스럽", "적", "히", "아지", "어지", "지", "인")
SPEAKERS = ("나", "저", "내", "제", "난", "우리", "저희")
LONGEST_PHRASE = 5
NOT_MODIFIERS: tuple[str, ...] = (
    "개인적",
    "정말",
    "진짜",
    "완전",
    "일단",
    "사실",
    "역시",
    "제일",
    "중",
    "대비",
    "때",
    "반면",
    "둘",
)
NOT_MODIFIERS += ("데", "모두")
IDIOMS = {"한수", "한수위", "한수아래", "못미치", "못따라가", "못따라오", "저리가"}
IDIOMS |= {"기대이상", "기대이하", "상상이상", "예상이상"}


@dataclass(slots=True)
class Word:
    start: int
    end: int
    stem_end: int
    stem: str
    role: str
    """noun, verb (adjectives too), copula (a noun with 이다), adverb or determiner."""
    particle: str = ""
    ending: str = ""
    """The last one."""
    modifies: bool = False
    """Whether that ending makes it describe the next noun."""
    denied: bool = False
    past: bool = False
    pause: bool = False
    """Whether punctuation follows."""

    @property
    def is_predicate(self) -> bool:
        return self.role in ("verb", "copula")


def korean_words(sentence: Sentence) -> list[Word]:
    words: list[Word] = []
    for morpheme in sentence.morphemes:
        tag = morpheme.tag
        if tag[0] == "S" and tag not in ("SL", "SN", "SH"):
            if words and tag in ("SF", "SP", "SE"):
                words[-1].pause = True
        elif not (words and _joined(words[-1], morpheme)):
            words.append(Word(morpheme.start, morpheme.end, morpheme.end, morpheme.form, _role(tag)))
    return _with_idioms(words)


def _with_idioms(words: list[Word]) -> list[Word]:
    """한 수 위 is one word, however it is spaced."""
    joined: list[Word] = []
    for word in words:
        if joined and joined[-1].stem + word.stem in IDIOMS and not (joined[-1].particle or joined[-1].ending):
            first = joined.pop()
            joined.append(replace(word, start=first.start, stem=first.stem + word.stem))
        else:
            joined.append(word)
    return joined


def _role(tag: str) -> str:
    if tag[0] == "V":
        return "verb"
    return {"MAG": "adverb", "MAJ": "adverb", "IC": "adverb", "MM": "determiner"}.get(tag, "noun")


def _joined(word: Word, morpheme: Morpheme) -> bool:
    """Add the morpheme to the word, unless it starts one of its own."""
    form, tag, start, end = morpheme
    if tag[0] == "J":
        word.particle += form
    elif tag[0] == "E":
        word.ending, word.modifies = form, tag == "ETM"
        word.past |= tag == "EP" and form in ("었", "았", "였")
        word.stem_end = end if tag == "ETN" else word.stem_end
    elif tag == "VCP":
        word.role = "copula"
    elif word.ending and (tag == "VX" or (form in DENYING and word.ending.startswith("지"))):
        word.denied ^= form in DENYING
        word.particle = ""
    elif word.ending.startswith("지") and form == "못":  # 지 못하다, where 못 was taken for an adverb
        word.denied ^= True
    elif word.ending.startswith("지") and word.denied and form == "하":
        pass
    elif start > word.end or word.particle or word.ending or not _continues_stem(word, form, tag):
        return False
    else:
        word.stem += form
        word.stem_end = end
        word.role = "verb" if tag in ("XSA", "XSV") else _role(tag)
    word.end = max(word.end, end)
    word.pause = False
    return True


def _continues_stem(word: Word, form: str, tag: str) -> bool:
    if word.role == "adverb":
        return form == "하"
    if (form, tag) == ("중", "NNB"):
        return False
    return word.role != "verb" and tag != "MAG" and (tag[0] != "V" or form in ("있", "없", "하"))


@lru_cache(maxsize=10_000)
def stem_class(stem: str, listing: str = "korean_polarity") -> str:
    """The class that a stem is listed under, with or without a suffix such as 하."""
    classes = word_classes(listing)
    roots = (stem.replace("해지", "하").removesuffix(suffix) for suffix in SUFFIXES)
    return next((classes[root] for root in roots if root in classes), "")


@lru_cache(maxsize=10_000)
def noun_class(noun: str) -> str:
    """Wanted, unwanted or quality, if the noun is one or is a compound that ends in one (배송속도)."""
    classes = word_classes("korean_polarity")
    if len(noun) > 2 and noun.endswith("력") and not noun.endswith(("폭력", "압력")):  # 세척력, 탈취력
        return "wanted"
    found = (classes.get(head) for head in (noun, noun[-3:], noun[-2:]))
    return next((name for name in found if name in ("wanted", "unwanted", "quality")), "")


def noun_phrase(words: list[Word], head: int) -> range:
    """The positions of a noun and of the words before it that say which one it is."""
    start = head
    while start > max(head - LONGEST_PHRASE, 0):
        before = words[start - 1]
        names = before.role in ("noun", "determiner") and before.particle in ("", "의")
        if before.pause or before.stem in NOT_MODIFIERS or not (names or before.modifies):
            break
        start -= 1
        if before.modifies:
            return range(start - (start > 0 and _completes(words[start - 1], before)), head + 1)
    return range(start, head + 1)


def _completes(word: Word, modifier: Word) -> bool:
    """Whether a word belongs with the verb that describes a noun, as 올해 does in 올해 본 영화."""
    if word.role != "noun" or word.pause or word.stem in NOT_MODIFIERS or stem_class(modifier.stem) in ("good", "bad"):
        return False
    return word.particle in ("", "에", "에서", "로", "으로", "까지", "을", "를") or word.stem in SPEAKERS


def written(text: str, words: list[Word], phrase: range) -> str:
    """A noun phrase without its last particle."""
    return text[words[phrase[0]].start : words[phrase[-1]].stem_end] if phrase else ""
