"""Files of reviews to data frames."""

import csv
import gzip
import io
import itertools
import json
import os
import urllib.parse
import urllib.request
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from par_ppl import columns
from par_ppl.errors import InputError

type Lines = Callable[[], Iterator[str]]

DELIMITERS = ",\t;|"
HEADER_WITHIN = 30  # lines; exports often have a title above the header
TITLE_WITHIN = 4  # lines above a header, in which a lone "Reviews" is its title and not a header itself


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


def read_table(
    source: str | os.PathLike[str], named: Mapping[str, str | None], encoding: str, required: Iterable[str] = ()
) -> pd.DataFrame:
    """As `read_reviews`, but only the roles in `named` are looked for."""
    [frame] = read_blocks(source, named, encoding, required)
    return frame


def read_blocks(
    source: str | os.PathLike[str],
    named: Mapping[str, str | None],
    encoding: str,
    required: Iterable[str],
    size: int | None = None,
) -> Iterator[pd.DataFrame]:
    """As `read_table`, `size` rows at a time. Where only text is wanted, a .txt file has one on each line."""
    done = 0
    try:
        with _opened(os.fspath(source)) as (file, suffix):
            frames = _parse(file, suffix, named, encoding, size)
            if (first := next(frames, None)) is None or first.empty:
                raise InputError("It has no rows.")
            for frame in itertools.chain([first], frames):
                yield columns.standardise(frame, named, required, roles=named)
                done += len(frame)
        return
    except UnicodeError as error:
        problem = f"It is not {encoding} text ({error}). Give its --encoding, such as cp1252, cp949 or utf-16."
    except OSError as error:
        problem = f"{error.strerror or error}."
    except (InputError, EOFError, LookupError, zlib.error, pa.ArrowException) as error:
        problem = str(error)
    problem += f" Data rows count from the file's row {done + 1:,}." if done and "data row" in problem else ""
    raise InputError(f"Cannot read {source}. {problem}")


@contextmanager
def _opened(source: str) -> Iterator[tuple[Any, str]]:
    """The uncompressed content, as a file that can be read twice; and the suffix that tells its format."""
    is_url = source.startswith(("http://", "https://"))
    name = PurePath((urllib.parse.urlparse(source).path if is_url else source).lower())
    with urllib.request.urlopen(source, timeout=60) if is_url else Path(source).expanduser().open("rb") as stream:
        file = stream if stream.seekable() else io.BytesIO(stream.read())
        yield (gzip.open(file), PurePath(name.stem).suffix) if name.suffix == ".gz" else (file, name.suffix)  # noqa: SIM115


def _parse(
    file: Any, suffix: str, named: Mapping[str, str | None], encoding: str, size: int | None
) -> Iterator[pd.DataFrame]:
    if suffix in (".parquet", ".pq"):
        yield from _parse_parquet(file, size)
        return
    if suffix not in (".csv", ".tsv", ".tab", ".txt", "", ".json", ".jsonl", ".ndjson"):
        raise InputError(f"{suffix} is not a known format. Use .csv, .tsv, .jsonl or .parquet.")
    text = io.TextIOWrapper(file, encoding, newline="")

    def lines() -> Iterator[str]:
        """From the start, at each call."""
        text.seek(0)
        return itertools.chain([text.readline().removeprefix("\ufeff")], text)

    header = None
    if "json" in suffix:
        rows: Iterator[Any] = _json_records(lines)
    elif suffix in (".txt", "") and named == {"text": None} and not _has_tabbed_header(next(lines())):
        header, rows = ["text"], ([line.rstrip("\r\n")] for line in lines() if line)
    else:
        rows = _delimited_rows(lines, named)
        header = [name.strip() for name in next(rows, [])]
    while block := list(itertools.islice(rows, size)):
        yield pd.DataFrame(block, columns=header, dtype="str" if header else None)


def _has_tabbed_header(line: str) -> bool:
    """Spreadsheets save a table with tabs as .txt."""
    return "\t" in line and columns.count_recognised(line.split("\t"), {}) > 0


def _parse_parquet(file: Any, size: int | None) -> Iterator[pd.DataFrame]:
    if size:
        batches = pq.ParquetFile(file, pre_buffer=False).iter_batches(size)
        yield from (batch.to_pandas(ignore_metadata=True, integer_object_nulls=True) for batch in batches)
    else:
        frame = pd.read_parquet(file, dtype_backend="numpy_nullable")
        yield frame.reset_index(drop=not any(frame.index.names))


def _json_records(lines: Lines) -> Iterator[dict[str, object]]:
    """One object a line, or one array of objects."""
    # Numbers stay as typed: ids such as 1.10, or of 20 digits, would not survive as floats.
    decode = json.JSONDecoder(parse_int=str, parse_float=str, strict=False).decode
    is_array = next(filter(str.strip, lines()), "").lstrip().startswith("[")
    for number, line in enumerate(["".join(lines())] if is_array else lines(), 1):
        if not line.strip():
            continue
        try:
            for record in decode(line) if is_array else [decode(line)]:
                yield {key: columns.whole_characters(value) for key, value in record.items()}
        except (json.JSONDecodeError, AttributeError, RecursionError):
            where = "It is not an array of JSON objects" if is_array else f"Line {number} is not a JSON object"
            raise InputError(f"{where}. Each object must hold one whole review.") from None


def _delimited_rows(lines: Lines, named: Mapping[str, str | None]) -> Iterator[list[str]]:
    """The header, then the rows. A header that repeats, as in files that were joined, is passed over."""
    csv.field_size_limit(2**31 - 1)
    start, delimiter = _find_header(list(itertools.islice(lines(), HEADER_WITHIN)), named)
    quoting = csv.QUOTE_NONE if delimiter == "\t" and _is_unquoted(lines, start) else csv.QUOTE_MINIMAL
    rows = _rows(lines(), start, delimiter, quoting)
    for header in itertools.islice(rows, 1):
        yield header
        yield from (row for row in rows if row != header)


def _is_unquoted(lines: Lines, start: int) -> bool:
    """Many programs write TSV with no quoting. There a text that opens with a quotation mark would swallow lines."""
    widths = Counter(line.count("\t") for line in itertools.islice(lines(), start, None) if line.strip())
    try:
        rows = sum(1 for _ in _rows(lines(), start, "\t", csv.QUOTE_MINIMAL))
    except InputError:
        return True
    return len(widths) == 1 and 0 not in widths and widths.total() > rows  # in one column, any lines are equally wide


def _find_header(lines: list[str], named: Mapping[str, str | None]) -> tuple[int, str]:
    """The first line that names two known columns (or one, if no more is wanted), or else that has a delimiter."""
    candidates = []
    for (number, line), delimiter in itertools.product(enumerate(lines), DELIMITERS):
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
        unknown = columns.count_recognised(cells, named) < min(len(named), 2)
        lateness = number + (len(cells) < 2) * (HEADER_WITHIN if unknown else TITLE_WITHIN)
        candidates.append((unknown, lateness, number, -len(cells), delimiter))
    *_, number, _, delimiter = min(candidates, default=(0, 0, ","))
    return number, delimiter


def _rows(lines: Iterable[str], start: int, delimiter: str, quoting: int) -> Iterator[list[str]]:
    """The header and each row that is not blank, all of one width."""
    dialect = {"delimiter": delimiter, "quoting": quoting, "skipinitialspace": True, "strict": True}
    reader = csv.reader(itertools.islice(lines, start, None), **dialect)  # type: ignore[arg-type]
    width, line = 0, start + 1
    try:
        for row in reader:
            if any(map(str.strip, row)) or (width == 1 and row == [""]):  # "" is the empty cell of a lone column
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
