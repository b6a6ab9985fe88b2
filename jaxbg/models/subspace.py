"""Monnet, Mittal, Paragios and Ramesh's prediction in a subspace of each image block."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxbg._base import filters
from jaxbg._base.exporting import exportable
from jaxbg._base.parts import Setting, setting, static
from jaxbg._base.per_pixel import map_planes
from jaxbg._base.xla import materialised
from jaxbg.models.algebra import Vector, total
from jaxbg.models.base import ImageModel
from jaxbg.models.capabilities import FitsInBatch, LearnsBackground
from jaxbg.models.least_squares import LinearPrediction
from jaxbg.models.moments import Moments, Running, next_gain

Pictures = tuple[Array, Array]

# Keeps an axis of length zero from dividing by it, in levels².
_SHORTEST_AXIS = 1e-3


@exportable
class SubspaceState(NamedTuple):
    """Blocks are on the last two axes, and a block's levels on the one before them.

    Each of `axes` is a principal direction whose length is the variance along it. `dynamics`
    predicts their coefficients from the previous frame's, and `error` is the mean squared error of
    each level's prediction.
    """

    mean: Array
    axes: Vector
    dynamics: Running
    error: Array


class Subspace(ImageModel[SubspaceState, Pictures], FitsInBatch, LearnsBackground):
    """The score is a pixel's squared prediction error over its usual one, for `TwoPictures`.

    This is the model of Monnet, Mittal, Paragios and Ramesh (ICCV 2003).
    A block is its mean plus a few principal components, whose coefficients follow a first-order
    vector autoregression. `update` is incremental PCA without a covariance (Weng's CCIPCA).
    """

    rate: Setting = setting(0.01, "the least weight of a new frame", low=0, high=1)
    noise: Setting = setting(7.0, "its square is added to the usual error, levels", low=0.01)
    limit: Setting = setting(2.5, "σ at which a coefficient is clipped before predicting", low=0)
    block: int = static(8, "side of a block, px", low=2, high=32)
    components: int = static(4, "principal components of a block", low=1, high=12)

    @property
    def block_side(self) -> int:
        return self.block

    def init(self, measurement: Pictures) -> SubspaceState:
        mean = self._to_blocks(measurement[1])
        axes = (jnp.zeros_like(mean),) * self.components
        none = jnp.zeros((self.components, *mean.shape[1:]), jnp.float32)
        # Every coefficient has the same regressors, so only the target's moments need an axis.
        dynamics = self._dynamics.init((*none[:, None], none))
        seen, (means, rows) = jax.tree.map(lambda plane: plane[0], dynamics)
        own = dynamics.moments
        moments = Moments((*means[:-1], own.mean[-1]), (*rows[:-1], own.covariance[-1]))
        return SubspaceState(mean, axes, Running(seen, moments), jnp.zeros_like(mean))

    def score(self, state: SubspaceState, measurement: Pictures) -> Array:
        own, state = _lifted((self, state))
        error = own._error(state, *map(self._to_blocks, measurement))
        ratios = error**2 / (state.error + own.noise**2)
        channels = ratios.reshape(len(measurement[1]), -1, *ratios.shape[1:])
        return self._to_picture(total(channels) / len(channels), measurement[1])[0]

    def update(
        self, state: SubspaceState, measurement: Pictures, learn: Array, tick: Array
    ) -> SubspaceState:
        previous, current = map(self._to_blocks, measurement)
        learn = self._to_blocks(jnp.broadcast_to(learn, measurement[1].shape[1:])[None])
        given, learn = state, learn.all(0, keepdims=True)
        own, state = _lifted((self, state))
        gain = next_gain(state.dynamics.seen, own.rate, learn)

        offset, axes = current - state.mean, []
        for axis in state.axes:
            # An unused axis starts along whatever the axes before it leave unexplained.
            is_unused = _length(axis) < 2 * _SHORTEST_AXIS
            pull = jnp.where(is_unused, _length(offset), _coefficient(offset, axis))
            axes.append(axis + gain * ((1 - gain) * pull * offset - axis))
            offset -= _along(axes[-1], _coefficient(offset, axes[-1]))

        point = own._equation(state, previous, current)
        squared = own._error(state, previous, current) ** 2
        mean, error = Moments((state.mean, state.error), ()).blend((current, squared), gain).mean
        dynamics = own._dynamics.update(state.dynamics, point, learn, tick)
        return _shaped(SubspaceState(mean, tuple(axes), dynamics, error), given)

    def fit(self, measurements: Pictures) -> SubspaceState:
        """Exact PCA, then least squares, for pictures with a leading time axis."""
        previous, current = map(jax.vmap(self._to_blocks), measurements)
        state = self.init((measurements[0][0], measurements[1][0]))._replace(mean=current.mean(0))
        offsets = current - state.mean[None]
        covariance = jnp.einsum("tiyx,tjyx->yxij", offsets, offsets, precision="highest")
        covariance /= len(offsets)
        variances, directions = jnp.linalg.eigh(covariance)
        axes = (directions * variances[..., None, :]).transpose(3, 2, 0, 1)[::-1][: self.components]
        state = state._replace(axes=(*axes, *state.axes[len(axes) :]))
        own = _lifted(self)
        points = jax.vmap(own._equation, (None, 0, 0))(state, previous, current)
        fitted = state._replace(dynamics=own._dynamics.fit(points))
        errors = jax.vmap(own._error, (None, 0, 0))(fitted, previous, current)
        return _shaped(fitted._replace(error=(errors**2).mean(0)), state)

    def background(self, state: SubspaceState, measurement: Pictures) -> Vector:
        return tuple(self._to_picture(state.mean, measurement[1]))

    @property
    def _dynamics(self) -> LinearPrediction:
        return LinearPrediction(rate=self.rate, noise=self.noise)

    def _equation(self, state: SubspaceState, previous: Array, current: Array) -> Vector:
        """The previous frame's coefficients one by one, and then the current frame's, stacked."""
        before, now = (
            _coefficients(blocks - state.mean, state.axes) for blocks in (previous, current)
        )
        # Unclipped, a slow object would be predicted from its own previous frame.
        bound = self.limit * jnp.sqrt(jnp.concatenate([_length(axis) for axis in state.axes]))
        return *jnp.clip(before, -bound, bound)[:, None], now

    def _error(self, state: SubspaceState, previous: Array, current: Array) -> Array:
        point = self._equation(state, previous, current)
        predicted = point[-1] - self._dynamics.error(state.dynamics.moments, point)
        return (
            current - state.mean - total(map(_along, state.axes, predicted[:, None], strict=True))
        )

    def _to_blocks(self, picture: Array) -> Array:
        side = self.block
        picture = filters.fill_blocks(picture, side, [filters.ROWS, filters.COLUMNS])
        rows, columns = (length // side for length in picture.shape[1:])
        blocks = picture.reshape(-1, rows, side, columns, side).transpose(0, 2, 4, 1, 3)
        return blocks.reshape(-1, rows, columns)

    def _to_picture(self, blocks: Array, like: Array) -> Array:
        side, (rows, columns) = self.block, blocks.shape[1:]
        picture = blocks.reshape(-1, side, side, rows, columns).transpose(0, 3, 1, 4, 2)
        return picture.reshape(-1, rows * side, columns * side)[:, : like.shape[1], : like.shape[2]]


def _lifted[Tree](tree: Tree) -> Tree:
    """What a whole block shares gets an axis of length 1, to broadcast over its levels."""
    return map_planes(lambda plane: plane[None] if plane.ndim == 2 else plane, tree)


def _shaped(state: SubspaceState, like: SubspaceState) -> SubspaceState:
    return jax.tree.map(lambda lifted, plane: lifted.reshape(plane.shape), state, like)


def _dot(first: Array, second: Array) -> Array:
    # A long sum over a leading axis is slow on large planes, so most of it is written out.
    slabs = math.gcd(len(first), 8)
    products = map(jnp.multiply, jnp.split(first, slabs), jnp.split(second, slabs), strict=True)
    return materialised(total(products)).sum(0, keepdims=True)


def _length(axis: Array) -> Array:
    return jnp.sqrt(_dot(axis, axis) + _SHORTEST_AXIS**2)


def _coefficient(offset: Array, axis: Array) -> Array:
    return _dot(offset, axis) / _length(axis)


def _along(axis: Array, coefficient: Array) -> Array:
    return coefficient / _length(axis) * axis


def _coefficients(offset: Array, axes: Vector) -> Array:
    """Each is of what the axes before it leave, since they are only nearly at right angles."""
    coefficients = []
    for axis in axes:
        coefficients.append(_coefficient(offset, axis))
        offset -= _along(axis, coefficients[-1])
    return jnp.concatenate(coefficients)
