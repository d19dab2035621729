"""Files of reviews to data frames."""

import http.client
import io
import itertools
import lzma
import os
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack

import pandas as pd
import pyarrow as pa

from par_ppl import columns, ratings
from par_ppl.columns import Named
from par_ppl.errors import InputError
from par_ppl.reading import delimited, records
from par_ppl.reading.opening import Content, opened
from par_ppl.reading.parquet import parquet_tables
lazy from par_ppl.reading.workbooks import workbook_table

type Source = str | os.PathLike[str]

DAMAGE = EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, http.client.HTTPException, pa.ArrowException
ROUNDED = r"\d(\.\d+)?E\+\d\d"  # as a spreadsheet writes a long number


def read_reviews(
    source: Source,
    *,
    user: str | None = None,
    item: str | None = None,
    rating: str | None = None,
    text: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read CSV, Excel, JSON, Parquet or a public dump, compressed or not, from a path or an http(s) URL.

    The columns with a usual name for the user, item, rating or text, or the name given here, are
    renamed to those four. All rows and all other columns are kept. Ids are strings, as typed.
    Text is UTF-8 unless `encoding` is given. `sheet` chooses among a workbook's sheets or a zip's files.
    """
    return read_table(source, {"user": user, "item": item, "rating": rating, "text": text}, encoding, sheet=sheet)


def read_table(
    source: Source, named: Named, encoding: str | None = None, required: Iterable[str] = (), *, sheet: str | None = None
) -> pd.DataFrame:
    """As `read_reviews`, but only the roles in `named` are looked for."""
    [frame] = read_blocks(source, named, encoding, required, sheet=sheet)
    return frame


def read_texts(source: Source, column: str | None, encoding: str | None, sheet: str | None) -> Iterator[str]:
    """Of a table's text column or a .txt file's lines, with only a block in memory."""
    for frame in read_blocks(source, {"text": column}, encoding, ["text"], 4096, sheet=sheet):
        yield from frame["text"].tolist()


def read_blocks(
    source: Source,
    named: Named,
    encoding: str | None = None,
    required: Iterable[str] = (),
    size: int | None = None,
    *,
    sheet: str | None = None,
) -> Iterator[pd.DataFrame]:
    """As `read_table`, `size` rows at a time."""
    done = 0
    try:
        with ExitStack() as stack:
            frames = _frames(opened(os.fspath(source), sheet, stack), named, encoding, size, stack)
            for frame in _standardised(frames, named, required):
                yield frame
                done += len(frame)
        return
    except UnicodeError:
        problem = (
            f"It is not {encoding or 'UTF-8'} text. Give its --encoding: Excel saves cp949 in Korea and cp1252 in "
            'the West, and "Unicode text" is utf-16.'
        )
    except OSError as error:
        problem = f"{error.strerror or getattr(error, 'reason', None) or error}."
    except DAMAGE as error:
        problem = f"It is cut short or damaged ({error}). Get it again."
    except (InputError, LookupError) as error:
        problem = str(error)
    problem += f" Data rows count from the file's row {done + 1:,}." if done and "data row" in problem else ""
    raise InputError(f"Cannot read {source}. {problem}")


def _frames(
    content: Content, named: Named, encoding: str | None, size: int | None, stack: ExitStack
) -> Iterator[pd.DataFrame]:
    if content.kind == "workbook":
        return _in_blocks([workbook_table(content, named)], size)
    if content.sheet is not None:
        raise InputError("--sheet is for a workbook or a zip of several files, and this is neither.")
    if content.kind == "parquet":
        return _in_blocks(parquet_tables(content.file), size)
    encoding = encoding or ("latin-1" if content.kind == "snap" else "utf-8")
    text = stack.enter_context(io.TextIOWrapper(content.file, encoding))
    opening = _rewound(text).read(1024).lstrip()
    if opening.count("\0") > len(opening) / 4:  # UTF-16 with no byte-order mark is also valid UTF-8
        raise UnicodeError
    if opening.lower().startswith(("<!doctype", "<html", "<?xml", "<table", "<meta")):
        raise InputError("It is a web page. Give the link that downloads the table, or save it as .xlsx or .csv.")
    if parse := records.parser_for(content, opening):
        return (pd.DataFrame(list(block)) for block in _batched(parse(_rewound(text)), size))
    return _in_blocks(delimited.tables(lambda: _rewound(text), named, content.suffix in (".txt", "")), size)


def _rewound(text: io.TextIOWrapper) -> io.TextIOWrapper:
    """At its start, after any byte-order mark."""
    text.seek(0)
    if text.read(1) != "\ufeff":
        text.seek(0)
    return text


def _batched[T](rows: Iterator[T], size: int | None) -> Iterable[Iterable[T]]:
    return itertools.batched(rows, size) if size else [rows]


def _in_blocks(tables: Iterable[pa.Table], size: int | None) -> Iterator[pd.DataFrame]:
    def as_frame(table: pa.Table) -> pd.DataFrame:
        frame = table.to_pandas(integer_object_nulls=True)  # floats would round long ids
        return frame.reset_index(drop=not any(frame.index.names))

    held = None
    for table in tables:
        held = table if held is None else pa.concat_tables([held, table])
        while size and len(held) >= size:
            yield as_frame(held[:size])
            held = held[size:]
    if held:
        yield as_frame(held)


def _standardised(frames: Iterator[pd.DataFrame], named: Named, required: Iterable[str]) -> Iterator[pd.DataFrame]:
    """The first block settles which column has which role."""
    if (first := next(frames, None)) is None or first.empty:
        raise InputError("It has no rows of data, under a header.")
    found, phrases = columns.find_roles(first, named, required, roles=named), set()
    for frame in itertools.chain([first], frames):
        frame = frame.assign(**{column: None for column in found.values() if column not in frame})
        standard = columns.with_roles(frame, found)
        if "rating" in found and not pd.api.types.is_numeric_dtype(cells := frame[found["rating"]]):
            phrases.update(cells.dropna().unique())
            ratings.check_one_scale(cells.name, phrases)
        for side in found.keys() & {"user", "item"}:
            advice = "A spreadsheet has rounded it. Export it again with that column as text, or name another column."
            columns.refuse(frame[found[side]], standard[side].str.fullmatch(ROUNDED), "a whole id", advice)
        yield standard
