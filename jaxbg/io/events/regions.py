"""Parts of the frame: those that are watched, and the zones that name events."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageOps, UnidentifiedImageError

from jaxbg._base.errors import JaxbgError
from jaxbg.io.images import Size, size_of, to_rgb8
lazy from jaxbg.io.reading.stills import read_picture

Region = str | Path | np.ndarray | Sequence[tuple[float, float]] | Sequence["Region"]
"""A mask picture, a boolean mask, corners, or a list of regions; see `region_mask`."""

_FARTHEST_CORNER = 1e6  # Pillow's arithmetic overflows far beyond the frame.


def region_mask(region: Region, size: Size) -> np.ndarray:
    """Draw a region.

    Args:
        region: a mask picture, a boolean mask, corners, or a list of these for their union. Corners
            are (x, y) pairs, or text such as "0,0 640,0 320,400". Two make a rectangle, and more a
            polygon. They are fractions of the frame if all lie from 0 to 1, and otherwise pixels.
            A picture's white or painted part is in the region, and its transparent part is not.
        size: the frames' width and height.

    Returns:
        An (H, W) array of flags.
    """
    name = f"the region {region}" if isinstance(region, str | Path) else "the region"
    if isinstance(region, str) and re.fullmatch(r"[-\d\s.,;()\[\]]*", region):
        mask = _polygon(re.findall(r"[-\d.]+", region), size, name)
    elif isinstance(region, str | Path):
        mask = _painted(region)
    elif isinstance(region, np.ndarray) and region.shape[1:] != (2,):
        mask = region.astype(bool)
    elif parts := _parts(region):
        mask = np.any([region_mask(part, size) for part in parts], axis=0)
    else:
        mask = _polygon(region, size, name)
    if mask.ndim != 2:
        raise JaxbgError(f"{name} must be an (H, W) array of flags, not one of shape {mask.shape}")
    if size_of(mask) != size:
        raise JaxbgError(
            "{} is {}x{}, but the frames are {}x{}".format(name, *size_of(mask), *size)
        )
    if not mask.any():
        raise JaxbgError("{} covers no part of the {}x{} frame".format(name, *size))
    return mask


def watched_mask(
    size: Size,
    roi: Region | None = None,
    exclude: Region | None = None,
    zones: Mapping[str, Region] | None = None,
) -> np.ndarray:
    """Work out which pixels are watched, and refuse regions under which nothing could be found.

    Args:
        size: the frames' width and height.
        roi: the region to watch. By default, the whole frame.
        exclude: the region to leave out of it.
        zones: named regions. They change nothing, but each must be at least partly watched.

    Returns:
        An (H, W) array of flags.
    """
    watched = np.ones(size[::-1], bool) if roi is None else region_mask(roi, size)
    if exclude is not None and not (isinstance(exclude, list | tuple) and not exclude):
        watched &= ~region_mask(exclude, size)
    if not watched.any():
        raise JaxbgError("the excluded regions leave nothing to watch")
    for name, zone in (zones or {}).items():
        try:
            if not (region_mask(zone, size) & watched).any():
                raise JaxbgError("no part of it is watched, so no event could touch it")
        except JaxbgError as error:
            error.locate(f"zone {name!r}")
            raise
    return watched


def _parts(items: Any) -> list[Region]:
    """The regions in a list of them, or none if it is a list of corners."""
    is_union = any(
        isinstance(item, str | Path) or np.array(item, object).ndim > 1 for item in items
    )
    return list(items) if is_union else []


def _polygon(numbers: Any, size: Size, name: str) -> np.ndarray:
    corners = _corners(numbers, name)
    if ((corners >= 0) & (corners <= 1)).all():
        # A pixel is inside if its centre is, so that two halves of the frame share no pixel.
        doubled = 2 * np.array(size)
        return _fill((corners * doubled).round(), tuple(doubled.tolist()))[1::2, 1::2].copy()
    # Nobody means 0.5 or 1.01 as a place in pixels.
    fractions = corners[(np.abs(corners) < 2) & (corners % 1 != 0)]
    if fractions.size:
        farthest = corners.max() if corners.max() > 1 else corners.min()
        raise JaxbgError(
            f"{name} is ambiguous: {fractions[0]:g} looks like a fraction of the frame, but "
            f"{farthest:g} is not from 0 to 1; give only fractions, or only whole pixels"
        )
    return _fill(corners, size)


def _corners(numbers: Any, name: str) -> np.ndarray:
    """A polygon that has an area, as an (N, 2) array."""
    try:
        corners = np.array(numbers, float).reshape(-1, 2)
    except ValueError:
        corners = np.empty((0, 2))
    if len(corners) < 2:
        raise JaxbgError(
            f"{name} needs two corners of a rectangle, or three or more corners of a polygon, "
            'as in "0,0 640,0 320,400"'
        )
    if not (np.abs(corners) <= _FARTHEST_CORNER).all():
        raise JaxbgError(f"{name} has a corner that is nowhere near the frame")
    if len(corners) == 2:
        (left, top), (right, bottom) = corners
        corners = np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
    points = [tuple(corner) for corner in corners]
    sides = Counter(map(frozenset, zip(points, points[1:] + points[:1], strict=True)))
    is_retraced = all(count % 2 == 0 for ends, count in sides.items() if len(ends) == 2)
    if is_retraced or np.linalg.matrix_rank(corners - corners[0], tol=1e-9) < 2:
        raise JaxbgError(f"{name} has no area: its corners only draw a line")
    return corners


def _fill(corners: np.ndarray, size: Size) -> np.ndarray:
    canvas = Image.new("L", size)
    ImageDraw.Draw(canvas).polygon(corners.ravel().tolist(), fill=1)
    return np.array(canvas, bool)


def _painted(path: str | Path) -> np.ndarray:
    pixels, opaque = read_picture(path), _opaque(path)
    if opaque is None or opaque.all():
        levels = np.atleast_3d(pixels).max(axis=2)
        return levels > levels.max() / 2
    # Paint of any colour marks the region, unless white beside it shows that dark means "not".
    is_light = to_rgb8(pixels) > 127
    has_white = (is_light.all(axis=2) & opaque).any()
    return opaque & is_light.any(axis=2) if has_white else opaque


def _opaque(path: str | Path) -> np.ndarray | None:
    """Where a picture is not transparent, turned as `read_picture` turns it."""
    try:
        image = Image.open(path)
    except UnidentifiedImageError:  # Pillow does not know every kind of scientific TIFF.
        return None
    with image:
        if not image.has_transparency_data:
            return None
        ImageOps.exif_transpose(image, in_place=True)
        alpha = np.asarray(image.convert("RGBA").getchannel("A"))
    return alpha > alpha.max() / 2  # A layer may have been left half see-through.
