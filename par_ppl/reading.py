"""Files of reviews to data frames."""

import csv
import gzip
import io
import itertools
import json
import os
import re
import urllib.parse
import urllib.request
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePath

import pandas as pd
import pyarrow as pa

from par_ppl import columns
from par_ppl.errors import InputError

DELIMITERS = ",\t;|"
HEADER_WITHIN = 30  # lines; exports often have a title above the header


def read_reviews(
    source: str | os.PathLike[str],
    *,
    user: str | None = None,
    item: str | None = None,
    rating: str | None = None,
    text: str | None = None,
    encoding: str = "utf-8",
) -> pd.DataFrame:
    """Read CSV, TSV, JSON lines or Parquet, gzipped or not, from a path or an http(s) URL.

    The columns with a usual name for the user, item, rating or text, or the name given here, are
    renamed to those four. All rows and all other columns are kept. Ids are strings, as typed.
    """
    return read_table(source, {"user": user, "item": item, "rating": rating, "text": text}, encoding)


def read_table(source: str | os.PathLike[str], named: Mapping[str, str | None], encoding: str) -> pd.DataFrame:
    """As `read_reviews`, but only the roles in `named` are looked for."""
    try:
        frame = _parse(*_fetch(os.fspath(source)), named, encoding)
        if frame.empty:
            raise InputError("It has no rows.")
        return columns.standardise(frame, named, roles=named)
    except UnicodeError as error:
        problem = f"It is not {encoding} text ({error}). Give its --encoding, such as cp1252, cp949 or utf-16."
    except OSError as error:
        problem = f"{error.strerror or error}."
    except (InputError, EOFError, LookupError, zlib.error, pa.ArrowException) as error:
        problem = str(error)
    raise InputError(f"Cannot read {source}. {problem}")


def _fetch(source: str) -> tuple[bytes, str]:
    """The uncompressed content, and the suffix that tells its format."""
    if source.startswith(("http://", "https://")):
        with urllib.request.urlopen(source, timeout=60) as response:
            content, source = response.read(), urllib.parse.urlparse(source).path
    else:
        content = Path(source).expanduser().read_bytes()
    name = PurePath(source.lower())
    if name.suffix == ".gz":
        return gzip.decompress(content), PurePath(name.stem).suffix
    return content, name.suffix


def _parse(content: bytes, suffix: str, named: Mapping[str, str | None], encoding: str) -> pd.DataFrame:
    if suffix in (".parquet", ".pq"):
        frame = pd.read_parquet(pa.BufferReader(content), dtype_backend="numpy_nullable")
        return frame.reset_index(drop=not any(frame.index.names))
    if suffix not in (".csv", ".tsv", ".tab", ".txt", "", ".json", ".jsonl", ".ndjson"):
        raise InputError(f"{suffix} is not a known format. Use .csv, .tsv, .jsonl or .parquet.")
    text = content.decode(encoding).removeprefix("\ufeff")
    return _parse_json(text) if "json" in suffix else _parse_delimited(text, named)


def _parse_json(text: str) -> pd.DataFrame:
    """One object a line, or one array of objects."""
    # Numbers stay as typed: ids such as 1.10, or of 20 digits, would not survive as floats.
    decode = json.JSONDecoder(parse_int=str, parse_float=str, strict=False).decode
    is_array = re.match(r"\s*\[", text)
    records = []
    for number, line in enumerate([text] if is_array else io.StringIO(text, newline=None), 1):
        if not line.strip():
            continue
        try:
            found = decode(line) if is_array else [decode(line)]
            records += [{key: _whole_characters(value) for key, value in record.items()} for record in found]
        except (json.JSONDecodeError, AttributeError, RecursionError):
            where = "It is not an array of JSON objects" if is_array else f"Line {number} is not a JSON object"
            raise InputError(f"{where}. Each object must hold one whole review.") from None
    return pd.DataFrame(records)


def _whole_characters(value: object) -> object:
    """A text cut in the middle of an emoji leaves an escape that JSON allows and Arrow does not."""
    return value.encode(errors="replace").decode() if isinstance(value, str) and not value.isascii() else value


def _parse_delimited(text: str, named: Mapping[str, str | None]) -> pd.DataFrame:
    csv.field_size_limit(2**31 - 1)
    lines = io.StringIO(text, newline="").readlines()
    start, delimiter = _find_header(lines[:HEADER_WITHIN], named)
    try:
        rows = list(_rows(lines, start, delimiter, csv.QUOTE_MINIMAL))
    except InputError:
        if delimiter != "\t" or not _one_row_a_line(lines[start:]):
            raise
        rows = None
    # Many programs write TSV with no quoting. There a text that opens with a quotation mark would
    # swallow the lines after it.
    if rows is None or (delimiter == "\t" and _one_row_a_line(lines[start:]) > len(rows)):
        rows = list(_rows(lines, start, delimiter, csv.QUOTE_NONE))
    if not rows:
        return pd.DataFrame()
    header = [name.strip() for name in rows[0]]
    return pd.DataFrame([row for row in rows[1:] if row != rows[0]], columns=header, dtype="str")


def _one_row_a_line(lines: list[str]) -> int:
    """The number of lines with content if each has as many tabs as the first, or else 0."""
    tabs = [line.count("\t") for line in lines if line.strip()]
    return len(tabs) if len(set(tabs)) == 1 else 0


def _find_header(lines: list[str], named: Mapping[str, str | None]) -> tuple[int, str]:
    """The first line that names two known columns, or else the first that has any delimiter."""
    candidates = []
    for (number, line), delimiter in itertools.product(enumerate(lines), DELIMITERS):
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
        is_header = columns.count_recognised(cells, named) >= 2
        candidates.append((not is_header, len(cells) < 2, number, -len(cells), delimiter))
    _, _, number, _, delimiter = min(candidates, default=(0, 0, 0, 0, ","))
    return number, delimiter


def _rows(lines: list[str], start: int, delimiter: str, quoting: int) -> Iterator[list[str]]:
    """The header and each row that is not blank, all of one width."""
    dialect = {"delimiter": delimiter, "quoting": quoting, "skipinitialspace": True, "strict": True}
    reader = csv.reader(lines[start:], **dialect)  # type: ignore[arg-type]
    width, line = 0, start + 1
    try:
        for row in reader:
            if any(map(str.strip, row)):
                width = width or max(n for n, cell in enumerate(row, 1) if cell.strip() or n == 1)
                if len(row) < width or any(map(str.strip, row[width:])):
                    raise InputError(
                        f"Line {line} has {len(row)} cells where the header has {width}. A cell that "
                        f"holds {delimiter!r} or a line break must be in double quotes."
                    )
                yield row[:width]
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"The row at line {line} has a stray or unclosed quotation mark ({error}). Double those inside a cell."
        ) from None
