"""Frames as users give them, turned into float32 planes of levels from 0 to 255."""

import functools
import operator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbg._base.errors import JaxbgError
from jaxbg._base.filters import fill_blocks, shrink
from jaxbg._base.xla import materialised, owned

# Resampling overshoots 1 by far less than this; a frame in 0-255 exceeds it unless it is black.
_HIGHEST_FLOAT = 1.5
_STATE_THEM = "state black and white, as in detector.replace(levels=(low, high))"
MOST_CHANNELS = 256


def checked(frames: Any, leading_axes: int = 0, levels: tuple[float, ...] = ()) -> Any:
    """A frame, or a stack of them, as an array; an error if it cannot be a picture.

    With stated `levels`, any real numbers will do.
    """
    if not isinstance(frames, jax.Array):
        frames = np.asarray(frames)
        frames = frames.astype(frames.dtype.newbyteorder("="), copy=False)
    _check_shape(frames.shape[leading_axes:])
    is_float = jnp.issubdtype(frames.dtype, jnp.floating)
    if levels and (is_float or jnp.issubdtype(frames.dtype, jnp.integer)):
        return frames
    if not is_float and frames.dtype not in (np.uint8, np.uint16):
        raise JaxbgError(
            f"frames must be uint8, uint16 or floats in [0, 1], not {frames.dtype}: {_STATE_THEM}"
        )
    if is_float and not isinstance(frames, jax.core.Tracer):
        values = np.asarray(frames)
        outside = values[(values > _HIGHEST_FLOAT) | (values < 1 - _HIGHEST_FLOAT)]
        outside = outside[np.isfinite(outside)]
        if outside.size:
            raise JaxbgError(
                f"float frames must lie in [0, 1], but one holds {max(outside, key=abs):g}: "
                f"divide levels in 0-255 by 255, or {_STATE_THEM}"
            )
    return frames


def _check_shape(shape: tuple[int, ...]) -> None:
    is_frame = len(shape) in (2, 3) and 0 not in shape
    # Channels that come first, and most stacks of grey frames, would pass for many channels.
    if not is_frame or (layout(shape)[2] > 4 and (shape[0] <= 4 or shape[2] > MOST_CHANNELS)):
        raise JaxbgError(
            f"a frame must have shape (H, W) or (H, W, channels), with at most {MOST_CHANNELS} "
            f"channels, not {shape}"
        )


def taken(frames: Any, leading_axes: int = 0, levels: tuple[float, ...] = ()) -> Any:
    """`checked`, for frames that JAX may still be reading after the caller has reused them."""
    return owned(checked(frames, leading_axes, levels))


def taken_alike(first: Any, second: Any) -> tuple[Any, Any]:
    """`taken`, for two frames that are to be compared."""
    first, second = taken(first), taken(second)
    if first.shape[:2] != second.shape[:2]:
        sizes = " and ".join(describe(frame.shape) for frame in (first, second))
        raise JaxbgError(f"motion needs two frames of one size, not {sizes}")
    return first, second


def require_grey_or_rgb(channels: int, user: object) -> None:
    if channels not in (1, 3):
        raise JaxbgError(
            f"{type(user).__name__} is for grey or RGB frames, not {channels} channels: choose "
            "three, or a model for any number, such as stauffer_grimson"
        )


def layout(frame_shape: tuple[int, ...]) -> tuple[int, int, int]:
    """Height, width and channels."""
    return frame_shape[0], frame_shape[1], frame_shape[2] if len(frame_shape) > 2 else 1


def describe(frame_shape: tuple[int, ...]) -> str:
    height, width, channels = layout(frame_shape)
    kind = {1: "grey", 3: "colour"}.get(channels, f"{channels}-channel")
    return f"{width}x{height} {kind}"


def to_levels(frame: Array, factor: int = 1) -> Array:
    """(channels, H, W) levels, averaged over blocks of factor × factor pixels.

    Values that are not finite are left out, and a block with no others comes out as NaN.
    """
    levels = _plain_levels(frame, factor)
    if factor == 1 or not jnp.issubdtype(frame.dtype, jnp.floating):
        return levels

    def of_finite_values() -> Array:
        full = _plain_levels(frame, 1)
        share = shrink(jnp.isfinite(full).astype(jnp.float32), factor)
        means = shrink(jnp.nan_to_num(full), factor) / jnp.maximum(share, 1 / factor**2)
        return jnp.where(share > 0, means, jnp.nan)

    return lax.cond(jnp.isnan(levels).any(), of_finite_values, lambda: levels)


def _plain_levels(frame: Array, factor: int) -> Array:
    values = frame.reshape(layout(frame.shape))
    # Bytes stay whole numbers for as long as they can, so that there is less to read.
    if frame.dtype != jnp.uint8 or 255 * factor**2 >= 2**16:
        values = _levels(values)
    if factor > 1:
        # Sums run along the interleaved rows, so only the small result is gathered into planes.
        rows = _block_sums(fill_blocks(values, factor, [0]), factor, 0)
        values = materialised(_block_sums(materialised(fill_blocks(rows, factor, [1])), factor, 1))
    planes = materialised(jnp.stack([values[..., c] for c in range(values.shape[-1])]))
    return jnp.float32(planes) / factor**2


def _block_sums(values: Array, factor: int, axis: int) -> Array:
    blocks = values.reshape(*values.shape[:axis], -1, factor, *values.shape[axis + 1 :])
    blocks = blocks.astype(jnp.uint16) if blocks.dtype == jnp.uint8 else blocks
    return _total([lax.index_in_dim(blocks, i, axis + 1, keepdims=False) for i in range(factor)])


def full_brightness(frames: Array) -> Array:
    """The brightness of (..., H, W, channels) frames, with NaN where they are not finite."""
    return _mean([_levels(frames[..., c]) for c in range(frames.shape[-1])])


def _mean(terms: list[Array]) -> Array:
    return _total(terms) / len(terms)


def _total(terms: list[Array]) -> Array:
    return functools.reduce(operator.add, terms)


def _levels(values: Array) -> Array:
    if values.dtype == jnp.uint8:
        return values.astype(jnp.float32)
    levels = values.astype(jnp.float32) * (1 / 257 if values.dtype == jnp.uint16 else 255)
    levels = jnp.where(jnp.isfinite(levels), levels, jnp.nan)
    # Rounding to 16 bits makes every dtype give the same picture to the last bit.
    rounded = jnp.clip(jnp.round(levels * 256) / 256, 0, 255)
    return levels + lax.stop_gradient(rounded - levels)


def brightness(picture: Array) -> Array:
    """The mean of the channels of (..., channels, H, W) levels."""
    return _mean([picture[..., c, :, :] for c in range(picture.shape[-3])])
