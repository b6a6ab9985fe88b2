"""Rows written to CSV or JSON Lines as they come, so that the file is whole at any moment."""

import csv
import io
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self

from jaxbg._base.errors import JaxbgError
from jaxbg._base.files import naming_errors

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def check_table_suffix(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".jsonl"):
        raise JaxbgError(f"{path}: a table's name must end in .csv or .jsonl")


def _csv_line(cells: Iterable[Any]) -> str:
    line = io.StringIO()
    # A spreadsheet would run such text as a formula; the quote keeps it text.
    csv.writer(line).writerow(
        f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell
        for cell in cells
    )
    return line.getvalue()


class TableWriter:
    """A .csv or .jsonl file with the given columns. Use it in a `with` block."""

    def __init__(self, path: str | Path, columns: Sequence[str]) -> None:
        self.path, self.columns = Path(path), columns
        check_table_suffix(self.path)
        self._is_csv = self.path.suffix.lower() == ".csv"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._file = self.path.open("wb", buffering=0)
        if self._is_csv:
            self._append(_csv_line(columns))

    def write(self, rows: Iterable[Sequence[Any]]) -> None:
        self._append("".join(self._line(row) for row in rows))

    def close(self) -> None:
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _line(self, row: Sequence[Any]) -> str:
        cells = [round(cell, 3) if isinstance(cell, float) else cell for cell in row]
        if self._is_csv:
            return _csv_line(cells)
        return json.dumps(dict(zip(self.columns, cells, strict=True)), ensure_ascii=False) + "\n"

    def _append(self, lines: str) -> None:
        data, written = lines.encode(errors="backslashreplace"), 0
        with naming_errors(self.path):
            try:
                while written < len(data):
                    written += self._file.write(data[written:])
            except OSError:
                if written:  # A full disk must not leave half a row.
                    self._file.truncate(self._file.seek(-written, io.SEEK_CUR))
                raise
