"""The camera's motion, as the homography that most of a picture's flow agrees on.

A search at the coarsest scale finds it roughly. At each finer scale, cells measure the flow that
remains by Lucas and Kanade's equations, and a homography is fitted to those flows, weighted by
their covariances. A cell of water fits no flow well, so its covariance is wide. A cell of an
object fits one that the others disagree with, so it is dropped as an outlier.
"""

import functools
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbg._base import filters, frames, homography, missing
from jaxbg._base.xla import compiled, materialised
from jaxbg.features.appearance import PEDESTAL

# About this many cells span a picture's short side.
_CELLS, _LEAST_CELL = 15, 4
# A sum of more terms than this takes too long to compile if it is written out.
_LONGEST_SUM = 10
# The steps of zoom and roll in the search, as the px by which they move the picture's side.
_TURN = 1.3
# The variance that noise gives the logarithm of a level: at full size, and at the least.
_NOISE, _LEAST_NOISE = 1e-4, 2e-6
# The variance of even the best flow, px².
_BEST_FLOW = 0.002
# A flow is an outlier beyond these squared Mahalanobis distances, in each round of the fit.
_OUTLIER = 64, 16, 4, 2
# How far each of `_TERMS` is expected to move the picture's side in one fit, px.
_EXPECTED = np.array([3, 3, 1.5, 1, 0.3, 0.3, 0.3, 0.3], np.float32)
# Objects touch most cells of a picture that is smaller than this, so there the view hardly bends.
_SUPPLE, _STIFFEST = 120, 0.004
# With a greater reluctance than this, motion must not shear the picture by over this share of it.
_WARY, _SHEAR = 0.05, 0.2
# A cell that matches only at rest then counts this many times, beyond the share of a caption.
_WITNESS, _OVERLAID = 4.0, 0.02
_TERMS = np.array(
    [
        [[0, 0, 1], [0, 0, 0], [0, 0, 0]],  # right
        [[0, 0, 0], [0, 0, 1], [0, 0, 0]],  # down
        [[1, 0, 0], [0, 1, 0], [0, 0, 0]],  # zoom
        [[0, -1, 0], [1, 0, 0], [0, 0, 0]],  # roll
        [[1, 0, 0], [0, -1, 0], [0, 0, 0]],  # stretch
        [[0, 1, 0], [1, 0, 0], [0, 0, 0]],  # shear
        [[0, 0, 0], [0, 0, 0], [1, 0, 0]],  # perspective across
        [[0, 0, 0], [0, 0, 0], [0, 1, 0]],  # perspective down
    ],
    np.float32,
)
# A cell matches if its misfit is that of a shift by the root of this many px².
_MATCH = 0.06
# A picture with no more textured cells than this has little to say against any motion.
_DOUBT = 3.0
# Two frames that agree less than this do not show the same view.
_LEAST_AGREEMENT = 0.08


class Match(NamedTuple):
    """`matrix` takes the first picture's pixels to the second's.

    `agreement` is about the share of the textured cells that then match.
    """

    matrix: Array
    agreement: Array


class Effort(NamedTuple):
    """The search is on a picture whose short side is under `coarsest`. It goes `reach` of its
    pixels each way, and `turns` steps of zoom and roll. Each scale is then warped `warps` times.
    A guess whose agreement is over `enough` needs no search.
    """

    coarsest: int
    reach: int
    turns: int
    warps: int
    enough: float


class _Scale(NamedTuple):
    """The logarithms of both pictures, the share of each pixel that counts, and their noise."""

    pair: Array
    share: Array
    noise: float

    @property
    def counts(self) -> Array:
        """A trace of a black bar would outweigh the scene's own edges."""
        return jnp.float32(self.share > 0.995)

    @staticmethod
    def of(planes: Array, noise: float) -> _Scale:
        first, second, share = filters.blur(planes, 1)
        return _Scale(jnp.stack([first, second]), share, max(noise, _LEAST_NOISE))

    def halved(self) -> _Scale:
        return _Scale.of(filters.shrink(jnp.stack([*self.pair, self.share]), 2), self.noise / 4)


class _Cells(NamedTuple):
    """Each cell's covariances of the gradient (x, y) and of the difference t."""

    xx: Array
    xy: Array
    yy: Array
    xt: Array
    yt: Array
    tt: Array
    noise: float

    def misfit(self, u: Array | float, v: Array | float) -> Array:
        """The mean squared difference that is left after this flow."""
        xx, xy, yy, xt, yt, tt, _ = self
        return jnp.maximum(tt + u * (2 * xt + xx * u + 2 * xy * v) + v * (2 * yt + yy * v), 0)

    def matches(self, u: Array | float = 0, v: Array | float = 0) -> Array:
        """Each cell's share of the agreement after this flow. The last is that of `_DOUBT`."""
        slope = self.xx + self.yy
        texture = slope / (slope + self.noise)
        matches = 1 / (1 + (self.misfit(u, v) / (_MATCH * slope + self.noise)) ** 2)
        return jnp.append(texture * matches, _DOUBT) / (texture.sum() + _DOUBT)


class _Fit(NamedTuple):
    matrix: Array
    matches: Array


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
    pyramid = [_Scale.of(planes, _NOISE / factor**2)]
    while min(pyramid[-1].share.shape) >= effort.coarsest:
        pyramid.append(pyramid[-1].halved())
    refined = functools.partial(_refined, warps=effort.warps)
    top, matrix = pyramid[-1], homography.shrunk(guess, factor * 2 ** (len(pyramid) - 1))

    def searched() -> Array:
        return refined(top, homography.chained(_searched(top, matrix, effort), matrix)).matrix

    if effort.enough < 1 and len(pyramid) > 1:
        is_near = _cells(top, matrix).matches().sum() > effort.enough
        matrix = lax.cond(is_near, lambda: matrix, searched)
    else:
        matrix = searched()
    for scale in pyramid[-2:0:-1]:
        matrix = refined(scale, homography.shrunk(matrix, 1 / 2)).matrix
    matrix, matches = refined(pyramid[0], homography.shrunk(matrix, 1 / min(len(pyramid), 2)))
    matrix = homography.normalised(homography.shrunk(matrix, 1 / factor))

    at_rest = lax.cond(
        reluctance >= 0,
        lambda: _cells(pyramid[0], homography.shrunk(rest, factor)).matches(),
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


def _searched(scale: _Scale, matrix: Array, effort: Effort) -> Array:
    """The shift, zoom and roll of the first picture under which most cells correlate."""
    pair, reach = jnp.stack([scale.pair[0], homography.pulled(scale.pair[1], matrix)]), effort.reach
    detail = pair - filters.box(pair, 1)
    first, second = detail * lax.rsqrt(filters.box(detail**2, 1) + scale.noise / 4)
    rows = jnp.stack(filters.shifts(second, reach, filters.ROWS))
    shifted = jnp.stack(filters.shifts(rows, reach, filters.COLUMNS))
    (products,) = _cell_means([(first * scale.counts)[None, None] * shifted])
    votes = materialised(jnp.clip(products, 0, 1) ** 2)

    u, v = _centres(first.shape)
    span, steps = np.arange(-reach, reach + 1), _TURN * np.arange(-effort.turns, effort.turns + 1)
    turns = np.array(list(itertools.product(steps, steps)))
    right, down = np.einsum("ti,ikc->ktc", turns, _flows(u, v)[2:4]).round().astype(np.int32)
    right, down = ((reach + span[:, None, None] + by).clip(0, 2 * reach) for by in (right, down))
    totals = votes[right[:, None], down[None], np.arange(len(u))].sum(-1).ravel()
    trials = np.array(list(itertools.product(span, span, steps, steps)), np.float32)
    # Where there is nothing to see, the least motion wins.
    best = jnp.argmax(totals - np.abs(trials).sum(1) / 50)
    return _moved(jnp.pad(jnp.asarray(trials)[best], (0, 4)), first.shape)


def _refined(scale: _Scale, matrix: Array, warps: int) -> _Fit:
    shape = scale.pair.shape[1:]

    def warp(_: Any, fit: _Fit) -> _Fit:
        cells = _cells(scale, fit.matrix)
        terms, u, v = _fitted(cells, shape)
        return _Fit(homography.chained(_moved(terms, shape), fit.matrix), cells.matches(u, v))

    start = _Fit(matrix, jnp.zeros(len(_centres(shape)[0]) + 1, jnp.float32))
    return lax.fori_loop(0, warps, warp, start)


def _cells(scale: _Scale, matrix: Array) -> _Cells:
    """Means are taken out, so that a change of exposure is no motion."""
    pair, shape = scale.pair, scale.pair.shape[1:]
    places = homography.places(matrix, shape)
    first, second = pair[0], filters.sample(pair[1], *places)
    inside = jnp.clip(homography.depth_within(*places, shape), 0, 1) * scale.counts
    x, y = filters.differences((first + second) / 2)
    t, inside = materialised((second - first, inside))
    planes = [x, y, t, x * x, x * y, y * y, x * t, y * t, t * t]
    share, *means = _cell_means([inside, *(inside * plane for plane in planes)])
    pairs = (0, 0), (0, 1), (1, 1), (0, 2), (1, 2), (2, 2)
    xx, xy, yy, xt, yt, tt = (
        product - means[i] * means[j] / (share + 1e-6)
        for product, (i, j) in zip(means[3:], pairs, strict=True)
    )
    return _Cells(xx, xy, yy, xt, yt, tt, scale.noise)


def _fitted(cells: _Cells, shape: tuple[int, ...]) -> tuple[Array, Array, Array]:
    """The size of each of `_TERMS`, and the flow that they give each cell."""
    xx, xy, yy, xt, yt, _, noise = cells
    # Along an edge, the flow is taken to be 0.
    ridge = 0.01 * (xx + yy) + noise / 10
    determinant = (xx + ridge) * (yy + ridge) - xy**2
    own_u = (xy * yt - (yy + ridge) * xt) / determinant
    own_v = (xy * xt - (xx + ridge) * yt) / determinant
    # The inverse of each flow's covariance.
    variance = 0.3 * (cells.misfit(own_u, own_v) + noise) + _BEST_FLOW * (xx + yy)
    uu, uv, vv = xx / variance, xy / variance, yy / variance

    across, down = _flows(*_centres(shape)).swapaxes(0, 1)
    pull_u, pull_v = uu[None] * across + uv[None] * down, uv[None] * across + vv[None] * down
    to_u, to_v = jnp.concatenate([across, own_u[None]]), jnp.concatenate([down, own_v[None]])
    normal = materialised(pull_u[:, None] * to_u[None] + pull_v[:, None] * to_v[None])
    bending = np.clip((min(shape) / _SUPPLE) ** 4, _STIFFEST, 1)
    prior = np.eye(8, 9) / (_EXPECTED * np.repeat([1, bending], 4))[:, None] ** 2

    def reweigh(fit: tuple[Array, Array, Array], outlier: Array) -> Any:
        u, v = fit[1] - own_u, fit[2] - own_v
        weights = 1 / (1 + (uu * u * u + 2 * uv * u * v + vv * v * v) / outlier) ** 2
        sums = (normal * materialised(weights)[None, None]).sum(2)
        terms = _solved(sums + prior.astype(np.float32))
        return (terms, (terms[:, None] * across).sum(0), (terms[:, None] * down).sum(0)), None

    start = jnp.zeros(8, jnp.float32), jnp.zeros_like(xx), jnp.zeros_like(xx)
    return lax.scan(reweigh, start, jnp.array(_OUTLIER, jnp.float32))[0]


def _solved(system: Array) -> Array:
    """x, from [A | A x] with A positive definite. LAPACK's overhead would be most of the fit."""
    for i in range(len(system)):
        row = system[i] / system[i, i]
        is_pivot = (np.arange(len(system)) == i)[:, None]
        system = materialised(
            jnp.where(is_pivot, row[None], system - system[:, i, None] * row[None])
        )
    return system[:, -1]


def _cell_side(shape: tuple[int, ...]) -> int:
    return min(max(min(shape) // _CELLS, _LEAST_CELL), *shape)


def _cell_means(planes: Sequence[Array]) -> Array:
    """The mean in each whole cell of each plane, with the cells in a row on the last axis."""
    *leading, height, width = planes[0].shape
    side = _cell_side((height, width))
    rows, columns = height // side, width // side

    def bands(plane: Array) -> Array:
        # Added row by row, a plane of products is never stored.
        whole = plane[..., : rows * side, : columns * side].reshape(*leading, rows, side, -1)
        if side > _LONGEST_SUM:
            return whole.sum(-2)
        return functools.reduce(jnp.add, (whole[..., row, :] for row in range(side)))

    sums = materialised(jnp.stack([bands(plane) for plane in planes]))
    return sums.reshape(len(planes), *leading, rows * columns, side).sum(-1) / side**2


def _centres(shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The cells' x and y from the picture's middle, in halves of its long side."""
    side, unit = _cell_side(shape), max(shape) / 2
    v, u = ((side * np.arange(size // side) + (side - size) / 2) / unit for size in shape)
    return np.tile(u, len(v)), np.repeat(v, len(u))


def _flows(u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """The (terms, 2, cells) flow that a little of each term gives."""
    moved = _TERMS @ np.stack([u, v, np.ones_like(u)])
    return (moved[:, :2] - moved[:, 2:] * np.stack([u, v])).astype(np.float32)


def _moved(terms: Array, shape: tuple[int, ...]) -> Array:
    unit, (x, y) = max(shape) / 2, homography.middle(shape)
    to_pixels = np.array([[unit, 0, x], [0, unit, y], [0, 0, 1]])
    changes = (to_pixels @ _TERMS @ np.linalg.inv(to_pixels) / unit).astype(np.float32)
    return homography.IDENTITY + (terms[:, None, None] * changes).sum(0)


def camera_motion(first: Any, second: Any) -> Array:
    """Estimate how the view has moved between two frames, whatever else moves in it.

    Args:
        first: a frame.
        second: a later frame of the same size, whose view is up to a tenth of its width away.

    Returns:
        The 3×3 homography that takes a pixel (x, y, 1) of `first` to its place in `second`, as
        OpenCV's `warpPerspective` takes it. It is NaN if the frames show nothing in common.
    """
    match = match_frames(*frames.taken_alike(first, second), reluctance=0.0)
    return jnp.where(match.agreement > _LEAST_AGREEMENT, match.matrix, jnp.nan)


@compiled
def match_frames(first: Any, second: Any, reluctance: float) -> Match:
    """`register`, for two frames with nothing known of the motion between them."""
    planes = [frames.brightness(missing.filled(frames.to_levels(x))) for x in (first, second)]
    rest, effort = jnp.asarray(homography.IDENTITY), Effort(96, reach=6, turns=2, warps=3, enough=1)
    return register(planes[0], planes[1], jnp.ones_like(planes[0]), rest, rest, reluctance, effort)
