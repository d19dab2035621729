"""Tables as an Excel workbook, within Excel's limits, in which text is only ever text."""

import os
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from tqdm.auto import tqdm
from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from par_ppl.archives import check_replaceable, replacing
from par_ppl.errors import InputError
from par_ppl.terminal import width

MOST_ROWS, MOST_COLUMNS, LONGEST_NAME = 2**20 - 1, 2**14, 31  # the header takes a row
LONGEST_CELL = 32_767 // 2  # Excel counts an emoji as two
LARGEST_WHOLE = 10**15  # past this, Excel changes digits
EARLIEST = pd.Timestamp("1900-03-01")
WIDEST_COLUMN, MEASURED_ROWS = 70, 500
MAKER = "Written by par-ppl"
FORMATS = {"text": "@", "fraction": "0.000", "small": "0.0000", "whole": "0", "date": "yyyy-mm-dd", "truth": "General"}


def check_destination(destination: str | os.PathLike[str]) -> None:
    def is_export(old: Path) -> bool:
        with zipfile.ZipFile(old) as archive:
            return MAKER.encode() in archive.read("docProps/core.xml")

    if (path := Path(destination).expanduser()).suffix.lower() != ".xlsx":
        raise InputError(f"Excel opens a workbook only if its name ends in .xlsx, which {path} does not.")
    check_replaceable(path, "workbook that par-ppl wrote", is_export)


def write_workbook(path: str | os.PathLike[str], tables: Iterable[tuple[str, pd.DataFrame]]) -> None:
    """A table that is too long goes on in further sheets, and a text that is too long in further columns."""
    check_destination(path)
    with replacing(Path(path)) as file, TemporaryDirectory() as folder:
        book = Workbook(file, {"constant_memory": True, "tmpdir": folder, "use_zip64": True})
        book.set_properties({"comments": MAKER})
        formats = {kind: book.add_format({"num_format": code}) for kind, code in FORMATS.items()}
        formats["header"] = book.add_format({"bold": True, "bottom": 1, "num_format": FORMATS["text"]})
        for name, table in tables:
            columns = [part for title, cells in table.items() for part in _columns(str(title), cells)]
            if len(columns) > MOST_COLUMNS:
                raise InputError(f"The table {name!r} has {len(columns):,} columns, and Excel allows {MOST_COLUMNS:,}.")
            for start in range(0, max(len(table), 1), MOST_ROWS):
                sheet = book.add_worksheet(_free_name(name, book.sheetnames))
                _fill(sheet, [(*about, cells.iloc[start : start + MOST_ROWS]) for *about, cells in columns], formats)
        try:
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None  # the OSError, which `replacing` puts in words


def _free_name(name: str, taken: Iterable[str]) -> str:
    allowed, used = re.sub(r"[\[\]:*?/\\'\x00-\x1f]", " ", name).strip() or "table", set(map(str.lower, taken))
    endings = (f" ({number})" * (number > 1) for number in count(1))
    return next(free for end in endings if (free := allowed[: LONGEST_NAME - len(end)] + end).lower() not in used)


def _columns(title: str, cells: pd.Series) -> Iterator[tuple[str, str, pd.Series]]:
    """Each one's title, kind and cells. What Excel cannot hold as a number or a date becomes text."""
    known = cells.dropna()
    if pd.api.types.is_bool_dtype(cells):
        yield title, "truth", cells
    elif pd.api.types.is_integer_dtype(cells) and known.between(-LARGEST_WHOLE, LARGEST_WHOLE).all():
        yield title, "whole", cells
    elif pd.api.types.is_float_dtype(cells) and np.isfinite(known).all():
        yield title, "small" if known.abs().median() < 0.02 else "fraction", cells
    elif pd.api.types.is_datetime64_dtype(cells) and (known >= EARLIEST).all():
        yield title, "date", cells
    else:
        texts = cells.astype("str").fillna("")
        for number, start in enumerate(range(0, texts.str.len().to_numpy().max(initial=1), LONGEST_CELL)):
            part = texts.str.slice(start, start + LONGEST_CELL)
            yield title + " (continued)" * bool(number), "text", part.where(part != "")


def _fill(sheet: Any, columns: list[tuple[Any, ...]], formats: dict[str, Any]) -> None:
    """Row by row, so that each leaves memory once it is written."""
    text = partial(_write_text, sheet)
    special: dict[str, Callable] = {"text": text, "date": sheet.write_datetime, "truth": sheet.write_boolean}
    for place, (title, kind, cells) in enumerate(columns):
        seen = cells.iloc[:MEASURED_ROWS].dropna() if kind == "text" else [FORMATS["date"]]
        letters = max(width(title) + 2, max(map(width, seen), default=0))  # the filter's button takes two
        sheet.set_column(place, place, min(letters + 2, WIDEST_COLUMN), formats[kind])
        text(0, place, title, formats["header"])
    writers = [special.get(kind, sheet.write_number) for _, kind, _ in columns]
    rows = zip(*(cells.to_numpy(object, na_value=None) for *_, cells in columns), strict=True)
    length = len(columns[0][2]) if columns else 0
    for number, row in enumerate(tqdm(rows, "Writing", length, leave=False, unit=" rows", delay=2, disable=None), 1):
        for place, cell in enumerate(row):
            if cell is not None:
                writers[place](number, place, cell)
    if columns:
        sheet.freeze_panes(1, 1)
        sheet.autofilter(0, 0, length, len(columns) - 1)
        sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})


def _write_text(sheet: Any, row: int, column: int, text: str, *style: Any) -> None:
    if text.startswith("<r>"):  # XlsxWriter would take it for its own markup, unless it comes in pieces
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], *style)
    else:
        sheet.write_string(row, column, text, *style)
