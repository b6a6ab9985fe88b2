"""Pictures of the canvas in earlier places, so that ground which comes back is known at once."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbg._base import filters, homography
from jaxbg._base.exporting import exportable
from jaxbg._base.frames import brightness

# So many are kept, at least this share of the canvas's long side apart.
_COUNT, _SPACING = 16, 0.3
# One is chosen by what it shows at every so many pixels.
_STRIDE = 16
# It is believed if it is within the root of this many px² of the ground that is still in sight,
# and its brightness within this factor.
_MISFIT, _GAIN = 1.0, 1.5


@exportable
class Keyframes(NamedTuple):
    """`pictures` are 0 where nothing is known, and `matrices` take the canvas to them.

    `used` numbers them in the order in which they were last written, and is 0 for an empty one.
    """

    pictures: Array
    matrices: Array
    used: Array


def start(picture: Array) -> Keyframes:
    return Keyframes(
        jnp.zeros((_COUNT, *picture.shape), jnp.uint8),
        jnp.tile(homography.IDENTITY, (_COUNT, 1, 1)),
        jnp.zeros(_COUNT, jnp.int32),
    )


def kept(keyframes: Keyframes, scenery: Array, is_known: Array, matrix: Array) -> Keyframes:
    """With what the canvas knows, just before it moves by `matrix`."""
    (pictures, matrices, used), shape = keyframes, is_known.shape
    distances = jax.vmap(lambda each: homography.distance(each, homography.IDENTITY, shape))(
        matrices
    )
    distances = jnp.where(used > 0, distances, jnp.inf)
    is_near = distances.min() < _SPACING * max(shape)
    slot = jnp.where(is_near, jnp.argmin(distances), jnp.argmin(used))
    own = jnp.where(is_near, matrices[slot], homography.IDENTITY)

    now = jnp.where(is_known[None], jnp.maximum(scenery.round(), 1), 0).astype(jnp.uint8)
    now = _nearest(now, *homography.places(homography.inverse(own), shape))
    picture = jnp.where((now == 0) & is_near, pictures[slot], now)
    back = homography.inverse(matrix)
    matrices = jax.vmap(lambda each: homography.chained(back, each))(matrices.at[slot].set(own))
    # An empty one's matrix would drift without end.
    used = used.at[slot].set(used.max() + 1)
    matrices = jnp.where((used > 0)[:, None, None], matrices, homography.IDENTITY[None])
    return Keyframes(
        pictures.at[slot].set(picture), jax.vmap(homography.normalised)(matrices), used
    )


def recalled(keyframes: Keyframes, scenery: Array, is_known: Array) -> tuple[Array, Array]:
    """The scenery with some of its gaps filled in, and the pixels that were."""
    shape = is_known.shape
    y, x = np.mgrid[: shape[0] : _STRIDE, : shape[1] : _STRIDE].astype(np.float32)

    def filled_gaps(picture: Array, matrix: Array) -> Array:
        shows = _nearest(picture[0], *homography.mapped(matrix, x, y)) > 0
        # One that was much further out is too blurred.
        is_sharp = jnp.hypot(matrix[0, 0], matrix[0, 1]) > 0.6
        return (shows & ~is_known[::_STRIDE, ::_STRIDE] & is_sharp).sum()

    best = jnp.argmax(jax.vmap(filled_gaps)(keyframes.pictures, keyframes.matrices))
    picture = _nearest(
        keyframes.pictures[best], *homography.places(keyframes.matrices[best], shape)
    )
    shows, picture = picture[0] > 0, jnp.float32(picture)

    shared = jnp.float32(shows & is_known)
    sums = [(each * shared[None]).sum((1, 2), keepdims=True) + 1 for each in (scenery, picture)]
    gain = sums[0] / sums[1]
    picture = jnp.minimum(gain * picture, 255)
    level = brightness(scenery)
    gap, slope = jnp.abs(brightness(picture) - level), filters.length(*filters.differences(level))
    fits = (shared * gap).sum() < (shared * (_MISFIT * slope + 1)).sum()
    is_recalled = shows & ~is_known & fits & (jnp.abs(jnp.log(gain)).max() < jnp.log(_GAIN))
    return jnp.where(is_recalled[None], picture, scenery), is_recalled


def _nearest(image: Array, x: Array, y: Array) -> Array:
    is_inside = homography.depth_within(x, y, image.shape[-2:]) > -0.5
    taken = filters.nearest(image, x, y)
    return jnp.where(jnp.broadcast_to(is_inside, taken.shape), taken, 0)
