"""A clean-up that lets each pixel's surroundings, in space and in time, argue for or against it."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxbg._base import filters
from jaxbg._base.exporting import exportable
from jaxbg._base.parts import Setting, setting, static
from jaxbg._base.xla import materialised
from jaxbg.cleanup.base import Cleanup, vote


@exportable
class PoolingState(NamedTuple):
    """The last frame's votes at four pixels of each cell, and how much each cell's change."""

    votes: Array
    flicker: Array


class Pooling[StateT = Any](Cleanup[StateT]):
    """Pixels vote between -1 and 1. A grid of cells adds to their votes:

    - the votes of a wider neighbourhood, which remove specks and mend weak parts;
    - a vote against places that flicker, as leaves, rain and glitter do and objects do not;
    - a vote for holes that foreground encloses.
    """

    softness: Setting = setting(0.65, "the margin at which a vote is half its largest", low=0.01)
    bias: Setting = setting(-0.25, "added to the pooled vote", low=-2, high=0.5)
    wide: Setting = setting(1.6, "weight of the wider neighbourhood", low=0, high=10)
    rough: Setting = setting(11.0, "its further weight where votes flicker", low=0, high=100)
    flicker: Setting = setting(4.0, "weight of flicker", low=0, high=20)
    fill: Setting = setting(0.32, "weight of enclosure", low=0, high=5)
    rate: Setting = setting(0.02, "weight of a new frame in the flicker", low=0, high=1)
    cells: int = static(60, "cells along the frame's short side", low=1)
    reach: int = static(3, "radius of the holes that are filled, cells", low=0, high=32)

    def _calm(self, shape: tuple[int, ...]) -> PoolingState:
        zeros = self._sampled(jnp.zeros(shape, jnp.float32))
        return PoolingState(zeros - 1, filters.shrink(zeros, 2))

    def _context(self, cells: Array, flicker: Array) -> Array:
        """What is added to the votes in each cell, from the cells' own votes."""
        context = (self.wide + self.rough * flicker) * filters.blur(cells, 2)
        context -= self.flicker * flicker
        coarse = cells + context + self.bias
        enclosed = filters.erode(filters.dilate(coarse, self.reach), self.reach)
        return context + self.fill * (enclosed - coarse) * jnp.clip(4 * enclosed, 0, 1)

    def _learnt(self, state: PoolingState, sampled: Array) -> PoolingState:
        votes = jnp.clip(sampled, -1, 1)
        change = filters.blur(filters.shrink(jnp.abs(votes - state.votes) / 2, 2), 1)
        return PoolingState(votes, state.flicker + self.rate * (change - state.flicker))

    def _half_cell(self, shape: tuple[int, ...]) -> int:
        return filters.block_side(shape, 2 * self.cells)

    def _sampled(self, plane: Array) -> Array:
        half = self._half_cell(plane.shape)
        return materialised(plane[::half, ::half])


class Grouping(Pooling[PoolingState]):
    """Pixels vote between -1 and 1, and their votes are blurred over half a cell of one grid.

    The grid adds the votes of a wider neighbourhood, a vote against places that flicker, and a
    vote for holes that foreground encloses.
    """

    def init(self, shape: tuple[int, ...]) -> PoolingState:
        return self._calm(shape)

    def apply(self, state: PoolingState, margin: Array) -> tuple[PoolingState, Array]:
        half = self._half_cell(margin.shape)
        near = filters.blur(vote(margin, self.softness), half)
        own = filters.shrink_maps(self, 2 * half)
        context = own._context(filters.shrink(self._sampled(near), 2), state.flicker)
        pooled = near + filters.enlarge(context, 2 * half, margin.shape) + self.bias
        return own._learnt(state, self._sampled(margin)), pooled
