"""The part of the frame that is watched."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from jaxbg._base.errors import JaxbgError
from jaxbg.io.images import Size, size_of

Region = str | Path | np.ndarray | Sequence[tuple[float, float]]
"""A mask picture (white is watched), a boolean mask, or a polygon's (x, y) corners, which may be
written as "0,0 640,0 320,400". All are in source pixels."""


def region_mask(region: Region, size: Size) -> np.ndarray:
    """Draw a region.

    Args:
        region: a mask picture whose white is watched, a boolean mask, or a polygon's corners, as in
            "0,0 640,0 320,400".
        size: the frames' width and height.

    Returns:
        An (H, W) array of flags.
    """
    name = f"the region {region}" if isinstance(region, str | Path) else "the region"
    if isinstance(region, str) and re.fullmatch(r"[-\d\s.,;()\[\]]*", region):
        mask = _polygon(re.findall(r"-?\d+\.?\d*", region), size, name)
    elif isinstance(region, str | Path):
        from jaxbg.io.reading.stills import read_picture

        levels = np.atleast_3d(read_picture(region)).max(axis=2)
        mask = levels > levels.max() / 2
    elif isinstance(region, np.ndarray) and region.shape[1:] != (2,):
        mask = region.astype(bool)
    else:
        mask = _polygon(np.ravel(region).tolist(), size, name)
    if size_of(mask) != size:
        raise JaxbgError(
            "{} is {}x{}, but the frames are {}x{}".format(name, *size_of(mask), *size)
        )
    if not mask.any():
        raise JaxbgError("{} covers no part of the {}x{} frame".format(name, *size))
    return mask


def _polygon(numbers: Sequence[str | float], size: Size, name: str) -> np.ndarray:
    if len(numbers) < 6 or len(numbers) % 2:
        raise JaxbgError(f'{name} needs three or more corners, as in "0,0 640,0 320,400"')
    canvas = Image.new("L", size)
    ImageDraw.Draw(canvas).polygon([float(number) for number in numbers], fill=1)
    return np.asarray(canvas, bool)
