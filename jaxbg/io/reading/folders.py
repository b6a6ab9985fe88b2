"""The files below a folder or matched by a glob, and an account of what is passed over."""

import glob
import logging
import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

_NAMES_SHOWN = 5

_log = logging.getLogger(__name__)


def is_glob(name: str) -> bool:
    return glob.escape(name) != name


class Search:
    """One search of a folder or a glob. Names that start with a dot are left out quietly."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._is_folder = os.path.isdir(name)  # noqa: PTH112 (it never raises)
        self._entered: set[str] = set()
        self._passed: dict[str, dict[Path, None]] = defaultdict(dict)

    def files(self) -> Iterator[Path]:
        """Every file, once. Broken links are among them, to be reported when they are read."""
        return self._below(Path(self._name)) if self._is_folder else self._matches()

    def pass_over(self, path: Path, why: str) -> None:
        self._passed[why][path] = None

    def warn(self) -> None:
        """Name what was passed over, in a line for each reason."""
        for why, paths in self._passed.items():
            # A rare kind comes first: it may be a recording among a thousand sidecar files.
            kinds: dict[str, list[Path]] = defaultdict(list)
            for path in sorted(paths):
                kinds[path.suffix.lower()].append(path)
            groups = sorted(kinds.values(), key=len)
            names = [name for group in groups[: 2 * _NAMES_SHOWN] for name in self._names(group)]
            if rest := sum(map(len, groups[2 * _NAMES_SHOWN :])):
                names.append(f"and {rest:,} of other kinds")
            _log.warning(f"{self._name}: passed over {', '.join(names)} ({why})")

    def _names(self, kind: list[Path]) -> list[str]:
        shown = kind if len(kind) <= _NAMES_SHOWN else kind[:1]
        names = [str(path.relative_to(self._name) if self._is_folder else path) for path in shown]
        return names if shown is kind else [f"{names[0]} and {len(kind) - 1:,} more like it"]

    def _below(self, top: Path) -> Iterator[Path]:
        def unreadable(error: OSError) -> None:
            self.pass_over(Path(error.filename), f"cannot be read: {error.strerror}")

        links: list[Path] = []
        roots = [top]
        while roots:
            for folder, children, files in os.walk(roots.pop(), onerror=unreadable):
                if not self._enter(Path(folder)):
                    children.clear()
                    continue
                children[:] = sorted(name for name in children if not name.startswith("."))
                links += filter(os.path.islink, (Path(folder, name) for name in children))
                yield from (Path(folder, name) for name in files if not name.startswith("."))
            # Links come last, so that a folder is read under its own name if it has one here.
            while links:
                link = links.pop()
                if link.parent.resolve().is_relative_to(link.resolve()):
                    self.pass_over(link, "a link to a folder above it")
                else:
                    roots.append(link)

    def _enter(self, folder: Path) -> bool:
        real = os.path.realpath(folder)
        if real in self._entered:
            self.pass_over(folder, "a folder that is read under another name")
            return False
        self._entered.add(real)
        return True

    def _matches(self) -> Iterator[Path]:
        pattern = Path(self._name)
        for way in pattern.parents:  # `glob` says nothing of the folders that it cannot list.
            if is_glob(str(way)) or is_glob(pattern.parts[len(way.parts)]):
                for folder in _glob(f"{way}{os.sep}"):
                    if not os.access(folder, os.R_OK):
                        self.pass_over(folder, "cannot be read: Permission denied")
        searched: set[Path] = set()
        is_new: dict[Path, bool] = {}
        for path in sorted(_glob(self._name), key=lambda path: (len(path.parts), path)):
            is_hidden = path.name.startswith(".") and not os.path.isdir(path)  # noqa: PTH112
            if is_hidden or not searched.isdisjoint(path.parents):
                continue
            if os.path.isdir(path):  # noqa: PTH112
                searched.add(path)
                yield from self._below(path)
                continue
            if path.parent not in is_new:
                is_new[path.parent] = self._enter(path.parent)
            if is_new[path.parent]:
                yield path


def _glob(pattern: str) -> set[Path]:
    return set(map(Path, glob.glob(pattern, recursive=True)))  # noqa: PTH207
