"""What is fixed to the frame and not to the scene: black bars, a dark rim, and burnt-in text."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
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
_RATE, _CONVINCING = 0.12, 0.6
# Text lies within this share of the top or the bottom. What holds still between is being followed.
_CAPTIONS = 0.2


@exportable
class Overlays(NamedTuple):
    """The `last` frame's brightness, how often each of its pixels was `held` while the scene
    moved, and the greatest brightness yet in each row and column of cells. `cells` is 1
    in those that show the scene, and else 0.
    """

    last: Array
    held: Array
    rows: Array
    columns: Array
    cells: Array


def start(level: Array) -> Overlays:
    rows, columns = (jnp.zeros(size, jnp.float32) for size in level[::CELL, ::CELL].shape)
    return Overlays(
        level, jnp.zeros_like(level), rows, columns, jnp.ones_like(level[::CELL, ::CELL])
    )


def learnt(overlays: Overlays, level: Array, motion: Array) -> Overlays:
    """After a frame of this brightness, which came with this motion of the camera."""
    shape, change = level.shape, jnp.abs(level - overlays.last)
    flow = map(
        jnp.subtract,
        *(homography.places(m, shape) for m in (motion, homography.IDENTITY)),
        strict=True,
    )
    right, down = (jnp.clip(each, -1, 1) for each in flow)
    across, along = filters.differences(level)
    expected = jnp.abs(across * right + along * down)
    is_held = (expected > _EXPECTED) & (change < _HELD * expected)
    weight = _RATE * jnp.float32(is_held | (change > _HELD * _EXPECTED))
    cells = materialised(level[::CELL, ::CELL])
    overlays = Overlays(
        level,
        overlays.held + weight * (jnp.float32(is_held) - overlays.held),
        jnp.maximum(overlays.rows, cells.max(1)),
        jnp.maximum(overlays.columns, cells.max(0)),
        overlays.cells,
    )
    return overlays._replace(cells=_scene(overlays))


def _scene(overlays: Overlays) -> Array:
    def between_bars(brightest: Array) -> Array:
        # The rim counts as a bar. So does the next cell, since a bar's edge is seldom sharp.
        lit = jnp.minimum(lax.cummax(brightest), lax.cummax(brightest, reverse=True)) > _BLACK
        lit = jnp.pad(lit, 1)
        return lit[:-2] & lit[2:]

    is_text = filters.dilate(filters.peaks(overlays.held, CELL), _AROUND) > _CONVINCING
    rows = np.linspace(0, 1, len(is_text))
    is_text &= (np.minimum(rows, 1 - rows) < _CAPTIONS)[:, None]
    is_scene = between_bars(overlays.rows)[:, None] & between_bars(overlays.columns)[None]
    return materialised(jnp.float32(is_scene & ~is_text))
