"""The pixels of picture files other than TIFF: upright, and at their full depth."""

import contextlib
import os
import struct
import warnings
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import ExifTags, Image

from jaxbg._base.errors import JaxbgError
from jaxbg.io.images import check_size, grey_or_rgb, upright, white
from jaxbg.io.reading.dates import exif_date
from jaxbg.io.reading.decoded import Decoded, Layout, decoding, stretched

_GREY_MODES = {"1": "u1", "L": "u1", "LA": "u1", "I": "u2", "I;16": "u2", "F": "f4"}


def open_image(path: Path) -> Image.Image:
    """Read the header, and no pixels."""
    with decoding(path), warnings.catch_warnings(action="ignore"):
        image = Image.open(path)
    try:
        check_size(path, image.size)
    except JaxbgError:
        image.close()
        raise
    return image


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    with decoding(path), open_image(path) as image:
        yield image


def read(path: Path) -> Decoded:
    with _opened(path) as image:
        if image.format == "PPM" and (top := _stated_white(image)):
            return _read_netpbm(path, image, top)
        if image.format != "PNG":
            return Decoded(pixels_of(image))
        data = path.read_bytes()
        # Pillow would cut 16-bit colour to 8 bits, and decodes a PNG just to look for late EXIF.
        may_be_turned = b"eXIf" in data or b"Raw profile type" in data or b":Orientation" in data
        pixels = grey_or_rgb(imagecodecs.png_decode(data))
        return Decoded(upright(pixels, _orientation(image) if may_be_turned else 1))


def pixels_of(image: Image.Image) -> np.ndarray:
    """The frame at which an open picture stands."""
    dtype = _GREY_MODES.get(image.mode)
    pixels = grey_or_rgb(np.array(image if dtype or image.mode == "RGB" else image.convert("RGBA")))
    return upright(pixels.astype(dtype or np.uint8, copy=False), _orientation(image))


def layout(path: Path) -> Layout:
    with _opened(path) as image:
        dtype, colour = _GREY_MODES.get(image.mode, "u1"), image.mode not in _GREY_MODES
        codec, _, _, stored = (getattr(image, "tile", None) or [("", 0, 0, "")])[0]
        if image.format == "PNG" and ";16" in stored:
            return Layout(np.dtype(np.uint16), stored.startswith("RGB"))
        if codec == "ppm" and stored[-1] > 255:
            return Layout(np.dtype(np.uint16), colour)
        return Layout(np.dtype(dtype), colour)


def is_animated(path: Path) -> bool:
    with _opened(path) as image:
        if image.format == "WEBP" and frames_before_damage(path) is not None:
            return True
        return image.format != "MPO" and getattr(image, "is_animated", False)


def frames_before_damage(webp: Path) -> int | None:
    """None if the animation's chunks are intact. libwebp passes over damaged ones in silence."""
    with webp.open("rb") as file:
        _, length, _ = struct.unpack("<4sI4s", file.read(12))
        frames = 0
        while file.tell() < length:
            kind, size = struct.unpack("<4sI", file.read(8))
            if frames and not kind.strip().isalnum():
                return frames - 1  # The damage most likely began within the last.
            frames += kind == b"ANMF"
            file.seek(size + size % 2, os.SEEK_CUR)
    return None


def date_taken(path: Path) -> datetime | None:
    quiet = warnings.catch_warnings(action="ignore")
    # A picture that cannot be read is reported when its turn comes.
    with contextlib.suppress(JaxbgError), quiet, _opened(path) as image:
        tags = image.getexif().get_ifd(ExifTags.IFD.Exif)
        wanted = ExifTags.Base.DateTimeOriginal, ExifTags.Base.OffsetTimeOriginal
        original, offset = (str(tags.get(tag, "")) for tag in wanted)
        return exif_date(original, offset, str(path))
    return None


def _orientation(image: Image.Image) -> int:
    return image.getexif().get(ExifTags.Base.Orientation, 1)


def _stated_white(image: Image.Image) -> int | None:
    """The largest value in a PGM or PPM header, where Pillow would rescale by it."""
    codec, _, _, arguments = image.tile[0]  # type: ignore[attr-defined]
    return arguments[-1] if codec.startswith("ppm") and image.mode != "1" else None


def _read_netpbm(path: Path, image: Image.Image, top: int) -> Decoded:
    codec, _, offset, _ = image.tile[0]  # type: ignore[attr-defined]
    if codec == "ppm_plain":
        pixels = pixels_of(image)
        return Decoded(pixels, white(pixels.dtype) / top)
    # Pillow would cut deep colour to 8 bits, and rescale in a Python loop.
    shape = image.height, image.width, len(image.getbands())
    values = np.memmap(path, ">u2" if top > 255 else "u1", "r", offset, shape)
    return stretched(grey_or_rgb(np.array(values)), top)
