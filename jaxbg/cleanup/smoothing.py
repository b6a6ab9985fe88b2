"""Clean-up by pooling votes: pixel by pixel, or on a grid for models that cost less than that."""

import jax.numpy as jnp
from jax import Array

from jaxbg._base import filters
from jaxbg._base.parts import Setting, setting, static
from jaxbg.cleanup.base import Cleanup, vote


class Smoothing(Cleanup[Array]):
    """Each pixel casts a vote between -1 and 1, and neighbours in space and time pool theirs."""

    softness: Setting = setting(1.0, "the margin at which a vote is half its largest", low=1e-3)
    bias: Setting = setting(0.0, "added to the pooled vote", low=-1, high=0.45)
    memory: Setting = setting(0.2, "weight of the previous frame's result", low=0, high=0.95)
    blur: int = static(4, "radius of the binomial blur, px", low=0, high=32)
    close: int = static(2, "radius of the gaps that are filled, px", low=0, high=32)

    def init(self, shape: tuple[int, ...]) -> Array:
        return jnp.full(shape, -1, jnp.float32)

    def apply(self, state: Array, margin: Array) -> tuple[Array, Array]:
        votes = filters.blur(vote(margin, self.softness), self.blur)
        pooled = votes + self.memory * (state - votes)
        closed = filters.erode(filters.dilate(pooled, self.close), self.close)
        return pooled, closed + self.bias


class CoarseSmoothing(Cleanup[tuple[()]]):
    """Votes between -1 and 1 are pooled on a grid, and a pixel's own vote sharpens the result."""

    softness: Setting = setting(0.3, "the margin at which a vote is half its largest", low=1e-3)
    bias: Setting = setting(0.15, "added to the pooled vote", low=-1, high=0.45)
    detail: Setting = setting(0.2, "weight of a pixel's own vote", low=0, high=1)
    cells: int = static(60, "cells along the frame's short side", low=1)
    blur: int = static(1, "radius of the binomial blur, cells", low=0, high=32)

    def apply(self, state: tuple[()], margin: Array) -> tuple[tuple[()], Array]:
        cell = filters.block_side(margin.shape, self.cells)
        votes = vote(margin, self.softness)
        pooled = filters.blur(filters.shrink(votes, cell), self.blur)
        pooled = filters.enlarge(pooled, cell, margin.shape)
        return state, pooled + self.detail * (votes - pooled) + self.bias
