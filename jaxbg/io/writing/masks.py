"""Masks and other flat pictures as PNG files."""

from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np

from jaxbg._base.files import replacing

# The quickest settings that still pack flat regions well.
_FAST_PNG: dict[str, Any] = {
    "filter": imagecodecs.PNG.FILTER.UP,
    "strategy": imagecodecs.PNG.STRATEGY.RLE,
}


def write_png(path: Path, pixels: np.ndarray) -> None:
    """Write a picture, or a boolean mask as 0 and 255."""
    levels = pixels * np.uint8(255) if pixels.dtype == bool else pixels
    with replacing(path, durable=False) as file:
        file.write(imagecodecs.png_encode(levels, **_FAST_PNG))


class MaskWriter:
    """A folder of 0/255 PNG masks. Frame 0 is `000001.png`."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)

    def write(self, mask: np.ndarray, number: int) -> None:
        """Write the mask of frame `number`, counted from 0."""
        write_png(self.folder / f"{number + 1:06d}.png", np.asarray(mask, bool))
