"""Keeping a run's outputs to itself."""

import contextlib
import itertools
from collections.abc import Iterator
from pathlib import Path

import filelock

from jaxbg._base.errors import JaxbgError
from jaxbg._base.files import naming_errors

_LOCK = ".jaxbg.lock"


def is_taken(path: Path) -> bool:
    """Whether there is a file, or a folder with files in it. One output may lie within another."""
    if path.is_dir():
        return any(map(is_taken, path.iterdir()))
    return path.is_file() and not path.name.endswith(_LOCK)


@contextlib.contextmanager
def claiming(path: Path, is_folder: bool) -> Iterator[None]:
    """Refuse an output that another run is writing. The claim ends with the process."""
    real = path.resolve()
    marker = real / _LOCK if is_folder else real.with_name(f".{real.name}{_LOCK}")
    lock = filelock.FileLock(marker)
    made = list(itertools.takewhile(lambda folder: not folder.exists(), marker.parents))
    with naming_errors(path):
        marker.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            raise JaxbgError(
                f"{path} is being written by another run; choose another name"
            ) from None
    try:
        yield
    finally:
        lock.release()
        with contextlib.suppress(OSError):  # A folder that holds results stays.
            marker.unlink(missing_ok=True)
            for folder in made:
                folder.rmdir()
