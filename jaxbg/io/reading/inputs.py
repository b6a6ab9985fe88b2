"""From what the user typed (files, folders, globs, URLs) to the sources that it names."""

import contextlib
import glob
import itertools
import os
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from natsort import natsorted, ns

from jaxbg._base.errors import JaxbgError
from jaxbg.io.reading.source import DEFAULT_FPS, Source, is_tiff
from jaxbg.io.reading.urls import is_url, redact

PICTURE_SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm"}
VIDEO_SUFFIXES = {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".gif", ".ts", ".mts", ".m2ts"}
VIDEO_SUFFIXES |= {".mpg", ".mpeg", ".wmv", ".flv", ".3gp", ".h264", ".h265"}


class Input(NamedTuple):
    """One source, not yet opened: a file, a URL, or a sequence of picture files."""

    address: str
    pictures: tuple[Path, ...] = ()

    @property
    def name(self) -> str:
        return redact(self.address)

    def open(self, fps: float | None, stop: threading.Event) -> Source:
        # Each decoder is imported only when it is needed, which shortens the start.
        path = Path(self.address)
        if is_url(self.address):
            from jaxbg.io.reading.live import open_url

            return open_url(self.address, stop)
        if not self.pictures and not path.exists():
            missing = "matches no pictures or videos" if _is_glob(self.address) else "no such file"
            raise JaxbgError(f"{self.name}: {missing}")
        if self.pictures or is_tiff(path) or path.suffix.lower() == ".npy":
            from jaxbg.io.reading import stills

            if self.pictures:
                return stills.PictureFiles(self.name, self.pictures, fps or DEFAULT_FPS)
            kind = stills.TiffPages if is_tiff(path) else stills.ArrayFile
            return kind(path, fps or DEFAULT_FPS)
        if path.is_dir():
            raise JaxbgError(f"{self.name}: holds no pictures or videos")
        from jaxbg.io.reading.video import VideoFile, open_video

        # The prefix stops FFmpeg from reading a name such as "12:30.mp4" as a protocol.
        return VideoFile(self.name, open_video(f"file:{path}", self.name))


def find_inputs(names: Iterable[str | os.PathLike[str] | Input]) -> list[Input]:
    """Expand folders and globs. Picture files named side by side are one sequence."""
    found: list[Input] = []
    typed = (name if isinstance(name, Input) else os.fspath(name) for name in names)
    for are_pictures, group in itertools.groupby(typed, _is_picture):
        if are_pictures:
            paths = _in_order(Path(str(name)) for name in group)
            found.append(Input(str(paths[0].parent if paths[1:] else paths[0]), tuple(paths)))
            continue
        for name in group:
            found += [name] if isinstance(name, Input) else _expand(name)
    return found


def _is_glob(name: str) -> bool:
    return glob.escape(name) != name


def _is_picture(name: str | Input) -> bool:
    if isinstance(name, Input) or is_url(name):
        return False
    path = Path(name)
    if is_tiff(path):
        from jaxbg.io.reading.stills import TiffPages

        with contextlib.suppress(JaxbgError):  # It is reported when its turn comes.
            pages = TiffPages(path, DEFAULT_FPS)
            return pages.count == 1 and pages.whole
        return False
    return path.suffix.lower() in PICTURE_SUFFIXES and path.is_file()


def _in_order(paths: Iterable[Path]) -> list[Path]:
    return natsorted(paths, alg=ns.PATH | ns.IGNORECASE)


def _expand(name: str) -> list[Input]:
    if is_url(name) or Path(name).is_file():
        return [Input(name)]
    if Path(name).is_dir():
        paths = list(Path(name).iterdir())
    else:
        paths = [Path(match) for match in glob.glob(name, recursive=True)]  # noqa: PTH207
    files = _in_order(path for path in paths if path.is_file() and not path.name.startswith("."))
    pictures = [path for path in files if path.suffix.lower() in PICTURE_SUFFIXES]
    videos = [path for path in files if path.suffix.lower() in {*VIDEO_SUFFIXES, ".npy"}]
    # The rarer kind is strays: thumbnails among recordings, or a preview among frames.
    if len(pictures) <= len(videos):
        return [Input(str(path)) for path in videos] or [Input(name)]
    if _is_picture(str(pictures[0])) or not is_tiff(pictures[0]):
        return [Input(name, tuple(pictures))]
    return [Input(str(path)) for path in pictures]
