"""Pixel arrays: their size, layout and levels."""

import numpy as np
from PIL import Image

from jaxbg._base.errors import JaxbgError

Size = tuple[int, int]
"""Width, then height."""

MAX_PIXELS = 8192 * 8192


def check_size(name: object, size: Size) -> None:
    """Refuse a frame that is too large, from its header alone."""
    width, height = size
    if width * height > MAX_PIXELS:
        raise JaxbgError(
            f"{name}: frames of {width}x{height} are over the limit of {MAX_PIXELS:,} pixels"
        )


def size_of(pixels: np.ndarray) -> Size:
    return pixels.shape[1], pixels.shape[0]


def scaled_size(size: Size, scale: float) -> Size:
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def resize(pixels: np.ndarray, size: Size) -> np.ndarray:
    """Average a frame over areas, or pick a mask's nearest pixels. The dtype is kept."""
    if size_of(pixels) == size:
        return pixels
    if pixels.dtype == bool:
        return resize_labels(pixels.view(np.uint8), size).view(bool)
    if pixels.dtype == np.uint8:
        return np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling.BOX))
    if pixels.ndim == 3:  # Pillow holds deep pixels only one channel at a time.
        return np.dstack([resize(pixels[..., channel], size) for channel in range(3)])
    plane = Image.fromarray(pixels.astype(np.float32)).resize(size, Image.Resampling.BOX)
    averaged = np.asarray(plane)
    return averaged if pixels.dtype.kind == "f" else averaged.round().astype(pixels.dtype)


def resize_labels(labels: np.ndarray, size: Size) -> np.ndarray:
    """Pick the nearest pixels of a uint8 plane, whose values must not be mixed."""
    return np.asarray(Image.fromarray(labels).resize(size, Image.Resampling.NEAREST))


def grey_or_rgb(pixels: np.ndarray) -> np.ndarray:
    """Drop alpha and a lone channel axis, and use a native dtype that JAX takes."""
    if pixels.ndim == 3:
        pixels = pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., 0]
    if pixels.dtype == bool:
        return pixels * np.uint8(255)
    dtype = np.float32 if pixels.dtype.kind == "f" else pixels.dtype.newbyteorder("=")
    return np.ascontiguousarray(pixels, dtype)


def upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """Undo an EXIF or TIFF orientation. Pillow's own call cannot hold deep colour."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    down = -1 if orientation in (3, 4, 7, 8) else 1
    across = -1 if orientation in (2, 3, 6, 7) else 1
    return np.ascontiguousarray(pixels[::down, ::across])


def white(dtype: np.dtype) -> int:
    """The level that stands for white."""
    return np.iinfo(dtype).max if dtype.kind == "u" else 1


def convert(pixels: np.ndarray, dtype: np.dtype, colour: bool) -> np.ndarray:
    """The same picture in another depth, and as RGB or grey."""
    if pixels.ndim == 2 and colour:
        pixels = np.dstack([pixels] * 3)
    if pixels.dtype == dtype and (pixels.ndim == 3) == colour:
        return pixels
    levels = pixels * np.float32(white(dtype) / white(pixels.dtype))
    if pixels.ndim == 3 and not colour:
        levels = levels.mean(axis=2)
    if dtype.kind == "u":
        levels = np.nan_to_num(levels).clip(0, white(dtype)).round()
    return levels.astype(dtype)


def to_rgb8(pixels: np.ndarray) -> np.ndarray:
    """Any frame or mask as 8-bit RGB, for people to look at."""
    return convert(pixels, np.dtype(np.uint8), colour=True)


def map_levels(pixels: np.ndarray, levels: tuple[float, float], gain: float = 1.0) -> np.ndarray:
    """Floats in which the first of `levels` is 0 and the second is 1, before a `gain`."""
    low, high = levels[0] * gain, levels[1] * gain
    return ((pixels.astype(np.float32) - low) / (high - low)).clip(0, 1)
