"""Objects on their ways across a scene, with their shadows and reflections."""

import dataclasses
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageFilter

from jaxbg.evaluation.labels import FOREGROUND, UNKNOWN
from jaxbg.evaluation.scenes.chance.sprites import Sprite
from jaxbg.evaluation.scenes.chance.stage import Layer, Shot, Stage
from jaxbg.evaluation.scenes.chance.textures import planar

_MOST_OBJECTS = 12


class _Lane(NamedTuple):
    """A line through (x, y) along which objects of about one `side` go, growing by `growth`."""

    x: float
    y: float
    heading: float
    side: float
    speed: float
    growth: float


@dataclasses.dataclass(frozen=True)
class _Object:
    """The arrays have an entry for each frame. `x` and `y` are of the middle of its foot."""

    sprite: list[Image.Image]
    silhouettes: list[Image.Image]
    x: np.ndarray
    y: np.ndarray
    zoom: np.ndarray
    phase: np.ndarray
    present: np.ndarray
    has_moved: np.ndarray
    opacity: float


class _Sun(NamedTuple):
    """A shadow is the object mapped by `lean` and `length`, moved by `offset`, in its heights."""

    lean: float
    length: float
    offset: tuple[float, float]
    depth: np.ndarray
    softness: float
    mirror: float


def crowd(
    stage: Stage, look: Callable[[float], Sprite], clean: int, speed: float | None = None
) -> Layer:
    """Objects on a few lanes. With a `speed` they keep to it, and cast no shadow.

    `look` makes a sprite of a given side. None is in view before frame `clean`, unless that is 0.
    """
    sun = None if speed or stage.chance(0.3) else _sun(stage)
    side = stage.scale(25, 60) if speed else stage.scale(6, 130)
    lanes = [_lane(stage, side * stage.scale(0.6, 1.6), speed) for _ in range(stage.count(1, 3))]
    busiest = _MOST_OBJECTS * min(1, 25 / side)
    objects = [
        _object(stage, look, stage.pick(lanes), clean, sun, may_stop=not speed)
        for _ in range(round(stage.scale(1, 1 + busiest)))
    ]

    def draw(time: int, shot: Shot) -> None:
        present = sorted((each for each in objects if each.present[time]), key=lambda o: o.y[time])
        if sun:
            for each in present:
                _cast(each, time, shot, sun)
        for each in present:
            _show(each, time, shot)

    return draw


def _sun(stage: Stage) -> _Sun:
    blue = stage.between(0, 0.15)
    depth = stage.between(0.1, 0.8) * np.array([1 + blue, 1, 1 - blue], np.float32)[:, None, None]
    softness, mirror = stage.scale(0.005, 0.08), stage.between(0.1, 0.35) * stage.chance(0.3)
    if stage.chance(0.5):
        # Seen from above, a shadow is the object's own shape, a little to one side.
        offset = stage.between(-0.45, 0.45), stage.between(-0.1, 0.3)
        return _Sun(stage.between(-0.3, 0.3), stage.between(0.5, 1), offset, depth, softness, 0)
    length = stage.sign() * stage.scale(0.12, 0.7)
    return _Sun(stage.between(-1.2, 1.2), length, (0, 0), depth, softness, mirror)


def _lane(stage: Stage, side: float, speed: float | None) -> _Lane:
    x, y = stage.between(0.15, 0.85) * stage.width, stage.between(0.15, 0.85) * stage.height
    heading = stage.between(0, 2 * math.pi) if stage.chance(0.6) else stage.pick((0, math.pi))
    growth = 0 if speed else stage.between(0, 0.9) * math.sin(heading) / stage.height
    speed = speed or stage.scale(0.25, 4) * max(side / 25, 0.3) ** 0.5
    return _Lane(x, y + side / 3, heading, side, speed, growth)


def _object(
    stage: Stage,
    look: Callable[[float], Sprite],
    lane: _Lane,
    clean: int,
    sun: _Sun | None,
    may_stop: bool,
) -> _Object:
    time, reach = np.arange(stage.length), 0.6 * math.hypot(*stage.size) + lane.side
    pace = np.full(stage.length, lane.speed * stage.scale(0.75, 1.3))
    middle = round(stage.between(clean, max(stage.length, clean + 1)))
    if may_stop and stage.chance(0.3):
        # Some have stood there from the first frame, and leave a ghost when they go.
        stop = middle if clean or stage.chance(0.6) else 0
        pace[stop : middle + round(stage.scale(10, 200))] = 0
    gone = np.cumsum(pace)
    along = gone - gone[min(middle, stage.length - 1)] + stage.between(-0.2, 0.2) * reach
    if clean:
        along -= max(along[min(clean, stage.length - 1)] + reach, 0)
    aside = stage.random.normal(0, 0.3 * lane.side) + stage.between(-1, 1) * along**2 / (4 * reach)
    cos, sin = math.cos(lane.heading), math.sin(lane.heading)
    sprite = look(lane.side * stage.scale(0.7, 1.4))
    blur = ImageFilter.GaussianBlur(sun.softness * lane.side if sun else 0)
    margin = 1 + math.ceil(2 * sun.softness * lane.side if sun else 0)
    box = -margin, -margin, sprite[0].width + margin, sprite[0].height + margin
    return _Object(
        [picture.convert("RGBa").crop(box) for picture in sprite],
        [picture.getchannel("A").crop(box).filter(blur) for picture in sprite],
        x=lane.x + cos * along - sin * aside,
        y=lane.y + sin * along + cos * aside,
        zoom=np.exp(lane.growth * along.clip(-reach, reach)),
        phase=(gone * 1.2 * len(sprite) / lane.side).astype(int) % len(sprite),
        present=(np.abs(along) < reach) & (time >= clean),
        has_moved=gone > 1,
        opacity=stage.between(0.3, 0.8) if may_stop and stage.chance(0.1) else 1,
    )


def _placed(
    image: Image.Image, shot: Shot, x: float, y: float, across: float, lean: float, up: float
) -> tuple[tuple[slice, slice], Image.Image] | None:
    """Where a picture lands and how it looks, with its foot at (x, y). None if out of view.

    A point at height h above the foot goes `up` · h upwards and `lean` · h to the right.
    """
    width, height = image.size
    shift, rise = lean * height, up * height
    left = max(math.floor(x - across * width / 2 + min(shift, 0)), 0)
    right = min(math.ceil(x + across * width / 2 + max(shift, 0)), shot.labels.shape[1])
    top = max(math.floor(y - max(rise, 0)), 0)
    bottom = min(math.ceil(y - min(rise, 0)), shot.labels.shape[0])
    if left >= right or top >= bottom:
        return None
    above = (y - top) / up
    columns = 1 / across, lean / up / across, width / 2 + (left - x - lean * above) / across
    view = image.transform(
        (right - left, bottom - top),
        Image.Transform.AFFINE,
        (*columns, 0, 1 / up, height - above),
        Image.Resampling.BILINEAR,
    )
    return (slice(top, bottom), slice(left, right)), view


def _cast(thing: _Object, time: int, shot: Shot, sun: _Sun) -> None:
    silhouette, zoom = thing.silhouettes[thing.phase[time]], thing.zoom[time]
    x, y = thing.x[time], thing.y[time]
    right, down = (share * zoom * silhouette.height for share in sun.offset)
    # The picture has a margin for its blur, which must not part a shadow from the feet.
    y -= 2 * sun.softness * zoom * silhouette.height * (1 - sun.length)
    lean, up = sun.lean * zoom, sun.length * zoom
    if shadow := _placed(silhouette, shot, x + right, y + down, zoom, lean, up):
        shot.picture[:, *shadow[0]] *= 1 - sun.depth / 255 * np.asarray(shadow[1])
    if sun.mirror:
        picture = thing.sprite[thing.phase[time]]
        if mirrored := _placed(picture, shot, x, y, zoom, 0, -zoom):
            _blend(shot, *mirrored, sun.mirror)


def _show(thing: _Object, time: int, shot: Shot) -> None:
    picture, zoom = thing.sprite[thing.phase[time]], thing.zoom[time]
    if seen := _placed(picture, shot, thing.x[time], thing.y[time], zoom, 0, zoom):
        covered = _blend(shot, *seen, thing.opacity)
        # What has never moved cannot be told from scenery.
        shot.labels[seen[0]][covered] = FOREGROUND if thing.has_moved[time] else UNKNOWN


def _blend(shot: Shot, place: tuple[slice, slice], view: Image.Image, opacity: float) -> np.ndarray:
    """Draws a premultiplied picture, and returns the pixels that it mostly covers."""
    planes, under = planar(view), shot.picture[:, *place]
    under += opacity * (planes[:3] - planes[3] / 255 * under)
    return planes[3] > 127
