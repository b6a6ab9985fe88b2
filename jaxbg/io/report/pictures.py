"""The picture on an event's card: its best frame, its boxes, and a close-up of what is small."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from jaxbg._base.files import replacing
from jaxbg.io.events.boxes import Box
from jaxbg.io.images import Size, scaled_size, size_of

_BOX_COLOUR = (255, 214, 0)
_LONG_SIDE = 960
_SHORTEST_LONG_SIDE = 640
"""Smaller frames are enlarged, so that the lines drawn on them are sharp."""
_SMALL_SHARE = 0.09
"""An object shorter than this share of the frame's long side gets a close-up."""
_CLOSE_UP_SHARE = 0.42
"""The close-up's share of the picture's short side."""

_Corners = tuple[float, float, float, float]


def save(picture: Image.Image, path: Path, **options: Any) -> None:
    with replacing(path, durable=False) as file:
        picture.save(file, Image.registered_extensions()[path.suffix], **options)


def fitted(pixels: np.ndarray) -> Image.Image:
    """A frame at the size that the page shows."""
    size = size_of(pixels)
    scale = min(max(max(size), _SHORTEST_LONG_SIDE), _LONG_SIDE) / max(size)
    return Image.fromarray(pixels).resize(scaled_size(size, scale), Image.Resampling.BILINEAR)


def marked(pixels: np.ndarray, boxes: Sequence[Box]) -> Image.Image:
    """A fitted frame with its boxes, which are in the frame's own pixels."""
    picture = fitted(pixels)
    scale, line = max(picture.size) / max(size_of(pixels)), round(max(picture.size) / 190)
    outlines = [_outline(box, scale, line) for box in boxes]
    for corners in outlines:
        _draw(picture, corners, line, _BOX_COLOUR)

    largest = max(boxes, key=lambda box: box.area, default=None)
    if largest and max(largest.width, largest.height) < _SMALL_SHARE * max(size_of(pixels)):
        side = round(_CLOSE_UP_SHARE * min(picture.size))
        if side > 4 * line and (place := _free_corner(picture.size, side, 2 * line, outlines)):
            picture.paste(_close_up(pixels, largest, side), (int(place[0]), int(place[1])))
            _draw(picture, place, line, (255, 255, 255))
    return picture


def _outline(box: Box, scale: float, line: int) -> _Corners:
    """It stands clear of the object, and is large enough to find on a card."""
    x, y = box.centre.real * scale, box.centre.imag * scale
    across, down = (max(side * scale / 2 + 2 * line, 5 * line) for side in (box.width, box.height))
    return x - across, y - down, x + across, y + down


def _draw(picture: Image.Image, corners: _Corners, line: int, colour: tuple[int, ...]) -> None:
    left, top, right, bottom = corners
    draw = ImageDraw.Draw(picture)
    # The dark edge shows the line on snow or sand.
    draw.rectangle((left - 1, top - 1, right + 1, bottom + 1), outline=(0, 0, 0), width=line + 2)
    draw.rectangle(corners, outline=colour, width=line)


def _free_corner(size: Size, side: int, margin: int, taken: list[_Corners]) -> _Corners | None:
    """A square in a corner that hides no box. The top, where clocks often are, comes last."""
    for y in (size[1] - side - margin, margin):
        for x in (size[0] - side - margin, margin):
            if all(
                right < x or left > x + side or bottom < y or top > y + side
                for left, top, right, bottom in taken
            ):
                return x, y, x + side, y + side
    return None


def _close_up(pixels: np.ndarray, box: Box, side: int) -> Image.Image:
    width, height = size_of(pixels)
    reach = min(max(round(1.6 * max(box.width, box.height)), 24), width, height)
    left = min(max(box.x + (box.width - reach) // 2, 0), width - reach)
    top = min(max(box.y + (box.height - reach) // 2, 0), height - reach)
    crop = Image.fromarray(pixels[top : top + reach, left : left + reach])
    return crop.resize((side, side), Image.Resampling.BICUBIC)
