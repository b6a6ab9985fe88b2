"""What the decoders of picture files have in common."""

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from PIL import Image

from jaxbg._base.errors import JaxbgError
from jaxbg.io.images import MAX_PIXELS, white


class Decoded(NamedTuple):
    pixels: np.ndarray
    gain: float = 1.0
    """The factor by which the file's own values were multiplied."""


class Layout(NamedTuple):
    """What a header says of the pixels that decoding will give."""

    dtype: np.dtype
    colour: bool
    drops_channels: bool = False


@contextlib.contextmanager
def decoding(name: object) -> Iterator[None]:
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


def stretched(pixels: np.ndarray, top: int) -> Decoded:
    """Pixels whose white is `top`, with their white at the top of their dtype."""
    gain = white(pixels.dtype) / top
    if gain == 1:
        return Decoded(pixels)
    return Decoded((pixels.clip(0, top) * gain).round().astype(pixels.dtype), gain)
