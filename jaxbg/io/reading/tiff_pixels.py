"""The pixels of one TIFF page, as grey or RGB, whatever colour space it is stored in."""

import mmap
import struct

import imagecodecs
import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffPage

from jaxbg.io.images import check_size, grey_or_rgb, upright, white
from jaxbg.io.reading.decoded import Decoded, Layout, stretched

_ORIENTATION = 274
_JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG)


def read_page(page: TiffPage, name: object, at: int | None = None, raw: bool = False) -> Decoded:
    """Decode a page, or the pixels stored like it from byte `at`. `raw` ignores a palette."""
    check_size(name, (page.imagewidth, page.imagelength))
    _check_directory(page)
    if _needs_libtiff(page):
        decoded = Decoded(grey_or_rgb(_converted_by_libtiff(page)))
    else:
        decoded = _as_grey_or_rgb(page, _samples(page, at), raw)
    return decoded._replace(pixels=upright(decoded.pixels, page.tags.valueof(_ORIENTATION, 1)))


def page_layout(page: TiffPage) -> Layout:
    _check_directory(page)
    if _has_palette(page) or _needs_libtiff(page):
        return Layout(np.dtype(np.uint8), True, _drops_channels(page))
    dtype = grey_or_rgb(np.zeros((1, 1), page.dtype)).dtype
    return Layout(dtype, page.samplesperpixel >= 3, _drops_channels(page))


def _drops_channels(page: TiffPage) -> bool:
    """Whether it has samples besides grey, RGB or CMYK that it does not call alpha."""
    used = 1 if page.samplesperpixel < 3 or _has_palette(page) else 3
    if page.photometric == PHOTOMETRIC.SEPARATED and page.samplesperpixel >= 4:
        used = 4
    alpha = sum(kind != EXTRASAMPLE.UNSPECIFIED for kind in page.extrasamples)
    return page.samplesperpixel > used + alpha


def _check_directory(page: TiffPage) -> None:
    """tifffile would give an empty array, or fill in black."""
    lacks_strips = not page.is_tiled and 0 in (*page.dataoffsets, *page.databytecounts)
    if page.dtype is None or not page.size or lacks_strips:
        raise ValueError("its directory is damaged")


def _has_palette(page: TiffPage) -> bool:
    return page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None


def _needs_libtiff(page: TiffPage) -> bool:
    if page.photometric == PHOTOMETRIC.YCBCR and page.samplesperpixel >= 3:
        return page.compression not in _JPEG  # The JPEG decoder gives RGB already.
    return page.photometric == PHOTOMETRIC.CIELAB


def _samples(page: TiffPage, at: int | None) -> np.ndarray:
    if at is None:
        samples = page.asarray()
    else:
        page.parent.filehandle.seek(at)
        stored = np.dtype(page.dtype).newbyteorder(page.parent.byteorder)
        samples = page.parent.filehandle.read_array(stored, page.size).reshape(page.shape)
    return np.moveaxis(samples, 0, -1) if page.axes.startswith("S") else samples


def _as_grey_or_rgb(page: TiffPage, samples: np.ndarray, raw: bool) -> Decoded:
    if _has_palette(page) and not raw:
        colours = (np.asarray(page.colormap).T >> 8).astype(np.uint8)
        return Decoded(colours.take(np.atleast_3d(samples)[..., 0], axis=0))
    if page.photometric == PHOTOMETRIC.SEPARATED and page.samplesperpixel >= 4:
        top = white(samples.dtype)
        light = (top - samples[..., :3]) * (1 - samples[..., 3:4] / top)
        return Decoded(grey_or_rgb((light if top == 1 else light.round()).astype(samples.dtype)))
    pixels = grey_or_rgb(samples)
    is_packed = samples.dtype.kind == "u" and isinstance(page.bitspersample, int)
    top = 2**page.bitspersample - 1 if is_packed else white(pixels.dtype)
    # tifffile also says MINISWHITE of a page that does not state what its values mean.
    if page.tags.valueof("PhotometricInterpretation") == PHOTOMETRIC.MINISWHITE:
        pixels = ~pixels if pixels.dtype.kind == "i" else top - pixels
    return stretched(pixels, top) if pixels.dtype == np.uint8 else Decoded(pixels)


def _converted_by_libtiff(page: TiffPage) -> np.ndarray:
    """libtiff knows subsampling, luma coefficients and reference levels, and tifffile does not."""
    form = page.parent.tiff
    with mmap.mmap(page.parent.filehandle.fileno(), 0, access=mmap.ACCESS_COPY) as copy:
        # In this private copy the page is the first, which saves libtiff a walk to it.
        struct.pack_into(form.offsetformat, copy, form.offsetsize, page.offset)
        if tag := page.tags.get(_ORIENTATION):  # libtiff would flip it, but not turn it.
            struct.pack_into(f"{form.byteorder}H", copy, tag.valueoffset, 1)
        return imagecodecs.tiff_decode(copy, asrgb=True)
