"""The camera's motion between two pictures: found by a search, and refined at each scale."""

import functools
import itertools
import math
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbg._base import filters, frames, homography, missing
from jaxbg._base.xla import compiled, materialised
from jaxbg.features import cell_flow
from jaxbg.features.appearance import PEDESTAL
from jaxbg.features.cell_flow import Scale
from jaxbg.features.flow import levels_alike

# The steps of zoom and roll in the search, as the px by which they move the picture's side.
_TURN = 1.3
# The search goes at most this many px, however wide the picture is.
_FURTHEST = 12
# The variance that noise gives the logarithm of a level, at full size.
_NOISE = 1e-4
# With a greater reluctance than this, motion must not shear the picture by over this share of it.
_WARY, _SHEAR = 0.05, 0.2
# A cell that matches only at rest then counts this many times, beyond the share of a caption.
_WITNESS, _OVERLAID = 4.0, 0.02
# Two frames that agree less than this do not show the same view.
_LEAST_AGREEMENT = 0.08


class Match(NamedTuple):
    """`matrix` takes the first picture's pixels to the second's.

    `agreement` is about the share of the textured cells that then match.
    """

    matrix: Array
    agreement: Array


class Effort(NamedTuple):
    """The search is on a picture whose short side is under `coarsest`. It goes `reach` of the long
    side each way, and `turns` steps of zoom and roll. Each scale is then warped `warps` times.
    A guess whose agreement is over `enough` needs no search.
    """

    coarsest: int
    reach: float
    turns: int
    warps: int
    enough: float


def register(
    first: Array,
    second: Array,
    usable: Array,
    rest: Array,
    guess: Array,
    reluctance: Array | float,
    effort: Effort,
    factor: int = 1,
) -> Match:
    """Match two planes of brightness, as if they were `factor` times smaller.

    `usable` is 1 at the pixels of `first` that move with the scene, and 0 elsewhere.

    The search starts at `guess`. The result is `rest`, which stands for a camera that has not
    moved, unless motion adds `reluctance` to the agreement. If that is negative, `rest` is not
    even tried.
    """
    *pair, usable = (filters.shrink(lax.stop_gradient(x), factor) for x in (first, second, usable))
    planes = jnp.stack([*(jnp.log(plane + PEDESTAL) for plane in pair), usable])
    pyramid = [Scale.of(planes, _NOISE / factor**2)]
    while min(pyramid[-1].share.shape) >= effort.coarsest:
        pyramid.append(pyramid[-1].halved())
    refined = functools.partial(cell_flow.refined, warps=effort.warps)
    top, matrix = pyramid[-1], homography.shrunk(guess, factor * 2 ** (len(pyramid) - 1))

    def searched() -> Array:
        return refined(top, homography.chained(_searched(top, matrix, effort), matrix)).matrix

    if effort.enough < 1 and len(pyramid) > 1:
        is_near = cell_flow.measured(top, matrix).matches().sum() > effort.enough
        matrix = lax.cond(is_near, lambda: matrix, searched)
    else:
        matrix = searched()
    for scale in pyramid[-2:0:-1]:
        matrix = refined(scale, homography.shrunk(matrix, 1 / 2)).matrix
    matrix, matches = refined(pyramid[0], homography.shrunk(matrix, 1 / min(len(pyramid), 2)))
    matrix = homography.normalised(homography.shrunk(matrix, 1 / factor))

    at_rest = lax.cond(
        reluctance >= 0,
        lambda: cell_flow.measured(pyramid[0], homography.shrunk(rest, factor)).matches(),
        lambda: jnp.zeros_like(matches),
    )
    gain = matches.sum() - at_rest.sum() - reluctance
    # A shore that stays put outweighs a wider sea that drifts.
    denial = _WITNESS * jnp.maximum(jnp.maximum(at_rest - matches, 0).sum() - _OVERLAID, 0)
    is_beyond_doubt = (gain > denial) & ~_is_sheared(matrix, rest, first.shape)
    is_sane = homography.distance(matrix, guess, first.shape) < min(first.shape) / 2
    has_moved = is_sane & jnp.where(reluctance > _WARY, is_beyond_doubt, gain > 0)
    return Match(jnp.where(has_moved, matrix, rest), jnp.where(has_moved, matches, at_rest).sum())


def _is_sheared(matrix: Array, rest: Array, shape: tuple[int, ...]) -> Array:
    """Near waves cross the picture faster than far ones, which no turn of a camera does."""
    motion = homography.chained(matrix, homography.inverse(rest))
    moved, fixed = (jnp.stack(homography.corners(m, shape)) for m in (motion, homography.IDENTITY))
    (right, down), (height, width) = moved - fixed, shape
    leaning = (right[2:].sum() - right[:2].sum()) / height
    tilting = (down[1:3].sum() - down[::3].sum()) / width
    return jnp.abs(leaning + tilting) * min(shape) / 4 > _SHEAR * jnp.hypot(right, down).max()


def _searched(scale: Scale, matrix: Array, effort: Effort) -> Array:
    """The shift, zoom and roll of the first picture under which most cells correlate."""
    pair = jnp.stack([scale.pair[0], homography.pulled(scale.pair[1], matrix)])
    reach = min(math.ceil(effort.reach * max(pair.shape[1:])), _FURTHEST)
    detail = pair - filters.box(pair, 1)
    first, second = detail * lax.rsqrt(filters.box(detail**2, 1) + scale.noise / 4)
    rows = jnp.stack(filters.shifts(second, reach, filters.ROWS))
    shifted = jnp.stack(filters.shifts(rows, reach, filters.COLUMNS))
    (products,) = cell_flow.cell_means([(first * scale.counts)[None, None] * shifted])
    votes = materialised(jnp.clip(products, 0, 1) ** 2)

    u, v = cell_flow.centres(first.shape)
    span, steps = np.arange(-reach, reach + 1), _TURN * np.arange(-effort.turns, effort.turns + 1)
    turns = np.array(list(itertools.product(steps, steps)))
    right, down = (
        np.einsum("ti,ikc->ktc", turns, cell_flow.flows(u, v)[2:4]).round().astype(np.int32)
    )
    right, down = ((reach + span[:, None, None] + by).clip(0, 2 * reach) for by in (right, down))
    totals = votes[right[:, None], down[None], np.arange(len(u))].sum(-1).ravel()
    trials = np.array(list(itertools.product(span, span, steps, steps)), np.float32)
    # Where there is nothing to see, the least motion wins.
    best = jnp.argmax(totals - np.abs(trials).sum(1) / 50)
    return cell_flow.moved(jnp.pad(jnp.asarray(trials)[best], (0, 4)), first.shape)


def camera_motion(first: Any, second: Any) -> Array:
    """Estimate how the view has moved between two frames, whatever else moves in it.

    Args:
        first: a frame.
        second: a later frame of the same size, whose view is up to 8% of its width away.

    Returns:
        The 3×3 homography that takes a pixel (x, y, 1) of `first` to its place in `second`, as
        OpenCV's `warpPerspective` takes it. It is NaN if the frames show nothing in common.
    """
    match = match_frames(*frames.taken_alike(first, second), reluctance=0.0)
    return jnp.where(match.agreement > _LEAST_AGREEMENT, match.matrix, jnp.nan)


@compiled
def match_frames(first: Any, second: Any, reluctance: float) -> Match:
    """`register`, for two frames with nothing known of the motion between them."""
    planes = [frames.brightness(missing.filled(x)) for x in levels_alike(first, second)]
    rest, effort = (
        jnp.asarray(homography.IDENTITY),
        Effort(64, reach=0.08, turns=2, warps=3, enough=1),
    )
    return register(planes[0], planes[1], jnp.ones_like(planes[0]), rest, rest, reluctance, effort)
