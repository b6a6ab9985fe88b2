"""A kernel density that also expects whitecaps and glitter, which one window seldom holds."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxbg._base import filters
from jaxbg._base.exporting import exportable
from jaxbg._base.parts import Setting, setting, static
from jaxbg._base.per_pixel import select
from jaxbg.features.blocks import Normal
from jaxbg.models.kernel import Blocks, KernelDensity, Normals, mahalanobis, normals_of
from jaxbg.models.packing import Samples

# A pixel's usual brightness means little before it has learnt this many frames.
_SETTLED = 8
# Log odds for each mean deviation. A hard rule would give `brighter` no gradient.
_STEEPNESS = 6
_TINY = 1e-12


@exportable
class Sums(NamedTuple):
    """Running means, over all the frames learnt, of 1, x and x xᵀ + Σ(x) where x was a glint."""

    share: Array
    moments: Normals


@exportable
class Glints(NamedTuple):
    """A pixel's usual brightness and its mean deviation over `seen` frames, and its glints."""

    level: Array
    spread: Array
    seen: Array
    sums: Sums


class GlintDensity(KernelDensity):
    """`KernelDensity` with one more kernel, which is fitted to the glints around each pixel.

    A glint is a measurement that is far brighter than its pixel usually is. Glints are rare at one
    pixel but common in a neighbourhood, so neighbours pool them. If they make up the share p of
    what was learnt there, with the mean m and the covariance C, the density at a glint x is

        f(x) + `glints` · p · N(x − m; C + Σ(x))

    The bandwidths and the `estimator` apply only to f. `score` knows only one pixel's own glints,
    and without an intensity block there are none.
    """

    glints: Setting = setting(10.0, "weight of the glints' kernel", low=1e-6, high=1e6)
    brighter: Setting = setting(3.0, "mean deviations by which a glint is bright", low=1, high=100)
    rate: Setting = setting(0.01, "the least weight of a new frame in the glints", low=0, high=1)
    cells: int = static(12, "cells along the frame's short side that pool glints", low=1)

    @property
    def uses_neighbours(self) -> bool:
        return True

    def init(self, measurement: Blocks) -> Samples:
        window, zero = super().init(measurement), jnp.zeros((), jnp.float32)
        if "intensity" not in measurement:
            return window
        sums = Sums(zero, jax.tree.map(jnp.zeros_like, normals_of(measurement)))
        return window._replace(extra=Glints(zero, zero, zero, sums))

    def score(self, state: Samples, measurement: Blocks) -> Array:
        of_window = super().score(state, measurement)
        if "intensity" not in measurement:
            return of_window
        query = normals_of(measurement)
        share, moments = state.extra.sums
        share += _TINY
        height = jnp.log(self.glints * share) + jax.nn.log_sigmoid(self._shine(state.extra, query))
        for name, own in query.items():
            height += _log_kernel(own, _centred(moments[name], share))
        return -jnp.logaddexp(-of_window, height)

    def score_image(self, state: Samples, measurement: Blocks) -> Array:
        if "intensity" in measurement:
            planes, layout = jax.tree.flatten(state.extra.sums)
            shape = planes[0].shape
            cell = filters.block_side(shape, self.cells)
            cells = filters.blur(filters.shrink(jnp.stack(planes), cell), 2)
            pooled = jax.tree.unflatten(layout, filters.repeat(cells, cell, shape))
            state = state._replace(extra=state.extra._replace(sums=pooled))
        return super().score_image(state, measurement)

    def update(self, state: Samples, measurement: Blocks, learn: Array, tick: Array) -> Samples:
        state = super().update(state, measurement, learn, tick)
        if "intensity" not in measurement:
            return state
        old, query = state.extra, normals_of(measurement)
        weight = jnp.maximum(self.rate, 1 / (old.seen + 1))
        glint = jnp.where(old.seen >= _SETTLED, jax.nn.sigmoid(self._shine(old, query)), 0)
        own = Sums(jnp.float32(1), {name: _raw(normal) for name, normal in query.items()})
        sums = jax.tree.map(lambda mean, new: mean + weight * (glint * new - mean), old.sums, own)
        deviation = query["intensity"].mean[0] - old.level
        size = jnp.where(old.seen > 0, jnp.abs(deviation), 0)
        level, spread = old.level + weight * deviation, old.spread + weight * (size - old.spread)
        return state._replace(extra=select(learn, Glints(level, spread, old.seen + 1, sums), old))

    def _shine(self, usual: Glints, query: Normals) -> Array:
        """The log odds that a measurement is a glint."""
        (level,), (variance,) = query["intensity"]
        deviations = (level - usual.level) / jnp.sqrt(usual.spread**2 + variance)
        return _STEEPNESS * (deviations - self.brighter)


def _products(mean: tuple[Array, ...]) -> tuple[Array, ...]:
    """x xᵀ, in the order of a `Normal`'s covariance."""
    return tuple(first * second for i, first in enumerate(mean) for second in mean[i:])


def _raw(normal: Normal) -> Normal:
    """The moments about zero, which can be averaged."""
    return Normal(
        normal.mean, tuple(map(jnp.add, normal.covariance, _products(normal.mean), strict=True))
    )


def _centred(sums: Normal, share: Array) -> Normal:
    mean, squares = jax.tree.map(lambda total: total / share, sums)
    return Normal(mean, tuple(map(jnp.subtract, squares, _products(mean), strict=True)))


def _log_kernel(first: Normal, second: Normal) -> Array:
    offset = tuple(map(jnp.subtract, first.mean, second.mean, strict=True))
    above, below = mahalanobis(
        offset, tuple(map(jnp.add, first.covariance, second.covariance, strict=True))
    )
    # With next to no sensor noise, rounding in `_centred` can outweigh the covariance.
    below = jnp.maximum(below, _TINY)
    return -(jnp.abs(above) / below + jnp.log(below) + len(offset) * math.log(2 * math.pi)) / 2
