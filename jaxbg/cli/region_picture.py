"""Drawing regions and a labelled grid on a frame, at the frame's own size."""

import itertools
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage
lazy import matplotlib

_UNWATCHED = (150, 0, 0)
_WATCHED_EDGE = (255, 70, 70)
_ZONE_COLOURS = [(0, 230, 255), (255, 225, 0), (90, 255, 90), (255, 130, 255), (255, 165, 60)]


def draw_regions(
    frame: np.ndarray, watched: np.ndarray, zones: Mapping[str, np.ndarray]
) -> Image.Image:
    """Shade what is not watched in an 8-bit RGB frame, and outline and name each zone."""
    picture = Image.fromarray(frame)
    draw = ImageDraw.Draw(picture, "RGBA")
    text_size = max(10, max(picture.size) // 80)
    line_width = max(1, text_size // 6)
    # Pillow's own font has few letters beyond English.
    font_file = Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf")
    font = ImageFont.truetype(font_file, text_size)

    def paint(mask: np.ndarray, colour: tuple[int, ...], opacity: int = 255) -> None:
        picture.paste(colour, mask=Image.fromarray(mask * np.uint8(opacity)))

    paint(~watched, _UNWATCHED, 150)
    paint(ndimage.binary_dilation(watched, iterations=line_width) & ~watched, _WATCHED_EDGE)
    coloured = list(zip(zones.items(), itertools.cycle(_ZONE_COLOURS)))
    for (_, zone), colour in coloured:
        paint(zone & watched, colour, 35)
        paint(zone & ~ndimage.binary_erosion(zone, iterations=line_width), colour)
    _draw_grid(draw, picture.size, font)
    unlabelled = np.ones(watched.shape, bool)
    for (name, zone), colour in coloured:
        for part in _largest_parts(zone):
            room = part & unlabelled
            left, top, right, bottom = _label(
                draw, _middle(room if room.any() else part), name, font, colour, picture.size
            )
            unlabelled[max(top, 0) : bottom, max(left, 0) : right] = False
    return picture


def _draw_grid(
    draw: ImageDraw.ImageDraw, size: tuple[int, int], font: ImageFont.FreeTypeFont
) -> None:
    width, height = size
    round_steps = (digit * 10**power for power in itertools.count(1) for digit in (1, 2, 5))
    step = next(step for step in round_steps if step >= 4 * font.size)
    columns, rows = range(step, width, step), range(step, height, step)
    # A dark line beside each light one shows on any scenery.
    for shift, colour in ((1, (0, 0, 0, 70)), (0, (255, 255, 255, 130))):
        for x in columns:
            draw.line((x + shift, 0, x + shift, height), colour)
        for y in rows:
            draw.line((0, y + shift, width, y + shift), colour)
    for place in [(0, 0), *((x, 0) for x in columns), *((0, y) for y in rows)]:
        _label(draw, place, str(max(place)), font, (255, 255, 255), size)


def _label(
    draw: ImageDraw.ImageDraw,
    centre: tuple[int, int],
    text: str,
    font: ImageFont.FreeTypeFont,
    colour: tuple[int, ...],
    size: tuple[int, int],
) -> tuple[int, int, int, int]:
    """Write on a dark plate, moved as far as it must be to lie in the picture. Gives its bounds."""
    left, top, right, bottom = map(int, draw.textbbox((0, 0), text, font))
    width, height = right - left + 4, bottom - top + 4
    x = max(min(centre[0] - width // 2, size[0] - width), 0)
    y = max(min(centre[1] - height // 2, size[1] - height), 0)
    draw.rectangle((x, y, x + width - 1, y + height - 1), (0, 0, 0, 170))
    draw.text((x + 2 - left, y + 2 - top), text, colour, font)
    return x, y, x + width, y + height


def _largest_parts(zone: np.ndarray, most: int = 4) -> list[np.ndarray]:
    labels, _ = ndimage.label(zone, np.ones((3, 3)))
    areas = np.bincount(labels.ravel())[1:]
    return [labels == index + 1 for index in np.argsort(-areas)[:most]]


def _middle(mask: np.ndarray) -> tuple[int, int]:
    """The (x, y) deepest inside, which the centre of a bent shape need not be."""
    depth = ndimage.distance_transform_cdt(np.pad(mask, 1))[1:-1, 1:-1]
    deepest = np.argwhere(depth == depth.max())
    y, x = deepest[len(deepest) // 2].tolist()
    return x, y
