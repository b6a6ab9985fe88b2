"""Frames as users give them, turned into float32 planes of levels from 0 to 255."""

import functools
import operator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbg._base.errors import JaxbgError
from jaxbg._base.filters import fill_blocks
from jaxbg._base.xla import materialised, owned

# Resampling overshoots 1 by far less than this; a frame in 0-255 exceeds it unless it is black.
_HIGHEST_FLOAT = 1.5


def checked(frames: Any, leading_axes: int = 0) -> Any:
    """A frame, or a stack of them, as an array; an error if it cannot be a picture."""
    if not isinstance(frames, jax.Array):
        frames = np.asarray(frames)
    shape = frames.shape[leading_axes:]
    if len(shape) < 2 or shape[2:] not in ((), (1,), (3,)) or 0 in shape:
        raise JaxbgError(f"a frame must have shape (H, W) or (H, W, 3), not {shape}")
    is_float = jnp.issubdtype(frames.dtype, jnp.floating)
    if not is_float and frames.dtype not in (np.uint8, np.uint16):
        raise JaxbgError(f"frames must be uint8, uint16 or floats in [0, 1], not {frames.dtype}")
    if is_float and not isinstance(frames, jax.core.Tracer):
        values = np.asarray(frames)
        outside = values[(values > _HIGHEST_FLOAT) | (values < 1 - _HIGHEST_FLOAT)]
        outside = outside[np.isfinite(outside)]
        if outside.size:
            raise JaxbgError(
                f"float frames must lie in [0, 1], but one holds {max(outside, key=abs):g}: "
                "divide levels in 0-255 by 255, or pass uint8"
            )
    return frames


def taken(frames: Any, leading_axes: int = 0) -> Any:
    """`checked`, for frames that JAX may still be reading after the caller has reused them."""
    return owned(checked(frames, leading_axes))


def layout(frame_shape: tuple[int, ...]) -> tuple[int, int, int]:
    """Height, width and channels."""
    return frame_shape[0], frame_shape[1], frame_shape[2] if len(frame_shape) > 2 else 1


def describe(frame_shape: tuple[int, ...]) -> str:
    height, width, channels = layout(frame_shape)
    return f"{width}x{height} {'colour' if channels == 3 else 'grey'}"


def to_levels(frame: Array, factor: int = 1) -> Array:
    """(channels, H, W) levels, averaged over blocks of factor × factor pixels.

    Values that are not finite come out as NaN.
    """
    channels = layout(frame.shape)[2]
    if factor == 1:
        levels = _levels(frame).reshape(*frame.shape[:2], channels)
        return jnp.stack([materialised(levels[..., c]) for c in range(channels)])
    # Sums run along the interleaved rows, so only the small result is gathered into planes.
    rows = fill_blocks(frame, factor, [0]).reshape(-1, factor, frame.shape[1], channels)
    sums = materialised(_total([_levels(rows[:, i]) for i in range(factor)]))
    # A last, partial block is filled on its own, which spares a copy of all the others.
    whole = frame.shape[1] // factor * factor
    parts = [part for part in (sums[:, :whole], sums[:, whole:]) if part.size]
    means = [_block_means(fill_blocks(part, factor, [1]), factor) for part in parts]
    return jnp.stack([jnp.concatenate(pieces, 1) for pieces in zip(*means, strict=True)])


def _block_means(sums: Array, factor: int) -> list[Array]:
    """One plane for each channel, from (H, W, channels) sums of `factor` rows."""
    channels, sums = sums.shape[2], sums.reshape(len(sums), -1)
    span = sums.shape[1] - (factor - 1) * channels
    sums = materialised(_total([sums[:, i * channels :][:, :span] for i in range(factor)]))
    planes = [lax.slice_in_dim(sums, c, None, factor * channels, 1) for c in range(channels)]
    return [materialised(plane / factor**2) for plane in planes]


def full_brightness(frames: Array) -> Array:
    """The brightness of (..., H, W, channels) frames, with 0 where they are not finite."""
    levels = _total([_levels(frames[..., c]) for c in range(frames.shape[-1])]) / frames.shape[-1]
    return jnp.nan_to_num(levels) if jnp.issubdtype(frames.dtype, jnp.floating) else levels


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
    channels = picture.shape[-3]
    return _total([picture[..., c, :, :] for c in range(channels)]) / channels
