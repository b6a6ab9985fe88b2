"""Random layers put together, over generated scenery or over real footage."""

import functools
from collections.abc import Callable, Sequence

import numpy as np
from PIL import Image

from jaxbg.evaluation.labels import FOREGROUND
from jaxbg.evaluation.scenes.chance import camera, light, nature, objects, sprites, textures
from jaxbg.evaluation.scenes.chance.stage import Layer, Shot, Stage
from jaxbg.evaluation.scenes.scene import Scene, check_extent

# From a frame's index to the frame, (H, W, 3) uint8, and its labels.
type Film = Callable[[int], tuple[np.ndarray, np.ndarray]]


def randomised(
    length: int = 300,
    *,
    size: tuple[int, int] = (120, 160),
    clean: int = 50,
    objects: bool = True,
    noise: float | None = None,
    seed: int = 0,
) -> Scene:
    """A scene whose seed decides its scenery, objects, shadows, light, weather and camera.

    The seed decides the `noise` too, unless it is given. It has no `places`.
    """
    check_extent(length, size)
    stage = Stage(seed, max(length, 1), size)
    film = filmed(stage, generated(stage), clean=clean, has_objects=objects, noise=noise)

    def with_truth(index: int) -> tuple[np.ndarray, np.ndarray]:
        frame, labels = film(index)
        return frame, labels == FOREGROUND

    return Scene(with_truth, length=length, size=size, clean=clean, places={})


def generated(stage: Stage) -> Callable[[int], Shot]:
    """Empty scenery, which may have water or trees."""
    still = textures.scenery(stage)
    layers = _some(stage, (0.25, nature.water), (0.3, nature.foliage))

    def shot(time: int) -> Shot:
        return _drawn(layers, time, Shot(still.copy(), np.zeros(stage.size, np.uint8)))

    return shot


def filmed(
    stage: Stage,
    scenery: Callable[[int], Shot],
    *,
    clean: int = 0,
    has_objects: bool = True,
    noise: float | None = None,
    cutouts: Sequence[Image.Image] = (),
    odds: float = 1.0,
) -> Film:
    """`scenery` with objects, light and a camera's faults laid over it.

    `cutouts` are RGBA pictures of real objects. `odds` scales the chance of each hardship.
    """

    def some(*choices: tuple[float, Callable[[Stage], Layer]]) -> list[Layer]:
        return _some(stage, *((odds * chance, make) for chance, make in choices))

    behind = some((0.09, nature.flow))
    first = _drawn(behind, 0, scenery(0)).picture

    def look(side: float) -> sprites.Sprite:
        if cutouts and stage.chance(0.45):
            return sprites.cut_out(stage, side, cutouts)
        return sprites.generated(stage, side, first.mean((1, 2), keepdims=True))

    crowds = [objects.crowd(stage, look, clean) for _ in range(stage.pick((1, 1, 1, 2)))]
    if stage.chance(0.8 if behind else 0.01):
        hidden = functools.partial(sprites.camouflaged, stage, picture=first)
        crowds[-1] = objects.crowd(stage, hidden, clean, speed=stage.scale(0.8, 2.5))
    in_front = some(
        (0.1, functools.partial(nature.posts, behind=first)),
        (0.1, nature.foliage),
        (0.08, functools.partial(nature.foliage, as_shadow=True)),
        (0.16, light.sun),
        (0.14, light.clouds),
        (0.08, light.lamp),
        (0.08, nature.weather),
        (0.35, light.exposure),
        (0.22, camera.shake),
        (0.5, camera.softness),
        (0.4, camera.tone),
    )
    usual = stage.pick((0, stage.scale(3, 25), *[stage.scale(0.5, 5)] * 5)) * stage.chance(odds)
    sensor = [camera.noise(stage, usual if noise is None else noise), *some((0.08, camera.bars))]
    return _film(scenery, [*behind, *(crowds if has_objects else ()), *in_front, *sensor])


def stark(stage: Stage) -> Film:
    """Plain, vivid objects on flat or colourless ground, as in a laboratory or on a conveyor."""
    ground, detail = stage.between(20, 220), textures.scenery(stage)
    detail += stage.pick((1, 1, 0.8, 0)) * (detail.mean(0) - detail)
    grain = stage.random.normal(0, stage.pick((0, 0, 3, 15)), (stage.pick((1, 3)), *stage.size))
    still = (ground + stage.pick((0, 0.2, 1)) * (detail - detail.mean()) + grain).astype(np.float32)
    look, clean = functools.partial(sprites.plain, stage, ground=ground), stage.pick((0, 8, 20))
    speeds = stage.scale(0.5, 5), stage.pick((None, stage.scale(0.5, 5)))
    layers = [objects.crowd(stage, look, clean, speed) for speed in speeds]
    layers.append(camera.noise(stage, stage.pick((0, 1, 2, 2, 5))))
    return _film(lambda _: Shot(still.copy(), np.zeros(stage.size, np.uint8)), layers)


def _film(scenery: Callable[[int], Shot], layers: Sequence[Layer]) -> Film:
    def film(time: int) -> tuple[np.ndarray, np.ndarray]:
        picture, labels = _drawn(layers, time, scenery(time))
        return np.dstack(tuple((picture + 0.5).clip(0, 255).astype(np.uint8))), labels

    return film


def _some(stage: Stage, *choices: tuple[float, Callable[[Stage], Layer]]) -> list[Layer]:
    return [make(stage) for chance, make in choices if stage.chance(chance)]


def _drawn(layers: Sequence[Layer], time: int, shot: Shot) -> Shot:
    for layer in layers:
        layer(time, shot)
    return shot
