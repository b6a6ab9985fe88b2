"""One scale of registration: the flow in each cell, and the homography that fits most of them.

Cells measure flow by Lucas and Kanade's equations, and the fit weighs each by its covariance. A
cell of water fits no flow well, so its covariance is wide. A cell of an object fits one that the
others disagree with, so it is dropped as an outlier.
"""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbg._base import filters, homography
from jaxbg._base.xla import materialised

# About this many cells span a picture's short side.
_CELLS, _LEAST_CELL = 15, 4
# A sum of more terms than this takes too long to compile if it is written out.
_LONGEST_SUM = 10
# The least variance that noise gives the logarithm of a level.
_LEAST_NOISE = 2e-6
# The variance of even the best flow, px².
_BEST_FLOW = 0.002
# A flow is an outlier beyond these squared Mahalanobis distances, in each round of the fit.
_OUTLIER = 64, 16, 4, 2
# How far each of `_TERMS` is expected to move the picture's side in one fit, px.
_EXPECTED = np.array([3, 3, 1.5, 1, 0.3, 0.3, 0.3, 0.3], np.float32)
# Objects touch most cells of a picture that is smaller than this, so there the view hardly bends.
_SUPPLE, _STIFFEST = 120, 0.004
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


class Scale(NamedTuple):
    """The logarithms of both pictures, the share of each pixel that counts, and their noise."""

    pair: Array
    share: Array
    noise: float

    @property
    def counts(self) -> Array:
        """A trace of a black bar would outweigh the scene's own edges."""
        return jnp.float32(self.share > 0.995)

    @staticmethod
    def of(planes: Array, noise: float) -> Scale:
        first, second, share = filters.blur(planes, 1)
        return Scale(jnp.stack([first, second]), share, max(noise, _LEAST_NOISE))

    def halved(self) -> Scale:
        return Scale.of(filters.shrink(jnp.stack([*self.pair, self.share]), 2), self.noise / 4)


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


def refined(scale: Scale, matrix: Array, warps: int) -> _Fit:
    shape = scale.pair.shape[1:]

    def warp(_: Any, fit: _Fit) -> _Fit:
        cells = measured(scale, fit.matrix)
        terms, u, v = _fitted(cells, shape)
        return _Fit(homography.chained(moved(terms, shape), fit.matrix), cells.matches(u, v))

    start = _Fit(matrix, jnp.zeros(len(centres(shape)[0]) + 1, jnp.float32))
    return lax.fori_loop(0, warps, warp, start)


def measured(scale: Scale, matrix: Array) -> _Cells:
    """Means are taken out, so that a change of exposure is no motion."""
    pair, shape = scale.pair, scale.pair.shape[1:]
    places = homography.places(matrix, shape)
    first, second = pair[0], filters.sample(pair[1], *places)
    inside = jnp.clip(homography.depth_within(*places, shape), 0, 1) * scale.counts
    x, y = filters.differences((first + second) / 2)
    t, inside = materialised((second - first, inside))
    planes = [x, y, t, x * x, x * y, y * y, x * t, y * t, t * t]
    share, *means = cell_means([inside, *(inside * plane for plane in planes)])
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

    across, down = flows(*centres(shape)).swapaxes(0, 1)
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


def cell_means(planes: Sequence[Array]) -> Array:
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


def centres(shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The cells' x and y from the picture's middle, in halves of its long side."""
    side, unit = _cell_side(shape), max(shape) / 2
    v, u = ((side * np.arange(size // side) + (side - size) / 2) / unit for size in shape)
    return np.tile(u, len(v)), np.repeat(v, len(u))


def flows(u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """The (terms, 2, cells) flow that a little of each term gives."""
    points = _TERMS @ np.stack([u, v, np.ones_like(u)])
    return (points[:, :2] - points[:, 2:] * np.stack([u, v])).astype(np.float32)


def moved(terms: Array, shape: tuple[int, ...]) -> Array:
    """The homography with these sizes of `_TERMS`."""
    unit, (x, y) = max(shape) / 2, homography.middle(shape)
    to_pixels = np.array([[unit, 0, x], [0, unit, y], [0, 0, 1]])
    changes = (to_pixels @ _TERMS @ np.linalg.inv(to_pixels) / unit).astype(np.float32)
    return homography.IDENTITY + (terms[:, None, None] * changes).sum(0)
