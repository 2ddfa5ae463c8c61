"""The cells of a workbook as text, and columns as a workbook."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from html import escape
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

MOST_ROWS = 1 << 20
MOST_COLUMNS = 16_384
EMPTY_CELL, NUMBER_CELL = "<c/>", "<c><v>{}</v></c>"

_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main"'
_ROLES = f"{_SCHEMAS}/officeDocument/2006/relationships"
_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml"
_RELATIONSHIP = (
    f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">'
    f'<Relationship Id="rId1" Type="{_ROLES}/{{}}" Target="{{}}"/></Relationships>'
)
_SHEET = "xl/worksheets/sheet1.xml"
_PARTS = {  # the least that ECMA-376 asks of a workbook, besides its sheet
    "[Content_Types].xml": f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
    '<Default Extension="rels" '
    'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
    f'<Override PartName="/xl/workbook.xml" ContentType="{_TYPE}.sheet.main+xml"/>'
    f'<Override PartName="/{_SHEET}" ContentType="{_TYPE}.worksheet+xml"/></Types>',
    "_rels/.rels": _RELATIONSHIP.format("officeDocument", "xl/workbook.xml"),
    "xl/_rels/workbook.xml.rels": _RELATIONSHIP.format("worksheet", "worksheets/sheet1.xml"),
    "xl/workbook.xml": f'<workbook {_MAIN} xmlns:r="{_ROLES}"><sheets>'
    '<sheet name="Sheet1" sheetId="1" r:id="rId1"/></sheets></workbook>',
}
_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def sheet_rows(sheet: Any) -> Iterator[list[str]]:
    """The rows of an openpyxl sheet, each up to its last filled cell."""
    sheet.reset_dimensions()  # some writers state them wrongly
    for row in sheet.iter_rows(values_only=True):
        cells = [_cell_text(value, sheet.parent.epoch) for value in row]
        while cells and not cells[-1]:  # cells with a style and nothing else
            cells.pop()
        yield cells


def _cell_text(value: object, epoch: datetime) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, datetime) and value - epoch < timedelta(days=60):
        from openpyxl.utils.datetime import to_excel

        value = timedelta(days=to_excel(value, epoch))  # a time of day that ran past 24 hours
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(abs(value).total_seconds(), 6), 60)
        sign = "-" if value < timedelta() else ""
        return f"{sign}{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    return "" if value is None else str(value)


def text_cell(text: str) -> str:
    """A cell that holds text, which no spreadsheet takes for a formula."""
    shown = escape(_NOT_XML.sub(lambda found: ascii(found[0])[1:-1], text), quote=False)
    return f'<c t="inlineStr"><is><t xml:space="preserve">{shown}</t></is></c>'


def write_workbook(path: Path, rows: Iterable[str], size: tuple[int, int]) -> None:
    """One sheet of `size` rows and columns, from each row's XML.

    openpyxl and XlsxWriter build each cell on its own, and take 7 to 20 times as long.
    """
    with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name, text in _PARTS.items():
            with archive.open(name, "w") as part:
                part.write(text.encode())
        with archive.open(_SHEET, "w") as sheet:
            extent = f'<dimension ref="A1:{_letters(max(size[1], 1))}{size[0]}"/>'
            sheet.write(f"<worksheet {_MAIN}>{extent}<sheetData>".encode())
            for number, row in enumerate(rows, 1):
                sheet.write(f'<row r="{number}">{row}</row>'.encode())
            sheet.write(b"</sheetData></worksheet>")


def _letters(column: int) -> str:
    """A column's name: A for 1, and AA for 27."""
    return _letters((column - 1) // 26) + chr(ord("A") + (column - 1) % 26) if column else ""
