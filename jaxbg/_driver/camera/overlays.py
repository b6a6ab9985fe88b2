"""What is fixed to the frame and not to the scene: black bars, a dark rim, and burnt-in text."""

import math
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxbg._base import filters, homography
from jaxbg._base.exporting import exportable
from jaxbg._base.xla import materialised

# Overlays are marked out in cells of this side, and take in this many cells around them.
CELL, _AROUND = 2, 2
# A bar has never been brighter than this.
_BLACK = 24.0
# A pixel is held if the motion should have changed it by these many levels, and it changed by
# less than this share of that.
_EXPECTED, _HELD = 20.0, 0.2
# The weight of a new frame in how often a pixel was held, and the share from which it is text.
_RATE, _CONVINCING = 0.12, 0.6
# Text lies within this share of the height from the top or the bottom. What holds still in between
# is an object that the camera follows.
_CAPTIONS = 0.2


@exportable
class Overlays(NamedTuple):
    """`cells` is 1 for each cell that shows the scene, and else 0.

    It follows from the greatest brightness yet in each row and column of cells, and from how often
    each pixel of the top and bottom bands was `held` at its `last` brightness as the scene moved.
    """

    cells: Array
    rows: Array
    columns: Array
    last: Array
    held: Array


def start(level: Array) -> Overlays:
    cells, bands = jnp.ones_like(level[::CELL, ::CELL]), _bands(level)
    rows, columns = (jnp.zeros(size, jnp.float32) for size in cells.shape)
    return Overlays(cells, rows, columns, bands, jnp.zeros_like(bands))


def learnt(overlays: Overlays, level: Array, motion: Array) -> Overlays:
    """The overlays after a frame of this brightness, which came with this motion of the camera."""
    bands, cells = _bands(level), materialised(level[::CELL, ::CELL])
    x, y = (_bands(each) for each in homography.places(homography.IDENTITY, level.shape))
    there_x, there_y = homography.mapped(motion, x, y)
    across, down = filters.differences(bands)
    expected = jnp.abs(across * jnp.clip(there_x - x, -1, 1) + down * jnp.clip(there_y - y, -1, 1))
    change = jnp.abs(bands - overlays.last)
    is_held = (expected > _EXPECTED) & (change < _HELD * expected)
    weight = _RATE * jnp.float32(is_held | (change > _HELD * _EXPECTED))
    held = overlays.held + weight * (jnp.float32(is_held) - overlays.held)

    rows, columns = (
        jnp.maximum(overlays.rows, cells.max(1)),
        jnp.maximum(overlays.columns, cells.max(0)),
    )
    top, bottom = filters.dilate(filters.peaks(held, CELL), _AROUND) > _CONVINCING
    gap = (0, len(cells) - len(top)), (0, 0)
    is_text = jnp.pad(top, gap) | jnp.pad(bottom, (gap[0][::-1], gap[1]))
    is_scene = _between_bars(rows)[:, None] & _between_bars(columns)[None] & ~is_text
    return Overlays(materialised(jnp.float32(is_scene)), rows, columns, bands, held)


def _bands(plane: Array) -> Array:
    height = math.ceil(_CAPTIONS * len(plane))
    return jnp.stack([plane[:height], plane[-height:]])


def _between_bars(brightest: Array) -> Array:
    """The rim counts as a bar. So does the next cell, since a bar's edge is seldom sharp."""
    lit = jnp.minimum(lax.cummax(brightest), lax.cummax(brightest, reverse=True)) > _BLACK
    lit = jnp.pad(lit, 1)
    return lit[:-2] & lit[2:]
