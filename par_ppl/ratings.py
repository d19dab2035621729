"""What a cell of numbers says, as sites and people write it: "4,5", "4.0 out of 5 stars", "5점", "★★★★☆"."""

import math
import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

from par_ppl.errors import InputError

NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?")
DECIMAL_COMMA = re.compile(r"[+-]?(0,\d+|\d+,(?!\d{3}$)\d+)")  # "4,500" might be thousands, and is refused
GROUPED = re.compile(r"[+-]?\d{1,3}((?P<mark>[,. '’])\d{3})((?P=mark)\d{3})*(?!(?P=mark))[.,]\d+")  # "1.234,5"
SPELLED = {"one": "1", "two": "2", "three": "3", "four": "4", "five": "5"}
USUAL_TOP = 5

_VALUE, _TOP = r"(?P<value>\d+(?:[.,]\d+)?)", r"(?P<top>\d+(?:[.,]0)?)"
_UNIT = r"(?:-?stars?|sterne?n?|étoiles?|estrellas?|points?|bubbles?|점|개|[★⭐*])?"
_LEAD = r"(?:rated|rating|score|평점|별점|별|[★⭐])?:?"
PHRASES = [  # with no spaces
    re.compile(rf"{_LEAD}{_VALUE}{_UNIT}(?:(?:outof|of|von|sur|de|/){_TOP}{_UNIT})?"),
    re.compile(rf"{_LEAD}총?{_TOP}{_UNIT}(?:만점에|만점중|만점|중에|중){_LEAD}{_VALUE}{_UNIT}"),
    re.compile(rf"{_LEAD}{_VALUE}{_UNIT}\({_TOP}{_UNIT}만점\)"),
]
GLYPHS = re.compile(r"(?P<full>[★⭐🌟*]*)(?P<half>1⁄2)?(?P<empty>☆*)")


class Rating(NamedTuple):
    value: float = math.nan
    top: float | None = None
    """Of its scale, if it says."""


def number_in(cell: str) -> float:
    """NaN if it is not one, or could be either of two."""
    cell = unicodedata.normalize("NFKC", cell).strip().lower().replace("−", "-").removeprefix("'")
    if grouped := GROUPED.fullmatch(cell):
        return float(cell.replace(grouped["mark"], "").replace(",", "."))
    return float(cell.replace(",", ".")) if NUMBER.fullmatch(cell) or DECIMAL_COMMA.fullmatch(cell) else math.nan


def rating_in(cell: str) -> Rating:
    if not math.isnan(number := number_in(cell)):
        return Rating(number)
    cell = unicodedata.normalize("NFKC", cell.replace("½", " ½")).lower()
    cell = re.sub(r"\b[a-z]+\b", lambda word: SPELLED.get(word[0], word[0]), cell)
    cell = re.sub(r"(?<=\d)\s+1⁄2", ".5", cell)
    if re.search(r"\d\s+\d", cell):
        return Rating()
    cell = re.sub(r"[\s\ufe0f]", "", cell)
    if cell.endswith("%"):
        return Rating(number_in(cell[:-1]), 100)
    if (stars := GLYPHS.fullmatch(cell)) and (stars["full"] or stars["half"]):
        full, half, empty = len(stars["full"]), bool(stars["half"]), len(stars["empty"])
        return Rating(full + half / 2, full + half + empty if empty else None)
    if not (said := next(filter(None, (phrase.fullmatch(cell) for phrase in PHRASES)), None)):
        return Rating()
    value, top = number_in(said["value"]), number_in(said["top"]) if said["top"] else None
    return Rating() if top is not None and value > top else Rating(value, top)


def check_one_scale(column: object, cells: Iterable[object]) -> None:
    """A bare 4 belongs with "3/5". Beside "8/10" it may be out of either, unless other bare numbers pass 5."""
    highest: dict[float | None, tuple[float, str]] = {}
    for cell in map(str, cells):
        value, top = rating_in(cell)
        if not math.isnan(value):
            highest[top] = max(highest.get(top, (value, cell)), (value, cell))
    bare, stated = highest.get(None), [top for top in highest if top is not None]
    if len(stated) > 1 or (stated and bare and (bare[0] > stated[0] or bare[0] <= USUAL_TOP < stated[0])):
        examples = " and ".join(sorted(repr(cell) for _, cell in highest.values())[:3])
        raise InputError(f"Column {column!r} mixes scales, as in {examples}. Put all its ratings on one.")
