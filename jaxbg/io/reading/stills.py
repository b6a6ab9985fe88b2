"""Inputs without timestamps: picture files, the pages of a TIFF, and .npy arrays."""

import contextlib
import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import partial
from pathlib import Path

import imagecodecs
import imageio.v3 as iio
import numpy as np
import tifffile
from numpy.lib import format as npy
from PIL import ExifTags, Image

from jaxbg._base.errors import JaxbgError
from jaxbg.io.images import MAX_PIXELS, check_size, grey_or_rgb, resize, size_of
from jaxbg.io.reading.dates import exif_date
from jaxbg.io.reading.source import OnDamage, Picture, Pictures, Source, is_tiff


@contextlib.contextmanager
def _decoding(name: object) -> Iterator[None]:
    """Name the file in whatever a decoder raises: on bad bytes, that can be anything."""
    try:
        yield
    except JaxbgError:
        raise
    except Image.DecompressionBombError:
        raise JaxbgError(f"{name}: frames are over the limit of {MAX_PIXELS:,} pixels") from None
    except Exception as error:
        reason = getattr(error, "strerror", None) or error
        raise JaxbgError(f"{name}: cannot be read ({reason})") from error


def _page_pixels(page: tifffile.TiffPage, name: object) -> np.ndarray:
    check_size(name, (page.imagewidth, page.imagelength))
    pixels = page.asarray()
    if page.photometric == tifffile.PHOTOMETRIC.PALETTE and page.colormap is not None:
        pixels = (page.colormap.T[pixels] >> 8).astype(np.uint8)
    elif page.axes.startswith("S"):
        pixels = np.moveaxis(pixels, 0, -1)
    return grey_or_rgb(pixels)


def read_picture(path: str | Path) -> np.ndarray:
    """Read one picture file, upright and at its full depth.

    Args:
        path: a PNG, JPEG, BMP, TIFF, WebP, PGM or PPM file.

    Returns:
        An (H, W) or (H, W, 3) RGB array.
    """
    path = Path(path)
    with _decoding(path):
        if is_tiff(path):
            with tifffile.TiffFile(path) as tiff:
                return _page_pixels(tiff.pages.first, path)
        quiet = warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning)
        with quiet, Image.open(path) as image:
            check_size(path, image.size)
            if image.format == "PNG":  # Pillow would cut 16-bit colour to 8 bits.
                return grey_or_rgb(imagecodecs.png_decode(path.read_bytes()))
            mode = image.mode if image.mode in ("1", "L", "I", "F", "I;16") else "RGB"
        pixels = iio.imread(path, plugin="pillow", index=0, mode=mode, rotate=True)
        return grey_or_rgb(pixels.astype(np.uint16) if mode == "I" else pixels)


def _date_taken(path: Path) -> datetime | None:
    quiet = warnings.catch_warnings(action="ignore")
    # A picture that cannot be read is reported when its turn comes.
    with contextlib.suppress(JaxbgError), _decoding(path), quiet, Image.open(path) as image:
        check_size(path, image.size)
        tags = image.getexif().get_ifd(ExifTags.IFD.Exif)
        wanted = ExifTags.Base.DateTimeOriginal, ExifTags.Base.OffsetTimeOriginal
        original, offset = (str(tags.get(tag, "")) for tag in wanted)
        return exif_date(original, offset, str(path))
    return None


class _Stills(Source):
    """Pictures that can be read by number, timed by a frame rate that the user states."""

    count: int
    whole = True

    def read(self, number: int) -> np.ndarray:
        raise NotImplementedError

    def read_again(self, number: int) -> np.ndarray:
        """As `read`, but from any thread, and after `pictures` has ended."""
        return self.read(number)

    def _picture(self, read: Callable[[int], np.ndarray], number: int) -> Picture:
        with _decoding(f"{self.name}, frame {number}"):
            pixels = read(number)
        render, again = partial(resize, pixels), partial(self._picture, self.read_again, number)
        return Picture(number, number / self.fps, size_of(pixels), render, read_again=again)

    def pictures(self, start: float, on_damage: OnDamage) -> Pictures:
        for number in range(min(int(start * self.fps), self.count - 1), self.count):
            try:
                picture = self._picture(self.read, number)
            except JaxbgError as error:
                on_damage(error)
            else:
                yield picture
        if not self.whole:
            on_damage(JaxbgError(f"{self.name}: cut short at frame {self.count}"))


class PictureFiles(_Stills):
    def __init__(self, name: str, paths: Sequence[Path], fps: float) -> None:
        super().__init__(name, fps, len(paths), began=_date_taken(paths[0]))
        self.paths = paths

    def read(self, number: int) -> np.ndarray:
        return read_picture(self.paths[number])

    def locate(self, number: int) -> str:
        return f"frame {number} ({self.paths[number].name})"


class TiffPages(_Stills):
    def __init__(self, path: Path, fps: float) -> None:
        with _decoding(path), tifffile.TiffFile(path) as tiff:
            super().__init__(str(path), fps, len(tiff.pages))
            if not self.count:
                raise JaxbgError(f"{path}: holds no pictures")
            # The last page ends the chain with a zero; any other offset points at a lost page.
            tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
            self.whole = tiff.filehandle.read(tiff.tiff.offsetsize) == bytes(tiff.tiff.offsetsize)
        self._offsets: dict[int, int] = {}

    def read(self, number: int) -> np.ndarray:
        page = self._tiff.pages[number].aspage()
        self._offsets[number] = page.offset
        return _page_pixels(page, self.name)

    def read_again(self, number: int) -> np.ndarray:
        with tifffile.TiffFile(self.name) as tiff:
            tiff.filehandle.seek(self._offsets[number])  # To find it would take a walk from page 0.
            return _page_pixels(tifffile.TiffPage(tiff, number), self.name)

    def pictures(self, start: float, on_damage: OnDamage) -> Pictures:
        with tifffile.TiffFile(self.name) as self._tiff:
            yield from super().pictures(start, on_damage)


class ArrayFile(_Stills):
    def __init__(self, path: Path, fps: float) -> None:
        with _decoding(path), path.open("rb") as file:
            is_first_version = npy.read_magic(file) == (1, 0)
            read_header = (
                npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
            )
            shape, by_columns, dtype = read_header(file)
            offset = file.tell()
        is_video = len(shape) == 3 or (len(shape) == 4 and shape[3] <= 4)
        if not is_video or 0 in shape or dtype.kind not in "buif":
            raise JaxbgError(
                f"{path}: expected numbers of shape (frames, height, width) or "
                f"(frames, height, width, 3), not {dtype} of shape {shape}"
            )
        check_size(path, (shape[2], shape[1]))
        stored = (path.stat().st_size - offset) // (math.prod(shape[1:]) * dtype.itemsize)
        self.whole = stored >= shape[0]
        if not self.whole and not by_columns:
            shape = (max(stored, 1), *shape[1:])
        with _decoding(path):
            self.array = np.memmap(path, dtype, "r", offset, shape, "F" if by_columns else "C")
        super().__init__(str(path), fps, shape[0])

    def read(self, number: int) -> np.ndarray:
        return grey_or_rgb(np.array(self.array[number]))
