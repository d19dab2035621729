"""A sheet of Excel or OpenDocument, as the table that its CSV would be."""

import datetime
import zipfile
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

import pyarrow as pa
from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    MergedCellsNotSupported,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from par_ppl.columns import Named
from par_ppl.errors import InputError
from par_ppl.reading.headers import HEADER_WITHIN, Header, find_header, table_of, under
from par_ppl.reading.opening import Content, ambiguous, chosen

ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def workbook_table(content: Content, named: Named) -> pa.Table:
    try:
        book = CalamineWorkbook.from_filelike(content.file)
        sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        if content.sheet is None:
            names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        else:
            names = [chosen([sheet.name for sheet in sheets], content.sheet, "sheet")]
        grids = {name: _grid(book, name, content.file) for name in names}
    except PasswordError:
        raise InputError("It has a password. Save it without one.") from None
    except (CalamineError, ElementTree.ParseError) as error:
        raise InputError(f"It is not a workbook that can be read ({error}). Save its table as .xlsx or .csv.") from None
    headers = {name: header for name, rows in grids.items() if (header := find_header(rows[:HEADER_WITHIN], named))}
    if not headers:
        return pa.table({})
    header = headers[name := _of_reviews(headers)]
    return under(header, table_of(grids[name][header.row + 1 :], len(header.names)))


def _of_reviews(headers: dict[str, Header]) -> str:
    """Other sheets are often notes, or summaries of the ratings."""
    likeliest = ([name for name, header in headers.items() if role in header.roles] for role in ("text", "rating"))
    names = next(filter(None, likeliest), list(headers))
    if len(names) > 1:
        raise ambiguous(names, "sheet")
    return names[0]


def _grid(book: CalamineWorkbook, name: str, file: Any) -> list[list[str]]:
    """A cell that is merged down a column, as an item's name over its reviews may be, is in each of its rows."""
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), list(_merged_in_ods(file, name))
    rows = [[cell if type(cell) is str else _as_typed(cell) for cell in row] for row in sheet.to_python()]
    top, left = sheet.start or (0, 0)
    for (first, column), (last, _) in merged:
        if 0 <= first - top < len(rows) and 0 <= column - left < sheet.width:
            for row in rows[first - top + 1 : last - top + 1]:
                row[column - left] = rows[first - top][column - left]
    return rows


def _merged_in_ods(file: Any, name: str) -> Iterator[tuple[tuple[int, int], tuple[int, int]]]:
    """The top and bottom cells of each merge, which calamine tells only for Excel."""

    def number(node: ElementTree.Element, of: str) -> int:
        return int(count) if (count := node.get(f"{ODS}number-{of}", "")).isdecimal() else 1

    sheet, row = None, 0
    with zipfile.ZipFile(file) as archive, archive.open("content.xml") as xml:
        for event, node in ElementTree.iterparse(xml, ("start", "end")):
            if (event, node.tag) == ("start", f"{ODS}table"):
                sheet, row = node.get(f"{ODS}name"), 0
            elif (event, node.tag) == ("end", f"{ODS}table-row"):
                column = 0
                for cell in node if sheet == name else ():
                    if (rows := number(cell, "rows-spanned")) > 1:
                        yield (row, column), (row + rows - 1, column)
                    column += number(cell, "columns-repeated")
                row += number(node, "rows-repeated")
                node.clear()


def _as_typed(cell: Any) -> str:
    if isinstance(cell, float):
        return f"{cell:.15G}"  # a spreadsheet keeps 15 digits, so a longer id shows that it was rounded
    return cell.isoformat() if isinstance(cell, datetime.date) else str(cell)
