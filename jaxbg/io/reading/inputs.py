"""From what the user typed (files, folders, globs, URLs) to the sources that it names."""

import itertools
import os
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from jaxbg._base.errors import JaxbgError
from jaxbg.io.reading.folders import Search, is_glob
from jaxbg.io.reading.order import in_order
from jaxbg.io.reading.source import DEFAULT_FPS, Source
from jaxbg.io.reading.urls import is_url, shown
lazy from jaxbg.io.reading import stills
lazy from jaxbg.io.reading.live import open_url
lazy from jaxbg.io.reading.video import VideoFile, open_video

PICTURE_SUFFIXES = {".png", ".apng", ".jpg", ".jpeg", ".jpe", ".jfif", ".bmp", ".tif", ".tiff"}
PICTURE_SUFFIXES |= {".webp", ".pbm", ".pgm", ".ppm", ".pnm"}
VIDEO_SUFFIXES = {".mp4", ".m4v", ".mov", ".qt", ".3gp", ".3g2", ".f4v", ".mj2", ".ismv"}
VIDEO_SUFFIXES |= {".avi", ".divx", ".mkv", ".webm", ".ogv", ".ogm", ".flv", ".gif", ".nut"}
VIDEO_SUFFIXES |= {".ts", ".mts", ".m2ts", ".m2t", ".trp", ".tod", ".mpg", ".mpeg", ".mpe", ".vob"}
VIDEO_SUFFIXES |= {".asf", ".wmv", ".wtv", ".mxf", ".gxf", ".dv", ".rm", ".rmvb", ".amv"}
VIDEO_SUFFIXES |= {".dav", ".ifv", ".cine", ".ser", ".y4m", ".ivf", ".obu", ".vc1", ".m1v", ".m2v"}
VIDEO_SUFFIXES |= {".h263", ".h264", ".264", ".avc", ".h265", ".265", ".hevc", ".h266", ".266"}
VIDEO_SUFFIXES |= {".vvc", ".mjpeg", ".mjpg"}


class Input(NamedTuple):
    """One source, not yet opened: a file, a URL, or a sequence of picture files."""

    address: str
    pictures: tuple[Path, ...] = ()

    @property
    def name(self) -> str:
        return shown(self.address)

    def open(self, fps: float | None, stop: threading.Event, verify_tls: bool) -> Source:
        path = Path(self.address)
        if is_url(self.address):
            return open_url(self.address, stop, fps=fps, verify_tls=verify_tls)
        if self.pictures:
            return stills.PictureFiles(self.name, self.pictures, fps or DEFAULT_FPS)
        if not os.path.exists(path):  # noqa: PTH110 (it never raises)
            missing = "matches no pictures or videos" if is_glob(self.address) else "no such file"
            raise JaxbgError(f"{self.name}: {missing}")
        if path.is_dir():
            raise JaxbgError(f"{self.name}: holds no pictures or videos")
        if path.suffix.lower() in {*PICTURE_SUFFIXES, ".npy"}:
            return stills.open_stack(path, fps or DEFAULT_FPS)
        # The prefix stops FFmpeg from reading a name such as "12:30.mp4" as a protocol.
        return VideoFile(self.name, open_video(f"file:{path}", self.name), fps=fps)


def find_inputs(names: Iterable[str | os.PathLike[str] | Input]) -> list[Input]:
    """Expand folders and globs. Picture files named side by side are one sequence."""
    found: list[Input] = []
    typed = (name if isinstance(name, Input) else os.fspath(name) for name in names)
    for are_pictures, group in itertools.groupby(typed, _names_a_picture):
        if are_pictures:
            paths = in_order(Path(str(name)) for name in group)
            found.append(Input(str(paths[0].parent if paths[1:] else paths[0]), tuple(paths)))
            continue
        for name in group:
            found += [name] if isinstance(name, Input) else _expand(name)
    return found


def _names_a_picture(name: str | Input) -> bool:
    if isinstance(name, Input) or is_url(name):
        return False
    return os.path.isfile(name) and _is_picture(Path(name))  # noqa: PTH113


def _is_picture(path: Path) -> bool:
    """Whether a file is one frame of a sequence."""
    return path.suffix.lower() in PICTURE_SUFFIXES and not stills.is_stack(path)


def _is_footage(path: Path) -> bool:
    if os.path.exists(path) and not path.is_file():  # noqa: PTH110
        return False  # To open a pipe could wait for ever.
    if path.suffix.lower() == ".npy":
        return not stills.holds_other_data(path)
    return path.suffix.lower() in PICTURE_SUFFIXES or path.suffix.lower() in VIDEO_SUFFIXES


def _expand(name: str) -> list[Input]:
    is_folder = os.path.isdir(name)  # noqa: PTH112
    if is_url(name) or not (is_folder or (is_glob(name) and not os.path.lexists(name))):
        return [Input(name)]
    search, footage = Search(name), []
    for path in search.files():
        if _is_footage(path):
            footage.append(path)
        else:
            search.pass_over(path, "not a known kind of picture or video")
    search.warn()
    folders = [list(files) for _, files in itertools.groupby(in_order(footage), lambda p: p.parent)]
    is_alone = len(folders) == 1 and not is_folder
    found = [
        item
        for files in folders
        for item in _of_one_folder(name if is_alone else str(files[0].parent), files)
    ]
    return found or [Input(name)]


def _of_one_folder(name: str, files: list[Path]) -> list[Input]:
    pictures = dict.fromkeys(filter(_is_picture, files))
    videos = [Input(str(path)) for path in files if path not in pictures]
    sequence = [Input(name, tuple(pictures))] if pictures else []
    # The commoner kind leads, so that a preview or a thumbnail shifts no number or time of it.
    return sequence + videos if len(pictures) > len(videos) else videos + sequence
