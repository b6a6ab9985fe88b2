"""Pairs of frames between which the camera has moved by a known homography."""

import numpy as np
from scipy import ndimage

from jaxbg.io.images import resize

SIZE = 320, 240
CORNERS = np.array([[0, 319, 319, 0], [0, 0, 239, 239], [1, 1, 1, 1]], float)


def applied(matrix, points):
    moved = np.asarray(matrix, float) @ points
    return moved / moved[2]


def corner_error(found, truth):
    errors = np.linalg.norm(applied(found, CORNERS) - applied(truth, CORNERS), axis=0)
    return np.nan_to_num(errors.max(), nan=np.inf)


def random_motion(random, share):
    """Shift, zoom, roll and perspective that move the furthest corner by `share` of the width."""
    x, y, zoom, roll, *lean = random.normal(size=6) * [1, 1, *random.uniform(0, 1, 2), 0.15, 0.15]
    centred = np.array([[160, 0, 160], [0, 160, 120], [0, 0, 1]])
    change = centred @ [[zoom, -roll, x], [roll, zoom, y], [*lean, 0]] @ np.linalg.inv(centred)
    unit = corner_error(np.eye(3) + 1e-3 * change, np.eye(3)) / 1e-3
    return np.eye(3) + change * share * SIZE[0] / unit


def moved_pair(scenery, skin, random, covered=0.25):
    """Two noisy frames and the motion. One to three boxes of `skin` each go their own way."""
    truth = random_motion(random, random.uniform(0, 0.05))
    scenery, skin = (np.atleast_3d(resize(each, (400, 300))).mean(2) for each in (scenery, skin))
    grid = np.indices(SIZE[::-1]).reshape(2, -1)
    pixels = np.vstack([grid[::-1], np.ones(grid.shape[1])])
    count = random.integers(1, 4)
    sides = np.sqrt(covered * np.prod(SIZE) / count * np.array([0.6, 1 / 0.6]))
    sides = np.minimum(sides, [SIZE[0] / count, SIZE[1]])
    room = np.array([SIZE[0] / count, SIZE[1]]) - sides
    starts = random.uniform(0, room, (count, 2)) + np.outer(range(count), [SIZE[0] / count, 0])
    steps = random.uniform(-8, 8, (count, 2))

    def seen(picture, x, y):
        return ndimage.map_coordinates(picture, [y + 30, x + 40], mode="mirror")

    def frame(time, matrix):
        levels = seen(scenery, *applied(np.linalg.inv(matrix), pixels)[:2])
        for start, step in zip(starts, steps, strict=True):
            within = pixels[:2].T - start - time * step
            is_object = ((within >= 0) & (within < sides)).all(1)
            levels[is_object] = seen(skin, *(within[is_object] + start).T)
        levels = levels * (1 + 0.03 * time) + random.normal(0, 2, levels.shape)
        return levels.reshape(SIZE[::-1]).round().clip(0, 255).astype(np.uint8)

    return frame(0, np.eye(3)), frame(1, truth), truth
