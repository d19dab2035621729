"""Tables on standard output: for reading, or as CSV."""

import sys
import unicodedata
from itertools import zip_longest

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from par_ppl.terminal import visible, width

MOST_ROWS = 60
BLOCK = 2**16  # rows written at a time

# A spreadsheet runs a cell that starts with one of these. After + or -, a plain id such as
# "-7XuL_x" can call nothing, and is left as it is so that tables still join.
FORMULA = r"\s*([=@＝＠＋－]|[+-].*[^\w.-])"
PROSE, FORMULA_IN_PROSE = ("sentence", "text", "subject", "object"), r"\s*[=@+＝＠＋－-]"


def write_csv(table: pd.DataFrame, *, header: bool = True) -> None:
    """Cells are formed by Arrow, a column at a time. pandas would take a microsecond or more for each."""
    if header:
        table[:0].to_csv(sys.stdout, index=False, lineterminator="\n")
    for start in range(0, len(table), BLOCK):
        cells = (_cells(column) for _, column in table[start : start + BLOCK].items())
        print("\n".join(pc.binary_join_element_wise(*cells, ",", null_handling="replace").to_pylist()))


def _cells(column: pd.Series) -> pa.Array:
    if pd.api.types.is_float_dtype(column):
        return pa.array(column.astype("float32"), from_pandas=True).cast(pa.string())
    if pd.api.types.is_bool_dtype(column):
        return pc.if_else(pa.array(column), "True", "False")
    codes, distinct = column.astype("str").fillna("").factorize()  # ids and names repeat, and are made safe once
    cells = pd.Series(distinct)
    if not pd.api.types.is_numeric_dtype(column):
        cells = cells.map(visible) if sys.stdout.isatty() else cells
        formula = FORMULA_IN_PROSE if column.name in PROSE else FORMULA
        cells = cells.mask(cells.str.match(f"(?s){formula}"), "'" + cells)
        cells = cells.mask(cells.str.contains('[",\r\n]'), '"' + cells.str.replace('"', '""') + '"')
    return pa.array(cells, pa.string()).take(codes)


def print_table(table: pd.DataFrame, most: int = MOST_ROWS) -> None:
    """Any sentence comes last, where its length disturbs nothing."""
    if table.empty:
        print("There are no rows.")
        return
    shown = table.head(most).astype(dict.fromkeys(table.select_dtypes("Int64"), object)).rename(columns=_printable)
    sentences = ["sentence", *shown.pop("sentence")] if "sentence" in shown else []
    with pd.option_context("display.unicode.east_asian_width", True):
        text = shown.map(_printable).to_string(index=False, float_format="{:.3f}".format, na_rep="")
    for line, sentence in zip_longest(text.split("\n"), sentences, fillvalue=""):
        print(visible(f"{line}  {' '.join(str(sentence).split())}".rstrip()))
    if len(table) > most:
        print(f"... and {len(table) - most:,} more rows. --csv writes them all.")


def print_topics(topics: pd.DataFrame) -> None:
    """A line for each topic."""
    widest = topics["topic"].map(width).max()
    for name, words in topics.groupby("topic", sort=False)["word"]:
        print(visible(f"{name}{' ' * (widest - width(name))}  {' '.join(words)}"))


def _printable(cell: object) -> object:
    """As it will be shown, so that its width is known: a decomposed syllable is one letter on the screen."""
    if cell is pd.NA:
        return ""
    return visible(unicodedata.normalize("NFC", cell)) if isinstance(cell, str) else cell
