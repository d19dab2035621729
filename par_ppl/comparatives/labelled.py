"""Tables that users write: labelled sentences, and keywords."""

import os
import re
import unicodedata
from functools import cache
from importlib.resources import as_file, files

import pandas as pd

from par_ppl import columns
from par_ppl.comparatives.classifier import NONE, UNTYPED
from par_ppl.comparatives.lexicon import GAP, SPELLED, TYPES, Keyword
from par_ppl.errors import InputError
from par_ppl.markup import all_without_markup
from par_ppl.reading import read_table
from par_ppl.tagging import Tagger

type Table = pd.DataFrame | str | os.PathLike[str]

LABELS = {
    **{name: name for name in TYPES},
    **dict.fromkeys([NONE, "0", "false", "no", "n", "non-comparative", "not comparative"], NONE),
    **dict.fromkeys([UNTYPED, "1", "true", "yes", "y"], UNTYPED),
}


def read_labelled(
    table: Table,
    *,
    text: str | None = None,
    label: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """The rows that have a label, as `text`, `label` and any other columns. A row is one sentence."""
    frame = _with_columns(table, {"text": text, "label": label or "label"}, ["text"], encoding, sheet)
    labels = frame["label"].str.lower().map(LABELS)
    columns.refuse(frame["label"], frame["label"].notna() & labels.isna(), f"{', '.join(TYPES)}, none, yes or no")
    texts = all_without_markup(frame["text"])
    frame = frame.assign(text=texts, label=labels)[labels.notna() & ~columns.is_blank(texts)]
    if frame.empty:
        raise InputError("No row has both a sentence and a label.")
    return frame


def read_keywords(table: Table, encoding: str | None = None, tagger: Tagger | None = None) -> list[Keyword]:
    """From the columns `keyword`, `type` and, if there is one, `pattern`. The tagger makes those that are blank."""
    frame = _with_columns(table, {"keyword": "keyword", "type": "type", "pattern": None}, [], encoding)
    cells = frame.reindex(columns=Keyword._fields).astype("str").fillna("")
    cells = cells.map(lambda cell: unicodedata.normalize("NFC", cell).replace("…", GAP).strip())
    return [
        Keyword(keyword or pattern, kind.lower(), pattern or _pattern_of(keyword, tagger))
        for keyword, kind, pattern in cells.itertuples(index=False)
        if keyword or pattern
    ]


def _with_columns(
    table: Table, named: dict[str, str | None], required: list[str], encoding: str | None, sheet: str | None = None
) -> pd.DataFrame:
    if isinstance(table, pd.DataFrame):
        return columns.standardise(table, named, required, roles=named)
    return read_table(table, named, encoding, required, sheet=sheet)


def _pattern_of(keyword: str, tagger: Tagger | None) -> str:
    """English is found word for word. Korean is found by its spelling, less the 다 or whatever else it ends in."""
    assert tagger, "a built-in keyword has a pattern"
    typed, parts = [part.strip() for part in keyword.split(GAP)], []
    for part, [sentence] in zip(typed, tagger.tag(typed, split=False), strict=True):
        morphemes = list(sentence.morphemes)
        if tagger.language == "en":
            parts.append(" ".join(morpheme.form for morpheme in morphemes))
            continue
        while len(morphemes) > 1 and morphemes[-1].tag.startswith("E"):
            morphemes.pop()
        spellings = re.sub(r"(?<=\S)다$", "", part), "".join(morpheme.form for morpheme in morphemes)
        parts.append(SPELLED + "|".join(dict.fromkeys(spelling.lower() for spelling in spellings)))
    return f" {GAP} ".join(parts)


@cache
def built_in_keywords(language: str) -> list[Keyword]:
    with as_file(files(__package__) / f"keywords_{language}.tsv") as path:
        return read_keywords(path)
