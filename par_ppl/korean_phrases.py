"""A Korean sentence's morphemes to phrases: a predicate or a run of nouns, with any negation of it.

Each morpheme becomes one letter, and one regular expression over the letters finds the phrases.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from par_ppl.tagging import Morpheme

# By the start of a tag. Any other morpheme, such as punctuation, is a full stop, and ends a phrase.
BY_TAG = {
    **dict.fromkeys(["NNG", "NNP", "XR", "SL", "SH", "NA"], "N"),
    **dict.fromkeys(["NNB", "NP", "NR", "MM", "IC", "MAG"], "f"),  # fragments: these may be parts of an unknown noun
    **dict.fromkeys(["VV", "VA"], "V"),
    **dict.fromkeys(["XSV", "XSA"], "D"),  # they derive a predicate of another meaning: 자연 + 스럽
    **{"XPN": "p", "XSN": "s", "VCP": "c", "VX": "x", "VCN": "i", "EP": "P", "ETM": "t", "ETN": "k"},
}
BY_FORM = {
    (form, tag): letter
    for letter, tags, forms in [
        ("h", ["XSV", "XSA"], "하 허 되 시키 받 당하 히"),  # they leave the noun's meaning as it is
        ("h", ["VV", "VX"], "하 되"),
        ("_", ["XSN"], "들 님 분 씩 쯤 째 끼리 짜리 네"),
        ("_", ["NNB"], "분"),
        ("N", ["IC", "MAG"], "강추 비추 짱 짱짱 존맛 존맛탱 대박"),
        ("l", ["J"], "ㄹ ㄹ로"),
        ("g", ["J"], "의"),
        ("b", ["NN"], "것 거 게 건 편 적 정도 느낌"),
        ("u", ["NNB"], "수"),
        ("a", ["MAG"], "전혀 별로 너무 잘 거의 정말 진짜 좀 더 딱히 그닥 그다지 아예 절대 절대로 많이 도 넘 완전 영"),
        ("a", ["N"], "하나"),
        ("j", ["J"], "이 가 을 를 은 는 ㄴ 도 만 조차"),
        ("j", ["XSN"], "이"),
        ("e", ["EC"], "어 고"),
        ("G", ["EC"], "게"),
        ("J", ["E"], "지 진 지는 지도 지가 질 치"),
        ("K", ["E"], "거나"),
        ("q", ["E"], "을까 을까요"),
        ("A", ["MAG"], "안"),
        ("M", ["MAG"], "못"),
        ("Z", ["V"], "안되 안하"),
        ("n", ["V"], "않 아니하"),
        ("n", ["VX"], "말"),
        ("m", ["V"], "못하"),
        ("i", ["V"], "아니"),
        ("o", ["V", "XSA", "MAG"], "없 없이"),
        ("y", ["V", "XSA"], "있 잇"),
    ]
    for tag in tags
    for form in forms.split()
}
PHRASE = re.compile(
    """(?P<before>[AM]a?)?
    (?: (?P<verb>p?V|m)
      | (?P<nouns>[Nfpsbu][Nfpsbu_]*+)
        (?: (?P<derived>D) | [ja]* (?: (?P<light>[AM]?h|[Zm]) | (?P<has>[oy]) | (?P<is_not>i) ) | (?P<copula>c) )?
      | (?P<adverb>a)
    )
    (?: (?<=[VDhoycm]) (?:[eG]j*[xyh])* P*
        (?: (?P<cannot> J[ja]*(?:m|Mh) | tu[ja]*o )
          | (?P<does_not> J[ja]*n(?!P*q) | (?:tb|k)[ja]*[io] | t(?=N[Ns]*[ja]*[io]) | Gj*(?=a*(?:A|(?:V|Nh)J[ja]*n)) )
          | (?P<either> [KJ][ja]*(?=[VNf]) )
        )
    )?""",
    re.VERBOSE,
)
NOT, CANNOT = "안_", "못_"
POSSESSIVES = {"저": "제", "나": "내", "너": "네"}
OF_HAVING = frozenset(["맛", "재미", "잼", "멋"])  # the nouns that make a word with 있다, as any does with 없다
NEGATING_PREFIXES = frozenset("불비무미노")


class Part(NamedTuple):
    form: str
    is_noun: bool
    is_word: bool
    """If not, it counts only inside a compound."""
    is_apart: bool
    """Whether a space is written before it."""


class Phrase(NamedTuple):
    parts: tuple[Part, ...]
    negation: str = ""
    ending: str = ""
    """The negation goes before the last word of `parts`, and the ending after it."""


def find_phrases(morphemes: list[Morpheme]) -> list[Phrase]:
    letters = "".join([_letter(morpheme[:2]) for morpheme in morphemes])
    if "Nl" in letters or "fgN" in letters:
        morphemes = _uncontracted(morphemes, letters)
        letters = "".join([_letter(morpheme[:2]) for morpheme in morphemes])
    letters = letters.replace("l", "j")
    phrases: list[Phrase] = []
    alternatives, reach = 0, -1  # how many phrases before this one end in 거나 or 지도, and where the last of them ends
    for found in PHRASE.finditer(letters):
        negation = _negation(found)
        if found["nouns"]:
            parts = tuple(_parts(morphemes[slice(*found.span("nouns"))], found["nouns"]))
            ending = _ending(found, morphemes, parts[-1].form)
        elif found["verb"]:
            stem = "".join(morpheme.form for morpheme in morphemes[slice(*found.span("verb"))])
            has_ending = any(
                morpheme.tag[0] == "E" for morpheme in morphemes[found.end("verb") : found.end("verb") + 1]
            )
            # With no ending, it is a noun that is spelt like a stem: 비추.
            parts, ending = (Part(stem, False, True, False),), "다" if has_ending or len(stem) == 1 else ""
        else:
            adverb = morphemes[found.start("adverb")].form
            parts, ending = (Part(adverb, False, len(adverb) > 1, False),), ""
        alternatives *= found.start() == reach
        if negation and alternatives:  # in 끈적이거나 무겁지 않다, both are denied
            phrases[-alternatives:] = [phrase._replace(negation=negation) for phrase in phrases[-alternatives:]]
        phrases.append(Phrase(parts, negation, ending))
        alternatives, reach = (alternatives + 1, found.end()) if found["either"] else (0, -1)
    return phrases


def _uncontracted(morphemes: list[Morpheme], letters: str) -> list[Morpheme]:
    """A tagger takes an unknown noun for a contraction, which writers seldom use: 앰프 + ㄹ, or 저 + 의 + 형."""
    morphemes = morphemes.copy()
    for found in reversed(list(re.finditer("Nl|fgN", letters))):
        first, particle = morphemes[found.start() : found.start() + 2]
        if particle.form == "의" and first.form in POSSESSIVES:
            morphemes[found.start() : found.start() + 2] = [first._replace(form=POSSESSIVES[first.form])]
        elif particle.form != "의":
            morphemes[found.start()] = first._replace(form=unicodedata.normalize("NFC", first.form + "\u11af"))
    return morphemes


@lru_cache(maxsize=2**16)
def _letter(form_and_tag: tuple[str, str]) -> str:
    form, tag = form_and_tag
    return next(filter(None, (BY_FORM.get((form, tag[:size])) for size in (3, 2, 1))), BY_TAG.get(tag, "."))


def _negation(found: re.Match[str]) -> str:
    """Two cancel."""
    marks = [mark[0] for mark in found.group("before", "light") if mark and mark != "h"]
    marks += "M" * bool(found["cannot"]) + "A" * bool(found["does_not"])
    if found["is_not"] and not found.string.endswith("t", 0, found.start()):  # 좋은 카페는 아니다 denies 좋다 alone
        marks.append("A")
    return "" if len(marks) % 2 == 0 else CANNOT if marks[-1] in "Mm" else NOT


def _ending(found: re.Match[str], morphemes: list[Morpheme], noun: str) -> str:
    if found["derived"]:
        return morphemes[found.start("derived")].form + "다"
    if found["has"]:
        return "없다" if found["has"] == "o" else "있다" if noun in OF_HAVING else ""
    if found["light"] and len(noun) == 1 and found.start("light") == found.end("nouns"):
        return "하다" if morphemes[found.start("light")].form == "하" else ""
    return ""


def _parts(morphemes: list[Morpheme], letters: str) -> Iterator[Part]:
    """With prefixes and suffixes attached, and two nouns of one syllable joined if they are written so."""
    part, end, is_prefix = None, -1, False
    for (form, tag, start, stop), letter in zip(morphemes, letters, strict=True):
        is_noun, touches = letter in "Np" or tag == "NNG", start <= end
        if letter == "_" and not (part and len(part.form) == 1 and form in "님분"):  # but 손님 and 수분 are words
            continue
        if part and (
            (letter in "s_" and touches)
            or (is_noun and is_prefix)
            or (is_noun and touches and part.form in NEGATING_PREFIXES)
            or (is_noun and touches and part.is_noun and len(part.form + form) == 2)
        ):
            is_noun = is_noun or part.is_noun
            part = Part(part.form + form.lower(), is_noun, is_noun or part.is_word, part.is_apart)
        else:
            if part:
                yield part
            is_word = (is_noun or tag == "MAG") if len(form) > 1 else is_noun and "가" <= form <= "힣"
            part = Part(form.lower().replace(" ", "_"), is_noun, is_word, part is not None and not touches)
        end, is_prefix = stop, letter == "p"
    if part:
        yield part
