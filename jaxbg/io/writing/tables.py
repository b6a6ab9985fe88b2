"""Rows written to a text file as they come, so that it is whole at any moment."""

import csv
import io
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self

from jaxbg._base.errors import JaxbgError
from jaxbg._base.files import naming_errors

TABLE_SUFFIXES = (".csv", ".jsonl")
MOT_SUFFIX = ".txt"
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def check_table_suffix(path: Path, suffixes: Sequence[str] = TABLE_SUFFIXES) -> None:
    if path.suffix.lower() not in suffixes:
        raise JaxbgError(f"{path}: a table's name must end in {' or '.join(suffixes)}")


def json_line(columns: Sequence[str], row: Sequence[Any]) -> str:
    cells = dict(zip(columns, map(_rounded, row), strict=True))
    return json.dumps(cells, ensure_ascii=False) + "\n"


def encoded(text: str) -> bytes:
    """As UTF-8, which a file's name need not be."""
    return text.encode(errors="backslashreplace")


def _rounded(cell: Any) -> Any:
    return round(cell, 3) if isinstance(cell, float) else cell


def _joined(cells: Iterable[Any], delimiter: str) -> str:
    line = io.StringIO()
    csv.writer(line, delimiter=delimiter).writerow(cells)
    return line.getvalue()


def _csv_cell(cell: Any) -> Any:
    if isinstance(cell, tuple | list):  # CSV's own quoting keeps a ";" within an item apart.
        cell = _joined(cell, ";").removesuffix("\r\n")
    # A spreadsheet would run such text as a formula; the quote keeps it text.
    is_formula = isinstance(cell, str) and cell.startswith(_FORMULA_STARTS)
    return f"'{cell}" if is_formula else _rounded(cell)


def _csv_line(cells: Iterable[Any]) -> str:
    return _joined(map(_csv_cell, cells), ",")


class _LineWriter:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._file = self.path.open("wb", buffering=0)

    def close(self) -> None:
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _append(self, lines: str) -> None:
        data, written = encoded(lines), 0
        with naming_errors(self.path):
            try:
                while written < len(data):
                    written += self._file.write(data[written:])
            except OSError:
                if written:  # A full disk must not leave half a row.
                    self._file.truncate(self._file.seek(-written, io.SEEK_CUR))
                raise


class TableWriter(_LineWriter):
    """A .csv or .jsonl file with the given columns. Use it in a `with` block.

    In CSV, the items of a list or tuple share a cell, parted by ";".
    """

    def __init__(self, path: str | Path, columns: Sequence[str]) -> None:
        check_table_suffix(Path(path))
        super().__init__(path)
        self.columns = columns
        self._is_csv = self.path.suffix.lower() == ".csv"
        if self._is_csv:
            self._append(_csv_line(columns))

    def write(self, rows: Iterable[Sequence[Any]]) -> None:
        self._append(
            "".join(_csv_line(r) if self._is_csv else json_line(self.columns, r) for r in rows)
        )


class MotWriter(_LineWriter):
    """Tracked boxes in MOTChallenge's text format. Use it in a `with` block."""

    def write(self, position: int, objects: Iterable[tuple[int, Sequence[int]]]) -> None:
        """Add the (track id, `Box`) pairs of one frame. `position` counts frames from 0."""
        # The format counts frames and pixels from 1. It ends with a confidence and a place in 3D.
        self._append(
            "".join(
                f"{position + 1},{track},{x + 1},{y + 1},{width},{height},1,-1,-1,-1\n"
                for track, (x, y, width, height, *_) in objects
            )
        )
