"""Pictures of the canvas in earlier places, so that ground which comes back is known at once."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbg._base import filters, homography
from jaxbg._base.exporting import exportable
from jaxbg._base.frames import brightness
from jaxbg.features.registration import Effort, register

# How many keyframes are kept, and how far apart at least, as a share of the canvas's long side.
_COUNT, _SPACING = 16, 0.3
# A keyframe is chosen from probes this many px apart. Having this share of the canvas in common
# with the known ground is enough to register it.
_STRIDE, _SHARED = 16, 0.3
# It is registered at about this short side.
_REGISTERED, _EFFORT = 120, Effort(coarsest=48, reach=0.06, turns=1, warps=2, enough=1)
# It is believed if it then differs no more than by a shift of this many px, and in brightness by
# no more than this factor.
_MISFIT, _GAIN = 1.2, 1.5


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
    """The keyframes with what the canvas knows added, just before it moves by `matrix`.

    That goes into the nearest keyframe if one is near, and else replaces the oldest.
    """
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
    used = used.at[slot].set(used.max() + 1)
    # An empty one's matrix would drift without end.
    matrices = jnp.where((used > 0)[:, None, None], matrices, homography.IDENTITY[None])
    return Keyframes(
        pictures.at[slot].set(picture), jax.vmap(homography.normalised)(matrices), used
    )


def recalled(keyframes: Keyframes, scenery: Array, is_known: Array) -> tuple[Array, Array, Array]:
    """The scenery with gaps filled from a keyframe, the pixels filled, and corrected `matrices`."""
    best, shape = _most_useful(keyframes, is_known), is_known.shape
    stored, matrix = keyframes.pictures[best], keyframes.matrices[best]

    def seen(matrix: Array) -> tuple[Array, Array, Array]:
        picture = jnp.float32(_nearest(stored, *homography.places(matrix, shape)))
        shows = picture[0] > 0
        return jnp.where(shows[None], picture, scenery), shows, jnp.float32(shows & is_known)

    # The canvas has drifted since, so the picture is registered against what is still in sight.
    (picture, _, shared), rest = seen(matrix), jnp.asarray(homography.IDENTITY)
    level, factor = brightness(scenery), filters.block_side(shape, _REGISTERED)
    drift = register(level, brightness(picture), shared, rest, rest, -1, _EFFORT, factor).matrix
    picture, shows, shared = seen(matrix := homography.chained(drift, matrix))

    sums = [(each * shared[None]).sum((1, 2), keepdims=True) + 1 for each in (scenery, picture)]
    gain = sums[0] / sums[1]
    picture = jnp.minimum(gain * picture, 255)
    gap, slope = jnp.abs(brightness(picture) - level), filters.length(*filters.differences(level))
    fits = (shared * gap).sum() < (shared * _MISFIT * (slope + 1)).sum()
    fits &= jnp.abs(jnp.log(gain)).max() < math.log(_GAIN)
    is_recalled = shows & ~is_known & fits
    matrices = jnp.where(fits, keyframes.matrices.at[best].set(matrix), keyframes.matrices)
    return jnp.where(is_recalled[None], picture, scenery), is_recalled, matrices


def _most_useful(keyframes: Keyframes, is_known: Array) -> Array:
    y, x = (_STRIDE * np.indices(is_known[::_STRIDE, ::_STRIDE].shape)).astype(np.float32)
    is_known = is_known[::_STRIDE, ::_STRIDE]

    def use(picture: Array, matrix: Array) -> Array:
        shows = _nearest(picture[0], *homography.mapped(matrix, x, y)) > 0
        gaps, shared = (jnp.float32(shows & each).mean() for each in (~is_known, is_known))
        # One that was much further out is too blurred.
        is_sharp = jnp.hypot(matrix[0, 0], matrix[0, 1]) > 0.6
        return jnp.where(is_sharp, gaps * jnp.minimum(shared, _SHARED), 0)

    return jnp.argmax(jax.vmap(use)(keyframes.pictures, keyframes.matrices))


def _nearest(image: Array, x: Array, y: Array) -> Array:
    is_inside = homography.depth_within(x, y, image.shape[-2:]) > -0.5
    taken = filters.nearest(image, x, y)
    return jnp.where(jnp.broadcast_to(is_inside, taken.shape), taken, 0)
