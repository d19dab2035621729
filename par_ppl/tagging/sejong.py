"""Sejong tags for the particles and endings that Hannanum and Okt tag only coarsely."""

import re
import unicodedata
from itertools import takewhile
from operator import eq

from par_ppl.tagging.korean import KEYBOARD_JAMO

PARTICLES = {
    form: tag
    for tag, forms in {
        "JKS": "이 가 께서",
        "JKO": "을 를 ㄹ",
        "JKG": "의",
        "JX": "은 는 ㄴ 도 만 까지 부터 마다 조차 마저 밖에 뿐 나 이나 요 든 이든 라도 이라도 야 이야",
    }.items()
    for form in forms.split()
}
ENDINGS = dict.fromkeys(["ㄴ", "은", "는", "ㄹ", "을", "던"], "ETM") | dict.fromkeys(["ㅁ", "음", "기"], "ETN")


def particles(form: str) -> list[tuple[str, str]]:
    """One particle, or two where one such as 는 has been left on the end of another: 보다는."""
    if form not in PARTICLES and len(form) > 1 and form[-1] in "은는도만":
        return [*particles(form[:-1]), (form[-1], "JX")]
    if form in ("보단", "엔", "에선", "론"):
        return [(form[:-1] + chr(ord(form[-1]) - 4), "JKB"), ("ㄴ", "JX")]
    return [(form, PARTICLES.get(form, "JKB"))]


def ending(form: str) -> tuple[str, str]:
    return form, ENDINGS.get(form, "EF" if form[-1] in "다요죠" else "EC")


def conjugated(form: str, stem: str, tag: str) -> list[tuple[str, str]]:
    """The ending is what is left of the word, letter by letter, after what it shares with the stem."""
    letters = unicodedata.normalize("NFD", form)
    shared = takewhile(bool, map(eq, letters, unicodedata.normalize("NFD", stem), strict=False))
    rest = letters[sum(shared) :]
    rest = re.sub("^(?:[\u1161-\u1175]|(?=\u11bb))", "\u110b\u1165", rest)  # 예뻐 and 갔 have 어 and 었
    rest = unicodedata.normalize("NFC", rest).translate(KEYBOARD_JAMO)
    before_last = rest[: len(rest) - len(rest.lstrip("었았겠"))]
    rest = rest[len(before_last) :]
    return [(stem, tag), *((part, "EP") for part in before_last), ending(rest or "어")]
