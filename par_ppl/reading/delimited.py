"""CSV and its kin, and files with a text on each line.

Arrow's parser is several times as fast as Python's, but lets a stray quotation mark swallow rows. So it gets only
the pieces of a file whose marks are all in order. Python's reads the others, and says which line is at fault.
"""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from par_ppl.columns import Named
from par_ppl.errors import InputError
from par_ppl.reading.headers import HEADER_WITHIN, Header, find_header, is_tabular, table_of, under

DELIMITERS = "\t,;|"  # a lone column takes the first, which its texts are least likely to hold
DECLARED = re.compile(r'"?sep=(.)"?[,;\t]*$', re.IGNORECASE)  # a first line that Excel obeys
PIECE = 2**20  # characters
MOST_BREAKS = 1000  # in a cell, past which Python's parser looks for its end


class Layout(NamedTuple):
    header: Header
    delimiter: str
    quoted: bool = True


def tables(rewound: Callable[[], TextIO], named: Named, may_be_lines: bool) -> Iterator[pa.Table]:
    """`rewound` gives the text from its start, at each call."""
    csv.field_size_limit(2**31 - 1)
    head = list(itertools.islice(rewound(), HEADER_WITHIN))
    if (layout := _layout(head, named)) is None:
        return
    if may_be_lines and not _is_table(layout, head, named):
        for lines in itertools.batched(rewound(), 4096):
            yield table_of([[line.removesuffix("\n")] for line in lines], 1).rename_columns(["text"])
        return
    if layout.delimiter == "\t" and _is_unquoted(rewound, layout):
        layout = layout._replace(quoted=False)
    for table in _pieces(rewound(), layout):
        yield under(layout.header, pa.table(list(map(_unindented, table.columns)), table.column_names))


def _layout(head: list[str], named: Named) -> Layout | None:
    if declared := DECLARED.match(head[0].rstrip("\n")) if head else None:
        head = ["", *head[1:]]
    grids = {delimiter: _grid(head, delimiter) for delimiter in (declared[1] if declared else DELIMITERS)}
    found = [Layout(header, delimiter) for delimiter, rows in grids.items() if (header := find_header(rows, named))]
    if any(map(is_tabular, grids.values())):  # then a lone "Reviews" is a title, by whatever the lines are cut
        found = [layout for layout in found if len(layout.header.names) > 1] or found
    return min(found, key=lambda layout: layout.header.doubt, default=None)


def _grid(lines: list[str], delimiter: str) -> list[list[str]]:
    """A row for each line: blank, if the line continues a cell."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows: list[list[str]] = []
    for row in reader:
        rows += [row] + [[]] * (reader.line_num - len(rows) - 1)
    return rows


def _is_table(layout: Layout, head: list[str], named: Named) -> bool:
    """Spreadsheets save a table as .txt too. Where only texts are wanted, one that is the word "review" is a text."""
    header, wide = layout.header, len(layout.header.names) > 1
    if any(named.values()) or len(header.roles) > 1 or (header.roles and wide and layout.delimiter == "\t"):
        return True
    return len(named) > 1 and (bool(header.roles and not header.row) or is_tabular(_grid(head, layout.delimiter)))


def _is_unquoted(rewound: Callable[[], TextIO], layout: Layout) -> bool:
    """Many programs write TSV with no quoting. There a text that opens with a quotation mark would swallow lines."""
    lines = itertools.islice(rewound(), layout.header.row, None)
    widths = Counter(line.count("\t") for line in lines if line != "\n")
    try:
        rows = 1 + sum(map(len, _pieces(rewound(), layout)))
    except InputError:
        return True
    return len(widths) == 1 and 0 not in widths and widths.total() > rows  # in one column, any lines are equally wide


def _pieces(text: TextIO, layout: Layout) -> Iterator[pa.Table]:
    """The rows below the header."""
    reader = csv.reader(itertools.islice(text, layout.header.row, None), delimiter=layout.delimiter)
    next(reader)
    done = layout.header.row + reader.line_num
    while piece := _whole_rows(text, layout):
        table, lines = _by_arrow(piece, layout) or _by_python(piece, text, layout, done)
        done += lines
        yield table


def _whole_rows(text: TextIO, layout: Layout) -> bytes:
    """As far as the count of quotation marks can tell."""
    parts = [(text.read(PIECE) + text.readline()).encode()]
    marks = int(np.count_nonzero(np.frombuffer(parts[0], np.uint8) == ord('"'))) if layout.quoted else 0
    while marks % 2 and len(parts) < MOST_BREAKS and (line := text.readline()):
        parts.append(line.encode())
        marks += line.count('"')
    return b"".join(parts)


def _by_arrow(piece: bytes, layout: Layout) -> tuple[pa.Table, int] | None:
    """The rows, and how many lines they take; or None if anything is amiss."""
    codes, names = np.frombuffer(piece, np.uint8), [str(number) for number in range(len(layout.header.cells))]
    if not layout.delimiter.isascii() or (layout.quoted and not _marks_are_in_order(codes, layout.delimiter)):
        return None
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(piece),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(piece) + 1),
            pyarrow.csv.ParseOptions(
                delimiter=layout.delimiter, quote_char=layout.quoted and '"', newlines_in_values=True
            ),
            pyarrow.csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return None
    return table, int(np.count_nonzero(codes == ord("\n")))


def _marks_are_in_order(codes: np.ndarray, delimiter: str) -> bool:
    """Each quotation mark opens a cell, closes one, or is doubled."""
    marks, edges = np.flatnonzero(codes == ord('"')), list(f'{delimiter}\n"'.encode())
    beside = np.append(marks[::2] - 1, marks[1::2] + 1)
    return len(marks) % 2 == 0 and bool(np.isin(codes.take(beside, mode="clip"), edges).all())


def _by_python(piece: bytes, rest: Iterable[str], layout: Layout, done: int) -> tuple[pa.Table, int]:
    """As `_by_arrow`. The last row may run on into the `rest`."""
    lines, rows, line = io.StringIO(piece.decode()).readlines(), [], done + 1
    least, width, mark = len(layout.header.names), len(layout.header.cells), '"' if layout.quoted else None
    reader = csv.reader(
        itertools.chain(lines, rest), delimiter=layout.delimiter, quotechar=mark, skipinitialspace=True, strict=True
    )
    try:
        while reader.line_num < len(lines):
            row = next(reader)
            if any(map(str.strip, row)) and (len(row) < least or any(map(str.strip, row[width:]))):
                raise InputError(
                    f"Line {line} has {len(row)} cells where the header has {least}. A cell that "
                    f"holds {layout.delimiter!r} or a line break must be in double quotes."
                )
            rows += [row + [""] * (width - len(row))] if row else []
            line = done + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"The row at line {line} has a stray or unclosed quotation mark ({error}). Double those inside a cell."
        ) from None
    return table_of(rows, width), reader.line_num


def _unindented(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """People type a space after a comma."""
    return pc.ascii_ltrim(cells, " ") if pc.any(pc.starts_with(cells, " ")).as_py() else cells
