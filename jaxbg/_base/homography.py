"""3×3 matrices that take a pixel (x, y, 1) of one picture to its place in another."""

import functools

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jaxbg._base import filters

IDENTITY = np.eye(3, dtype=np.float32)
# What lies behind the camera is sent far away, and not mirrored.
_LEAST_DEPTH = 1e-3


def mapped(matrix: ArrayLike, x: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
    across, down, depth = (row[0] * x + row[1] * y + row[2] for row in jnp.asarray(matrix))
    nearness = 1 / jnp.maximum(depth, _LEAST_DEPTH)
    return across * nearness, down * nearness


def places(matrix: ArrayLike, shape: tuple[int, ...]) -> tuple[Array, Array]:
    """Where each pixel of an (H, W) plane goes."""
    return mapped(matrix, *(lax.broadcasted_iota(jnp.float32, shape, axis) for axis in (1, 0)))


def corners(matrix: ArrayLike, shape: tuple[int, ...]) -> tuple[Array, Array]:
    """Where the four corners of an (H, W) plane go, clockwise from the top left."""
    unit = np.array([[0, 1, 1, 0], [0, 0, 1, 1]], np.float32)
    return mapped(matrix, unit[0] * (shape[1] - 1), unit[1] * (shape[0] - 1))


def middle(shape: tuple[int, ...]) -> tuple[float, float]:
    return (shape[1] - 1) / 2, (shape[0] - 1) / 2


def distance(first: ArrayLike, second: ArrayLike, shape: tuple[int, ...]) -> Array:
    """The furthest apart that they put a corner."""
    (x, y), (other_x, other_y) = corners(first, shape), corners(second, shape)
    return jnp.hypot(x - other_x, y - other_y).max()


def depth_within(x: Array, y: Array, shape: tuple[int, ...]) -> Array:
    """How far places are inside an (H, W) plane's outermost pixels. Outside, it is negative."""
    return jnp.minimum(jnp.minimum(x, shape[1] - 1 - x), jnp.minimum(y, shape[0] - 1 - y))


def pulled(image: Array, matrix: ArrayLike) -> Array:
    """A picture in which each pixel is what `image` holds where `matrix` takes that pixel."""
    return filters.sample(image, *places(matrix, image.shape[-2:]))


def chained(*matrices: ArrayLike) -> Array:
    """The map that applies these in turn."""
    # A dot would cost a library call, and run in low precision on an accelerator.
    return functools.reduce(
        lambda first, then: (then[:, :, None] * first[None]).sum(1), map(jnp.asarray, matrices)
    )


def normalised(matrix: Array) -> Array:
    """Scaled so that depths near the top left corner are 1 or -1."""
    return matrix / jnp.maximum(jnp.abs(matrix[2, 2]), _LEAST_DEPTH)


def inverse(matrix: ArrayLike) -> Array:
    rows = jnp.asarray(matrix)
    cofactors = jnp.cross(jnp.roll(rows, -1, 0), jnp.roll(rows, -2, 0))
    return cofactors.T / (rows[0] * cofactors[0]).sum()


def shifting(right: ArrayLike, down: ArrayLike) -> Array:
    return jnp.array([[1, 0, right], [0, 1, down], [0, 0, 1]], jnp.float32)


def scaling(factor: float, x: float, y: float) -> np.ndarray:
    """Growth about the point (x, y)."""
    rows = [[factor, 0, (1 - factor) * x], [0, factor, (1 - factor) * y], [0, 0, 1]]
    return np.array(rows, np.float32)


def shrunk(matrix: ArrayLike, factor: float) -> Array:
    """The same map between pictures that are `factor` times smaller."""
    return chained(scaling(factor, -0.5, -0.5), matrix, scaling(1 / factor, -0.5, -0.5))
