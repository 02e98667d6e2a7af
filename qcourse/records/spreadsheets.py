"""Read the rows of a CSV file or an Excel workbook, as text, and write those of a CSV file."""

import csv
import io
import json
import re
import zipfile
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from qcourse.errors import CourseError

MAX_SHEET_BYTES = 50 << 20  # for a workbook, when it is unzipped
MAX_ROWS = 100_000
MAX_ROWS_ABOVE_HEADING = 20
SAVE_AS = "In Excel, choose Save As and the format CSV UTF-8 or .xlsx."

Row = list[str]


def _worksheets(path: Path) -> Iterator[Iterator[Row]]:
    import openpyxl  # which is slow to import

    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_SHEET_BYTES:
            raise CourseError(f"{path} unpacks to more than {MAX_SHEET_BYTES >> 20} MB.")
    for sheet in openpyxl.load_workbook(io.BytesIO(path.read_bytes()), True, data_only=True):
        sheet.reset_dimensions()  # which some programs state wrongly
        yield (["" if cell is None else str(cell) for cell in row] for row in sheet.values)


def tables_in(path: Path) -> list[list[Row]]:
    """Each way to read the file, without blank rows: every worksheet, or every delimiter."""
    if path.stat().st_size > MAX_SHEET_BYTES:
        raise CourseError(f"{path} is larger than {MAX_SHEET_BYTES >> 20} MB.")
    csv.field_size_limit(MAX_SHEET_BYTES)  # a comment can be long
    try:
        if (data := path.read_bytes()).startswith((b"PK\3\4", b"\xd0\xcf")):
            readers = _worksheets(path)
        else:
            text = data.decode(json.detect_encoding(data))
            readers = (csv.reader(io.StringIO(text, newline=""), delimiter=d) for d in ",;\t")
        filled = ((row for row in reader if "".join(row).strip()) for reader in readers)
        tables = [list(islice(rows, MAX_ROWS + 1)) for rows in filled]
    except UnicodeDecodeError:
        raise CourseError(
            f"{path} is not in UTF-8, so its names cannot be read. {SAVE_AS}"
        ) from None
    except (zipfile.BadZipFile, csv.Error, KeyError, ValueError, SyntaxError, OSError) as error:
        raise CourseError(f"{path} is no table that can be read: {error}. {SAVE_AS}") from None
    if any(len(table) > MAX_ROWS for table in tables):
        raise CourseError(f"{path} has more than {MAX_ROWS:,} rows.")
    return tables


def as_csv(rows: Iterable[Iterable[object]], is_all_quoted: bool = False) -> bytes:
    quoting: Any = csv.QUOTE_ALL if is_all_quoted else csv.QUOTE_MINIMAL
    csv.writer(out := io.StringIO(), quoting=quoting).writerows(rows)
    return out.getvalue().encode()


def whole_number(text: str) -> str:
    """An id as the LMS wrote it, which a spreadsheet may have taken for a quantity."""
    if re.fullmatch(r"\d(?:[.,]\d+)?E\+\d+", text := text.strip(), re.I):
        raise CourseError(
            f"The spreadsheet has rounded an id to {text}. Download the sheet again, and use it "
            "without opening it."
        )
    found = re.fullmatch(r"(\d+|\d{1,3}(?:[., \xa0]\d{3})+)(?:[.,]0{1,2})?", text)
    return re.sub(r"\D", "", found[1]) if found else text
