"""What objects look like: generated people, vehicles and lumps, and cut-outs of real ones."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from jaxbg.evaluation.scenes.chance.stage import Stage
from jaxbg.evaluation.scenes.chance.textures import grain, leaves

# RGBA pictures of one size, shown in turn as the object goes.
type Sprite = list[Image.Image]
# Draws one phase of an object in a square of side 1, with a number for each of its surfaces.
type _Outline = Callable[["_Pen", float], None]

_SURFACES, _PHASES = 5, 10


class _Pen:
    def __init__(self, size: tuple[int, int]) -> None:
        self.image = Image.new("L", size)
        self._draw, self._size = ImageDraw.Draw(self.image), np.array(size)

    def polygon(self, points: object, surface: int) -> None:
        self._draw.polygon((np.array(points) * self._size).ravel().tolist(), surface)

    def oval(self, x: float, y: float, half_width: float, half_height: float, surface: int) -> None:
        box = np.array([(x - half_width, y - half_height), (x + half_width, y + half_height)])
        self._draw.ellipse((box * self._size).ravel().tolist(), surface)

    def limb(self, x: float, y: float, to_x: float, to_y: float, half: float, surface: int) -> None:
        ends = (to_x + 0.7 * half, to_y), (to_x - 0.7 * half, to_y)
        self.polygon([(x - half, y), (x + half, y), *ends], surface)


def _person(stage: Stage) -> _Outline:
    girth, stride = stage.between(0.13, 0.26), stage.between(0.05, 0.35)
    hem, has_bag = stage.between(0.52, 0.72), stage.chance(0.3)

    def outline(pen: _Pen, phase: float) -> None:
        swing = stride * math.sin(2 * math.pi * phase)
        for side in (-1, 1):
            hip, foot = 0.5 + side * girth * 0.4, 0.5 + side * (swing + girth * 0.3)
            pen.limb(hip, 0.5, foot, 0.98, 0.6 * girth, 1)
            pen.oval(foot + 0.02, 0.975, 0.09, 0.02, 4)
            hand = 0.5 + side * (girth - 0.6 * swing)
            pen.limb(0.5 + side * girth * 0.8, 0.19, hand, 0.52, 0.06, 2)
            pen.oval(hand, 0.53, 0.04, 0.025, 3)
        pen.oval(0.5, 0.24, girth * 1.1, 0.09, 2)
        pen.limb(0.5, 0.22, 0.5, hem, girth * 1.15, 2)
        pen.oval(0.5, 0.09, 0.11, 0.075, 3)
        pen.oval(0.48, 0.055, 0.11, 0.05, 4)
        if has_bag:
            pen.oval(0.5 - girth, 0.42, 0.13, 0.1, 5)

    return outline


def _vehicle(stage: Stage) -> _Outline:
    waist, nose, tail = stage.between(0.3, 0.5), stage.between(0.03, 0.3), stage.between(0.02, 0.2)
    rake, lean = stage.between(0.02, 0.15), stage.between(-0.08, 0.08)

    def outline(pen: _Pen, _: float) -> None:
        for x in (0.2, 0.8):
            pen.oval(x, 0.82, 0.09, 0.16, 4)
        roof = [(tail + rake, 0.03), (1 - nose - rake, 0.03)]
        pen.polygon([(tail, waist), *roof, (1 - nose, waist)], 1)
        sides = [(0.99, waist + 0.1 + lean), (0.97, 0.85), (0.03, 0.85), (0.01, waist + 0.1 - lean)]
        pen.polygon([(tail, waist), (1 - nose, waist), *sides], 1)
        top = [(tail + rake + 0.03, 0.13), (0.97 - nose - rake, 0.13)]
        pen.polygon([(tail + 0.05, waist), *top, (0.95 - nose, waist)], 4)
        pen.limb(0.5, 0.75, 0.5, 0.84, 0.45, 2)
        for x in (0.1, 0.9):
            pen.oval(x, waist + 0.17, 0.06, 0.05, 3)

    return outline


def _lump(stage: Stage) -> _Outline:
    blobs = stage.random.uniform((0.3, 0.3, 0.08, 0.08), (0.7, 0.7, 0.27, 0.27), (6, 4))
    spikes = stage.random.uniform(0.02, 0.98, (stage.count(0, 3), 3, 2))
    wobble, is_plain = stage.pick((0, 0.03)), stage.chance(0.4)

    def outline(pen: _Pen, phase: float) -> None:
        for spike in spikes:
            pen.polygon(spike, 1)
        for i, (x, y, wide, tall) in enumerate(blobs):
            moved = x + wobble * math.sin(2 * math.pi * phase + 2 * i)
            pen.oval(moved, y, wide, tall, 1 if is_plain else 1 + i % _SURFACES)

    return outline


def generated(stage: Stage, side: float, ground: np.ndarray) -> Sprite:
    """An object whose longer side is about `side` pixels. Part may be coloured as `ground`."""
    draw, aspect = stage.pick(
        ((_person, 0.55), (_vehicle, stage.scale(0.9, 2.6)), (_lump, stage.scale(0.5, 2)))
    )
    fine = 2 if side > 24 else 4
    width, height = (max(2, round(side * min(each, 1))) for each in (aspect, 1 / aspect))
    size = fine * height, fine * width
    colours = [stage.colour() for _ in range(_SURFACES + 1)]
    colours[4] = colours[4] * 0.3
    if stage.chance(0.3):
        colours[stage.count(1, 2)] = ground * stage.scale(0.45, 1.4)
    relief = stage.scale(0.03, 0.35) * grain(stage, size, fine * side * stage.scale(0.05, 0.3))
    prints = leaves(stage, size, 20, 2 * side * fine) / 128 if stage.chance(0.25) else 1
    shading = np.moveaxis(np.exp(relief)[None] * prints, 0, -1)
    palette = np.array(colours)[..., 0, 0]
    outline, pictures = draw(stage), []
    for phase in range(1 if draw is _vehicle else _PHASES):
        pen = _Pen(size[::-1])
        outline(pen, phase / _PHASES)
        surfaces = np.asarray(pen.image)
        levels = np.dstack([palette[surfaces] * shading, 255 * (surfaces > 0)])
        pictures.append(Image.fromarray(levels.clip(0, 255).astype(np.uint8)).reduce(fine))
    return pictures


def plain(stage: Stage, side: float, ground: float) -> Sprite:
    """A box or an oval of one colour. It may be as bright as `ground`, and differ only in hue."""
    width, height = (max(3, round(side * stage.scale(0.15, 1))) for _ in range(2))
    hue = stage.random.normal(0, stage.pick((0, 15, 40, 70)), 3)
    is_hue_enough = np.ptp(hue) > 30 and stage.chance(0.5)
    level = ground if is_hue_enough else ground + stage.sign() * stage.scale(20, 160)
    grain = stage.random.normal(0, stage.pick((0, 0, 0, 20)), (height, width, 1))
    image = Image.fromarray((level + hue - hue.mean() + grain).clip(0, 255).astype(np.uint8))
    pen = _Pen((width, height))
    radius = stage.pick((0.5, 1, 1))
    pen.oval(0.5, 0.5, radius, radius, 255)
    image.putalpha(pen.image)
    return [image]


def cut_out(stage: Stage, side: float, cutouts: Sequence[Image.Image]) -> Sprite:
    """One of the RGBA `cutouts`, resized, and often in other colours."""
    image = stage.pick(cutouts)
    zoom = side / max(image.size)
    width, height = (max(2, round(zoom * each * stage.scale(0.8, 1.25))) for each in image.size)
    *colour, opacity = image.resize((width, height), Image.Resampling.BILINEAR).split()
    if stage.chance(0.4):
        colour = [colour[i] for i in stage.random.permutation(3)]
    if stage.chance(0.15):
        colour = [ImageOps.invert(each) for each in colour]
    gain = stage.scale(0.6, 1.4)
    lit = [each.point(lambda level: level * gain) for each in colour]
    return [Image.merge("RGBA", [*lit, opacity])]


def camouflaged(stage: Stage, side: float, picture: np.ndarray) -> Sprite:
    """An oval piece of the (3, H, W) `picture` itself."""
    height, width = (min(max(2, round(side * stage.between(0.6, 1))), n) for n in stage.size)
    top, left = stage.count(0, stage.height - height), stage.count(0, stage.width - width)
    piece = picture[:, top : top + height, left : left + width].clip(0, 255).astype(np.uint8)
    pen = _Pen((width, height))
    pen.oval(0.5, 0.5, 0.48, 0.48, 255)
    return [Image.merge("RGBA", [*map(Image.fromarray, piece), pen.image])]
