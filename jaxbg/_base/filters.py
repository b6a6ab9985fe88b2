"""Filters and resampling on the last two axes of an array. Borders repeat the edge pixel."""

import functools
import math
import operator
from collections.abc import Callable, Sequence

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbg._base.per_pixel import map_planes
from jaxbg._base.xla import materialised

ROWS, COLUMNS = -2, -1


def _padded(image: Array, radius: int, axes: Sequence[int]) -> Array:
    widths = [(0, 0)] * image.ndim
    for axis in axes:
        widths[axis] = (radius, radius)
    return materialised(jnp.pad(materialised(image), widths, mode="edge"))


def _views(padded: Array, radius: int, axis: int) -> list[Array]:
    size = padded.shape[axis] - 2 * radius
    return [lax.slice_in_dim(padded, i, i + size, axis=axis) for i in range(2 * radius + 1)]


def shifts(image: Array, radius: int, axis: int) -> list[Array]:
    """Views of the neighbours at offsets -radius to radius along one axis."""
    return _views(_padded(image, radius, [axis]), radius, axis)


def correlate(image: Array, taps: Sequence[float], axis: int) -> Array:
    """Filter along one axis with an odd number of taps, listed from the left or the top."""
    views = shifts(image, len(taps) // 2, axis)
    terms = [float(tap) * view for tap, view in zip(taps, views, strict=True) if tap]
    return materialised(functools.reduce(operator.add, terms))


def separable(image: Array, down: Sequence[float], across: Sequence[float]) -> Array:
    return correlate(correlate(image, down, ROWS), across, COLUMNS)


def blur(image: Array, radius: int) -> Array:
    """A binomial blur: close to a Gaussian whose variance is radius / 2."""
    taps = [math.comb(2 * radius, i) / 4**radius for i in range(2 * radius + 1)]
    return separable(image, taps, taps) if radius else image


def box(image: Array, radius: int) -> Array:
    """The mean over a square of side 2 * radius + 1."""
    return _over_square(image, radius, jnp.add) / (2 * radius + 1) ** 2


def dilate(image: Array, radius: int) -> Array:
    return _over_square(image, radius, jnp.maximum)


def erode(image: Array, radius: int) -> Array:
    return _over_square(image, radius, jnp.minimum)


def _over_square(image: Array, radius: int, combine: Callable[[Array, Array], Array]) -> Array:
    for axis in (ROWS, COLUMNS) if radius else ():
        image = materialised(functools.reduce(combine, shifts(image, radius, axis)))
    return image


def gradient(image: Array) -> tuple[Array, Array]:
    """Sobel's x and y derivatives, in levels a pixel."""
    # Six taps in one pass cost less than two passes of three.
    rows = _views(_padded(image, 1, [ROWS, COLUMNS]), 1, ROWS)
    near = [_views(row, 1, COLUMNS) for row in rows]
    across, down = [row[2] - row[0] for row in near], [near[2][j] - near[0][j] for j in range(3)]
    return (across[0] + across[2]) / 8 + across[1] / 4, (down[0] + down[2]) / 8 + down[1] / 4


def differences(image: Array) -> tuple[Array, Array]:
    """Central differences in x and y, for an image that is smooth already."""
    return correlate(image, (-0.5, 0, 0.5), COLUMNS), correlate(image, (-0.5, 0, 0.5), ROWS)


def length(x: Array, y: Array) -> Array:
    """The length of a vector, with a finite derivative at zero."""
    return jnp.sqrt(x * x + y * y + 1e-8)


def block_side(shape: tuple[int, ...], count: int) -> int:
    """The side of the blocks of which about `count` span the short side of an (H, W) shape."""
    return max(1, round(min(shape) / count))


def fill_blocks(image: Array, factor: int, axes: Sequence[int]) -> Array:
    """Repeat the far edges until these axes hold whole blocks of `factor` pixels."""
    widths = [(0, 0)] * image.ndim
    for axis in axes:
        widths[axis] = (0, -image.shape[axis] % factor)
    return jnp.pad(image, widths, mode="edge")


def shrink(image: Array, factor: int) -> Array:
    """The mean of each block of factor × factor pixels."""
    return _over_blocks(image, factor, lambda phases: functools.reduce(jnp.add, phases) / factor)


def peaks(image: Array, factor: int) -> Array:
    """The greatest value in each block of factor × factor pixels."""
    return _over_blocks(image, factor, functools.partial(functools.reduce, jnp.maximum))


def _over_blocks(image: Array, factor: int, combine: Callable[[list[Array]], Array]) -> Array:
    for axis in (ROWS, COLUMNS) if factor > 1 else ():
        image = materialised(fill_blocks(image, factor, [axis]))
        image = combine([lax.slice_in_dim(image, i, None, factor, axis) for i in range(factor)])
    return materialised(image)


def shrink_maps[Tree](settings: Tree, factor: int) -> Tree:
    """Settings for a picture that was shrunk: those that are per-pixel maps are shrunk with it."""
    return map_planes(lambda plane: shrink(plane, factor), settings)


def enlarge(image: Array, factor: int, shape: tuple[int, ...]) -> Array:
    """The bilinear inverse of `shrink`, cut to `shape`."""
    if factor == 1:
        return image
    offset = (np.arange(factor, dtype=np.float32) + 0.5) / factor - 0.5

    def between(padded: Array, axis: int) -> Array:
        before, here, after = (jnp.expand_dims(view, axis) for view in _views(padded, 1, axis))
        phase = np.expand_dims(offset, [i for i in range(-here.ndim, 0) if i != axis])
        back, on = np.maximum(-phase, 0), np.maximum(phase, 0)
        return here + back * (before - here) + on * (after - here)

    wide = _joined(between(_padded(image, 1, [ROWS, COLUMNS]), COLUMNS), COLUMNS, shape)
    return _joined(between(wide, ROWS), ROWS, shape)


def repeat(image: Array, factor: int, shape: tuple[int, ...]) -> Array:
    """Each pixel as a block of factor × factor, cut to `shape`."""
    for axis in (COLUMNS, ROWS):
        image = _joined(jnp.repeat(jnp.expand_dims(image, axis), factor, axis), axis, shape)
    return image


def _joined(phases: Array, axis: int, shape: tuple[int, ...]) -> Array:
    """One axis, cut to `shape`, from that of the blocks and that of the pixels within each."""
    if axis == COLUMNS:
        # Otherwise each pixel's block is found by a division, and the loop is not vectorised.
        phases = materialised(phases)
    image = lax.collapse(phases, phases.ndim + axis - 1, phases.ndim + axis + 1)
    return lax.slice_in_dim(image, 0, shape[axis], axis=axis)


def warp(image: Array, right: Array, down: Array) -> Array:
    """Sample a plane bilinearly at each pixel's position plus its displacement."""
    y, x = (lax.broadcasted_iota(jnp.float32, image.shape, axis) for axis in (0, 1))
    return sample(image, x + right, y + down)


def sample(image: Array, x: Array, y: Array) -> Array:
    """A plane, or each of a stack of them, interpolated bilinearly at these places."""
    height, width = image.shape[-2:]
    x, y = jnp.clip(x, 0, width - 1), jnp.clip(y, 0, height - 1)
    # The last row and column are reached from the one before, so nothing needs padding.
    left, top = (jnp.minimum(jnp.floor(at), max(n - 2, 0)) for at, n in ((x, width), (y, height)))
    right, down = min(width - 1, 1), min(height - 1, 1) * width
    corner = top.astype(jnp.int32) * width + left.astype(jnp.int32)
    corner, across, along = materialised((corner, x - left, y - top))

    def interpolated(plane: Array) -> Array:
        flat = materialised(plane).ravel()
        upper, lower = (
            (1 - across) * _taken(flat, start) + across * _taken(flat, start + right)
            for start in (corner, corner + down)
        )
        return materialised((1 - along) * upper + along * lower)

    return _each_plane(interpolated, image)


def nearest(image: Array, x: Array, y: Array) -> Array:
    """The pixels nearest to these places, of any type and with any leading axes."""
    *leading, height, width = image.shape
    row, column = (
        (jnp.clip(place, 0, size - 1) + 0.5).astype(jnp.int32)
        for place, size in ((y, height), (x, width))
    )
    index = materialised(row * width + column)
    # With one flat index, each plane is read in order.
    starts = np.arange(math.prod(leading), dtype=np.int32) * (height * width)
    index = index[(None,) * len(leading)] + starts.reshape(*leading, *[1] * index.ndim)
    return _taken(materialised(image).ravel(), index)


def _each_plane(function: Callable[[Array], Array], image: Array) -> Array:
    return function(image) if image.ndim == 2 else jnp.stack([function(each) for each in image])


def _taken(flat: Array, index: Array) -> Array:
    return flat.at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)


def limited_mean(
    usual: Array, gap: Array, weight: Array, limit: float, slack: Array | float
) -> Array:
    """A step of a running mean in which `gap` counts for at most `limit` times the usual one.

    `slack` lets a mean of 0 grow.
    """
    return usual + weight * (jnp.minimum(gap, limit * usual + slack) - usual)
