"""What cameras do to a picture."""

import math

import numpy as np
from scipy import ndimage

from jaxbg.evaluation.labels import BACKGROUND
from jaxbg.evaluation.scenes.chance.stage import Layer, Shot, Stage


def shake(stage: Stage) -> Layer:
    reach = stage.scale(0.2, 8) * np.exp(0.4 * stage.wander(25))
    moves = [reach * stage.between(0.3, 1) * stage.wander(stage.scale(0.4, 4)) for _ in range(2)]

    def draw(time: int, shot: Shot) -> None:
        for axis, move in zip((-2, -1), moves, strict=True):
            places, shift = np.arange(shot.labels.shape[axis]), float(move[time])
            near, far = (
                shot.picture.take(places + math.floor(shift) + i, axis, mode="clip") for i in (0, 1)
            )
            shot.picture[...] = near + shift % 1 * (far - near)
            shot.labels[...] = shot.labels.take(places + round(shift), axis, mode="clip")

    return draw


def softness(stage: Stage) -> Layer:
    side = stage.between(0.08, 0.3)

    def draw(_: int, shot: Shot) -> None:
        picture = shot.picture
        for lines in (picture, picture.swapaxes(1, 2)):
            lines[:, 1:-1] += side * (lines[:, 2:] + lines[:, :-2] - 2 * lines[:, 1:-1])

    return draw


def tone(stage: Stage) -> Layer:
    """Grey, washed-out, dark or faint pictures, as from infrared cameras, at night and in fog."""
    saturation = 0 if stage.chance(0.5) else stage.scale(0.2, 1.4)
    contrast = stage.scale(0.2, 1.3) if stage.chance(0.7) else 1
    black = stage.between(0, 1) ** 2 * 200 * max(1 - contrast, 0)
    mixing = contrast * (saturation * np.eye(3) + (1 - saturation) / 3)

    def draw(_: int, shot: Shot) -> None:
        shot.picture[...] = black + np.einsum("ij,jyx->iyx", np.float32(mixing), shot.picture)

    return draw


def noise(stage: Stage, deviation: float) -> Layer:
    """Fine or blotchy noise, in brightness alone or in colour too."""
    spare, colourful = 96, stage.pick((0, 0.3, 0.7, 1))
    white = stage.random.standard_normal((4, stage.height + spare, stage.width + spare), np.float32)
    blotches = stage.pick((0, 0.5, 0.8, 1.5))
    smooth = ndimage.gaussian_filter(white, (0, blotches, blotches))
    field = (1 - colourful) * smooth[0] + colourful * smooth[1:]
    field *= deviation / field.std()
    places = stage.random.integers(0, spare, (stage.length, 2))

    def draw(time: int, shot: Shot) -> None:
        top, left = places[time]
        shot.picture[...] += field[:, top : top + stage.height, left : left + stage.width]

    return draw


def bars(stage: Stage) -> Layer:
    """Black bars, as around video of another shape."""
    along, side = stage.pick(((stage.x, stage.width), (stage.y, stage.height)))
    first, last = (stage.between(-0.1, 0.3) * side for _ in range(2))
    inside, black = (along < first) | (along >= side - last), stage.pick((0, 0, 3, 16))

    def draw(_: int, shot: Shot) -> None:
        np.copyto(shot.picture, black, where=inside)
        shot.labels[inside] = BACKGROUND

    return draw
