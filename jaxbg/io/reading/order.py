"""The order of file names: numbers by their value, with or without a decimal point."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from natsort import natsort_keygen, ns

# Two runs of digits around a point. Three or more are a date or a version.
_DOTTED = re.compile(r"(?<!\d)(?<!\d\.)(\d+)\.(\d+)(?!\.?\d)")
_UNIX_TIME_DIGITS = 9
_natural = natsort_keygen(alg=ns.IGNORECASE)


def in_order(paths: Iterable[Path]) -> list[Path]:
    """Files in natural order, with those of a folder before those of its subfolders."""
    paths = list(paths)
    names = {path: (path.parent / path.stem).as_posix() for path in paths}
    alike: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for name in names.values():
        for match in _DOTTED.finditer(name):
            alike[_place(match)].append((match[1], match[2]))
    widths = {
        place: max(len(after) for _, after in numbers)
        for place, numbers in alike.items()
        if _are_decimals(numbers)
    }

    def padded(match: re.Match[str]) -> str:
        return f"{match[1]}.{match[2].ljust(widths.get(_place(match), 0), '0')}"

    def key(path: Path) -> tuple[object, ...]:
        *folders, stem = _DOTTED.sub(padded, names[path]).split("/")
        # Folders such as "a" and "A" sort alike, but their files must not be interleaved.
        parents = [(_natural(folder), folder) for folder in folders]
        return parents, _natural(stem), _natural(path.suffix), path.name

    return sorted(paths, key=key)


def _place(match: re.Match[str]) -> str:
    """What leads up to a number. Numbers in one place mean the same in every name."""
    return re.sub(r"\d+", "0", match.string[: match.start()])


def _are_decimals(numbers: list[tuple[str, str]]) -> bool:
    """Whether 1.25 comes before 1.5, as times do, or after it, as a camera's 25th picture does."""
    befores, afters = {before for before, _ in numbers}, {after for _, after in numbers}
    shortest = min(map(len, afters))
    if any(len(after) > shortest and after.startswith("0") for after in afters):
        return True  # A count is not padded to more digits than its neighbours have.
    if any(len(after) > shortest and after.endswith("0") for after in afters):
        return False  # Nor is a fraction.
    return len(befores) > 1 or befores == {"0"} or len(min(befores)) >= _UNIX_TIME_DIGITS
