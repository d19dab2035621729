"""Reviews that were taken from web pages, as their readers saw them: `&#34;` is a quotation mark and `<br />` a break.

The result is plain text, which whatever shows it must still escape.
"""

import html
import re
from collections.abc import Callable
from html.entities import html5

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from jaxtyping import Int

BREAKING = "br|p|div|li|ul|ol|hr|h[1-6]|blockquote"
INLINE = "a|b|i|u|em|strong|span|font|img|input"
# `html.unescape` needs no semicolon, and so would find ® in a URL's "&reg=1". An export may escape its own escapes.
ENTITY = re.compile(r"&(?:amp;)*(?P<name>#\d{1,7};|#[xX][\da-fA-F]{1,6};|[a-zA-Z\d]{2,32};)", re.ASCII)
# Writers put asides and titles in angle brackets too: <a bit sweet>, <The Thing>.
TAG = re.compile(rf"</?(?:(?P<breaks>{BREAKING})|{INLINE})(?:\s+[\w-]+=[^<>]*|\s*[/\\]?)>", re.IGNORECASE | re.ASCII)


def _character(entity: re.Match[str]) -> str:
    name = entity["name"]
    return (html.unescape(f"&{name}") if name[0] == "#" else html5.get(name, f"&{name}")).replace("\xa0", " ")


def _break(tag: re.Match[str]) -> str:
    return "\n" if tag["breaks"] else ""


# In this order, since a tag may have been escaped.
STEPS: list[tuple[re.Pattern[str], Callable[[re.Match[str]], str]]] = [(ENTITY, _character), (TAG, _break)]


def without_markup(text: str) -> str:
    for pattern, replacement in STEPS:
        text = pattern.sub(replacement, text)
    return text


def all_without_markup(texts: pd.Series) -> pd.Series:
    """With no copy, if none has any."""
    cells = pa.array(texts, pa.large_string())
    # Arrow leaps to a pattern's first character if there is only one, so two searches are far faster than one.
    found = pc.or_(pc.match_substring_regex(cells, r"&#?\w+;"), pc.match_substring_regex(cells, "</?[a-zA-Z]"))
    marked = np.asarray(found, bool)
    if not marked.any():
        return texts
    plain = texts.copy()
    plain.iloc[marked] = [without_markup(text) for text in texts[marked]]
    return plain


def spans_as_given(text: str, spans: Int[np.ndarray, "span 2"]) -> Int[np.ndarray, "span 2"]:
    """Where spans of `without_markup(text)` are in `text`."""
    places = np.arange(len(text) + 1)  # where each character that is left was, and then the end
    for pattern, replacement in STEPS:
        kept = np.ones(len(places), bool)
        for found in pattern.finditer(text):
            kept[found.start() + len(replacement(found)) : found.end()] = False
        text, places = pattern.sub(replacement, text), places[kept]
    return places[spans]
