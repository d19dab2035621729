"""Where a grid of cells has its header, and which of the rows below it are data."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from par_ppl import columns
from par_ppl.columns import Named

HEADER_WITHIN = 50  # rows; exports often have a title and a summary above the header
TITLE_WITHIN = 4  # rows above a header, in which a lone "Reviews" is its title and not a header itself


class Header(NamedTuple):
    row: int
    cells: list[str]
    roles: set[str]
    """Those of the cells that have a usual name, or one that the user gave."""

    @property
    def names(self) -> list[str]:
        """Up to the last column that has one."""
        last = max((number for number, cell in enumerate(self.cells, 1) if cell), default=1)
        return [cell or f"column {number}" for number, cell in enumerate(self.cells[:last], 1)]

    @property
    def doubt(self) -> tuple[int, int, int]:
        """The least is the header: it names most roles, then comes first, then is widest."""
        filled = _filled(self.cells)
        lateness = self.row + (filled < 2) * (TITLE_WITHIN if self.roles else HEADER_WITHIN)
        return -len(self.roles), lateness, -filled


def find_header(rows: Sequence[Sequence[str]], named: Named) -> Header | None:
    found = []
    for number, row in enumerate(rows):
        if filled := _filled(row):
            is_title = filled == 1 and is_tabular(rows[number + 1 :])
            roles = set() if is_title else columns.roles_among(row, named)
            found.append(Header(number, [cell.strip() for cell in row], roles))
    return min(found, key=lambda header: header.doubt, default=None)


def is_tabular(rows: Sequence[Sequence[str]]) -> bool:
    """Whether nearly all have the same few cells, as lines of prose that are cut at their commas do not."""
    widths = Counter(filter(None, map(_filled, rows)))
    return any(width > 1 and count >= max(3, 0.8 * widths.total()) for width, count in widths.items())


def table_of(rows: Sequence[Sequence[str]], width: int) -> pa.Table:
    cells = [pa.array([row[number] for row in rows], pa.large_string()) for number in range(width)]
    return pa.table(cells, [str(number) for number in range(width)])


def under(header: Header, table: pa.Table) -> pa.Table:
    """Named, less blank rows and repeats of the header, as in files that were joined. A lone column keeps all."""
    table = table.select(range(len(header.names)))
    if table.num_columns > 1:
        table = _without(table, lambda number, cells: pc.equal(pc.utf8_trim(cells, " \ufeff"), header.cells[number]))
        table = _without(table, lambda _, cells: pc.or_(pc.equal(cells, ""), pc.utf8_is_space(cells)))
    return table.rename_columns(header.names)


def _without(table: pa.Table, matches: Callable[[int, pa.ChunkedArray], pa.ChunkedArray]) -> pa.Table:
    """The rows whose cells all match. The shortest column nearly always shows that there are none."""
    found = True
    for number in sorted(range(table.num_columns), key=lambda number: table[number].nbytes):
        found = pc.and_(found, matches(number, table[number]))
        if not pc.any(found).as_py():
            return table
    return table.filter(pc.invert(found))


def _filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)
