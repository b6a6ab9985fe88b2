"""Rows written to a text file as they come, so that it is whole at any moment."""

import contextlib
import csv
import io
import json
from collections.abc import Generator, Iterable, Sequence
from pathlib import Path
from typing import Any, Self

from jaxbg._base.errors import JaxbgError
from jaxbg._base.files import naming_errors

TABLE_SUFFIXES = (".csv", ".jsonl")
MOT_SUFFIX = ".txt"
# This many columns tell one kind of table from another.
_FIRST_COLUMNS = 3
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


def existing_columns(path: Path, columns: Sequence[str]) -> Sequence[str]:
    """The columns of a table that is to be added to. It must be a table of the same kind."""
    with contextlib.closing(_records(path)) as records:
        found = list(next(records, columns))
    # Later releases only add columns, and so may users.
    if missing := [name for name in columns[:_FIRST_COLUMNS] if name not in found]:
        raise JaxbgError(
            f"{path} cannot be added to, because it has no column '{missing[0]}'; if it is "
            "another table, or a spreadsheet has changed its separator, choose another name"
        )
    return found


def highest(path: Path, column: str) -> int:
    """The largest number in a table's column, or 0."""
    cells = (str(record.get(column)) for record in _records(path))
    return max((int(cell) for cell in cells if cell.isdecimal()), default=0)


def _records(path: Path) -> Generator[dict[str, Any]]:
    """A table's rows. Those of a CSV file start with its header, in case there are no others."""
    if not path.exists():
        return
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        try:
            if path.suffix.lower() == ".csv":
                rows = csv.DictReader(file)
                yield from [dict.fromkeys(rows.fieldnames)] if rows.fieldnames else []
                yield from rows
            else:
                yield from (dict(json.loads(line)) for line in file if line.strip())
        except (csv.Error, TypeError, ValueError) as error:
            raise JaxbgError(
                f"{path} cannot be added to, because it is damaged ({error})"
            ) from None


class _LineWriter:
    def __init__(self, path: str | Path, append: bool = False) -> None:
        self.path = Path(path)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._file = self.path.open("a+b" if append else "wb", buffering=0)
        self._is_new = not (append and self._file.seek(0, io.SEEK_END))
        if not self._is_new:
            self._file.seek(-1, io.SEEK_END)
            self._append("\n" * (self._file.read(1) != b"\n"))  # An editor may have dropped it.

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

    In CSV, the items of a list or tuple share a cell, parted by ";". With `append`, rows follow
    those that the file has. A CSV file then keeps its own columns, which may be fewer.
    """

    def __init__(self, path: str | Path, columns: Sequence[str], append: bool = False) -> None:
        check_table_suffix(Path(path))
        kept = existing_columns(Path(path), columns) if append else columns
        self._order = [columns.index(name) if name in columns else None for name in kept]
        super().__init__(path, append)
        self.columns = columns
        self._is_csv = self.path.suffix.lower() == ".csv"
        if self._is_csv and self._is_new:
            self._append(_csv_line(columns))

    def write(self, rows: Iterable[Sequence[Any]]) -> None:
        self._append("".join(map(self._line, rows)))

    def _line(self, row: Sequence[Any]) -> str:
        if self._is_csv:
            return _csv_line(None if index is None else row[index] for index in self._order)
        return json_line(self.columns, row)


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
