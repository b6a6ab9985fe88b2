"""Inputs that are not video: picture files, animations, the pages of a TIFF, and .npy arrays."""

import contextlib
import itertools
import logging
import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import tifffile
from numpy.lib import format as npy

from jaxbg._base.errors import JaxbgError
from jaxbg.io.images import check_size, convert, grey_or_rgb, resize, size_of, white
from jaxbg.io.reading import picture_file, tiff_index
from jaxbg.io.reading.decoded import Decoded, Layout, decoding
from jaxbg.io.reading.source import OnDamage, Picture, Pictures, Source
from jaxbg.io.reading.tiff_pixels import page_layout, read_page

_MAY_MOVE = (".png", ".apng", ".webp")
# Each can hold the one before it.
_DEPTHS: list[np.dtype] = [np.dtype(np.uint8), np.dtype(np.uint16), np.dtype(np.float32)]
# How far the last picture's date may be from the frame rate's. EXIF counts whole seconds.
_DATE_SECONDS, _DATE_SHARE = 2.0, 0.01

_log = logging.getLogger(__name__)


def _is_tiff(path: Path) -> bool:
    return path.suffix.lower() in (".tif", ".tiff")


def read_picture(path: str | Path) -> np.ndarray:
    """Read one picture file, upright and at its full depth.

    Args:
        path: a PNG, JPEG, BMP, TIFF, WebP, PGM or PPM file.

    Returns:
        An (H, W) or (H, W, 3) RGB array.
    """
    path = Path(path)
    if _is_tiff(path):
        _widest(path, [partial(_file_layout, path)])  # for its warning
    return _read_file(path).pixels


def is_stack(path: Path) -> bool:
    """Whether a picture file holds several frames, or did before it was damaged."""
    try:
        if not _is_tiff(path):
            return path.suffix.lower() in _MAY_MOVE and picture_file.is_animated(path)
        with decoding(path), tifffile.TiffFile(path) as tiff:
            index = tiff_index.index(tiff, path)
    except JaxbgError as error:  # A bad picture keeps its place, and is reported in its turn.
        return isinstance(error, tiff_index.NotVideoError)
    return len(index.frames) > 1 or (len(index.frames) == 1 and not index.whole)


def holds_other_data(path: Path) -> bool:
    """Whether a .npy is intact, but holds something other than frames, such as their times."""
    with contextlib.suppress(JaxbgError):
        shape, _, dtype, _ = _array_header(path)
        return not _are_frames(shape, dtype)
    return False


def open_stack(path: Path, fps: float) -> Source:
    """Open a file of several frames."""
    if path.suffix.lower() == ".npy":
        return ArrayFile(path, fps)
    return TiffPages(path, fps) if _is_tiff(path) else Animation(path, fps)


def _read_file(path: Path) -> Decoded:
    if not _is_tiff(path):
        return picture_file.read(path)
    with decoding(path), tifffile.TiffFile(path) as tiff:
        index = tiff_index.index(tiff, path)
        if not index.frames:
            raise JaxbgError(f"{path}: cannot be read (it is damaged or cut short)")
        return _tiff_frame(tiff, index, 0, path)


def _file_layout(path: Path) -> Layout:
    if not _is_tiff(path):
        return picture_file.layout(path)
    with decoding(path), tifffile.TiffFile(path) as tiff:
        has_channels = any(frame[1:] for frame in tiff_index.index(tiff, path).frames)
        layout = page_layout(tiff.pages.first)
        return layout._replace(colour=layout.colour or has_channels)


def _tiff_frame(
    tiff: tifffile.TiffFile, index: tiff_index.Index, number: int, name: object
) -> Decoded:
    offsets = index.frames[number]
    read = partial(read_page, name=name, raw=len(offsets) > 1)
    planes = [
        read(tiff.pages.first, at=at) if index.is_block else read(tiff_index.page_at(tiff, at))
        for at in offsets
    ]
    if len(planes) == 1:
        return planes[0]
    channels = [plane.pixels for plane in planes] + [np.zeros_like(planes[0].pixels)]
    return Decoded(np.stack(channels[:3], axis=-1), planes[0].gain)


def _widest(name: object, headers: Iterable[Callable[[], Layout]]) -> Layout:
    """The layout that holds any of these pictures, with one warning if some channels never fit."""
    depth, colour, drops_channels = 0, False, False
    for header in headers:
        # A picture that cannot be read is reported when its turn comes.
        with contextlib.suppress(JaxbgError), decoding("a header"):
            layout = header()
            colour |= layout.colour
            drops_channels |= layout.drops_channels
            depth = max(depth, _DEPTHS.index(layout.dtype) if layout.dtype in _DEPTHS else 0)
    if drops_channels:
        _log.warning("%s: only grey or RGB is read, so its other channels are dropped", name)
    return Layout(_DEPTHS[depth], colour)


def _widened(decoded: Decoded, layout: Layout) -> Decoded:
    pixels, dtype = decoded.pixels, decoded.pixels.dtype
    if dtype in _DEPTHS:
        dtype = max(dtype, layout.dtype, key=_DEPTHS.index)
    gain = decoded.gain * white(dtype) / white(pixels.dtype)
    return Decoded(convert(pixels, dtype, layout.colour or pixels.ndim == 3), gain)


def _lost(name: str, first: int, last: int) -> JaxbgError:
    which = f"frame {first} is" if first == last else f"frames {first} to {last} are"
    return JaxbgError(f"{name}: damaged at frame {first}; {which} lost")


def _bad_end(name: str, number: int) -> JaxbgError:
    return JaxbgError(f"{name}: damaged or cut short at frame {number}; any later frames are lost")


class _Stills(Source):
    """Pictures that can be read by number, timed by a frame rate that the user states."""

    count: int
    layout = Layout(_DEPTHS[0], colour=False)
    """The least that every frame is given."""
    whole = True

    def read(self, number: int) -> Decoded:
        raise NotImplementedError

    def read_again(self, number: int) -> Decoded:
        """As `read`, but from any thread, and after `pictures` has ended."""
        return self.read(number)

    def is_lost(self, number: int) -> bool:
        return False

    def _picture(self, read: Callable[[int], Decoded], number: int) -> Picture:
        with decoding(f"{self.name}, frame {number}"):
            pixels, gain = _widened(read(number), self.layout)
        render, again = partial(resize, pixels), partial(self._picture, self.read_again, number)
        size = size_of(pixels)
        return Picture(number, number / self.fps, size, render, read_again=again, gain=gain)

    def pictures(self, start: float, on_damage: OnDamage) -> Pictures:
        numbers = range(max(min(int(start * self.fps), self.count - 1), 0), self.count)
        for are_lost, stretch in itertools.groupby(numbers, self.is_lost):
            if are_lost:
                lost = list(stretch)
                on_damage(_lost(self.name, lost[0], lost[-1]))
                continue
            for number in stretch:
                try:
                    picture = self._picture(self.read, number)
                except JaxbgError as error:
                    on_damage(error)
                else:
                    yield picture
        if not self.whole:
            on_damage(_bad_end(self.name, self.count))


class PictureFiles(_Stills):
    def __init__(self, name: str, paths: Sequence[Path], fps: float) -> None:
        super().__init__(name, fps, len(paths), began=picture_file.date_taken(paths[0]))
        self.paths = paths
        self.layout = _widest(name, (partial(_file_layout, path) for path in paths))
        if self.began and paths[1:] and (last := picture_file.date_taken(paths[-1])):
            self._check_rate((last - self.began).total_seconds())

    def _check_rate(self, taken: float) -> None:
        """Pictures are dated by the frame rate, so warn if they were taken over another time."""
        steps = self.count - 1
        if math.isclose(steps / self.fps, taken, rel_tol=_DATE_SHARE, abs_tol=_DATE_SECONDS):
            return
        cure = f"give --fps {steps / taken:g}" if taken > 0 else "check their order and dates"
        _log.warning(
            "%s: the last picture is dated %.0f s after the first, but timed %g s after it, "
            "so times and dates will be wrong; %s",
            *(self.name, taken, steps / self.fps, cure),
        )

    def read(self, number: int) -> Decoded:
        return _read_file(self.paths[number])

    def locate(self, number: int) -> str:
        return f"frame {number} ({self.paths[number].name})"


class TiffPages(_Stills):
    def __init__(self, path: Path, fps: float) -> None:
        with decoding(path), tifffile.TiffFile(path) as tiff:
            self._index = index = tiff_index.index(tiff, path)
            super().__init__(str(path), fps, len(index.frames))

            def header(offset: int) -> Layout:
                return page_layout(tiff_index.page_at(tiff, offset))

            pages = [(tiff.pages.first.offset,)] if index.is_block else index.frames
            self.layout = _widest(path, (partial(header, at) for at, *_ in pages if at))
        self.whole = index.whole

    def is_lost(self, number: int) -> bool:
        return not all(self._index.frames[number])

    def read(self, number: int) -> Decoded:
        return _tiff_frame(self._tiff, self._index, number, self.name)

    def read_again(self, number: int) -> Decoded:
        with tifffile.TiffFile(self.name) as tiff:
            return _tiff_frame(tiff, self._index, number, self.name)

    def pictures(self, start: float, on_damage: OnDamage) -> Pictures:
        with decoding(self.name):
            self._tiff = tifffile.TiffFile(self.name)
        with self._tiff:
            yield from super().pictures(start, on_damage)


class Animation(Source):
    """An animated PNG or WebP. Each frame is drawn over the one before, and states its duration."""

    count: int

    def __init__(self, path: Path, fps: float) -> None:
        with decoding(path), picture_file.open_image(path) as image:
            # A PNG may start with a picture for programs that cannot play it.
            self._first = int(image.info.get("default_image", False))
            count = getattr(image, "n_frames", 1) - self._first
            intact = picture_file.frames_before_damage(path) if image.format == "WEBP" else None
            self._whole, count = (True, count) if intact is None else (False, intact)
            image.seek(self._first)
            image.load()
            milliseconds = image.info.get("duration")
        super().__init__(str(path), 1000 / milliseconds if milliseconds else fps, count)

    def pictures(self, start: float, on_damage: OnDamage) -> Pictures:
        time = 0.0
        with picture_file.open_image(Path(self.name)) as image:
            for number in range(self.count):
                try:
                    with decoding(self.name):
                        image.seek(self._first + number)
                        pixels = picture_file.pixels_of(image)
                except JaxbgError:
                    on_damage(_lost(self.name, number, self.count - 1))
                    return
                yield Picture(number, time, size_of(pixels), partial(resize, pixels))
                time += image.info.get("duration", 0) / 1000 or 1 / self.fps
        if not self._whole:
            on_damage(_bad_end(self.name, self.count))


def _array_header(path: Path) -> tuple[tuple[int, ...], bool, np.dtype, int]:
    """The shape, whether it is stored by columns, the dtype, and where the values start."""
    with decoding(path), path.open("rb") as file:
        is_first_version = npy.read_magic(file) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
        return *read_header(file), file.tell()


def _is_colour_picture(shape: tuple[int, ...]) -> bool:
    return shape[2:] in ((3,), (4,))


def _are_frames(shape: tuple[int, ...], dtype: np.dtype) -> bool:
    is_video = len(shape) == 3 or (len(shape) == 4 and shape[3] <= 4)
    return is_video and not _is_colour_picture(shape) and 0 not in shape and dtype.kind in "buif"


class ArrayFile(_Stills):
    def __init__(self, path: Path, fps: float) -> None:
        shape, by_columns, dtype, offset = _array_header(path)
        if _is_colour_picture(shape):
            raise JaxbgError(
                f"{path}: shape {shape} looks like one colour picture; save array[None] for "
                f"that, or array[..., None] for grey frames {shape[2]} pixels wide"
            )
        if not _are_frames(shape, dtype):
            raise JaxbgError(
                f"{path}: expected numbers of shape (frames, height, width) or "
                f"(frames, height, width, 3), not {dtype} of shape {shape}"
            )
        check_size(path, (shape[2], shape[1]))
        if shape[3:] in ((2,), (4,)):
            _log.warning("%s: the last of its %d channels is dropped, as if alpha", path, shape[3])
        stored = (path.stat().st_size - offset) // (math.prod(shape[1:]) * dtype.itemsize)
        self.whole = stored >= shape[0]
        if not self.whole and not by_columns:
            shape = (max(stored, 1), *shape[1:])
        with decoding(path):
            self.array = np.memmap(path, dtype, "r", offset, shape, "F" if by_columns else "C")
        super().__init__(str(path), fps, shape[0])

    def read(self, number: int) -> Decoded:
        return Decoded(grey_or_rgb(np.array(self.array[number])))
