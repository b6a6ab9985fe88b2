"""Black and white: as stated, or found from 16-bit frames that fill a narrow, drifting range."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbg._base.errors import JaxbgError
from jaxbg._base.exporting import exportable
from jaxbg._base.per_pixel import select
from jaxbg._base.xla import compiled

FULL = np.array([0, 65535], np.float32)

_PROBES = 1024
# This share of the picture may lie outside on each side: dead pixels, or a row of telemetry.
_TAIL = 0.01
# Room for what is darker or brighter than the scene, as a share of the scene's own span.
_ROOM = 0.15
# Stretching stops when the noise reaches this many levels of 255, or one count becomes one level.
_NOISIEST = 4.0
# The lower quartiles of the sizes of a first and a second difference of unit Gaussian noise.
_QUARTILES = 0.45, 0.78
# The second picture replaces a range that is this many times wider than it needs.
_TOO_WIDE = 1.3
# A picture that needs more than this is read as it is.
_WIDEST = 65535 / 3
# The share of its span by which the range may move in a frame: slowly enough for models to follow.
_CREEP = 1e-4
# The share of a shift of the whole picture that the range makes up in a frame.
_DRIFT_RATE = 0.03


@exportable
class Range(NamedTuple):
    """Black and white as `levels`, the `last` picture's probes, and how many `pictures` there were.

    Blank and repeated pictures are not counted, and the count stops at 2.
    """

    levels: Array
    last: Array
    pictures: Array

    @classmethod
    def start(cls, is_open: bool) -> Range:
        """One that has yet to see a picture, or else `FULL`."""
        count = jnp.asarray(0 if is_open else 2, jnp.int32)
        return cls(jnp.asarray(FULL), jnp.zeros(_PROBES, jnp.float32), count)

    @property
    def is_fixed(self) -> Array:
        return (self.levels == FULL).all() & (self.pictures == 2)


def probes(frame: Any) -> Any:
    """(3, n) values of a NumPy or JAX frame: evenly spread pixels, between diagonal neighbours."""
    frame = frame.reshape(*frame.shape[:2], -1)
    height, width, channels = frame.shape
    index, step = np.arange(_PROBES), np.arange(-1, 2)[:, None]
    rows, columns = index * height // _PROBES, (index * 0.618034 % 1 * width).astype(int)
    rows, columns = np.clip(rows + step, 0, height - 1), np.clip(columns + step, 0, width - 1)
    return frame[rows, columns, (index % channels)[None]]


@compiled
def followed(known: Range, values: Any) -> tuple[Range, Array]:
    """The range after a frame with these `probes`, and whether that is a new start.

    One picture cannot tell fine texture from noise, so the second may correct the first.
    """

    def moved() -> tuple[Range, Array]:
        levels, picture = known.levels, values[1].astype(jnp.float32)
        wanted, is_blank = _suited(values, known.last)
        span = levels[1] - levels[0]
        lost = ((picture < levels[0]) | (picture > levels[1])).mean(dtype=jnp.float32)
        gap, creep = wanted - levels, _CREEP * span
        # An object pulls at one end of the range, and a drift at both.
        drift = _DRIFT_RATE * (jnp.maximum(gap.min(), 0) + jnp.minimum(gap.max(), 0))
        # An object covers only part of the picture, so only the loss of most of it moves fast.
        fast = lost**8
        nearer = levels + fast * gap + (1 - fast) * (drift + jnp.clip(gap, -creep, creep))
        is_too_wide = (known.pictures == 1) & (span > _TOO_WIDE * (wanted[1] - wanted[0]))
        is_new = (known.pictures == 0) | is_too_wide
        levels = jnp.where(is_new, wanted, jnp.where((levels == FULL).all(), levels, nearer))
        tells = ~is_blank & (picture != known.last).any()
        after = Range(levels, picture, jnp.minimum(known.pictures + 1, 2))
        return select(tells, after, known), tells & (levels != known.levels).any() & is_new

    return lax.cond(known.is_fixed, lambda: (known, jnp.array(False)), moved)


def is_followed(frames: Any, stated: tuple[float, ...]) -> bool:
    return frames.dtype == jnp.uint16 and not stated


def standard(frames: Array, stated: tuple[float, ...], followed: Array) -> Array:
    """Frames as features take them. `followed` is one pair of levels, or one for each frame."""
    if not stated and not is_followed(frames, stated):
        return frames
    levels = jnp.asarray(stated or followed, jnp.float32)
    shape = levels.shape[:-1] + (1,) * (frames.ndim - levels.ndim + 1)
    black, white = levels[..., 0].reshape(shape), levels[..., 1].reshape(shape)
    return (frames.astype(jnp.float32) - black) / (white - black)


def check_stated(frame: Any, stated: tuple[float, ...]) -> None:
    """A picture that lies wholly outside the stated range would be blank, and hide everything."""
    if stated and not isinstance(frame, jax.core.Tracer):
        values = np.ma.masked_invalid(np.asarray(frame, np.float32)).compressed()
        (black, white), is_picture = stated, values.size and np.ptp(values) > 0
        if is_picture and (values.max() <= black or values.min() >= white):
            raise JaxbgError(
                f"the frame runs from {values.min():g} to {values.max():g}, outside the "
                f"detector's levels of {black:g} to {white:g}"
            )


def _suited(values: Array, last: Array) -> tuple[Array, Array]:
    """The range for one picture, and whether it is too flat to tell."""
    # The two ends stand for borders, saturation and missing readings.
    planes = jnp.concatenate([values.astype(jnp.float32), last[None]])
    before, here, after, last = jnp.where((planes > 0) & (planes < FULL[1]), planes, jnp.nan)
    low, middle, high = jnp.nanquantile(here, jnp.float32([_TAIL, 0.5, 1 - _TAIL]))
    in_time = here - last - jnp.nanmedian(here - last)
    changes = jnp.abs(jnp.stack([in_time, before - 2 * here + after]))
    noise = jnp.nanmin(jnp.nanquantile(changes, jnp.float32(0.25), 1) / jnp.float32(_QUARTILES))
    room, least = _ROOM * (high - low), 255 * jnp.fmax(noise / _NOISIEST, 1)
    black = jnp.maximum(jnp.minimum(low - room, middle - least / 2), 0)
    white = jnp.maximum(high + room, black + least)
    # A picture that was 8 bits deep must give what it gave then.
    is_whole = (white - black > _WIDEST) | (values % 257 == 0).all()
    is_flat = (values == values[0, 0]).all() | ~(is_whole | jnp.isfinite(middle))
    return jnp.where(is_whole, FULL, jnp.stack([black, white])), is_flat
