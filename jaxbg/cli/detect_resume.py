"""Where a resumed run carries on, so that it adds to earlier results and replaces none."""

import argparse
import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from jaxbg.cli.locks import is_taken


def _names(path: Path) -> Iterator[Path]:
    yield path
    for n in itertools.count(2):
        yield (
            path.with_name(f"{path.name}_{n}")
            if path.is_dir()
            else path.with_stem(f"{path.stem}_{n}")
        )


def free_name(path: Path) -> Path:
    """`path`, or else `NAME_2`, `NAME_3` and so on, for what cannot be appended to."""
    return next(itertools.filterfalse(is_taken, _names(path)))


def used_names(path: Path) -> list[Path]:
    """The names that `free_name` gave to earlier runs."""
    return list(itertools.takewhile(is_taken, _names(path)))


def adds_to_outputs(args: argparse.Namespace) -> bool:
    """Scoring against a frozen state resumes nothing, so there `--overwrite` still replaces."""
    return bool(args.load_state) and not (args.freeze and args.overwrite)


def last_number(folder: Path | None, pattern: str) -> int:
    """The highest number that `pattern`'s group finds in the names in a folder, or 0."""
    names = (path.name for path in folder.iterdir()) if folder and folder.is_dir() else ()
    return max(
        (int(found[1]) for name in names if (found := re.fullmatch(pattern, name))), default=0
    )
